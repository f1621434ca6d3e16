"""The ceiling camera's task: homing to a view."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from smc_envs.ceiling.body import DEFAULT_ACTIONS, Move, parse_actions, path_lengths
from smc_envs.core.checks import real_number, whole_number
from smc_envs.core.kernels import kernel
from smc_envs.vision.motor import move
from smc_envs.vision.poses import begin_visual_episode, draw_goal, is_at_goal
from smc_envs.vision.simulation import ANY_POSE, EXPLORE_STEPS, VisualKeywords, VisualSimulation

GOAL_RANGE = 4
MAX_CAMERA_SIZE = 256


class CeilingKeywords(VisualKeywords, total=False):
    task: str
    camera_size: int
    actions: Sequence[str]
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
        actions: Sequence[str] = DEFAULT_ACTIONS,
        slip: float = 0.0,
        **shared: Unpack[VisualKeywords],
    ) -> None:
        self.slip = real_number("slip", slip, 0, 1)
        view = whole_number("camera_size", camera_size, 2, MAX_CAMERA_SIZE)
        moves, fields = parse_actions(actions), {"camera": np.argwhere(np.ones((view, view)))}
        super().__init__(num_envs, view, fields, np.array(moves, np.int64), task, **shared)
        self.body |= {"camera_size": view, "actions": list(actions)}
        self.goals = _possible_goals(moves) if self.has_goal else np.empty((0, 4), np.int64)

    def reset(self, mask: np.ndarray, **settings: np.ndarray) -> None:
        _reset(self.lanes, mask, self.scenes.table, self.goals, settings.get("poses", ANY_POSE))

    def step(self, actions: np.ndarray) -> None:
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


@kernel
def _reset(
    lanes: np.ndarray, mask: np.ndarray, scenes: np.ndarray, goals: np.ndarray, poses: np.ndarray
) -> None:
    for index, lane in enumerate(lanes):
        if mask[index]:
            begin_visual_episode(lane, index, scenes, 4, poses)
            if len(goals):
                draw_goal(lane, goals)


@kernel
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
            # A lucky jump can beat the shortest path.
            lane.reward, lane.terminated = min(lane.shortest / lane.steps, 1.0), True
        lane.truncated = lane.steps >= episode_steps and not lane.terminated
