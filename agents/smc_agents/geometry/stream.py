"""Between the env and the geometry: walks, spaces as plain arrays, and a fair sample."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from smc_agents.core.actions import Labels
from smc_agents.core.batches import Batch, leading_shape
from smc_agents.core.sensor import Sensor
from smc_agents.core.transitions import Transitions
from smc_agents.core.world import World, step_and_reset
from smc_agents.geometry.responses import FEWEST_SENSELS

MOST_SENSELS, MOST_ACTIONS, MOST_COMPONENTS = 1500, 256, 16
_WALK = 10
_LANES = 50  # few enough that a change of body is soon noticed


def short_walks(
    world: World, policy: Callable[[Batch], Batch], num_envs: int | None
) -> Iterator[Transitions]:
    """As `world.stream`, but resets every few steps: the more scenes, the less any one misleads."""
    lanes = num_envs or min(world.lanes_for(2 * _WALK), _LANES)
    while width := min(lanes, world.steps_left):
        with closing(world.make_vec(width, AutoresetMode.DISABLED)) as envs:
            for number in range(world.steps_left // width):
                if number % _WALK == 0:
                    seen, starts = envs.reset()[0], np.ones(width, bool)
                step, seen = step_and_reset(envs, seen, policy(seen), np.arange(width), starts)
                starts = step.terminated | step.truncated
                yield step


class Interface(Sensor):
    """A `Sensor` whose commands are action numbers, or a box's components scaled to -1..1."""

    def __init__(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        self.is_discrete = isinstance(action_space, spaces.Discrete | Labels)
        super().__init__(
            observation_space, action_space if self.is_discrete else spaces.Discrete(1)
        )
        self._action_space = action_space  # type: ignore[assignment]
        if not FEWEST_SENSELS <= self.sensels <= MOST_SENSELS:
            raise ValueError(
                f"needs {FEWEST_SENSELS} to {MOST_SENSELS:,} sensels; got {self.sensels:,}"
            )
        if (
            isinstance(action_space, spaces.Box)
            and action_space.dtype.kind == "f"
            and action_space.is_bounded()
            and 0 < action_space.low.size <= MOST_COMPONENTS
        ):
            self._low, self._high = np.array([action_space.low.flat, action_space.high.flat], float)
        elif not self.is_discrete or self.actions > MOST_ACTIONS:
            raise ValueError(
                f"needs up to {MOST_ACTIONS} discrete actions, or a bounded Box of up to "
                f"{MOST_COMPONENTS} floats; got {action_space}"
            )

    def read_actions(self, actions: Batch, count: int) -> np.ndarray:
        """One action or `count` of them, as `count` commands."""
        if self.is_discrete:
            return super().read_actions(actions, count)
        leading_shape(actions, self._action_space, "action")
        given = np.asarray(actions, float).reshape(-1, len(self._low))
        if not np.isfinite(given).all():
            raise ValueError("actions must be finite; got NaN or infinity")
        scaled = 2 * (given - self._low) / np.maximum(self._high - self._low, 1e-300) - 1
        return np.broadcast_to(scaled.clip(-1, 1), (count, len(self._low)))

    def features(self, commands: np.ndarray) -> np.ndarray:
        if self.is_discrete:
            return np.eye(self.actions)[commands]
        return np.column_stack([commands, np.ones(len(commands))])

    def features_of(self, actions: Batch, count: int) -> np.ndarray:
        return self.features(self.read_actions(actions, count))

    def actions_of(self, features: np.ndarray) -> np.ndarray:
        if self.is_discrete:
            return self.labels[features.argmax(axis=1)]
        actions = self._low + (features[:, :-1] + 1) / 2 * (self._high - self._low)
        shape, dtype = self._action_space.shape or (), self._action_space.dtype
        return actions.clip(self._low, self._high).reshape(-1, *shape).astype(dtype)


@dataclass
class Reservoir:
    """Up to `size` of the rows that it has `seen`, each as likely as any other (Algorithm R)."""

    size: int
    seen: int = 0
    columns: list[np.ndarray] = field(default_factory=list)

    def add(self, columns: list[np.ndarray], rng: np.random.Generator) -> None:
        numbers = self.seen + np.arange(len(columns[0]))
        if not len(numbers):
            return
        self.columns = self.columns or [column[:0] for column in columns]
        if len(self.columns[0]) < (needed := min(numbers[-1] + 1, self.size)):
            room = min(2 * needed, self.size)
            self.columns = [np.resize(kept, (room, *kept.shape[1:])) for kept in self.columns]
        slots = np.where(numbers < self.size, numbers, rng.integers(numbers + 1))
        for kept, column in zip(self.columns, columns, strict=True):
            kept[slots[slots < self.size]] = column[slots < self.size]
        self.seen += len(numbers)

    def shuffled(self, rng: np.random.Generator) -> list[np.ndarray]:
        order = rng.permutation(min(self.seen, self.size))
        return [column[order] for column in self.columns]
