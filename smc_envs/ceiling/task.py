"""The ceiling camera's simulation: moves, and homing to a view."""

import os
from collections.abc import Sequence

import numpy as np

from smc_envs.ceiling.body import (
    DEFAULT_ACTIONS,
    Move,
    camera_sensels,
    facing,
    parse_actions,
    path_lengths,
)
from smc_envs.core.actions import DiscreteActions
from smc_envs.core.chance import Purpose, Scrambler, draw_below, draw_fraction
from smc_envs.core.checks import one_of, real_number, whole_number
from smc_envs.core.kernels import kernel
from smc_envs.core.simulation import Lane
from smc_envs.vision.scenes import load_scenes, scenes_name
from smc_envs.vision.simulation import (
    ANY_POSE,
    VisualSimulation,
    begin_visual_episode,
    draw_pose,
    episode_length,
    set_goal,
    shifted,
)

HOMING_STEPS = 30
GOAL_RANGE = 4
MAX_CAMERA_SIZE = 256
_HEADINGS = 4
_DOWN, _RIGHT, _TURNS, _JUMP = range(4)  # columns of `moves`
_PATH_LENGTH = 3  # the last column of `goals`


class Ceiling(VisualSimulation):
    headings = _HEADINGS

    def __init__(
        self,
        num_envs: int,
        task: str = "homing",
        scenes: str | os.PathLike[str] = "photos",
        split: str = "all",
        scramble: int | None = None,
        sensor_noise: float = 0.0,
        episode_steps: int | None = None,
        camera_size: int = 10,
        actions: Sequence[str] = DEFAULT_ACTIONS,
        slip: float = 0.0,
    ) -> None:
        self.has_goal = one_of("task", task, ["homing", "explore"]) == "homing"
        self.episode_steps = episode_length(episode_steps, task, HOMING_STEPS)
        self.slip = real_number("slip", slip, 0, 1)
        view = whole_number("camera_size", camera_size, 2, MAX_CAMERA_SIZE)
        moves = parse_actions(actions)

        scrambler = Scrambler(scramble)
        fields = {"camera": scrambler.shuffled(camera_sensels(view))}
        order = scrambler.shuffled(np.arange(len(moves)))
        self.action_names = [actions[action] for action in order]
        self.moves = np.array(moves, np.int64)[order]
        self.actions = DiscreteActions(len(moves))
        self.goals = np.empty((0, 4), np.int64)
        if self.has_goal:
            fields["goal"] = fields["camera"]
            self.goals = _possible_goals(moves)

        scenes = scenes_name(scenes)
        self.body = {"scramble": scrambler.scramble, "scenes": scenes}
        self.body |= {"camera_size": view, "actions": list(actions)}
        # On a smaller scene, two goals could wrap onto one pose.
        smallest_scene = max(view, 2 * GOAL_RANGE + 1)
        loaded = load_scenes(scenes, split, smallest_scene)
        super().__init__(num_envs, loaded, view, fields, sensor_noise)

    def reset(self, mask: np.ndarray, **settings: np.ndarray) -> None:
        _reset(self.lanes, mask, self.scene_table, self.goals, settings.get("poses", ANY_POSE))

    def step(self, actions: np.ndarray) -> None:
        _step(self.lanes, actions, self.moves, self.goals, self.slip, self.episode_steps)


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
            begin_visual_episode(lane, index, scenes, _HEADINGS, poses)
            if len(goals):
                goal = draw_below(lane.key, 0, Purpose.GOAL, len(goals))
                row, column, heading = _pose_after(lane, goals, goal)
                set_goal(lane, goal, row, column, heading)


@kernel
def _step(
    lanes: np.ndarray,
    actions: np.ndarray,
    moves: np.ndarray,
    goals: np.ndarray,
    slip: float,
    episode_steps: int,
) -> None:
    for index, lane in enumerate(lanes):
        action = actions[index]
        lane.steps += 1
        if slip and draw_fraction(lane.key, lane.steps, Purpose.SLIP) < slip:
            action = draw_below(lane.key, lane.steps, Purpose.SLIPPED_ACTION, len(moves))
        if moves[action, _JUMP]:
            draw_pose(lane, _HEADINGS)
        else:
            lane.row, lane.column, lane.heading = _pose_after(lane, moves, action)

        lane.reward = 0.0
        pose = lane.row, lane.column, lane.heading
        at_goal = pose == (lane.goal_row, lane.goal_column, lane.goal_heading)
        if len(goals) and at_goal and not lane.terminated:
            # A lucky jump can beat the shortest path.
            lane.reward = min(goals[lane.goal, _PATH_LENGTH] / lane.steps, 1.0)
            lane.terminated = True
        lane.truncated = lane.steps >= episode_steps and not lane.terminated


@kernel
def _pose_after(lane: Lane, moves: np.ndarray, move: int) -> tuple[int, int, int]:
    down, right = facing(lane.heading, moves[move, _DOWN], moves[move, _RIGHT])
    row, column = shifted(lane, down, right)
    return row, column, (lane.heading + moves[move, _TURNS]) & 3
