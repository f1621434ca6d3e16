"""Finds what is wrong with a learner, before a long comparison does."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from smc_agents.core.actions import require_actions
from smc_agents.core.batches import arrays_in, copied, rows
from smc_agents.core.isolation import isolated
from smc_agents.core.source import EnvSource, require_time_limit, truth_in
from smc_agents.core.world import World

_TRIALS = {3: 300, 1: 3, 100: 3}  # lanes, and the most steps to take in them


class LearnerError(ValueError):
    """A learner breaks the interface."""


def check_learner(
    learner: Any, env: str | Callable[..., gym.Env], steps: int = 512, **env_kwargs: Any
) -> None:
    """Train `learner` for `steps` in `World(env, steps, **env_kwargs)`, and try it out.

    It is asked for actions as a comparison would ask, and for the structure that it shows.
    Raises `LearnerError`, naming the fault, or `ValueError` if the env cannot be scored.
    """
    require_interface(learner)
    world = World(env, steps, **env_kwargs)
    own = {"seed", "changes", "progress"}
    source = EnvSource(env, {key: value for key, value in env_kwargs.items() if key not in own})
    require_time_limit(source)
    if hasattr(learner, "check_spaces"):
        with _blaming("check_spaces(observation_space, action_space)"):
            learner.check_spaces(world.observation_space, world.action_space)
    with isolated(world.seed):
        with _blaming("learn(world)"):
            returned = learner.learn(world)
        if returned is not learner:
            raise LearnerError(f"learn(world) must return self; it returned {returned!r}")
        with closing(source.batch(1, AutoresetMode.NEXT_STEP)) as envs:
            _predict(learner, world.action_space, rows(envs.reset(seed=0)[0], 0), None, None)
        for lanes, length in _TRIALS.items():
            with closing(source.batch(lanes, AutoresetMode.NEXT_STEP)) as envs:
                _play(learner, envs, length)
        with closing(source.single()) as probe, _blaming("measuring the structure that it shows"):
            if judge := getattr(truth_in(probe), "structure", None):
                judge(learner)


def require_interface(learner: Any) -> None:
    if isinstance(learner, type):
        raise LearnerError(f"expected a learner, not its class: pass {learner.__name__}()")
    for method in ("learn", "predict"):
        if not callable(getattr(learner, method, None)):
            raise LearnerError(
                f"{type(learner).__name__} has no {method} method; write learn(world) and "
                "predict(observation, ...), or subclass StreamLearner"
            )


def _play(learner: Any, envs: VectorEnv, length: int) -> None:
    """Until a second episode has begun in every lane, or for `length` steps."""
    observations, state = envs.reset(seed=0)[0], None
    starts, ended = np.ones(envs.num_envs, bool), np.zeros(envs.num_envs, bool)
    episodes = np.zeros(envs.num_envs, int)
    for _ in range(length):
        actions, state = _predict(learner, envs.single_action_space, observations, state, starts)
        if np.all((episodes := episodes + starts) > 1):
            return
        observations, _, terminated, truncated, _ = envs.step(actions)
        starts, ended = ended, terminated | truncated


def _predict(
    learner: Any, space: spaces.Space, observation: Any, state: Any, starts: Any
) -> tuple[Any, Any]:
    shown, lanes = copied(observation), None if starts is None else len(starts)
    case = "one observation" if lanes is None else f"a batch of {lanes}"
    with _blaming(f"predict(observation, state=, episode_start=, deterministic=) on {case}"):
        result = learner.predict(shown, state=state, episode_start=starts, deterministic=True)
    if not isinstance(result, tuple) or len(result) != 2:
        raise LearnerError(f"predict must return (action, state); for {case} it gave {result!r}")
    if not all(map(np.array_equal, arrays_in(shown), arrays_in(observation))):
        raise LearnerError("predict must not edit the observation")
    with _blaming(f"the check of predict's action for {case}"):
        require_actions(space, result[0], lanes)
    return result


@contextmanager
def _blaming(call: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise LearnerError(f"{call} raised {type(error).__name__}: {error}") from error
