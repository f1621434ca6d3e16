"""The envs that a `World` hands out: they count steps, and pass on nothing but the stream."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from tqdm import tqdm

_FINAL_KEYS = ("final_obs", "_final_obs")


class BudgetExceededError(RuntimeError):
    """A step was refused because it would pass the World's budget."""


class Meter:
    def __init__(self, budget: int, progress: bool) -> None:
        self.budget, self.used = budget, 0
        self._progress = progress
        self._bar: Any = None

    def require(self, steps: int) -> None:
        if self.used + steps > self.budget:
            raise BudgetExceededError(
                f"{steps:,} more steps would pass the budget: {self.used:,} of {self.budget:,} "
                "are used. Check world.steps_left before stepping"
            )

    def charge(self, steps: int) -> None:
        self.used += steps
        if self._progress:
            if self._bar is None:  # it shows only once the work has proved long
                style = {"unit": "step", "unit_scale": True, "leave": False}
                self._bar = tqdm(total=self.budget, delay=2, mininterval=1, **style)
            self._bar.update(steps)
            if self.used == self.budget:
                self._bar.close()


class MeteredEnv(gym.Env):
    """Not a `Wrapper`, so that `unwrapped` stops here, short of the ground truth."""

    def __init__(self, env: gym.Env, meter: Meter, seed: int) -> None:
        self._env, self._meter = env, meter
        self._first_seed: int | None = seed
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.action_space.seed(seed)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = self._first_seed if seed is None else seed
        observation, _ = self._env.reset(seed=seed, options=options)
        super().reset(seed=seed)
        self._first_seed = None
        return observation, {}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        self._meter.require(1)
        observation, reward, terminated, truncated, _ = self._env.step(action)
        self._meter.charge(1)
        return observation, reward, terminated, truncated, {}

    def close(self) -> None:
        self._env.close()


class MeteredVectorEnv(VectorEnv):
    def __init__(self, envs: VectorEnv, meter: Meter, seed: int) -> None:
        self._envs, self._meter = envs, meter
        self._first_seed: int | None = seed
        self.num_envs = envs.num_envs
        self.metadata = {"autoreset_mode": envs.metadata["autoreset_mode"]}
        self.observation_space, self.action_space = envs.observation_space, envs.action_space
        self.single_observation_space = envs.single_observation_space
        self.single_action_space = envs.single_action_space
        self.action_space.seed(seed)
        self._resets_in_step = self.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
        self._resetting = np.zeros(self.num_envs, bool)  # these rows will be no steps

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = self._first_seed if seed is None else seed
        mask = np.asarray((options or {}).get("reset_mask", True))
        observations, _ = self._envs.reset(seed=seed, options=options and dict(options))
        self._first_seed = None
        self._resetting &= ~mask
        return observations, {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        steps = self.num_envs - int(np.count_nonzero(self._resetting))
        self._meter.require(steps)
        observations, rewards, terminated, truncated, infos = self._envs.step(actions)
        self._meter.charge(steps)
        if self._resets_in_step:
            self._resetting = terminated | truncated
        final = {key: infos[key] for key in _FINAL_KEYS} if "final_obs" in infos else {}
        return observations, rewards, terminated, truncated, final

    def close_extras(self, **kwargs: Any) -> None:
        self._envs.close(**kwargs)
