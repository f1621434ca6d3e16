"""The commands' options."""

import argparse
from typing import Any

from smc_bench.cli import commands, values

_TASK = "a name from `smc-bench list`, a Gymnasium id, or path/to/file.py:NAME"
_LEARNER = "a name from `smc-bench list`, or path/to/file.py:Class"
_REPEATED: dict[str, Any] = {"action": "append", "default": []}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("smc-bench", description="Sensorimotor learning experiments.")
    subparsers = top.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Any, summary: str, *groups: Any) -> Any:
        name = function.__name__.removeprefix("run_")
        sub = subparsers.add_parser(name, help=summary, description=summary)
        sub.set_defaults(command=function)
        for group in groups:
            group(sub.add_argument)
        return sub.add_argument

    add = command(commands.run_compare, "Compare learners on tasks, and write a report.", _settings)
    add("tasks", nargs="+", metavar="TASK", help=_TASK)
    add(
        "--learner",
        action="append",
        required=True,
        type=values.learner_and_budgets,
        metavar="NAME",
        help=f"{_LEARNER}; NAME@1e5,1e6 gives it budgets of its own; repeat for more",
    )
    add("--steps", action="extend", default=[], type=values.budgets, help="budgets, as in 1e3,1e4")
    add("--seeds", type=values.count, default=5, help="how many (default 5)")
    add("--out", type=values.path, required=True, metavar="DIR")
    add("--checkpoints", type=values.count, metavar="K", help="also score K times while learning")
    add("--resume", action="store_true", help="your code and data are unchanged: keep their runs")
    add("--timeout", type=float, metavar="SECONDS", help="end a run that takes longer")
    add("--jobs", type=values.count, default=1, help="runs at once on this machine")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler to run on")

    add = command(commands.run_reproduce, "Reproduce a paper, claim by claim.", _scenes)
    add("paper", choices=["retina", "ceiling", "arm", "all"])
    add("--out", type=values.path, required=True, metavar="DIR")
    add("--quick", action="store_true", help="at a small scale")
    add("--evolve", action="store_true", help="evolve the arm's agent, not load the shipped one")

    add = command(commands.run_train, "Train one learner, save it, and score it.", _one_run)
    add("--learner", required=True, metavar="NAME", help=_LEARNER)
    add("--steps", type=values.count, required=True)
    add("--seed", type=int, default=0)
    add("--out", type=values.path, required=True, metavar="FILE")

    add = command(commands.run_watch, "Watch a learner on test episodes.", _one_run)
    add("--learner", metavar="NAME", help=f"{_LEARNER}, or pretrained[:AGENT] for a shipped arm")
    add("--load", type=values.path, metavar="FILE", help="a saved learner; yours needs --learner")
    add("--steps", type=values.count, default=10_000, help="to train for, unless loaded (10,000)")
    add("--seed", type=int, help="picks the episodes, and the body if the file does not say")
    add("--gif", type=values.path, metavar="FILE", help="write this instead of opening a window")

    add = command(commands.run_report, "Write a comparison's report again, from its records.")
    add("folder", type=values.path, metavar="DIR")
    command(commands.run_list, "List the tasks and learners.")
    return top


def _scenes(add: Any) -> None:
    add("--scenes", help="photos (default), noise, or a folder of images")


def _settings(add: Any) -> None:
    _scenes(add)
    setting = _REPEATED | {"type": values.setting}
    add("--env", **setting, metavar="KEY=V[,V...]", help="an env keyword; several values sweep")
    add("--set", **setting, metavar="NAME.KEY=V[,V...]", help="an argument of the learner NAME")


def _one_run(add: Any) -> None:
    add("task", metavar="TASK", help=_TASK)
    _settings(add)
    add("--overwrite", action="store_true", help="replace a file that this command did not write")
