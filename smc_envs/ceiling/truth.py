"""What is really so in the ceiling camera's world."""

import math
from typing import Any

import numpy as np

from smc_envs.ceiling.body import Move, path_lengths, then
from smc_envs.ceiling.graph import is_true_ball
from smc_envs.ceiling.task import GOAL_RANGE, Ceiling
from smc_envs.core.shown import shown, shown_array
from smc_envs.vision.poses import turned
from smc_envs.vision.truth import VisualTruth

GRAPH_DEPTH = 4


class CeilingTruth(VisualTruth):
    simulation: Ceiling

    @property
    def action_names(self) -> list[str]:
        count, names = len(self.moves), self.simulation.body["actions"]
        return [names[self.simulation.order[action]] for action in range(count)]

    @property
    def moves(self) -> list[Move]:
        return [Move(*move) for move in self._moves("discrete").tolist()]

    @property
    def successors(self) -> np.ndarray:
        """`[action, sensel]`: which sensel will see what this one sees now, or -1.

        On an irregular body this goes by the sensels' places on the grid.
        """
        side = self.simulation.view
        rows, columns = self.simulation.fields["camera"]["cell"].T
        sensel_at = np.empty((side, side), int)
        sensel_at[rows, columns] = np.arange(side**2)
        successors = np.full((len(self.moves), side**2), -1)
        for action, move in enumerate(self.moves):
            row, column = turned(rows - move.down, columns - move.right, side, -move.turns)
            kept = (row >= 0) & (row < side) & (column >= 0) & (column < side) & (not move.jump)
            successors[action, kept] = sensel_at[row[kept], column[kept]]
        return successors

    def best_actions(self) -> np.ndarray:
        """For each lane, the first step of a shortest path to the goal."""
        if self.simulation.is_continuous:
            return self._best_commands()
        moves = self.moves
        lengths = path_lengths(frozenset(moves), GOAL_RANGE)

        def remaining(move: Move, goal: Move) -> tuple[float, float]:
            if move.jump:
                return math.inf, math.inf
            undo = then(Move(turns=-move.turns % 4), Move(-move.down, -move.right))
            rest = then(undo, goal)
            # Slips can carry the robot out of the table; it then heads straight back.
            return lengths.get(rest, math.inf), abs(rest.down) + abs(rest.right)

        views = np.column_stack([self.poses[:, 3], self.goal_offsets, self.goal_poses[:, 3]])
        goals = [then(Move(turns=-heading % 4), Move(*goal)) for heading, *goal in views.tolist()]
        best = [min(moves, key=lambda move: remaining(move, goal)) for goal in goals]
        return np.array([moves.index(move) for move in best])

    def structure(self, learner: Any) -> dict[str, float]:
        """Measures of the learner's `positions`, and of its `successors` and `action_graph(depth)`.

        It may have any of them. The last two are judged only under a discrete motor.
        """
        measures = super().structure(learner)
        if self.simulation.is_continuous:
            return measures
        successors = self.successors
        if (found := shown_array(learner, "successors", successors.shape)) is not None:
            measures["successors_right"] = float((found == successors).mean())
        try:
            graph = shown(learner, "action_graph", GRAPH_DEPTH)
        except ValueError:  # the learner cannot decide
            return measures | {"graph_right": 0.0}
        if hasattr(graph, "new_edge_key") and graph.is_directed():  # a `MultiDiGraph`
            measures["graph_right"] = float(is_true_ball(graph, self.moves, GRAPH_DEPTH))
        return measures

    def _best_commands(self) -> np.ndarray:
        heading, (down, right) = self.poses[:, 3], self.goal_offsets.T
        cos, sin = np.cos(heading * np.pi / 2), np.sin(heading * np.pi / 2)
        turns = (self.goal_poses[:, 3] - heading + 2) % 4 - 2
        wanted = np.column_stack([down * cos - right * sin, right * cos + down * sin, turns])
        return (wanted @ np.linalg.inv(self.motor_matrix)).clip(-1, 1).astype(np.float32)
