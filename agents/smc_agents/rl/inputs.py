"""What a Stable-Baselines3 policy is shown, and how its outputs are read."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from smc_agents.core.batches import Batch, batch_size, map_arrays

_CONTRAST_FLOOR = 0.01  # keeps flat views from blowing up

Past = dict[str, np.ndarray]  # a row per lane, all zero when its episode starts


class Inputs:
    """The keywords are `SB3Learner`'s. The caller keeps each lane's `Past`, from `blank` on."""

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        *,
        standardise: bool = False,
        normalise: bool = False,
        history: Sequence[int] = (),
        trends: Sequence[float] = (),
        cue: Sequence[float] | None = None,
        cued_trends: Sequence[float] = (),
        clock: Sequence[int] = (),
        action_rate: float | None = None,
        action_smoothing: float = 0.0,
    ) -> None:
        if action_rate and not isinstance(action_space, spaces.Box):
            raise ValueError(f"action_rate needs continuous actions; got {action_space}")
        self._observation_space, self._action_space = observation_space, action_space
        self._standardise, self._lags = standardise, np.array(history, int) - 1
        self._rates, self._cue = np.array([*trends, *cued_trends], np.float32), cue
        self._is_cued = np.arange(len(self._rates)) >= len(trends)
        self._clock = _bumps(clock) if clock else None
        self._action_rate, self._smoothing = action_rate, action_smoothing
        self._is_plain = not (standardise or normalise or history or clock or len(self._rates))

        self.action_space, self._first_action = _from_zero(action_space)
        self.space, self._first_observation = _from_zero(observation_space)
        if not self._is_plain:
            self._sensels = spaces.flatdim(observation_space)
            if cue and cue[0] not in range(self._sensels):
                raise ValueError(f"cue's index must be 0 to {self._sensels - 1}; got {cue[0]:g}")
            shape = self._features(np.zeros((1, self._sensels)), self.blank(1)).shape[1:]
            self.space = spaces.Box(-np.inf, np.inf, shape, np.float32)

    def blank(self, lanes: int) -> Past:
        shapes: dict[str, tuple[int, ...]] = {}
        if len(self._lags):
            step_size = self._sensels + spaces.flatdim(self._action_space)
            shapes["steps"] = (self._lags.max() + 1, step_size)
        if len(self._rates) or self._clock is not None:
            shapes["age"] = ()
        if len(self._rates):
            shapes["averages"] = (len(self._rates), self._sensels)
        if self._cue:
            shapes["since_cue"] = ()
        if self._smoothing:
            shapes["speed"] = (spaces.flatdim(self._action_space),)
        return {name: np.zeros((lanes, *shape), np.float32) for name, shape in shapes.items()}

    def shown(self, observations: Batch, past: Past) -> Batch:
        if self._is_plain:
            return map_arrays(_shifted, observations, self._first_observation)
        return self._features(self._present(observations), past)

    def sent(self, outputs: Batch, observations: Batch, past: Past) -> tuple[Batch, Past]:
        """The actions that the policy's outputs stand for, and the past once they are taken."""
        later = dict(past)
        if self._action_rate:
            space: Any = self._action_space
            speed = outputs.reshape(len(outputs), -1)
            if self._smoothing:
                speed = self._smoothing * past["speed"] + (1 - self._smoothing) * speed
                later["speed"] = speed
            moved = past["steps"][:, 0, self._sensels :] + self._action_rate * speed
            actions = np.clip(moved.reshape(outputs.shape), space.low, space.high)
        else:
            actions = _shifted(outputs, -self._first_action)
        if not past:
            return actions, past

        present = self._present(observations)
        if "steps" in past:
            step = np.hstack([present, flat(self._action_space, actions)])
            later["steps"] = np.concatenate([step[:, None], past["steps"][:, :-1]], axis=1)
        if "age" in past:
            later["age"] = past["age"] + 1
        if "averages" in past:
            kept = 1 - self._rates
            if self._cue:
                later["since_cue"] = self._since_cue(present, past)
                kept = np.where(self._is_cued & (later["since_cue"][:, None] > 0), 1, kept)
            later["averages"] = present[:, None] - kept[..., None] * self._trends(present, past)
        return actions, later

    @staticmethod
    def forgotten(past: Past, starts: np.ndarray) -> Past:
        if not starts.any():
            return past
        return {name: np.where(starts, 0, values.T).T for name, values in past.items()}

    def _present(self, observations: Batch) -> np.ndarray:
        values = flat(self._observation_space, observations)
        return standardised(values) if self._standardise else values

    def _features(self, present: np.ndarray, past: Past) -> np.ndarray:
        parts = [present]
        if "steps" in past:
            parts.append(past["steps"][:, self._lags])
        if "speed" in past:
            parts.append(past["speed"])
        if "averages" in past:
            parts.append(self._trends(present, past))
        if self._cue:
            since = self._since_cue(present, past)
            parts += [since == 0, since]
        if self._clock is not None:
            parts.append(self._clock.take(past["age"].astype(int), axis=0, mode="clip"))
        if len(parts) == 1:
            return present
        return np.hstack([part.reshape(len(present), -1) for part in parts])

    def _trends(self, present: np.ndarray, past: Past) -> np.ndarray:
        """`[lane, rate, value]`. Each average starts at the episode's first observation."""
        trends = present[:, None] - past["averages"]
        trends[past["age"] == 0] = 0
        return trends

    def _since_cue(self, present: np.ndarray, past: Past) -> np.ndarray:
        index, level = self._cue or ()
        return (past["since_cue"] + 1) * (present[:, int(index)] <= level)


def flat(space: spaces.Space, batch: Batch) -> np.ndarray:
    """`gymnasium.spaces.flatten`, for a batch at once."""
    if isinstance(space, spaces.Dict):
        return np.hstack([flat(part, batch[key]) for key, part in space.items()])
    if isinstance(space, spaces.Discrete):
        return np.eye(space.n, dtype=np.float32)[batch - space.start]
    if isinstance(space, spaces.Box):
        return np.asarray(batch, np.float32).reshape(batch_size(batch), -1)
    raise ValueError(f"preprocessing needs Box, Discrete or Dict spaces; got {space}")


def standardised(values: np.ndarray) -> np.ndarray:
    """Each row with zero mean and unit contrast."""
    values = values - values.mean(axis=1, keepdims=True)
    variance = np.einsum("ij,ij->i", values, values) / values.shape[1]
    values /= np.sqrt(variance)[:, None] + _CONTRAST_FLOOR
    return values


def _bumps(marks: Sequence[int]) -> np.ndarray:
    """`[step, mark]`: 1 at the mark, and falling to 0 at its neighbours."""
    steps = np.arange(marks[-1] + 1)
    return np.array([np.interp(steps, marks, peak) for peak in np.eye(len(marks))], np.float32).T


def _from_zero(space: spaces.Space) -> tuple[spaces.Space, Batch]:
    """The space as SB3 assumes it, with labels that start at 0, and where they really start."""
    if isinstance(space, spaces.Dict):
        parts = {key: _from_zero(part) for key, part in space.items()}
        shifted = spaces.Dict([(key, part) for key, (part, _) in parts.items()])
        return shifted, {key: start for key, (_, start) in parts.items()}
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n), int(space.start)
    if isinstance(space, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(space.nvec), space.start.astype(int)
    return copy.deepcopy(space), 0


def _shifted(labels: np.ndarray, start: Any) -> np.ndarray:
    return labels - start if np.any(start) else labels
