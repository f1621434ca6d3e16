"""What a learner trains on, what it is tested on, and what is measured."""

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from smc_agents.core.source import EnvSource
from smc_agents.core.world import World
from smc_bench.tasks.episodes import Policy, play

RETINA = "smc_envs:SaccadingRetina-v0"
CEILING = "smc_envs:HolonomicCeilingCam-v0"
ARM = "smc_envs:TouchArm-v0"
PAPER_SURFACES = [
    {"distance": distance, "tilt": tilt}
    for distance in (0.44, 0.56)
    for tilt in (-15.0, -7.5, 0.0, 7.5, 15.0)
]

# Above every seed that a World hands out, and far enough apart for any number of episodes.
_FIRST_TEST_SEED, _TEST_SEED_GAP = 2**62 + 2**40, 2**32


@dataclass(frozen=True)
class Task:
    """Any Gymnasium env as a task. Its score is the mean return of `episodes` test episodes.

    `keywords` go to the env always, `train` and `test` only then. `threshold` is the score whose
    cost in steps the report gives.
    """

    name: str
    env: str | Callable[..., gym.Env]
    keywords: dict[str, Any] = field(default_factory=dict)
    train: dict[str, Any] = field(default_factory=dict)
    test: dict[str, Any] = field(default_factory=dict)
    episodes: int = 100
    threshold: float | None = None
    metric: str = "mean return"

    has_oracle = False

    def world(self, steps: int, seed: int, progress: bool = True) -> World:
        return World(self.env, steps, seed, progress=progress, **self._keywords(seed) | self.train)

    def test_envs(self, seed: int, lanes: int, **keywords: Any) -> VectorEnv:
        source = EnvSource(self.env, self._keywords(seed) | self.test | keywords)
        return source.batch(lanes, AutoresetMode.NEXT_STEP)

    def test_seed(self, seed: int) -> int:
        return _FIRST_TEST_SEED + seed * _TEST_SEED_GAP

    def score(self, policy: Policy, seed: int = 0) -> dict[str, float]:
        """`score`, and any other measures, on the episodes that all learners get for `seed`."""
        with closing(self.test_envs(seed, self.episodes)) as envs:
            return {"score": float(play(policy, envs, self.test_seed(seed)).returns.mean())}

    def structure(self, learner: Any, seed: int = 0) -> dict[str, float]:
        """How much of the body's true structure the learner shows."""
        return {}

    def with_scenes(self, scenes: str | os.PathLike[str]) -> "Task":
        return self

    def scenes_digest(self) -> str | None:
        return None

    def _keywords(self, seed: int) -> dict[str, Any]:
        return self.keywords


@dataclass(frozen=True)
class VisualTask(Task):
    """Trained and tested on different scenes, with the body scrambled by the run's seed."""

    train: dict[str, Any] = field(default_factory=lambda: {"split": "train"})
    test: dict[str, Any] = field(default_factory=lambda: {"split": "test"})

    has_oracle = True

    def score(self, policy: Policy, seed: int = 0) -> dict[str, float]:
        with closing(self.test_envs(seed, self.episodes)) as envs:
            returns, lengths = play(policy, envs, self.test_seed(seed))
        score = returns.sum() / lengths.sum() if self.env == RETINA else returns.mean()
        return {"score": float(score)}

    def structure(self, learner: Any, seed: int = 0) -> dict[str, float]:
        return self._truth(seed, self.test).structure(learner)

    def with_scenes(self, scenes: str | os.PathLike[str]) -> Task:
        return replace(self, keywords=self.keywords | {"scenes": scenes_keyword(scenes)})

    def scenes_digest(self) -> str:
        return "-".join(self._truth(0, part).scenes.digest[:16] for part in (self.train, self.test))

    def _truth(self, seed: int, keywords: dict[str, Any]) -> Any:
        env = EnvSource(self.env, self._keywords(seed) | keywords).single()
        return env.get_wrapper_attr("truth")

    def _keywords(self, seed: int) -> dict[str, Any]:
        return {"scramble": seed} | self.keywords


@dataclass(frozen=True)
class ArmTask(Task):
    """Trained on pymunk's compiled twin, and scored on pymunk by the worst of the ten surfaces."""

    train: dict[str, Any] = field(default_factory=lambda: {"physics": "fast"})

    has_oracle = True

    def score(self, policy: Policy, seed: int = 0) -> dict[str, float]:
        with closing(self.test_envs(seed, len(PAPER_SURFACES))) as envs:
            returns, _ = play(policy, envs, self.test_seed(seed), surface_options(PAPER_SURFACES))
            truth = envs.unwrapped.truth  # type: ignore[attr-defined]
            return {
                "score": float(returns.min()),
                "mean_return": float(returns.mean()),
                "blackout_score": float(truth.blackout_score.min()),
                "author_fitness": float(truth.author_return.min()),
            }


def surface_options(surfaces: list[dict[str, float]]) -> dict[str, np.ndarray]:
    return {name: np.array([surface[name] for surface in surfaces]) for name in surfaces[0]}


def scenes_keyword(scenes: str | os.PathLike[str]) -> str:
    """A path made absolute, since workers may start in another folder."""
    return str(scenes if scenes in ("photos", "noise") else Path(scenes).expanduser().absolute())


def _with_noisy(task: VisualTask) -> list[Task]:
    return [task, replace(task, name=f"{task.name}-noisy", keywords={"sensor_noise": 0.02})]


TASKS: dict[str, Task] = {
    task.name: task
    for task in [
        *_with_noisy(VisualTask("retina-search", RETINA, threshold=0.6, metric="hit rate")),
        *_with_noisy(VisualTask("ceiling-homing", CEILING, episodes=1000, threshold=0.6)),
        ArmTask("arm-follow", ARM, episodes=10, threshold=0.82, metric="worst surface's return"),
    ]
}


def find_task(task: str | Task, scenes: str | os.PathLike[str] | None = None) -> Task:
    if not isinstance(task, Task):
        if task not in TASKS:
            raise ValueError(f"unknown task {task!r}; accepted: {', '.join(TASKS)}")
        task = TASKS[task]
    return task if scenes is None else task.with_scenes(scenes)
