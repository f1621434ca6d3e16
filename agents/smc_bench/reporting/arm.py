"""Draws how any policy moves the arm over the paper's ten surfaces."""

import math
from contextlib import closing
from operator import attrgetter
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from smc_bench.reporting.pages import new_figure
from smc_bench.tasks.episodes import Policy, steps
from smc_bench.tasks.finding import find_task
from smc_bench.tasks.suite import PAPER_SURFACES
from smc_bench.tasks.task import Task
from smc_bench.tasks.testbed import Testbed
from smc_envs.arm.body import FORE_LENGTH, UPPER_LENGTH, fingertip
from smc_envs.arm.trial import FOLLOW_START, TRIAL_STEPS
from smc_envs.arm.truth import joint_angles

JOINT_LABELS = {"xlabel": "shoulder (°)", "ylabel": "elbow (°)"}
_EXTREME_SURFACES = (0, 4, 5, 9)  # of the paper's ten


def path_figure(policy: Policy, task: str | Task = "arm-follow", seed: int | None = None) -> Figure:
    """Play an episode on each of the paper's ten surfaces, and draw the arm's paths.

    Args:
        policy: A trained learner of any class: only its `predict` is used.
        task: A task of the arm, named as for `compare`. It sets the blackout and the noise.
        seed: The seed of the policy's body, if it does not know that body.

    Returns:
        The true joints' paths on the four extreme surfaces and on all ten, and the fingertip's.

    Raises:
        ValueError: If the task is not the arm's, or nothing says which body it is.
    """
    task, seed = find_task(task).suited_to(policy, seed)
    if task.traits.family != "arm":
        raise ValueError(f"paths need a task of the arm; got {task.name}")
    with closing(Testbed(task.testbed(seed, len(PAPER_SURFACES)).envs, PAPER_SURFACES)) as testbed:
        moments = [
            [testbed.read(attrgetter(name)) for name in ("angles", "touch")]
            for _ in steps(policy, testbed, task.test_seed(seed))
        ]
        blackouts = testbed.read(attrgetter("blackout_steps"))
    angles, touch = map(np.array, zip(*moments[:TRIAL_STEPS], strict=True))
    return draw_paths(angles, touch, blackouts)


def draw_paths(angles: np.ndarray, touch: np.ndarray, blackouts: np.ndarray) -> Figure:
    """From radians `[step, surface, 2]`, touch `[step, surface]`, and each blackout's step."""
    figure = new_figure(14, 5.5)
    panels = figure.subplot_mosaic("abef;cdef", width_ratios=[1, 1, 2, 1.2])
    joints, tips = (
        np.degrees(angles),
        np.apply_along_axis(lambda pose: fingertip(*pose)[0], 2, angles),
    )
    felt = touch * (np.arange(len(touch))[:, None] < blackouts)
    for name, lane in zip("abcd", _EXTREME_SURFACES, strict=True):
        axes, surface = panels[name], PAPER_SURFACES[lane]
        axes.plot(*_in_joint_space(**surface).T, "r", linewidth=1)
        shoulder, elbow = joints[:, lane].T
        axes.scatter(shoulder, elbow, s=7, c=felt[:, lane], cmap="Greys", vmin=-0.6, vmax=1)
        axes.plot(*joints[0, lane], "go")
        axes.set(title="{distance} m, {tilt:+}°".format(**surface), **JOINT_LABELS)
    for lane, surface in enumerate(PAPER_SURFACES):
        centre, tilt = np.array([surface["distance"], 0]), math.radians(surface["tilt"])
        nearby = centre + 0.01 * np.array([-math.sin(tilt), math.cos(tilt)])
        panels["f"].axline(tuple(centre), tuple(nearby), color="0.75", linewidth=0.7, zorder=1)
        panels["e"].plot(*joints[:, lane].T, color=surface_colour(**surface))
        panels["f"].plot(*tips[FOLLOW_START:, lane].T, color=surface_colour(**surface))
        for name, path in (("e", joints), ("f", tips)) if blackouts[lane] < len(angles) else ():
            panels[name].plot(*path[int(blackouts[lane]), lane], "k.", zorder=3)
    panels["e"].set(title="all ten surfaces; dots mark the blackout", **JOINT_LABELS)
    panels["f"].set(title="the tip, while following", xlabel="x (m)", ylabel="y (m)")
    panels["f"].set_aspect("equal", "datalim")
    return figure


def surface_colour(distance: float, tilt: float) -> Any:
    """Blue is near and orange far, and darker is a greater tilt."""
    return colormaps["Blues" if distance < 0.5 else "Oranges"](0.65 + tilt / 50)


def _in_joint_space(distance: float, tilt: float) -> np.ndarray:
    """A loop: out with the elbow bent one way, and back with it bent the other."""
    out = distance * math.cos(math.radians(tilt))
    along = np.linspace(-1, 1, 300) * math.sqrt((UPPER_LENGTH + FORE_LENGTH) ** 2 - out**2)
    half = np.degrees(joint_angles(np.hypot(out, along), np.arctan2(along, out)))
    return np.vstack([half, -half]) + np.array([tilt, 0])
