"""Running means and covariances of readings before and after each action."""

import numpy as np

from smc_agents.core.sensor import Sensor, table


def empty_moments(sensor: Sensor) -> dict[str, np.ndarray]:
    """Sums over transitions. `within` holds each field's products with itself, before and after."""
    actions, sensels = sensor.actions, sensor.sensels
    return {
        "samples": np.zeros(actions, np.int64),
        "sums": np.zeros((actions, 2, sensels)),
        "within": table((actions, 2, sensels, max(sensor.sizes)), np.float64),
        "across": table((actions, sensels, sensels), np.float64),
    }


def add_moments(
    moments: dict[str, np.ndarray],
    sensor: Sensor,
    before: np.ndarray,
    actions: np.ndarray,
    after: np.ndarray,
) -> None:
    for action in np.unique(actions):
        taken = actions == action
        # float64, or rounding would hide that some sensels are exact copies
        sides = [readings[taken].astype(np.float64) for readings in (before, after)]
        moments["samples"][action] += len(sides[0])
        moments["across"][action] += sides[0].T @ sides[1]
        for side, readings in enumerate(sides):
            moments["sums"][action, side] += readings.sum(axis=0)
            for at, size in zip(sensor.slices, sensor.sizes, strict=True):
                moments["within"][action, side, at, :size] += readings[:, at].T @ readings[:, at]


class Statistics:
    """One action's means and covariances. Side 0 is before it, and side 1 after."""

    def __init__(self, moments: dict[str, np.ndarray], sensor: Sensor, action: int) -> None:
        self.samples = int(moments["samples"][action])
        self._scale = 1 / max(self.samples, 1)
        self.means = moments["sums"][action] * self._scale
        self._within, self._across = moments["within"][action], moments["across"][action]

    def within(self, side: int, field: slice) -> np.ndarray:
        mean = self.means[side, field]
        return self._within[side, field, : len(mean)] * self._scale - np.outer(mean, mean)

    def across(self, before: slice, after: slice) -> np.ndarray:
        means = np.outer(self.means[0, before], self.means[1, after])
        return self._across[before, after] * self._scale - means

    def differences(self, before: slice, after: slice) -> np.ndarray:
        """`[sensel before, sensel after]`: the variance of their difference."""
        own = self.within(0, before).diagonal()[:, None] + self.within(1, after).diagonal()
        return own - 2 * self.across(before, after)
