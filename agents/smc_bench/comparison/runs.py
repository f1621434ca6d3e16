"""One run: a learner trains on a task for a budget, under a seed, and the harness scores it."""

import base64
import sys
import traceback
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import islice, pairwise
from typing import Any

from smc_agents.core.check import LearnerError
from smc_agents.core.isolation import isolated
from smc_agents.core.world import pause_at
from smc_bench.comparison.processes import apart
from smc_bench.comparison.records import Record
from smc_bench.comparison.stopwatch import Stopwatch
from smc_bench.comparison.values import plain
from smc_bench.comparison.versions import versions
from smc_bench.learners.entrants import Entrant, require_fit
from smc_bench.tasks import lives
from smc_bench.tasks.animation import encode, film
from smc_bench.tasks.episodes import steps
from smc_bench.tasks.task import Task
from smc_bench.user_files import described


@dataclass(frozen=True)
class Run:
    """The task holds the env's keywords, and the entrant the learner's arguments."""

    task: Task
    entrant: Entrant
    steps: int
    seed: int
    checkpoints: int = 0

    def __post_init__(self) -> None:
        inside = {at for at in self.task.changes_in(self.steps) if 0 < at < self.steps}
        if len(inside) < len(self.task.changes):
            raise ValueError(f"{self.steps} steps are too few for the changes of {self.task.name}")


class Life:
    """A run as it happens: a fresh `learner`, then `learn`, then `measures`."""

    def __init__(self, run: Run, progress: bool = True) -> None:
        self._run, self.stopwatch = run, Stopwatch()
        with isolated(run.seed):
            make = run.entrant.maker(run.task)
        with isolated(run.seed):  # again, for any library that loading it brought in
            self.learner = make()
            require_fit(self.learner, run.task)
        self.world = run.task.world(run.steps, run.seed, progress)
        self._changes = run.task.changes_in(run.steps)
        self.last_task = lives.task_after(run.task, self._changes.values())
        self.curve: lives.Scores = {}
        self.shocks: lives.Scores = {}
        self.curve_error: str | None = None
        self._pauses: list[int] = []

    def learn(self, scored_meanwhile: bool = True) -> None:
        run, learner = self._run, self.learner
        if scored_meanwhile:
            self._pauses = lives.pauses(run.task, run.steps, run.checkpoints)
        due = self._pauses[:-1]
        pause_at(self.world, due[:], lambda at: self._checkpoint(due.pop(0)))
        if "torch" in sys.modules:  # its first optimiser would import this, on the learner's clock
            import_module("torch._dynamo")
        glimpse = self.last_task.testbed(run.seed, 1, training=True)
        with closing(glimpse), isolated(run.seed), self.stopwatch.running():
            returned = learner.learn(self.world)
            if returned is not None and returned is not learner:
                raise LearnerError(f"learn(world) must return self; it returned {returned!r}")
            # Some learners put off their fitting until they are first asked.
            list(islice(steps(learner, glimpse, run.seed), 2))
        # If it stopped short of its budget, its score moves only where its body does.
        for earlier, at in pairwise([-1, *due]):
            if earlier in self.curve and not {earlier, at} & self._changes.keys():
                self.curve[at] = self.curve[earlier]
            else:
                self._checkpoint(at)

    def measures(self) -> dict[str, Any]:
        run = self._run
        final = self.last_task.grade(self.learner, run.seed)
        if self._pauses:
            self.curve[run.steps] = final["score"]
        if not self._changes:
            return final
        if self.curve_error:
            raise ValueError(
                f"{run.task.name} scores a learner while it learns, but {self.curve_error}. "
                f"Its final score is {final['score']:.3f}"
            )
        return final | lives.adaptation(run.task, run.steps, self.curve, self.shocks)

    def _checkpoint(self, at: int) -> None:
        """A copy of this process does the scoring, so that the learner is left as it is."""
        with self.stopwatch.paused():
            try:
                result = apart(partial(self._scores_at, at))
            except Exception as error:  # where the copy has to be pickled, that can fail
                result = described(error)
        if isinstance(result, list):
            for scores, score in zip([self.curve, self.shocks], result, strict=False):
                scores[at] = score
        else:
            self.curve_error = self.curve_error or f"scoring at step {at:,} failed: {result}"

    def _scores_at(self, at: int) -> list[float] | str:
        earlier = [keywords for step, keywords in self._changes.items() if step < at]
        tasks = [lives.task_after(self._run.task, earlier)]
        if at in self._changes:
            tasks.append(tasks[0].with_keywords(self._changes[at]))
        try:
            return [task.grade(self.learner, self._run.seed)["score"] for task in tasks]
        except BaseException as error:
            return described(error)


def execute(run: Run, scenes_digest: str | None, progress: bool = False) -> Record:
    """The outcome's part of a record. A fault of the learner's costs this run alone."""
    try:
        if run.task.scenes_digest() != scenes_digest:
            raise ValueError("this worker sees other scenes than the comparison began with")
        return {"status": "ok", "versions": versions()} | _outcome(run, progress)
    except BaseException as error:
        return failure(error)


def failure(error: BaseException) -> Record:
    details = "".join(traceback.format_exception(error))
    return {"status": "failed", "reason": described(error), "traceback": details}


def _outcome(run: Run, progress: bool) -> Record:
    life = Life(run, progress)
    attributes = getattr(life.learner, "__dict__", {}).items()
    settings = plain({name: value for name, value in attributes if not name.startswith("_")})
    life.learn()
    with isolated(run.seed):
        structure = life.last_task.inspect(life.learner, run.seed)
        measures = life.measures()
        animation = None
        if run.seed == 0:
            with suppress(Exception):  # other people's envs may fail to draw; the score stands
                animation = film(life.last_task, life.learner, run.seed)
    return {
        "measures": measures,
        "structure": structure,
        "steps_used": life.world.steps_used,
        "cpu_seconds": life.stopwatch.seconds,
        "learner_settings": settings,
        "curve": [{"at": at, "score": score} for at, score in life.curve.items()],
        "shocks": [{"at": at, "score": score} for at, score in life.shocks.items()],
        "curve_error": life.curve_error,
        "animation": animation and base64.b64encode(encode(animation, "webp")).decode(),
    }
