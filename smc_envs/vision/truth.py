"""What is really so in both visual worlds."""

from copy import deepcopy
from typing import Any

import numpy as np

from smc_envs.vision.scenes import Scenes
from smc_envs.vision.simulation import VisualSimulation


class VisualTruth:
    def __init__(self, simulation: VisualSimulation) -> None:
        self._simulation = simulation

    @property
    def body(self) -> dict[str, Any]:
        """The keywords that make this body and its scenes, defaults included."""
        return deepcopy(self._simulation.body)

    @property
    def scenes(self) -> Scenes:
        return self._simulation.scenes

    @property
    def sensels(self) -> dict[str, np.ndarray]:
        """For each observation key, `[sensel, (row, column)]` in the view."""
        return {key: field.copy() for key, field in self._simulation.fields.items()}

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
        return ((self.goal_poses - self.poses)[:, 1:3] + shapes // 2) % shapes - shapes // 2

    def _columns(self, *names: str) -> np.ndarray:
        return np.column_stack([self._simulation.lanes[name] for name in names])
