"""Plays test episodes. The harness counts the rewards; a learner never reports its own score."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from smc_agents.core.actions import require_actions
from smc_agents.core.fair_play import Outcome
from smc_bench.tasks.oracles import Oracle
from smc_bench.tasks.testbed import Testbed

MAX_EPISODE_STEPS = 100_000

Policy = Any  # a `Learner`, or an `Oracle`


class Step(NamedTuple):
    actions: Any
    rewards: np.ndarray
    counts: np.ndarray  # whether each lane was still in its first episode
    ends: np.ndarray  # whether that ended with this step


def steps(policy: Policy, testbed: Testbed, seed: int | list[int]) -> Iterator[Step]:
    """The reset, then each step until all lanes have ended an episode."""
    envs, observations = testbed.envs, testbed.reset(seed)
    playing, ended = np.ones(envs.num_envs, bool), np.zeros(envs.num_envs, bool)
    state, starts = None, playing.copy()
    yield Step(None, np.zeros(envs.num_envs), ~playing, ~playing)
    for _ in range(MAX_EPISODE_STEPS):
        if isinstance(policy, Oracle):  # the one place where ground truth reaches a policy
            actions = policy.actions(testbed, observations)
        else:
            actions, state = policy.predict(
                observations, state=state, episode_start=starts, deterministic=True
            )
        require_actions(envs.single_action_space, actions, envs.num_envs)
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        starts, ended = ended, terminated | truncated
        yield Step(actions, rewards, playing, playing & ended)
        playing = playing & ~ended
        if not playing.any():
            return
    raise ValueError(f"an episode passed {MAX_EPISODE_STEPS:,} steps; give the env a time limit")


def play(
    policy: Policy, testbed: Testbed, seed: int | list[int], truths: Iterable[str] = ()
) -> Outcome:
    """One episode in each lane. `truths` names per-lane attributes of the truth to note."""
    lanes = testbed.envs.num_envs
    returns, lengths, actions = np.zeros(lanes), np.zeros(lanes, int), []
    noted = {name: np.zeros(lanes) for name in truths}
    for step in steps(policy, testbed, seed):
        returns += np.where(step.counts, step.rewards, 0)
        lengths += step.counts
        actions.append(step.actions)
        for name, values in noted.items():
            if step.ends.any():
                values[step.ends] = testbed.read(attrgetter(name))[step.ends]
    return Outcome(returns, lengths, noted, actions[1:])
