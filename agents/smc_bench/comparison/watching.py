"""Watching one learner act."""

import os
import sys
from collections.abc import Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from PIL import Image

from smc_agents.storage.files import atomic_write
from smc_bench.comparison.outputs import checked_output
from smc_bench.tasks.animation import MARK, encode, film, scenic_seeds
from smc_bench.tasks.episodes import Policy, steps
from smc_bench.tasks.finding import find_task
from smc_bench.tasks.task import Task

_WATCHED_EPISODES = 3


def watch(
    task: str | Task,
    learner: Policy,
    seed: int | None = None,
    gif: str | os.PathLike[str] | None = None,
    *,
    scenes: str | os.PathLike[str] | None = None,
    env: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Show a trained learner on test episodes, in the body and on the scenes that it learned on.

    Args:
        task: As for `compare`.
        learner: A trained learner.
        seed: It picks the episodes, and the body if the learner does not know its own.
        gif: A file to write instead of opening a window.
        scenes: Other scenes to look at.
        env: Keywords for the task's env, which may also change the body.
        overwrite: Whether `gif` may replace a file that `watch` did not write.

    Raises:
        ValueError: If neither the learner nor `seed` says which body it is.
    """
    path = gif and checked_gif(gif, overwrite)
    task, seed = find_task(task, scenes, env).suited_to(learner, seed)
    if not path:
        _show(task, learner, seed)
    elif movie := film(task, learner, seed):
        with atomic_write(path) as file:
            file.write(encode(movie, "gif"))
    else:
        raise ValueError(f"the env of {task.name} cannot render to an array")


def checked_gif(name: str | os.PathLike[str], overwrite: bool) -> Path:
    def is_ours(path: Path) -> bool:
        with Image.open(path, formats=["GIF"]) as image:
            return image.info.get("comment") == MARK

    return checked_output(name, is_ours, overwrite)


def _show(task: Task, learner: Policy, seed: int) -> None:
    with closing(task.testbed(seed, 1, render_mode="human")) as testbed:
        for episode_seed in islice(scenic_seeds(task, seed), _WATCHED_EPISODES):
            for _ in steps(learner, testbed, episode_seed):
                pygame = sys.modules.get("pygame")
                if pygame and pygame.display.get_init() and pygame.event.get(pygame.QUIT):
                    return
