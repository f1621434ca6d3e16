"""A generic network that learns, with no reward, which action led towards a later reading."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from smc_agents.core.actions import require_actions
from smc_agents.core.arguments import real_number, whole_number
from smc_agents.core.batches import GOAL, Batch
from smc_agents.core.extras import require_extra
from smc_agents.core.isolation import isolated
from smc_agents.core.learner import StreamLearner
from smc_agents.core.sensor import Sensor, require_room
from smc_agents.core.transitions import Transitions
from smc_agents.rl.hindsight import Hindsight
from smc_agents.rl.inputs import standardised

with require_extra("rl"):
    import torch
    from torch import nn

_BATCH_SIZE = 128
_MEMORY_VALUES = 2**28  # 1 GiB
_DECAY_STEPS = 10_000  # weight decay is 1 up to this many steps, and falls as data takes over
_AVERAGED_SHARE = 0.1  # of the latest updates


class InverseModelLearner(StreamLearner):
    """Babbles, and trains a network to name the action taken, given a reading and a later one.

    To act, it shows the network the goal in place of the later reading. It never sees a reward.
    Observations are a `Dict` of `Box` fields and a `goal`. Actions are discrete or a bounded `Box`.

    - `horizon`: the later reading lies 1 to so many steps ahead in the same episode.
    - `width`: of the network's two hidden layers.
    - `replay`: how many examples it trains on for each step that it observes.
    - `learning_rate`: AdamW's.
    - `levels`: each component of a continuous action is one of so many evenly spaced values.
    - `goal_field`: the field that a goal is for, where the goal's size does not single one out.

    `network` is the torch module that acts: a running average of the trained one. It gives logits
    `[row, choice, component]`. The steps that it remembers, up to 1 GiB, are not saved.
    Raises `ValueError` for a bad argument, and for other spaces.
    """

    priors = (
        "A generic network that never sees the reward, and is told that the goal is a reading to "
        "bring about in one field, and within about how many steps."
    )
    steps_per_lane = 16  # many short walks see more kinds of scenery than a few long ones

    def __init__(
        self,
        horizon: int = 5,
        width: int = 256,
        replay: float = 32,
        learning_rate: float = 2e-3,
        levels: int = 15,
        goal_field: str | None = None,
    ) -> None:
        self.horizon = whole_number("horizon", horizon, 1, 1000)
        self.width = whole_number("width", width, 1, 8192)
        self.replay = real_number("replay", replay, 0)
        self.learning_rate = real_number("learning_rate", learning_rate, 0)
        self.levels = whole_number("levels", levels, 2, 1000)
        self.goal_field = goal_field

    def check_spaces(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        if not isinstance(observation_space, spaces.Dict) or GOAL not in observation_space.spaces:
            raise ValueError("acts only to reach a goal, and the observation has no 'goal'")
        self._goal_slice(self._sensor_for(observation_space, action_space), observation_space)

    def setup(
        self, observation_space: spaces.Space, action_space: spaces.Space, rng: np.random.Generator
    ) -> None:
        inputs = self._sensor.sensels + self._goal.stop - self._goal.start
        outputs = (self._sensor.actions, self._components)
        require_room((5, inputs + outputs[0] * outputs[1], self.width), np.float32)  # five copies
        with isolated(int(rng.integers(2**31))):
            self._trained = nn.Sequential(
                nn.Linear(inputs, self.width),
                nn.ReLU(),
                nn.Linear(self.width, self.width),
                nn.ReLU(),
                nn.Linear(self.width, outputs[0] * outputs[1]),
                nn.Unflatten(1, outputs),
            )
        self.network = copy.deepcopy(self._trained).requires_grad_(False)
        self._optimiser = torch.optim.AdamW(
            self._trained.parameters(), self.learning_rate, fused=True
        )
        self._steps = self._updates = 0

    def observe(self, transitions: Transitions) -> None:
        self.require_spaces()
        before, choices, after = self._read(transitions)
        self._memory.add(transitions, before, choices, after[:, self._goal])
        self._steps += len(transitions)
        due = int(self._steps * self.replay / _BATCH_SIZE) - self._updates
        if due > 0 and len(transitions):
            self._optimiser.param_groups[0]["weight_decay"] = min(_DECAY_STEPS / self._steps, 1)
            with isolated(0):
                for _ in range(due):
                    self._update()

    def act(self, observations: Batch) -> Batch:
        _, goals = self._sensor.read_goal(observations, self.goal_field)
        choices = self.network(_shown(self._sensor.read(observations), goals)).argmax(1).numpy()
        space = self.action_space
        if not isinstance(space, spaces.Box):
            return self._sensor.labels[choices[:, 0]]
        shares = choices.reshape(-1, *space.shape) / (self.levels - 1)
        return ((1 - shares) * space.low + shares * space.high).astype(space.dtype)

    def _update(self) -> None:
        before, choices, reached = self._memory.sample(_BATCH_SIZE, self.horizon, self.rng)
        logits = self._trained(_shown(before, reached))
        self._optimiser.zero_grad()
        nn.functional.cross_entropy(logits, torch.from_numpy(choices)).backward()
        self._optimiser.step()
        self._updates += 1
        rate = min(1 / (_AVERAGED_SHARE * self._updates), 1)
        for mean, new in zip(self.network.parameters(), self._trained.parameters(), strict=True):
            mean.lerp_(new.detach(), rate)

    def _read(self, steps: Transitions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Readings before, choices `[row, component]`, and readings after."""
        space = self.action_space
        if not isinstance(space, spaces.Box):
            before, choices, after = self._sensor.read_transitions(steps)
            return before, choices[:, None], after
        require_actions(space, steps.action, len(steps))
        unmoved = replace(steps, action=np.zeros(len(steps), int))
        before, _, after = self._sensor.read_transitions(unmoved)
        spans = np.where(space.high > space.low, space.high - space.low, 1)
        shares = np.clip((steps.action - space.low) / spans, 0, 1).reshape(-1, self._components)
        return before, np.rint(shares * (self.levels - 1)), after

    @property
    def _components(self) -> int:
        return int(np.prod(self.action_space.shape or ()))

    @cached_property
    def _sensor(self) -> Sensor:
        return self._sensor_for(self.observation_space, self.action_space)

    @cached_property
    def _goal(self) -> slice:
        return self._goal_slice(self._sensor, self.observation_space)

    @cached_property
    def _memory(self) -> Hindsight:
        sizes = self._sensor.sensels, self._goal.stop - self._goal.start, self._components
        return Hindsight(_MEMORY_VALUES // (sum(sizes) + self._components + 2), *sizes)

    def _sensor_for(self, observation_space: spaces.Space, action_space: spaces.Space) -> Sensor:
        if not isinstance(action_space, spaces.Box):
            return Sensor(observation_space, action_space)
        if not action_space.is_bounded() or action_space.dtype.kind != "f":
            raise ValueError(f"needs discrete or bounded real actions; got {action_space}")
        return Sensor(observation_space, spaces.Discrete(self.levels))

    def _goal_slice(self, sensor: Sensor, space: Any) -> slice:
        """Where the goal's field lies in a reading. It may learn before it is given any goal."""
        if isinstance(space, spaces.Dict) and GOAL in space.spaces:
            goal = {GOAL: np.zeros((1, spaces.flatdim(space[GOAL])))}
            return sensor.slices[sensor.read_goal(goal, self.goal_field)[0]]
        chosen = [key for key in sensor.keys if self.goal_field in (None, key)]
        if len(chosen) != 1:
            raise ValueError(f"goal_field must be one of {sensor.keys}; got {self.goal_field!r}")
        return sensor.slices[sensor.keys.index(chosen[0])]


def _shown(readings: np.ndarray, goals: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(standardised(np.hstack([readings, goals], dtype=np.float32)))
