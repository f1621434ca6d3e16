"""From records to a row per run, and to groups of runs that differ only in their seed."""

import json
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from smc_bench.comparison.records import Record
from smc_bench.reporting.statistics import mean_and_margin
from smc_bench.reporting.tables import plain

NAMES = ["task", "learner", "steps"]
_LEADING = [*NAMES, "seed", "score", "steps_used", "cpu_seconds", "status", "reason"]
_TRAILING = ["scenes_digest", "reference", "curve_error"]
_SETTINGS = {"env_keywords": "env.", "learner_arguments": "learner."}
_READS_AS_ANOTHER_TYPE = re.compile(r"none|True|False|[-+.\de]*|['\[{].*", re.DOTALL)

Settings = tuple[tuple[str, Any], ...]  # pairs of a column and its value
Item = TypeVar("Item")


def run_of(record: Record) -> Record:
    """The record as plain text and numbers, with `settings` by their columns' names."""
    run = plain(record | {"animation": None}) | {"animation": record.get("animation")}
    run["settings"] = {
        prefix + key: _setting(value)
        for part, prefix in _SETTINGS.items()
        for key, value in run[part].items()
    }
    run["score"] = run.get("measures", {}).get("score")
    return run


def _setting(value: Any) -> Any:
    """A number or text, which differ for any two values. pandas would read "None" as missing."""
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() else value
    if isinstance(value, str):
        return repr(value) if _READS_AS_ANOTHER_TYPE.fullmatch(value) else value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return "none" if value is None else value if type(value) is int else str(value)


def results_table(runs: list[Record]) -> pd.DataFrame:
    rows = []
    for run in runs:
        row = {name: run.get(name) for name in _LEADING} | run["settings"]
        for name, value in (run.get("measures", {}) | run.get("structure", {})).items():
            is_taken = name in row or name in _TRAILING or name.startswith(("env.", "learner."))
            row[f"measure.{name}" if is_taken and name != "score" else name] = value
        rows.append(row | {name: run.get(name) for name in _TRAILING})
    settings = setting_columns(run["settings"] for run in runs)
    measures = {name: float for row in rows for name in row}
    for name in [*_LEADING, *settings, *_TRAILING]:
        del measures[name]
    trailing = _TRAILING if any(row["curve_error"] for row in rows) else _TRAILING[:-1]
    table = pd.DataFrame(rows, columns=[*_LEADING, *settings, *measures, *trailing])
    for name in settings:  # whole numbers stay whole beside gaps
        table[name] = pd.Series([row.get(name) for row in rows], dtype=object).convert_dtypes()
    return table.astype({"score": float, "cpu_seconds": float, "steps_used": "Int64"} | measures)


def runs_in(results: pd.DataFrame) -> list[Record]:
    """The inverse of `results_table`, as far as scores go."""
    rows = [
        {name: value for name, value in row.items() if pd.notna(value)}
        for row in results.to_dict("records")
    ]
    for row in rows:
        row["settings"] = {
            name: _setting(value) if isinstance(value, float) else value
            for name, value in row.items()
            if name.startswith(("env.", "learner."))
        }
    return rows


def setting_columns(settings: Iterable[dict[str, Any]]) -> list[str]:
    return sorted({name for each in settings for name in each})


def settings_text(settings: Settings) -> str:
    return ", ".join(f"{column.partition('.')[2]}={value}" for column, value in settings)


@dataclass(frozen=True, eq=False)
class Group:
    task: str
    env: Settings
    learner: str
    arguments: Settings
    steps: int
    runs: list[Record]

    @property
    def condition(self) -> tuple[str, Settings]:
        """Learners are compared within one condition."""
        return self.task, self.env

    @property
    def variant(self) -> tuple[str, Settings]:
        return self.learner, self.arguments

    @property
    def label(self) -> str:
        return self.learner + (f" ({settings_text(self.arguments)})" if self.arguments else "")

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.env + self.arguments)

    @property
    def columns(self) -> dict[str, Any]:
        return {"task": self.task, "learner": self.learner, "steps": self.steps} | self.settings

    @property
    def is_reference(self) -> bool:
        return bool(self.runs[0]["reference"])

    @property
    def is_unsupported(self) -> bool:
        return all(run["status"] == "unsupported" for run in self.runs)

    @cached_property
    def scores(self) -> dict[int, float]:
        """By seed, of the runs that have one."""
        return {run["seed"]: run["score"] for run in self.runs if is_number(run.get("score"))}

    @property
    def is_whole(self) -> bool:
        """Only such a group is summarised: the surviving seeds of another could flatter it."""
        return len(self.scores) == len(self.runs)

    @cached_property
    def summary(self) -> tuple[float, float]:
        """The mean score, and its margin."""
        return mean_and_margin([*self.scores.values()]) if self.is_whole else (math.nan, math.nan)

    @property
    def note(self) -> str:
        troubled = [run for run in self.runs if run["seed"] not in self.scores]
        if not troubled:
            return ""
        share = f"failed in {len(troubled)} of {len(self.runs)} seeds"
        reason = troubled[0].get("reason") or "no finite score"
        return f"{'unsupported' if self.is_unsupported else share}: {reason}"


def is_number(value: Any) -> bool:
    return value is not None and math.isfinite(value)


def grouped(runs: list[Record]) -> list[Group]:
    """In the order of the records, but with references last, and budgets and seeds rising."""

    def settings(run: Record, prefix: str) -> Settings:
        return tuple(sorted(pair for pair in run["settings"].items() if pair[0].startswith(prefix)))

    def budget(run: Record) -> int:
        return 0 if run["reference"] else run["steps"]  # a reference's seeds may differ in it

    groups = []
    for task, of_task in split(runs, lambda run: run["task"]).items():
        for env, of_env in split(of_task, lambda run: settings(run, "env.")).items():
            of_env.sort(key=lambda run: run["reference"])
            variants = split(of_env, lambda run: (run["learner"], settings(run, "learner.")))
            for (learner, arguments), own in variants.items():
                own.sort(key=lambda run: (budget(run), run["seed"]))
                for seeds in split(own, budget).values():
                    groups.append(Group(task, env, learner, arguments, seeds[0]["steps"], seeds))
    return groups


def finals(groups: list[Group]) -> list[Group]:
    """Each learner at its largest budget. Its best one would be picked by the test score."""
    return [*{(group.condition, group.variant): group for group in groups}.values()]


def split(items: Iterable[Item], key: Callable[[Item], Any]) -> dict[Any, list[Item]]:
    parts: dict[Any, list[Item]] = {}
    for item in items:
        parts.setdefault(key(item), []).append(item)
    return parts
