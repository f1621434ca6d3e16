"""Finds what is wrong with a learner, before a long comparison does."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from smc_agents.core.actions import require_actions
from smc_agents.core.batches import arrays_in, copied, rows
from smc_agents.core.fair_play import Outcome, play_fairly
from smc_agents.core.isolation import isolated
from smc_agents.core.source import EnvSource, require_time_limit, truth_in
from smc_agents.core.world import World

_EPISODES, _MAX_STEPS = 24, 300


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
        for lanes in (3, 1):
            _play(source, learner, list(range(lanes)), length=3)
        try:
            play_fairly(learner, partial(_play, source), _EPISODES, world.seed)
        except ValueError as error:
            raise LearnerError(str(error)) from error.__cause__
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


def _play(
    source: EnvSource, learner: Any, episodes: list[int], length: int = _MAX_STEPS
) -> Outcome:
    """Until a second episode has begun in every lane, or for `length` steps."""
    outcome = Outcome(np.zeros(len(episodes)), np.zeros(len(episodes), int), {}, [])
    starts, ended = np.ones(len(episodes), bool), np.zeros(len(episodes), bool)
    begun, state = np.zeros(len(episodes), int), None
    with closing(source.batch(len(episodes), AutoresetMode.NEXT_STEP)) as envs:
        observations, _ = envs.reset(seed=episodes)  # type: ignore[arg-type]
        while len(outcome.actions) < length and (begun < 2).any():
            actions, state = _predict(learner, source.action_space, observations, state, starts)
            observations, rewards, terminated, truncated, _ = envs.step(actions)
            begun += starts
            outcome.returns[begun == 1] += rewards[begun == 1]
            outcome.lengths[begun == 1] += 1
            outcome.actions.append(copied(actions))
            starts, ended = ended, terminated | truncated
    return outcome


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
