"""A task's figures: its scores against steps, CPU time and swept values, and its curves."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import median
from typing import Any

from matplotlib.figure import Figure

from smc_bench.reporting.charts import Panel, Series, Style, chart, learner_style, reference_style
from smc_bench.reporting.groups import (
    Group,
    Settings,
    finals,
    is_number,
    setting_columns,
    settings_text,
    split,
)

Styles = dict[tuple[str, Settings], Style]  # by variant


def styles_of(groups: list[Group]) -> Styles:
    """A learner looks the same in all the figures of a report."""
    ran = [group for group in groups if group.is_whole]
    learners = [*dict.fromkeys(group.variant for group in ran if not group.is_reference)]
    references = dict.fromkeys(group.variant for group in ran if group.is_reference)
    # Variants have colours of their own, as long as there are few.
    families = learners if len(learners) <= 8 else [(name, ()) for name, _ in learners]
    colours = [*dict.fromkeys(families)]
    styles = {each: learner_style(colours.index(families[i]), i) for i, each in enumerate(learners)}
    return styles | {each: reference_style(index) for index, each in enumerate(references)}


def task_figures(groups: list[Group], styles: Styles) -> Iterator[tuple[str, str, str, Figure]]:
    """The kind, the swept column if any, a caption and the figure. `groups` are one task's."""
    groups = [group for group in groups if not group.is_unsupported]
    largest = [group for group in finals(groups) if group.is_whole]
    groups = [group for group in groups if group.is_whole]
    conditions = [*split(groups, lambda group: group.env).values()]
    points = "Markers are means, bars their 95% intervals, and dots single seeds."
    is_sweep = False
    for column in setting_columns(group.settings for group in largest):
        if panels := sweep_panels(largest, column, styles):
            is_sweep = True
            caption = f"Score against {column}, at each learner's largest budget. {points}"
            yield "sweep", column, caption, chart(panels)
    if panels := [panel for own in conditions for panel in curve_panels(own, styles)]:
        caption = "Scores during one life. Bands are 95% intervals, and thin lines single seeds."
        if any(panel.changes for panel in panels):
            caption += " A ring is the shock: the score on a new body, before any step in it."
        yield "curves", "", caption, chart(panels)
    if len(groups) > len(largest) or (groups and not is_sweep):
        panels = [budget_panel(own, styles, cpu) for own in conditions for cpu in (False, True)]
        yield "scores", "", f"Score against the cost of training. {points}", chart(panels)


def budget_panel(groups: list[Group], styles: Styles, by_cpu: bool = False) -> Panel:
    """`groups` are one condition's."""

    def cost(group: Group) -> float:
        return max(median(r["cpu_seconds"] for r in group.runs), 1e-3) if by_cpu else group.steps

    learners = split([g for g in groups if not g.is_reference], lambda group: group.variant)
    series = [_series(own[0].label, own, styles, cost) for own in learners.values()]
    label = "training CPU seconds" if by_cpu else "training steps"
    return _panel(groups[0], groups[0].env, label, series + _levels(groups, styles), is_log=True)


def sweep_panels(groups: list[Group], column: str, styles: Styles) -> list[Panel]:
    """A panel for each of the other env settings under which a learner has several values."""

    def others(settings: Settings) -> Settings:
        return tuple(pair for pair in settings if pair[0] != column)

    def value(group: Group) -> Any:
        return group.settings.get(column, "not set")

    panels = []
    for env, shown in split(groups, lambda group: others(group.env)).items():
        lines = split(shown, lambda group: (group.learner, others(group.arguments)))
        swept = {key: own for key, own in lines.items() if any(column in g.settings for g in own)}
        if all(len(own) == 1 for own in swept.values()):
            continue
        series, x_label = [], column.partition(".")[2]
        learned = [group for own in swept.values() for group in own if not group.is_reference]
        is_one_budget = len({group.steps for group in learned}) == 1
        for (_, arguments), own in swept.items():
            label = replace(own[0], arguments=arguments).label
            if not (is_one_budget or own[0].is_reference):
                label += f", {_budgets(own)}"
            series.append(_series(label, own, styles, value))
        x_label += f" (after {_budgets(learned)})" if is_one_budget else ""
        if column.startswith("learner."):
            series += _levels([g for g in shown if column not in g.settings], styles)
        values = [place for each in series for place in each.places]
        is_log = all(not isinstance(v, str) and v > 0 for v in values)
        is_log = is_log and max(values) >= 8 * min(values)
        panels.append(_panel(shown[0], env, x_label, series, is_log=is_log))
    return panels


def curve_panels(groups: list[Group], styles: Styles) -> list[Panel]:
    """A panel for each length of life. `groups` are one condition's."""
    panels = []
    curves = {group: life(group) for group in groups if not group.is_reference}
    for own in split(filter(curves.get, curves), lambda group: group.steps).values():
        series = [Series(g.label, styles[g.variant], *zip(*curves[g], strict=True)) for g in own]
        changes = sorted(
            (change["at"], ", ".join(f"{key}={v}" for key, v in change["keywords"].items()))
            for change in own[0].runs[0]["changes"]
            if change["at"] < own[0].steps
        )
        series += _levels(groups, styles)
        panel = _panel(own[0], own[0].env, "steps of life", series, is_life=True)
        # The metric of a task with changes is that of a whole life.
        panels.append(panel._replace(y_label="score", changes=changes) if changes else panel)
    return panels


def life(group: Group) -> list[tuple[int, list[float]]]:
    """Each step at which all seeds have a score, with those scores. A shock follows its step's."""
    runs = [
        {
            (point["at"], is_shock): point["score"]
            for is_shock, part in enumerate(["curve", "shocks"])
            for point in run[part]
            if is_number(point["score"])
        }
        for run in group.runs
    ]
    shared = sorted(set.intersection(*map(set, runs)))
    return [(moment[0], [run[moment] for run in runs]) for moment in shared]


def _budgets(groups: list[Group]) -> str:
    return " or ".join(f"{steps:,}" for steps in sorted({g.steps for g in groups})) + " steps"


def _series(label: str, own: list[Group], styles: Styles, place: Callable[[Group], Any]) -> Series:
    scores = [[*group.scores.values()] for group in own]
    return Series(label, styles[own[0].variant], [*map(place, own)], scores)


def _levels(groups: list[Group], styles: Styles) -> list[Series]:
    references = [group for group in finals(groups) if group.is_reference]
    return [Series(g.label, styles[g.variant], [], [[*g.scores.values()]]) for g in references]


def _panel(
    group: Group, env: Settings, x_label: str, series: list[Series], **options: Any
) -> Panel:
    title = "\n".join(filter(None, [group.task, settings_text(env)]))
    return Panel(title, x_label, group.runs[0]["metric"], series, **options)
