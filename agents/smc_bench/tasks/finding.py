"""The ways to name a task: a built-in name, a Gymnasium id, `file.py:NAME`, or a `Task`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym

from smc_bench.tasks.suite import TASKS
from smc_bench.tasks.task import Task
from smc_bench.user_files import FileMember, names_a_file
from smc_envs.vision.scenes import scenes_name, typed_scenes

Scenes = str | os.PathLike[str]


def find_tasks(tasks: Sequence[str | Task], scenes: Scenes | None = None) -> list[Task]:
    """`scenes` go to those that look at any."""
    found = [_find(task) for task in tasks]
    if scenes is None:
        return found
    if not any("scenes" in task.traits.body for task in found):
        raise ValueError(f"scenes were given, but {found[0].name} does not look at any")
    chosen = {"scenes": scenes}
    return [varied(task, chosen) if "scenes" in task.traits.body else task for task in found]


def find_task(
    task: str | Task, scenes: Scenes | None = None, env: Mapping[str, Any] | None = None
) -> Task:
    return varied(find_tasks([task], scenes)[0], env or {})


def varied(task: Task, keywords: Mapping[str, Any]) -> Task:
    """The task with a user's keywords, once its env has accepted them."""
    if "scenes" in keywords and "scenes" in task.traits.body:
        keywords = {**keywords, "scenes": scenes_keyword(keywords["scenes"])}
    task = task.with_keywords(keywords)
    try:
        task.check()
    except (TypeError, gym.error.Error) as error:
        raise ValueError(f"cannot make the env of {task.name}: {error}") from error
    return task


def scenes_keyword(scenes: Scenes) -> str:
    """A built-in set's name, or an absolute path. A name that could be either is refused."""
    return typed_scenes(scenes) if isinstance(scenes, str) else scenes_name(scenes)


def _find(task: str | Task) -> Task:
    if isinstance(task, Task):
        return task
    if not isinstance(task, str):
        raise ValueError(f"a task must be a name or a Task(name, env); got {task!r}")
    if names_a_file(task):
        member = FileMember(task)
        found = member.load()
        return found if isinstance(found, Task) else Task(member.name, found)
    if task in TASKS:
        return TASKS[task]
    if ":" not in task and task not in gym.registry:
        accepted = ", ".join(TASKS)
        raise ValueError(
            f"unknown task {task!r}; accepted: {accepted}, a Gymnasium id, file.py:NAME"
        )
    return Task(task.rpartition(":")[2], task)
