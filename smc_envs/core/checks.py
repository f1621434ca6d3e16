"""Checks on what users pass in. Each message says what would be accepted."""

import math
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np

MAX_BYTES = 4 * 2**30


def one_of(name: str, value: Any, choices: Collection[str | None]) -> Any:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    is_whole = isinstance(value, (int, np.integer)) and not isinstance(value, bool)
    if not is_whole or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number {_span(low, high)}; got {value!r}")
    return int(value)


def real_number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    is_finite = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_finite or not low <= value <= high:
        raise ValueError(f"{name} must be a finite number {_span(low, high)}; got {value!r}")
    return float(value)


def known_names(kind: str, names: Iterable[str], accepted: Collection[str]) -> None:
    for name in names:
        if name not in accepted:
            raise ValueError(f"unknown {kind} {name!r}; accepted: {', '.join(accepted) or 'none'}")


def require_room(what: str, size: int) -> None:
    """Keywords that are each within their limit may still be too much together."""
    if size > MAX_BYTES:
        raise ValueError(
            f"{what} need {size / 2**30:.1f} GiB, and the limit is {MAX_BYTES // 2**30} GiB; "
            "use fewer"
        )


def _span(low: float, high: float) -> str:
    return f"of at least {low}" if high == math.inf else f"from {low} to {high}"
