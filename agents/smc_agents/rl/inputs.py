"""What a Stable-Baselines3 policy is shown, and how its outputs are read."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from smc_agents.core.arguments import whole_number
from smc_agents.core.batches import Batch, batch_size

_CONTRAST_FLOOR = 0.01  # keeps flat views from blowing up


class Inputs:
    """`history` lists how many steps back each remembered observation and action lies."""

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        standardise: bool,
        history: Sequence[int],
        action_rate: float | None,
    ) -> None:
        if action_rate and not (history and isinstance(action_space, spaces.Box)):
            raise ValueError("action_rate needs continuous actions, and a history that shows them")
        self._observation_space, self.action_space = observation_space, action_space
        self._standardise, self._action_rate = standardise, action_rate
        self._lags = np.array([whole_number("history", lag, 1) - 1 for lag in history], int)
        self._is_plain = not standardise and not history
        self.space = observation_space
        if not self._is_plain:
            sensels = spaces.flatdim(observation_space)
            self._step_size = sensels + spaces.flatdim(action_space)
            size = sensels + len(history) * self._step_size
            self.space = spaces.Box(-np.inf, np.inf, (size,), np.float32)

    def shown(self, observations: Batch, past: np.ndarray | None) -> Batch:
        if self._is_plain:
            return observations
        present = self._present(observations)
        if not len(self._lags):
            return present
        past = self._blank(len(present)) if past is None else past
        return np.hstack([present, past[:, self._lags].reshape(len(present), -1)])

    def sent(self, outputs: Batch, past: np.ndarray | None) -> Batch:
        """The actions that the policy's outputs stand for."""
        space = self.action_space
        if not (self._action_rate and isinstance(space, spaces.Box)):
            return outputs
        last = 0 if past is None else past[:, 0, -space.low.size :].reshape(outputs.shape)
        return np.clip(last + self._action_rate * outputs, space.low, space.high)

    def remembered(
        self, past: np.ndarray | None, observations: Batch, actions: Batch
    ) -> np.ndarray | None:
        """The past, `[lane, steps back, value]`, one step later."""
        if not len(self._lags):
            return None
        step = np.hstack([self._present(observations), _flat(self.action_space, actions)])
        past = self._blank(len(step)) if past is None else past
        return np.concatenate([step[:, None], past[:, :-1]], axis=1)

    @staticmethod
    def forgotten(past: np.ndarray | None, starts: np.ndarray) -> np.ndarray | None:
        return past if past is None or not starts.any() else past * ~starts[:, None, None]

    def _blank(self, lanes: int) -> np.ndarray:
        return np.zeros((lanes, self._lags.max() + 1, self._step_size), np.float32)

    def _present(self, observations: Batch) -> np.ndarray:
        values = _flat(self._observation_space, observations)
        if self._standardise:
            values = values - values.mean(axis=1, keepdims=True)
            variance = np.einsum("ij,ij->i", values, values) / values.shape[1]
            values /= np.sqrt(variance)[:, None] + _CONTRAST_FLOOR
        return values


def _flat(space: spaces.Space, batch: Batch) -> np.ndarray:
    """`gymnasium.spaces.flatten`, for a batch at once."""
    if isinstance(space, spaces.Dict):
        return np.hstack([_flat(part, batch[key]) for key, part in space.items()])
    if isinstance(space, spaces.Discrete):
        return np.eye(space.n, dtype=np.float32)[batch - space.start]
    if isinstance(space, spaces.Box):
        return np.asarray(batch, np.float32).reshape(batch_size(batch), -1)
    raise ValueError(f"standardise and history need Box, Discrete or Dict spaces; got {space}")
