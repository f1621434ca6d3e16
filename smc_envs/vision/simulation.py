"""Joins a sensor and a motor on a set of scenes. The retina and the camera each add a task."""

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypedDict

import numpy as np
from gymnasium import spaces

from smc_envs.core.actions import BoxActions, DiscreteActions
from smc_envs.core.chance import Scrambler
from smc_envs.core.checks import known_names, one_of, real_number, require_room, whole_number
from smc_envs.core.simulation import Simulation
from smc_envs.vision.exact_sensor import ExactSensor
from smc_envs.vision.poses import copy_lanes, visual_lanes
from smc_envs.vision.scenes import load_scenes, scenes_name
from smc_envs.vision.sensels import GAP, build_fields

EXPLORE_STEPS = 10_000
_BYTES_PER_SENSEL = 20  # a batch's space with its bounds, two readings, and the sensor's memory


class VisualKeywords(TypedDict, total=False):
    scenes: str | os.PathLike[str]
    split: str
    scramble: int | None
    sensor_noise: float
    episode_steps: int | None
    irregularity: float
    flicker: float
    unequal: float
    dead: float
    goggles: str | None
    motor: str
    motor_noise: float
    reward: str


class VisualSimulation(Simulation):
    """`cells` gives each observation key its sensels' `[sensel, (row, column)]` in the view.

    A goal has the sensels of the middle field. `moves` gives each kind of motor its table,
    unscrambled.
    """

    headings = smallest_scene = 1
    episode_steps: int
    tasks: dict[str, int]  # each one's episode length

    def __init__(
        self,
        num_envs: int,
        view: int,
        cells: dict[str, np.ndarray],
        moves: dict[str, np.ndarray],
        task: str = "explore",
        scenes: str | os.PathLike[str] = "photos",
        split: str = "all",
        scramble: int | None = None,
        sensor_noise: float = 0.0,
        episode_steps: int | None = None,
        irregularity: float = 0.0,
        flicker: float = 0.0,
        unequal: float = 0.0,
        dead: float = 0.0,
        goggles: str | None = None,
        motor: str = "discrete",
        motor_noise: float = 0.0,
        reward: str = "sparse",
    ) -> None:
        self.has_goal = one_of("task", task, self.tasks) != "explore"
        steps = self.tasks[task] if episode_steps is None else episode_steps
        self.episode_steps = whole_number("episode_steps", steps, 1, 10**18)
        self.is_continuous = one_of("motor", motor, moves) == "continuous"
        self.motor_noise = real_number("motor_noise", motor_noise, 0, 1)
        self.is_shaped = one_of("reward", reward, ["sparse", "shaped"]) == "shaped"
        if self.motor_noise and not self.is_continuous:
            raise ValueError("motor_noise needs motor='continuous'")
        if self.is_continuous and self.has_goal:
            self.metadata = {"training_aids": ("reward",)}
        elif self.is_shaped:
            raise ValueError("reward='shaped' needs motor='continuous', and a task with a goal")
        noise = real_number("sensor_noise", sensor_noise, 0)
        flicker = real_number("flicker", flicker, 0, 1)
        scrambler = Scrambler(scramble)
        self.body: dict[str, Any] = {
            "scramble": scrambler.scramble,
            "scenes": scenes_name(scenes),
            "irregularity": real_number("irregularity", irregularity, 0, 2),
            "unequal": real_number("unequal", unequal, 0, 1),
            "dead": real_number("dead", dead, 0, 1),
            "goggles": goggles,
            "motor": motor,
        }

        self.view, self.fields = view, build_fields(cells, view, self.body, scrambler)
        if self.has_goal:
            self.fields["goal"] = list(self.fields.values())[len(cells) // 2]
        self._lay_out(num_envs)
        self._wire(moves[motor], scrambler)
        self.scenes = load_scenes(self.body["scenes"], split, max(view, self.smallest_scene))
        self._sensor: Any
        if self.is_continuous or irregularity or flicker or unequal or dead:
            from smc_envs.vision.imperfect_sensor import (
                ImperfectSensor,
            )  # exact bodies start sooner

            self._sensor = ImperfectSensor(self.scenes, self.fields, view, flicker, noise)
        else:
            self._sensor = ExactSensor(self.scenes, self.fields, view, self.headings, noise)
        self._memory = self._sensor.memory(num_envs)
        self.any_pose = np.empty((0, 4), float if self.is_continuous else int)
        self.lanes = visual_lanes(num_envs, self.any_pose.dtype)

    def _lay_out(self, num_envs: int) -> None:
        self._sizes = tuple((key, len(field)) for key, field in self.fields.items())
        sensels = sum(size for _, size in self._sizes)
        what = f"{num_envs:,} lanes of {sensels:,} sensels"
        require_room(what, num_envs * sensels * _BYTES_PER_SENSEL)
        self._batch_layout, self._layout = _layout(self._sizes, num_envs), _layout(self._sizes)
        self.observation_space = spaces.Dict(
            {key: spaces.Box(0, 1, (len(field),), np.float32) for key, field in self.fields.items()}
        )

    def _wire(self, moves: np.ndarray, scrambler: Scrambler) -> None:
        if self.is_continuous:
            self.moves, self.actions = scrambler.wiring(len(moves)) @ moves, BoxActions(len(moves))
        else:
            self.order = scrambler.shuffled(np.arange(len(moves)))
            self.moves, self.actions = moves[self.order], DiscreteActions(len(moves))

    def settings(self, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        known_names("reset option", options, ["pose"])
        if not options:
            return {}
        poses, kinds = np.asarray(options["pose"]), "iuf" if self.is_continuous else "iu"
        if poses.dtype.kind in kinds and poses.shape in [(4,), (len(self.lanes), 4)]:
            poses = np.broadcast_to(poses, (len(self.lanes), 4))
            if np.isin(poses[:, 0], range(len(self.scenes))).all():
                shapes = self.scenes.shapes[poses[:, 0].astype(int)]
                sizes = np.insert(shapes, [0, 2], [len(self.scenes), self.headings], 1)
                may_turn = self.headings > 1 or not poses[:, 3].any()
                if may_turn and ((poses >= 0) & (poses < sizes)).all():
                    return {"poses": poses.astype(self.any_pose.dtype, order="C")}
        raise ValueError(
            f"pose must be the {'numbers' if self.is_continuous else 'integers'} (scene, row, "
            f"column, heading), or a row of them per lane, on one of {len(self.scenes)} scenes "
            f"and with a heading {'below 4' if self.headings > 1 else 'of 0'}; "
            f"got {options['pose']!r}"
        )

    def sense(self) -> dict[str, np.ndarray]:
        return _parted(self._sensor.read(self.lanes, self._memory), self._batch_layout)

    def sense_first(self) -> dict[str, np.ndarray]:
        return _parted(self._sensor.read(self.lanes, self._memory), self._layout)

    def sense_each(self, lanes: np.ndarray) -> list[dict[str, np.ndarray]]:
        count = len(lanes)
        copies = np.empty(count, self.lanes.dtype)
        copy_lanes(self.lanes, lanes, copies)
        readings = self._sensor.read(copies, self._sensor.memory(count))
        observations: list[dict[str, np.ndarray]] = [{} for _ in range(count)]
        for key, rows in _parted(readings, _layout(self._sizes, count)).items():
            for lane in range(count):
                observations[lane][key] = rows[lane]
        return observations


@lru_cache(maxsize=1024)
def _layout(sizes: tuple[tuple[str, int], ...], *lanes: int) -> np.dtype:
    """A sensor's readings as one record, whose members are quicker to get than slices."""
    members, start = {}, 0
    for key, size in sizes:
        members[key] = member, _ = np.dtype((np.float32, (*lanes, size))), start
        start += member.itemsize + GAP * member.base.itemsize
    return np.dtype(members)  # type: ignore[call-overload]


def _parted(readings: np.ndarray, layout: Any) -> dict[str, np.ndarray]:
    record, observation = np.ndarray((), layout, readings), {}
    for key in layout.names:  # quicker than a comprehension
        observation[key] = record[key]
    return observation
