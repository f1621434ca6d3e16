"""All that follows from knowing which sensel may succeed which, however that was learned."""

from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from smc_agents.core.batches import Batch
from smc_agents.core.sensorimotor import SensorimotorLearner
from smc_agents.permutations.algebra import ActionAlgebra
from smc_agents.permutations.graph import UndecidableError, action_graph
from smc_agents.permutations.homing import Belief, Navigator


class SuccessorModel(SensorimotorLearner):
    matrices: np.ndarray  # bool [action, before, after]: the pairs not yet ruled out
    variance = 0.0  # of the difference between two readings of one spot

    @cached_property
    def successors(self) -> np.ndarray:
        """`[action, sensel]`: the one sensel that takes over its value, or -1."""
        self.require_spaces()
        targets = self.matrices.argmax(axis=2)
        rivals = np.take_along_axis(self.matrices.sum(axis=1), targets, axis=1)
        return np.where((self.matrices.sum(axis=2) == 1) & (rivals == 1), targets, -1)

    def certainty(self) -> np.ndarray:
        """Eq. 19, `[action]`: 0 at the start, and 1 once no sensel has two candidates."""
        self.require_spaces()
        return certainty(self.matrices.sum(axis=2))

    def unresolved(self) -> list[Any]:
        """The actions that leave some sensel with several candidates, before or after."""
        return self.action_labels[self._is_unresolved()].tolist()

    def action_kinds(self) -> list[str]:
        """For each action, whether all sensels have a successor, or some, or none."""
        kinds = np.array(["non-conservative", "quasi-conservative", "conservative"])
        has_successor = self.successors >= 0
        found = kinds[has_successor.any(axis=1).astype(int) + has_successor.all(axis=1)]
        found[self._is_unresolved()] = "unresolved"
        return found.tolist()

    def predict_next(self, observation: Any, action: Any) -> np.ma.MaskedArray:
        """The sensels after `action`, `[sensel]` or `[row, sensel]`, masked where unknown."""
        observations, is_single = self.as_batch(observation)
        readings = self.sensor.read(observations)
        targets = self.successors[self.sensor.read_actions(action, len(readings))]
        lanes, sources = np.nonzero(targets >= 0)
        predicted = np.ma.masked_invalid(np.full_like(readings, np.nan))
        predicted[lanes, targets[lanes, sources]] = readings[lanes, sources]
        return predicted[0] if is_single else predicted

    def action_graph(self, depth: int) -> nx.MultiDiGraph:
        """Algorithm 1, from the empty path. See `smc_agents.permutations.graph.action_graph`."""
        if unresolved := self.unresolved():
            raise UndecidableError(
                f"actions {unresolved} are unresolved: learn for longer, or on richer scenes"
            )
        return action_graph(self.successors, depth, self.action_labels.tolist())

    def algebra(self, depth: int = 4) -> ActionAlgebra:
        """What the graph says of the actions, using paths of up to `depth` of them."""
        return ActionAlgebra(self.action_graph(depth))

    def respond(
        self, observations: Batch, state: Belief | None, starts: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, Belief | None]:
        if not deterministic or not (self.successors >= 0).any():
            return self.explore(observations), None
        field, goals = self.sensor.read_goal(observations, self.goal_field)
        if field not in self._navigators:
            goal_sensels = self.sensor.slices[field]
            self._navigators[field] = Navigator(self.successors, goal_sensels, self.variance)
        belief = self._navigators[field].step(self.sensor.read(observations), goals, state, starts)
        return self.sensor.labels[belief.actions], belief

    def _is_unresolved(self) -> np.ndarray:
        return (self.successors >= 0).sum(axis=1) < self.matrices.sum(axis=(1, 2))

    @cached_property
    def _navigators(self) -> dict[int, Navigator]:
        return {}


def certainty(candidates: np.ndarray) -> np.ndarray:
    """Eq. 19 from `[..., sensel]` counts of candidates: a row with n ones has entropy log2 n."""
    most = np.log2(max(candidates.shape[-1], 2))
    return 1 - np.log2(np.maximum(candidates, 1)).mean(axis=-1) / most
