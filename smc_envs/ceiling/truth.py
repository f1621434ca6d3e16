"""What is really so in the ceiling camera's world."""

import math
from typing import Any

import numpy as np

from smc_envs.ceiling.body import Move, path_lengths, then
from smc_envs.ceiling.graph import is_true_ball
from smc_envs.ceiling.task import GOAL_RANGE, Ceiling
from smc_envs.core.shown import shown, shown_array
from smc_envs.vision.simulation import VisualTruth, turned

GRAPH_DEPTH = 4


class CeilingTruth(VisualTruth):
    _simulation: Ceiling

    @property
    def action_names(self) -> list[str]:
        return list(self._simulation.action_names)

    @property
    def moves(self) -> list[Move]:
        return [Move(*move) for move in self._simulation.moves.tolist()]

    @property
    def successors(self) -> np.ndarray:
        """`[action, sensel]`: which sensel will see what this one sees now, or -1."""
        side = self._simulation.view
        rows, columns = self.sensels["camera"].T
        sensel_at = np.empty((side, side), int)
        sensel_at[rows, columns] = np.arange(side**2)
        successors = np.full((len(self.moves), side**2), -1)
        for action, move in enumerate(self.moves):
            row, column = turned(rows - move.down, columns - move.right, side, -move.turns)
            kept = (row >= 0) & (row < side) & (column >= 0) & (column < side) & (not move.jump)
            successors[action, kept] = sensel_at[row[kept], column[kept]]
        return successors

    def best_actions(self) -> np.ndarray:
        """`[lane]`: the first step of a shortest path to the goal."""
        moves = self.moves
        lengths = path_lengths(frozenset(moves), GOAL_RANGE)

        def remaining(move: Move, goal: Move) -> tuple[float, float]:
            if move.jump:
                return math.inf, math.inf
            undo = then(Move(turns=-move.turns % 4), Move(-move.down, -move.right))
            rest = then(undo, goal)
            # Slips can carry the robot out of the table; it then heads straight back.
            return lengths.get(rest, math.inf), abs(rest.down) + abs(rest.right)

        return np.array(
            [
                min(range(len(moves)), key=lambda action: remaining(moves[action], goal))
                for goal in self._goals_seen_from_robot()
            ]
        )

    def structure(self, learner: Any) -> dict[str, float]:
        """How well the learner's `successors` and `action_graph(depth)`, if any, match ours."""
        successors, measures = self.successors, {}
        if (found := shown_array(learner, "successors", successors.shape)) is not None:
            measures["successors_right"] = float((found == successors).mean())
        try:
            graph = shown(learner, "action_graph", GRAPH_DEPTH)
        except ValueError:  # the learner cannot decide
            return measures | {"graph_right": 0.0}
        if hasattr(graph, "new_edge_key") and graph.is_directed():  # a `MultiDiGraph`
            measures["graph_right"] = float(is_true_ball(graph, self.moves, GRAPH_DEPTH))
        return measures

    def _goals_seen_from_robot(self) -> list[Move]:
        poses, goals = self.poses, self.goal_poses
        shapes = self.scenes.shapes[poses[:, 0]]
        shifts = (goals[:, 1:3] - poses[:, 1:3] + shapes // 2) % shapes - shapes // 2
        return [
            then(Move(turns=-pose[3] % 4), Move(shift[0], shift[1], goal[3]))
            for pose, goal, shift in zip(
                poses.tolist(), goals.tolist(), shifts.tolist(), strict=True
            )
        ]
