"""Which code gave a result."""

import hashlib
import json
import platform
from functools import cache
from importlib import metadata
from importlib.resources import files
from pathlib import Path
from typing import Any

_LIBRARIES = (
    "smc-envs gymnasium numpy numba scipy scikit-learn pymunk cma "
    "stable-baselines3 sb3-contrib torch"
).split()
_SCORING = {
    "smc_envs": ["."],
    "smc_agents": ["."],
    "smc_bench": ["tasks", "learners", "comparison"],
}


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


@cache
def versions() -> dict[str, str]:
    installed = {"python": platform.python_version()}
    for library in _LIBRARIES:
        for distribution in metadata.distributions(name=library):
            installed.setdefault(library, distribution.version)
    return installed


@cache
def product_digest() -> str:
    """The version number alone would miss changes between releases."""
    folders = [Path(str(files(name)), part) for name, parts in _SCORING.items() for part in parts]
    sources = [file.read_text("utf-8") for each in folders for file in sorted(each.rglob("*.py"))]
    return digest(versions(), sources)
