"""Draws the README's picture, docs/images/results.png, from docs/results.csv and docs/curves.csv.

`python docs/headline.py FOLDER` reads the two files from FOLDER, and draws there.
"""

import sys
from pathlib import Path

import pandas as pd

from smc_bench import TASKS
from smc_bench.reporting.charts import Series, chart
from smc_bench.reporting.groups import finals, grouped, runs_in, split
from smc_bench.reporting.pages import png
from smc_bench.reporting.plots import budget_panel, life, styles_of

# The exact tasks are saturated. These tell learners apart.
SHOWN = [
    *["retina-search-imperfect", "retina-search-continuous", "retina-goggles"],
    *["ceiling-homing-imperfect", "ceiling-homing-continuous", "arm-attune"],
]
RUN = ["task", "learner", "steps", "seed"]


def read(path):
    """The rows of the tasks shown, but for those of sweeps."""
    table = pd.read_csv(path)
    is_swept = table.filter(regex=r"^(env|learner)\.").notna().any(axis=1)
    return table[table.task.isin(SHOWN) & ~is_swept]


def completed(run, curves):
    task = TASKS[run["task"]]
    changes = enumerate(task.changes_in(run["steps"]), 1)
    return run | {
        "metric": task.traits.metric,
        "curve": curves.get(tuple(run[name] for name in RUN), []),
        "shocks": [{"at": at, "score": run.get(f"shock_{number}")} for number, at in changes],
    }


def goggles_panel(groups, styles):
    """Lives of all lengths in one panel, since slow learners need long ones."""
    panel, task = budget_panel(groups, styles), TASKS[groups[0].task]
    learners = [group for group in finals(groups) if not group.is_reference]
    series = [each for each in panel.series if not each.places]
    for group in learners:
        steps, scores = zip(*life(group), strict=True)
        percent = [100 * at / group.steps for at in steps]
        series.append(Series(group.label, styles[group.variant], percent, scores))
    lives = sorted({group.steps for group in learners})
    return panel._replace(
        x_label=f"% of a life of {' or '.join(f'{steps:,}' for steps in lives)} steps",
        y_label="score",
        series=series,
        is_life=True,
        is_log=False,
        changes=[(100 * at, new["goggles"] or "normal") for at, new in task.changes.items()],
    )


folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
points = read(folder / "curves.csv").groupby(RUN)
curves = {key: rows.to_dict("records") for key, rows in points}
runs = [completed(run, curves) for run in runs_in(read(folder / "results.csv"))]
groups = [group for group in grouped(runs) if group.is_whole]
by_task, styles = split(groups, lambda group: group.task), styles_of(groups)
panels = [
    (goggles_panel if TASKS[task].changes else budget_panel)(by_task[task], styles)
    for task in SHOWN
    if task in by_task
]
(folder / "images").mkdir(exist_ok=True)
(folder / "images/results.png").write_bytes(png(chart(panels, across=3)))
