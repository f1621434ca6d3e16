"""When a learner is scored during its one life, and what those scores say of its adaptation."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from smc_bench.tasks.task import Task

_RECOVERED = 0.9  # of the score before the first change

Scores = dict[int, float]  # by step


def evenly_spaced(checkpoints: int, steps: int) -> set[int]:
    return {round(steps * (point + 1) / checkpoints) for point in range(checkpoints)}


def pauses(task: Task, steps: int, checkpoints: int) -> list[int]:
    """The task's own checkpoints, those asked for besides, and each change."""
    points = evenly_spaced(task.checkpoints, steps) | evenly_spaced(checkpoints, steps)
    return sorted(points | {*task.changes_in(steps), steps} if task.changes else points)


def task_after(task: Task, changes: Iterable[dict[str, Any]]) -> Task:
    """The task in the body that these changes leave."""
    for keywords in changes:
        task = task.with_keywords(keywords)
    return task


def adaptation(task: Task, steps: int, curve: Scores, shocks: Scores) -> dict[str, float | None]:
    """`shocks` are the scores on each new body, before the learner has seen a step of it."""
    changes = sorted(shocks)
    points = sorted(evenly_spaced(task.checkpoints, steps) | {steps})
    before = curve[changes[0]]
    measures: dict[str, float | None] = {
        "score": float(np.mean([curve[at] for at in points if at > changes[0]])),
        "score_before": before,
        "final_score": curve[steps],
    }
    enough = before - (1 - _RECOVERED) * abs(before)
    for number, (start, stop) in enumerate(zip(changes, [*changes[1:], steps], strict=True), 1):
        course = {start: shocks[start]} | {at: curve[at] for at in points if start < at <= stop}
        measures[f"shock_{number}"] = shocks[start]
        measures[f"recovery_{number}"] = next(
            (at - start for at, score in course.items() if score >= enough), None
        )
    return measures
