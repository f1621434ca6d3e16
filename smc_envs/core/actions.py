"""Turns what users pass to `step` into the arrays that kernels may trust."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from smc_envs.core.kernels import lean_kernel

_PLAIN_INTEGERS = frozenset([int, np.int64])


class DiscreteActions:
    """`Discrete(count)`. A simulation's `step` gets int64 `[lane]`, checked to be in range."""

    def __init__(self, count: int) -> None:
        self.space: spaces.Space = spaces.Discrete(count)
        self._count = count
        self._batches_of_one = {action: np.array([action], np.int64) for action in range(count)}

    def one(self, action: Any) -> np.ndarray:
        """int64 `[1]`."""
        if type(action) in _PLAIN_INTEGERS and action in self._batches_of_one:
            return self._batches_of_one[action]
        return self.batch(action, ())

    def batch(self, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
        """int64 `[lane]`."""
        array = np.asarray(actions)
        if array.dtype.kind in "iu" and array.shape == shape:
            array = np.array(array, np.int64, ndmin=1)
            if _all_below(array, self._count):
                return array
        raise ValueError(
            f"actions must be integers from 0 to {self._count - 1}, of shape {shape}; "
            f"got {actions!r}"
        )


class BoxActions:
    """`Box(-1, 1, (size,))`. A simulation's `step` gets finite, clipped float64 `[lane, size]`."""

    def __init__(self, size: int) -> None:
        self.space: spaces.Space = spaces.Box(-1, 1, (size,), np.float32)
        self._size, self._shape = size, (size,)

    def one(self, action: Any) -> np.ndarray:
        """float64 `[1, size]`, clipped to the space."""
        if type(action) is np.ndarray and action.dtype.kind == "f" and action.shape == self._shape:
            array = action.astype(np.float64)[None]
            if _clip_if_finite(array):
                return array
        return self.batch(action, ())

    def batch(self, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
        """float64 `[lane, size]`, clipped to the space."""
        array = np.asarray(actions)
        if array.dtype.kind in "iuf" and array.shape == (*shape, self._size):
            array = np.array(array, np.float64, order="C", ndmin=2)
            if _clip_if_finite(array):
                return array
        raise ValueError(
            f"actions must be finite numbers, of shape {(*shape, self._size)}; got {actions!r}"
        )


@lean_kernel
def _all_below(actions: np.ndarray, count: int) -> bool:
    inside = True
    for lane in range(len(actions)):
        inside &= (actions[lane] >= 0) & (actions[lane] < count)
    return inside


@lean_kernel
def _clip_if_finite(actions: np.ndarray) -> bool:
    values = actions.reshape(-1)
    finite = True
    for index in range(len(values)):
        finite &= math.isfinite(values[index])
        values[index] = min(max(values[index], -1.0), 1.0)
    return finite
