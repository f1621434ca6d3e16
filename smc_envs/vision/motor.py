"""How an action changes a pose, in both visual worlds."""

import numpy as np

from smc_envs.core.chance import Purpose, draw_below, draw_fraction
from smc_envs.core.kernels import kernel
from smc_envs.core.simulation import Lane
from smc_envs.vision.poses import draw_pose, pose_after


@kernel
def move(lane: Lane, action: int, moves: np.ndarray, slip: float) -> None:
    """`moves` is `[action, (down, right, turns, jump)]`."""
    lane.steps += 1
    if slip and draw_fraction(lane.key, lane.steps, Purpose.SLIP) < slip:
        action = draw_below(lane.key, lane.steps, Purpose.SLIPPED_ACTION, len(moves))
    if moves[action, 3]:
        draw_pose(lane, 4)
    else:
        lane.row, lane.column, lane.heading = pose_after(lane, moves, action)
