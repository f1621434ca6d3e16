"""How an action changes a pose, in both visual worlds."""

import numpy as np

from smc_envs.core.chance import Purpose, draw, draw_below, draw_fraction, gaussian_pair
from smc_envs.core.kernels import lean_kernel
from smc_envs.core.simulation import Lane
from smc_envs.vision.poses import draw_pose, pose_after, real_pose_after


@lean_kernel
def saccade(lane: Lane, action: int, moves: np.ndarray) -> None:
    """`move` without slips, jumps and turns."""
    lane.steps += 1
    lane.row, lane.column, _ = pose_after(lane, moves, action)


@lean_kernel
def move(lane: Lane, action: int, moves: np.ndarray, slip: float) -> None:
    """The discrete motor. `moves` is `[action, (down, right, turns, jump)]`."""
    lane.steps += 1
    if slip and draw_fraction(lane.key, lane.steps, Purpose.SLIP) < slip:
        action = draw_below(lane.key, lane.steps, Purpose.SLIPPED_ACTION, len(moves))
    if moves[action, 3]:
        draw_pose(lane, 4)
    else:
        lane.row, lane.column, lane.heading = pose_after(lane, moves, action)


@lean_kernel
def glide(lane: Lane, command: np.ndarray, moves: np.ndarray, noise: float) -> None:
    """The continuous motor. `moves` is `[component of the command, (down, right, turns)]`."""
    lane.steps += 1
    down = right = turns = 0.0
    for component in range(len(moves)):
        down += command[component] * moves[component, 0]
        right += command[component] * moves[component, 1]
        turns += command[component] * moves[component, 2]
    if noise:
        seed = draw(lane.key, lane.steps, Purpose.SLIP)
        (first, second), (third, _) = gaussian_pair(seed, 0), gaussian_pair(seed, 1)
        down, right = down * (1 + noise * first), right * (1 + noise * second)
        turns *= 1 + noise * third
    lane.row, lane.column, lane.heading = real_pose_after(lane, down, right, turns)
