"""The ways to name a learner: a built-in name, `file.py:Class`, or a Python object."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from smc_agents.core.check import require_interface
from smc_bench.comparison.fingerprints import source_digest
from smc_bench.learners.files import LearnerFile
from smc_bench.learners.presets import LEARNERS
from smc_bench.tasks.episodes import Oracle
from smc_bench.tasks.task import Task


@dataclass(frozen=True)
class Entrant:
    """A named recipe for fresh learners, which can be sent to worker processes."""

    name: str
    build: Callable[[Task], Any]
    origin: str = ""  # a digest of the code that builds it


def find_entrant(learner: Any, name: str | None = None) -> Entrant:
    if not isinstance(learner, str):
        name = name or getattr(learner, "__name__", type(learner).__name__)
        if inspect.isclass(learner) or (callable(learner) and not hasattr(learner, "learn")):
            return Entrant(name, lambda task: learner(), source_digest(learner))
        return Entrant(name, lambda task: copy.deepcopy(learner))
    if learner in LEARNERS:
        return Entrant(name or learner, LEARNERS[learner][1])
    path, _, attribute = learner.rpartition(":")
    if not path.endswith(".py"):
        accepted = ", ".join(LEARNERS)
        raise ValueError(f"unknown learner {learner!r}; accepted: {accepted}, file.py:Class")
    file = LearnerFile(path)
    file.member(attribute)  # a misspelt name is refused before anything runs
    return Entrant(name or attribute, lambda task: file.member(attribute)(), file.digest)


def objection(learner: Any, task: Task) -> str | None:
    """Why this pairing cannot work, if it cannot."""
    if isinstance(learner, Oracle):
        return None if task.has_oracle else "this task has no oracle"
    require_interface(learner)
    if hasattr(learner, "check_spaces"):
        world = task.world(0, 0, progress=False)
        try:
            learner.check_spaces(world.observation_space, world.action_space)
        except ValueError as reason:
            return str(reason)
    return None
