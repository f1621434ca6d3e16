"""The one interface for every learner, and the shortest way to implement it."""

import os
from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from gymnasium import spaces

from smc_agents.core.batches import (
    Batch,
    batch_size,
    leading_shape,
    map_arrays,
    random_actions,
    rows,
)
from smc_agents.core.transitions import Transitions
from smc_agents.core.world import World, body_of
from smc_agents.storage.archive import write_archive


@runtime_checkable
class Learner(Protocol):
    """May also have `check_spaces(observation_space, action_space)`, which raises `ValueError`
    with the reason if it cannot do a task with those spaces. A comparison then skips the pairing.
    """

    def learn(self, world: World) -> Self:
        """Learn from scratch, within the world's budget."""

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        """`(action, state)` for one observation or a batch, as in Stable-Baselines3."""


class Agent(ABC):
    """What this package's own learners share: `predict` on top of `respond`, and `save`."""

    priors = ""  # one sentence on what the learner is told, or assumes
    trained_on: dict[str, Any] | None = None  # the keywords of its body, if its env stated them
    observation_space: spaces.Space
    action_space: spaces.Space

    def learn(self, world: World) -> Self:
        """Learn from scratch, within the world's budget."""
        self.begin(world.observation_space, world.action_space)
        self.learn_from(world)
        self.trained_on = body_of(world)
        return self

    def begin(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        self.drop_caches()
        self.trained_on = None
        self.observation_space, self.action_space = observation_space, action_space

    @abstractmethod
    def learn_from(self, world: World) -> None:
        """The training loop."""

    @abstractmethod
    def respond(
        self, observations: Batch, state: Any, starts: np.ndarray, deterministic: bool
    ) -> tuple[Batch, Any]:
        """Actions and the next state for a batch. `starts` marks lanes with a new episode."""

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        observations, is_single = self.as_batch(observation)
        starts = np.zeros(batch_size(observations), bool)
        if episode_start is not None:
            starts[:] = episode_start
        actions, state = self.respond(observations, state, starts, deterministic)
        actions = map_arrays(np.asarray, actions)
        return rows(actions, 0) if is_single else actions, state

    def as_batch(self, observation: Any) -> tuple[Batch, bool]:
        """A checked batch, and whether it was made from a single observation."""
        self.require_spaces()
        is_single = not leading_shape(observation, self.observation_space, "observation")
        observations = map_arrays(np.asarray, observation)
        return rows(observations, np.newaxis) if is_single else observations, is_single

    def require_spaces(self) -> None:
        if "observation_space" not in vars(self):
            name = type(self).__name__
            raise RuntimeError(f"this {name} knows no env: call learn(world), or else setup, first")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the learner as data alone. `smc_agents.load` reads it."""
        self.require_spaces()
        kind = type(self)
        identity = {"class": kind.__name__, "built_in": is_built_in(kind)}
        write_archive(path, "learner", identity | {"state": self.saved_state()})

    def saved_state(self) -> dict[str, Any]:
        """Every attribute but the `cached_property` ones, which can be worked out again."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def drop_caches(self) -> None:
        """Forget every `cached_property`, after new experience."""
        self.__dict__ = Agent.saved_state(self)


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("smc_agents.")


class StreamLearner(Agent):
    """Write `setup`, `observe`, and `act` or `respond`; `learn`, `predict` and `save` come free.

    To learn from a log or a robot, call `setup`, then `observe` with batches of any size.
    From `setup` on, `observation_space`, `action_space` and `rng` are attributes.
    """

    rng: np.random.Generator
    num_envs: int | None = None  # lanes to explore in; by default, as `steps_per_lane` allows
    steps_per_lane: int | None = None  # by default, it grows with the budget

    def __getattribute__(self, name: str) -> Any:
        # Whoever wrote `setup`, and whoever calls it, `predict` needs the spaces that it was given.
        found = object.__getattribute__(self, name)
        return partial(self._set_up, found) if name == "setup" else found

    def _set_up(self, setup: Any, observation_space: Any, action_space: Any, rng: Any) -> None:
        if type(self).act is StreamLearner.act and type(self).respond is StreamLearner.respond:
            raise TypeError(f"{type(self).__name__} needs an act or a respond method")
        self.begin(observation_space, action_space)
        self.rng = rng
        setup(observation_space, action_space, rng)

    def setup(
        self, observation_space: spaces.Space, action_space: spaces.Space, rng: np.random.Generator
    ) -> None:
        """Start from nothing."""

    @abstractmethod
    def observe(self, transitions: Transitions) -> None:
        """Learn from a batch. Its arrays may be kept, but not edited."""

    def act(self, observations: Batch) -> Batch:
        """An action for each observation of a batch."""
        return self.predict(observations)[0]

    def explore(self, observations: Batch) -> Batch:
        """Actions while learning. By default, random babbling."""
        return random_actions(self.action_space, batch_size(observations), self.rng)

    def respond(
        self, observations: Batch, state: Any, starts: np.ndarray, deterministic: bool
    ) -> tuple[Batch, Any]:
        """Override this for memory. `deterministic` is false in `learn`, and true in `predict`."""
        return (self.act if deterministic else self.explore)(observations), None

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        return super().predict(observation, state, episode_start)  # never babbling

    def learn_from(self, world: World) -> None:
        self.setup(world.observation_space, world.action_space, world.rng)
        lanes = self.num_envs or world.lanes_for(self.steps_per_lane)
        for transitions in world.interact(self._exploring, lanes):
            self.observe(transitions)

    def _exploring(self, observations: Batch, state: Any, starts: np.ndarray) -> tuple[Batch, Any]:
        return self.respond(observations, state, starts, False)


class RandomLearner(StreamLearner):
    """Uniform random actions: the floor of every comparison. It spends no steps."""

    priors = "It is told nothing, and acts uniformly at random."

    def learn_from(self, world: World) -> None:
        self.setup(world.observation_space, world.action_space, world.rng)

    def observe(self, transitions: Transitions) -> None:
        """There is nothing to learn."""

    def act(self, observations: Batch) -> Batch:
        return self.explore(observations)
