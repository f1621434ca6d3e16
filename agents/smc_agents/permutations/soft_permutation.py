"""Our answer to the ceiling paper's open problem: permutations under noise and slips."""

from functools import cached_property

import numpy as np
from gymnasium import spaces

from smc_agents.core.kernels import kernel
from smc_agents.core.sensor import table
from smc_agents.permutations.successor_model import SuccessorModel

_MARGIN = 2.0  # standard errors by which one pair must beat another
_FENCE = 6.0  # interquartile ranges above the median cost, beyond which a pair is suspect
_DECISIVE = 2.0  # the factor by which a suspect pair must beat its nearest rival
_TOLERANCE = 3.0  # no successor's cost is more than so many times the level that homing expects
_TINY = 1e-12


class SoftPermutationLearner(SuccessorModel):
    """Keeps, for each action and pair of sensels, how far apart their values were on average.

    A sensel's successor is the partner that is clearly closer than any rival in its row or
    column. Absolute differences, unlike squares, give little weight to a slipped action.
    """

    priors = (
        "It assumes that an action passes values from sensel to sensel, give or take noise, and "
        "that the goal is a reading to reach by the shortest path."
    )

    def setup(
        self, observation_space: spaces.Space, action_space: spaces.Space, rng: np.random.Generator
    ) -> None:
        super().setup(observation_space, action_space, rng)
        actions, sensels = self.sensor.actions, self.sensor.sensels
        self._differences = table((actions, sensels, sensels), np.float64)
        self._samples = np.zeros(actions, np.int64)

    def update(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> None:
        _add_differences(self._differences, before, actions, after)
        self._samples += np.bincount(actions, minlength=len(self._samples))

    @cached_property
    def matrices(self) -> np.ndarray:  # type: ignore[override]
        """bool `[action, before, after]`: the pairs that no rival clearly beats."""
        unbeaten, clear = self._contests
        # A sensel that conserves nothing has no rival to lose to, but is far from every partner.
        is_close = self._costs <= max(self._levels, default=np.inf) * self._leeway
        return clear | (unbeaten & is_close)

    def probabilities(self) -> np.ndarray:
        """`[action, before, after]`: chances under Laplace errors. A row sums to 1, or is empty."""
        costs = np.where(self.matrices, self._costs, np.inf)
        best = np.minimum(costs.min(axis=2, keepdims=True), self._costs.max())
        weights = self.matrices * (best / costs) ** self._samples[:, None, None]
        return weights / np.maximum(weights.sum(axis=2, keepdims=True), _TINY)

    @cached_property
    def variance(self) -> float:  # type: ignore[override]
        # Staying put shows the noise alone, and hides that no two sensels respond quite alike.
        worst = self._costs[self._contests[1]].max(initial=0)
        level = max(min(self._levels, default=0.0), worst / _TOLERANCE)
        return float(np.pi / 2 * level**2)  # as for Gaussian errors

    @cached_property
    def _levels(self) -> list[float]:
        """For each action with successors, how far a value typically is from its successor's."""
        by_action = zip(self._costs, self._contests[1], strict=True)
        return [np.median(costs[clear]) for costs, clear in by_action if clear.any()]

    @cached_property
    def _costs(self) -> np.ndarray:
        self.require_spaces()
        return self._differences / np.maximum(self._samples, 1)[:, None, None] + _TINY

    @property
    def _leeway(self) -> np.ndarray:
        """The ratio of two costs that chance explains: a Laplace mean errs by 1 / sqrt(n)."""
        return np.exp(_MARGIN / np.sqrt(np.maximum(self._samples, 1)))[:, None, None]

    @cached_property
    def _contests(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs that nothing clearly beats, and those of them that clearly beat all others."""
        costs = self._costs
        near_in_row = costs <= costs.min(axis=2, keepdims=True) * self._leeway
        near_in_column = costs <= costs.min(axis=1, keepdims=True) * self._leeway
        unbeaten = near_in_row & near_in_column
        alone_in_row = near_in_row.sum(axis=2, keepdims=True) == 1
        clear = unbeaten & alone_in_row & (near_in_column.sum(axis=1, keepdims=True) == 1)
        return unbeaten, _without_neighbours(clear, costs)


def _without_neighbours(pairs: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Drop the pairs that only look at nearby spots, as where a value leaves the sensor.

    With enough data, one of those beats its rivals too. But it does so narrowly, and it costs far
    more than true pairs do.
    """
    if not pairs.any() or costs.shape[2] < 2:
        return pairs
    found = np.nonzero(pairs)
    low, median, high = np.quantile(costs[found], [0.25, 0.5, 0.75])
    rivals = np.partition(costs[found[:2]], 1)[:, 1]
    kept = pairs.copy()
    kept[found] = costs[found] <= np.maximum(median + _FENCE * (high - low), rivals / _DECISIVE)
    return kept


@kernel
def _add_differences(
    differences: np.ndarray, before: np.ndarray, actions: np.ndarray, after: np.ndarray
) -> None:
    for row, action in enumerate(actions):
        new = after[row]
        for sensel, value in enumerate(before[row]):
            totals = differences[action, sensel]
            for other in range(len(new)):
                totals[other] += abs(new[other] - value)
