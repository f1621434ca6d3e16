"""Reads what a learner shows of its knowledge, by duck typing."""

from typing import Any

import numpy as np


def shown(learner: Any, name: str, *arguments: Any) -> Any:
    """The attribute `name`, called if it is a method. `None` if absent, or called otherwise."""
    member = getattr(learner, name, None)
    try:
        return member(*arguments) if callable(member) else member
    except TypeError:
        return None


def shown_array(learner: Any, name: str, shape: tuple[int, ...]) -> np.ndarray | None:
    """Anything but numbers of this shape merely shares the name, and gives `None`."""
    value = shown(learner, name)
    try:
        return np.asarray(value, float) if np.shape(value) == shape else None
    except (TypeError, ValueError):
        return None
