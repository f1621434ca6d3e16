"""Runs every learner on every task, budget and seed, on equal terms."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from smc_agents.core.arguments import whole_number
from smc_agents.core.check import LearnerError
from smc_agents.core.extras import MissingExtraError
from smc_agents.core.isolation import isolated
from smc_agents.core.source import EnvSource
from smc_bench.comparison import workers
from smc_bench.comparison.fingerprints import (
    digest,
    env_digest,
    factory_digest,
    object_digest,
    product_digest,
)
from smc_bench.comparison.records import Record, finished_record, write_plan, write_record
from smc_bench.comparison.runs import Run, failure
from smc_bench.learners.entrants import Entrant, find_entrant, objection
from smc_bench.learners.presets import REFERENCES
from smc_bench.reporting.report import write_report
from smc_bench.tasks.task import Task, find_task

Budgets = int | Iterable[int]


def compare(
    tasks: str | Task | Iterable[str | Task],
    learners: Any,
    steps: Budgets,
    seeds: int = 5,
    out: str | os.PathLike[str] = "runs/compare",
    *,
    steps_for: Mapping[str, Budgets] | None = None,
    scenes: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Write `results.csv` and `report.html` in `out`, and return the results, a row per run.

    `learners` is a list, or a dict by name, of built-in names, `"file.py:Class"`, learners, and
    classes or functions that make one. `random` and `oracle` always take part. `steps_for` gives
    some learners budgets of their own. Runs that `out` already holds are not repeated.
    """
    if whole_number("jobs", jobs, 1) > 1 and scheduler:
        raise ValueError("give jobs or a scheduler, not both")
    folder = Path(out)
    if (folder / "claims.csv").exists():
        raise ValueError(f"{folder} holds a reproduction, whose report this would replace")
    chosen = [find_task(task, scenes) for task in _listed(tasks)]
    _require_distinct("tasks", [task.name for task in chosen])
    entrants = _entrants(learners)
    budgets = _budgets([entrant.name for entrant in entrants], steps, steps_for or {})
    for name in REFERENCES:
        if name not in budgets:
            entrants.append(find_entrant(name))
            budgets[name] = [min(map(min, budgets.values()))]
    planned = _plan(chosen, entrants, budgets, whole_number("seeds", seeds, 1))

    due = []
    for run, known in planned:
        if known:
            write_record(folder, run.fingerprint, known)
        elif not finished_record(folder, run.fingerprint):
            due.append(run)
    write_plan(folder, [run.fingerprint for run, _ in planned])

    if scheduler:
        finished = workers.on_cluster(due, scheduler)
    else:
        finished = workers.in_processes(due, jobs) if jobs > 1 else workers.here(due)
    with tqdm(total=len(due), desc="Runs", unit="run", disable=not due) as bar:
        for run, record in finished:
            write_record(folder, run.fingerprint, record)
            if record["status"] == "failed":
                bar.write(f"{run.entrant.name} failed on {run.task.name}: {record['reason']}")
            bar.set_postfix_str(f"{run.task.name}, {run.entrant.name}", refresh=False)
            bar.update()
    return write_report(folder)


def _plan(
    tasks: list[Task], entrants: list[Entrant], budgets: dict[str, list[int]], seeds: int
) -> list[tuple[Run, Record | None]]:
    """Every run, with its record where that is known without running it."""
    planned = []
    for task in tasks:
        scenes_digest, task_digest = task.scenes_digest(), _task_digest(task)
        for entrant in entrants:
            learner_digest, verdict = _vet(entrant, task)
            if verdict:
                tqdm.write(
                    f"{entrant.name} on {task.name}: {verdict['status']}: {verdict['reason']}"
                )
            parts = [product_digest(), task_digest, scenes_digest, entrant.name, learner_digest]
            for budget, seed in product(budgets[entrant.name], range(seeds)):
                fingerprint = digest([*parts, budget, seed])[:32]
                run = Run(task, entrant, budget, seed, scenes_digest, fingerprint)
                planned.append((run, run.record(**verdict) if verdict else None))
    return planned


def _vet(entrant: Entrant, task: Task) -> tuple[str, dict[str, str]]:
    """The learner's fingerprint; or, if the pairing is not to be run, its status and reason."""
    try:
        with isolated(0):
            learner = entrant.build(task)
        fingerprint = digest([entrant.origin, object_digest(learner)])
        reason = objection(learner, task)
    except (LearnerError, MissingExtraError):
        raise
    except Exception as error:
        return "", failure(error)
    return ("", {"status": "unsupported", "reason": reason}) if reason else (fingerprint, {})


def _task_digest(task: Task) -> str:
    with closing(EnvSource(task.env, task.keywords | task.train).single()) as env:
        code = [env_digest(env), env.spec and env.spec.kwargs]
    if isinstance(task.env, str):
        return digest([object_digest(task), code])
    return digest([object_digest(replace(task, env="")), factory_digest(task.env), code])


def _entrants(learners: Any) -> list[Entrant]:
    if isinstance(learners, Mapping):
        entrants = [find_entrant(learner, str(name)) for name, learner in learners.items()]
    else:
        entrants = [find_entrant(learner) for learner in _listed(learners)]
    _require_distinct("learners", [entrant.name for entrant in entrants])
    return entrants


def _budgets(
    names: list[str], steps: Budgets, steps_for: Mapping[str, Budgets]
) -> dict[str, list[int]]:
    if unknown := [name for name in steps_for if name not in names]:
        raise ValueError(f"steps_for names {unknown}, but the learners are {names}")
    budgets = {}
    for name in names:
        given = _listed(steps_for.get(name, steps))
        budgets[name] = sorted({whole_number("steps", budget, 1) for budget in given})
        if not given:
            raise ValueError(f"{name} has no budget: give steps")
    return budgets


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _require_distinct(kind: str, names: list[str]) -> None:
    if not names or len(set(names)) < len(names):
        raise ValueError(f"give one or more {kind}, each with a name of its own; got {names}")
