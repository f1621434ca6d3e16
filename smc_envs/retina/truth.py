"""What is really so in the retina's world."""

from typing import Any

import numpy as np

from smc_envs.core.shown import shown_array
from smc_envs.retina.body import FIELD_SIDE
from smc_envs.retina.task import Retina
from smc_envs.vision.truth import VisualTruth


class RetinaTruth(VisualTruth):
    simulation: Retina

    @property
    def saccades(self) -> np.ndarray:
        """`[action, (down, right)]`, in pixels."""
        return self._moves("discrete")[:, :2].copy()

    @property
    def field_offsets(self) -> np.ndarray:
        """`[field, (down, right)]`: where each field looks, in pixels from the fovea."""
        fields = [field for key, field in self.simulation.fields.items() if key != "goal"]
        squares = np.array([field["cell"][0] for field in fields]) // FIELD_SIDE
        return FIELD_SIDE * (squares - self.simulation.rings)

    @property
    def coupled(self) -> np.ndarray:
        """bool `[action, field before, field after]`: do the two look at the same place?"""
        places = self.field_offsets
        places_after = places + self.saccades[:, None]
        return np.all(places[:, None] == places_after[:, None], axis=-1)

    def actions_towards(self, offsets: np.ndarray) -> np.ndarray:
        """The actions that take the fovea nearest to pixel `offsets`, `[..., (down, right)]`."""
        if self.simulation.is_continuous:
            commands = np.asarray(offsets) @ np.linalg.inv(self.motor_matrix[:, :2])
            return commands.clip(-1, 1).astype(np.float32)
        misses = self.saccades - np.expand_dims(offsets, -2)
        return (misses**2).sum(axis=-1).argmin(axis=-1)

    def best_actions(self) -> np.ndarray:
        """For each lane, the action that finds the goal."""
        return self.actions_towards(self.goal_offsets)

    def structure(self, learner: Any) -> dict[str, float]:
        """Measures of the learner's `positions`, and of its `entropy()` and `coupled()`.

        It may have any of them. The last two are judged only under a discrete motor.
        """
        measures = super().structure(learner)
        if self.simulation.is_continuous:
            return measures
        coupled = self.coupled
        if (entropy := shown_array(learner, "entropy", coupled.shape)) is not None:
            measures["sources_lowest"] = lowest_in_column(entropy, coupled) / coupled.sum()
        if (found := shown_array(learner, "coupled", coupled.shape)) is not None:
            measures["coupled_found"] = np.count_nonzero(found[coupled]) / coupled.sum()
            measures["coupled_false"] = int(np.count_nonzero(found[~coupled]))
        return {name: float(value) for name, value in measures.items()}


def lowest_in_column(entropy: np.ndarray, coupled: np.ndarray) -> int:
    """How many coupled blocks have strictly less entropy than the rest of their column."""
    rivals = np.where(coupled, np.inf, entropy).min(axis=1, keepdims=True)
    return int((coupled & (entropy < rivals)).sum())
