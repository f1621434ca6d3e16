"""The ceiling camera of Godon, Argentieri and Gas (2020)."""

from typing import Unpack

from gymnasium import Env
from gymnasium.vector import VectorEnv

from smc_envs.ceiling.drawing import draw
from smc_envs.ceiling.task import Ceiling, CeilingKeywords
from smc_envs.ceiling.truth import CeilingTruth
from smc_envs.core.adapters import RENDER_MODES, BatchedEnv, Parts, SingleEnv


class HolonomicCeilingCamEnv(SingleEnv, Env):
    """A robot slides and turns under an image, with a small camera that looks up.

    ## Observation
    A `Dict` of grey levels in 0..1: `camera`, 10 x 10 sensels with row 0 at the robot's front,
    and `goal` in the homing task.

    ## Actions
    `Discrete(7)`, in the robot's frame: stay, left, right, backward, forward (a pixel each),
    clockwise, anticlockwise (a quarter turn each).

    ## Reward
    `goal` is the view from a pose within 4 pixels on each axis, at any heading. Arriving earns
    shortest path / steps taken. `task="explore"`, the paper's setting, has no goal or reward.

    ## Episode end
    Terminated on arrival. Truncated after 30 steps, or 10,000 when exploring.

    ## Keywords
    `task`, `scenes`, `split`, `scramble`, `sensor_noise`, `episode_steps`, `camera_size`,
    `actions`, `slip`. For an imperfect body: `irregularity`, `flicker`, `unequal`, `dead`,
    `goggles`. With `motor="continuous"`, actions are `Box(-1, 1, (3,))`: backward and right in
    pixels, then a clockwise turn, times 45°; arrival is within 0.5 pixel and 10°; and
    `motor_noise` and the training aid `reward` apply. Reset option: `pose`.
    """

    parts = Parts(Ceiling, CeilingTruth, draw)
    metadata = {
        "render_modes": RENDER_MODES,
        "render_fps": 4,
        "family": "ceiling",
        "metric": "mean return",
        "measures": {"score": "mean return"},
        "training_aids": (),
        "reset_aids": (),
    }

    def __init__(self, render_mode: str | None = None, **keywords: Unpack[CeilingKeywords]) -> None:
        super().__init__(render_mode, **keywords)


class HolonomicCeilingCamVectorEnv(BatchedEnv, VectorEnv):
    """Many lanes of the same world, with the same keywords."""

    parts, metadata = HolonomicCeilingCamEnv.parts, HolonomicCeilingCamEnv.metadata
