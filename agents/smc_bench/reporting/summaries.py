"""The tables of a comparison's report."""

import math
from collections.abc import Iterable
from statistics import fmean, median
from typing import Any

import pandas as pd

from smc_bench.reporting.differences import Difference, estimate_text
from smc_bench.reporting.groups import NAMES, Group, is_number, setting_columns, split
from smc_bench.reporting.statistics import interquartile_mean, mean_and_margin
from smc_bench.reporting.tables import cell_text


def score_table(groups: list[Group]) -> pd.DataFrame:
    def summary(group: Group) -> dict[str, Any]:
        scores = [*group.scores.values()]
        row = {"seeds": len(group.runs), "every_seed": _listed(scores), "note": group.note}
        if not group.is_whole:
            return row
        seconds = round(median(run["cpu_seconds"] for run in group.runs), 3)
        more = {"iqm": interquartile_mean(scores), "cpu_seconds": seconds}
        return row | _interval(*group.summary) | more

    columns = "seeds mean low high iqm cpu_seconds every_seed note".split()
    return _table([(group, summary(group)) for group in groups], columns)


def measure_table(groups: list[Group]) -> pd.DataFrame:
    """A row per further measure. None means never: it has no mean, and ranks last in a median."""
    rows = []
    for group in groups:
        for name, values in _by_seed(group, "measures").items():
            middle = median(value if is_number(value) else math.inf for value in values)
            row = {"measure": name, "median": middle if is_number(middle) else None}
            row |= {"never": _never(values), "every_seed": _listed(values)}
            rows.append((group, row if row["never"] else row | _interval(*mean_and_margin(values))))
    return _table(rows, "measure mean low high median never every_seed".split())


def measure_overview(groups: list[Group]) -> pd.DataFrame:
    """A column per further measure, as text."""

    def text(values: list[Any]) -> str:
        if never := _never(values):
            return f"never in {never} of {len(values)} seeds"
        return estimate_text(*mean_and_margin(values))

    by_seed = {group: _by_seed(group, "measures") for group in groups}
    return _wide({g: {name: text(v) for name, v in by_seed[g].items()} for g in groups})


def structure_table(groups: list[Group]) -> pd.DataFrame:
    """Means over seeds."""
    by_seed = {group: _by_seed(group, "structure").items() for group in groups}
    return _wide({g: {name: fmean(v) for name, v in by_seed[g] if not _never(v)} for g in groups})


def threshold_table(groups: list[Group]) -> pd.DataFrame:
    """The smallest budget tried whose mean reaches the task's threshold."""
    rows = []
    learned = [group for group in groups if group.is_whole and not group.is_reference]
    for budgets in split(learned, lambda group: (group.condition, group.variant)).values():
        if (threshold := budgets[0].runs[0]["threshold"]) is not None:
            # The mean of equal scores can round to just below them.
            enough = [group.steps for group in budgets if group.summary[0] >= threshold - 1e-12]
            needed = f"{enough[0]:,}" if enough else f"not within {budgets[-1].steps:,}"
            rows.append((budgets[0], {"threshold": threshold, "steps_to_threshold": needed}))
    return _table(rows, ["threshold", "steps_to_threshold"]).drop(columns="steps")


def difference_table(tests: list[Difference]) -> pd.DataFrame:
    rows = []
    for test in tests:
        other = test.second
        steps = None if other.is_reference else other.steps
        row: dict[str, Any] = {"other": other.label, "other_steps": steps}
        row |= {"seeds": test.seeds, "difference": test.mean, "p": test.p, "p_holm": test.p_holm}
        rows.append((test.first, row | _interval(test.mean, test.margin)))
    return _table(rows, "other other_steps seeds difference low high p p_holm".split())


def curve_table(groups: list[Group]) -> pd.DataFrame:
    rows = [
        (group, {"steps": run["steps"], "seed": run["seed"], **point})
        for group in groups
        for run in group.runs
        for point in run.get("curve", [])
    ]
    table, first = _table(rows, ["seed", "at", "score"]), [*NAMES, "seed", "at", "score"]
    table["steps"] = [row["steps"] for _, row in rows]
    return table[[*first, *table.columns.drop(first)]]


def _table(rows: list[tuple[Group, dict[str, Any]]], columns: list[str]) -> pd.DataFrame:
    names = [*NAMES, *setting_columns(group.settings for group, _ in rows)]
    content = [row | group.columns for group, row in rows]
    return pd.DataFrame(content, columns=[*dict.fromkeys([*names, *columns])], dtype=object)


def _wide(rows: dict[Group, dict[str, Any]]) -> pd.DataFrame:
    columns = [name for row in rows.values() for name in row]
    return _table([(group, row) for group, row in rows.items() if row], columns)


def _by_seed(group: Group, part: str) -> dict[str, list[Any]]:
    parts = [run[part] for run in group.runs] if group.is_whole else []
    names = dict.fromkeys(name for each in parts for name in each if name != "score")
    return {name: [each.get(name) for each in parts] for name in names}


def _never(values: list[Any]) -> int:
    return sum(not is_number(value) for value in values)


def _interval(mean: float, margin: float) -> dict[str, Any]:
    return {"mean": mean, "low": mean - margin, "high": mean + margin}


def _listed(values: Iterable[Any]) -> str:
    return " ".join(cell_text(value).replace(",", "") or "never" for value in values)
