"""What each world implements, batch first. The Gymnasium adapters do the rest."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy, deepcopy
from functools import cache, partial
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from smc_envs.core.actions import BoxActions, DiscreteActions
from smc_envs.core.chance import Purpose, draw
from smc_envs.core.checks import known_names
from smc_envs.core.kernels import kernel

Lane = Any  # one record of `Simulation.lanes`; kernels read its fields as attributes


def make_lanes(count: int, /, **fields: Any) -> np.ndarray:
    """`count` zeroed records, with the given NumPy types as `fields`.

    Each also has `reward`, `terminated`, `truncated`, `steps`, and the `key` of its episode.
    """
    episode = {"reward": "f8", "terminated": "?", "truncated": "?", "steps": "i8", "key": "u8"}
    return np.zeros(count, _shared(np.dtype([*episode.items(), *fields.items()], align=True)))


@cache
def _shared(record: np.dtype) -> np.dtype:
    """A kernel's call is slowed by a record type that equals a known one, but is not the same."""
    return record


class Simulation(ABC):
    """Independent copies of one world, called lanes.

    A subclass takes `num_envs`, then the env's keywords, each with a default. It sets `lanes`,
    `actions` and `observation_space`. The env seeds the lanes, calls `reset`, and then `step` and
    `sense` freely. A lane may be stepped past its end, and must then come to no harm.
    """

    lanes: np.ndarray  # from `make_lanes`
    actions: DiscreteActions | BoxActions
    observation_space: spaces.Space  # of one lane
    episode_steps: int | None = None  # the most that an episode lasts
    body: Mapping[str, Any] = {}  # as `Truth.body` gives it
    metadata: Mapping[str, Any] = {}  # what its keywords change in the env's metadata

    def settings(self, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Check reset options, and turn them into `reset`'s keywords. Changes nothing."""
        known_names("reset option", options, [])
        return {}

    @abstractmethod
    def reset(self, mask: np.ndarray, **settings: np.ndarray) -> None:
        """Start the next episode in the lanes where `mask` is true."""

    @abstractmethod
    def step(self, actions: np.ndarray) -> None:
        """Advance every lane, leaving its reward and end flags in `lanes`."""

    @abstractmethod
    def sense(self) -> Any:
        """A fresh batch of observations: an array with a row per lane, or a dict of them."""

    def sense_each(self, lanes: np.ndarray) -> list[Any]:
        """The observations of these lanes, one by one."""
        return list(map(partial(_row, self.sense()), lanes.tolist()))

    def sense_first(self) -> Any:
        """The observation of a simulation that has one lane."""
        return _row(self.sense(), 0)

    def alone(self, lane: int) -> Self:
        """A view of one lane, for its truth."""
        view = copy(self)
        view.lanes = self.lanes[lane : lane + 1]
        return view


class Truth:
    """What is really so in a `simulation`, for scoring and figures. Learners never see it.

    A subclass may add `best_actions()`, the oracle, and arrays with a row per lane.
    """

    def __init__(self, simulation: Any) -> None:
        self.simulation = simulation

    @property
    def body(self) -> dict[str, Any]:
        """The keywords that make this body and its scenes, defaults included."""
        return deepcopy(dict(self.simulation.body))

    def structure(self, learner: Any) -> dict[str, float]:
        """Measures of what `learner` shows of the body's structure, by name."""
        return {}


def _row(batch: Any, lane: int) -> Any:
    return {key: _row(batch[key], lane) for key in batch} if type(batch) is dict else batch[lane]


@kernel
def begin_episode(lane: Lane) -> None:
    """For kernels: give the lane its next episode's key, and clear its steps, reward and flags."""
    lane.key = draw(lane.key, 0, Purpose.NEXT_EPISODE)
    lane.steps = 0
    lane.reward = 0.0
    lane.terminated = lane.truncated = False
