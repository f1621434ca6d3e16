"""The arm's links and motors, which both engines share."""

import math

from smc_envs.core.elementary import direction
from smc_envs.core.kernels import kernel

UPPER_LENGTH, FORE_LENGTH = 0.33, 0.32
UPPER_MASS, FORE_MASS = 2.52, 1.3
UPPER_INERTIA = UPPER_MASS * UPPER_LENGTH**2 / 12
FORE_INERTIA = FORE_MASS * FORE_LENGTH**2 / 12

SHOULDER_STIFFNESS, ELBOW_STIFFNESS = 20.0, 10.0
SHOULDER_DAMPING, ELBOW_DAMPING = 2.0, 1.0
JOINT_FRICTION = 0.12
JOINT_RANGE = math.radians(120)
STEP_SECONDS = 0.05

Pair = tuple[float, float]


@kernel
def link_torques(
    angles: Pair, spins: Pair, start: Pair, end: Pair, substep: int, substeps: int
) -> Pair:
    """Torques on the upper arm and the forearm, while the targets ramp from `start` to `end`.

    `angles` and `spins` are the links' own, in the world's frame, as the substep begins.
    """
    shoulder = _motor(
        SHOULDER_STIFFNESS,
        SHOULDER_DAMPING,
        angles[0],
        spins[0],
        start[0],
        end[0],
        substep,
        substeps,
    )
    bend, bending = angles[1] - angles[0], spins[1] - spins[0]
    elbow = _motor(
        ELBOW_STIFFNESS, ELBOW_DAMPING, bend, bending, start[1], end[1], substep, substeps
    )
    return shoulder - elbow, elbow


@kernel
def _motor(
    stiffness: float,
    damping: float,
    angle: float,
    speed: float,
    start: float,
    end: float,
    substep: int,
    substeps: int,
) -> float:
    # pymunk moves positions before it applies torque, so look one substep ahead.
    target = start + (end - start) * ((substep + 1) / substeps)
    ahead = angle + speed * (STEP_SECONDS / substeps)
    target_speed = (end - start) * (1 / STEP_SECONDS)
    return stiffness * (target - ahead) + damping * (target_speed - speed) - JOINT_FRICTION * speed


@kernel
def fingertip(shoulder: float, elbow: float) -> tuple[Pair, Pair]:
    """The tip's position, and the forearm's direction."""
    upper, fore = direction(shoulder), direction(shoulder + elbow)
    x = UPPER_LENGTH * upper[0] + FORE_LENGTH * fore[0]
    y = UPPER_LENGTH * upper[1] + FORE_LENGTH * fore[1]
    return (x, y), fore
