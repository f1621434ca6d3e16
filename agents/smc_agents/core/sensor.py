"""How the sensorimotor learners read spaces: fields of sensels, a goal, and numbered actions."""

import math
from collections.abc import Mapping

import numpy as np
from gymnasium import spaces

from smc_agents.core.actions import Labels
from smc_agents.core.arguments import whole_number
from smc_agents.core.batches import GOAL, Batch, leading_shape
from smc_agents.core.transitions import Transitions

MAX_TABLE_BYTES = 4 * 2**30
MAX_ACTIONS = 2**20


class Sensor:
    """Each key of a `Dict` but `goal` is a field; a plain `Box` is one field.

    Readings are the fields' sensels side by side, in the space's order.
    """

    def __init__(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        if not isinstance(action_space, spaces.Discrete | Labels):
            raise ValueError(f"needs discrete actions; got {action_space}")
        boxes = observation_space if isinstance(observation_space, spaces.Dict) else None
        fields = {key: boxes[key] for key in boxes if key != GOAL} if boxes else {}
        fields = fields or {"observation": observation_space}
        if not all(isinstance(field, spaces.Box) for field in fields.values()):
            raise ValueError(f"needs a Box or a Dict of them to observe; got {observation_space}")
        self._observation_space, self._action_space = observation_space, action_space
        self.keys = list(fields)
        self.sizes = [math.prod(field.shape or ()) for field in fields.values()]
        self.slices = side_by_side(self.sizes)
        self.sensels, self.actions = sum(self.sizes), int(action_space.n)
        whole_number("the number of actions", self.actions, 1, MAX_ACTIONS)
        self.labels = (  # the actions as the user calls them, in the order of all tables
            action_space.labels
            if isinstance(action_space, Labels)
            else action_space.start + np.arange(self.actions)
        )
        # Wide enough that no two readings become equal.
        self.dtype = np.result_type(np.float32, *(str(field.dtype) for field in fields.values()))

    def read(self, observations: Batch) -> np.ndarray:
        """`[row, sensel]`."""
        is_dict = isinstance(observations, Mapping)
        fields = [observations[key] for key in self.keys] if is_dict else [observations]
        flat = [np.reshape(field, (-1, n)) for field, n in zip(fields, self.sizes, strict=True)]
        return _finite(np.ascontiguousarray(np.concatenate(flat, axis=1, dtype=self.dtype)))

    def read_transitions(self, batch: Transitions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Checked readings before, actions counted from 0, and readings after."""
        for name in ("observation", "next_observation", "action"):
            space = self._action_space if name == "action" else self._observation_space
            if leading_shape(getattr(batch, name), space, name) != (len(batch),):
                raise ValueError(f"{name} must have a row for each of {len(batch)} transitions")
        actions = self.read_actions(batch.action, len(batch))
        return self.read(batch.observation), actions, self.read(batch.next_observation)

    def read_actions(self, actions: Batch, count: int) -> np.ndarray:
        """One action or `count` of them, as `[count]` counted from 0."""
        given = np.broadcast_to(actions, count)
        known, numbers = np.zeros(count, bool), np.zeros(count, np.int64)
        if given.dtype.kind in ("UO" if self.labels.dtype.kind == "U" else "biuf"):
            numbers = np.searchsorted(self.labels[:-1], given)
            known = self.labels[numbers] == given
        if not known.all():
            bad = given[~known].item(0)
            raise ValueError(f"actions must be in {self._action_space}; got {bad!r}")
        return numbers

    def read_goal(self, observations: Batch, field: str | None) -> tuple[int, np.ndarray]:
        """The field that the goal is for, and the goal as `[row, sensel]`.

        Unless `field` names it, that is the one field of the goal's size.
        """
        if not isinstance(observations, Mapping) or GOAL not in observations:
            raise ValueError("this learner acts to reach a goal, and the observation has no 'goal'")
        goal = np.array(observations[GOAL], self.dtype, order="C")
        goal = goal.reshape(len(goal), -1)
        fitting = [key for key, n in zip(self.keys, self.sizes, strict=True) if n == goal.shape[1]]
        chosen = [key for key in fitting if field in (None, key)]
        if len(chosen) != 1:
            raise ValueError(
                f"goal_field must name one field with the goal's {goal.shape[1]} sensels, "
                f"of {fitting}; got {field!r}"
            )
        return self.keys.index(chosen[0]), _finite(goal)


def side_by_side(sizes: list[int]) -> list[slice]:
    stops = np.cumsum(sizes).tolist()
    return [slice(stop - size, stop) for size, stop in zip(sizes, stops, strict=True)]


def table(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    require_room(shape, dtype)
    return np.zeros(shape, dtype)


def require_room(shape: tuple[int, ...], dtype: type) -> None:
    """A learner's main array grows with the square of the sensor, so there is a limit."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size > MAX_TABLE_BYTES:
        raise ValueError(
            f"this sensor needs a table of {size / 2**30:.1f} GiB, and the limit is "
            f"{MAX_TABLE_BYTES // 2**30} GiB; use fewer sensels or actions"
        )


def _finite(readings: np.ndarray) -> np.ndarray:
    if not np.isfinite(readings).all():
        row = np.flatnonzero(~np.isfinite(readings).all(axis=1))[0]
        raise ValueError(f"observations must be finite; row {row} holds NaN or infinity")
    return readings
