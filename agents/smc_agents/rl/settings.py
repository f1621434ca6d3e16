"""Checks an SB3 algorithm's settings, and fits them to a budget."""

import copy
import inspect
import math
from collections.abc import Iterable
from numbers import Real
from typing import Any, get_args

from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from smc_agents.core.arguments import whole_number

Settings = dict[str, Any]


def checked(algorithm: type, settings: Settings, others: Iterable[str]) -> Settings:
    """A copy. SB3 would trip over a mistyped value only once it trains. `others` are ours."""
    kinds = {name: p.annotation for name, p in inspect.signature(algorithm).parameters.items()}
    unknown = settings.keys() - (kinds.keys() - {"env"})
    if unknown and "kwargs" not in kinds:
        accepted = ", ".join([*list(kinds)[2:], *others])
        raise ValueError(f"{algorithm.__name__} has no {min(unknown)!r}; accepted: {accepted}")
    return {name: _value(name, value, kinds.get(name)) for name, value in settings.items()}


def _value(name: str, value: Any, kind: Any) -> Any:
    if kind is bool:
        return flag(name, value)
    if kind is int:
        if not (isinstance(value, Real) and float(value).is_integer()):
            raise ValueError(f"{name} must be a whole number; got {value!r}")
        return math.floor(value)
    kinds = get_args(kind)
    is_misplaced_text = isinstance(value, str) and str not in kinds and {int, float} & set(kinds)
    if is_misplaced_text or (kind is float and not isinstance(value, Real)):
        raise ValueError(f"{name} must be a number; got {value!r}")
    if name.endswith("_kwargs") and not isinstance(value, dict | None):
        raise ValueError(f"{name} must be a dict; got {value!r}")
    return copy.deepcopy(value)


def flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def with_defaults(algorithm: type, settings: Settings) -> Settings:
    parameters = inspect.signature(algorithm).parameters
    return {name: parameter.default for name, parameter in parameters.items()} | settings


def fit(algorithm: type, settings: Settings, lanes: int, budget: int) -> tuple[int, Settings]:
    """The lanes that can be used within `budget`, and the settings that have to shrink."""
    wanted = with_defaults(algorithm, settings)
    # ARS plays each candidate for `n_eval_episodes`, and would waste the steps of further lanes.
    lanes = max(min(lanes, budget // 2, wanted.get("n_eval_episodes", lanes)), 1)
    if issubclass(algorithm, OffPolicyAlgorithm):
        if "episode" in str(wanted.get("train_freq")):  # SB3 counts episodes in one lane only
            lanes = 1
        return lanes, {"buffer_size": min(wanted.get("buffer_size", budget), budget + lanes)}
    if "n_steps" not in wanted:
        return lanes, {}
    longest = whole_number("n_steps", wanted["n_steps"], 1)
    rollouts = max(-(-budget // (lanes * longest)), 1)
    return lanes, {"n_steps": max(budget // (lanes * rollouts), min(longest, 2))}
