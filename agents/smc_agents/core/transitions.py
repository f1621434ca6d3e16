"""The unit of experience that stream learners receive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from smc_agents.core.batches import Batch, map_arrays, rows


@dataclass(frozen=True, eq=False, init=False)
class Transitions:
    """A batch of steps, a row each. No row spans a reset.

    `lane` says which copy of the env a row comes from, and `start` marks an episode's first step.
    The rows of one lane come in the order in which they were taken.
    """

    observation: Batch
    action: Batch
    next_observation: Batch
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    lane: np.ndarray
    start: np.ndarray

    def __init__(
        self,
        observation: Batch,
        action: Batch,
        next_observation: Batch,
        reward: np.ndarray,
        terminated: np.ndarray,
        truncated: np.ndarray,
        lane: np.ndarray | None = None,
        start: np.ndarray | None = None,
    ) -> None:
        """By default, row i comes from lane i, and no row is marked as a start."""
        fields = vars(self)  # a frozen dataclass would set them several times more slowly
        fields["observation"], fields["action"] = observation, action
        fields["next_observation"], fields["reward"] = next_observation, reward
        fields["terminated"], fields["truncated"] = terminated, truncated
        fields["lane"] = np.arange(np.size(reward)) if lane is None else lane
        fields["start"] = np.zeros(np.size(reward), bool) if start is None else start

    def __len__(self) -> int:
        return len(self.reward)

    def __getitem__(self, index: slice | np.ndarray) -> "Transitions":
        return Transitions(**rows(vars(self), index))

    @staticmethod
    def concatenate(batches: Sequence["Transitions"]) -> "Transitions":
        return Transitions(**map_arrays(lambda *each: np.concatenate(each), *map(vars, batches)))

    @staticmethod
    def from_log(
        observations: Any,
        actions: ArrayLike,
        episodes: ArrayLike | None = None,
        rewards: ArrayLike | None = None,
    ) -> "Transitions":
        """Transitions from a log whose row t holds a reading and the action taken after it.

        `episodes` gives each row a label, which no other episode has. An episode's last action
        leads to no reading, so it is dropped; the log's very last action may be left out.

        `observations` is a table `[row, sensel]`, or a dict of such tables or of single columns.
        `actions` are numbers or words. Raises `ValueError`, naming the row, for a value that is
        missing or is no finite number.
        """
        from smc_agents.core.logs import read_log  # it loads pandas

        return Transitions(*read_log(observations, actions, episodes, rewards))
