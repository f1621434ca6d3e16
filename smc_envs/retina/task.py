"""The retina's simulation: saccades, and the search for a goal."""

import os

import numpy as np

from smc_envs.core.actions import DiscreteActions
from smc_envs.core.chance import Purpose, Scrambler, draw_below
from smc_envs.core.checks import one_of, whole_number
from smc_envs.core.kernels import kernel
from smc_envs.core.simulation import Lane
from smc_envs.retina.body import FIELD_SIDE, MAX_RINGS, field_cells, field_sensels, saccade_cells
from smc_envs.vision.scenes import load_scenes, scenes_name
from smc_envs.vision.simulation import (
    ANY_POSE,
    VisualSimulation,
    begin_visual_episode,
    episode_length,
    set_goal,
    shifted,
)

SEARCH_STEPS = 100


class Retina(VisualSimulation):
    def __init__(
        self,
        num_envs: int,
        task: str = "search",
        scenes: str | os.PathLike[str] = "photos",
        split: str = "all",
        scramble: int | None = None,
        sensor_noise: float = 0.0,
        episode_steps: int | None = None,
        rings: int = 1,
    ) -> None:
        self.has_goal = one_of("task", task, ["search", "explore"]) == "search"
        self.episode_steps = episode_length(episode_steps, task, SEARCH_STEPS)
        self.rings = whole_number("rings", rings, 1, MAX_RINGS)

        scrambler = Scrambler(scramble)
        cells = field_cells(self.rings)
        keys = [f"field_{field:0{len(str(len(cells) - 1))}}" for field in range(len(cells))]
        fields = {
            key: scrambler.shuffled(field_sensels(cell, self.rings))
            for key, cell in zip(keys, cells, strict=True)
        }
        if self.has_goal:
            fields["goal"] = fields[keys[len(keys) // 2]]
        self.saccades = FIELD_SIDE * saccade_cells(self.rings)
        self.saccade_of_action = scrambler.shuffled(np.arange(len(self.saccades)))
        self.actions = DiscreteActions(len(self.saccades))

        scenes = scenes_name(scenes)
        self.body = {"scramble": scrambler.scramble, "scenes": scenes, "rings": self.rings}
        view = FIELD_SIDE * (2 * self.rings + 1)
        super().__init__(num_envs, load_scenes(scenes, split, view), view, fields, sensor_noise)

    def reset(self, mask: np.ndarray, **settings: np.ndarray) -> None:
        _reset(self.lanes, mask, self.scene_table, self.saccades, settings.get("poses", ANY_POSE))

    def step(self, actions: np.ndarray) -> None:
        _step(
            self.lanes,
            actions,
            self.saccade_of_action,
            self.saccades,
            self.has_goal,
            self.episode_steps,
        )


@kernel
def _reset(
    lanes: np.ndarray, mask: np.ndarray, scenes: np.ndarray, saccades: np.ndarray, poses: np.ndarray
) -> None:
    for index, lane in enumerate(lanes):
        if mask[index]:
            begin_visual_episode(lane, index, scenes, 1, poses)
            _draw_goal(lane, saccades)


@kernel
def _step(
    lanes: np.ndarray,
    actions: np.ndarray,
    saccade_of_action: np.ndarray,
    saccades: np.ndarray,
    has_goal: bool,
    episode_steps: int,
) -> None:
    for index, lane in enumerate(lanes):
        saccade = saccade_of_action[actions[index]]
        lane.row, lane.column = shifted(lane, saccades[saccade, 0], saccades[saccade, 1])
        lane.steps += 1
        lane.truncated = lane.steps >= episode_steps
        if has_goal:
            lane.reward = saccade == lane.goal
            _draw_goal(lane, saccades)


@kernel
def _draw_goal(lane: Lane, saccades: np.ndarray) -> None:
    goal = draw_below(lane.key, lane.steps, Purpose.GOAL, len(saccades))
    row, column = shifted(lane, saccades[goal, 0], saccades[goal, 1])
    set_goal(lane, goal, row, column, 0)
