"""Checks an SB3 algorithm's settings, and fits them to a budget."""

import inspect
from collections.abc import Iterable
from typing import Any, get_args

from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from smc_agents.core.arguments import real_number, whole_number

Settings = dict[str, Any]


def check_settings(algorithm: type, settings: Settings, others: Iterable[str]) -> None:
    """SB3 would trip over a mistyped value only once it trains. `others` are accepted too."""
    parameters = inspect.signature(algorithm).parameters
    for name, value in settings.items():
        if name not in parameters:
            if "kwargs" in parameters:
                continue
            accepted = ", ".join([*list(parameters)[2:], *others])
            raise ValueError(f"{algorithm.__name__} has no {name!r}; accepted: {accepted}")
        wanted = parameters[name].annotation
        kinds = get_args(wanted) or (wanted,)
        if wanted is int:
            whole_number(name, value, -1)
        elif wanted is float or (float in kinds and str not in kinds and isinstance(value, str)):
            real_number(name, value)
        elif wanted is bool:
            flag(name, value)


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
        return lanes, {"buffer_size": min(wanted.get("buffer_size", budget), budget + lanes)}
    if "n_steps" not in wanted:
        return lanes, {}
    longest = whole_number("n_steps", wanted["n_steps"], 1)
    rollouts = max(-(-budget // (lanes * longest)), 1)
    return lanes, {"n_steps": max(budget // (lanes * rollouts), min(longest, 2))}
