"""Policies that show what a fitness on the arm is worth: no memory, no senses, or mere shaking."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits
from tqdm import trange

from smc_agents.ctrnn.searches import CMAES
from smc_bench.tasks.oracles import Oracle
from smc_bench.tasks.suite import ARM, PAPER_SURFACES
from smc_bench.tasks.task import Task
from smc_bench.tasks.testbed import stacked
from smc_envs.arm.body import JOINT_RANGE
from smc_envs.arm.trial import BLACKOUT_START, FOLLOW_START, TRIAL_STEPS
from smc_envs.arm.truth import joint_angles

_KNOTS, _HIDDEN, _POPULATION, _TRIALS = 16, 8, 48, 16
_MEMORYLESS_GENES = 4 * _HIDDEN + 2 * (_HIDDEN + 1)
# How far from the joints a memoryless network can set its targets; blind, the best that we found.
_REFLEX_STEP, _BLIND_REFLEX_STEP = 0.01, 0.02

Rule = Callable[[int, np.ndarray], np.ndarray]  # step, observations -> actions


class Scripted:
    """A rule, behind the `predict` of a learner. Its state is the step."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    def predict(self, observations: np.ndarray, state: int | None, **_: Any) -> tuple[Any, int]:
        return self._rule(state or 0, observations), (state or 0) + 1


class FrozenOracle(Oracle):
    """Perfect until blackout, then still: what following by touch alone earns."""

    def actions(self, testbed: Any, observations: Any = None) -> np.ndarray:
        if testbed.envs.simulation.lanes["steps"][0] < BLACKOUT_START:
            self._held = super().actions(testbed, observations)
        return self._held


class Shaker(Oracle):
    """Knows the surface, but only shakes along it: `forth` steps of 4 mm, then `back` to return."""

    def __init__(self, forth: int, back: int) -> None:
        self._period, self._forth, self._stroke = forth + back, forth, 0.004 * forth

    def actions(self, testbed: Any, observations: Any = None) -> np.ndarray:
        phase = (testbed.envs.simulation.lanes["steps"] + 1) % self._period
        along = np.interp(phase, [0, self._forth, self._period], [0, self._stroke, 0])
        distance, tilt = testbed.envs.truth.surfaces.T
        out = distance * np.cos(np.radians(tilt)) - 0.002
        bearing = np.radians(tilt) + np.arctan2(along, out)
        return joint_angles(np.hypot(out, along), bearing) / JOINT_RANGE


def still() -> Scripted:
    return Scripted(lambda step, observations: np.zeros((len(observations), 2)))


def copied_table(agent: Any, task: Task, episodes: int, neighbours: int = 1) -> Scripted:
    """No state: it does what `agent` did at the most similar readings, in training episodes.

    With one neighbour it repeats that action, and with more their mean push from the joints.
    """
    envs = gym.make_vec(ARM, episodes, **task.keywords | task.train)
    with closing(envs):
        seen, state, rows = envs.reset(seed=0, options=stacked(task.options))[0], None, []
        for _ in range(TRIAL_STEPS):
            actions, state = agent.predict(seen, state)
            rows.append((seen, actions))
            seen = envs.step(actions)[0]
    readings, actions = map(np.concatenate, zip(*rows, strict=True))
    table = KDTree(readings)

    def rule(step: int, seen: np.ndarray) -> np.ndarray:
        nearest = table.query(seen, range(1, neighbours + 1))[1]
        shifts = (seen[:, None] - readings[nearest])[..., 1:] * (neighbours > 1)
        return (actions[nearest] + shifts).mean(axis=1).clip(-1, 1)

    return Scripted(rule)


def best_open_loop(generations: int) -> Scripted:
    return _evolved("Open loop", _open_loop, 2 * _KNOTS, generations)


def best_memoryless(generations: int) -> Scripted:
    return _evolved("Memoryless", _memoryless, _MEMORYLESS_GENES, generations)


