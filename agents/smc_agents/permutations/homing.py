"""Going to a goal view, by planning in the graph of actions."""

from typing import NamedTuple

import numpy as np

from smc_agents.core.kernels import kernel
from smc_agents.permutations.graph import MAX_DEPTH, chart

_MAX_PLACES = 1000
_FEW_LANES = 4  # too few to gain from SIMD
_MIN_SHARE = 0.25  # of the goal's sensels that a place must predict, to be considered
# Scores are log-likelihoods, in nats.
_MATCH_BONUS = 0.7  # for each sensel that a place predicts
_HOPELESS = -100.0  # no view counts for less, so most comparisons can stop early
_RULED_OUT = -1e6
_NEGLIGIBLE = -60.0  # against the likeliest place, so that rounding would lose it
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
        scores = self._evidence(self._places, readings, goals)
        if belief is not None:
            if belief.scores.shape != scores.T.shape:  # the kernels check no bounds
                raise ValueError("state must be what predict last returned for these same lanes")
            same_goal = ~starts & (belief.goals == goals).all(axis=1)
            ran = self._action_that_ran(belief, readings)
            typical = np.median(belief.scores[:, ::8], axis=1)  # for new places
            _carry(scores, belief.scores.T, self._before, ran, typical, same_goal)
        scores[0] = _RULED_OUT  # or the agent would have arrived
        likeliest, has_rivals = _rank(scores)
        # Of the actions that near the likeliest place, the one that suits the other places best.
        values = self._progress.T[likeliest]
        nears_likeliest = values > 0
        if np.count_nonzero(has_rivals):
            values[has_rivals] = np.exp(scores.T[has_rivals]) @ self._progress.T
        actions = np.where(nears_likeliest, values, -np.inf).argmax(axis=1)
        return Belief(scores.T, actions, readings, goals)

    def _action_that_ran(self, belief: Belief, readings: np.ndarray) -> np.ndarray:
        """The one chosen, unless the views show that it slipped."""
        conserved = np.diff(self._moves.starts)
        fits = self._evidence(self._moves, belief.readings, readings).T
        fits = np.where(conserved, fits / np.maximum(conserved, 1), -np.inf)
        fits[np.arange(len(fits)), belief.actions] += _SLIP_DOUBT
        return fits.argmax(axis=1)

    def _evidence(self, maps: "_Pairs", before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return _evidence(*maps, before.T.copy(), after.T.copy(), self._variance)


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
    """`[map, lane]`: how well each map explains `after` as `before`, moved.

    Readings are `[sensel, lane]`, so that all lanes are compared at once, as SIMD. Once most of
    them find a map hopeless, the others go on one by one.
    """
    lanes = before.shape[1]
    scores = np.empty((len(starts) - 1, lanes))
    for index in range(len(scores)):
        row, pair, stop = scores[index], starts[index], starts[index + 1]
        row[:] = _MATCH_BONUS * (stop - pair)
        hopeful = lanes
        while hopeful > _FEW_LANES + lanes // 8 and pair + 4 <= stop:
            a, b, c, d = sources[pair], sources[pair + 1], sources[pair + 2], sources[pair + 3]
            e, f, g, h = targets[pair], targets[pair + 1], targets[pair + 2], targets[pair + 3]
            hopeful, pair = 0, pair + 4
            for lane in range(lanes):
                score = row[lane] - _penalty(before[a, lane] - after[e, lane], variance)
                score -= _penalty(before[b, lane] - after[f, lane], variance)
                score -= _penalty(before[c, lane] - after[g, lane], variance)
                score -= _penalty(before[d, lane] - after[h, lane], variance)
                row[lane] = max(score, _HOPELESS)
                hopeful += score > _HOPELESS
        for lane in range(lanes):
            if row[lane] > _HOPELESS:
                score = row[lane]
                for rest in range(np.uint64(pair), np.uint64(stop)):
                    difference = before[sources[rest], lane] - after[targets[rest], lane]
                    score -= _penalty(difference, variance)
                    if score < _HOPELESS:
                        break
                row[lane] = max(score, _HOPELESS)
    return scores


@kernel
def _penalty(difference: float, variance: float) -> float:
    if variance:
        return 0.5 / variance * (difference * difference)
    return -_HOPELESS if difference else 0.0


@kernel
def _carry(
    scores: np.ndarray,
    old: np.ndarray,
    former_places: np.ndarray,
    actions: np.ndarray,
    typical: np.ndarray,
    same_goal: np.ndarray,
) -> None:
    """Add the old scores, `[place, lane]`, as seen from where the last action led."""
    for place in range(len(scores)):
        for lane in range(len(actions)):
            if same_goal[lane]:
                former = former_places[actions[lane], place]
                scores[place, lane] += _MEMORY * (
                    old[former, lane] if former >= 0 else typical[lane]
                )


@kernel
def _rank(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each lane's likeliest place, and whether any other counts. Shifts its score to 0."""
    places, lanes = scores.shape
    best, likeliest = scores[0].copy(), np.zeros(lanes, np.int64)
    for place in range(places):
        for lane in range(lanes):
            likeliest[lane] = place if scores[place, lane] > best[lane] else likeliest[lane]
            best[lane] = max(best[lane], scores[place, lane])
    counting = np.zeros(lanes, np.int64)
    for place in range(places):
        for lane in range(lanes):
            scores[place, lane] -= best[lane]
            counting[lane] += scores[place, lane] > _NEGLIGIBLE
    return likeliest, counting > 1
