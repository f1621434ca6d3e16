"""Does a network's state at blackout hold anything that its two joint angles do not tell?

The paper's Section 2 calls an agent attuned only if it does. So at blackout the state is replaced
by one that is rebuilt from the pose, by regression on other episodes.
"""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from scipy.spatial import KDTree

from smc_bench.papers import Record
from smc_bench.tasks.suite import ARM
from smc_envs.arm.trial import TRIAL_STEPS

_NEIGHBOURS = (1, 20, 200)  # the regressions that are tried
_DRAWN = 30  # episodes
_POSE, _POSE_AND_SURFACE = slice(2), slice(4)

Rebuild = Callable[[np.ndarray], np.ndarray]  # clues -> states


class _Episodes(NamedTuple):
    clues: np.ndarray  # at blackout: [lane, (shoulder, elbow, distance, tilt)], free of noise
    states: np.ndarray  # at blackout
    scores: np.ndarray
    gaps: np.ndarray  # [step, lane]: from the tip to the surface, and NaN before blackout


def rebuilt_scores(agent: Any, keywords: dict[str, Any], episodes: int) -> Record:
    """Mean blackout scores on random surfaces, and some episodes' gaps to the surface.

    A state rebuilt from the pose and the true surface shows whether rebuilding does harm as such.
    """
    play = partial(_play, agent, keywords | {"surfaces": "random"})
    known = play(20 * episodes, seed=episodes, physics="fast")  # its seeds follow the test's
    runs = {"own": play(episodes)}
    for name, clues in {"pose": _POSE, "pose_and_surface": _POSE_AND_SURFACE}.items():
        tried = [partial(_regress, known, clues, count) for count in _NEIGHBOURS]
        best = max(tried, key=lambda each: play(episodes, each, physics="fast").scores.mean())
        runs[name] = play(episodes, best)
    gaps = {name: run.gaps[:, :_DRAWN] for name, run in runs.items()}
    return {name: run.scores.mean() for name, run in runs.items()} | {"gaps": gaps}


def _regress(known: _Episodes, columns: slice, count: int, clues: np.ndarray) -> np.ndarray:
    """A linear fit to the nearest `count` known episodes."""
    scale = known.clues[:, columns].std(axis=0) + 1e-12
    places, asked = known.clues[:, columns] / scale, clues[:, columns] / scale
    nearest = KDTree(places).query(asked, range(1, count + 1))[1]
    offsets = (places[nearest] - asked[:, None]) * (count > 1)
    terms = np.dstack([np.ones(nearest.shape), offsets])
    return (np.linalg.pinv(terms) @ known.states[nearest])[:, 0]


def _play(
    agent: Any,
    keywords: dict[str, Any],
    lanes: int,
    rebuild: Rebuild | None = None,
    seed: int = 0,
    physics: str = "pymunk",
) -> _Episodes:
    envs: Any = gym.make_vec(ARM, lanes, physics=physics, **keywords)
    with closing(envs):
        seen, truth, state = envs.reset(seed=seed)[0], envs.truth, None
        blackouts, gaps = truth.blackout_steps.astype(int), []
        clues, states = np.zeros((lanes, 4)), np.zeros((lanes, len(agent.network.biases)))
        for step in range(TRIAL_STEPS):
            if state is not None and (now := blackouts == step).any():
                clues[now], states[now] = np.hstack([truth.angles, truth.surfaces])[now], state[now]
                if rebuild:
                    state[now] = rebuild(clues[now])
            actions, state = agent.predict(seen, state)
            seen = envs.step(actions)[0]
            gaps.append(np.where(step >= blackouts, envs.simulation.lanes["gap"], np.nan))
        return _Episodes(clues, states, truth.blackout_score, np.array(gaps))
