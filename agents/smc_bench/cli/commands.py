"""Each command is a thin call into the library."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import smc_bench

Settings = list[tuple[str, list[Any]]]


def run_compare(options: Namespace) -> int:
    given = [learner for learner, _ in options.learner]
    if len(set(given)) < len(given):
        raise ValueError(f"name each learner once; got {given}")
    # A class goes by its own name, unless another file has one of that name too.
    short = [learner.rpartition(":")[2] for learner in given]
    names = {
        full: name if short.count(name) == 1 else full
        for name, full in zip(short, given, strict=True)
    }
    results = smc_bench.compare(
        options.tasks,
        {name: full for full, name in names.items()},
        options.steps,
        options.seeds,
        options.out,
        steps_for={names[full]: steps for full, steps in options.learner if steps},
        scenes=options.scenes,
        env=_by_key(options.env),
        arguments=_arguments(options.set, names),
        checkpoints=options.checkpoints or 0,
        resume=options.resume,
        timeout=options.timeout,
        jobs=options.jobs,
        scheduler=options.scheduler,
    )
    _summarise(results, options.out)
    return int((results.status[results.learner.isin(names.values())] == "failed").any())


def run_report(options: Namespace) -> int:
    results = smc_bench.write_report(options.folder)
    _summarise(results, options.folder)
    return int((results.status == "failed").any())


def run_reproduce(options: Namespace) -> None:
    scale = {"quick": options.quick, "scenes": options.scenes, "evolve": options.evolve}
    for claim in smc_bench.reproduce(options.paper, options.out, **scale).itertuples():
        verdict = "holds" if claim.holds else "FAILS"
        print(f"{verdict}  {claim.source}: {claim.claim}\n       {claim.ours}")
    print(f"Report: {options.out / 'report.html'}")


def run_train(options: Namespace) -> None:
    from smc_bench.comparison.training import Training

    training = Training(_run(options), options.out, options.overwrite)
    training.learn()
    try:
        training.save()
        print(f"Saved: {options.out}")
    finally:
        for name, value in training.measures().items():
            print(f"{name}: {'never' if value is None else f'{value:.3f}'}")


def run_watch(options: Namespace) -> None:
    from smc_agents import load, pretrained
    from smc_bench.comparison.watching import checked_gif

    if not options.learner and not options.load:
        raise ValueError("give --learner or --load")
    if options.gif:
        if options.load and options.gif.resolve() == options.load.resolve():
            raise ValueError(f"{options.gif} is the learner to load; name another file for --gif")
        checked_gif(options.gif, options.overwrite)
    kind, _, agent = (options.learner or "").partition(":")
    if options.load:
        run = options.learner and _run(options)
        learner = load(options.load, run and type(run.entrant.maker(run.task)()))
    elif kind == "pretrained":
        learner = pretrained(agent or "touch-arm")
    else:
        run = _run(options)
        given = {"arguments": run.entrant.arguments}
        learner = smc_bench.train(run.task, options.learner, run.steps, run.seed, **given)
    smc_bench.watch(_task(options), learner, options.seed, options.gif, overwrite=options.overwrite)
    if options.gif:
        print(f"Saved: {options.gif}")


def run_list(options: Namespace) -> None:
    from smc_bench.learners.presets import LEARNERS

    print("Tasks")
    for task in smc_bench.TASKS.values():
        print(f"  {task.name:27}{task.about}")
    print("Learners")
    for name, preset in LEARNERS.items():
        print(f"  {name:27}{preset.description}")


def _summarise(results: Any, folder: Path) -> None:
    from smc_bench.reporting.report import summary_text

    print(summary_text(results))
    print(f"Report: {folder / 'report.html'}")


def _run(options: Namespace) -> Any:
    from dataclasses import replace

    from smc_bench.comparison.runs import Run
    from smc_bench.learners.entrants import find_entrant

    entrant = find_entrant(options.learner)
    arguments = _arguments(options.set, {options.learner: entrant.name}).get(entrant.name, {})
    entrant = replace(entrant, arguments=_single(arguments))
    return Run(_task(options), entrant, options.steps, options.seed or 0)


def _task(options: Namespace) -> Any:
    from smc_bench.tasks.finding import find_task

    return find_task(options.task, options.scenes, _single(_by_key(options.env)))


def _by_key(settings: Settings) -> dict[str, list[Any]]:
    """A key that is repeated gains values."""
    return {key: [v for k, values in settings if k == key for v in values] for key, _ in settings}


def _arguments(settings: Settings, names: dict[str, str]) -> dict[str, dict[str, list[Any]]]:
    """`names` gives each learner, as it was typed, its name in the tables. Either will do."""
    arguments: dict[str, dict[str, list[Any]]] = {}
    for target, values in _by_key(settings).items():
        learner, _, key = target.rpartition(".")
        if (name := names.get(learner, learner)) not in names.values():
            accepted = ", ".join(names.values())
            raise ValueError(f"--set takes NAME.KEY, for a NAME of {accepted}; got {target!r}")
        arguments.setdefault(name, {})[key] = values
    return arguments


def _single(settings: dict[str, list[Any]]) -> dict[str, Any]:
    for key, values in settings.items():
        if len(values) != 1:
            raise ValueError(f"give {key} one value, since only compare sweeps; got {values}")
    return {key: values[0] for key, values in settings.items()}
