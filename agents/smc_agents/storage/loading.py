"""Brings saved learners back. A file names its class, but only this package's are looked up."""

import os
from importlib.resources import as_file, files
from typing import Any

import smc_agents
from smc_agents.core.learner import Agent
from smc_agents.storage.archive import blaming_file, holds_unbuilt, read_archive

_PRETRAINED = ["touch-arm", "touch-arm-attuned", "touch-arm-three", "touch-arm-ga"]


def load(path: str | os.PathLike[str], learner_class: type[Agent] | None = None) -> Any:
    """The learner that `save` wrote. One of your own needs its class as `learner_class`.

    Raises `ValueError` if the file is damaged, is from a newer release, or holds another class.
    """
    saved = read_archive(path, "learner")
    with blaming_file(path, "learner"):
        name, is_built_in, state = str(saved["class"]), saved["built_in"], dict(saved["state"])
    if learner_class is None:
        is_ours = is_built_in and name.endswith("Learner") and name in dir(smc_agents)
        learner_class = getattr(smc_agents, name) if is_ours else None
    if learner_class is None:
        raise ValueError(
            f"{path} holds a {name}, which is not part of smc_agents; "
            f"pass the class, as in load(path, {name})"
        )
    if learner_class.__name__ != name:
        raise ValueError(f"{path} holds a {name}, not a {learner_class.__name__}")
    with blaming_file(path, f"{name} as its class now is"):
        if holds_unbuilt(state):
            from smc_agents.storage.torch_parts import rebuilt

            state = rebuilt(learner_class, state)
        learner = learner_class.__new__(learner_class)
        learner.restore(state)
        learner.require_spaces()
        learner.action_space.seed(0)
    return learner


def pretrained(name: str) -> Any:
    """An agent that ships with the package."""
    if name not in _PRETRAINED:
        raise ValueError(f"name must be one of {_PRETRAINED}; got {name!r}")
    with as_file(files("smc_agents") / "trained" / f"{name}.npz") as path:
        return load(path)
