"""What is really so in both visual worlds."""

from typing import Any

import numpy as np

from smc_envs.core.shown import shown_array
from smc_envs.core.simulation import Truth
from smc_envs.vision.scenes import Scenes
from smc_envs.vision.simulation import VisualSimulation


class VisualTruth(Truth):
    simulation: VisualSimulation

    @property
    def scenes(self) -> Scenes:
        return self.simulation.scenes

    @property
    def sensels(self) -> dict[str, np.ndarray]:
        """For each observation key, `[sensel, (row, column)]` in the view: where it looks.

        Offsets and goggles are included. They are integers unless the body is irregular.
        """
        return self._of_sensels("place" if self.simulation.body["irregularity"] else "cell")

    @property
    def responses(self) -> dict[str, np.ndarray]:
        """For each observation key, `[sensel, (lo, hi, b)]`."""
        return self._of_sensels("response")

    @property
    def dead(self) -> dict[str, np.ndarray]:
        """For each observation key, bool `[sensel]`."""
        return self._of_sensels("dead")

    @property
    def poses(self) -> np.ndarray:
        """`[lane, (scene, row, column, heading)]`, for the view's top left corner."""
        return self._columns("scene", "row", "column", "heading")

    @property
    def goal_poses(self) -> np.ndarray:
        return self._columns("scene", "goal_row", "goal_column", "goal_heading")

    @property
    def goal_offsets(self) -> np.ndarray:
        """`[lane, (down, right)]`: the shortest way to the goal on the scene, in pixels."""
        shapes = self._columns("height", "width")
        half = shapes / 2 if self.simulation.is_continuous else shapes // 2
        return ((self.goal_poses - self.poses)[:, 1:3] + half) % shapes - half

    @property
    def motor_matrix(self) -> np.ndarray:
        """A command times this is its move: (down, right, quarter turns), in the body's frame."""
        return self._moves("continuous").copy()

    def structure(self, learner: Any) -> dict[str, float]:
        """`position_error`, if the learner has `positions` as `[sensel, 2]`.

        That is the RMS distance in pixels from the true places, after the best rotation,
        reflection, scaling and shift. Dead sensels do not count, nor do rows for the goal. A live
        sensel whose position is not finite counts as placed in the middle.
        """
        fields = self.simulation.fields
        sensels = np.concatenate([field for key, field in fields.items() if key != "goal"])
        alive = ~sensels["dead"]
        for count in {len(sensels), sum(map(len, fields.values()))}:
            positions = shown_array(learner, "positions", (count, 2))
            if positions is not None and alive.any():
                found = positions[: len(sensels)][alive]
                return {"position_error": _error_after_fit(found, sensels["place"][alive])}
        return {}

    def _moves(self, motor: str) -> np.ndarray:
        if self.simulation.body["motor"] != motor:
            raise AttributeError(f"this is true only of motor={motor!r}")
        return self.simulation.moves

    def _of_sensels(self, name: str) -> dict[str, np.ndarray]:
        return {key: field[name].copy() for key, field in self.simulation.fields.items()}

    def _columns(self, *names: str) -> np.ndarray:
        return np.column_stack([self.simulation.lanes[name] for name in names])


def _error_after_fit(positions: np.ndarray, places: np.ndarray) -> float:
    placed = np.isfinite(positions).all(axis=1)
    errors = places - places.mean(axis=0)
    if placed.any():
        found = positions[placed] / (abs(positions[placed]).max() or 1)
        found, true = found - found.mean(axis=0), errors[placed] - errors[placed].mean(axis=0)
        left, stretches, right = np.linalg.svd(found.T @ true)  # Procrustes' solution
        errors[placed] = true - found @ left @ right * stretches.sum() / ((found**2).sum() or 1)
    return float(np.sqrt((errors**2).sum(axis=1).mean()))
