"""The sensor of an exact body, whose sensels lie on whole pixels: it gathers their bytes."""

import numpy as np

from smc_envs.core.chance import Purpose, draw, gaussian_pair
from smc_envs.core.checks import require_room
from smc_envs.core.kernels import kernel, lean_kernel
from smc_envs.vision.poses import turned
from smc_envs.vision.scenes import Scenes
from smc_envs.vision.sensels import GAP, field_bounds, field_shift
from smc_envs.vision.simd import WIDTH, prefetch, store_levels


class ExactSensor:
    def __init__(
        self, scenes: Scenes, fields: dict[str, np.ndarray], view: int, headings: int, noise: float
    ) -> None:
        rows, columns = np.concatenate([field["cell"] for field in fields.values()]).T
        self._scenes, self._noise, self._bounds = scenes, noise, field_bounds(fields)
        self._sensels, self._goal_start = len(rows), len(rows) - len(fields.get("goal", ()))
        # One table lookup per sensel then covers resolution, heading and scrambling alike.
        rows, columns = np.stack([turned(rows, columns, view, n) for n in range(headings)], 1)
        strides = np.unique(scenes.strides).astype(np.uint32)
        what = f"{self._sensels:,} sensels on scenes of {len(strides):,} widths"
        require_room(what, 4 * len(strides) * rows.size)
        self._offsets = strides[:, None, None] * rows.astype(np.uint32, order="C")
        self._offsets += columns.astype(np.uint32)

    def memory(self, lanes: int) -> np.ndarray:
        """Room for each lane's bytes, in which `read` keeps its goal. As long as the readings."""
        return np.empty(lanes * self._sensels + GAP * len(self._bounds), np.uint8)

    def read(self, lanes: np.ndarray, memory: np.ndarray) -> np.ndarray:
        readings, bounds, start = np.empty(len(memory), np.float32), self._bounds, self._goal_start
        _read(lanes, self._scenes.pixels, self._offsets, bounds, start, memory, readings)
        if self._noise:
            _add_noise(lanes, bounds, start, self._noise, readings)
        return readings


@lean_kernel
def _read(
    lanes: np.ndarray,
    pixels: np.ndarray,
    offsets: np.ndarray,
    bounds: np.ndarray,
    goal_start: int,
    levels: np.ndarray,
    readings: np.ndarray,
) -> None:
    """Bytes are gathered one by one into `levels`; turning them into floats is then SIMD work."""
    first, sensels = np.int64(0), offsets.shape[2]  # a literal 0 would compile `_gather` twice
    for index, lane in enumerate(lanes):
        row = levels[index * sensels :]
        corner = lane.start + lane.row * lane.stride + lane.column
        _gather(pixels, corner, offsets[lane.offsets, lane.heading], first, goal_start, row)
        if not lane.goal_is_read:
            corner = lane.start + lane.goal_row * lane.stride + lane.goal_column
            turned_offsets = offsets[lane.offsets, lane.goal_heading]
            _gather(pixels, corner, turned_offsets, goal_start, sensels, row)
            lane.goal_is_read = True
        if len(bounds) > 3 and index + 1 < len(lanes):  # saccades lead out of the CPU's cache
            after = lanes[index + 1]
            corner = after.start + after.row * after.stride + after.column
            for sample in range(goal_start // 10):
                prefetch(pixels, corner + offsets[after.offsets, 0, 10 * sample])
        for field in range(len(bounds) - 1):
            sensel, shift = bounds[field], field_shift(bounds, field, len(lanes), index)
            while sensel < bounds[field + 1]:  # an overrun falls on later lanes, or in the gap
                store_levels(row, sensel, readings, shift + sensel)
                sensel += np.uint64(WIDTH)


@lean_kernel
def _gather(
    pixels: np.ndarray, corner: int, offsets: np.ndarray, start: int, stop: int, levels: np.ndarray
) -> None:
    # Unsigned, which spares each index the test for a negative one.
    for sensel in range(np.uint64(start), np.uint64(stop)):
        levels[sensel] = pixels[np.uint64(corner) + offsets[sensel]]


@kernel
def _add_noise(
    lanes: np.ndarray, bounds: np.ndarray, goal_start: int, deviation: float, readings: np.ndarray
) -> None:
    sensels = np.int64(bounds[-1])
    errors = np.empty(sensels + 16)
    for index, lane in enumerate(lanes):
        _draw_errors(errors, goal_start, draw(lane.key, lane.steps, Purpose.NOISE))
        goal_seed = draw(lane.key, lane.goal_step, Purpose.GOAL_NOISE)
        _draw_errors(errors[goal_start:], sensels - goal_start, goal_seed)
        for field in range(len(bounds) - 1):
            shift = field_shift(bounds, field, len(lanes), index)
            for sensel in range(bounds[field], bounds[field + 1]):
                noisy = readings[shift + sensel] + deviation * errors[sensel]
                readings[shift + sensel] = min(max(noisy, 0.0), 1.0)


@lean_kernel
def _draw_errors(errors: np.ndarray, count: int, seed: np.uint64) -> None:
    for pair in range((count + 15) // 16 * 8):  # whole SIMD registers
        errors[2 * pair], errors[2 * pair + 1] = gaussian_pair(seed, pair)
