"""Actions that are labels, and a check on all actions, since an env may take NaN in silence."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike


class Labels(spaces.Space):
    """Discrete actions that are words, or numbers with gaps, such as key codes.

    `labels` lists them in ascending order, and `n` is their number.
    """

    def __init__(self, labels: ArrayLike) -> None:
        self.labels: np.ndarray = np.unique(np.asarray(labels))
        self.n = len(self.labels)
        if not self.n or self.labels.dtype.kind not in "iuU":
            raise ValueError(f"labels must be whole numbers or words; got {labels!r}")
        super().__init__((), self.labels.dtype)

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return self.np_random.choice(self.labels, p=probability)

    def contains(self, x: Any) -> bool:
        return np.ndim(x) == 0 and x in self.labels.tolist()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels) and self.labels.tolist() == other.labels.tolist()

    def __repr__(self) -> str:
        return f"Labels({self.labels.tolist()})"


def require_actions(space: spaces.Space, actions: Any, lanes: int | None = None) -> None:
    """Raise `ValueError` unless `actions` is one action of `space`, or one for each of `lanes`.

    Continuous actions may have any float type and lie out of bounds, since envs clip them.
    """
    batch = () if lanes is None else (lanes,)
    if not _fit(space, actions, batch):
        wanted = f"a finite action in {space}" + ("" if lanes is None else " for each lane")
        shape = "" if space.shape is None else f", of shape {(*batch, *space.shape)}"
        raise ValueError(f"expected {wanted}{shape}; got {actions!r}")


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
