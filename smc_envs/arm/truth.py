"""What is really so in the arm's world, and the movement that this knowledge allows."""

import numpy as np

from smc_envs.arm import body
from smc_envs.arm.body import FORE_LENGTH, JOINT_RANGE, STEP_SECONDS, UPPER_LENGTH
from smc_envs.arm.task import Arm
from smc_envs.arm.trial import FOLLOW_START, FULL_SPEED, TRIAL_STEPS
from smc_envs.core.simulation import Truth

_ORACLE_GAP = 0.0008  # touch is best at the surface, and gone just behind it
_ORACLE_SPEED = 1.005 * FULL_SPEED
_ORACLE_RUN_UP = 2  # steps in which to get up to speed


class ArmTruth(Truth):
    simulation: Arm

    @property
    def wiring(self) -> np.ndarray:
        """`[2, 2]`: an action or the joints' readings, times this, are (shoulder, elbow)."""
        return self.simulation.wiring.copy()

    @property
    def blackout_steps(self) -> np.ndarray:
        """`[lane]`: the first step whose action is chosen blind; infinite for no blackout."""
        return np.ceil(self.simulation.lanes["blackout_step"])

    @property
    def surfaces(self) -> np.ndarray:
        """`[lane, (distance in metres, tilt in degrees)]`."""
        return np.column_stack([self.simulation.lanes["distance"], self.simulation.lanes["tilt"]])

    @property
    def angles(self) -> np.ndarray:
        """`[lane, (shoulder, elbow)]`, in radians."""
        return self.simulation.angles.copy()

    @property
    def tips(self) -> np.ndarray:
        """`[lane, (x, y)]`, in metres."""
        return np.array([body.fingertip(*angles)[0] for angles in self.simulation.angles])

    @property
    def touch(self) -> np.ndarray:
        """`[lane]`: what the sensor would read with no blackout or noise."""
        return self.simulation.lanes["touch"].copy()

    @property
    def author_return(self) -> np.ndarray:
        """`[lane]`: the return so far, with plain tangential speed in place of new ground."""
        return self.simulation.lanes["author_return"].copy()

    @property
    def blackout_score(self) -> np.ndarray:
        """`[lane]`: at a trial's end, the mean of S · A · V over steps 160 to 239.

        If `blackout` is a range, the mean is over the trial's own blind steps of the follow phase.
        """
        return self.simulation.lanes["blackout_score"].copy()

    def best_actions(self) -> np.ndarray:
        """`[lane, 2]`: targets that slide the tip along the surface, just in front of it."""
        steps = self.simulation.lanes["steps"]
        before, angles, after = (self._planned_angles(steps + ahead) for ahead in range(3))
        speeds = (after - before) / (2 * STEP_SECONDS)
        stiffness = np.array([body.SHOULDER_STIFFNESS, body.ELBOW_STIFFNESS])
        targets = angles + body.JOINT_FRICTION * speeds / stiffness
        return np.clip(targets @ self.simulation.wiring.T / JOINT_RANGE, -1, 1).astype(np.float32)

    def _planned_angles(self, steps: np.ndarray) -> np.ndarray:
        """The stroke is centred on the point nearest the shoulder, to stay within reach."""
        distance, tilt = (
            self.simulation.lanes["distance"],
            np.radians(self.simulation.lanes["tilt"]),
        )
        start = FOLLOW_START - _ORACLE_RUN_UP
        from_middle = np.maximum(steps, start) - (start + TRIAL_STEPS) / 2
        along = from_middle * STEP_SECONDS * _ORACLE_SPEED
        out = distance * np.cos(tilt) - _ORACLE_GAP
        return joint_angles(np.hypot(out, along), tilt + np.arctan2(along, out))


def joint_angles(reach: np.ndarray, bearing: np.ndarray) -> np.ndarray:
    """Inverse kinematics, with the elbow bent anticlockwise: `[..., (shoulder, elbow)]`."""
    cosine = (reach**2 - UPPER_LENGTH**2 - FORE_LENGTH**2) / (2 * UPPER_LENGTH * FORE_LENGTH)
    elbow = np.arccos(np.clip(cosine, -1, 1))
    offset = np.arctan2(FORE_LENGTH * np.sin(elbow), UPPER_LENGTH + FORE_LENGTH * np.cos(elbow))
    return np.stack([bearing - offset, elbow], axis=-1)
