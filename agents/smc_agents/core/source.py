"""Makes single and batched envs from a Gymnasium id or a factory."""

import copy
import inspect
from collections.abc import Callable
from contextlib import closing
from itertools import cycle, islice
from typing import Any
from weakref import WeakValueDictionary

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from smc_agents.core.arguments import whole_number

_TRIAL_ACTIONS = 997  # drawing one for each step would cost more than most envs do
_MADE: WeakValueDictionary[int, gym.Env] = WeakValueDictionary()  # by any factory


class EnvSource:
    def __init__(self, env: str | Callable[..., gym.Env], keywords: dict[str, Any]) -> None:
        if not isinstance(env, str) and not callable(env):
            raise ValueError(
                f"env must be a Gymnasium id or a function that makes one; got {env!r}"
            )
        self._env, self._keywords = env, keywords
        with closing(self.single()) as probe:
            self.observation_space = copy.deepcopy(probe.observation_space)
            self.action_space = copy.deepcopy(probe.action_space)
            self.metadata = probe.metadata
            self.is_native = isinstance(env, str) and _has_full_vector_env(probe.spec)
            body = getattr(truth_in(probe), "body", None)
            self.body = body if isinstance(body, dict) else None
            if callable(env):
                self.single().close()  # a factory that repeats itself shows on its second call

    def single(self, **overrides: Any) -> gym.Env:
        if isinstance(self._env, str):
            return gym.make(self._env, **self._keywords | overrides)
        env = self._env(**self._keywords | overrides)
        if not isinstance(env, gym.Env):
            raise ValueError(f"the env's factory must return a gymnasium.Env; got {env!r}")
        if id(env.unwrapped) in _MADE:
            raise ValueError(
                "the env's factory returned the same env twice; it must make a new one each time"
            )
        _MADE[id(env.unwrapped)] = env.unwrapped
        return env

    def batch(self, num_envs: int, mode: AutoresetMode | str, **overrides: Any) -> VectorEnv:
        num_envs = whole_number("num_envs", num_envs, 1)
        if self.is_native and isinstance(self._env, str):
            keywords = self._keywords | overrides
            return gym.make_vec(self._env, num_envs, autoreset_mode=mode, **keywords)
        return SyncVectorEnv([lambda: self.single(**overrides)] * num_envs, autoreset_mode=mode)


def require_time_limit(source: EnvSource, limit: int = 100_000) -> None:
    """Raise `ValueError` if the env states no time limit, and random play lasts `limit` steps."""
    with closing(source.single()) as env:
        if env.spec is not None and env.spec.max_episode_steps is not None:
            return
        env.reset(seed=0)
        env.action_space.seed(0)
        actions = [env.action_space.sample() for _ in range(_TRIAL_ACTIONS)]
        for action in islice(cycle(actions), limit):
            if any(env.step(action)[2:4]):
                return
    raise ValueError(
        f"an episode passed {limit:,} steps; give the env a time limit, such as "
        "gymnasium.wrappers.TimeLimit"
    )


def truth_in(env: gym.Env) -> Any:
    return env.get_wrapper_attr("truth") if env.has_wrapper_attr("truth") else None


def _has_full_vector_env(spec: EnvSpec | None) -> bool:
    """Some native vector envs, such as CartPole's, know only one autoreset mode."""
    if spec is None or spec.vector_entry_point is None:
        return False
    entry = spec.vector_entry_point
    creator = load_env_creator(entry) if isinstance(entry, str) else entry
    return "autoreset_mode" in inspect.signature(creator).parameters
