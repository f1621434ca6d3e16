"""Turns a comparison's records into its tables, its figures and its page."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from smc_bench.comparison.records import Record, read_comparison
from smc_bench.reporting import summaries
from smc_bench.reporting.differences import Difference, differences, overview
from smc_bench.reporting.groups import (
    Group,
    grouped,
    results_table,
    run_of,
    runs_in,
    settings_text,
    split,
)
from smc_bench.reporting.outputs import Outputs
from smc_bench.reporting.pages import data_uri, page, png_and_pdf
from smc_bench.reporting.plots import styles_of, task_figures
from smc_bench.reporting.tables import as_csv, as_latex, cell_text, text_rows

_RELEASED_FILES = (
    "report.html results.csv scores.csv scores.tex structure.csv structure.tex thresholds.csv "
    "thresholds.tex"
).split()
REPORT_FILES = (
    *_RELEASED_FILES,
    *"curves.csv table.tex differences.csv differences.tex measures.csv measures.tex".split(),
    *(f"figures/{kind}-*.pdf" for kind in ("scores", "sweep", "curves")),
)


def write_report(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Write a comparison's page, tables and figures again, from its records.

    Args:
        folder: The `out` of a comparison.

    Returns:
        The rows of `results.csv`, one per run.

    Raises:
        ValueError: If the folder holds no finished run or a damaged record, or if the report
            would replace a file that it did not write.
    """
    folder = Path(folder).expanduser()
    if not (folder / "comparison.json").is_file():
        raise ValueError(f"{folder} holds no comparison: it has no comparison.json")
    with FileLock(folder / ".report.lock"):
        records, unfinished = read_comparison(folder)
        if not records:
            raise ValueError(f"none of the runs in {folder} has finished")
        runs = [*map(run_of, records)]
        results = results_table(runs)
        files = {"results.csv": as_csv(results)} | _summary_files(runs, unfinished)
        _outputs(folder).publish(files)
    return results


def require_report_room(folder: Path) -> None:
    """Raise `ValueError` if a report in `folder` could replace a file that is the user's."""
    _outputs(folder).require_ours()


def summary_text(results: pd.DataFrame) -> str:
    """The scores over seeds as a table for a terminal, and below it what went wrong."""
    groups = [group for group in grouped(runs_in(results)) if not group.is_unsupported]
    scores = summaries.score_table(groups).drop(columns=["iqm", "every_seed", "note"])
    rows = text_rows(scores)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if index < 2 else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
    notes = [f"{_title(group)}: {group.note}" for group in groups if group.note]
    return "\n".join([*lines, *map(cell_text, notes + _curve_errors(groups))])


def _outputs(folder: Path) -> Outputs:
    is_comparison = (folder / "comparison.json").exists()
    return Outputs(folder, REPORT_FILES, _RELEASED_FILES if is_comparison else ())


def _summary_files(runs: list[Record], unfinished: int) -> dict[str, bytes]:
    groups = grouped(runs)
    tests = differences(groups)
    table = overview(groups, tests)
    files = {"table.tex": table.as_latex()}
    for name, content in {
        "scores": summaries.score_table(groups),
        "differences": summaries.difference_table(tests),
        "measures": summaries.measure_table(groups),
        "structure": summaries.structure_table(groups),
        "thresholds": summaries.threshold_table(groups),
    }.items():
        files[f"{name}.csv"] = as_csv(content)
        files[f"{name}.tex"] = as_latex(content.drop(columns="every_seed", errors="ignore"))
    if any(run.get("curve") for run in runs):
        files["curves.csv"] = as_csv(summaries.curve_table(groups))

    styles, sections = styles_of(groups), []
    for task, own in split(groups, lambda group: group.task).items():
        figures = []
        for kind, column, caption, figure in task_figures(own, styles):
            name = _unused_name(f"{kind}-{task}-{column}", files)
            # No image file: in a folder below the scenes, it would become one of them.
            image, files[name] = png_and_pdf(figure)
            figures.append((data_uri(image), caption, name))
        sections.append(_section(own, tests) | {"figures": figures})
    ran = [group for group in groups if not group.is_unsupported]
    files["report.html"] = page(
        "comparison.html",
        overview=table,
        sections=sections,
        learners=split(ran, lambda group: group.learner),
        unfinished=unfinished,
        failures=[(_title(g), run) for g in groups for run in g.runs if run["status"] == "failed"],
        curve_errors=_curve_errors(groups),
        versions=sorted({version for run in runs for version in run["versions"].items()}),
        settings_text=settings_text,
    )
    return files


def _section(groups: list[Group], tests: list[Difference]) -> dict[str, Any]:
    """What the page says of one task."""
    task = groups[0].task
    ran = [group for group in groups if not group.is_unsupported]
    tables = {
        "scores": summaries.score_table(ran),
        "measures": summaries.measure_overview(ran),
        "structure": summaries.structure_table(ran),
        "thresholds": summaries.threshold_table(ran),
        "differences": summaries.difference_table([t for t in tests if t.first.task == task]),
    }
    filmed = [(group, run) for group in ran for run in group.runs if run["animation"]]
    return {
        "runs": [group.runs[0] for group in groups],
        "tables": tables,
        "skipped": {group.learner: group.note for group in groups if group.is_unsupported},
        # A learner's last film is its best trained, under the last of the settings.
        "films": {group.learner: (group, run) for group, run in filmed}.values(),
    }


def _unused_name(words: str, files: dict[str, bytes]) -> str:
    """A name that is safe in a shell and in LaTeX, and distinct on any file system."""
    kind, _, rest = words.partition("-")
    name = f"figures/{kind}-" + ("-".join(re.findall("[a-z0-9]+", rest.lower()))[:100] or "task")
    candidates = [name, *(f"{name}-{number}" for number in range(2, len(files) + 2))]
    return next(f"{each}.pdf" for each in candidates if f"{each}.pdf" not in files)


def _title(group: Group) -> str:
    env = f" ({settings_text(group.env)})" if group.env else ""
    return f"{group.label} on {group.task}{env}, {group.steps:,} steps"


def _curve_errors(groups: list[Group]) -> list[str]:
    errors = {group: run for group in groups for run in group.runs if run.get("curve_error")}
    return [f"{_title(g)}: its curve is incomplete: {r['curve_error']}" for g, r in errors.items()]
