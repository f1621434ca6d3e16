"""A replay memory that pairs each step with a later reading of the same episode."""

import numpy as np

from smc_agents.core.transitions import Transitions


class Hindsight:
    """Keeps the latest `capacity` steps."""

    def __init__(self, capacity: int, sensels: int, goal_size: int, components: int) -> None:
        self._before = np.empty((capacity, sensels), np.float32)
        self._reached = np.empty((capacity, goal_size), np.float32)
        self._actions = np.empty((capacity, components), np.int64)
        self._next = np.empty(capacity, np.int64)  # an episode's latest step points to itself
        self._latest: dict[int, int] = {}  # the count at each running lane's latest step
        self._count = 0

    def add(
        self, steps: Transitions, before: np.ndarray, actions: np.ndarray, reached: np.ndarray
    ) -> None:
        capacity = len(self._next)
        ended = np.logical_or(steps.terminated, steps.truncated)
        for row, lane in enumerate(steps.lane.tolist()):
            slot, previous = self._count % capacity, self._latest.pop(lane, None)
            if previous is not None and not steps.start[row] and self._count - previous < capacity:
                self._next[previous % capacity] = slot
            self._before[slot], self._reached[slot] = before[row], reached[row]
            self._actions[slot], self._next[slot] = actions[row], slot
            if not ended[row]:
                self._latest[lane] = self._count
            self._count += 1

    def sample(
        self, count: int, horizon: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Readings, the actions taken, and what was reached 1 to `horizon` steps later."""
        first = last = rng.integers(min(self._count, len(self._next)), size=count)
        hops = rng.integers(horizon, size=count)
        for hop in range(horizon - 1):
            last = np.where(hop < hops, self._next[last], last)
        return self._before[first], self._actions[first], self._reached[last]
