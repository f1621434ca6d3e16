"""The agent of Godon, Argentieri and Gas (2020): it rules out pairs of sensels by Eq. 17."""

from functools import cached_property

import numpy as np
from gymnasium import spaces

from smc_agents.core.kernels import kernel
from smc_agents.core.sensor import require_room
from smc_agents.permutations.successor_model import SuccessorModel


class PermutationLearner(SuccessorModel):
    """Uses nothing about sensel values but whether two are equal, so any noise defeats it.

    It learns to the end of its budget, since a certainty of 1 does not prove the matrices right.
    """

    priors = (
        "It assumes that an action passes exact values from sensel to sensel, and that the goal is "
        "a reading to reach by the shortest path."
    )

    def setup(
        self, observation_space: spaces.Space, action_space: spaces.Space, rng: np.random.Generator
    ) -> None:
        super().setup(observation_space, action_space, rng)
        self._candidates = all_candidates(self.sensor.actions, self.sensor.sensels)

    def update(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> None:
        rule_out(self._candidates, before, actions, after)

    @cached_property
    def matrices(self) -> np.ndarray:  # type: ignore[override]
        """bool `[action, before, after]`: the pairs that have always read the same."""
        sensels = self.sensor.sensels
        octets = self._candidates.view(np.uint8)
        return np.unpackbits(octets, axis=2, count=sensels, bitorder="little").view(bool)


def all_candidates(matrices: int, sensels: int) -> np.ndarray:
    """Matrices of ones, `[matrix, sensel, word]`, with each row packed in 64-bit words."""
    require_room((matrices, sensels, sensels), bool)
    row = np.packbits(np.arange(-(-sensels // 64) * 64) < sensels, bitorder="little")
    return np.tile(row.view(np.uint64), (matrices, sensels, 1))


def rule_out(
    candidates: np.ndarray, before: np.ndarray, matrices: np.ndarray, after: np.ndarray
) -> np.ndarray:
    """Apply Eq. 17 for each row of readings, to the matrix that `matrices` names for it.

    Returns, for each row, how many ones then remain beyond one per sensel; 0 is certainty.
    """
    # Equal floats have equal bits, once adding 0 has turned -0 into 0.
    bits = np.dtype(f"u{before.itemsize}")
    return _rule_out(candidates, (before + 0).view(bits), matrices, (after + 0).view(bits))


@kernel
def _rule_out(
    candidates: np.ndarray, before: np.ndarray, matrices: np.ndarray, after: np.ndarray
) -> np.ndarray:
    _, sensels, words = candidates.shape
    # A hash table from each value read after the action to the sensels that read it. That takes
    # a pass over the sensels, where comparing all pairs would take one for each of them.
    slots = 1 << int(np.log2(sensels) + 4)
    values, filled = np.empty(slots, after.dtype), np.zeros(slots, np.bool_)
    readers, used = np.zeros((slots, words), np.uint64), np.empty(sensels, np.uint64)
    surplus = np.zeros(len(matrices), np.int64)
    for row, matrix in enumerate(matrices):
        for sensel in range(sensels):
            slot = used[sensel] = _slot(values, filled, after[row, sensel])
            values[slot], filled[slot] = after[row, sensel], True
            readers[slot, sensel >> 6] |= np.uint64(1) << np.uint64(sensel & 63)
        for sensel in range(sensels):
            slot, ones = _slot(values, filled, before[row, sensel]), 0
            for word in range(words):
                candidates[matrix, sensel, word] &= readers[slot, word]
                ones += _count_ones(candidates[matrix, sensel, word])
            surplus[row] += max(ones - 1, 0)
        for sensel in range(sensels):
            filled[used[sensel]], readers[used[sensel], sensel >> 6] = False, 0
    return surplus


@kernel
def _slot(values: np.ndarray, filled: np.ndarray, value: np.unsignedinteger) -> np.uint64:
    """Where `value` is, or would go."""
    last = np.uint64(len(values) - 1)
    folded = np.uint64(value) ^ (np.uint64(value) >> np.uint64(32))
    slot = ((folded * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(40)) & last
    while filled[slot] & (values[slot] != value):
        slot = (slot + np.uint64(1)) & last
    return slot


@kernel
def _count_ones(word: np.uint64) -> int:
    ones = 0
    while word:
        word &= word - np.uint64(1)
        ones += 1
    return ones
