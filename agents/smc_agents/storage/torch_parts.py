"""A learner's torch objects as plain data. Only learners that have some ever import this.

A file holds what modules and optimisers have learned, and never how to build them: on loading,
the learner's own `setup` builds them, and the saved values are filled in.
"""

import copy
import inspect
from collections import deque
from typing import Any

import numpy as np

from smc_agents.core.extras import require_extra
from smc_agents.core.isolation import isolated
from smc_agents.storage.archive import Unbuilt, holds_unbuilt

with require_extra("rl"):
    import torch

_BOOKKEEPING = vars(torch.nn.Module()).keys() - {"training"}
_DATA = (torch.Tensor, np.ndarray, np.generic, np.random.Generator, int, float, str, type(None))


def pack(value: Any) -> dict[str, Any] | None:
    """What `unpack` needs, or `None` if this kind of object cannot be saved."""
    if isinstance(value, torch.Tensor):
        values = value.float() if value.dtype == torch.bfloat16 else value  # NumPy lacks it
        return {
            "tensor": values.numpy(force=True),
            "dtype": value.dtype,
            "requires_grad": value.requires_grad,
        }
    if isinstance(value, torch.dtype):
        return {"type": str(value).removeprefix("torch.")}
    if isinstance(value, torch.device):
        return {"device": str(value)}
    if isinstance(value, torch.Generator):
        return {"generator": value.get_state()}
    if not hasattr(value, "load_state_dict"):
        return None
    modules = value.named_modules() if isinstance(value, torch.nn.Module) else []
    return {
        "class": type(value).__name__,
        "state": _plain_dicts(value.state_dict()),
        "attributes": {name: _attributes(module) for name, module in modules},
    }


def unpack(parts: dict[str, Any]) -> Any:
    match parts:
        case {"tensor": values, "dtype": torch.dtype() as dtype, "requires_grad": requires_grad}:
            return torch.from_numpy(values).to(dtype).requires_grad_(requires_grad)
        case {"type": name} if isinstance(vars(torch).get(name), torch.dtype):
            return vars(torch)[name]
        case {"device": name}:
            return torch.device(name)
        case {"generator": state}:
            return torch.Generator().set_state(state)
    return Unbuilt(parts["class"], parts["state"], parts["attributes"])


def rebuilt(learner_class: Any, state: dict[str, Any]) -> dict[str, Any]:
    """`state`, with its modules and optimisers built by the class's `__init__` and `setup`."""
    blank = learner_class.__new__(learner_class)
    plain = copy.deepcopy({name: v for name, v in state.items() if not holds_unbuilt(v)})
    parameters = inspect.signature(learner_class).parameters.values()
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    with isolated(0):
        if all(p.name in plain or p.default is not p.empty for p in named):
            blank.__init__(**{p.name: plain[p.name] for p in named if p.name in plain})
        built = {name: v for name, v in vars(blank).items() if isinstance(v, torch.Tensor)}
        vars(blank).update(plain | built)  # an optimiser may already hold the built ones
        blank.setup(plain["observation_space"], plain["action_space"], np.random.default_rng(0))
    return {name: _filled(vars(blank).get(name), saved, name) for name, saved in state.items()}


def _filled(built: Any, saved: Any, name: str) -> Any:
    if isinstance(saved, Unbuilt):
        _load_into(built, saved, name)
        return built
    if isinstance(saved, torch.Tensor) and isinstance(built, torch.Tensor) and built.requires_grad:
        built.data = saved.data.to(built.device)  # in place, since an optimiser may hold it
        return built
    if isinstance(saved, dict):
        known = built if isinstance(built, dict) else {}
        return type(saved)((key, _filled(known.get(key), v, name)) for key, v in saved.items())
    if isinstance(saved, list | tuple | deque):
        known = dict(enumerate(built)) if isinstance(built, type(saved)) else {}
        items = [_filled(known.get(index), item, name) for index, item in enumerate(saved)]
        return deque(items, saved.maxlen) if isinstance(saved, deque) else type(saved)(items)
    return saved


def _load_into(built: Any, saved: Unbuilt, name: str) -> None:
    advice = "Build it in setup, from the spaces and from attributes that are plain data"
    if type(built).__name__ != saved.kind:
        raise ValueError(f"{name!r} holds a {saved.kind} that setup does not build. {advice}")
    try:
        built.load_state_dict(saved.state)
    except (RuntimeError, ValueError) as error:
        raise ValueError(f"setup builds {name!r} in another shape. {advice}. {error}") from error
    for path, attributes in saved.attributes.items():
        module = built.get_submodule(path)
        for key, value in attributes.items():
            setattr(module, key, _filled(getattr(module, key, None), value, name))


def _attributes(module: torch.nn.Module) -> dict[str, Any]:
    """The data that `state_dict` leaves out, such as the mode, or a fixed random projection."""
    is_torchs = type(module).__module__.startswith("torch.")
    found = {
        name: value
        for name, value in vars(module).items()
        if name not in _BOOKKEEPING and not (is_torchs and name.startswith("_")) and _is_data(value)
    }
    return found | {name: getattr(module, name) for name in module._non_persistent_buffers_set}


def _is_data(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return all(map(_is_data, value.values() if isinstance(value, dict) else value))
    return isinstance(value, _DATA)


def _plain_dicts(state: Any) -> Any:
    """Schedulers keep other kinds of dict, such as a `Counter`."""
    return {k: _plain_dicts(v) for k, v in state.items()} if isinstance(state, dict) else state
