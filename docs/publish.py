"""Puts comparisons' results into the manual: `python docs/publish.py FOLDER ...`.

Their rows replace those of the same runs in results.csv and curves.csv. The tables of results.md
and the README's picture are then made anew from those two files.
"""

import re
import sys
from pathlib import Path
from statistics import median

import pandas as pd

from smc_bench import TASKS
from smc_bench.learners.presets import LEARNERS, REFERENCES
from smc_bench.reporting.charts import Series, chart
from smc_bench.reporting.groups import finals, grouped, runs_in, settings_text, split
from smc_bench.reporting.pages import png
from smc_bench.reporting.plots import budget_panel, life, styles_of
from smc_bench.reporting.statistics import mean_and_margin

DOCS = Path(__file__).parent
RUN = ["task", "learner", "steps", "seed"]
SETTINGS = r"^(env|learner)\."
PICTURED_TASKS = [
    *["retina-search-imperfect", "retina-search-continuous", "retina-goggles"],
    *["ceiling-homing-imperfect", "ceiling-homing-continuous", "arm-attune"],
]
PICTURED_LEARNERS = [
    *["geometry", "contact", "inverse-model", "ppo", "field-map", "ctrnn-cma"],
    *["random", "oracle"],
]
# In results.md, this comment gives a measure and its tasks. The table follows it.
TABLE = re.compile(r"<!-- (\w+): ([-\w ]+) -->\n\n(?:\|.*\n)*")


def merged(name, folders):
    """The manual's file of this name, brought up to date."""
    files = [folder / name for folder in [DOCS, *folders] if (folder / name).exists()]
    table = pd.concat(map(pd.read_csv, files))
    if "status" in table:
        if (table.status == "failed").any():
            sys.exit("some runs failed, and the others alone could flatter their learner")
        table = table[table.status != "unsupported"].drop(columns=["status", "reason"])
        table.loc[table.reference, ["steps", "steps_used"]] = 0
    keys = ["task", "learner", *table.filter(regex=SETTINGS), "steps", "seed"]
    keys += ["at"] * ("at" in table)
    table = table.drop_duplicates(keys, keep="last").sort_values(keys, na_position="first")
    table.to_csv(DOCS / name, index=False, float_format="%.10g")
    return table


def cell(group, measure):
    values = [run.get(measure) for run in group.runs] if group else [None]
    if None in values:
        return ""
    text = "{:.3f} ± {:.3f}".format(*mean_and_margin(values))
    if group.is_reference or measure != "score":
        return text
    seconds = median(run["cpu_seconds"] for run in group.runs)
    cost = f"{seconds:.0f}" if seconds >= 10 else f"{max(seconds, 0.1):.1f}"
    return f"{text} ({cost} s{'†' * ('release' in group.runs[0])})"


def markdown(groups, measure, tasks):
    def name(group):
        settings = settings_text(group.env + group.arguments)
        return f"`{group.learner}`" + (f", `{settings}`" if settings else "")

    def rank(group):
        """As `smc-bench list` has them, with other learners just before the references."""
        place = [*LEARNERS, group.learner].index(group.learner)
        return group.learner in REFERENCES, place, name(group), group.steps

    shown = [group for group in finals(groups) if group.task in tasks and cell(group, measure)]
    shown.sort(key=rank)
    rows = split(
        shown, lambda group: (name(group), "" if group.is_reference else f"{group.steps:,}")
    )
    lines = [["Learner", "Steps", *(f"`{task}`" for task in tasks)]]
    for names, own in rows.items():
        by_task = {group.task: group for group in own}
        lines.append([*names, *(cell(by_task.get(task), measure) for task in tasks)])
    lines = ["| " + " | ".join(line) + " |\n" for line in lines]
    return "".join([lines[0], "|---|" + "--:|" * (len(tasks) + 1) + "\n", *lines[1:]])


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


def picture(results, curves):
    def pictured(table):
        is_swept = table.filter(regex=SETTINGS).notna().any(axis=1)
        is_shown = table.task.isin(PICTURED_TASKS) & table.learner.isin(PICTURED_LEARNERS)
        return table[is_shown & ~is_swept]

    points = {key: rows.to_dict("records") for key, rows in pictured(curves).groupby(RUN)}
    groups = grouped([completed(run, points) for run in runs_in(pictured(results))])
    by_task, styles = split(groups, lambda group: group.task), styles_of(groups)
    panels = [
        (goggles_panel if TASKS[task].changes else budget_panel)(by_task[task], styles)
        for task in PICTURED_TASKS
    ]
    return png(chart(panels, across=3))


folders = [*map(Path, sys.argv[1:])]
results, curves = merged("results.csv", folders), merged("curves.csv", folders)
groups, page = grouped(runs_in(results)), DOCS / "results.md"
page.write_text(
    TABLE.sub(
        lambda it: f"<!-- {it[1]}: {it[2]} -->\n\n" + markdown(groups, it[1], it[2].split()),
        page.read_text("utf-8"),
    ),
    "utf-8",
)
(DOCS / "images/results.png").write_bytes(picture(results, curves))
