"""Every random draw is a hash of an episode's key, a step and a purpose.

No generator state passes from one draw to the next. So lanes cannot disturb each other, a
sensor can be read twice with one result, and the episodes that a seed gives do not depend on
what the agent did in earlier ones.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from smc_envs.core.checks import whole_number
from smc_envs.core.elementary import direction, logarithm, quick_direction, quick_logarithm
from smc_envs.core.kernels import kernel


class Purpose(IntEnum):
    NEXT_EPISODE = 0
    SCENE = 1
    ROW = 2
    COLUMN = 3
    HEADING = 4
    GOAL = 5
    SLIP = 6  # or a continuous motor's noise
    SLIPPED_ACTION = 7
    NOISE = 8
    GOAL_NOISE = 9
    DISTANCE = 10
    TILT = 11
    BLACKOUT = 12
    FLICKER = 13
    USER = 15  # the seed of all draws that users' worlds make


_DRAWS_PER_STEP = 16
_HALF = np.uint64(32)


@kernel
def _splitmix64(seed: np.uint64, position: int) -> np.uint64:
    """Output number `position` of the SplitMix64 generator (Steele, Lea and Flood, 2014)."""
    bits = seed + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def draw(key: np.uint64, step: int, purpose: Purpose) -> np.uint64:
    """64 random bits."""
    return _splitmix64(key, step * _DRAWS_PER_STEP + purpose.value)


@kernel
def draw_below(key: np.uint64, step: int, purpose: Purpose, bound: int) -> np.int64:
    return np.int64(((draw(key, step, purpose) >> _HALF) * np.uint64(bound)) >> _HALF)


@kernel
def draw_fraction(key: np.uint64, step: int, purpose: Purpose) -> float:
    """Uniform on [0, 1)."""
    return float(draw(key, step, purpose) >> np.uint64(11)) * 2.0**-53


@kernel
def fraction_at(seed: np.uint64, position: int) -> float:
    """One of any number of values uniform on [0, 1), with a `draw` as their seed."""
    return float(_splitmix64(seed, position) >> np.uint64(11)) * 2.0**-53


@kernel
def gaussian_pair(seed: np.uint64, position: int) -> tuple[float, float]:
    """Two independent standard normal values (Box-Muller)."""
    bits = _splitmix64(seed, position)
    radius = math.sqrt(-2 * logarithm((float(bits >> _HALF) + 0.5) * 2.0**-32))
    x, y = direction(float(bits & np.uint64(0xFFFFFFFF)) * (2.0**-32 * math.tau))
    return radius * x, radius * y


@kernel
def quick_gaussian_pair(seed: np.uint64, position: int) -> tuple[np.float32, np.float32]:
    """The same in float32, of which SIMD registers hold twice as many."""
    bits = _splitmix64(seed, position)
    fraction = (np.float32(np.int32(bits >> np.uint64(33))) + np.float32(0.5)) * np.float32(
        2.0**-31
    )
    radius = np.sqrt(np.float32(-2) * quick_logarithm(fraction))
    x, y = quick_direction(np.int32(bits))
    return radius * x, radius * y


@kernel
def uniform(lane: Any, number: int) -> float:
    """For kernels: a draw from [0, 1), fixed by the lane's episode and step, and by `number`.

    Give each draw of a step its own `number`, from 0 up. None coincides with a built-in draw.
    """
    return fraction_at(draw(lane.key, lane.steps, Purpose.USER), 2 * number)


@kernel
def normal(lane: Any, number: int) -> float:
    """As `uniform`, but standard normal, and independent of it."""
    return gaussian_pair(draw(lane.key, lane.steps, Purpose.USER), 2 * number + 1)[0]


class Scrambler:
    """Shuffles arrays in the way that `scramble` fixes, or not at all for `None`."""

    def __init__(self, scramble: int | None) -> None:
        # NumPy keeps raw bit streams stable between versions, but not `Generator.permutation`.
        self.scramble = None if scramble is None else whole_number("scramble", scramble, 0)
        self._bits = None if scramble is None else np.random.PCG64(self.scramble)
        self._flaws = np.random.PCG64(self.scramble or 0).jumped()

    def fractions(self, *shape: int) -> np.ndarray:
        """Uniform on [0, 1), apart from the shuffles. `None` draws them as 0 does."""
        return (self._flaws.random_raw(shape) >> np.uint64(11)) * 2.0**-53

    def shuffled(self, rows: np.ndarray) -> np.ndarray:
        return rows if self._bits is None else rows[np.argsort(self._bits.random_raw(len(rows)))]

    def wiring(self, size: int) -> np.ndarray:
        """A matrix that reorders a vector's components and flips signs: `true = given @ wiring`."""
        if self._bits is None:
            return np.eye(size)
        order = self.shuffled(np.arange(size))
        return np.diag(np.where(self._bits.random_raw(size) & 1, -1.0, 1.0))[order]
