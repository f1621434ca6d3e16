"""Checks on the arguments that users pass."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or value < low or (high is not None and value > high):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {span}; got {value!r}")
    return int(value)


def real_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    is_finite = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_finite or not low <= value <= high:
        span = f" from {low} to {high}" if math.isfinite(low) or math.isfinite(high) else ""
        raise ValueError(f"{name} must be a finite number{span}; got {value!r}")
    return float(value)


def require_aids(kind: str, names: Iterable[str], accepted: Collection[str]) -> None:
    """`kind` is "training" or "reset"."""
    for name in names:
        if name not in accepted:
            raise ValueError(
                f"{name!r} is not a {kind} aid of this env; accepted: "
                f'{", ".join(accepted) or "none"}. An env lists them in metadata["{kind}_aids"]'
            )
