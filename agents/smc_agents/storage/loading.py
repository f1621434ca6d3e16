"""Brings saved learners back. A file names its class, but only this package's are looked up."""

import os
from importlib.resources import as_file, files
from typing import Any

import smc_agents
from smc_agents.core.learner import Agent
from smc_agents.storage.archive import read_archive

_PRETRAINED = ["touch-arm"]


def load(path: str | os.PathLike[str], learner_class: type[Agent] | None = None) -> Any:
    """The learner that `save` wrote. One of your own needs its class as `learner_class`."""
    saved = read_archive(path, "learner")
    name = saved["class"]
    if learner_class is None:
        if not saved["built_in"] or not name.endswith("Learner") or name not in dir(smc_agents):
            raise ValueError(
                f"{path} holds a {name}, which is not part of smc_agents; "
                f"pass the class, as in load(path, {name})"
            )
        learner_class = getattr(smc_agents, name)
    if learner_class.__name__ != name:
        raise ValueError(f"{path} holds a {name}, not a {learner_class.__name__}")
    learner = learner_class.__new__(learner_class)
    learner.restore(saved["state"])
    return learner


def pretrained(name: str) -> Any:
    """An agent that ships with the package."""
    if name not in _PRETRAINED:
        raise ValueError(f"name must be one of {_PRETRAINED}; got {name!r}")
    with as_file(files("smc_agents") / "trained" / f"{name}.npz") as path:
        return load(path)
