"""A package per paper. Its experiment makes a record; its claims and figures read only that."""

from dataclasses import dataclass
from typing import Any, NamedTuple

Record = dict[str, Any]


@dataclass(frozen=True)
class Scale:
    """How to run a reproduction. Each paper reads the settings that concern it."""

    quick: bool
    scenes: str
    evolve: bool
    checkpoint: str


class Claim(NamedTuple):
    claim: str
    paper: str
    ours: str
    criterion: str
    holds: bool | None  # None if an older record lacks what the criterion needs
