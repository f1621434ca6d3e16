"""Finds what is wrong with a learner, before a long comparison does."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from smc_agents.core.batches import arrays_in, map_arrays, rows
from smc_agents.core.world import World

_LANES = 3
_STEPS = 5


class LearnerError(ValueError):
    """A learner breaks the interface."""


def check_learner(
    learner: Any, env: str | Callable[..., gym.Env], steps: int = 512, **env_kwargs: Any
) -> None:
    """Train `learner` briefly on `env` and try it out. Raises `LearnerError`, naming the fault."""
    require_interface(learner)
    world = World(env, steps, **env_kwargs)
    with _blaming("learn(world)"):
        returned = learner.learn(world)
    if returned is not learner:
        raise LearnerError(f"learn(world) must return self; it returned {returned!r}")

    trial = World(env, _LANES * _STEPS, **env_kwargs)
    with closing(trial.make_vec(_LANES, AutoresetMode.SAME_STEP)) as envs:
        observations, _ = envs.reset()
        single = rows(observations, 0)
        _predict(learner, "one observation", world.action_space, single, None, None)
        state, starts = None, np.ones(_LANES, bool)
        for _ in range(_STEPS):
            case = f"a batch of {_LANES}"
            actions, state = _predict(learner, case, envs.action_space, observations, state, starts)
            observations, _, terminated, truncated, _ = envs.step(actions)
            starts = terminated | truncated


def require_interface(learner: Any) -> None:
    if isinstance(learner, type):
        raise LearnerError(f"expected a learner, not its class: pass {learner.__name__}()")
    for method in ("learn", "predict"):
        if not callable(getattr(learner, method, None)):
            raise LearnerError(
                f"{type(learner).__name__} has no {method} method; write learn(world) and "
                "predict(observation, ...), or subclass StreamLearner"
            )


def _predict(
    learner: Any, case: str, space: spaces.Space, observation: Any, state: Any, starts: Any
) -> tuple[Any, Any]:
    shown = map_arrays(np.copy, observation)
    with _blaming(f"predict(observation, state, episode_start, deterministic) on {case}"):
        result = learner.predict(shown, state=state, episode_start=starts, deterministic=True)
    if not isinstance(result, tuple) or len(result) != 2:
        raise LearnerError(f"predict must return (action, state); for {case} it gave {result!r}")
    if not all(map(np.array_equal, arrays_in(shown), arrays_in(observation))):
        raise LearnerError("predict must not edit the observation")
    action = result[0]
    if isinstance(space, spaces.Box):  # any float type will do, and envs clip
        fits = np.shape(action) == space.shape and bool(np.isfinite(action).all())
    else:
        fits = space.contains(action) and np.asarray(action).dtype.kind != "f"
    if not fits:
        raise LearnerError(f"for {case}, predict must give an action in {space}; got {action!r}")
    return result


@contextmanager
def _blaming(call: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise LearnerError(f"{call} raised {type(error).__name__}: {error}") from error
