"""What is really so in the retina's world."""

import numpy as np

from smc_envs.retina.body import FIELD_SIDE, field_cells
from smc_envs.retina.task import Retina
from smc_envs.vision.simulation import VisualTruth


class RetinaTruth(VisualTruth):
    _simulation: Retina

    @property
    def saccades(self) -> np.ndarray:
        """`[action, (down, right)]`, in pixels."""
        return self._simulation.saccades[self._simulation.saccade_of_action]

    @property
    def coupled(self) -> np.ndarray:
        """bool `[action, field before, field after]`: do the two look at the same place?"""
        places = FIELD_SIDE * field_cells(self._simulation.rings)
        places_after = places + self.saccades[:, None]
        return np.all(places[:, None] == places_after[:, None], axis=-1)

    def best_actions(self) -> np.ndarray:
        """`[lane]`: the saccade that finds the goal."""
        return np.argsort(self._simulation.saccade_of_action)[self._simulation.lanes["goal"]]
