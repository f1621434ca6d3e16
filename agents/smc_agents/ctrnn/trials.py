"""Runs a population of networks through the same trials, as one batch of a `World`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from smc_agents.core.world import World
from smc_agents.ctrnn.network import Networks


class Trials(NamedTuple):
    seeds: np.ndarray
    options: dict[str, np.ndarray]  # reset options, a value per trial


def draw_trials(
    trials: int | Sequence[Mapping[str, Any]], jitter: Mapping[str, float], rng: np.random.Generator
) -> Trials:
    if isinstance(trials, int):
        return Trials(rng.integers(2**62, size=trials), {})
    options = {name: np.array([trial[name] for trial in trials]) for name in trials[0]}
    for name, reach in jitter.items():
        options[name] = options[name] + rng.uniform(-reach, reach, len(trials))
    return Trials(rng.integers(2**62, size=len(trials)), options)


class Arena:
    def __init__(self, world: World, hidden: int) -> None:
        self._world, self._hidden = world, hidden
        self._envs: dict[int, VectorEnv] = {}
        self._longest = 0  # steps of any episode so far

    def returns(self, genomes: np.ndarray, trials: Trials, aids: Mapping[str, Any]) -> np.ndarray:
        """`[trial, genome]`: the return of one episode each.

        All are NaN if the env cut every episode off early and at once, but not in a replay. A
        `World` does so when its body changes.
        """
        returns, steps, is_cut_off = self._play(genomes, trials, aids)
        self._longest = max(self._longest, steps)
        if is_cut_off and steps < self._longest and self._play(genomes, trials, aids)[1] != steps:
            returns[:] = np.nan
        return returns

    def _play(
        self, genomes: np.ndarray, trials: Trials, aids: Mapping[str, Any]
    ) -> tuple[np.ndarray, int, bool]:
        world, count = self._world, len(genomes)
        spaces = world.observation_space, world.action_space
        networks = Networks(np.tile(genomes, (len(trials.seeds), 1)), self._hidden, *spaces)
        lanes = len(trials.seeds) * count
        if lanes not in self._envs:
            self._envs[lanes] = world.make_vec(lanes, AutoresetMode.NEXT_STEP)
        envs = self._envs[lanes]
        options = {name: values.repeat(count) for name, values in trials.options.items()}
        observations, _ = envs.reset(
            seed=trials.seeds.repeat(count).tolist(), options={**options, **aids} or None
        )
        activations = networks.rest()
        returns, ended = np.zeros(lanes), np.zeros(lanes, bool)
        finished = steps = 0
        while finished < lanes:
            actions = networks.step(activations, observations)
            observations, rewards, terminated, truncated, _ = envs.step(actions)
            returns += np.where(ended, 0, rewards) if finished else rewards
            ended |= terminated | truncated
            finished, steps = int(np.count_nonzero(ended)), steps + 1
        return returns.reshape(-1, count), steps, bool(truncated.all())

    def close(self) -> None:
        for envs in self._envs.values():
            envs.close()
