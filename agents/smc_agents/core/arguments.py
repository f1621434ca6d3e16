"""Checks on the arguments that users pass."""

from collections.abc import Collection, Iterable
from numbers import Integral
from typing import Any


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or value < low or (high is not None and value > high):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {span}; got {value!r}")
    return int(value)


def require_aids(kind: str, names: Iterable[str], accepted: Collection[str]) -> None:
    """`kind` is "training" or "reset"."""
    for name in names:
        if name not in accepted:
            raise ValueError(
                f"{name!r} is not a {kind} aid of this env; accepted: "
                f'{", ".join(accepted) or "none"}. An env lists them in metadata["{kind}_aids"]'
            )
