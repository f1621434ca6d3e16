"""The arm in pymunk: two shapeless bodies and two pivot joints."""

from typing import Any, NamedTuple

import numpy as np
import pymunk
from llvmlite.binding import add_symbol
from numba.core.types import ExternalFunction, float64, uintp, void
from pymunk._chipmunk_cffi import ffi, lib

from smc_envs.arm import body
from smc_envs.arm.body import STEP_SECONDS, link_torques
from smc_envs.core.checks import require_room
from smc_envs.core.kernels import kernel

SOLVER_ITERATIONS = 30
# Arms that share a space overlap in the CPU's pipeline, and this many still fit its cache.
_ARMS_PER_SPACE = 16
_BYTES_PER_ARM = 10_000


def _address(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def _c_function(name: str, signature: Any) -> Any:
    """One of pymunk's C functions, for kernels: its Python wrappers cost more than the physics."""
    add_symbol(name, _address(ffi.addressof(lib, name)))
    return ExternalFunction(name, signature)


_get_angle = _c_function("cpBodyGetAngle", float64(uintp))
_get_spin = _c_function("cpBodyGetAngularVelocity", float64(uintp))
_set_torque = _c_function("cpBodySetTorque", void(uintp, float64))
_step_space = _c_function("cpSpaceStep", void(uintp, float64))


class _Arm(NamedTuple):
    base: pymunk.Body
    upper: pymunk.Body
    fore: pymunk.Body
    shoulder: pymunk.PivotJoint
    elbow: pymunk.PivotJoint


class PymunkEngine:
    def __init__(self, num_envs: int, substeps: int) -> None:
        require_room(f"{num_envs:,} lanes of pymunk arms", num_envs * _BYTES_PER_ARM)
        self._substeps = substeps
        self._spaces = [_new_space() for _ in range(0, num_envs, _ARMS_PER_SPACE)]
        self._arms: dict[int, _Arm] = {}
        self._addresses = np.zeros((num_envs, 3), np.uintp)  # space, upper arm, forearm

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._addresses = np.zeros_like(self._addresses)
        for lane in self._arms:
            self._note_addresses(lane)

    def reset(self, mask: np.ndarray) -> None:
        """Arms are built anew, because old joints remember their last impulses."""
        for group in np.unique(np.flatnonzero(mask) // _ARMS_PER_SPACE).tolist():
            space = self._spaces[group]
            lanes = range(len(mask))[group * _ARMS_PER_SPACE :][:_ARMS_PER_SPACE]
            # A removal reorders the other joints, and their order shows in the last bits.
            space.remove(*space.constraints)
            for lane in filter(mask.__getitem__, lanes):
                if lane in self._arms:
                    space.remove(*self._arms[lane][:3])
                self._arms[lane] = _new_arm()
                space.add(*self._arms[lane][:3])
                self._note_addresses(lane)
            space.add(*(self._arms[lane].shoulder for lane in lanes))
            space.add(*(self._arms[lane].elbow for lane in lanes))

    def step(self, start: np.ndarray, end: np.ndarray, angles: np.ndarray) -> None:
        """Ramp the targets from `start` to `end`, and write the joints' `angles`: `[lane, 2]`."""
        _step(self._addresses, start, end, self._substeps, angles)

    def _note_addresses(self, lane: int) -> None:
        arm, space = self._arms[lane], self._spaces[lane // _ARMS_PER_SPACE]
        self._addresses[lane] = [*map(_address, (space._space, arm.upper._body, arm.fore._body))]


def _new_space() -> pymunk.Space:
    space = pymunk.Space()
    space.iterations = SOLVER_ITERATIONS
    space.solver_mode = pymunk.SolverMode.BASELINE
    return space


def _new_arm() -> _Arm:
    base = pymunk.Body(body_type=pymunk.Body.STATIC)
    upper = pymunk.Body(body.UPPER_MASS, body.UPPER_INERTIA)
    fore = pymunk.Body(body.FORE_MASS, body.FORE_INERTIA)
    upper.position = body.UPPER_LENGTH / 2, 0
    fore.position = body.UPPER_LENGTH + body.FORE_LENGTH / 2, 0
    shoulder = pymunk.PivotJoint(base, upper, (0, 0), (-body.UPPER_LENGTH / 2, 0))
    elbow = pymunk.PivotJoint(upper, fore, (body.UPPER_LENGTH / 2, 0), (-body.FORE_LENGTH / 2, 0))
    shoulder.error_bias = elbow.error_bias = 0
    return _Arm(base, upper, fore, shoulder, elbow)


@kernel
def _step(
    addresses: np.ndarray, start: np.ndarray, end: np.ndarray, substeps: int, angles: np.ndarray
) -> None:
    for first in range(0, len(addresses), _ARMS_PER_SPACE):
        stop = min(first + _ARMS_PER_SPACE, len(addresses))
        for substep in range(substeps):
            for lane in range(first, stop):
                upper, fore = addresses[lane, 1], addresses[lane, 2]
                upper_torque, fore_torque = link_torques(
                    (_get_angle(upper), _get_angle(fore)),
                    (_get_spin(upper), _get_spin(fore)),
                    (start[lane, 0], start[lane, 1]),
                    (end[lane, 0], end[lane, 1]),
                    substep,
                    substeps,
                )
                _set_torque(upper, upper_torque)
                _set_torque(fore, fore_torque)
            _step_space(addresses[first, 0], STEP_SECONDS / substeps)
    for lane in range(len(addresses)):
        angles[lane, 0] = _get_angle(addresses[lane, 1])
        angles[lane, 1] = _get_angle(addresses[lane, 2]) - angles[lane, 0]
