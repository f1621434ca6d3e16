"""What the retina and the camera share: sensels at a pose on a scene, and a goal seen elsewhere."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces

from smc_envs.core.chance import Purpose, draw, draw_below, gaussian_pair
from smc_envs.core.checks import known_names, real_number, whole_number
from smc_envs.core.kernels import kernel
from smc_envs.core.simulation import EPISODE_FIELDS, Lane, Simulation, begin_episode
from smc_envs.vision.scenes import Scenes

EXPLORE_STEPS = 10_000
ANY_POSE = np.empty((0, 4), np.int64)

# A pose is the view's top left corner on the scene, and its quarter turns clockwise from north.
_POSE_FIELDS = ["scene", "row", "column", "heading", "goal_row", "goal_column", "goal_heading"]
_SCENE_FIELDS = ["height", "width", "start", "stride", "offsets"]  # a row of `scene_table`
_GOAL_FIELDS = [
    ("goal", "i8"),  # which of the task's possible goals was drawn
    ("goal_step", "i8"),  # when it was read
    ("goal_is_gathered", "?"),
]
_WHOLE_FIELDS = [(name, "i8") for name in _POSE_FIELDS + _SCENE_FIELDS]
_LANE = np.dtype(EPISODE_FIELDS + _WHOLE_FIELDS + _GOAL_FIELDS, align=True)


class VisualSimulation(Simulation):
    """`fields` gives each observation key its sensels' `[sensel, (row, column)]` in the view.

    A field named `goal` must come last. It is read at the goal's pose.
    """

    headings = 1
    body: dict[str, Any]

    def __init__(
        self,
        num_envs: int,
        scenes: Scenes,
        view: int,
        fields: dict[str, np.ndarray],
        sensor_noise: float,
    ) -> None:
        self.sensor_noise = real_number("sensor_noise", sensor_noise, 0)
        self.lanes = np.zeros(num_envs, _LANE)
        self.scenes, self.view, self.fields = scenes, view, fields
        self.observation_space = spaces.Dict(
            {key: spaces.Box(0, 1, (len(field),), np.float32) for key, field in fields.items()}
        )
        stops = np.cumsum([len(field) for field in fields.values()]).tolist()
        self.layout: dict[str, slice] = dict(
            zip(fields, map(slice, [0, *stops], stops), strict=False)
        )
        self._levels = np.zeros((num_envs, stops[-1]), np.uint8)
        self._goal_start = stops[-1] - len(fields.get("goal", ()))

        # One table lookup per sensel then covers resolution, heading and scrambling alike.
        rows, columns = np.concatenate(list(fields.values())).T
        rows, columns = np.stack(
            [turned(rows, columns, view, turns) for turns in range(self.headings)], 1
        )
        strides, stride_index = np.unique(scenes.strides, return_inverse=True)
        self._offsets = (strides[:, None, None] * rows + columns).astype(np.uint32, order="C")
        table = np.column_stack([scenes.shapes, scenes.starts, scenes.strides, stride_index])
        self.scene_table = np.ascontiguousarray(table)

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

    def sense(self) -> np.ndarray:
        levels = self._levels
        readings = np.empty(levels.shape, np.float32)
        _read(self.lanes, self.scenes.pixels, self._offsets, self._goal_start, levels, readings)
        if self.sensor_noise:
            _add_noise(self.lanes, self._goal_start, self.sensor_noise, readings)
        return readings


class VisualTruth:
    def __init__(self, simulation: VisualSimulation) -> None:
        self._simulation = simulation

    @property
    def body(self) -> dict[str, Any]:
        """The keywords that make this body and its scenes, defaults included."""
        return deepcopy(self._simulation.body)

    @property
    def scenes(self) -> Scenes:
        return self._simulation.scenes

    @property
    def sensels(self) -> dict[str, np.ndarray]:
        """For each observation key, `[sensel, (row, column)]` in the view."""
        return {key: field.copy() for key, field in self._simulation.fields.items()}

    @property
    def poses(self) -> np.ndarray:
        """`[lane, (scene, row, column, heading)]`, for the view's top left corner."""
        return self._columns("scene", "row", "column", "heading")

    @property
    def goal_poses(self) -> np.ndarray:
        return self._columns("scene", "goal_row", "goal_column", "goal_heading")

    def _columns(self, *names: str) -> np.ndarray:
        return np.column_stack([self._simulation.lanes[name] for name in names])


