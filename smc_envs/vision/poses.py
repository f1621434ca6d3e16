"""Where a view and its goal lie on a scene: all that sensors, motors and tasks have in common.

A pose is the view's top left corner on the scene, and its quarter turns clockwise from north.
It is whole under a discrete motor, and real under a continuous one.
"""

import math

import numpy as np

from smc_envs.core.chance import Purpose, draw_below, draw_fraction
from smc_envs.core.elementary import direction
from smc_envs.core.kernels import lean_kernel
from smc_envs.core.simulation import Lane, begin_episode, make_lanes

_POSE_FIELDS = ["row", "column", "heading", "goal_row", "goal_column", "goal_heading"]
_SCENE_FIELDS = ["scene", "height", "width", "start", "stride", "offsets"]
_GOAL_FIELDS = {
    "shortest": int,  # the steps that the goal is worth
    "goal_step": int,  # when it was drawn
    "goal_is_read": bool,
}


def visual_lanes(count: int, pose_type: np.dtype) -> np.ndarray:
    poses, scene = dict.fromkeys(_POSE_FIELDS, pose_type), dict.fromkeys(_SCENE_FIELDS, int)
    return make_lanes(count, **poses, **scene, **_GOAL_FIELDS)


@lean_kernel
def copy_lanes(lanes: np.ndarray, chosen: np.ndarray, copies: np.ndarray) -> None:
    """The copies have yet to read their goals."""
    for index in range(len(chosen)):
        copies[index] = lanes[chosen[index]]
        copies[index].goal_is_read = False


@lean_kernel
def begin_visual_episode(
    lane: Lane, index: int, scenes: np.ndarray, headings: int, poses: np.ndarray
) -> None:
    """`poses` has a row per lane, or none for random ones."""
    begin_episode(lane)
    if len(poses):
        lane.scene, lane.row, lane.column, lane.heading = poses[index]
    else:
        lane.scene = draw_below(lane.key, 0, Purpose.SCENE, len(scenes))
    lane.height, lane.width, lane.start, lane.stride, lane.offsets = scenes[lane.scene]
    if not len(poses):
        draw_pose(lane, headings)


@lean_kernel
def draw_pose(lane: Lane, headings: int) -> None:
    lane.row = draw_below(lane.key, lane.steps, Purpose.ROW, lane.height)
    lane.column = draw_below(lane.key, lane.steps, Purpose.COLUMN, lane.width)
    lane.heading = draw_below(lane.key, lane.steps, Purpose.HEADING, headings)


@lean_kernel
def draw_real_pose(lane: Lane, turns: int) -> None:
    """Rounded down, this is the pose that `draw_pose` gives."""
    lane.row = draw_fraction(lane.key, 0, Purpose.ROW) * lane.height
    lane.column = draw_fraction(lane.key, 0, Purpose.COLUMN) * lane.width
    lane.heading = draw_fraction(lane.key, 0, Purpose.HEADING) * turns


@lean_kernel
def set_goal(lane: Lane, pose: tuple[float, float, float]) -> None:
    lane.goal_row, lane.goal_column, lane.goal_heading = pose
    lane.goal_step, lane.goal_is_read = lane.steps, False


@lean_kernel
def is_at_goal(lane: Lane) -> bool:
    pose = lane.row, lane.column, lane.heading
    return pose == (lane.goal_row, lane.goal_column, lane.goal_heading)


@lean_kernel
def way_to_goal(lane: Lane) -> tuple[float, float]:
    """The distance in pixels and the angle in degrees, each the short way round."""
    down, right = abs(lane.goal_row - lane.row), abs(lane.goal_column - lane.column)
    down, right = min(down, lane.height - down), min(right, lane.width - right)
    turns = abs(lane.goal_heading - lane.heading)
    return math.sqrt(down * down + right * right), 90 * min(turns, 4 - turns)


@lean_kernel
def pose_after(lane: Lane, moves: np.ndarray, move: int) -> tuple[int, int, int]:
    """A row of `moves` starts with down, right and turns, in the body's own frame."""
    down, right = facing(lane.heading, moves[move, 0], moves[move, 1])
    row, column = lane.row + down, lane.column + right
    if not (0 <= row < lane.height and 0 <= column < lane.width):  # spares two divisions
        row, column = row % lane.height, column % lane.width
    return row, column, (lane.heading + moves[move, 2]) & 3


@lean_kernel
def real_pose_after(
    lane: Lane, down: float, right: float, turns: float
) -> tuple[float, float, float]:
    cos, sin = direction(lane.heading * (math.pi / 2))
    row = _wrapped(lane.row + (down * cos + right * sin), lane.height)
    column = _wrapped(lane.column + (right * cos - down * sin), lane.width)
    return row, column, _wrapped(lane.heading + turns, 4)


@lean_kernel
def _wrapped(value: float, size: int) -> float:
    value -= size * np.floor(value / size)
    return value if 0 <= value < size else 0.0  # rounding can reach either end


@lean_kernel
def facing(heading: int, down: int, right: int) -> tuple[int, int]:
    """A displacement in the body's frame, as one on the scene."""
    down, right = (right, -down) if heading & 1 else (down, right)
    return (-down, -right) if heading & 2 else (down, right)


def turned(
    rows: np.ndarray, columns: np.ndarray, side: int, turns: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where cells of a square go when it makes quarter turns clockwise about its centre."""
    for _ in range(turns % 4):
        rows, columns = columns, side - 1 - rows
    return rows, columns
