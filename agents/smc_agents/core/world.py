"""All that a learner gets of an environment: spaces, and a metered stream of steps."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from operator import methodcaller
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from smc_agents.core.arguments import require_aids, whole_number
from smc_agents.core.batches import Batch, babbling, copied, map_arrays
from smc_agents.core.life import Changes, Life
from smc_agents.core.meter import Meter
from smc_agents.core.metered import MeteredEnv, MeteredVectorEnv
from smc_agents.core.transitions import Transitions

_MAX_NATIVE_LANES, _MAX_LOOPED_LANES = 1024, 32
STEPS_PER_LANE = 256  # enough for most episodes to run to their end

Respond = Callable[[Batch, Any, np.ndarray], tuple[Batch, Any]]


class World:
    """A budget of steps in an env: all that a learner gets.

    - `env`: a Gymnasium id, or a function that makes a new env on each call.
    - `steps`: the budget. All envs handed out draw on it, in the process that made the World.
    - `seed`: fixes their episodes, the spaces' samples, and `rng`, the learner's source of chance.
    - `changes`: `{step: {keyword: value}}`. From that step on, the env has those keywords. The
      step or batch of steps that gets there truncates the running episodes.
    - `progress`: whether long work shows a progress bar.
    - `env_kwargs`: go to the env. A learner can change only the `training_aids` among them.

    Raises `ValueError` for a bad argument, or for a change that would alter the env's spaces.
    """

    def __init__(
        self,
        env: str | Callable[..., gym.Env],
        steps: int,
        seed: int = 0,
        *,
        changes: Changes | None = None,
        progress: bool = True,
        **env_kwargs: Any,
    ) -> None:
        meter = Meter(whole_number("steps", steps, 0), progress)
        self.seed = whole_number("seed", seed, 0)
        self.rng, env_seeds, space_seeds = np.random.default_rng(self.seed).spawn(3)
        self._life = Life(env, env_kwargs, {} if changes is None else changes, meter, env_seeds)
        source = self._life.source
        self.observation_space, self.action_space = source.observation_space, source.action_space
        for space in (self.observation_space, self.action_space):
            space.seed(int(space_seeds.integers(2**31)))
        self.training_aids: tuple[str, ...] = source.metadata.get("training_aids", ())

    @property
    def steps(self) -> int:
        return self._life.meter.budget

    @property
    def steps_used(self) -> int:
        return self._life.meter.used

    @property
    def steps_left(self) -> int:
        return self._life.meter.budget - self._life.meter.used

    def spend(self, steps: int) -> None:
        """Count steps taken elsewhere, such as before an interruption."""
        self._life.meter.require(whole_number("steps", steps, 0))
        self._life.meter.charge(int(steps))

    def make(self, **aids: Any) -> gym.Env:
        """A single env. `aids` are env keywords, of those in `training_aids`."""
        require_aids("training", aids, self.training_aids)
        return MeteredEnv(self._life, methodcaller("single", **aids)).with_stated_time_limit()

    def make_vec(
        self,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        **aids: Any,
    ) -> VectorEnv:
        """In the default mode every row is a step; an episode's last reading is in `final_obs`."""
        require_aids("training", aids, self.training_aids)
        return MeteredVectorEnv(self._life, methodcaller("batch", num_envs, autoreset_mode, **aids))

    def stream(
        self, policy: Callable[[Batch], Batch] | None = None, num_envs: int | None = None
    ) -> Iterator[Transitions]:
        """Spend the rest of the budget on `policy`, or on random actions, a batch per step."""
        respond = None if policy is None else lambda seen, *_: (policy(seen), None)
        return self.interact(respond, num_envs)

    def interact(
        self, respond: Respond | None, num_envs: int | None = None, **aids: Any
    ) -> Iterator[Transitions]:
        """As `stream`, for a policy with memory.

        `respond(observations, state, starts)` returns `(actions, state)`. Row i is lane i, and
        `starts` marks the lanes whose episode begins. `state` is `None` when all lanes are new.
        """
        num_envs = self.lanes_for(None) if num_envs is None else num_envs
        whole_number("num_envs", num_envs, 1)
        meter = self._life.meter
        while self.steps_left:  # a second, narrower batch takes the remainder
            width = min(num_envs, self.steps_left)
            with closing(self.make_vec(width, AutoresetMode.DISABLED, **aids)) as envs:
                seen, state = envs.reset()[0], None
                lanes, starts = np.arange(width), np.ones(width, bool)
                no_starts = ~starts
                babble = babbling(self.action_space, width, self.rng, self.steps_left // width)
                while meter.used + width <= meter.budget:
                    if respond is None:
                        actions = next(babble)
                    else:  # copies, so that no edit by a policy can reach the stream
                        actions, state = respond(copied(seen), state, starts.copy())
                        actions = map_arrays(np.array, actions)
                    step, seen = step_and_reset(envs, seen, actions, lanes, starts)
                    if seen is step.next_observation:  # no episode ended
                        seen, starts = seen if respond is None else copied(seen), no_starts
                    else:
                        starts = step.terminated | step.truncated
                    yield step

    def lanes_for(self, steps_per_lane: int | None) -> int:
        """How many lanes would get that many steps each, within what this env makes cheap.

        With `None`, a larger budget gives both more lanes and more steps in each.
        """
        if steps_per_lane is None:
            steps_per_lane = max(STEPS_PER_LANE, 8 * math.isqrt(self.steps_left))
        source = self._life.source
        is_ours = "family" in source.metadata  # a wrapper must not change what is learned
        most = _MAX_NATIVE_LANES if source.is_native or is_ours else _MAX_LOOPED_LANES
        return min(
            max(self.steps_left // whole_number("steps_per_lane", steps_per_lane, 1), 1), most
        )


def body_of(world: World) -> dict[str, Any] | None:
    """The env's `truth.body` at this moment, if it has one. It is for harnesses, not learners."""
    return copy.deepcopy(world._life.source.body)


def pause_at(world: World, steps: Iterable[int], callback: Callable[[int], Any]) -> None:
    """Run `callback(at)` for each of `steps`, just before the step that would pass it."""
    world._life.meter.pause_at(sorted({whole_number("steps", at, 0) for at in steps}), callback)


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
