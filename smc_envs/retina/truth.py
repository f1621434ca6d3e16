"""What is really so in the retina's world."""

from typing import Any

import numpy as np

from smc_envs.core.shown import shown_array
from smc_envs.retina.body import FIELD_SIDE, field_cells
from smc_envs.retina.task import Retina
from smc_envs.vision.truth import VisualTruth


class RetinaTruth(VisualTruth):
    _simulation: Retina

    @property
    def saccades(self) -> np.ndarray:
        """`[action, (down, right)]`, in pixels."""
        return self._simulation.moves[:, :2].copy()

    @property
    def coupled(self) -> np.ndarray:
        """bool `[action, field before, field after]`: do the two look at the same place?"""
        places = FIELD_SIDE * field_cells(self._simulation.rings)
        places_after = places + self.saccades[:, None]
        return np.all(places[:, None] == places_after[:, None], axis=-1)

    def best_actions(self) -> np.ndarray:
        """`[lane]`: the saccade that finds the goal."""
        return (self.saccades == self.goal_offsets[:, None]).all(axis=-1).argmax(axis=-1)

    def structure(self, learner: Any) -> dict[str, float]:
        """How well the learner's `entropy()` and `coupled()`, if it has them, match `coupled`."""
        coupled, measures = self.coupled, {}
        if (entropy := shown_array(learner, "entropy", coupled.shape)) is not None:
            measures["sources_lowest"] = lowest_in_column(entropy, coupled) / coupled.sum()
        if (found := shown_array(learner, "coupled", coupled.shape)) is not None:
            measures["coupled_found"] = np.count_nonzero(found[coupled]) / coupled.sum()
            measures["coupled_false"] = np.count_nonzero(found[~coupled])
        return {name: float(value) for name, value in measures.items()}


def lowest_in_column(entropy: np.ndarray, coupled: np.ndarray) -> int:
    """How many coupled blocks have strictly less entropy than the rest of their column."""
    rivals = np.where(coupled, np.inf, entropy).min(axis=1, keepdims=True)
    return int((coupled & (entropy < rivals)).sum())
