"""Fig. 7's survey: many naive agents, each babbling from a start until it is certain."""

from contextlib import closing
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from tqdm import tqdm

from smc_agents.permutations.permutation import all_candidates, rule_out
from smc_bench.tasks.suite import CEILING

MAX_STEPS = 2000  # where the image is flat, an exploration could go on for ever
_LANES = 256  # so few that all their matrices stay in the cache
_ROUND = 8  # steps between refills of the lanes that have finished


class Survey(NamedTuple):
    """Arrays `[exploration, action]`."""

    jumps: np.ndarray  # how often the certainty rose
    executions: np.ndarray  # how often the action ran until the certainty was 1
    converged: np.ndarray


def survey(scenes: str, poses: np.ndarray, seed: int = 0) -> Survey:
    """One exploration from each of `poses`. Every lane is an agent with matrices of its own."""
    rng = np.random.default_rng(seed)
    envs = gym.make_vec(CEILING, _LANES, task="explore", scenes=scenes, episode_steps=10**15)
    views = envs.reset(seed=seed)[0]["camera"]
    actions, sensels = int(envs.single_action_space.n), views.shape[1]  # type: ignore[attr-defined]
    blank = all_candidates(actions, sensels)
    candidates = np.tile(blank, (_LANES, 1, 1, 1))
    # A row per exploration, and a last one for lanes to idle in.
    jumps, executions = np.zeros((2, len(poses) + 1, actions), np.int32)
    surplus = np.full_like(jumps, sensels * (sensels - 1))
    surplus[-1] = 0
    lanes, exploring, ages = np.arange(_LANES), np.full(_LANES, -1), np.zeros(_LANES, int)
    begun = 0
    with closing(envs), tqdm(total=len(poses), desc="Explorations", leave=False) as bar:
        while True:
            free = ~surplus[exploring].any(axis=1) | (ages >= MAX_STEPS)
            exploring[free] = -1
            if len(refilled := np.flatnonzero(free)[: len(poses) - begun]):
                exploring[refilled] = begun + np.arange(len(refilled))
                candidates[refilled], ages[refilled] = blank, 0
                options = {"reset_mask": free, "pose": poses[exploring]}
                views = envs.reset(options=options)[0]["camera"]
                begun += len(refilled)
                bar.update(len(refilled))
            elif free.all():
                return Survey(jumps[:-1], executions[:-1], surplus[:-1] == 0)
            for taken in rng.integers(actions, size=(_ROUND, _LANES)):
                before, views = views, envs.step(taken)[0]["camera"]
                # Matrices that are certain can show no further jump, so they are left alone.
                open_lanes = lanes[surplus[exploring, taken] > 0]
                cells = exploring[open_lanes], taken[open_lanes]
                matrices = open_lanes * actions + taken[open_lanes]
                left = rule_out(
                    candidates.reshape(-1, *blank.shape[1:]),
                    before[open_lanes],
                    matrices,
                    views[open_lanes],
                )
                jumps[cells] += left < surplus[cells]
                executions[cells] += 1
                surplus[cells] = left
            ages += _ROUND
