"""Fits `touch = f(posture, context)`, where each episode's context is a few free numbers.

`f` is a network with one layer of units that fire at `x / sqrt(1 + x²)`. Its weights are one array
with a row per unit: a weight for each joint and each number of the context, a bias, and the
unit's weight in the output.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from smc_agents.contact.stroke import FAINTEST_TOUCH

_UNITS = 24
_SAMPLES_PER_EPISODE, _MIN_SAMPLES = 24, 4
_DECAY = 1e-4  # of weights and contexts
_MAX_DAMPING = 1e6


class Touches(NamedTuple):
    """Moments `[episode, moment, ...]`, of which only the felt ones count."""

    postures: np.ndarray
    touch: np.ndarray
    contexts: np.ndarray  # [episode, number]

    @property
    def felt(self) -> np.ndarray:
        return self.touch > FAINTEST_TOUCH

    def sample(self, rng: np.random.Generator) -> "Touches":
        """A fixed number of moments, felt ones first, from each episode that has enough."""
        kept = np.flatnonzero(self.felt.sum(axis=1) >= _MIN_SAMPLES)
        order = np.argsort(rng.random(self.touch.shape) - self.felt, axis=1)[kept]
        at = kept[:, None], order.take(range(_SAMPLES_PER_EPISODE), axis=1, mode="wrap")
        return Touches(self.postures[at], self.touch[at], self.contexts[kept])

    def join(self, other: "Touches") -> "Touches":
        return Touches(*map(np.concatenate, zip(self, other, strict=True)))

    def rows(self, index: slice) -> "Touches":
        return Touches(*(part[index] for part in self))


def new_weights(joints: int, size: int, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(0, [1] * joints + [0.03] * size + [1, 0.1], (_UNITS, joints + size + 2))


def guess_contexts(postures: np.ndarray, touch: np.ndarray, size: int) -> np.ndarray:
    """Contexts of unit variance for whole episodes. From random ones, `fit` often gets stuck.

    How touch changes from step to step gives its shape in an average episode. Each episode
    departs from that shape by some slope and offset, whose principal components are the guess.
    """
    felt = touch > FAINTEST_TOUCH
    terms = np.dstack([postures, np.ones(felt.shape)]) * felt[..., None]
    products = list(combinations_with_replacement(range(terms.shape[2]), 4))
    quartic = terms[felt][:, products].prod(axis=2)
    lasting = (np.diff(np.argwhere(felt), axis=0) == (0, 1)).all(axis=1)
    shape = np.linalg.lstsq(np.diff(quartic, axis=0)[lasting], np.diff(touch[felt])[lasting])[0]
    departures = np.zeros(felt.shape)
    departures[felt] = touch[felt] - quartic @ shape
    departures -= departures[felt].mean()
    moments = terms.mT @ terms + 0.05 * np.eye(terms.shape[2])
    trends = np.linalg.solve(moments, terms.mT @ departures[..., None])[..., 0]
    trends = trends @ np.linalg.cholesky(moments.mean(axis=0))
    components = np.linalg.svd(trends - trends.mean(axis=0), full_matrices=False)[0]
    return components[:, :size] * np.sqrt(len(felt))


def fit(weights: np.ndarray, touches: Touches, iterations: int) -> tuple[np.ndarray, Touches]:
    """Levenberg-Marquardt, on the weights and all the contexts together."""
    best, damping = _Fit(weights, touches), 1.0
    for _ in range(iterations):
        step = best.linearised()
        while damping < _MAX_DAMPING:
            tried = step(damping)
            if tried.loss < best.loss:
                best, damping = tried, damping / 3
                break
            damping *= 4

    # Any affine map of the contexts fits as well. Take the one that keeps their old meaning.
    ones = np.ones((len(touches.contexts), 1))
    old, new = np.hstack([touches.contexts, ones]), np.hstack([best.touches.contexts, ones])
    to_old = np.linalg.lstsq(new, old)[0]
    weights, by_context = best.weights.copy(), slice(touches.postures.shape[2], -1)
    weights[:, by_context] = weights[:, by_context] @ np.linalg.pinv(to_old).T
    return weights, touches._replace(contexts=new @ to_old[:, :-1])


class _Fit:
    def __init__(self, weights: np.ndarray, touches: Touches) -> None:
        self.weights, self.touches = weights, touches
        postures, touch, contexts = touches
        repeated = np.repeat(contexts[:, None], touch.shape[1], axis=1)
        self._inputs = np.dstack([postures, repeated, np.ones(touch.shape)])
        drive = self._inputs @ weights[:, :-1].T
        self._shrink = touches.felt[..., None] / np.sqrt(1 + drive**2)
        self._firing = drive * self._shrink
        self._errors = touch * touches.felt - self._firing @ weights[:, -1]
        self.loss = (self._errors**2).sum() + _DECAY * ((weights**2).sum() + (contexts**2).sum())

    def linearised(self) -> Callable[[float], "_Fit"]:
        """A function from the damping to the fit after one step."""
        weights, errors, (postures, _, contexts) = self.weights, self._errors, self.touches
        slopes = self._shrink * self._shrink * self._shrink * weights[:, -1]
        by_weight = np.empty((*errors.shape, *weights.shape))
        np.multiply(slopes[..., None], self._inputs[:, :, None], out=by_weight[..., :-1])
        by_weight[..., -1] = self._firing
        flat = by_weight.reshape(-1, weights.size)
        by_context = (slopes @ weights[:, postures.shape[2] : -2]).mT
        shared, own = flat.T @ flat, by_context @ by_context.mT
        crossed = by_context @ flat.reshape(*errors.shape, -1)
        weight_pull = errors.ravel() @ flat - _DECAY * weights.ravel()
        context_pull = by_context @ errors[..., None] - _DECAY * contexts[..., None]

        def step(damping: float) -> _Fit:
            # A context bears on its own episode alone, so all are eliminated first (Schur).
            inverse = np.linalg.inv(own + (_DECAY + damping) * np.eye(own.shape[1]))
            solved = (inverse @ crossed).reshape(-1, weights.size)
            reduced = shared - crossed.reshape(-1, weights.size).T @ solved
            reduced += (_DECAY + damping) * np.eye(weights.size)
            change = np.linalg.solve(reduced, weight_pull - context_pull.ravel() @ solved)
            moves = (inverse @ (context_pull - (crossed @ change)[..., None]))[..., 0]
            moved = self.touches._replace(contexts=contexts + moves)
            return _Fit(weights + change.reshape(weights.shape), moved)

        return step
