"""Refuses actions that an env might take without a word, and turn into a wrong score."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces


def require_actions(space: spaces.Space, actions: Any, lanes: int | None = None) -> None:
    """Raise `ValueError` unless `actions` is one action of `space`, or one for each of `lanes`.

    Continuous actions may have any float type and lie out of bounds, since envs clip them.
    """
    if not _fit(space, actions, () if lanes is None else (lanes,)):
        wanted = (
            "a finite action" if lanes is None else f"for each of {lanes} lanes a finite action"
        )
        raise ValueError(f"expected {wanted} in {space}; got {actions!r}")


def _fit(space: spaces.Space, actions: Any, lanes: tuple[int, ...]) -> bool:
    if isinstance(space, spaces.Dict):
        has_keys = isinstance(actions, Mapping) and actions.keys() == space.keys()
        return has_keys and all(_fit(space[key], actions[key], lanes) for key in space)
    if isinstance(space, spaces.Tuple):
        has_parts = isinstance(actions, tuple | list) and len(actions) == len(space)
        return has_parts and all(_fit(*pair, lanes) for pair in zip(space, actions, strict=True))
    if space.shape is None:  # text, graphs and sequences are the env's to judge
        return True
    array = np.asarray(actions)
    if array.shape != (*lanes, *space.shape) or array.dtype.kind not in "biuf":
        return False
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        stop = space.start + (space.n if isinstance(space, spaces.Discrete) else space.nvec)
        return array.dtype.kind != "f" and bool(((array >= space.start) & (array < stop)).all())
    if isinstance(space, spaces.MultiBinary):
        return bool(((array == 0) | (array == 1)).all())
    return bool(np.isfinite(array).all())
