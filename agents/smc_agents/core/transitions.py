"""The unit of experience that stream learners receive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from smc_agents.core.batches import Batch, arrays_in, batch_size, map_arrays, rows


@dataclass(frozen=True, eq=False)
class Transitions:
    """A batch of steps, a row each. No row spans a reset. `start` marks an episode's first step."""

    observation: Batch
    action: Batch
    next_observation: Batch
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    lane: Any = None  # by default, row i comes from lane i
    start: Any = None

    def __post_init__(self) -> None:
        if self.lane is None:
            object.__setattr__(self, "lane", np.arange(np.size(self.reward)))
        if self.start is None:
            object.__setattr__(self, "start", np.zeros(np.size(self.reward), bool))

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
        """
        observations = map_arrays(np.asarray, observations)
        count = batch_size(observations)
        actions = np.asarray(actions)
        rewards = np.zeros(count) if rewards is None else np.asarray(rewards, float)
        labels: np.ndarray = np.zeros(count) if episodes is None else np.asarray(episodes)
        if any(len(array) != count for array in [*arrays_in(observations), labels]):
            raise ValueError(f"every observation key, and episodes, must have {count} rows")
        if {len(actions), len(rewards)} - {count, count - 1}:
            raise ValueError(
                f"{count} observations need {count} or {count - 1} actions and rewards"
            )
        continues = labels[1:] == labels[:-1]
        if (~continues).sum() >= max(len(np.unique(labels)), 1):
            # Flags could mark first rows or last ones, and a wrong guess would span a reset.
            raise ValueError(
                "episodes must give each episode a label of its own. From flags on each episode's "
                "first row, use np.cumsum(flags); on its last, np.cumsum(flags) - flags"
            )
        kept = np.flatnonzero(continues)
        return Transitions(
            rows(observations, kept),
            actions[kept],
            rows(observations, kept + 1),
            rewards[kept],
            np.zeros(len(kept), bool),
            ~np.append(continues, False)[kept + 1],
            np.zeros(len(kept), int),
            ~np.append(False, continues)[kept],
        )
