"""Training one learner in the user's own process, where a debugger works."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from smc_agents.storage.archive import read_archive
from smc_bench.comparison.outputs import checked_output
from smc_bench.comparison.processes import apart
from smc_bench.comparison.runs import Life, Run
from smc_bench.learners.entrants import find_entrant
from smc_bench.learners.presets import UnsupportedError
from smc_bench.tasks.episodes import Policy
from smc_bench.tasks.finding import find_task
from smc_bench.tasks.task import Task
from smc_bench.user_files import described

_REHEARSAL_STEPS, _REHEARSAL_SECONDS = 8, 60


class SaveError(OSError):
    """A trained learner could not be written. It is not lost: it is this error's `learner`."""

    learner: Any


def train(
    task: str | Task,
    learner: Any,
    steps: int,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    *,
    scenes: str | os.PathLike[str] | None = None,
    env: Mapping[str, Any] | None = None,
    arguments: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Policy:
    """Train one learner as `compare` does, and return it.

    Args:
        task: As for `compare`.
        learner: As for `compare`.
        steps: The budget.
        seed: It fixes the body, the episodes and the learner's own chance.
        out: A file to save the learner to. An evolution resumes from `<out>.checkpoint`.
        scenes: As for `compare`.
        env: Keywords for the task's env.
        arguments: Arguments to build the learner with.
        overwrite: Whether `out` may replace a file that is not a saved learner.

    Raises:
        ValueError: Before training, if the learner cannot do the task or cannot be saved to `out`.
        SaveError: If saving fails all the same. The trained learner is its `learner`.
    """
    entrant = replace(find_entrant(learner), arguments=dict(arguments or {}))
    training = Training(Run(find_task(task, scenes, env), entrant, steps, seed), out, overwrite)
    training.learn(scored_meanwhile=False)
    training.save()
    return training.learner


class Training(Life):
    """A life that ends in a file. Whatever would stop the saving is looked for first."""

    def __init__(self, run: Run, out: str | os.PathLike[str] | None, overwrite: bool) -> None:
        self.out = None if out is None else checked_output(out, _is_learner, overwrite)
        try:
            super().__init__(run)
        except UnsupportedError as reason:
            raise ValueError(f"{run.entrant.name} cannot do {run.task.name}: {reason}") from None
        self._journal = None
        if self.out:
            if not hasattr(self.learner, "save"):
                raise ValueError(f"{run.entrant.name} has no save method to write it with")
            if isinstance(fault := apart(partial(self._rehearse, run), _REHEARSAL_SECONDS), str):
                raise ValueError(f"{run.entrant.name} cannot be saved: {fault}")
            if getattr(self.learner, "checkpoint", "") is None:
                self._journal = self.learner.checkpoint = Path(f"{self.out}.checkpoint")

    def learn(self, scored_meanwhile: bool = True) -> None:
        super().learn(scored_meanwhile)
        with suppress(AttributeError):  # a learner with slots has no room for these
            self.learner.trained_with_seed = self.world.seed
            self.learner.trained_on = self.last_task.body(self.world.seed) or None

    def save(self) -> None:
        if self.out is None:
            return
        try:
            self.out.parent.mkdir(parents=True, exist_ok=True)
            self.learner.save(self.out)
        except Exception as error:
            failure = SaveError(f"cannot save to {self.out}: {described(error)}")
            failure.learner = self.learner
            raise failure from error
        if self._journal:
            self._journal.unlink(missing_ok=True)

    def _rehearse(self, run: Run) -> str | None:
        """In a copy of this process: learn from a few steps, and save that."""
        with tempfile.TemporaryDirectory() as folder:
            try:
                world = replace(run.task, changes={}).world(_REHEARSAL_STEPS, run.seed, False)
                self.learner.learn(world)
            except BaseException:  # it may need more steps; the real training will tell
                return None
            try:
                self.learner.save(Path(folder, self.out.name if self.out else ""))
            except Exception as error:
                return described(error)
        return None


def _is_learner(path: Path) -> bool:
    return bool(read_archive(path, "learner"))
