"""From what a user asks for to a list of runs, each checked before any of them starts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import product
from typing import Any

import gymnasium as gym
from tqdm import tqdm

from smc_agents.core.check import LearnerError
from smc_agents.core.extras import MissingExtraError
from smc_agents.core.isolation import isolated
from smc_bench.comparison.processes import apart
from smc_bench.comparison.records import Record
from smc_bench.comparison.runs import Run, failure
from smc_bench.comparison.values import is_data, plain
from smc_bench.comparison.versions import digest, product_digest, versions
from smc_bench.comparison.workers import as_outcome
from smc_bench.learners.entrants import Entrant, require_fit
from smc_bench.learners.presets import UnsupportedError
from smc_bench.tasks.finding import varied
from smc_bench.tasks.task import Task
from smc_bench.user_files import printable

_NOT_SETTINGS = ("name", "env", "threshold", "metric", "about")


@dataclass(frozen=True)
class Planned:
    run: Run
    header: Record  # all of its record that is known beforehand; a status, if it cannot run
    has_users_code: bool


def sweep(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every combination. A list stands for several values, and anything else for one."""
    choices = {key: value if isinstance(value, list) else [value] for key, value in values.items()}
    for key, options in choices.items():
        if not options or any(plain(options).count(each) > 1 for each in plain(options)):
            raise ValueError(f"give {key} one or more values, each once; got {options}")
    return [dict(zip(choices, chosen, strict=True)) for chosen in product(*choices.values())]


def plan(
    tasks: list[Task],
    env: Mapping[str, Any],
    entrants: list[Entrant],
    budgets: Mapping[str, list[int]],
    seeds: int,
    checkpoints: int,
    timeout: float | None,
) -> Iterator[Planned]:
    variants = [(varied(task, keywords), keywords) for task in tasks for keywords in sweep(env)]
    for task, keywords in variants:
        about_task = _about_task(task, keywords)
        for entrant in entrants:
            arguments = plain(entrant.arguments)
            env_code = _built_in_env(task, about_task)
            header = about_task | {
                "learner": entrant.name,
                "learner_arguments": arguments,
                "reference": not entrant.learns,
                "priors": "",
                "checkpoints": checkpoints,
                "code": digest(product_digest(), env_code, entrant.origin),
                **_vet(entrant, task, timeout),
            }
            is_users = not (env_code and entrant.is_built_in and is_data(arguments))
            for steps, seed in product(budgets[entrant.name], range(seeds)):
                changes = [
                    {"at": at, "keywords": plain(changed)}
                    for at, changed in task.changes_in(steps).items()
                ]
                own = {"steps": steps, "seed": seed, "changes": changes}
                yield Planned(Run(task, entrant, steps, seed, checkpoints), header | own, is_users)


def _about_task(task: Task, keywords: dict[str, Any]) -> Record:
    names = [field.name for field in fields(Task) if field.name not in _NOT_SETTINGS]
    stated = replace(task, measures=task.traits.measures)
    return {
        "task": task.name,
        "env": task.env if isinstance(task.env, str) else getattr(task.env, "__name__", "factory"),
        "env_keywords": plain(keywords),
        "task_settings": {name: plain(getattr(stated, name)) for name in names},
        "metric": task.traits.metric,
        "threshold": plain(task.threshold),
        "about": task.about,
        "scenes_digest": task.scenes_digest(),
        "versions": versions(),
    }


def _built_in_env(task: Task, about_task: Record) -> Any:
    """How the env is registered, if that and the task's data describe all of it; else `None`."""
    spec = task.traits.spec
    if type(task) is not Task or not isinstance(task.env, str) or spec.additional_wrappers:
        return None
    entries = [spec.entry_point, spec.vector_entry_point or spec.entry_point]
    is_ours = all(isinstance(entry, str) and entry.startswith("smc_envs.") for entry in entries)
    registered = plain([entries, spec.max_episode_steps, gym.spec(spec.id).kwargs])
    return registered if is_ours and is_data([registered, about_task["task_settings"]]) else None


def _vet(entrant: Entrant, task: Task, timeout: float | None) -> Record:
    """The learner's priors; and, if the pairing is not to be run, its status and the reason."""
    check = partial(_try_out, entrant, task)
    verdict = check() if entrant.is_built_in else as_outcome(apart(check, timeout))
    if "refusal" in verdict:
        raise verdict["refusal"]
    if "status" in verdict:
        tqdm.write(f"{entrant.name} on {task.name}: {verdict['status']}: {verdict['reason']}")
    return verdict


def _try_out(entrant: Entrant, task: Task) -> Record:
    """A mistake in what the user typed refuses the command. Others fail this learner alone."""
    mistakes: tuple[type[Exception], ...] = (ValueError,)
    try:
        make = entrant.maker(task)
        mistakes = (ValueError, TypeError, AssertionError) if entrant.arguments else ()
        with isolated(0):
            learner = make()
            require_fit(learner, task)
        return {"priors": str(getattr(learner, "priors", ""))}
    except UnsupportedError as reason:
        return {"status": "unsupported", "reason": printable(str(reason))}
    except (LearnerError, MissingExtraError) as error:
        return {"refusal": type(error)(str(error))}
    except mistakes as error:
        return {"refusal": ValueError(f"{entrant.name}: {error}")}
    except (Exception, SystemExit) as error:
        return failure(error)
