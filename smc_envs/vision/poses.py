"""Where a view and its goal lie on a scene: all that sensors, motors and tasks have in common."""

import numpy as np

from smc_envs.core.chance import Purpose, draw_below
from smc_envs.core.kernels import kernel
from smc_envs.core.simulation import EPISODE_FIELDS, Lane, begin_episode

# A pose is the view's top left corner on the scene, and its quarter turns clockwise from north.
_POSE_FIELDS = ["row", "column", "heading", "goal_row", "goal_column", "goal_heading"]
_SCENE_FIELDS = ["scene", "height", "width", "start", "stride", "offsets"]
_GOAL_FIELDS = [
    ("shortest", "i8"),  # the steps that the goal is worth
    ("goal_step", "i8"),  # when it was read
    ("goal_is_gathered", "?"),
]
_WHOLE_FIELDS = [(name, "i8") for name in _POSE_FIELDS + _SCENE_FIELDS]
LANE = np.dtype(EPISODE_FIELDS + _WHOLE_FIELDS + _GOAL_FIELDS, align=True)


@kernel
def begin_visual_episode(
    lane: Lane, index: int, scenes: np.ndarray, headings: int, poses: np.ndarray
) -> None:
    begin_episode(lane)
    if len(poses):
        lane.scene, lane.row, lane.column, lane.heading = poses[index]
    else:
        lane.scene = draw_below(lane.key, 0, Purpose.SCENE, len(scenes))
    lane.height, lane.width, lane.start, lane.stride, lane.offsets = scenes[lane.scene]
    if not len(poses):
        draw_pose(lane, headings)


@kernel
def draw_pose(lane: Lane, headings: int) -> None:
    lane.row = draw_below(lane.key, lane.steps, Purpose.ROW, lane.height)
    lane.column = draw_below(lane.key, lane.steps, Purpose.COLUMN, lane.width)
    lane.heading = draw_below(lane.key, lane.steps, Purpose.HEADING, headings)


@kernel
def draw_goal(lane: Lane, goals: np.ndarray) -> None:
    """`goals` is `[goal, (down, right, turns, path length)]`, seen from the lane's pose."""
    goal = draw_below(lane.key, lane.steps, Purpose.GOAL, len(goals))
    lane.goal_row, lane.goal_column, lane.goal_heading = pose_after(lane, goals, goal)
    lane.shortest, lane.goal_step, lane.goal_is_gathered = goals[goal, 3], lane.steps, False


@kernel
def is_at_goal(lane: Lane) -> bool:
    pose = lane.row, lane.column, lane.heading
    return pose == (lane.goal_row, lane.goal_column, lane.goal_heading)


@kernel
def pose_after(lane: Lane, moves: np.ndarray, move: int) -> tuple[int, int, int]:
    """A row of `moves` starts with down, right and turns, in the body's own frame."""
    down, right = facing(lane.heading, moves[move, 0], moves[move, 1])
    row, column = lane.row + down, lane.column + right
    if not (0 <= row < lane.height and 0 <= column < lane.width):  # spares two divisions
        row, column = row % lane.height, column % lane.width
    return row, column, (lane.heading + moves[move, 2]) & 3


@kernel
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
