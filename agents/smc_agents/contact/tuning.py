"""Tunes the stroke on the reward, by a natural evolution strategy with one episode per trial."""

from collections import deque

import numpy as np

_RATE, _SPREAD_RATE = 2.0, 0.15
_FULL_PACE_LANES = 64  # fewer give a noisier slope, and take shorter steps
_SETTLING = 0.25  # the last share of the practice, in which the steps shrink to nothing
_BASELINE_ROUNDS = 4


class Tuner:
    """`genes` is the mean of a normal distribution, which climbs the expected return.

    A search by rank would favour whatever suits the easiest episodes, since no two are alike.
    """

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self.genes, self._spread, self._rng = np.zeros(count), np.ones(count), rng
        self._recent: deque[np.ndarray] = deque(maxlen=_BASELINE_ROUNDS)

    def ask(self, lanes: int) -> np.ndarray:
        self._noise = self._rng.standard_normal((lanes, len(self.genes)))
        return self.genes + self._spread * self._noise

    def tell(self, returns: np.ndarray, contexts: np.ndarray, share_left: float) -> None:
        """Learn from the episodes that were last asked for."""
        # What the context explains of a return is luck, and says nothing of the stroke.
        terms = np.pad(contexts.clip(-2, 2), [(0, 0), (0, 1)], constant_values=1)
        quadratic = (terms[:, :, None] * terms[:, None]).reshape(len(terms), -1)
        self._recent.append(np.column_stack([quadratic, returns - returns.mean()]))
        recent = np.concatenate(self._recent)
        merit = returns - quadratic @ np.linalg.lstsq(recent[:, :-1], recent[:, -1])[0]
        merit = (merit - merit.mean()) / (merit.std() + 1e-12) / len(merit)

        pace = min(np.sqrt(len(merit) / _FULL_PACE_LANES), 1) * min(share_left / _SETTLING, 1)
        self.genes = self.genes + pace * _RATE * self._spread * (merit @ self._noise)
        self._spread = self._spread * np.exp(pace * _SPREAD_RATE * (merit @ (self._noise**2 - 1)))
