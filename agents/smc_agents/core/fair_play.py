"""Test episodes run side by side for speed. A policy must not learn from them meanwhile."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr
from tqdm import tqdm

from smc_agents.core.batches import arrays_in, map_arrays, rows
from smc_agents.core.isolation import isolated

_FALSE_ALARM = 1e-3

Policy = Any


class Outcome(NamedTuple):
    returns: np.ndarray
    lengths: np.ndarray
    truths: dict[str, np.ndarray]  # what each lane's truth said as its episode ended
    actions: list[Any]  # a batch per step


def play_fairly(
    policy: Policy, play: Callable[[Policy, list[int]], Outcome], count: int, seed: int
) -> Outcome:
    """Play `count` episodes. Raises if the policy gains from the other episodes.

    `play(policy, episodes)` plays the episodes with those numbers side by side.
    """

    def perform(player: Policy, episodes: list[int], chance: int = seed) -> Outcome:
        with isolated(chance):
            return play(player, episodes)

    everything = list(range(count))
    if count == 1 or type(policy).__module__.startswith(("smc_agents.", "smc_bench.")):
        return perform(policy, everything)
    untouched = _copy(policy)
    together = perform(policy, everything)

    # With the same draws, a lane acts the same whatever the other lanes show.
    lane = int(together.lengths.argmax())
    if _acts_alike(together, perform(_Lockstep(_copy(untouched), lane), [lane] * count), lane):
        return together
    # That can also be how it draws by chance. Alone, an episode is fair in either case.
    progress = tqdm(everything, "Episodes one by one", delay=2, leave=False)
    each = [perform(_copy(untouched), [episode], seed + 1 + episode) for episode in progress]
    parts = ((one.returns, one.lengths, one.truths) for one in each)
    returns, lengths, noted = map_arrays(lambda *lanes: np.hstack(lanes), *parts)
    alone = Outcome(returns, lengths, noted, [])
    if _is_significant(together.returns - alone.returns):
        raise ValueError(
            f"{type(policy).__name__} learns on the test: episodes earn "
            f"{together.returns.mean():.3g} side by side, but {alone.returns.mean():.3g} one by "
            "one. predict may remember only its own episode; do the learning in learn(world)"
        )
    return alone


class _Lockstep(NamedTuple):
    """All lanes take one lane's actions, so in one episode the others show nothing new."""

    policy: Policy
    lane: int

    def predict(self, observations: Any, **keywords: Any) -> tuple[Any, Any]:
        actions, state = self.policy.predict(observations, **keywords)
        lanes = np.full(len(keywords["episode_start"]), self.lane)
        return rows(map_arrays(np.asarray, actions), lanes), state


def _copy(policy: Policy) -> Policy:
    try:
        return copy.deepcopy(policy)
    except Exception:  # then whatever it learned on the test shows as a difference, too
        return policy


def _acts_alike(first: Outcome, second: Outcome, lane: int) -> bool:
    def course(outcome: Outcome) -> list[Any]:
        return arrays_in(tuple(rows(batch, lane) for batch in outcome.actions))

    one, other = course(first), course(second)
    return len(one) == len(other) and all(map(np.allclose, one, other))


def _is_significant(differences: np.ndarray) -> bool:
    """Student's paired test. A difference within rounding is none."""
    mean, count = abs(differences.mean()), len(differences)
    error = max(differences.std(ddof=1) / np.sqrt(count), 1e-4)
    return 2 * stdtr(count - 1, -mean / error) < _FALSE_ALARM
