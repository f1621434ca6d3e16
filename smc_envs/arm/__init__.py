"""The touch arm of Buhrmann and Di Paolo (2014)."""

from typing import Unpack

from gymnasium import Env
from gymnasium.vector import VectorEnv

from smc_envs.arm.drawing import draw
from smc_envs.arm.task import Arm, ArmKeywords
from smc_envs.arm.truth import ArmTruth
from smc_envs.core.adapters import RENDER_MODES, BatchedEnv, Parts, SingleEnv


class TouchArmEnv(SingleEnv, Env):
    """A two-joint arm finds a flat surface by touch, then follows it, even once touch is gone.

    ## Observation
    `[touch, shoulder / 120°, elbow / 120°]`. Touch rises from 0 to 1 over the last 5 cm before
    the surface, and reads 0 from 8 s on.

    ## Actions
    `Box(-1, 1, (2,))`: the joints' target angles, over 120°.

    ## Reward
    Nothing for 2 s; for being near the surface until 4.6 s; then for advancing along it, in
    touching distance. An episode's return is its fitness, in 0..1.

    ## Episode end
    Terminated after 240 steps of 0.05 s.

    ## Keywords
    `surfaces`, `physics`, `substeps`, `sensor_noise`, `scramble`, and the training aids
    `blackout` and `reward`. Reset options: `distance`, `tilt`, `blackout`, `reward`.
    """

    parts = Parts(Arm, ArmTruth, draw)
    metadata = {
        "render_modes": RENDER_MODES,
        "render_fps": 20,
        "family": "arm",
        "metric": "worst surface's return",
        "measures": {
            "score": "min return",
            "mean_return": "mean return",
            "blackout_score": "min blackout_score",
            "author_fitness": "min author_return",
        },
        "training_aids": ("blackout", "reward"),
        "reset_aids": ("distance", "tilt", "blackout", "reward"),
    }

    def __init__(self, render_mode: str | None = None, **keywords: Unpack[ArmKeywords]) -> None:
        super().__init__(render_mode, **keywords)


class TouchArmVectorEnv(BatchedEnv, VectorEnv):
    """Many lanes of the same world, with the same keywords."""

    parts, metadata = TouchArmEnv.parts, TouchArmEnv.metadata
