"""A batched Gymnasium env, as the `VecEnv` that Stable-Baselines3 demands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.vec_env import VecEnv

from smc_agents.core.batches import Batch, rows
from smc_agents.core.world import step_and_reset
from smc_agents.rl.inputs import Inputs


class Bridge(VecEnv):
    """`envs` must have autoreset disabled. Without them, it only tells a model its spaces."""

    def __init__(
        self,
        inputs: Inputs,
        lanes: int,
        envs: VectorEnv | None = None,
        bonus: Sequence[float] = (),
        reward_scale: float = 1,
    ) -> None:
        self._inputs, self._bonus, self._reward_scale = inputs, bonus, reward_scale
        self._envs: Any = envs
        super().__init__(lanes, inputs.space, inputs.action_space)

    def reset(self) -> Batch:
        self._observations, _ = self._envs.reset()  # the World has seeded them
        self._past = self._inputs.blank(self.num_envs)
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, int)
        return self._inputs.shown(self._observations, self._past)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions, self._past = self._inputs.sent(actions, self._observations, self._past)

    def step_wait(self) -> tuple[Batch, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        step, self._observations = step_and_reset(self._envs, self._observations, self._actions)
        self._returns += step.reward
        self._lengths += 1
        ended = step.terminated | step.truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(lanes := np.flatnonzero(ended)):
            final = self._inputs.shown(rows(step.next_observation, lanes), rows(self._past, lanes))
            for row, lane in enumerate(lanes):
                infos[lane] = {
                    "terminal_observation": rows(final, row),
                    "TimeLimit.truncated": not step.terminated[lane],
                    "episode": {"r": self._returns[lane], "l": self._lengths[lane]},
                }
            self._returns[lanes] = self._lengths[lanes] = 0
            self._past = self._inputs.forgotten(self._past, ended)
        shown = self._inputs.shown(self._observations, self._past)
        rewards = step.reward + step.next_observation @ self._bonus if self._bonus else step.reward
        return shown, (self._reward_scale * rewards).astype(np.float32), ended, infos

    def close(self) -> None:
        self._envs.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name != "render_mode":
            raise AttributeError(f"a World's envs show no {attr_name!r}")
        return [None] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError("a World's envs cannot be changed")

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise AttributeError(f"a World's envs show no {method_name!r}")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs
