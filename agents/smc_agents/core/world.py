"""All that a learner gets of an environment: spaces, and a metered stream of steps."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from smc_agents.core.arguments import whole_number
from smc_agents.core.batches import Batch, batch_size, map_arrays, random_actions
from smc_agents.core.meter import Meter, MeteredEnv, MeteredVectorEnv
from smc_agents.core.source import EnvSource
from smc_agents.core.transitions import Transitions

_MAX_NATIVE_LANES, _MAX_LOOPED_LANES = 1024, 32
STEPS_PER_LANE = 256  # enough for most episodes to run to their end


class World:
    """A budget of `steps` in `env`, a Gymnasium id or a function that makes an env.

    `env_kwargs` go to the env, and a learner cannot change them, except for the `training_aids`
    that the env's metadata lists. All envs handed out draw on the one budget. `seed` fixes their
    episodes and `rng`, the learner's own source of chance.
    """

    def __init__(
        self,
        env: str | Callable[..., gym.Env],
        steps: int,
        seed: int = 0,
        *,
        progress: bool = True,
        **env_kwargs: Any,
    ) -> None:
        self._meter = Meter(whole_number("steps", steps, 0), progress)
        self.seed = whole_number("seed", seed, 0)
        self.rng, self._env_seeds = np.random.default_rng(self.seed).spawn(2)
        self._source = EnvSource(env, env_kwargs)
        self.observation_space = self._source.observation_space
        self.action_space = self._source.action_space
        self.training_aids: tuple[str, ...] = self._source.metadata.get("training_aids", ())

    @property
    def steps(self) -> int:
        return self._meter.budget

    @property
    def steps_used(self) -> int:
        return self._meter.used

    @property
    def steps_left(self) -> int:
        return self._meter.budget - self._meter.used

    def spend(self, steps: int) -> None:
        """Count steps taken elsewhere, such as before an interruption."""
        self._meter.require(whole_number("steps", steps, 0))
        self._meter.charge(steps)

    def make(self, **aids: Any) -> gym.Env:
        env = self._source.single(**self._checked(aids))
        return MeteredEnv(env, self._meter, self._next_seed())

    def make_vec(
        self,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        **aids: Any,
    ) -> VectorEnv:
        """In the default mode every row is a step; an episode's last reading is in `final_obs`."""
        envs = self._source.batch(num_envs, autoreset_mode, **self._checked(aids))
        return MeteredVectorEnv(envs, self._meter, self._next_seed())

    def stream(
        self, policy: Callable[[Batch], Batch] | None = None, num_envs: int | None = None
    ) -> Iterator[Transitions]:
        """Spend the rest of the budget on `policy`, or on random actions, a batch per step."""
        choose = policy or self._babble
        return self.interact(lambda observations, *_: (choose(observations), None), num_envs)

    def interact(
        self, respond: Callable[..., tuple[Batch, Any]], num_envs: int | None = None, **aids: Any
    ) -> Iterator[Transitions]:
        """As `stream`, with memory: `respond(observations, state, starts)` gives both anew."""
        num_envs = self.lanes_for(STEPS_PER_LANE) if num_envs is None else num_envs
        whole_number("num_envs", num_envs, 1)
        while self.steps_left:  # a second, narrower batch takes the remainder
            width = min(num_envs, self.steps_left)
            with closing(self.make_vec(width, AutoresetMode.DISABLED, **aids)) as envs:
                seen, state = envs.reset()[0], None
                lanes, starts = np.arange(width), np.ones(width, bool)
                while self.steps_left >= width:
                    actions, state = respond(seen, state, starts)
                    actions = map_arrays(np.array, actions)
                    step, seen = step_and_reset(envs, seen, actions, lanes, starts)
                    starts = step.terminated | step.truncated
                    yield step

    def lanes_for(self, steps_per_lane: int) -> int:
        """How many lanes would get that many steps each, within what this env makes cheap."""
        most = _MAX_NATIVE_LANES if self._source.is_native else _MAX_LOOPED_LANES
        return min(max(self.steps_left // steps_per_lane, 1), most)

    def _babble(self, observations: Batch) -> Batch:
        return random_actions(self.action_space, batch_size(observations), self.rng)

    def _next_seed(self) -> int:
        return int(self._env_seeds.integers(2**62))

    def _checked(self, aids: dict[str, Any]) -> dict[str, Any]:
        for name in aids:
            if name not in self.training_aids:
                accepted = ", ".join(self.training_aids) or "none"
                raise ValueError(
                    f"{name!r} is not a training aid of this env; accepted: {accepted}"
                )
        return aids


def step_and_reset(
    envs: VectorEnv, observations: Batch, actions: Batch, *origin: np.ndarray
) -> tuple[Transitions, Batch]:
    """Step envs that have autoreset disabled. Returns the step, and what to act on next."""
    reached, rewards, terminated, truncated, _ = envs.step(actions)
    transitions = Transitions(
        observations, actions, reached, rewards, terminated, truncated, *origin
    )
    ended = terminated | truncated
    if np.count_nonzero(ended):
        return transitions, envs.reset(options={"reset_mask": ended})[0]
    return transitions, reached
