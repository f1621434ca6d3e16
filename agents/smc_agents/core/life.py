"""What the envs of one `World` share: a meter, a supply of seeds, and the body of the moment."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping
from typing import Any, Self

import gymnasium as gym
import numpy as np

from smc_agents.core.arguments import whole_number
from smc_agents.core.meter import Meter
from smc_agents.core.source import EnvSource

SEEDS = 2**62  # training episodes have seeds below this, and test episodes far above

Changes = Mapping[int, Mapping[str, Any]]


class Life:
    def __init__(
        self,
        env: str | Callable[..., gym.Env],
        keywords: dict[str, Any],
        changes: Changes,
        meter: Meter,
        seeds: np.random.Generator,
    ) -> None:
        self.meter, self._seeds = meter, seeds
        self._sources, self._changes = [EnvSource(env, keywords)], []
        for step, change in _in_order(changes, meter.budget):
            keywords = keywords | dict(change)
            try:
                source = EnvSource(env, keywords)
                _require_same_spaces(self._sources[0], source)
            except (TypeError, ValueError) as error:
                raise ValueError(f"the change at step {step:,} is refused: {error}") from error
            if step < max(meter.budget, 1):  # or no step would ever be taken with it
                self._sources.append(source)
                self._changes.append(step)

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # so that copies of a World do not repeat its episodes

    @property
    def source(self) -> EnvSource:
        return self._sources[bisect_right(self._changes, self.meter.used)]

    @property
    def next_change(self) -> float:
        return next((step for step in self._changes if step > self.meter.used), math.inf)

    def next_seed(self) -> int:
        return int(self._seeds.integers(SEEDS))


def _in_order(changes: Changes, budget: int) -> list[tuple[int, Mapping[str, Any]]]:
    if not (isinstance(changes, Mapping) and all(isinstance(c, Mapping) for c in changes.values())):
        raise ValueError(f"changes must be {{step: {{keyword: value}}}}; got {changes!r}")
    steps = sorted(whole_number("the step of a change", step, 0, budget) for step in changes)
    return [(step, changes[step]) for step in steps]


def _require_same_spaces(first: EnvSource, changed: EnvSource) -> None:
    for name in ("observation_space", "action_space"):
        if (new := getattr(changed, name)) != (old := getattr(first, name)):
            raise ValueError(f"the {name} must stay {old}; it would become {new}")
