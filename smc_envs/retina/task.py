"""The retina's task: the search for a goal."""

from typing import Unpack

import numpy as np

from smc_envs.core.chance import Purpose, draw, draw_below, fraction_at
from smc_envs.core.checks import whole_number
from smc_envs.core.kernels import lean_kernel
from smc_envs.core.simulation import Lane
from smc_envs.retina.body import FIELD_SIDE, MAX_RINGS, field_cells, field_sensels, saccade_cells
from smc_envs.vision.motors import glide, saccade
from smc_envs.vision.poses import (
    begin_visual_episode,
    draw_real_pose,
    is_at_goal,
    pose_after,
    real_pose_after,
    set_goal,
    way_to_goal,
)
from smc_envs.vision.simulation import EXPLORE_STEPS, VisualKeywords, VisualSimulation

HIT_RADIUS = 1.0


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
        self.reach = FIELD_SIDE * self.rings
        self._saccades = np.pad(FIELD_SIDE * saccade_cells(self.rings), [(0, 0), (0, 2)])
        moves = {"discrete": self._saccades, "continuous": self.reach * np.eye(2, 3)}
        super().__init__(num_envs, 2 * self.reach + FIELD_SIDE, fields, moves, task, **shared)
        self.body["rings"] = self.rings

    def reset(self, mask: np.ndarray, **settings: np.ndarray) -> None:
        poses = settings.get("poses", self.any_pose)
        if self.is_continuous:
            _reset_continuous(self.lanes, mask, self.scenes.table, self.reach, poses)
        else:
            _reset(self.lanes, mask, self.scenes.table, self._saccades, poses)

    def step(self, actions: np.ndarray) -> None:
        lanes, moves, has_goal, steps = self.lanes, self.moves, self.has_goal, self.episode_steps
        if self.is_continuous:
            noise, is_shaped = self.motor_noise, self.is_shaped
            _step_continuous(lanes, actions, moves, noise, self.reach, has_goal, is_shaped, steps)
        else:
            _step(lanes, actions, moves, self._saccades, has_goal, steps)


@lean_kernel
def _reset(
    lanes: np.ndarray, mask: np.ndarray, scenes: np.ndarray, saccades: np.ndarray, poses: np.ndarray
) -> None:
    for index, lane in enumerate(lanes):
        if mask[index]:
            begin_visual_episode(lane, index, scenes, 1, poses)
            _draw_goal(lane, saccades)


@lean_kernel
def _step(
    lanes: np.ndarray,
    actions: np.ndarray,
    moves: np.ndarray,
    saccades: np.ndarray,
    has_goal: bool,
    episode_steps: int,
) -> None:
    for index, lane in enumerate(lanes):
        saccade(lane, actions[index], moves)
        lane.truncated = lane.steps >= episode_steps
        if has_goal:
            lane.reward = is_at_goal(lane)
            _draw_goal(lane, saccades)


@lean_kernel
def _draw_goal(lane: Lane, saccades: np.ndarray) -> None:
    goal = draw_below(lane.key, lane.steps, Purpose.GOAL, len(saccades))
    set_goal(lane, pose_after(lane, saccades, goal))


@lean_kernel
def _reset_continuous(
    lanes: np.ndarray, mask: np.ndarray, scenes: np.ndarray, reach: int, poses: np.ndarray
) -> None:
    for index, lane in enumerate(lanes):
        if mask[index]:
            begin_visual_episode(lane, index, scenes, 1, poses)
            if not len(poses):
                draw_real_pose(lane, 0)
            _draw_real_goal(lane, reach)


@lean_kernel
def _step_continuous(
    lanes: np.ndarray,
    commands: np.ndarray,
    moves: np.ndarray,
    noise: float,
    reach: int,
    has_goal: bool,
    is_shaped: bool,
    episode_steps: int,
) -> None:
    for index, lane in enumerate(lanes):
        glide(lane, commands[index], moves, noise)
        lane.truncated = lane.steps >= episode_steps
        if has_goal:
            miss, _ = way_to_goal(lane)
            lane.reward = max(1 - miss / 10, 0.0) if is_shaped else 1.0 * (miss <= HIT_RADIUS)
            _draw_real_goal(lane, reach)


@lean_kernel
def _draw_real_goal(lane: Lane, reach: int) -> None:
    seed = draw(lane.key, lane.steps, Purpose.GOAL)
    down, right = reach * (2 * fraction_at(seed, 0) - 1), reach * (2 * fraction_at(seed, 1) - 1)
    set_goal(lane, real_pose_after(lane, down, right, 0.0))
