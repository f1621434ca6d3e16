"""Joins a sensor and a motor on a set of scenes. The retina and the camera each add a task."""

import os
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
from gymnasium import spaces

from smc_envs.core.actions import DiscreteActions
from smc_envs.core.chance import Scrambler
from smc_envs.core.checks import known_names, one_of, real_number, whole_number
from smc_envs.core.simulation import Simulation
from smc_envs.vision.poses import LANE
from smc_envs.vision.scenes import load_scenes, scenes_name
from smc_envs.vision.sensor import ExactSensor

EXPLORE_STEPS = 10_000
ANY_POSE = np.empty((0, 4), np.int64)


class VisualKeywords(TypedDict, total=False):
    scenes: str | os.PathLike[str]
    split: str
    scramble: int | None
    sensor_noise: float
    episode_steps: int | None


class VisualSimulation(Simulation):
    """`fields` gives each observation key its sensels' `[sensel, (row, column)]` in the view.

    A goal has the sensels of the middle field. `moves` is as the motor takes it, unscrambled.
    """

    headings = smallest_scene = 1
    tasks: dict[str, int]  # each one's episode length

    def __init__(
        self,
        num_envs: int,
        view: int,
        fields: dict[str, np.ndarray],
        moves: np.ndarray,
        task: str = "explore",
        scenes: str | os.PathLike[str] = "photos",
        split: str = "all",
        scramble: int | None = None,
        sensor_noise: float = 0.0,
        episode_steps: int | None = None,
    ) -> None:
        self.has_goal = one_of("task", task, self.tasks) != "explore"
        steps = self.tasks[task] if episode_steps is None else episode_steps
        self.episode_steps = whole_number("episode_steps", steps, 1, 10**18)
        noise = real_number("sensor_noise", sensor_noise, 0)
        scrambler, scenes = Scrambler(scramble), scenes_name(scenes)
        self.body: dict[str, Any] = {"scramble": scrambler.scramble, "scenes": scenes}

        self.view, self.fields = view, {key: scrambler.shuffled(at) for key, at in fields.items()}
        if self.has_goal:
            self.fields["goal"] = list(self.fields.values())[len(fields) // 2]
        sizes = {key: len(field) for key, field in self.fields.items()}
        boxes: dict[str, spaces.Space] = {
            key: spaces.Box(0, 1, (size,), np.float32) for key, size in sizes.items()
        }
        self.observation_space = spaces.Dict(boxes)
        stops = np.cumsum([*sizes.values()]).tolist()
        self._layout = list(zip(sizes, map(slice, [0, *stops], stops), strict=False))
        self.order = scrambler.shuffled(np.arange(len(moves)))
        self.moves, self.actions = moves[self.order], DiscreteActions(len(moves))

        self.scenes = load_scenes(scenes, split, max(view, self.smallest_scene))
        self.lanes = np.zeros(num_envs, LANE)
        self.sensor = ExactSensor(num_envs, self.scenes, self.fields, view, self.headings, noise)

    def settings(self, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        known_names("reset option", options, ["pose"])
        if not options:
            return {}
        poses = np.asarray(options["pose"])
        if poses.dtype.kind in "iu" and poses.shape in [(4,), (len(self.lanes), 4)]:
            poses = np.broadcast_to(poses, (len(self.lanes), 4)).astype(np.int64, order="C")
            scenes = poses[:, 0].clip(0, len(self.scenes) - 1)
            sizes = np.insert(
                self.scenes.shapes[scenes], [0, 2], [len(self.scenes), self.headings], 1
            )
            if ((poses >= 0) & (poses < sizes)).all():
                return {"poses": poses}
        raise ValueError(
            "pose must be the integers (scene, row, column, heading), or a row of them per lane, "
            f"on one of {len(self.scenes)} scenes and with a heading below {self.headings}; "
            f"got {options['pose']!r}"
        )

    def sense(self) -> dict[str, np.ndarray]:
        readings = self.sensor.read(self.lanes)
        return {key: readings[:, at] for key, at in self._layout}

    def sense_first(self) -> dict[str, np.ndarray]:
        reading, observation = self.sensor.read(self.lanes)[0], {}
        for key, at in self._layout:  # quicker than a comprehension
            observation[key] = reading[at]
        return observation
