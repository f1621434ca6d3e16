"""One run: a learner trains on a task for a budget, under a seed, and the harness scores it."""

import base64
import threading
import time
import traceback
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from smc_agents.core.isolation import isolated
from smc_bench.comparison.fingerprints import versions
from smc_bench.comparison.records import Record
from smc_bench.learners.entrants import Entrant, objection
from smc_bench.tasks.animation import encode, film
from smc_bench.tasks.episodes import Oracle
from smc_bench.tasks.task import Task

# Global generators and the CPU clock belong to the process, and a worker may have threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Run:
    task: Task
    entrant: Entrant
    steps: int
    seed: int
    scenes_digest: str | None
    fingerprint: str

    def record(self, status: str, **details: Any) -> Record:
        task = self.task
        return {
            "task": task.name,
            "learner": self.entrant.name,
            "steps": self.steps,
            "seed": self.seed,
            "status": status,
            "metric": task.metric,
            "threshold": task.threshold,
            "env": task.env
            if isinstance(task.env, str)
            else getattr(task.env, "__name__", "factory"),
            "task_settings": describe(
                {
                    "always": task.keywords,
                    "train": task.train,
                    "test": task.test,
                    "episodes": task.episodes,
                }
            ),
            "scenes_digest": self.scenes_digest,
            "versions": versions(),
            **details,
        }


def execute(run: Run, progress: bool = False) -> Record:
    """Never raises for a fault of the learner's: that costs this run alone."""
    with _ONE_AT_A_TIME:
        try:
            return run.record("ok", **_measure(run, progress))
        except (Exception, SystemExit) as error:
            return run.record(**failure(error))


def failure(error: BaseException) -> dict[str, str]:
    details = "".join(traceback.format_exception(error))
    return {"status": "failed", "reason": f"{type(error).__name__}: {error}", "traceback": details}


def _measure(run: Run, progress: bool) -> dict[str, Any]:
    task, seed = run.task, run.seed
    if task.scenes_digest() != run.scenes_digest:
        raise ValueError("this worker sees other scenes than those that the comparison began with")
    # Loads the learner's libraries, so that `isolated` seeds them and the clock leaves them out.
    objection(run.entrant.build(task), task)
    with isolated(seed):
        learner = run.entrant.build(task)
        settings = describe(getattr(learner, "__dict__", {}))
        world = task.world(run.steps, seed, progress)
        with closing(task.world(0, seed, progress=False).make_vec(1)) as envs:
            first_observation, _ = envs.reset()
        started = time.process_time()
        if not isinstance(learner, Oracle):
            learner.learn(world)
            # Some learners put off their fitting until they are first asked.
            learner.predict(first_observation, None, np.ones(1, bool), True)
        seconds = time.process_time() - started
        structure = task.structure(learner, seed)
        measures = task.score(learner, seed)
        animation = None
        if seed == 0:
            with suppress(Exception):  # other people's envs may fail to draw; the score stands
                animation = film(task, learner, seed)
    return {
        "measures": measures,
        "structure": structure,
        "steps_used": world.steps_used,
        "cpu_seconds": seconds,
        "learner_settings": settings,
        "animation": animation and base64.b64encode(encode(animation, "webp")).decode(),
    }


def describe(value: Any) -> str:
    """Settings as short text."""
    if isinstance(value, dict):
        shown = {key: item for key, item in value.items() if not str(key).startswith("_")}
        return "{" + ", ".join(f"{key}: {describe(item)}" for key, item in shown.items()) + "}"
    text = value.__name__ if isinstance(value, type) else str(value)
    return text if len(text) <= 400 else text[:400] + "…"
