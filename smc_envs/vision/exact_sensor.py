"""The sensor of an exact body, whose sensels lie on whole pixels: it gathers their bytes."""

import numpy as np

from smc_envs.core.chance import Purpose, draw, gaussian_pair
from smc_envs.core.checks import require_room
from smc_envs.core.kernels import kernel
from smc_envs.vision.poses import turned
from smc_envs.vision.scenes import Scenes
from smc_envs.vision.sensels import field_bounds, field_shift


class ExactSensor:
    def __init__(
        self, scenes: Scenes, fields: dict[str, np.ndarray], view: int, headings: int, noise: float
    ) -> None:
        rows, columns = np.concatenate([field["cell"] for field in fields.values()]).T
        self._scenes, self._noise, self._bounds = scenes, noise, field_bounds(fields)
        self._sensels, self._view_fields = len(rows), len(fields) - ("goal" in fields)
        # One table lookup per sensel then covers resolution, heading and scrambling alike.
        rows, columns = np.stack([turned(rows, columns, view, n) for n in range(headings)], 1)
        strides = np.unique(scenes.strides).astype(np.uint32)
        what = f"{self._sensels:,} sensels on scenes of {len(strides):,} widths"
        require_room(what, 4 * len(strides) * rows.size)
        self._offsets = strides[:, None, None] * rows.astype(np.uint32, order="C")
        self._offsets += columns.astype(np.uint32)

    def memory(self, lanes: int) -> np.ndarray:
        """Room for what `read` keeps of each lane's goal."""
        return np.empty(lanes * self._sensels, np.uint8)

    def read(self, lanes: np.ndarray, memory: np.ndarray) -> np.ndarray:
        readings, bounds, fields = (
            np.empty(len(memory), np.float32),
            self._bounds,
            self._view_fields,
        )
        _read(lanes, self._scenes.pixels, self._offsets, bounds, fields, memory, readings)
        if self._noise:
            _add_noise(lanes, bounds, fields, self._noise, readings)
        return readings


@kernel
def _read(
    lanes: np.ndarray,
    pixels: np.ndarray,
    offsets: np.ndarray,
    bounds: np.ndarray,
    view_fields: int,
    levels: np.ndarray,
    readings: np.ndarray,
) -> None:
    """Bytes are gathered one by one into `levels`; turning them into floats is then SIMD work."""
    for index, lane in enumerate(lanes):
        row, column, heading = lane.row, lane.column, lane.heading
        for field in range(view_fields if lane.goal_is_read else len(bounds) - 1):
            if field == view_fields:
                row, column, heading = lane.goal_row, lane.goal_column, lane.goal_heading
            # Unsigned, which spares each index the test for a negative one.
            corner = np.uint64(lane.start + row * lane.stride + column)
            table = offsets[lane.offsets, heading]
            shift = field_shift(bounds, field, len(lanes), index)
            for sensel in range(bounds[field], bounds[field + 1]):
                levels[shift + sensel] = pixels[corner + table[sensel]]
        lane.goal_is_read = True
    for at in range(len(levels)):
        readings[at] = np.float32(levels[at]) / np.float32(255)


@kernel
def _add_noise(
    lanes: np.ndarray, bounds: np.ndarray, view_fields: int, deviation: float, readings: np.ndarray
) -> None:
    errors, goal_start = np.empty(bounds[-1] + np.uint64(16)), bounds[view_fields]
    for index, lane in enumerate(lanes):
        _draw_errors(errors, goal_start, draw(lane.key, lane.steps, Purpose.NOISE))
        goal_seed = draw(lane.key, lane.goal_step, Purpose.GOAL_NOISE)
        _draw_errors(errors[goal_start:], bounds[-1] - goal_start, goal_seed)
        for field in range(len(bounds) - 1):
            shift = field_shift(bounds, field, len(lanes), index)
            for sensel in range(bounds[field], bounds[field + 1]):
                noisy = readings[shift + sensel] + deviation * errors[sensel]
                readings[shift + sensel] = min(max(noisy, 0.0), 1.0)


@kernel
def _draw_errors(errors: np.ndarray, count: np.uint64, seed: np.uint64) -> None:
    for pair in range((np.int64(count) + 15) // 16 * 8):  # whole SIMD registers
        errors[2 * pair], errors[2 * pair + 1] = gaussian_pair(seed, pair)