def best_blind_memoryless(task: Task, generations: int) -> Scripted:
    """Evolved for `task`'s own score, the mean blackout score, which no learner is shown."""
    rng = np.random.default_rng(0)
    search = CMAES(_MEMORYLESS_GENES, _POPULATION, rng)
    envs: Any = gym.make_vec(ARM, _POPULATION * _TRIALS, **task.keywords | task.train)
    with closing(envs), threadpool_limits(1):
        for generation in trange(generations, desc="Memoryless, blind", leave=False):
            seeds = rng.integers(2**62, size=_TRIALS).repeat(_POPULATION).tolist()
            rule = _memoryless(search.ask().clip(0, 1), _BLIND_REFLEX_STEP)
            shaped = _returns(envs, rule, seed=seeds, options={"reward": "shaped"})
            fitness = shaped if generation < generations / 2 else envs.truth.blackout_score
            search.tell(fitness.reshape(-1, _POPULATION).mean(axis=0))
    return Scripted(_memoryless(search.best.clip(0, 1)[None], _BLIND_REFLEX_STEP))


def _open_loop(genomes: np.ndarray) -> Rule:
    """A path of the tip in time, through knots in the follow phase. It senses nothing.

    The search starts from a stroke along the near surfaces, then one along the far ones.
    """
    half = _KNOTS // 2
    near, far = (
        np.linspace((0.41, -0.2), (0.43, 0.03), half),
        np.linspace((0.54, 0), (0.53, 0.23), half),
    )
    knots = np.vstack([near, far]) + 0.1 * (genomes.reshape(-1, _KNOTS, 2) - 0.5)
    times = np.linspace(FOLLOW_START - 1, TRIAL_STEPS, _KNOTS)
    x, y = make_interp_spline(times, knots, k=1, axis=1)(np.arange(TRIAL_STEPS).clip(times[0])).T
    targets = joint_angles(np.hypot(x, y), np.arctan2(y, x)) / JOINT_RANGE
    return lambda step, seen: np.tile(targets[step], (len(seen) // len(genomes), 1))


def _memoryless(genomes: np.ndarray, reach: float = _REFLEX_STEP) -> Rule:
    """A feed-forward network, with as many hidden neurons as the paper's recurrent one."""
    weights = 10 * (2 * genomes - 1)
    first = weights[:, : 4 * _HIDDEN].reshape(-1, 4, _HIDDEN)
    second = weights[:, 4 * _HIDDEN :].reshape(-1, _HIDDEN + 1, 2) / 10

    def rule(step: int, observations: np.ndarray) -> np.ndarray:
        seen = observations.reshape(-1, len(genomes), 3).swapaxes(0, 1)
        hidden = np.tanh(seen @ first[:, :-1] + first[:, -1:])
        push = reach * np.tanh(hidden @ second[:, :-1] + second[:, -1:])
        return (seen[:, :, 1:] + push).swapaxes(0, 1).reshape(-1, 2)

    return rule


def _evolved(
    name: str, decode: Callable[[np.ndarray], Rule], genes: int, generations: int
) -> Scripted:
    """CMA-ES as for the network: the shaped reward first, and the worst surface weighing more."""
    search = CMAES(genes, _POPULATION, np.random.default_rng(0))
    surfaces = {key: each.repeat(_POPULATION) for key, each in stacked(PAPER_SURFACES).items()}
    champion, record = search.best, -np.inf
    envs = gym.make_vec(ARM, _POPULATION * len(PAPER_SURFACES), physics="fast")
    with closing(envs), threadpool_limits(1):
        for generation in trange(generations, desc=name, leave=False):
            genomes, is_warm_up = search.ask(), generation < generations / 2
            options = surfaces | {"reward": "shaped" if is_warm_up else "fitness"}
            returns = _returns(envs, decode(genomes.clip(0, 1)), options=options)
            by_surface = returns.reshape(-1, _POPULATION)
            worst = by_surface.min(axis=0)
            search.tell((by_surface.mean(axis=0) + worst) / 2)
            if not is_warm_up and worst.max() > record:
                champion, record = genomes[worst.argmax()], worst.max()
    return Scripted(decode(champion.clip(0, 1)[None]))


def _returns(envs: Any, rule: Rule, **reset: Any) -> np.ndarray:
    seen, returns = envs.reset(**reset)[0], np.zeros(envs.num_envs)
    for step in range(TRIAL_STEPS):
        seen, rewards, *_ = envs.step(rule(step, seen))
        returns += rewards
    return returns
