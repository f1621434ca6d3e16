"""How this package compiles its inner loops."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

_SOURCES = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
_REVISION = hashlib.sha256(b"".join(s for s in _SOURCES if b"@kernel" in s)).hexdigest()[:8]

# Serial, so that forked workers survive. No fastmath, so that a lane's result does not depend
# on whether it falls in a SIMD register or in a loop's scalar tail.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "forceinline": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, and keep the result on disk."""
    # numba's cache misses edits to callees in other files, but it does go by name.
    function.__qualname__ += f"_{_REVISION}"
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # nowhere to write a cache
        return numba.njit(function, **_OPTIONS)
