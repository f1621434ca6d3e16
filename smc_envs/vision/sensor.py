"""The sensor of an exact body, whose sensels lie on whole pixels: it gathers their bytes."""

import numpy as np

from smc_envs.core.chance import Purpose, draw, gaussian_pair
from smc_envs.core.kernels import kernel
from smc_envs.vision.poses import turned
from smc_envs.vision.scenes import Scenes


class ExactSensor:
    def __init__(
        self,
        num_envs: int,
        scenes: Scenes,
        fields: dict[str, np.ndarray],
        view: int,
        headings: int,
        noise: float,
    ) -> None:
        rows, columns = np.concatenate(list(fields.values())).T
        self._scenes, self._noise = scenes, noise
        self._levels = np.zeros((num_envs, len(rows)), np.uint8)
        self._goal_start = len(rows) - len(fields.get("goal", ()))
        # One table lookup per sensel then covers resolution, heading and scrambling alike.
        rows, columns = np.stack([turned(rows, columns, view, n) for n in range(headings)], 1)
        strides = np.unique(scenes.strides)
        self._offsets = (strides[:, None, None] * rows + columns).astype(np.uint32, order="C")

    def read(self, lanes: np.ndarray) -> np.ndarray:
        levels = self._levels
        readings = np.empty(levels.shape, np.float32)
        _read(lanes, self._scenes.pixels, self._offsets, self._goal_start, levels, readings)
        if self._noise:
            _add_noise(lanes, self._goal_start, self._noise, readings)
        return readings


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
