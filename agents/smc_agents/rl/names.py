"""Classes and objects in an SB3 learner's settings, saved by name. Only listed kinds are made."""

from functools import cache
from typing import Any

import numpy as np
import sb3_contrib
import stable_baselines3
import torch
from stable_baselines3.common import buffers, noise, torch_layers, utils
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.sb2_compat import rmsprop_tf_like

_CLASS = "__class__"

# Each kind of object: its tag, and the attributes that its constructor takes.
_OBJECTS: dict[type, tuple[str, list[str]]] = {
    utils.LinearSchedule: ("__linear_schedule__", ["start", "end", "end_fraction"]),
    utils.ConstantSchedule: ("__constant_schedule__", ["val"]),
    noise.NormalActionNoise: ("__normal_noise__", ["_mu", "_sigma", "_dtype"]),
    noise.OrnsteinUhlenbeckActionNoise: (
        "__ornstein_uhlenbeck_noise__",
        ["_mu", "_sigma", "_theta", "_dt", "initial_noise", "_dtype"],
    ),
    noise.VectorizedActionNoise: ("__vectorized_noise__", ["base_noise", "n_envs"]),
    torch.device: ("__device__", ["type", "index"]),
}


@cache
def _classes() -> dict[str, type]:
    homes: list[tuple[Any, type]] = [
        (stable_baselines3, BaseAlgorithm),
        (sb3_contrib, BaseAlgorithm),
        (buffers, buffers.BaseBuffer),
        (torch_layers, torch_layers.BaseFeaturesExtractor),
        (torch.nn.modules.activation, torch.nn.Module),
        (torch.optim, torch.optim.Optimizer),
        (rmsprop_tf_like, torch.optim.Optimizer),
        (np, np.floating),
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
    if type(value) in _OBJECTS:
        tag, attributes = _OBJECTS[type(value)]
        return {tag: [to_names(getattr(value, name)) for name in attributes]}
    return value


def from_names(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if _CLASS in value:
        if value[_CLASS] not in _classes():
            raise ValueError(f"a saved learner cannot name the class {value[_CLASS]!r}")
        return _classes()[value[_CLASS]]
    for kind, (tag, _) in _OBJECTS.items():
        if tag in value:
            return kind(*map(from_names, value[tag]))
    return {key: from_names(item) for key, item in value.items()}
