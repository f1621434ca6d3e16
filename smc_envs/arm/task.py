"""The arm's simulation: it sets up trials, drives an engine, and reads the sensors."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypedDict

import numpy as np
from gymnasium import spaces

from smc_envs.arm.body import JOINT_RANGE, STEP_SECONDS, fingertip
from smc_envs.arm.fast_engine import FastEngine
from smc_envs.arm.trial import (
    BLACKOUT_START,
    REWARDS,
    TRIAL_FIELDS,
    TRIAL_STEPS,
    begin_trial,
    judge_step,
)
from smc_envs.core.actions import BoxActions
from smc_envs.core.chance import Purpose, Scrambler, draw, draw_below, draw_fraction, gaussian_pair
from smc_envs.core.checks import known_names, one_of, real_number, whole_number
from smc_envs.core.kernels import kernel
from smc_envs.core.simulation import Lane, Simulation, begin_episode, make_lanes

PAPER_DISTANCES = (0.44, 0.56)
PAPER_TILTS = (-15.0, -7.5, 0.0, 7.5, 15.0)
MIN_SUBSTEPS, MAX_SUBSTEPS = 5, 1000
# In units of 120°. The joints have no stops, and resonant targets swing the elbow to 3.3.
JOINT_BOUND = 4.0

Blackout = float | Sequence[float] | None


def _blackout_steps(seconds: Blackout) -> tuple[float, float]:
    """As the lane's field `blackout` holds them."""
    if seconds is None:
        return math.inf, math.nan
    if not isinstance(seconds, list | tuple | np.ndarray):
        return round(real_number("blackout", seconds, 0) / STEP_SECONDS, 6), math.nan
    if np.array(seconds, object).shape == (2,):
        first, last = (_blackout_steps(real_number("blackout", end, 0))[0] for end in seconds)
        if math.ceil(first) <= last < TRIAL_STEPS:
            return math.ceil(first), math.floor(last)
    raise ValueError(
        "a range for blackout must be (first, last), in seconds below 12, and hold a whole step "
        f"of {STEP_SECONDS} s; got {seconds!r}"
    )


def _reward_number(reward: str) -> int:
    return REWARDS.index(one_of("reward", reward, REWARDS))


# Each reset option: the lane's field that it sets, and how its value is read.
_OPTIONS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "distance": ("distance", lambda metres: real_number("distance", metres, 0, 2)),
    "tilt": ("tilt", lambda degrees: real_number("tilt", degrees, -180, 180)),
    "blackout": ("blackout", _blackout_steps),
    "reward": ("paid", _reward_number),
}


def _engine(physics: str, num_envs: int, substeps: int) -> Any:
    if one_of("physics", physics, ["pymunk", "fast"]) == "fast":
        return FastEngine(num_envs, substeps)
    from smc_envs.arm.pymunk_engine import PymunkEngine  # only this engine needs pymunk's C layer

    return PymunkEngine(num_envs, substeps)


class ArmKeywords(TypedDict, total=False):
    surfaces: str
    physics: str
    substeps: int
    sensor_noise: float
    blackout: Blackout
    reward: str
    scramble: int | None


