"""Classes in an SB3 learner's settings, saved by name. Only listed kinds are ever looked up."""

from functools import cache
from typing import Any

import sb3_contrib
import stable_baselines3
import torch
from stable_baselines3.common import torch_layers, utils
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.sb2_compat import rmsprop_tf_like

_CLASS, _SCHEDULE = "__class__", "__linear_schedule__"


@cache
def _classes() -> dict[str, type]:
    homes: list[tuple[Any, type]] = [
        (stable_baselines3, BaseAlgorithm),
        (sb3_contrib, BaseAlgorithm),
        (torch_layers, torch_layers.BaseFeaturesExtractor),
        (torch.nn.modules.activation, torch.nn.Module),
        (torch.optim, torch.optim.Optimizer),
        (rmsprop_tf_like, torch.optim.Optimizer),
    ]
    return {
        name: value
        for home, base in homes
        for name, value in vars(home).items()
        if isinstance(value, type) and issubclass(value, base)
    }


def to_names(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: to_names(item) for key, item in value.items()}
    if isinstance(value, type) and _classes().get(value.__name__) is value:
        return {_CLASS: value.__name__}
    if isinstance(value, utils.LinearSchedule):
        return {_SCHEDULE: [value.start, value.end, value.end_fraction]}
    return value


def from_names(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if _CLASS in value:
        if value[_CLASS] not in _classes():
            raise ValueError(f"a saved learner cannot name the class {value[_CLASS]!r}")
        return _classes()[value[_CLASS]]
    if _SCHEDULE in value:
        return utils.LinearSchedule(*value[_SCHEDULE])
    return {key: from_names(item) for key, item in value.items()}
