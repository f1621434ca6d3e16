"""The agent of Laflaquière (2017): k-means states per field, and counts of their transitions."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy.special import xlogy
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from smc_agents.core.arguments import whole_number
from smc_agents.core.batches import Batch
from smc_agents.core.kernels import kernel
from smc_agents.core.sensor import side_by_side, table
from smc_agents.core.sensorimotor import Readings, SensorimotorLearner, merged
from smc_agents.fields.coupling import find_coupled

FOVEAL_SENSELS, FOVEAL_STATES, PERIPHERAL_STATES = 100, 50, 20
_ROUGH_ROWS_PER_STATE, _POLISH = 200, 25
_CHUNK = 1024  # rows encoded at a time, so that their distances stay in the cache


class VisualFieldLearner(SensorimotorLearner):
    """Finds which fields see the same feature before and after each action.

    Prototypes are fitted on the first `sample_size` transitions. Those are then counted and
    dropped, and later ones are counted as they come. Results may be read at any time.

    `states` is a number of prototypes for every field, or one per key. By default a field of 100
    sensels or more gets the paper's 50, and a smaller one its 20.
    """

    priors = (
        "It is told which sensels form a field and that the goal is a reading to bring about, and "
        "assumes that an action carries one field's content to another."
    )

    def __init__(
        self,
        states: int | Mapping[str, int] | None = None,
        sample_size: int = 50_000,
        goal_field: str | None = None,
    ) -> None:
        super().__init__(goal_field)
        self.states = dict(states) if isinstance(states, Mapping) else states
        self.sample_size = whole_number("sample_size", sample_size, 1)

    def setup(
        self, observation_space: spaces.Space, action_space: spaces.Space, rng: np.random.Generator
    ) -> None:
        super().setup(observation_space, action_space, rng)
        self._state_counts = self._count_states()
        self._empty_counts()  # refuses an oversized sensor before any step is spent
        self._kmeans_seed = int(rng.integers(2**31))
        self._sample: list[Readings] = []
        self._sampled = 0
        self._settled: tuple[list[np.ndarray], np.ndarray] | None = None

    def update(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> None:
        room = self.sample_size - self._sampled
        if room and len(actions):
            self._sample.append((before[:room], actions[:room], after[:room]))
            self._sampled += len(actions[:room])
            if self._sampled == self.sample_size:
                self._settled, self._sample = self._fit_sample(), []
        if self._settled:
            self._count(*self._settled, before[room:], actions[room:], after[room:])

    @property
    def prototypes(self) -> list[np.ndarray]:
        """For each field, `[state, sensel]`."""
        return self._model[0]

    @property
    def state_slices(self) -> list[slice]:
        """For each field, its rows and columns of the transition matrix."""
        return side_by_side(self._state_counts)

    def transition_matrix(self) -> np.ndarray:
        """The paper's T, `[action, state before, state after]`, over all fields' states.

        Within each field's columns, a row is the distribution of Eq. 4, or zero if never seen.
        """
        counts = self._model[1]
        visits = counts[:, :, self.state_slices[0]].sum(axis=2, keepdims=True)
        return counts / np.maximum(visits, 1)

    def entropy(self) -> np.ndarray:
        """Eq. 7, `[action, field before, field after]`, in 0..1. An untried action has 1."""
        conditional, _, samples = self._entropies
        scale = np.log(np.maximum(self._state_counts, 2))
        return np.where(samples[:, None, None] > 0, conditional / scale, 1.0)

    def coupled(self) -> np.ndarray:
        """bool `[action, field before, field after]`: the blocks that the agent finds coupled."""
        conditional, marginal, samples = self._entropies
        free = np.array(self._state_counts) - 1
        g_test = 2 * samples[:, None, None] * (marginal - conditional)
        return find_coupled(g_test, np.outer(free, free))

    def similar_states(
        self, field: int | str, state: int, threshold: float = 0.5
    ) -> list[tuple[int, int]]:
        """Eq. 6: each `(field, state)` that an action leads to with probability >= `threshold`."""
        keys = self.sensor.keys
        if isinstance(field, str) and field not in keys:
            raise ValueError(f"field must be a number or one of {keys}; got {field!r}")
        index = keys.index(field) if isinstance(field, str) else field
        index = whole_number("field", index, 0, len(keys) - 1)
        state = whole_number("state", state, 0, self._state_counts[index] - 1)
        counts = self._model[1][:, self.state_slices[index].start + state]
        visits = counts[:, self.state_slices[0]].sum(axis=1, keepdims=True)
        best = (counts / np.maximum(visits, 1)).max(axis=0)
        return [
            (other, int(reached))
            for other, states in enumerate(self.state_slices)
            for reached in np.flatnonzero(best[states] >= threshold)
        ]

    def act(self, observations: Batch) -> np.ndarray:
        """The action most likely to bring the goal's state into the goal's field."""
        field, goal = self.sensor.read_goal(observations, self.goal_field)
        if not self._sampled:
            return self.explore(observations)
        prototypes, counts = self._model
        columns = self.state_slices[field]
        wanted = _nearest(goal, prototypes[field])[:, None, None]
        actions = np.arange(self.sensor.actions)
        sources = self._entropies[0][:, :, field].argmin(axis=1)
        states = self._encode(prototypes, self.sensor.read(observations))[:, sources]
        outcomes = counts[actions, states, columns]  # [row, action, state after]
        hits = np.take_along_axis(outcomes, wanted, axis=2)[:, :, 0]
        chances = hits / np.maximum(outcomes.sum(axis=2), 1)
        return self.sensor.labels[chances.argmax(axis=1)]

    def saved_state(self) -> dict[str, Any]:
        self._sample = merged(self._sample)
        return super().saved_state()

    @cached_property
    def _model(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Prototypes, and counts `[action, state before, state after]`."""
        self.require_spaces()
        return self._settled or self._fit_sample()

    @cached_property
    def _entropies(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In nats, H(after | before) per block and H(after); and the samples per action."""
        starts = [states.start for states in self.state_slices]
        first = self.state_slices[0]
        pages = []
        for page in self._model[1]:
            before, after = page[:, first].sum(axis=1), page[first].sum(axis=0)
            samples = before[first].sum()
            joint = np.add.reduceat(np.add.reduceat(xlogy(page, page), starts, 0), starts, 1)
            conditional = np.add.reduceat(xlogy(before, before), starts)[:, None] - joint
            marginal = xlogy(samples, samples) - np.add.reduceat(xlogy(after, after), starts)
            scale = max(samples, 1)
            pages.append((conditional.clip(0) / scale, marginal[None] / scale, samples))
        conditional, marginal, samples = map(np.array, zip(*pages, strict=True))
        return conditional, marginal, samples

    def _count_states(self) -> list[int]:
        keys, states = self.sensor.keys, self.states
        if states is None:
            sizes = self.sensor.sizes
            return [FOVEAL_STATES if n >= FOVEAL_SENSELS else PERIPHERAL_STATES for n in sizes]
        if isinstance(states, dict) and set(states) != set(keys):
            raise ValueError(f"states must have the keys {keys}; got {list(states)}")
        given = [states[key] if isinstance(states, dict) else states for key in keys]
        return [whole_number("states", count, 1) for count in given]

    def _empty_counts(self) -> np.ndarray:
        states = sum(self._state_counts)
        return table((self.sensor.actions, states, states), np.int64)

    def _fit_sample(self) -> tuple[list[np.ndarray], np.ndarray]:
        if not self._sample:
            raise RuntimeError("this VisualFieldLearner has observed no transitions yet")
        [(before, actions, after)] = self._sample = merged(self._sample)
        fields = enumerate(
            zip(self.sensor.slices, self._state_counts, strict=True), self._kmeans_seed
        )
        counts = self._empty_counts()
        # More threads would change the last bits, and hang workers forked later.
        with threadpool_limits(1):
            prototypes = [_cluster(before[:, at], count, seed) for seed, (at, count) in fields]
            self._count(prototypes, counts, before, actions, after)
        return prototypes, counts

    def _count(
        self,
        prototypes: list[np.ndarray],
        counts: np.ndarray,
        before: np.ndarray,
        actions: np.ndarray,
        after: np.ndarray,
    ) -> None:
        for start in range(0, len(actions), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            states = [self._encode(prototypes, readings[chunk]) for readings in (before, after)]
            _tally(counts, states[0], actions[chunk], states[1])

    def _encode(self, prototypes: list[np.ndarray], readings: np.ndarray) -> np.ndarray:
        """Winner takes all: `[row, field]`, as rows of the transition matrix."""
        fields = zip(self.sensor.slices, prototypes, self.state_slices, strict=True)
        return np.column_stack(
            [_nearest(readings[:, at], centres) + states.start for at, centres, states in fields]
        )


def _cluster(inputs: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`[count, sensel]`. With too few distinct inputs, some states are repeats that never win."""
    count_found, rng = min(count, len(inputs)), np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # Iterations on a part of the sample are cheap, and leave few to do on all of it.
        part = inputs[rng.permutation(len(inputs))[: _ROUGH_ROWS_PER_STATE * count]]
        rough = KMeans(count_found, random_state=seed).fit(part).cluster_centers_
        centres = KMeans(count_found, init=rough, max_iter=_POLISH).fit(inputs).cluster_centers_
    return np.resize(centres, (count, inputs.shape[1]))


def _nearest(inputs: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return _winners(centres @ inputs.T, centres)


@kernel
def _winners(products: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """`products` is `[state, row]`, so that the comparisons run along rows as SIMD."""
    best = np.full(products.shape[1], -np.inf, products.dtype)
    winners = np.zeros(products.shape[1], np.int32)
    for state in range(len(centres)):
        half_norm = (centres[state] * centres[state]).sum() * np.float32(0.5)
        for row in range(len(best)):
            closeness = products[state, row] - half_norm
            winners[row] = state if closeness > best[row] else winners[row]
            best[row] = max(best[row], closeness)
    return winners


@kernel
def _tally(counts: np.ndarray, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> None:
    for row in range(len(actions)):
        for first in range(before.shape[1]):
            outcomes = counts[actions[row], before[row, first]]
            for second in range(after.shape[1]):
                outcomes[np.uint32(after[row, second])] += 1
