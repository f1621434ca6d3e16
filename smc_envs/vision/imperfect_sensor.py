"""The sensor of any other body: it reads between pixels, at any heading, with every flaw.

Its work is cut into short float32 loops without branches, all but one of which compile to SIMD.
"""

import math

import numpy as np

from smc_envs.core.chance import Purpose, draw, fraction_at, quick_gaussian_pair
from smc_envs.core.elementary import direction
from smc_envs.core.kernels import lean_kernel
from smc_envs.core.simulation import Lane
from smc_envs.vision.scenes import Scenes
from smc_envs.vision.sensels import GAP, SENSEL, field_bounds, field_shift
from smc_envs.vision.simd import WIDTH

# The rows of a table of sensels: the place from the view's centre, and the response's polynomial.
_DOWN, _RIGHT, _CONSTANT, _LINEAR, _SQUARE = range(5)


class ImperfectSensor:
    def __init__(
        self, scenes: Scenes, fields: dict[str, np.ndarray], view: int, flicker: float, noise: float
    ) -> None:
        seeing = np.concatenate([field for key, field in fields.items() if key != "goal"])
        goal, centre = fields.get("goal", np.empty(0, SENSEL)), (view - 1) / 2
        self._sensels, self._gaps = len(seeing) + len(goal), GAP * len(fields)
        self._scenes, self._goal = scenes, _table(goal, centre)
        # A larger deviation would overflow float32, and clip to the same readings.
        constants = np.array([centre, flicker, min(noise, 1e30)])
        self._body = _table(seeing, centre), self._goal, field_bounds(fields), constants
        size = self._body[0].shape[1] + WIDTH
        self._scratch = tuple(
            np.zeros(shape, dtype)
            for shape, dtype in [(size, np.uint32), ((2, size), np.uint16), ((4, size), np.float32)]
        )

    def memory(self, lanes: int) -> np.ndarray:
        """Room for what `read` keeps of each lane's goal."""
        return np.empty((lanes, self._goal.shape[1]), np.float32)

    def read(self, lanes: np.ndarray, memory: np.ndarray) -> np.ndarray:
        readings = np.empty(len(lanes) * self._sensels + self._gaps, np.float32)
        _read(lanes, self._scenes.pixels, memory, readings, *self._body, *self._scratch)
        return readings


def _table(sensels: np.ndarray, centre: float) -> np.ndarray:
    low, high, bend = sensels["response"].T
    polynomial = np.array([low, (high - low) * (1 + bend), (low - high) * bend])
    rows = np.vstack([sensels["place"].T - centre, np.where(sensels["dead"], 0, polynomial)])
    return np.pad(rows, [(0, 0), (0, -len(sensels) % WIDTH)]).astype(np.float32, order="C")


@lean_kernel
def _read(
    lanes: np.ndarray,
    pixels: np.ndarray,
    goals: np.ndarray,
    readings: np.ndarray,
    view: np.ndarray,
    goal: np.ndarray,
    bounds: np.ndarray,
    constants: np.ndarray,
    corners: np.ndarray,
    squares: np.ndarray,
    floats: np.ndarray,
) -> None:
    centre, flicker, noise = constants[0], constants[1], np.float32(constants[2])
    has_goal, weights, errors, seen = goal.shape[1] > 0, floats[:2], floats[2], floats[3]
    view_fields = len(bounds) - 1 - has_goal
    goal_start, goal_size = bounds[view_fields], bounds[-1] - bounds[view_fields]
    for index, lane in enumerate(lanes):
        for is_goal in range(1 + (has_goal and not lane.goal_is_read)):
            table, values = (goal, goals[index]) if is_goal else (view, seen)
            if is_goal:
                pose = lane.goal_row + centre, lane.goal_column + centre, lane.goal_heading
                step, purpose = lane.goal_step, Purpose.GOAL_NOISE
            else:
                pose = lane.row + centre, lane.column + centre, lane.heading
                step, purpose = lane.steps, Purpose.NOISE
            _locate(lane, pose, table, corners, weights)
            _gather(pixels, lane, goal_size if is_goal else goal_start, corners, squares)
            if noise:
                _draw_errors(draw(lane.key, step, purpose), table.shape[1], errors)
            gain = 1 - flicker * fraction_at(draw(lane.key, step, Purpose.FLICKER), is_goal)
            _respond(table, squares, weights, np.float32(gain), noise, errors, values)
        lane.goal_is_read = True

        for field in range(view_fields):
            shift = field_shift(bounds, field, len(lanes), index)
            for sensel in range(bounds[field], bounds[field + 1]):
                readings[shift + sensel] = seen[sensel]
        if has_goal:
            shift = field_shift(bounds, view_fields, len(lanes), index) + goal_start
            for sensel in range(goal_size):
                readings[shift + sensel] = goals[index, sensel]


