"""Scores against steps and against CPU time."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smc_bench.learners.presets import LEARNERS
from smc_bench.reporting.pages import new_figure

_REFERENCE_LINES = {"oracle": "--", "random": ":"}
_AXIS_LABELS = {"steps": "training steps", "cpu_seconds": "training CPU seconds"}


def score_figure(
    scores: pd.DataFrame, panels: list[tuple[str, str]], metrics: dict[str, str]
) -> Figure:
    """A panel for each `(task, column)`: interquartile means, with their intervals."""
    scores = scores[scores.iqm.notna()]
    # Built-in learners keep their colours from one report to the next.
    names = [
        name for name in dict.fromkeys([*LEARNERS, *scores.learner]) if name not in _REFERENCE_LINES
    ]
    colours = dict(
        zip(names, cycle([*colormaps["tab10"](range(10)), *colormaps["Dark2"](range(8))]))
    )
    figure = new_figure(4.2 * len(panels) + 1.6, 3.4)
    handles: dict[str, Any] = {}
    for axes, (task, column) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        for learner, rows in scores[scores.task == task].groupby("learner", sort=False):
            handles[str(learner)] = _curve(axes, rows, column, colours.get(learner))
        axes.set(xscale="log", xlabel=_AXIS_LABELS[column])
        axes.set_ylabel(metrics[task], parse_math=False)
        axes.set_title(task, parse_math=False)
        axes.grid(alpha=0.25)
    order = sorted(handles, key=_REFERENCE_LINES.__contains__)
    legend = figure.legend([handles[name] for name in order], order, loc="outside right center")
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _curve(axes: Axes, rows: pd.DataFrame, column: str, colour: Any) -> Any:
    if style := _REFERENCE_LINES.get(rows.learner.iloc[0]):
        return axes.axhline(rows.iqm.iloc[0], color="0.3", linestyle=style, linewidth=1)
    places = rows[column].clip(lower=1e-3)
    axes.vlines(places, rows.low, rows.high, color=colour)
    return axes.plot(places, rows.iqm, "o-", color=colour, markersize=4)[0]
