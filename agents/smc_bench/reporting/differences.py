"""Paired differences between learners, and the table of learners by tasks that rests on them."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from smc_bench.reporting.groups import Group, finals, settings_text, split
from smc_bench.reporting.statistics import LEVEL, holm, mean_and_margin, paired_p
from smc_bench.reporting.tables import latex_text, tabular


class Difference(NamedTuple):
    """The score of `first` minus that of `second`, over the seeds that both have."""

    first: Group
    second: Group
    seeds: int
    mean: float
    margin: float
    p: float
    p_holm: float


def differences(groups: list[Group]) -> list[Difference]:
    """Learners at their largest budgets and at equal ones, corrected within each condition."""
    found = []
    for rivals in split(groups, lambda group: group.condition).values():
        largest, tests = set(finals(rivals)), []
        for first, second in combinations([group for group in rivals if group.is_whole], 2):
            is_due = {first, second} <= largest or (
                first.steps == second.steps and not second.is_reference
            )
            seeds = sorted(first.scores.keys() & second.scores.keys())
            if is_due and seeds and not first.is_reference:  # references come last
                ours, theirs = ([group.scores[seed] for seed in seeds] for group in (first, second))
                mean, margin = mean_and_margin(np.subtract(ours, theirs))
                tests.append((first, second, len(seeds), mean, margin, paired_p(ours, theirs)))
        corrected = holm([test[-1] for test in tests]).tolist()
        found += [Difference(*test, p) for test, p in zip(tests, corrected, strict=True)]
    return found


def leaders(groups: list[Group], tests: list[Difference]) -> set[Group]:
    """The best learner of each condition, and those that no test tells from it."""
    distinct = {frozenset(test[:2]) for test in tests if test.p_holm < LEVEL}
    learners = [group for group in finals(groups) if group.is_whole and not group.is_reference]
    found = set()
    for rivals in split(learners, lambda group: group.condition).values():
        best = max(rivals, key=lambda group: group.summary[0])
        found |= {group for group in rivals if frozenset((best, group)) not in distinct}
    return found


def estimate_text(mean: float, margin: float) -> str:
    decimals = 3 if abs(mean) < 10 else 1 if abs(mean) < 1000 else 0
    return " ± ".join(f"{part:z,.{decimals}f}" for part in (mean, margin) if not math.isnan(part))


class Row(NamedTuple):
    learner: str
    steps: str
    cells: list[tuple[str, bool]]  # the text, and whether it is bold


class Overview(NamedTuple):
    """Learners by tasks, with a column for each of a task's env settings."""

    tasks: dict[str, list[str]]
    learners: list[Row]
    references: list[Row]

    @property
    def settings(self) -> list[str]:
        return [text for texts in self.tasks.values() for text in texts]

    def as_latex(self) -> bytes:
        def score(text: str, is_bold: bool) -> str:
            mean, _, margin = text.partition(" ± ")
            text = rf"{mean}\,{{\scriptsize$\pm${margin}}}" if margin else mean or "--"
            return rf"\textbf{{{text}}}" if is_bold else text

        def cells(row: Row) -> list[str]:
            return [latex_text(row.learner), row.steps, *(score(*cell) for cell in row.cells)]

        spans = (
            rf"\multicolumn{{{len(texts)}}}{{c}}{{{latex_text(task)}}}"
            for task, texts in self.tasks.items()
        )
        header = [["learner", "steps", *spans]]
        if any(self.settings):
            header.append(["", "", *map(latex_text, self.settings)])
        body = ([*map(cells, rows)] for rows in (self.learners, self.references))
        return tabular("lr" + "c" * len(self.settings), header, *body)


def overview(groups: list[Group], tests: list[Difference]) -> Overview:
    bold = leaders(groups, tests)
    shown = [group for group in finals(groups) if not group.is_unsupported]
    conditions = [*dict.fromkeys(group.condition for group in shown)]

    def row(own: list[Group]) -> Row:
        cells = {g.condition: (estimate_text(*g.summary) or "failed", g in bold) for g in own}
        steps = "" if own[0].is_reference else f"{own[0].steps:,}"
        return Row(own[0].label, steps, [cells.get(each, ("", False)) for each in conditions])

    by_learner = [g for own in split(shown, lambda group: group.learner).values() for g in own]
    lines = split(by_learner, lambda g: (g.variant, None if g.is_reference else g.steps)).values()
    by_task = split(conditions, lambda condition: condition[0])
    return Overview(
        {task: [settings_text(env) for _, env in own] for task, own in by_task.items()},
        [row(own) for own in lines if not own[0].is_reference],
        [row(own) for own in lines if own[0].is_reference],
    )
