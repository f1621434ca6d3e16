"""Makes single and batched envs from a Gymnasium id or a factory."""

import copy
import inspect
from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from smc_agents.core.arguments import whole_number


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

    def single(self, **overrides: Any) -> gym.Env:
        if isinstance(self._env, str):
            return gym.make(self._env, **self._keywords | overrides)
        return self._env(**self._keywords | overrides)

    def batch(self, num_envs: int, mode: AutoresetMode | str, **overrides: Any) -> VectorEnv:
        num_envs = whole_number("num_envs", num_envs, 1)
        if self.is_native and isinstance(self._env, str):
            keywords = self._keywords | overrides
            return gym.make_vec(self._env, num_envs, autoreset_mode=mode, **keywords)
        return SyncVectorEnv([lambda: self.single(**overrides)] * num_envs, autoreset_mode=mode)


def _has_full_vector_env(spec: EnvSpec | None) -> bool:
    """Some native vector envs, such as CartPole's, know only one autoreset mode."""
    if spec is None or spec.vector_entry_point is None:
        return False
    entry = spec.vector_entry_point
    creator = load_env_creator(entry) if isinstance(entry, str) else entry
    return "autoreset_mode" in inspect.signature(creator).parameters
