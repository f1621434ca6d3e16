"""The arm paper's figures, from a record."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from smc_bench.papers import Record
from smc_bench.papers.arm.verdicts import PAPER_FITNESS, contact_steps
from smc_bench.reporting.arm import JOINT_LABELS, draw_paths, surface_colour
from smc_bench.reporting.pages import COLOURS, new_figure
from smc_bench.tasks.suite import PAPER_SURFACES
from smc_envs.arm.body import JOINT_RANGE, STEP_SECONDS
from smc_envs.arm.trial import BLACKOUT_START, TRIAL_STEPS

_DEGREES = 120  # per unit of a joint's reading
_STATES = {"own": "own state", "pose": "from the pose", "pose_and_surface": "from pose and surface"}


def figures(record: Record) -> Iterator[tuple[str, str, Figure | bytes]]:
    if record["film"] is not None:
        yield "blind.gif", "The agent goes blind at 8 s.", record["film"].tobytes()
    key = "Blue is near and orange far; darker is a greater tilt. Dots mark the blackout."
    caption = (
        f"Fig. 2. Paths in joint space, darker with more touch, over the surfaces (red). {key}"
    )
    seen = record["paper"]["seen"]
    blackouts = np.full(seen.shape[1], BLACKOUT_START)
    yield "paths.png", caption, draw_paths(JOINT_RANGE * seen[..., 1:], seen[..., 0], blackouts)
    caption = "Fig. 3. Return on each surface; and first contact against the pose at blackout."
    yield "generalisation.png", caption, _generalisation(record["grid"], record["paper"])
    caption = (
        f"Fig. 4. The hidden neuron that differs most between surfaces; and 50 s, blind. {key}"
    )
    yield "neurons.png", caption, _neurons(record["paper"], record["long_run"])
    if "rebuilt" in record:
        caption = (
            "Ours. Blind episodes on random surfaces, with the mean blackout score, by where the "
            "neural state at blackout comes from. Below 0 the tip is behind the surface."
        )
        yield "rebuilt.png", caption, _rebuilt(record["rebuilt"])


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
    # An agent that has lost its surface strays so far that the rest would shrink to a dot.
    returns = grid["rewards"].sum(axis=0)
    followed = returns >= (least := min(PAPER_FITNESS, np.median(returns)))
    pose = _DEGREES * grid["seen"][BLACKOUT_START, followed, 1:]
    contact, tilts = contact_steps(grid)[followed] * STEP_SECONDS, grid["tilt"][followed]
    dots = deep.scatter(*pose.T, contact, c=tilts, s=6, cmap="coolwarm")
    deep.set_title(f"the {followed.sum()} surfaces with a return of {least:.2f} or more")
    figure.colorbar(dots, label="tilt (°)", pad=0.12, shrink=0.7)
    deep.locator_params(nbins=4)
    deep.set(zlabel="first contact (s)", **JOINT_LABELS)
    return figure


def _neurons(paper: Record, long_run: np.ndarray) -> Figure:
    figure = new_figure(11, 4.8)
    neuron = paper["firing"][BLACKOUT_START, :, :-2].std(axis=0).argmax()
    panels = figure.subplots(1, 2, subplot_kw={"projection": "3d"})
    for axes, steps in zip(panels, [TRIAL_STEPS, len(long_run)], strict=True):
        paths = long_run[:steps, :, [0, 1, 2 + neuron]] * (_DEGREES, _DEGREES, 1)
        for lane in range(paths.shape[1]):
            axes.plot(*paths[:, lane].T, color=surface_colour(**PAPER_SURFACES[lane]), linewidth=1)
        axes.plot(*paths[BLACKOUT_START].T, "k.")
        axes.set(title=f"{steps * STEP_SECONDS:.0f} s", zlabel=f"neuron {neuron}", **JOINT_LABELS)
        axes.set_box_aspect(None, zoom=0.88)
        axes.locator_params(nbins=4)
    panels[1].plot(*paths[-1].T, "r*", markersize=9)
    return figure


def _rebuilt(rebuilt: Record) -> Figure:
    figure, times = new_figure(11, 5.5), np.arange(TRIAL_STEPS) * STEP_SECONDS
    panels = figure.subplots(len(rebuilt), len(_STATES), sharex=True, sharey=True)
    for row, (agent, scores) in zip(panels, rebuilt.items(), strict=True):
        for axes, (name, words) in zip(row, _STATES.items(), strict=True):
            axes.axhline(0, color=COLOURS[1], linewidth=1)
            axes.plot(times, 100 * scores["gaps"][name], color=COLOURS[0], linewidth=0.7, alpha=0.6)
            axes.set(title=f"{words}: {scores[name]:.2f}", ylim=(-3, 5))
        row[0].set_ylabel(f"{agent}\ngap to the surface (cm)")
    figure.supxlabel("time (s)", fontsize="medium")
    return figure
