"""Policies that read the ground truth. They are no learners: they show what a task allows."""

from typing import Any, Self

import numpy as np

from smc_agents.core.arguments import whole_number
from smc_agents.core.world import World
from smc_bench.tasks.testbed import Testbed


class Oracle:
    """Takes the best actions, as the env's `truth` knows them."""

    priors = "It reads the ground truth."

    def learn(self, world: World) -> Self:
        return self

    def actions(self, testbed: Testbed, observations: Any) -> np.ndarray:
        return testbed.read(lambda truth: truth.best_actions())


class Shortcut(Oracle):
    """Searches a retina by a summary of each field, blind to where its sensels lie.

    It shows how much of a score needs no knowledge of the sensor. `quantiles` is the summary's
    size: 1 for the mean brightness, and more for a histogram. `relative` divides out the light.
    """

    priors = (
        "It is told which action leads to each field, and picks the field whose brightness or "
        "histogram is nearest the goal's."
    )

    def __init__(self, quantiles: int, relative: bool = False) -> None:
        self.quantiles, self.relative = whole_number("quantiles", quantiles, 1), relative

    def actions(self, testbed: Testbed, observations: Any) -> np.ndarray:
        truth = testbed.truths[0]
        *fields, goal = (self._summary(observations[key]) for key in truth.sensels)
        gaps = abs(np.array(fields) - goal).sum(axis=2)
        gaps[len(fields) // 2] = np.inf  # the goal is never in the fovea already
        return truth.actions_towards(truth.field_offsets[gaps.argmin(axis=0)])

    def _summary(self, readings: np.ndarray) -> np.ndarray:
        """`[lane, quantile]`: the mean of each share of the sorted readings."""
        ordered = np.sort(readings, axis=1).repeat(self.quantiles, axis=1)
        means = ordered.reshape(len(readings), self.quantiles, -1).mean(axis=2)
        return means / (means.mean(axis=1, keepdims=True) + 1e-6) if self.relative else means