def episode_length(episode_steps: int | None, task: str, rewarded_steps: int) -> int:
    if episode_steps is None:
        return EXPLORE_STEPS if task == "explore" else rewarded_steps
    return whole_number("episode_steps", episode_steps, 1, 10**18)


def turned(
    rows: np.ndarray, columns: np.ndarray, side: int, turns: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where cells of a square go when it makes quarter turns clockwise about its centre."""
    for _ in range(turns % 4):
        rows, columns = columns, side - 1 - rows
    return rows, columns


@kernel
def begin_visual_episode(
    lane: Lane, index: int, scenes: np.ndarray, headings: int, poses: np.ndarray
) -> None:
    begin_episode(lane)
    lane.scene = (
        poses[index, 0] if len(poses) else draw_below(lane.key, 0, Purpose.SCENE, len(scenes))
    )
    lane.height, lane.width, lane.start, lane.stride, lane.offsets = scenes[lane.scene]
    if len(poses):
        _, lane.row, lane.column, lane.heading = poses[index]
    else:
        draw_pose(lane, headings)


@kernel
def draw_pose(lane: Lane, headings: int) -> None:
    lane.row = draw_below(lane.key, lane.steps, Purpose.ROW, lane.height)
    lane.column = draw_below(lane.key, lane.steps, Purpose.COLUMN, lane.width)
    lane.heading = draw_below(lane.key, lane.steps, Purpose.HEADING, headings)


@kernel
def set_goal(lane: Lane, goal: int, row: int, column: int, heading: int) -> None:
    lane.goal, lane.goal_step, lane.goal_is_gathered = goal, lane.steps, False
    lane.goal_row, lane.goal_column, lane.goal_heading = row, column, heading


@kernel
def shifted(lane: Lane, down: int, right: int) -> tuple[int, int]:
    """The lane's position after a move, wrapped around the scene."""
    row, column = lane.row + down, lane.column + right
    if 0 <= row < lane.height and 0 <= column < lane.width:
        return row, column  # spares two divisions
    return row % lane.height, column % lane.width


@kernel
def _read(
    lanes: np.ndarray,
    pixels: np.ndarray,
    offsets: np.ndarray,
    goal_start: int,
    levels: np.ndarray,
    readings: np.ndarray,
) -> None:
    """Bytes are gathered one by one into `levels`; turning them into floats is then SIMD work."""
    for index, lane in enumerate(lanes):
        corner = lane.start + lane.row * lane.stride + lane.column
        _gather(pixels, corner, offsets[lane.offsets, lane.heading], 0, goal_start, levels[index])
        if not lane.goal_is_gathered:
            corner = lane.start + lane.goal_row * lane.stride + lane.goal_column
            turned_offsets = offsets[lane.offsets, lane.goal_heading]
            _gather(pixels, corner, turned_offsets, goal_start, levels.shape[1], levels[index])
            lane.goal_is_gathered = True
        for sensel in range(levels.shape[1]):
            readings[index, sensel] = np.float32(levels[index, sensel]) / np.float32(255)


@kernel
def _gather(
    pixels: np.ndarray, corner: int, offsets: np.ndarray, start: int, stop: int, levels: np.ndarray
) -> None:
    # Unsigned, which spares each index the test for a negative one.
    for sensel in range(np.uint64(start), np.uint64(stop)):
        levels[sensel] = pixels[np.uint64(corner) + offsets[sensel]]


@kernel
def _add_noise(lanes: np.ndarray, goal_start: int, deviation: float, readings: np.ndarray) -> None:
    errors = np.empty(readings.shape[1] + 1)
    for index, lane in enumerate(lanes):
        seed = draw(lane.key, lane.steps, Purpose.NOISE)
        _perturb(readings[index, :goal_start], seed, deviation, errors)
        goal_seed = draw(lane.key, lane.goal_step, Purpose.GOAL_NOISE)
        _perturb(readings[index, goal_start:], goal_seed, deviation, errors)


@kernel
def _perturb(reading: np.ndarray, seed: np.uint64, deviation: float, errors: np.ndarray) -> None:
    # Two loops with no branch, so that both compile to SIMD.
    for pair in range((len(reading) + 1) // 2):
        errors[2 * pair], errors[2 * pair + 1] = gaussian_pair(seed, pair)
    for sensel in range(len(reading)):
        reading[sensel] = min(max(reading[sensel] + deviation * errors[sensel], 0.0), 1.0)
