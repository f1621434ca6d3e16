"""A batch of test envs, with what they bring along: found through wrappers, never by an id."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import SyncVectorEnv, VectorEnv

Options = Mapping[str, Any]


class Testbed:
    """`envs` must reset in the next step. `options`, if given, are each lane's reset options."""

    __test__ = False  # pytest goes by the name

    def __init__(self, envs: VectorEnv, options: Sequence[Options] = ()) -> None:
        self.envs: Any = envs
        self._options = options
        self._is_looped = isinstance(self.envs, SyncVectorEnv)

    def reset(self, seed: int | list[int]) -> Any:
        if not self._is_looped:
            return self.envs.reset(seed=seed, options=stacked(self._options) or None)[0]
        observations, _ = self.envs.reset(seed=seed)
        # A loop over single envs gives all the same options, so each gets a reset of its own.
        for lane, options in enumerate(self._options):
            only = {"reset_mask": np.arange(self.envs.num_envs) == lane}
            observations, _ = self.envs.reset(seed=seed, options={**options, **only})
        return observations

    def read(self, reader: Callable[[Any], np.ndarray]) -> np.ndarray:
        """`reader(truth)` with a row per lane, whether the lanes share one truth or not."""
        return np.concatenate([reader(truth) for truth in self.truths])

    def close(self) -> None:
        self.envs.close()

    @cached_property
    def truths(self) -> list[Any]:
        envs = self.envs
        return [truth_of(env) for env in envs.envs] if self._is_looped else [envs.unwrapped.truth]


def truth_of(env: gym.Env) -> Any:
    """The outermost `truth` of an env and its wrappers, or `None`."""
    return env.get_wrapper_attr("truth") if env.has_wrapper_attr("truth") else None


def wrappers_over_truth(env: gym.Env) -> Iterator[gym.Wrapper]:
    """The wrappers whose changes the truth knows nothing of."""
    while isinstance(env, gym.Wrapper) and "truth" not in dir(env):
        yield env
        env = env.env


def stacked(options: Sequence[Options]) -> dict[str, np.ndarray]:
    """Each lane's reset options, as a batched env takes them."""
    names = options[0] if options else ()
    return {name: np.array([each[name] for each in options]) for name in names}
