"""A compiled twin of pymunk's own update, for search.

The textbook equations would not do: controllers evolved on them fail on pymunk.
"""

import numpy as np

from smc_envs.arm.body import (
    FORE_INERTIA,
    FORE_LENGTH,
    FORE_MASS,
    STEP_SECONDS,
    UPPER_INERTIA,
    UPPER_LENGTH,
    UPPER_MASS,
    link_torques,
)
from smc_envs.core.elementary import direction
from smc_envs.core.kernels import kernel
from smc_envs.core.simulation import Lane

# Lanes are stored in blocks, quantity by quantity, so that a loop over them compiles to SIMD.
_BLOCK_LANES = 64
_QUANTITIES = [
    f"{link}_{quantity}"
    for link in ("upper", "fore")
    for quantity in ("x", "y", "angle", "vx", "vy", "spin", "start", "end", "torque", "cos", "sin")
]
_BLOCK = np.dtype([(name, "f8", (_BLOCK_LANES,)) for name in _QUANTITIES])
_CENTRES = {"upper_x": UPPER_LENGTH / 2, "fore_x": UPPER_LENGTH + FORE_LENGTH / 2}
_AT_REST = np.array([_CENTRES.get(name, 0.0) for name in _QUANTITIES])

_UPPER_HALF, _FORE_HALF = UPPER_LENGTH / 2, FORE_LENGTH / 2
# The diagonal of the jointed arm's mass matrix, in the links' own angles.
_UPPER_LOAD = UPPER_INERTIA + UPPER_MASS * _UPPER_HALF**2 + FORE_MASS * UPPER_LENGTH**2
_FORE_LOAD = FORE_INERTIA + FORE_MASS * _FORE_HALF**2


class FastEngine:
    def __init__(self, num_envs: int, substeps: int) -> None:
        self._substeps = substeps
        self._blocks = np.zeros(-(-num_envs // _BLOCK_LANES), _BLOCK)

    def reset(self, mask: np.ndarray) -> None:
        blocks, places = np.divmod(np.flatnonzero(mask), _BLOCK_LANES)
        self._blocks.view(("f8", (len(_QUANTITIES), _BLOCK_LANES)))[blocks, :, places] = _AT_REST

    def step(self, start: np.ndarray, end: np.ndarray, angles: np.ndarray) -> None:
        """Ramp the targets from `start` to `end`, and write the joints' `angles`: `[lane, 2]`."""
        _step(self._blocks, start, end, self._substeps, angles)


@kernel
def _step(
    blocks: np.ndarray, start: np.ndarray, end: np.ndarray, substeps: int, angles: np.ndarray
) -> None:
    for number, arms in enumerate(blocks):
        first = number * _BLOCK_LANES
        count = min(_BLOCK_LANES, len(angles) - first)
        for i in range(count):
            arms.upper_start[i], arms.fore_start[i] = start[first + i, 0], start[first + i, 1]
            arms.upper_end[i], arms.fore_end[i] = end[first + i, 0], end[first + i, 1]
        for substep in range(substeps):
            # Three short loops, not one long one: the CPU then overlaps their iterations.
            for i in range(count):
                _move(arms, i, substep, substeps)
            for i in range(count):
                arms.upper_cos[i], arms.upper_sin[i] = direction(arms.upper_angle[i])
                arms.fore_cos[i], arms.fore_sin[i] = direction(arms.fore_angle[i])
            for i in range(count):
                _solve_pivots(arms, i, substeps)
        for i in range(count):
            angles[first + i, 0] = arms.upper_angle[i]
            angles[first + i, 1] = arms.fore_angle[i] - arms.upper_angle[i]


@kernel
def _move(arms: Lane, i: int, substep: int, substeps: int) -> None:
    seconds = STEP_SECONDS / substeps
    arms.upper_torque[i], arms.fore_torque[i] = link_torques(
        (arms.upper_angle[i], arms.fore_angle[i]),
        (arms.upper_spin[i], arms.fore_spin[i]),
        (arms.upper_start[i], arms.fore_start[i]),
        (arms.upper_end[i], arms.fore_end[i]),
        substep,
        substeps,
    )

    # Positions move first, each body on its own, which pulls the pivots a little apart.
    arms.upper_x[i] += arms.upper_vx[i] * seconds
    arms.upper_y[i] += arms.upper_vy[i] * seconds
    arms.upper_angle[i] += arms.upper_spin[i] * seconds
    arms.fore_x[i] += arms.fore_vx[i] * seconds
    arms.fore_y[i] += arms.fore_vy[i] * seconds
    arms.fore_angle[i] += arms.fore_spin[i] * seconds


@kernel
def _solve_pivots(arms: Lane, i: int, substeps: int) -> None:
    seconds, rate = STEP_SECONDS / substeps, substeps / STEP_SECONDS
    ux, uy, fx, fy = arms.upper_cos[i], arms.upper_sin[i], arms.fore_cos[i], arms.fore_sin[i]

    # The velocities that would mend the pivots in one substep, if neither link were spinning.
    upper_mend_x = (_UPPER_HALF * ux - arms.upper_x[i]) * rate
    upper_mend_y = (_UPPER_HALF * uy - arms.upper_y[i]) * rate
    fore_mend_x = (UPPER_LENGTH * ux + _FORE_HALF * fx - arms.fore_x[i]) * rate
    fore_mend_y = (UPPER_LENGTH * uy + _FORE_HALF * fy - arms.fore_y[i]) * rate

    # Pivot impulses do no work, so they conserve the momentum along each link's rotation.
    upper_px = UPPER_MASS * (arms.upper_vx[i] - upper_mend_x)
    upper_py = UPPER_MASS * (arms.upper_vy[i] - upper_mend_y)
    fore_px = FORE_MASS * (arms.fore_vx[i] - fore_mend_x)
    fore_py = FORE_MASS * (arms.fore_vy[i] - fore_mend_y)
    upper_momentum = UPPER_INERTIA * arms.upper_spin[i] + arms.upper_torque[i] * seconds
    upper_momentum += _UPPER_HALF * (ux * upper_py - uy * upper_px)
    upper_momentum += UPPER_LENGTH * (ux * fore_py - uy * fore_px)
    fore_momentum = FORE_INERTIA * arms.fore_spin[i] + arms.fore_torque[i] * seconds
    fore_momentum += _FORE_HALF * (fx * fore_py - fy * fore_px)

    coupling = FORE_MASS * UPPER_LENGTH * _FORE_HALF * (ux * fx + uy * fy)
    scale = 1 / (_UPPER_LOAD * _FORE_LOAD - coupling * coupling)
    upper_spin = (_FORE_LOAD * upper_momentum - coupling * fore_momentum) * scale
    fore_spin = (_UPPER_LOAD * fore_momentum - coupling * upper_momentum) * scale

    arms.upper_spin[i], arms.fore_spin[i] = upper_spin, fore_spin
    arms.upper_vx[i] = upper_mend_x - _UPPER_HALF * upper_spin * uy
    arms.upper_vy[i] = upper_mend_y + _UPPER_HALF * upper_spin * ux
    arms.fore_vx[i] = fore_mend_x - UPPER_LENGTH * upper_spin * uy - _FORE_HALF * fore_spin * fy
    arms.fore_vy[i] = fore_mend_y + UPPER_LENGTH * upper_spin * ux + _FORE_HALF * fore_spin * fx
