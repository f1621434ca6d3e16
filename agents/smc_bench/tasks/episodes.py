"""Plays test episodes. The harness counts the rewards; a learner never reports its own score."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import VectorEnv

MAX_EPISODE_STEPS = 100_000

Policy = Any  # a `Learner`, or an `Oracle`


class Oracle:
    """Acts on the ground truth. It is no learner: it shows what a task allows."""

    def actions(self, envs: Any) -> np.ndarray:
        return envs.unwrapped.truth.best_actions()


class Step(NamedTuple):
    observations: Any  # after the step
    rewards: np.ndarray
    counts: np.ndarray  # whether each lane was still in its first episode
    state: Any


class Outcome(NamedTuple):
    returns: np.ndarray
    lengths: np.ndarray


def steps(
    policy: Policy, envs: VectorEnv, seed: int, options: dict[str, Any] | None = None
) -> Iterator[Step]:
    """The reset, then each step until all lanes of next-step `envs` have ended an episode."""
    observations, _ = envs.reset(seed=seed, options=options)
    playing, ended = np.ones(envs.num_envs, bool), np.zeros(envs.num_envs, bool)
    state, starts = None, playing.copy()
    yield Step(observations, np.zeros(envs.num_envs), ~playing, state)
    for _ in range(MAX_EPISODE_STEPS):
        if isinstance(policy, Oracle):
            actions = policy.actions(envs)
        else:
            actions, state = policy.predict(
                observations, state=state, episode_start=starts, deterministic=True
            )
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        yield Step(observations, rewards, playing, state)
        starts, ended = ended, terminated | truncated
        playing = playing & ~ended
        if not playing.any():
            return
    raise ValueError(f"an episode passed {MAX_EPISODE_STEPS:,} steps; give the env a time limit")


def play(
    policy: Policy, envs: VectorEnv, seed: int, options: dict[str, Any] | None = None
) -> Outcome:
    returns, lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
    for step in steps(policy, envs, seed, options):
        returns += np.where(step.counts, step.rewards, 0)
        lengths += step.counts
    return Outcome(returns, lengths)
