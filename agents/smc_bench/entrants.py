"""The ways to name a learner: a built-in name, `file.py:Class`, or a Python object."""

import copy
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from smc_agents.check import require_interface
from smc_bench.episodes import Oracle
from smc_bench.fingerprints import digest, object_digest, source_digest
from smc_bench.presets import LEARNERS
from smc_bench.tasks import Task


@dataclass(frozen=True)
class Entrant:
    """A named recipe for fresh learners, which can be sent to worker processes."""

    name: str
    build: Callable[[Task], Any]
    origin: str = ""  # a digest of the code that builds it

    def fingerprint(self, task: Task) -> str:
        return digest([self.origin, object_digest(self.build(task))])

    def objection(self, task: Task) -> str | None:
        """Why this pairing cannot work, if it cannot."""
        learner = self.build(task)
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


def find_entrant(learner: Any, name: str | None = None) -> Entrant:
    if not isinstance(learner, str):
        is_factory = inspect.isclass(learner) or (
            callable(learner) and not hasattr(learner, "learn")
        )
        name = name or getattr(learner, "__name__", type(learner).__name__)
        if is_factory:
            return Entrant(name, lambda task: learner(), source_digest(learner))
        return Entrant(name, lambda task: copy.deepcopy(learner))
    if learner in LEARNERS:
        return Entrant(name or learner, LEARNERS[learner][1])
    file, _, attribute = learner.rpartition(":")
    if not file.endswith(".py"):
        raise ValueError(
            f"unknown learner {learner!r}; accepted: {', '.join(LEARNERS)}, file.py:Class"
        )
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise ValueError(f"the learner's file {file} does not exist")
    # The text travels, so that workers run what was fingerprinted, even without the file.
    source = path.read_bytes()
    build = partial(_build_from_file, path, source, attribute)
    return Entrant(name or attribute, build, digest([source, attribute]))


def _build_from_file(path: Path, source: bytes, attribute: str, task: Task) -> Any:
    module_name = f"smc_learner_{digest([path, source])[:16]}"
    if module_name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # for the modules beside it
        module = sys.modules[module_name] = ModuleType(module_name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[module_name]
            raise
    members = vars(sys.modules[module_name])
    if attribute not in members:
        classes = [name for name, member in members.items() if hasattr(member, "learn")]
        raise ValueError(
            f"{path} has no {attribute!r}; it has {', '.join(classes) or 'no learner'}"
        )
    return members[attribute]()
