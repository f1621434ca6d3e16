"""Policies that read the ground truth. They are no learners: they show what a task allows."""

from typing import Any, Self

import numpy as np

from smc_agents.core.arguments import real_number, whole_number
from smc_agents.core.world import World
from smc_bench.tasks.testbed import Testbed

_DARK = 1e-3


class Oracle:
    """Takes the best actions, as the env's `truth` knows them."""

    priors = "It reads the ground truth."

    def learn(self, world: World) -> Self:
        return self

    def actions(self, testbed: Testbed, observations: Any) -> np.ndarray:
        return testbed.read(lambda truth: truth.best_actions())


class Shortcut(Oracle):
    """Searches a retina by a summary of each field, blind to where its sensels lie.

    It shows how much of a score needs no knowledge of the sensor's layout. `quantiles` is the
    summary's size: 1 for the mean brightness, and more for a histogram. `discount`, from 0 to 1,
    is how much of a difference in brightness is put down to flicker.
    """

    priors = (
        "It is told which action leads to each field and how each sensel responds, and picks the "
        "field whose brightness or histogram is nearest the goal's."
    )

    def __init__(self, quantiles: int, discount: float = 0.0) -> None:
        self.quantiles = whole_number("quantiles", quantiles, 1, 100)
        self.discount = real_number("discount", discount, 0, 1)

    def actions(self, testbed: Testbed, observations: Any) -> np.ndarray:
        truth = testbed.truths[0]
        responses, dead = truth.responses, truth.dead
        *others, goal = (
            self._summary(_light(observations[key], *responses[key].T)[:, ~dead[key]])
            for key in responses
        )
        fields = np.array(others)
        gains = (goal.mean(axis=1) + _DARK) / (fields.mean(axis=2) + _DARK)
        gaps = abs(fields * gains[:, :, None] ** self.discount - goal).sum(axis=2)
        gaps[len(fields) // 2] = np.inf  # the goal is never in the fovea already
        return truth.actions_towards(truth.field_offsets[gaps.argmin(axis=0)])

    def _summary(self, light: np.ndarray) -> np.ndarray:
        """`[lane, quantile]`: the mean of each share of the sorted values."""
        ordered = np.sort(light, axis=1).repeat(self.quantiles, axis=1)
        return ordered.reshape(len(light), self.quantiles, -1).mean(axis=2)


def _light(readings: np.ndarray, low: np.ndarray, high: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """Undoes the sensels' response curves."""
    level = ((readings - low) / (high - low)).clip(0, 1)
    return 2 * level / (1 + bend + np.sqrt(((1 + bend) ** 2 - 4 * bend * level).clip(0)))
