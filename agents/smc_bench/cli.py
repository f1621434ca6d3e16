"""`smc-bench`. Each command imports what it needs, so that help and typing errors come at once."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_LEARNER_HELP = "a name from `smc-bench list`, or path/to/file.py:Class"


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    from smc_agents.core.extras import MissingExtraError

    try:
        return options.command(options) or 0
    except (ValueError, OSError, MissingExtraError) as error:
        print(f"smc-bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("smc-bench: interrupted", file=sys.stderr)
        return 130


def _compare(options: argparse.Namespace) -> int:
    from smc_bench.comparison.plan import compare

    given = [learner for learner, _ in options.learner]
    if len(set(given)) < len(given):
        raise ValueError(f"name each learner once; got {given}")
    # A class goes by its own name, unless another file has one of that name too.
    short = [learner.rpartition(":")[2] for learner in given]
    names = [
        name if short.count(name) == 1 else full for name, full in zip(short, given, strict=True)
    ]
    budgets = zip(names, options.learner, strict=True)
    results = compare(
        options.tasks,
        dict(zip(names, given, strict=True)),
        options.steps,
        options.seeds,
        options.out,
        steps_for={name: steps for name, (_, steps) in budgets if steps},
        scenes=options.scenes,
        jobs=options.jobs,
        scheduler=options.scheduler,
    )
    return _summarise(results, options.out)


def _report(options: argparse.Namespace) -> int:
    from smc_bench.reporting.report import write_report

    return _summarise(write_report(options.folder), options.folder)


def _summarise(results: Any, folder: Path) -> int:
    from smc_bench.reporting.statistics import score_table
    from smc_bench.reporting.tables import as_text

    scores = score_table(results[results.status != "unsupported"]).drop(columns="every_seed")
    failed = (results.status == "failed").any()
    print(as_text(scores if failed else scores.drop(columns="note")).to_string(index=False))
    print(f"Report: {folder.absolute() / 'report.html'}")
    return int(failed)


def _reproduce(options: argparse.Namespace) -> None:
    from smc_bench.papers.reproduction import reproduce

    claims = reproduce(
        options.paper,
        options.out,
        quick=options.quick,
        scenes=options.scenes,
        evolve=options.evolve,
    )
    for claim in claims.itertuples():
        verdict = "holds" if claim.holds else "FAILS"
        print(f"{verdict}  {claim.source}: {claim.claim}\n       {claim.ours}")
    print(f"Report: {options.out.absolute() / 'report.html'}")


def _train(options: argparse.Namespace) -> None:
    from smc_bench.comparison.training import train
    from smc_bench.tasks.task import find_task

    task = find_task(options.task, options.scenes)
    learner = train(task, options.learner, options.steps, options.seed, options.out)
    print(f"Saved: {options.out.absolute()}")
    for name, value in task.score(learner, options.seed).items():
        print(f"{name}: {value:.3f}")


def _watch(options: argparse.Namespace) -> None:
    from smc_agents.storage.loading import pretrained
    from smc_bench.comparison.training import load_for, train, watch
    from smc_bench.tasks.task import find_task

    task = find_task(options.task, options.scenes)
    if options.load:
        learner = load_for(task, options.load, options.learner)
    elif options.learner == "pretrained":
        learner = pretrained("touch-arm")
    elif options.learner:
        learner = train(task, options.learner, options.steps, options.seed or 0)
    else:
        raise ValueError("give --learner or --load")
    watch(task, learner, options.seed, options.gif)
    if options.gif:
        print(f"Saved: {options.gif.absolute()}")


def _list(options: argparse.Namespace) -> None:
    from smc_bench.learners.presets import LEARNERS
    from smc_bench.tasks.task import TASKS

    print("Tasks")
    for task in TASKS.values():
        print(f"  {task.name:22}{task.metric} on {task.env}")
    print("Learners")
    for name, (description, _) in LEARNERS.items():
        print(f"  {name:22}{description}")


def _count(text: str) -> int:
    """Takes 400000, 400_000 and 4e5 alike."""
    try:
        if float(text) >= 1 and float(text).is_integer():
            return int(float(text))
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a whole number of at least 1; got {text!r}")


def _learner_and_budgets(text: str) -> tuple[str, list[int]]:
    learner, _, budgets = text.rpartition("@")
    if not learner or ".py:" in budgets:  # no budgets, or an @ in a path
        return text, []
    return learner, [_count(budget) for budget in budgets.split(",")]


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("smc-bench", description="Sensorimotor learning experiments.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Any, summary: str, scenes: bool = True) -> Any:
        sub = commands.add_parser(function.__name__[1:], help=summary, description=summary)
        sub.set_defaults(command=function)
        if scenes:
            sub.add_argument("--scenes", help="photos (default), noise, or a folder of images")
        return sub.add_argument

    add = command(_compare, "Compare learners on tasks, and write a report.")
    add("tasks", nargs="+", metavar="TASK")
    add(
        "--learner",
        action="append",
        required=True,
        type=_learner_and_budgets,
        metavar="NAME",
        help=f"{_LEARNER_HELP}; NAME@1e5,1e6 gives it budgets of its own; repeat for more",
    )
    add("--steps", action="append", default=[], type=_count, help="a budget; repeat for more")
    add("--seeds", type=_count, default=5, help="how many (default 5)")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--jobs", type=_count, default=1, help="local worker processes")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler to run on")

    add = command(_reproduce, "Reproduce a paper, claim by claim.")
    add("paper", choices=["retina", "ceiling", "arm", "all"])
    add("--out", type=Path, required=True, metavar="DIR")
    add("--quick", action="store_true", help="at a small scale")
    add("--evolve", action="store_true", help="evolve the arm's agent, not load the shipped one")

    add = command(_train, "Train one learner, save it, and score it.")
    add("task", metavar="TASK")
    add("--learner", required=True, metavar="NAME", help=_LEARNER_HELP)
    add("--steps", type=_count, required=True)
    add("--seed", type=int, default=0)
    add("--out", type=Path, required=True, metavar="FILE")

    add = command(_watch, "Watch a learner on test episodes.")
    add("task", metavar="TASK")
    add("--learner", metavar="NAME", help=f"{_LEARNER_HELP}, or pretrained for the shipped arm")
    add("--load", type=Path, metavar="FILE", help="a saved learner; your own needs --learner too")
    add("--steps", type=_count, default=10_000, help="training steps, unless loaded (10,000)")
    add("--seed", type=int, help="by default, the one that it was trained with")
    add("--gif", type=Path, metavar="FILE", help="write this instead of opening a window")

    add = command(_report, "Write a comparison's report again, from its records.", scenes=False)
    add("folder", type=Path, metavar="DIR")
    command(_list, "List the tasks and learners.", scenes=False)
    return top
