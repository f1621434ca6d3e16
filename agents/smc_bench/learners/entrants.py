"""The ways to name a learner: a built-in name, `file.py:Class`, or a Python object."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from smc_agents.core.check import require_interface
from smc_bench.learners.arguments import require_accepted
from smc_bench.learners.presets import LEARNERS, UnsupportedError
from smc_bench.tasks.oracles import Oracle
from smc_bench.tasks.task import Task
from smc_bench.user_files import FileMember, names_a_file


@dataclass(frozen=True)
class Entrant:
    """A named recipe for fresh learners. Making one runs none of a user's code."""

    name: str
    source: Any  # a preset's name, a `FileMember`, a learner, or what makes one
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def origin(self) -> str:
        if isinstance(self.source, str | FileMember):
            return str(self.source)
        named = self.source if hasattr(self.source, "__qualname__") else type(self.source)
        return f"{named.__module__}.{named.__qualname__}"

    @property
    def is_built_in(self) -> bool:
        is_our_class = inspect.isclass(self.source) and self.origin.startswith("smc_agents.")
        return is_our_class or isinstance(self.source, str)

    @property
    def learns(self) -> bool:
        return not isinstance(self.source, str) or LEARNERS[self.source].learns

    def maker(self, task: Task) -> Callable[[], Any]:
        """Loads the learner's code, and checks its arguments' names."""
        arguments = copy.deepcopy(self.arguments)
        if isinstance(self.source, str):
            return partial(LEARNERS[self.source].build, task, **arguments)
        source = self.source.load() if isinstance(self.source, FileMember) else self.source
        if inspect.isclass(source) or (callable(source) and not hasattr(source, "learn")):
            return partial(require_accepted(source, arguments), **arguments)
        if arguments:
            raise ValueError(f"{self.name} is already made; to set its arguments, give its class")
        return partial(copy.deepcopy, source)


def find_entrant(learner: Any, name: str | None = None) -> Entrant:
    if not isinstance(learner, str):
        return Entrant(name or getattr(learner, "__name__", type(learner).__name__), learner)
    if names_a_file(learner):
        member = FileMember(learner)
        return Entrant(name or member.name, member)
    if learner not in LEARNERS:
        accepted = ", ".join(LEARNERS)
        raise ValueError(f"unknown learner {learner!r}; accepted: {accepted}, file.py:Class")
    return Entrant(name or learner, learner)


def require_fit(learner: Any, task: Task) -> None:
    """Raises `LearnerError` if this is no learner, and `UnsupportedError` if not for this task."""
    if not isinstance(learner, Oracle):
        require_interface(learner)
    if hasattr(learner, "check_spaces"):
        try:
            learner.check_spaces(task.traits.observation_space, task.traits.action_space)
        except ValueError as reason:
            raise UnsupportedError(str(reason)) from reason
