"""A world's keywords are written in its simulation alone. Its envs show them as their own."""

import os
from collections.abc import Callable, Collection, Iterable
from enum import Enum
from functools import cache, wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

import numpy as np


class UnknownKeywordError(TypeError, ValueError):
    """Some libraries try a keyword, and drop it only on a `TypeError` in Python's own words."""


def check_keywords(names: Iterable[str], accepted: Collection[str]) -> None:
    for name in names:
        if name not in accepted:
            raise UnknownKeywordError(
                f"unknown keyword {name!r}; accepted: {', '.join(accepted)} "
                f"(__init__() got an unexpected keyword argument {name!r})"
            )


def plain(value: Any) -> Any:
    """A keyword's value, in a form that means the same and that JSON can hold."""
    if isinstance(value, os.PathLike):
        return str(Path(value).expanduser().absolute())
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    return value.value if isinstance(value, Enum) else value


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
