"""The ceiling camera's task: homing to a view."""

import math
from collections.abc import Sequence
from typing import Unpack

import numpy as np

from smc_envs.ceiling.body import DEFAULT_ACTIONS, Move, parse_actions, path_lengths
from smc_envs.core.chance import Purpose, draw, draw_below, fraction_at
from smc_envs.core.checks import real_number, whole_number
from smc_envs.core.kernels import lean_kernel
from smc_envs.core.simulation import Lane
from smc_envs.vision.motors import glide, move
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

GOAL_RANGE = 4
MAX_CAMERA_SIZE = 256
NEAR_PIXELS, NEAR_DEGREES = 0.5, 10.0  # a continuous motor arrives within these
FULL_TURN = 45.0  # the degrees that a command of 1 turns by


class CeilingKeywords(VisualKeywords, total=False):
    task: str
    camera_size: int
    actions: Sequence[str] | None
    slip: float


class Ceiling(VisualSimulation):
    headings = 4
    tasks = {"homing": 30, "explore": EXPLORE_STEPS}
    smallest_scene = 2 * GOAL_RANGE + 1  # on a smaller one, two goals could wrap onto one pose

    def __init__(
        self,
        num_envs: int,
        task: str = "homing",
        camera_size: int = 10,
        actions: Sequence[str] | None = None,
        slip: float = 0.0,
        **shared: Unpack[VisualKeywords],
    ) -> None:
        self.slip = real_number("slip", slip, 0, 1)
        view = whole_number("camera_size", camera_size, 2, MAX_CAMERA_SIZE)
        names = DEFAULT_ACTIONS if actions is None else actions
        words, cells = parse_actions(names), {"camera": np.argwhere(np.ones((view, view)))}
        moves = {"discrete": np.array(words), "continuous": np.diag([1, 1, FULL_TURN / 90])}
        super().__init__(num_envs, view, cells, moves, task, **shared)
        if self.is_continuous and (self.slip or actions is not None):
            raise ValueError("actions and slip need motor='discrete'")
        self.body |= {"camera_size": view, "actions": None if self.is_continuous else list(names)}
        is_listed = self.has_goal and not self.is_continuous
        self._goals = _possible_goals(words) if is_listed else np.empty((0, 4), np.int64)

    def reset(self, mask: np.ndarray, **settings: np.ndarray) -> None:
        poses = settings.get("poses", self.any_pose)
        if self.is_continuous:
            _reset_continuous(self.lanes, mask, self.scenes.table, self.has_goal, poses)
        else:
            _reset(self.lanes, mask, self.scenes.table, self._goals, poses)

    def step(self, actions: np.ndarray) -> None:
        if self.is_continuous:
            noise, shaped, steps = self.motor_noise, self.is_shaped, self.episode_steps
            _step_continuous(self.lanes, actions, self.moves, noise, self.has_goal, shaped, steps)
        else:
            _step(self.lanes, actions, self.moves, self.slip, self.has_goal, self.episode_steps)


def _possible_goals(moves: tuple[Move, ...]) -> np.ndarray:
    """`[goal, (down, right, turns, path length)]`, seen from the start."""
    goals = sorted(
        (pose.down, pose.right, pose.turns, length)
        for pose, length in path_lengths(frozenset(moves), GOAL_RANGE).items()
        if length and max(abs(pose.down), abs(pose.right)) <= GOAL_RANGE
    )
    if not goals:
        raise ValueError(
            f"these actions reach no other pose within {GOAL_RANGE} pixels, so homing has no "
            "goal; add a move or use task='explore'"
        )
    return np.array(goals, np.int64)


@lean_kernel
def _reset(
    lanes: np.ndarray, mask: np.ndarray, scenes: np.ndarray, goals: np.ndarray, poses: np.ndarray
) -> None:
    for index, lane in enumerate(lanes):
        if mask[index]:
            begin_visual_episode(lane, index, scenes, 4, poses)
            if len(goals):
                goal = draw_below(lane.key, 0, Purpose.GOAL, len(goals))
                set_goal(lane, pose_after(lane, goals, goal))
                lane.shortest = goals[goal, 3]


@lean_kernel
def _step(
    lanes: np.ndarray,
    actions: np.ndarray,
    moves: np.ndarray,
    slip: float,
    has_goal: bool,
    episode_steps: int,
) -> None:
    for index, lane in enumerate(lanes):
        move(lane, actions[index], moves, slip)
        lane.reward = 0.0
        if has_goal and is_at_goal(lane) and not lane.terminated:
            _arrive(lane)
        lane.truncated = lane.steps >= episode_steps and not lane.terminated


@lean_kernel
def _arrive(lane: Lane) -> None:
    lane.reward += min(lane.shortest / lane.steps, 1.0)  # a jump or a diagonal can be shorter
    lane.terminated = True


@lean_kernel
def _reset_continuous(
    lanes: np.ndarray, mask: np.ndarray, scenes: np.ndarray, has_goal: bool, poses: np.ndarray
) -> None:
    for index, lane in enumerate(lanes):
        if mask[index]:
            begin_visual_episode(lane, index, scenes, 4, poses)
            if not len(poses):
                draw_real_pose(lane, 4)
            seed, drawn, lane.shortest = draw(lane.key, 0, Purpose.GOAL), 0, 0
            while has_goal and lane.shortest < 1:  # else it is already reached
                down = GOAL_RANGE * (2 * fraction_at(seed, drawn) - 1)
                right = GOAL_RANGE * (2 * fraction_at(seed, drawn + 1) - 1)
                set_goal(lane, real_pose_after(lane, down, right, 4 * fraction_at(seed, drawn + 2)))
                distance, angle = way_to_goal(lane)
                steps = max(distance - NEAR_PIXELS, (angle - NEAR_DEGREES) / FULL_TURN)
                lane.shortest, drawn = math.ceil(steps), drawn + 3


@lean_kernel
def _step_continuous(
    lanes: np.ndarray,
    commands: np.ndarray,
    moves: np.ndarray,
    noise: float,
    has_goal: bool,
    is_shaped: bool,
    episode_steps: int,
) -> None:
    for index, lane in enumerate(lanes):
        before = _remoteness(lane) if is_shaped else 0.0
        glide(lane, commands[index], moves, noise)
        lane.reward = 0.0
        if has_goal and not lane.terminated:
            if is_shaped:
                lane.reward = (before - _remoteness(lane)) / 10
            distance, angle = way_to_goal(lane)
            if distance <= NEAR_PIXELS and angle <= NEAR_DEGREES:
                _arrive(lane)
        lane.truncated = lane.steps >= episode_steps and not lane.terminated


@lean_kernel
def _remoteness(lane: Lane) -> float:
    distance, angle = way_to_goal(lane)
    return max(distance, angle / FULL_TURN)
