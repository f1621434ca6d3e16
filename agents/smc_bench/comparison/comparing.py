"""Runs every learner on every task, budget and seed, on equal terms."""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from smc_agents.core.arguments import whole_number
from smc_bench.comparison import workers
from smc_bench.comparison.ledger import Ledger, claimed
from smc_bench.comparison.plan import plan, sweep
from smc_bench.comparison.runs import execute
from smc_bench.learners.entrants import Entrant, find_entrant
from smc_bench.learners.presets import REFERENCES
from smc_bench.reporting.report import write_report
from smc_bench.tasks.finding import find_tasks
from smc_bench.tasks.task import Task

MAX_RUNS, MAX_CHECKPOINTS = 100_000, 1000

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
    env: Mapping[str, Any] | None = None,
    arguments: Mapping[str, Mapping[str, Any]] | None = None,
    checkpoints: int = 0,
    resume: bool = False,
    timeout: float | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Train and score each learner on each task, and write the tables and `report.html`.

    Args:
        tasks: Built-in names, Gymnasium ids, `"file.py:NAME"`, or `Task`s.
        learners: A list, or a dict by name, of built-in names, `"file.py:Class"`, learners, and
            classes or functions that make one. `random` and `oracle` always take part.
        steps: One budget or several. Each is a training of its own.
        seeds: How many, counted from 0.
        out: The folder. Other learners' runs that it holds stay in its tables.
        steps_for: Budgets of their own for some learners, by name.
        scenes: `"photos"`, `"noise"` or a folder, for the tasks that look at scenes.
        env: Keywords for every task's env. A list of values makes a sweep.
        arguments: For some learners, by name, arguments to build them with. A list of values
            makes a sweep.
        checkpoints: Also score each run at so many evenly spaced points of its life.
        resume: You vouch that your own code and data are unchanged, so their finished runs are
            kept. Those of a built-in learner on a built-in env are always kept.
        timeout: Seconds after which a run is ended, and fails.
        jobs: How many runs to do at once on this machine.
        scheduler: The address of a Dask scheduler to run on.

    Returns:
        The folder's `results.csv`: a row per run.

    Raises:
        ValueError: For bad input, before anything runs.
    """
    if whole_number("jobs", jobs, 1) > 1 and scheduler:
        raise ValueError("give jobs or a scheduler, not both")
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout must be a number of seconds above 0; got {timeout!r}")
    seeds = whole_number("seeds", seeds, 1)
    checkpoints = whole_number("checkpoints", checkpoints, 0, MAX_CHECKPOINTS)
    folder, env = Path(out).expanduser().absolute(), env or {}
    if scenes is not None and "scenes" in env:
        raise ValueError("give the scenes once: on their own, or as an env keyword")
    chosen, entrants = find_tasks(_listed(tasks), scenes), _entrants(learners)
    _require_distinct("tasks", [task.name for task in chosen])
    budgets = _budgets(entrants, steps, steps_for or {})
    entrants += [find_entrant(name) for name in budgets if name not in _names(entrants)]
    entrants = _with_arguments(entrants, arguments or {})
    count = len(chosen) * len(sweep(env)) * seeds * sum(len(budgets[e.name]) for e in entrants)
    if count > MAX_RUNS:
        raise ValueError(f"that would be {count:,} runs, and the limit is {MAX_RUNS:,}")
    planned = list(plan(chosen, env, entrants, budgets, seeds, checkpoints, timeout))

    with claimed(folder):
        ledger = Ledger(folder, planned, resume)
        print(*_describe(entrants, budgets), *ledger.summary(), sep="\n", file=sys.stderr)
        ledger.open()
        _work_off(ledger, jobs, scheduler, timeout)
        return write_report(folder)


def _work_off(ledger: Ledger, jobs: int, scheduler: str | None, timeout: float | None) -> None:
    shows_steps = jobs == 1 and not scheduler
    works: list[Any] = [
        partial(execute, run, header["scenes_digest"], shows_steps)
        for run, header in map(ledger.__getitem__, ledger.due)
    ]
    if scheduler:
        finished = workers.on_cluster(works, scheduler, timeout)
    else:
        finished = workers.here(works, jobs, timeout)
    bar = tqdm(total=len(works), desc="Runs", unit="run", disable=not works)
    with closing(finished), bar:
        for index, outcome in finished:
            ledger.write(ledger.due[index], outcome)
            run, _ = ledger[ledger.due[index]]
            if trouble := outcome.get("reason") or outcome["curve_error"]:
                what = "failed" if outcome["status"] == "failed" else "has no full curve"
                bar.write(f"{run.entrant.name} {what} on {run.task.name}: {trouble}", sys.stderr)
            bar.set_postfix_str(f"{run.task.name}, {run.entrant.name}", refresh=False)
            bar.update()


def _describe(entrants: list[Entrant], budgets: Mapping[str, list[int]]) -> list[str]:
    return [
        f"{name}: budgets of {' and '.join(f'{budget:,}' for budget in budgets[name])} steps"
        for name in dict.fromkeys(entrant.name for entrant in entrants if entrant.learns)
    ]


def _entrants(learners: Any) -> list[Entrant]:
    if isinstance(learners, Mapping):
        entrants = [find_entrant(learner, str(name)) for name, learner in learners.items()]
    else:
        entrants = [find_entrant(learner) for learner in _listed(learners)]
    _require_distinct("learners", _names(entrants))
    return entrants


def _with_arguments(
    entrants: list[Entrant], arguments: Mapping[str, Mapping[str, Any]]
) -> list[Entrant]:
    _require_known(arguments, entrants)
    return [
        replace(entrant, arguments=chosen)
        for entrant in entrants
        for chosen in sweep(arguments.get(entrant.name, {}))
    ]


def _budgets(
    entrants: list[Entrant], steps: Budgets, steps_for: Mapping[str, Budgets]
) -> dict[str, list[int]]:
    _require_known(steps_for, entrants)
    budgets, shared = {}, _listed(steps)
    for entrant in entrants:
        given = _listed(steps_for.get(entrant.name, shared))
        if not given:
            raise ValueError(f"{entrant.name} has no budget: give steps")
        ordered = sorted({whole_number("steps", budget, 1) for budget in given})
        budgets[entrant.name] = ordered if entrant.learns else ordered[:1]
    smallest = [min(map(min, budgets.values()))]
    return budgets | {name: smallest for name in REFERENCES if name not in budgets}


def _names(entrants: list[Entrant]) -> list[str]:
    return [entrant.name for entrant in entrants]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _require_known(names: Iterable[str], entrants: list[Entrant]) -> None:
    if unknown := [name for name in names if name not in _names(entrants)]:
        raise ValueError(f"no learner is called {unknown[0]!r}; they are {_names(entrants)}")


def _require_distinct(kind: str, names: list[str]) -> None:
    if not names or len(set(names)) < len(names):
        raise ValueError(f"give one or more {kind}, each with a name of its own; got {names}")
