"""The saccading retina of Laflaquière (2017)."""

from typing import Unpack

from gymnasium import Env
from gymnasium.vector import VectorEnv

from smc_envs.core.adapters import RENDER_MODES, BatchedEnv, Parts, SingleEnv
from smc_envs.retina.drawing import draw
from smc_envs.retina.task import Retina, RetinaKeywords
from smc_envs.retina.truth import RetinaTruth


class SaccadingRetinaEnv(SingleEnv, Env):
    """A grid of receptive fields, sharp only at its centre, saccades over an image.

    ## Observation
    A `Dict` of grey levels in 0..1: `field_0` .. `field_8`, row-major, and `goal` in the search
    task. `field_4`, the fovea, and `goal` have 100 sensels; the other fields have 25.

    ## Actions
    `Discrete(8)`: 10 pixels east, north-east, north, and so on anticlockwise.

    ## Reward
    `goal` is what the fovea would read after one of the saccades. That one earns 1, the others
    0, and a new goal follows. `task="explore"`, the paper's setting, has no goal and no reward.

    ## Episode end
    Truncated after 100 steps, or 10,000 when exploring.

    ## Keywords
    `task`, `scenes`, `split`, `scramble`, `sensor_noise`, `episode_steps`, `rings`.
    For an imperfect body: `irregularity`, `flicker`, `unequal`, `dead`, `goggles`. With
    `motor="continuous"`, actions are `Box(-1, 1, (2,))`: down and right, times 10 pixels per ring;
    a hit is a landing within 1 pixel; and `motor_noise` and the training aid `reward` apply.
    Reset option: `pose`.
    """

    parts = Parts(Retina, RetinaTruth, draw)
    metadata = {
        "render_modes": RENDER_MODES,
        "render_fps": 3,
        "family": "retina",
        "metric": "hit rate",
        "measures": {"score": "mean reward"},
        "training_aids": (),
        "reset_aids": (),
    }

    def __init__(self, render_mode: str | None = None, **keywords: Unpack[RetinaKeywords]) -> None:
        super().__init__(render_mode, **keywords)


class SaccadingRetinaVectorEnv(BatchedEnv, VectorEnv):
    """Many lanes of the same world, with the same keywords."""

    parts, metadata = SaccadingRetinaEnv.parts, SaccadingRetinaEnv.metadata