@lean_kernel
def _locate(
    lane: Lane,
    pose: tuple[float, float, float],
    table: np.ndarray,
    corners: np.ndarray,
    weights: np.ndarray,
) -> None:
    """The top left one of each sensel's four pixels, and how far past it the sensel looks."""
    cosine, sine = direction(pose[2] * (math.pi / 2))
    cos, sin = np.float32(cosine), np.float32(sine)
    top, left = int(pose[0]), int(pose[1])
    below, beside = np.float32(pose[0] - top), np.float32(pose[1] - left)
    height, width, stride = lane.height, lane.width, lane.stride
    top, left = top - height * (top >= height), left - width * (left >= width)
    for sensel in range(table.shape[1]):
        down, right = table[_DOWN, sensel], table[_RIGHT, sensel]
        row, weights[0, sensel] = _pixel(top, below + (down * cos + right * sin), height)
        column, weights[1, sensel] = _pixel(left, beside + (right * cos - down * sin), width)
        corners[sensel] = row * stride + column


@lean_kernel
def _pixel(origin: int, offset: np.float32, size: int) -> tuple[np.int32, np.float32]:
    """No sensel lies a whole scene from the view's centre, so one wrap is enough."""
    whole = np.floor(offset)
    pixel = np.int32(np.int32(whole) + origin)
    pixel = np.int32(pixel + size) if pixel < np.int32(0) else pixel
    return (np.int32(pixel - size) if pixel >= np.int32(size) else pixel), offset - whole


@lean_kernel
def _gather(
    pixels: np.ndarray, lane: Lane, count: int, corners: np.ndarray, squares: np.ndarray
) -> None:
    """Two pixels side by side make one load. Scenes are padded, so neighbours need no wrap."""
    upper, lower, one = np.uint64(lane.start), np.uint64(lane.start + lane.stride), np.uint64(1)
    for sensel in range(count):
        above, below = upper + corners[sensel], lower + corners[sensel]
        squares[0, sensel] = pixels[above] | pixels[above + one] << 8
        squares[1, sensel] = pixels[below] | pixels[below + one] << 8


@lean_kernel
def _draw_errors(seed: np.uint64, count: int, errors: np.ndarray) -> None:
    pairs = (count + WIDTH) // (2 * WIDTH) * WIDTH
    for pair in range(pairs):
        errors[pair], errors[np.uint64(pairs + pair)] = quick_gaussian_pair(seed, pair)


@lean_kernel
def _respond(
    table: np.ndarray,
    squares: np.ndarray,
    weights: np.ndarray,
    gain: np.float32,
    noise: np.float32,
    errors: np.ndarray,
    values: np.ndarray,
) -> None:
    for sensel in range(table.shape[1]):
        upper = _between(squares[0, sensel], weights[1, sensel])
        lower = _between(squares[1, sensel], weights[1, sensel])
        light = gain * ((upper + weights[0, sensel] * (lower - upper)) / np.float32(255))
        slope = table[_LINEAR, sensel] + table[_SQUARE, sensel] * light
        value = table[_CONSTANT, sensel] + slope * light + noise * errors[sensel]
        values[sensel] = min(max(value, np.float32(0)), np.float32(1))


@lean_kernel
def _between(pair: np.uint16, weight: np.float32) -> np.float32:
    left, right = np.float32(np.int32(pair & 255)), np.float32(np.int32(pair >> 8))
    return left + weight * (right - left)
