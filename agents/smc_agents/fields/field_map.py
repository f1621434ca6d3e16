"""The retina paper's proposed next step: maps between fields' raw sensels, with no clustering."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from smc_agents.core.arguments import whole_number
from smc_agents.core.batches import Batch
from smc_agents.core.sensorimotor import Readings, SensorimotorLearner, merged
from smc_agents.fields.coupling import excess_evidence, find_coupled
from smc_agents.fields.field_search import Averager, Memory, Saccade, Search
from smc_agents.fields.gaussians import independence_tests, whitening
from smc_agents.fields.moments import Statistics, add_moments, empty_moments

_ROWS_PER_ACTION = 256  # held back until there are about so many, since big products are faster
_RIDGE = 1e-6  # as a share of the sensels' variance
_TINY = 1e-12


class FieldMap(NamedTuple):
    """`after = before @ weights + offset`, give or take an error with this `covariance`."""

    source: int
    weights: np.ndarray
    offset: np.ndarray
    covariance: np.ndarray


class FieldMapLearner(SensorimotorLearner):
    """For each action and field, a linear map from the field that says most about it."""

    priors = (
        "It is told which sensels form a field and that the goal is a reading to bring about, and "
        "assumes that an action carries one field's content to another by a linear map."
    )

    def setup(
        self, observation_space: spaces.Space, action_space: spaces.Space, rng: np.random.Generator
    ) -> None:
        super().setup(observation_space, action_space, rng)
        self._moments = empty_moments(self.sensor)
        self._held: list[Readings] = []
        self._held_rows = 0

    def update(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> None:
        self._held.append((before, actions, after))
        self._held_rows += len(actions)
        if self._held_rows >= _ROWS_PER_ACTION * self.sensor.actions:
            self._release()

    def coupled(self) -> np.ndarray:
        """bool `[action, field before, field after]`: which fields feed which."""
        return find_coupled(*self._evidence)

    def field_map(self, action: Any, field: int) -> FieldMap:
        """How `field`, counted from 0, is best predicted across `action`."""
        self.require_spaces()
        field = whole_number("field", field, 0, len(self.sensor.keys) - 1)
        return self._map(self.sensor.read_actions(action, 1).item(), field)

    def predict_next(self, observation: Any, action: Any) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of each sensel after `action`, fields side by side."""
        observations, is_single = self.as_batch(observation)
        readings, slices = self.sensor.read(observations), self.sensor.slices
        actions = self.sensor.read_actions(action, len(readings))
        mean, deviation = np.empty((2, *readings.shape))
        for taken in np.unique(actions).tolist():
            lanes = actions == taken
            before = readings[lanes]
            for field, at in enumerate(slices):
                source, weights, offset, covariance = self._map(taken, field)
                mean[lanes, at] = before[:, slices[source]] @ weights + offset
                deviation[lanes, at] = np.sqrt(covariance.diagonal().clip(0))
        return (mean[0], deviation[0]) if is_single else (mean, deviation)

    def respond(
        self, observations: Batch, state: Memory | None, starts: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, Memory | None]:
        """The action after which the goal is likeliest, given what its source field holds."""
        if not deterministic or not (self._held_rows or self._moments["samples"].any()):
            return self.explore(observations), None
        field, goal = self.sensor.read_goal(observations, self.goal_field)
        readings, looks = self._averager.update(self.sensor.read(observations), state, starts)
        if field not in self._searches:
            slices, floor = self.sensor.slices, _RIDGE * self._variance
            sources = zip(self._statistics, self._sources[:, field], strict=True)
            self._searches[field] = Search(
                [Saccade(each, slices[source], slices[field], floor) for each, source in sources]
            )
        actions = self._searches[field].best(readings, goal)
        return self.sensor.labels[actions], Memory(readings, looks, actions)

    def saved_state(self) -> dict[str, Any]:
        self._release()
        return super().saved_state()

    def _release(self) -> None:
        for batch in merged(self._held):
            add_moments(self._moments, self.sensor, *batch)
        self._held, self._held_rows = [], 0

    @cached_property
    def _statistics(self) -> list[Statistics]:
        self.require_spaces()
        self._release()
        return [Statistics(self._moments, self.sensor, a) for a in range(self.sensor.actions)]

    @cached_property
    def _variance(self) -> float:
        """Of a typical sensel."""
        fields = self.sensor.slices
        spreads = (
            each.within(0, at).diagonal().mean() for each in self._statistics for at in fields
        )
        return max(*spreads, _TINY)

    @cached_property
    def _evidence(self) -> tuple[np.ndarray, np.ndarray]:
        """Wilks' test of independence for each block, and its degrees of freedom."""
        tests = [
            independence_tests(each, self.sensor.slices, self._variance)
            for each in self._statistics
        ]
        statistic, freedom = zip(*tests, strict=True)
        return np.array(statistic), np.array(freedom)

    @cached_property
    def _sources(self) -> np.ndarray:
        return excess_evidence(*self._evidence).argmax(axis=1)

    @cached_property
    def _maps(self) -> dict[tuple[int, int], FieldMap]:
        return {}

    @cached_property
    def _searches(self) -> dict[int, Search]:
        return {}

    @cached_property
    def _averager(self) -> Averager:
        return Averager(self._statistics, self.sensor.slices, self.coupled())

    def _map(self, action: int, field: int) -> FieldMap:
        if (action, field) not in self._maps:
            self._maps[action, field] = self._regress(action, field)
        return self._maps[action, field]

    def _regress(self, action: int, field: int) -> FieldMap:
        statistics, source = self._statistics[action], int(self._sources[action, field])
        before, after = self.sensor.slices[source], self.sensor.slices[field]
        whitener, _ = whitening(statistics.within(0, before), _RIDGE * self._variance)
        explained = whitener.T @ statistics.across(before, after)
        weights = whitener @ explained
        offset = statistics.means[1, after] - statistics.means[0, before] @ weights
        # Errors on new readings are larger than those on the readings that were fitted.
        samples, fitted = statistics.samples, len(weights) + 1
        covariance = statistics.within(1, after)
        if samples > fitted:
            covariance = (
                (covariance - explained.T @ explained) * (samples + fitted) / (samples - fitted)
            )
        return FieldMap(source, weights, offset, covariance)
