"""The retina's task: the search for a goal."""

from typing import Unpack

import numpy as np

from smc_envs.core.checks import whole_number
from smc_envs.core.kernels import kernel
from smc_envs.retina.body import FIELD_SIDE, MAX_RINGS, field_cells, field_sensels, saccade_cells
from smc_envs.vision.motor import move
from smc_envs.vision.poses import begin_visual_episode, draw_goal, is_at_goal
from smc_envs.vision.simulation import ANY_POSE, EXPLORE_STEPS, VisualKeywords, VisualSimulation


class RetinaKeywords(VisualKeywords, total=False):
    task: str
    rings: int


class Retina(VisualSimulation):
    tasks = {"search": 100, "explore": EXPLORE_STEPS}

    def __init__(
        self, num_envs: int, task: str = "search", rings: int = 1, **shared: Unpack[VisualKeywords]
    ) -> None:
        self.rings = whole_number("rings", rings, 1, MAX_RINGS)
        cells = field_cells(self.rings)
        fields = {
            f"field_{field:0{len(str(len(cells) - 1))}}": field_sensels(cell, self.rings)
            for field, cell in enumerate(cells)
        }
        self.goals = np.pad(FIELD_SIDE * saccade_cells(self.rings), [(0, 0), (0, 2)])
        view = FIELD_SIDE * (2 * self.rings + 1)
        super().__init__(num_envs, view, fields, self.goals, task, **shared)
        self.body["rings"] = self.rings

    def reset(self, mask: np.ndarray, **settings: np.ndarray) -> None:
        _reset(self.lanes, mask, self.scenes.table, self.goals, settings.get("poses", ANY_POSE))

    def step(self, actions: np.ndarray) -> None:
        _step(self.lanes, actions, self.moves, self.goals, self.has_goal, self.episode_steps)


@kernel
def _reset(
    lanes: np.ndarray, mask: np.ndarray, scenes: np.ndarray, goals: np.ndarray, poses: np.ndarray
) -> None:
    for index, lane in enumerate(lanes):
        if mask[index]:
            begin_visual_episode(lane, index, scenes, 1, poses)
            draw_goal(lane, goals)


@kernel
def _step(
    lanes: np.ndarray,
    actions: np.ndarray,
    moves: np.ndarray,
    goals: np.ndarray,
    has_goal: bool,
    episode_steps: int,
) -> None:
    for index, lane in enumerate(lanes):
        move(lane, actions[index], moves, 0.0)
        lane.truncated = lane.steps >= episode_steps
        if has_goal:
            lane.reward = is_at_goal(lane)
            draw_goal(lane, goals)
