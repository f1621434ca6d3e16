"""What the two retina learners and the two camera learners share."""

from abc import abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces
from threadpoolctl import ThreadpoolController

from smc_agents.core.batches import GOAL
from smc_agents.core.learner import StreamLearner, is_built_in
from smc_agents.core.sensor import Sensor
from smc_agents.core.transitions import Transitions

_BLAS = ThreadpoolController().select(user_api="blas")

Readings = tuple[np.ndarray, np.ndarray, np.ndarray]  # before, actions, after


class SensorimotorLearner(StreamLearner):
    """Learns how discrete actions change the sensels. It never sees a reward or learns from a goal.

    `goal_field` names the field that a goal is for, where several have the goal's size.
    """

    steps_per_lane = 8  # many short walks see more kinds of scenery than a few long ones

    def __init__(self, goal_field: str | None = None) -> None:
        self.goal_field = goal_field

    def setup(
        self, observation_space: spaces.Space, action_space: spaces.Space, rng: np.random.Generator
    ) -> None:
        self.sensor = Sensor(observation_space, action_space)

    @property
    def action_labels(self) -> np.ndarray:
        """The actions, in the order that every array with an axis of actions has."""
        self.require_spaces()
        return self.sensor.labels

    def check_spaces(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        Sensor(observation_space, action_space)
        if not isinstance(observation_space, spaces.Dict) or GOAL not in observation_space.spaces:
            raise ValueError("acts only to reach a goal, and the observation has no 'goal'")

    def observe(self, transitions: Transitions) -> None:
        self.require_spaces()
        readings = self.sensor.read_transitions(transitions)
        with _BLAS.limit(limits=1):  # on matrices this small, more threads only wait
            self.update(*readings)
        self.drop_caches()

    def saved_state(self) -> dict[str, Any]:
        return {name: value for name, value in super().saved_state().items() if name != "sensor"}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.sensor = Sensor(self.observation_space, self.action_space)
        if is_built_in(type(self)):  # kernels trust the tables' shapes, so a file's are checked
            blank = type(self)()
            vars(blank).update({name: state[name] for name in vars(blank)})
            blank.setup(self.observation_space, self.action_space, np.random.default_rng(0))
            for name, new in vars(blank).items():
                if name != "trained_on" and _layout(vars(self)[name]) != _layout(new):
                    raise ValueError(f"{name} does not fit the learner's spaces")

    @abstractmethod
    def update(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> None:
        """Learn from readings `[row, sensel]` around actions `[row]`."""


def _layout(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _layout(part) for key, part in value.items()}
    return (value.shape, value.dtype) if isinstance(value, np.ndarray) else None


def merged(batches: list[Readings]) -> list[Readings]:
    """The same rows, in one batch at most."""
    if len(batches) < 2:
        return batches
    before, actions, after = map(np.concatenate, zip(*batches, strict=True))
    return [(before, actions, after)]