class Arm(Simulation):
    episode_steps = TRIAL_STEPS

    def __init__(
        self,
        num_envs: int,
        surfaces: str = "paper",
        physics: str = "pymunk",
        substeps: int = 10,
        sensor_noise: float = 0.0,
        blackout: Blackout = BLACKOUT_START * STEP_SECONDS,
        reward: str = "fitness",
        scramble: int | None = None,
    ) -> None:
        self._paper_surfaces = one_of("surfaces", surfaces, ["paper", "random"]) == "paper"
        self._sensor_noise = real_number("sensor_noise", sensor_noise, 0)
        self._aids = {
            "blackout": np.array(_blackout_steps(blackout)),
            "paid": np.array(_reward_number(reward)),
        }
        scrambler = Scrambler(scramble)
        self.body = {"scramble": scrambler.scramble}
        self.wiring = scrambler.wiring(2)
        substeps = whole_number("substeps", substeps, MIN_SUBSTEPS, MAX_SUBSTEPS)
        self._engine = _engine(physics, num_envs, substeps)
        self.lanes = make_lanes(num_envs, **TRIAL_FIELDS)
        self.angles = np.zeros((num_envs, 2))
        self._targets = np.zeros((num_envs, 2))
        self._is_scrambled = scramble is not None
        self.actions = BoxActions(2)
        self.observation_space = spaces.Box(
            np.array([0, -JOINT_BOUND, -JOINT_BOUND], np.float32),
            np.array([1, JOINT_BOUND, JOINT_BOUND], np.float32),
        )

    def settings(self, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        known_names("reset option", options, _OPTIONS)
        settings = {}
        for name, value in options.items():
            field, read = _OPTIONS[name]
            values = np.asarray(value)
            if name == "blackout" and values.shape in {(2,), (len(self.lanes), 2)} - {
                self.lanes.shape
            }:
                ranges = [read(pair) for pair in values.reshape(-1, 2).tolist()]
                settings[field] = np.array(ranges)
                continue
            if values.shape not in [(), self.lanes.shape]:
                raise ValueError(
                    f"{name} must be one value or {len(self.lanes)}; got shape {values.shape}"
                )
            given = values.ravel().tolist()
            meanings = {each: read(each) for each in set(given)}
            settings[field] = np.array([meanings[each] for each in given])
        return settings

    def reset(self, mask: np.ndarray, **settings: np.ndarray) -> None:
        _draw_surfaces(self.lanes, mask, self._paper_surfaces)
        for field, values in (self._aids | settings).items():
            held = self.lanes[field]
            np.copyto(held, values, where=mask if held.ndim == 1 else mask[:, None])
        _begin_trials(self.lanes, mask)
        self.angles[mask] = self._targets[mask] = 0
        self._engine.reset(mask)

    def step(self, actions: np.ndarray) -> None:
        targets = (actions.dot(self.wiring) if self._is_scrambled else actions) * JOINT_RANGE
        self._engine.step(self._targets, targets, self.angles)
        self._targets = targets
        _judge(self.lanes, self.angles)

    def sense(self) -> np.ndarray:
        readings = np.empty((len(self.lanes), 3), np.float32)
        _sense(self.lanes, self.angles, self.wiring, self._sensor_noise, readings)
        return readings

    def alone(self, lane: int) -> Self:
        view = super().alone(lane)
        view.angles = self.angles[lane : lane + 1]
        return view


@kernel
def _draw_surfaces(lanes: np.ndarray, mask: np.ndarray, paper: bool) -> None:
    for index, lane in enumerate(lanes):
        if mask[index]:
            begin_episode(lane)
            lane.distance = _draw_value(lane, Purpose.DISTANCE, PAPER_DISTANCES, paper)
            lane.tilt = _draw_value(lane, Purpose.TILT, PAPER_TILTS, paper)


@kernel
def _draw_value(lane: Lane, purpose: Purpose, values: tuple[float, ...], exact: bool) -> float:
    """One of `values`, or any number in their range."""
    if exact:
        return values[draw_below(lane.key, 0, purpose, len(values))]
    return values[0] + (values[-1] - values[0]) * draw_fraction(lane.key, 0, purpose)


@kernel
def _begin_trials(lanes: np.ndarray, mask: np.ndarray) -> None:
    for index, lane in enumerate(lanes):
        if mask[index]:
            begin_trial(lane)


@kernel
def _judge(lanes: np.ndarray, angles: np.ndarray) -> None:
    joints, tips = angles.ravel(), np.empty((4, len(lanes)))
    for index in range(len(lanes)):  # on its own, this loop compiles to SIMD
        tip, pointing = fingertip(joints[2 * index], joints[2 * index + 1])
        tips[0, index], tips[1, index], tips[2, index], tips[3, index] = tip + pointing
    for index, lane in enumerate(lanes):
        judge_step(lane, (tips[0, index], tips[1, index]), (tips[2, index], tips[3, index]))


@kernel
def _sense(
    lanes: np.ndarray, angles: np.ndarray, wiring: np.ndarray, noise: float, readings: np.ndarray
) -> None:
    swapped, signs = wiring[0, 0] == 0, (wiring[0, 0] + wiring[0, 1], wiring[1, 0] + wiring[1, 1])
    for index, lane in enumerate(lanes):
        touch = lane.touch
        shoulder, elbow = angles[index, 0] * (1 / JOINT_RANGE), angles[index, 1] * (1 / JOINT_RANGE)
        if noise:
            seed = draw(lane.key, lane.steps, Purpose.NOISE)
            joint_errors = gaussian_pair(seed, 1)
            touch = min(max(touch + noise * gaussian_pair(seed, 0)[0], 0.0), 1.0)
            shoulder = min(max(shoulder + noise * joint_errors[0], -JOINT_BOUND), JOINT_BOUND)
            elbow = min(max(elbow + noise * joint_errors[1], -JOINT_BOUND), JOINT_BOUND)
        readings[index, 0] = touch if lane.steps < lane.blackout_step else 0.0
        first, second = (elbow, shoulder) if swapped else (shoulder, elbow)
        readings[index, 1], readings[index, 2] = signs[0] * first, signs[1] * second
