"""How this package compiles its inner loops.

A kernel calls only kernels of its own file: numba's cache misses edits elsewhere.
"""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(function, cache=True, error_model="numpy")
    except RuntimeError:  # nowhere to write a cache
        return numba.njit(function, error_model="numpy")
