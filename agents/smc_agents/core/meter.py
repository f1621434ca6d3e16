"""Counts the steps of one life."""

import math
import os
from collections.abc import Callable, Iterable
from typing import Any, Self

from tqdm import tqdm


class BudgetExceededError(RuntimeError):
    """A step was refused because it would pass the World's budget."""


class Meter:
    def __init__(self, budget: int, progress: bool) -> None:
        self.budget, self.used = budget, 0
        self._progress = progress
        self._bar: Any = None
        self._pauses: list[tuple[int, Callable[[int], Any]]] = []
        self._next_pause = math.inf
        self._process: int | None = os.getpid()

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # copies of an env draw on the same budget

    def __getstate__(self) -> dict[str, Any]:
        """An unpickled meter would count apart from this one, so it allows no steps."""
        return vars(self) | {"_process": None, "_bar": None, "_pauses": []}

    def pause_at(self, steps: Iterable[int], callback: Callable[[int], Any]) -> None:
        self._pauses = sorted(self._pauses + [(at, callback) for at in steps], key=lambda p: p[0])
        self._next_pause = 0

    def require(self, steps: int) -> None:
        """Call this before taking `steps`, and `charge` once they are taken."""
        if os.getpid() != self._process:
            raise RuntimeError(
                "a World cannot count the steps of another process, or of a pickled copy. For a "
                "batch use world.make_vec(n); in a worker, make the World there"
            )
        if self.used + steps > self.budget:
            raise BudgetExceededError(
                f"{steps:,} more steps would pass the budget: {self.used:,} of {self.budget:,} "
                "are used. Check world.steps_left before stepping"
            )
        if self.used + steps > self._next_pause:
            while self._pauses and self.used + steps > self._pauses[0][0]:
                at, callback = self._pauses.pop(0)
                callback(at)
            self._next_pause = self._pauses[0][0] if self._pauses else math.inf

    def charge(self, steps: int) -> None:
        self.used += steps
        if self._progress:
            if self._bar is None:  # it shows only once the work has proved long
                style = {"unit": "step", "unit_scale": True, "leave": False}
                self._bar = tqdm(total=self.budget, delay=2, mininterval=1, **style)
            self._bar.update(steps)
            if self.used == self.budget:
                self._bar.close()
