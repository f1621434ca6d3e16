"""Settings as JSON values, so that records keep them whole and tables can group by them."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

_MAX_DEPTH, _MAX_ITEMS = 8, 1000


def plain(value: Any, depth: int = _MAX_DEPTH) -> Any:
    """Data stays as it is. Code, other objects and bulk data are described as `<text>`."""
    if isinstance(value, np.ndarray | np.generic) and value.size <= _MAX_ITEMS:
        value = value.tolist()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, os.PathLike):
        return str(value)
    if isinstance(value, Mapping | list | tuple | np.ndarray):
        if not depth or isinstance(value, np.ndarray) or len(value) > _MAX_ITEMS:
            return f"<{type(value).__name__} of {len(value):,}>"
        if isinstance(value, Mapping):
            return {str(key): plain(item, depth - 1) for key, item in value.items()}
        return [plain(item, depth - 1) for item in value]
    text = getattr(value, "__qualname__", None) or re.sub(" at 0x[0-9a-f]+", "", repr(value))
    return f"<{text.removeprefix('<').removesuffix('>')}>"


def is_data(value: Any) -> bool:
    """Whether a result of `plain` says all that there is to the value."""
    if isinstance(value, dict | list):
        return all(map(is_data, value.values() if isinstance(value, dict) else value))
    return not (isinstance(value, str) and value.startswith("<"))
