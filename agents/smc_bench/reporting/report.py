"""Turns a comparison's records into its tables and its page."""

import os
from pathlib import Path

import pandas as pd

from smc_bench.comparison.records import Record, read_comparison
from smc_bench.reporting.pages import data_uri, png, write_page
from smc_bench.reporting.plots import score_figure
from smc_bench.reporting.statistics import (
    results_table,
    score_table,
    structure_table,
    threshold_table,
)
from smc_bench.reporting.tables import write_csv, write_latex


def write_report(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Write `results.csv`, `report.html` and the summary tables. Returns a row per run."""
    folder = Path(folder)
    records, unfinished = read_comparison(folder)
    if not records:
        raise ValueError(f"none of the runs in {folder} has finished")
    tasks = {record["task"]: record for record in records}
    results = results_table(records)
    scores = score_table(results)
    thresholds = {name: record["threshold"] for name, record in tasks.items()}
    tables = {
        "scores": scores,
        "structure": structure_table(records),
        "thresholds": threshold_table(scores, thresholds),
    }
    write_csv(folder / "results.csv", results)
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table)
        write_latex(folder / f"{name}.tex", table.drop(columns="every_seed", errors="ignore"))

    finished = [record for record in records if record["status"] == "ok"]
    write_page(
        folder / "report.html",
        "comparison.html",
        sections=[_section(record, scores, finished) for record in tasks.values()],
        structure=tables["structure"],
        thresholds=tables["thresholds"],
        unfinished=unfinished,
        failures=[record for record in records if record["status"] == "failed"],
        settings={(r["task"], r["learner"]): r["learner_settings"] for r in finished},
        versions=sorted({version for record in records for version in record["versions"].items()}),
    )
    return results


def _section(task: Record, scores: pd.DataFrame, finished: list[Record]) -> dict[str, object]:
    name = task["task"]
    rows = scores[scores.task == name]
    figure = score_figure(rows, [(name, "steps"), (name, "cpu_seconds")], {name: task["metric"]})
    skipped = rows[rows.note.str.startswith("unsupported")]
    return {
        "task": task,
        "figure": data_uri(png(figure)),
        "scores": rows.drop(index=skipped.index, columns="task"),
        "skipped": dict(zip(skipped.learner, skipped.note, strict=True)),
        # Budgets rise, so each learner's last film is its best trained.
        "films": {r["learner"]: r for r in finished if r["task"] == name and r["animation"]},
    }
