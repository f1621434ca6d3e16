"""The envs that a `World` hands out: they count steps, and pass on nothing but the stream.

Each stands for an env with the body of the moment. Once that body's time is over, one last step
truncates the running episodes, and an env with the new body takes its place.
"""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from smc_agents.core.actions import require_actions
from smc_agents.core.arguments import require_aids
from smc_agents.core.life import SEEDS, Life
from smc_agents.core.source import EnvSource

_FINAL_KEYS = ("final_obs", "_final_obs")
_SHOWN = ("observation_space", "action_space", "render_mode", "metadata", "spec")


class _Metered:
    observation_space: gym.Space
    action_space: gym.Space
    render_mode: str | None
    metadata: dict[str, Any]

    def __init__(self, life: Life, build: Callable[[EnvSource], Any]) -> None:
        self._life, self._meter, self._build = life, life.meter, build
        self._open()
        env = self._env
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.action_space.seed(self._first_seed)
        self.render_mode = env.render_mode
        self.metadata = {"render_modes": [self.render_mode] if self.render_mode else []}
        shown = env.metadata.keys() & {"render_fps", "autoreset_mode"}
        self.metadata |= {key: env.metadata[key] for key in shown}
        self._reset_aids = life.source.metadata.get("reset_aids", ())

    def render(self) -> Any:
        """A frame, if the World was made with a `render_mode`."""
        return self._env.render() if self.render_mode else None

    def _open(self) -> None:
        self._env, self._expiry = self._build(self._life.source), self._life.next_change
        self._first_seed: int | None = self._life.next_seed()
        self._checks_actions = getattr(self._env, "checks_actions", False)

    def _change_body(self) -> None:
        self._env.close()
        self._open()

    def _seed_for(self, seed: Any) -> Any:
        return self._first_seed if seed is None else _training_seed(seed)


class MeteredEnv(_Metered, gym.Env):
    """Not a `Wrapper`, so that `unwrapped` stops here, short of the ground truth."""

    _is_cut_off = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        require_aids("reset", options or {}, self._reset_aids)
        self._meter.require(0)
        if self._meter.used >= self._expiry:
            self._change_body()
        seed = self._seed_for(seed)
        observation, _ = self._env.reset(seed=seed, options=options)
        gym.Env.reset(self, seed=seed)
        self._first_seed, self._is_cut_off = None, False
        return observation, {}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if self._is_cut_off:
            raise ResetNeeded("the episode was truncated: call reset() first")
        if not self._checks_actions:
            require_actions(self.action_space, action)
        self._meter.require(1)
        observation, reward, terminated, truncated, _ = self._env.step(action)
        self._meter.charge(1)
        if self._meter.used >= self._expiry:
            self._is_cut_off, truncated = True, truncated or not terminated
        return observation, reward, terminated, truncated, {}

    def close(self) -> None:
        self._env.close()

    def with_stated_time_limit(self) -> gym.Env:
        limit = self._env.spec and self._env.spec.max_episode_steps
        return _StatedTimeLimit(self, limit) if limit else self


class _StatedTimeLimit(gym.wrappers.TimeLimit):
    """Shows the limit to wrappers that look for one. The env itself does the truncating."""

    def step(self, action: Any) -> Any:
        return self.env.step(action)


class MeteredVectorEnv(_Metered, VectorEnv):
    def __init__(self, life: Life, build: Callable[[EnvSource], VectorEnv]) -> None:
        super().__init__(life, build)
        self.num_envs, self.autoreset_mode = self._env.num_envs, self.metadata["autoreset_mode"]
        self.single_observation_space = self._env.single_observation_space
        self.single_action_space = self._env.single_action_space
        self.single_action_space.seed(self._first_seed)
        self._resets_in_step = self.autoreset_mode is AutoresetMode.NEXT_STEP
        self._resetting = np.zeros(self.num_envs, bool)  # these rows will be no steps
        self._cut_off: np.ndarray | None = None  # lanes that a change ended, until their reset

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        aids = dict(options or {})
        mask = np.asarray(aids.pop("reset_mask", True))
        require_aids("reset", aids, self._reset_aids)
        self._meter.require(0)
        if self._meter.used >= self._expiry and mask.all():
            self._change_body()
        seed = self._seed_for(seed)
        observations, _ = self._env.reset(seed=seed, options=options and dict(options))
        self._first_seed = None
        if self._resets_in_step:
            self._resetting &= ~mask
        if self._cut_off is not None:
            self._cut_off = _if_any(self._cut_off & ~mask)
        return observations, {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if self._cut_off is not None and not self._resets_in_step:
            raise ResetNeeded(f"lanes {np.flatnonzero(self._cut_off)} have ended: reset them first")
        if not self._checks_actions:
            require_actions(self.single_action_space, actions, self.num_envs)
        steps = self.num_envs
        if self._resets_in_step:
            steps -= int(np.count_nonzero(self._resetting))
        self._meter.require(steps)
        observations, rewards, terminated, truncated, infos = self._env.step(actions)
        self._meter.charge(steps)
        if self._cut_off is not None:  # the new env does not know that these rows are resets
            observations, _ = self._env.reset(options={"reset_mask": self._cut_off})
            rewards = np.where(self._cut_off, 0, rewards)
            terminated, truncated = terminated & ~self._cut_off, truncated & ~self._cut_off
            self._cut_off = None
        final = {key: infos[key] for key in _FINAL_KEYS} if "final_obs" in infos else {}
        if self._meter.used >= self._expiry:
            truncated = truncated | ~(terminated | self._resetting)
            observations, final = self._end_episodes(observations, final)
        if self._resets_in_step:
            self._resetting = terminated | truncated
        return observations, rewards, terminated, truncated, final

    def _end_episodes(self, last: Any, final: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """Change the body. Returns the observations and info of the old one's last step."""
        running, first = ~self._resetting, self.reset()[0]
        old, new = (list(iterate(self.observation_space, batch)) for batch in (last, first))
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            readings = np.fromiter(old, object, self.num_envs)
            if final:
                readings[final["_final_obs"]] = final["final_obs"][final["_final_obs"]]
            return first, {"final_obs": readings, "_final_obs": running}
        self._cut_off, space = _if_any(running), self.single_observation_space
        shown = [old[lane] if running[lane] else new[lane] for lane in range(self.num_envs)]
        batch: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, shown, batch), {}

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """For each lane, one of the attributes that say nothing of the ground truth."""
        if name not in _SHOWN:
            raise AttributeError(f"a World's envs show no {name!r}; accepted: {', '.join(_SHOWN)}")
        return (getattr(self, f"single_{name}", getattr(self, name)),) * self.num_envs

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """As `get_attr`, and `"render"` too."""
        if name == "render":
            return self.render() or (None,) * self.num_envs
        return self.get_attr(name)

    def set_attr(self, name: str, values: Any) -> None:
        raise AttributeError(f"a learner cannot set {name!r}, or anything else, on a World's envs")

    def close_extras(self, **kwargs: Any) -> None:
        self._env.close(**kwargs)


def _if_any(mask: np.ndarray) -> np.ndarray | None:
    return mask if mask.any() else None


def _training_seed(seed: Any) -> Any:
    """Any seed or list of them, brought below the seeds of test episodes."""
    if isinstance(seed, int | np.integer):
        return int(seed) % SEEDS if seed > 0 else int(seed)
    if np.iterable(seed) and not isinstance(seed, str):
        return [s if type(s) is int and s < SEEDS else _training_seed(s) for s in seed]
    return seed
