"""What each world implements, batch first. The Gymnasium adapters do the rest."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from smc_envs.core.actions import BoxActions, DiscreteActions
from smc_envs.core.chance import Purpose, draw
from smc_envs.core.kernels import kernel

# Every world's lane record starts with these fields.
EPISODE_FIELDS = [
    ("reward", "f8"),
    ("terminated", "?"),
    ("truncated", "?"),
    ("steps", "i8"),
    ("key", "u8"),
]

Lane = Any  # one record of `Simulation.lanes`; kernels read its fields as attributes


class Simulation(ABC):
    """Independent copies of one world, called lanes.

    Order of calls: set `lanes["key"]` to seeds, `reset`, then `step` and `sense` freely. A lane
    that is stepped past its end keeps moving; once terminated, it earns nothing.
    """

    lanes: np.ndarray  # one record per lane
    actions: DiscreteActions | BoxActions
    observation_space: spaces.Space
    episode_steps: int | None = None  # the most that an episode lasts
    metadata: Mapping[str, Any] = {}  # what its keywords change in the env's metadata

    @abstractmethod
    def settings(self, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Check reset options, and give each a value per lane. Changes nothing."""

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


def _row(batch: Any, lane: int) -> Any:
    return {key: _row(batch[key], lane) for key in batch} if type(batch) is dict else batch[lane]


@kernel
def begin_episode(lane: Lane) -> None:
    lane.key = draw(lane.key, 0, Purpose.NEXT_EPISODE)
    lane.steps = 0
    lane.reward = 0.0
    lane.terminated = lane.truncated = False
