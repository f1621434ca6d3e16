"""The arm paper's figures, from a record."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from smc_bench.papers import Record
from smc_bench.papers.arm.verdicts import contact_steps
from smc_bench.reporting.pages import new_figure
from smc_envs.arm.body import FORE_LENGTH, STEP_SECONDS, UPPER_LENGTH
from smc_envs.arm.trial import BLACKOUT_START, FOLLOW_START, TRIAL_STEPS
from smc_envs.arm.truth import joint_angles

_DEGREES = 120  # per unit of a joint's reading
_JOINT_LABELS = {"xlabel": "shoulder (°)", "ylabel": "elbow (°)"}


def figures(record: Record) -> Iterator[tuple[str, str, Figure | bytes]]:
    if record["film"] is not None:
        yield "blind.gif", "The agent goes blind at 8 s.", record["film"].tobytes()
    key = "Blue is near and orange far; darker is a greater tilt. Dots mark the blackout."
    caption = (
        f"Fig. 2. Paths in joint space, darker with more touch, over the surfaces (red). {key}"
    )
    yield "paths.png", caption, _paths(record["paper"])
    caption = "Fig. 3. Return on each surface; and first contact against the pose at blackout."
    yield "generalisation.png", caption, _generalisation(record["grid"], record["paper"])
    caption = (
        f"Fig. 4. The hidden neuron that differs most between surfaces; and 50 s, blind. {key}"
    )
    yield "neurons.png", caption, _neurons(record["paper"], record["long_run"])
    caption = (
        "Ours. The tip after blackout, with its own neural state and with the opposite tilt's."
    )
    yield "swaps.png", caption, _swaps(record["paper"], record["swaps"])


def _colour(trace: Record, lane: int) -> Any:
    shades = colormaps["Blues" if trace["distance"][lane] < 0.5 else "Oranges"]
    return shades(0.65 + trace["tilt"][lane] / 50)


def _surface_in_joint_space(distance: float, tilt: float) -> np.ndarray:
    """A loop: out with the elbow bent one way, and back with it bent the other."""
    out = distance * math.cos(math.radians(tilt))
    along = np.linspace(-1, 1, 300) * math.sqrt((UPPER_LENGTH + FORE_LENGTH) ** 2 - out**2)
    half = np.degrees(joint_angles(np.hypot(out, along), np.arctan2(along, out)))
    return np.vstack([half, -half]) + np.array([tilt, 0])


def _paths(paper: Record) -> Figure:
    figure = new_figure(12, 5.5)
    panels = figure.subplot_mosaic("abe;cde", width_ratios=[1, 1, 2])
    joints = _DEGREES * paper["seen"][:, :, 1:]
    for name, lane in zip("abcd", [0, 4, 5, 9], strict=True):
        distance, tilt = paper["distance"][lane], paper["tilt"][lane]
        surface = _surface_in_joint_space(distance, tilt)
        axes = panels[name]
        axes.plot(*surface.T, "r", linewidth=1)
        axes.scatter(
            joints[:, lane, 0],
            joints[:, lane, 1],
            s=7,
            c=paper["seen"][:, lane, 0],
            cmap="Greys",
            vmin=-0.6,
            vmax=1,
        )
        axes.plot(0, 0, "go")
        axes.set(title=f"{distance} m, {tilt:+}°", **_JOINT_LABELS)
    for lane in range(joints.shape[1]):
        panels["e"].plot(*joints[:, lane].T, color=_colour(paper, lane))
    panels["e"].plot(*joints[BLACKOUT_START].T, "k.")
    panels["e"].set(title="all ten surfaces", **_JOINT_LABELS)
    return figure


def _generalisation(grid: Record, paper: Record) -> Figure:
    figure, side = new_figure(11, 4.4), math.isqrt(len(grid["tilt"]))
    flat, deep = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2, projection="3d")
    maps = [
        each.reshape(side, side)
        for each in (grid["tilt"], grid["distance"], grid["rewards"].sum(axis=0))
    ]
    figure.colorbar(flat.pcolormesh(*maps, vmin=0.5, vmax=1), label="return")
    flat.plot(paper["tilt"], paper["distance"], "r+")
    flat.set(xlabel="tilt (°)", ylabel="distance (m)")
    pose = _DEGREES * grid["seen"][BLACKOUT_START, :, 1:]
    dots = deep.scatter(
        *pose.T, contact_steps(grid) * STEP_SECONDS, c=grid["tilt"], s=6, cmap="coolwarm"
    )
    figure.colorbar(dots, label="tilt (°)", pad=0.12, shrink=0.7)
    deep.locator_params(nbins=4)
    deep.set(zlabel="first contact (s)", **_JOINT_LABELS)
    return figure


def _neurons(paper: Record, long_run: np.ndarray) -> Figure:
    figure = new_figure(11, 4.8)
    neuron = paper["firing"][BLACKOUT_START, :, :-2].std(axis=0).argmax()
    panels = figure.subplots(1, 2, subplot_kw={"projection": "3d"})
    for axes, steps in zip(panels, [TRIAL_STEPS, len(long_run)], strict=True):
        paths = long_run[:steps, :, [0, 1, 2 + neuron]] * (_DEGREES, _DEGREES, 1)
        for lane in range(paths.shape[1]):
            axes.plot(*paths[:, lane].T, color=_colour(paper, lane), linewidth=1)
        axes.plot(*paths[BLACKOUT_START].T, "k.")
        axes.set(title=f"{steps * STEP_SECONDS:.0f} s", zlabel=f"neuron {neuron}", **_JOINT_LABELS)
        axes.set_box_aspect(None, zoom=0.88)
    panels[1].plot(*paths[-1].T, "r*", markersize=9)
    return figure


def _swaps(paper: Record, swaps: Record) -> Figure:
    figure = new_figure(10, 4.2)
    panels = figure.subplots(1, 4, sharey=True)
    for axes, (own, donor) in zip(panels, [(0, 4), (4, 0), (5, 9), (9, 5)], strict=True):
        distance, tilt = paper["distance"][own], paper["tilt"][own]
        lane = np.flatnonzero((swaps["own"] == own) & (swaps["donor"] == donor))[0]
        axes.plot(*paper["tips"][FOLLOW_START:, own].T, "k", label="own state")
        axes.plot(*swaps["tips"][BLACKOUT_START - 1 :, lane].T, "C0", label="swapped state")
        axes.axline(
            (distance, 0),
            (distance - math.tan(math.radians(tilt)), 1),
            color="r",
            linewidth=0.7,
            label="surface",
        )
        axes.set(
            title=f"{distance} m, {tilt:+}°", xlabel="x (m)", xlim=(0.25, 0.7), ylim=(-0.5, 0.5)
        )
        axes.set_aspect("equal")
    panels[0].set_ylabel("y (m)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
