"""Going to a goal view, by planning in the graph of actions."""

from typing import NamedTuple

import numpy as np

from smc_agents.core.kernels import kernel
from smc_agents.permutations.graph import MAX_DEPTH, chart

_MAX_PLACES = 1000
_MIN_SHARE = 0.25  # of the goal's sensels that a place must predict, to be considered
# Scores are log-likelihoods, in nats.
_MATCH_BONUS = 0.7  # for each sensel that a place predicts
_HOPELESS = -100.0  # no view counts for less, so most comparisons can stop early
_RULED_OUT = -1e6
_MEMORY = 0.9  # how much of the old scores each step keeps
_SLIP_DOUBT = 0.2  # per sensel, by which another action must fit better than the one chosen


class Belief(NamedTuple):
    """What the agent carries from step to step, a row per lane."""

    scores: np.ndarray  # [lane, place]: how likely the goal is there
    actions: np.ndarray
    readings: np.ndarray
    goals: np.ndarray


class Navigator:
    """Places are the graph's nodes, seen from wherever the agent stands.

    Each predicts a part of the view from there. At every step the agent compares those parts
    with the goal, adds what it believed before, and moves towards the likely places. `variance`
    is that of the difference between two readings of one spot; at 0, only equality counts.
    """

    def __init__(self, successors: np.ndarray, goal_sensels: slice, variance: float) -> None:
        self._variance = variance
        goal_size = goal_sensels.stop - goal_sensels.start
        atlas = chart(successors, MAX_DEPTH, _MAX_PLACES, max(2, int(_MIN_SHARE * goal_size)))
        in_goal = (atlas.maps >= goal_sensels.start) & (atlas.maps < goal_sensels.stop)
        self._places = _Pairs.of(np.where(in_goal, atlas.maps - goal_sensels.start, -1))
        self._moves = _Pairs.of(successors)

        self._before = atlas.after_each_action()  # [action, place]: what the place was called
        distances = np.array([len(path) for path in atlas.paths])
        self._progress = np.full(self._before.shape, -1.0)  # [action, place]: steps gained
        for action, places in enumerate(self._before):
            kept = np.flatnonzero(places >= 0)
            self._progress[action, places[kept]] = distances[places[kept]] - distances[kept]

    def step(
        self, readings: np.ndarray, goals: np.ndarray, belief: Belief | None, starts: np.ndarray
    ) -> Belief:
        scores = _evidence(*self._places, readings, goals, self._variance)
        if belief is not None:
            same_goal = ~starts & (belief.goals == goals).all(axis=1)
            scores[same_goal] += _MEMORY * self._carried(belief, readings)[same_goal]
        scores[:, 0] = _RULED_OUT  # or the agent would have arrived
        scores -= scores.max(axis=1, keepdims=True)
        # Of the actions that near the likeliest place, the one that suits the other places best.
        nears_likeliest = self._progress.T[scores.argmax(axis=1)] > 0
        values = np.where(nears_likeliest, np.exp(scores) @ self._progress.T, -np.inf)
        return Belief(scores, values.argmax(axis=1), readings, goals)

    def _carried(self, belief: Belief, readings: np.ndarray) -> np.ndarray:
        """The old scores, seen from where the last action led. The views show if it slipped."""
        conserved = np.diff(self._moves.starts)
        fits = _evidence(*self._moves, belief.readings, readings, self._variance)
        fits = np.where(conserved, fits / np.maximum(conserved, 1), -np.inf)
        fits[np.arange(len(fits)), belief.actions] += _SLIP_DOUBT
        sources = self._before[fits.argmax(axis=1)]
        carried = np.take_along_axis(belief.scores, sources, axis=1)
        typical = np.median(belief.scores[:, ::8], axis=1, keepdims=True)  # for new places
        return np.where(sources >= 0, carried, typical)


class _Pairs(NamedTuple):
    """The known entries of many maps, end to end."""

    starts: np.ndarray
    sources: np.ndarray
    targets: np.ndarray

    @staticmethod
    def of(maps: np.ndarray) -> "_Pairs":
        known = maps >= 0
        starts = np.append(0, known.sum(axis=1).cumsum())
        return _Pairs(starts, known.nonzero()[1].astype(np.uint32), maps[known].astype(np.uint32))


@kernel
def _evidence(
    starts: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    variance: float,
) -> np.ndarray:
    """`[lane, map]`: how well each map explains `after` as `before`, moved."""
    scores = np.empty((len(before), len(starts) - 1))
    weight = 0.5 / variance if variance else -_HOPELESS
    for lane in range(len(before)):
        for index in range(len(starts) - 1):
            score = _MATCH_BONUS * (starts[index + 1] - starts[index])
            for pair in range(np.uint64(starts[index]), np.uint64(starts[index + 1])):
                difference = before[lane, sources[pair]] - after[lane, targets[pair]]
                score -= weight * (difference * difference if variance else difference != 0)
                if score < _HOPELESS:
                    break
            scores[lane, index] = max(score, _HOPELESS)
    return scores
