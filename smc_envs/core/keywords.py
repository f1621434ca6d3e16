"""A world's keywords are written in its simulation alone. Its envs show them as their own."""

from collections.abc import Callable
from functools import cache, wraps
from inspect import Parameter, signature
from typing import Any


@cache
def keywords_of(simulation: type) -> dict[str, Parameter]:
    """Its arguments with defaults, after those of its base if it passes `**keywords` on."""
    _, *own = signature(simulation).parameters.values()
    passes_on = any(each.kind is each.VAR_KEYWORD for each in own)
    return (keywords_of(simulation.__mro__[1]) if passes_on else {}) | {
        each.name: each.replace(kind=each.KEYWORD_ONLY)
        for each in own
        if each.default is not each.empty
    }


def showing(keywords: dict[str, Parameter], init: Callable[..., None]) -> Any:
    """A copy of `init` whose signature lists `keywords` in place of `**keywords`."""
    copy: Any = wraps(init)(lambda *arguments, **given: init(*arguments, **given))
    own = {n: p for n, p in signature(init).parameters.items() if p.kind is not p.VAR_KEYWORD}
    copy.__signature__ = signature(init).replace(parameters=[*(own | keywords | own).values()])
    return copy
