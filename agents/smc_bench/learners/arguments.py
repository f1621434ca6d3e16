"""Checks the names of the arguments that a user sets, before a learner is built with them."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any


def require_accepted(build: Callable[..., Any], names: Iterable[str]) -> Callable[..., Any]:
    for name in names:
        parameters = inspect.signature(build).parameters
        if name not in parameters and all(p.kind != p.VAR_KEYWORD for p in parameters.values()):
            owner = getattr(build, "__name__", "the learner")
            raise ValueError(
                f"{owner} has no argument {name!r}; accepted: {', '.join(parameters) or 'none'}"
            )
    return build
