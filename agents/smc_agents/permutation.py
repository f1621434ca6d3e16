"""The agent of Godon, Argentieri and Gas (2020): it rules out pairs of sensels by Eq. 17."""

import numpy as np
from gymnasium import spaces

from smc_agents.kernels import kernel
from smc_agents.sensor import table
from smc_agents.successor_model import SuccessorModel


class PermutationLearner(SuccessorModel):
    """Uses nothing about sensel values but whether two are equal, so any noise defeats it.

    It learns to the end of its budget, since a certainty of 1 does not prove the matrices right.
    """

    def setup(
        self, observation_space: spaces.Space, action_space: spaces.Space, rng: np.random.Generator
    ) -> None:
        actions, sensels = self.sensor.actions, self.sensor.sensels
        self.matrices = table((actions, sensels, sensels), bool, True)
        self._spans = full_spans(actions, sensels)

    def update(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> None:
        _rule_out(self.matrices, self._spans, before, actions, after)


def full_spans(actions: int, sensels: int) -> np.ndarray:
    """`[action, sensel, (start, stop)]`: the stretch of each row that still holds candidates."""
    return np.tile(np.array([0, sensels], np.uint32), (actions, sensels, 1))


@kernel
def _rule_out(
    matrices: np.ndarray,
    spans: np.ndarray,
    before: np.ndarray,
    actions: np.ndarray,
    after: np.ndarray,
) -> None:
    for row, action in enumerate(actions):
        for sensel, value in enumerate(before[row]):
            candidates = matrices[action, sensel]
            start, stop = np.int64(spans[action, sensel, 0]), np.int64(spans[action, sensel, 1])
            if start == stop or (stop - start == 1 and after[row, start] == value):
                continue  # settled, as nearly all rows soon are
            _keep_equal(candidates[start:stop], after[row, start:stop], value)
            while start < stop and not candidates[start]:
                start += 1
            while start < stop and not candidates[stop - 1]:
                stop -= 1
            spans[action, sensel, 0], spans[action, sensel, 1] = start, stop


@kernel
def _keep_equal(candidates: np.ndarray, values: np.ndarray, value: float) -> None:
    for index in range(len(candidates)):
        candidates[index] &= values[index] == value
