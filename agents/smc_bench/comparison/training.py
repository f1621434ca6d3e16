"""Training one learner, and watching one act."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

from smc_agents.core.isolation import isolated
from smc_agents.storage.files import atomic_write
from smc_agents.storage.loading import load
from smc_bench.learners.entrants import find_entrant, objection
from smc_bench.tasks.animation import encode, film
from smc_bench.tasks.episodes import Oracle, Policy, play
from smc_bench.tasks.task import Task, find_task

_WATCHED_EPISODES = 3


def train(
    task: str | Task,
    learner: Any,
    steps: int,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    *,
    scenes: str | os.PathLike[str] | None = None,
) -> Policy:
    """Train as `compare` does, and save to `out`. An evolution resumes from `<out>.checkpoint`."""
    task, entrant = find_task(task, scenes), find_entrant(learner)
    if reason := objection(entrant.build(task), task):
        raise ValueError(f"{entrant.name} cannot do {task.name}: {reason}")
    world = task.world(steps, seed)
    with isolated(seed):
        trained = entrant.build(task)
        if out is not None and not hasattr(trained, "save"):
            raise ValueError(f"{entrant.name} has no save method, so there is nothing to write")
        if out is not None and getattr(trained, "checkpoint", "") is None:
            trained.checkpoint = f"{out}.checkpoint"
        if not isinstance(trained, Oracle):
            trained.learn(world)
    trained.trained_with_seed = seed  # it fixes the scrambled body that the learner knows
    if out is not None:
        trained.save(out)
        Path(f"{out}.checkpoint").unlink(missing_ok=True)
    return trained


def load_for(task: Task, path: str | os.PathLike[str], learner: Any = None) -> Policy:
    """A saved learner. One of your own needs `learner`, to give its class."""
    return load(path, None if learner is None else type(find_entrant(learner).build(task)))


def watch(
    task: str | Task,
    learner: Policy,
    seed: int | None = None,
    gif: str | os.PathLike[str] | None = None,
    *,
    scenes: str | os.PathLike[str] | None = None,
) -> None:
    """Show a trained learner on test episodes, in a window or a GIF.

    `seed` scrambles the body. By default it is the one that `train` used.
    """
    task = find_task(task, scenes)
    seed = getattr(learner, "trained_with_seed", 0) if seed is None else seed
    if gif is None:
        with closing(task.test_envs(seed, 1, render_mode="human")) as envs:
            for episode in range(_WATCHED_EPISODES):
                play(learner, envs, task.test_seed(seed) + episode)
    elif movie := film(task, learner, seed):
        with atomic_write(gif) as file:
            file.write(encode(movie, "gif"))
    else:
        raise ValueError(f"the env of {task.name} cannot render to an array")
