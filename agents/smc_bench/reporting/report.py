"""Turns a comparison's records into its tables and its page."""

import os
from pathlib import Path

import pandas as pd

from smc_bench.comparison.records import Record, read_comparison
from smc_bench.reporting.outputs import Outputs
from smc_bench.reporting.pages import data_uri, png, write_page
from smc_bench.reporting.plots import score_figure
from smc_bench.reporting.statistics import (
    results_table,
    score_table,
    structure_table,
    threshold_table,
)
from smc_bench.reporting.tables import as_text, write_csv, write_latex

_RELEASED_FILES = (
    "report.html results.csv scores.csv scores.tex structure.csv structure.tex thresholds.csv "
    "thresholds.tex"
).split()
REPORT_FILES = (
    *_RELEASED_FILES,
    *"curves.csv table.tex differences.csv differences.tex measures.csv measures.tex".split(),
    *(f"figures/{kind}-*.p[dn][fg]" for kind in ("scores", "sweep", "curves")),
)


def require_report_room(folder: Path) -> None:
    """Raise `ValueError` if a report in `folder` could replace a file that is the user's."""
    _outputs(folder).require_ours()


def _outputs(folder: Path) -> Outputs:
    is_comparison = (folder / "comparison.json").exists()
    return Outputs(folder, REPORT_FILES, _RELEASED_FILES if is_comparison else ())


def summary_text(results: pd.DataFrame) -> str:
    """The scores over seeds, as a table for a terminal."""
    scores = score_table(results[results.status != "unsupported"]).drop(columns="every_seed")
    failed = (results.status == "failed").any()
    return as_text(scores if failed else scores.drop(columns="note")).to_string(index=False)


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
