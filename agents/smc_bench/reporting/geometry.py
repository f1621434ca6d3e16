"""Pictures of where a learner thinks that its sensels look."""

import os
from collections.abc import Mapping
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.linalg import orthogonal_procrustes
from scipy.stats import iqr

from smc_agents.core.arguments import whole_number
from smc_agents.core.batches import GOAL, rows
from smc_agents.core.world import pause_at
from smc_agents.geometry.texture import nearest
from smc_agents.storage.files import atomic_write
from smc_bench.reporting.pages import COLOURS, new_figure
from smc_bench.tasks.animation import Film, encode
from smc_bench.tasks.finding import find_task
from smc_bench.tasks.task import Task
from smc_envs.core.shown import shown

_CANDIDATES = 64  # readings, of which one with much to see is drawn
_MOST_ARROWS = 24
_SNAPSHOTS, _FRAMES_BETWEEN = 6, 5


def draw_positions(learner: Any, task: str | Task, seed: int | None = None) -> Figure:
    """Draw a reading as it comes, and the same reading at the learner's `positions`.

    If the learner has `light(observation)`, the second panel shows that. If it has
    `positions_after(action)`, a third shows each command's move. Where the task knows the true
    places, the picture is turned and mirrored to match them, and no more.

    Args:
        learner: A trained learner of any class, with `positions`: `[sensel, 2]`.
        task: What it trained on, named as for `compare`. It supplies the reading.
        seed: The seed of its body, if the learner does not know that body.

    Raises:
        ValueError: If `positions` is missing or does not fit the task's sensels.
    """
    task, seed = find_task(task).suited_to(learner, seed)
    observation, truth = _scene(task, seed)
    reading = _flat(observation)
    positions = _positions(learner, len(reading))
    middle = positions.mean(axis=0)
    turn = np.eye(2) if truth is None else _turn_onto(positions, truth)
    places, light = (positions - middle) @ turn, shown(learner, "light", observation)

    has_moves = hasattr(learner, "positions_after") and bool(positions.any())
    figure = new_figure(3.2 * (2 + has_moves) + has_moves, 3.5)
    panels = figure.subplots(1, 2 + has_moves)
    _paint(panels[0], _in_order(len(reading)), reading, "a reading, in the sensels' order")
    _paint(panels[1], places, reading if light is None else light, "at the learned places")
    if has_moves:
        commands = _commands(task.traits.action_space)
        ends = {name: (learner.positions_after(a) - middle) @ turn for name, a in commands.items()}
        _draw_moves(panels[2], places, ends)
    return figure


def film_positions(
    learner: Any, task: str | Task, steps: int, path: str | os.PathLike[str], seed: int = 0
) -> None:
    """Train a learner, and write a GIF of one reading's sensels moving to their places.

    Args:
        learner: A learner of any class, whose `positions` can be read while it learns. If it has
            `refit()`, that is called before each look.
        task: What to train on, named as for `compare`.
        steps: The budget. Looks are spaced evenly in its logarithm, and joined by straight lines.
        path: The file to write. It must not exist.
        seed: Of the run, and so of the body.

    Raises:
        ValueError: If `positions` is missing or does not fit the task's sensels.
        FileExistsError: If `path` exists.
    """
    if Path(path).expanduser().exists():
        raise FileExistsError(f"{path} exists already")
    task, steps = find_task(task), whole_number("steps", steps, 1)
    observation, truth = _scene(task, seed)
    reading = _flat(observation)
    looks = [(0, _in_order(len(reading)), reading)]

    def look(at: int) -> None:
        shown(learner, "refit")
        if (positions := _positions(learner, len(reading))).std(axis=0).any():
            light = shown(learner, "light", observation)
            looks.append((at, positions, reading if light is None else light))

    world = task.world(steps, seed)
    pause_at(world, np.geomspace(min(100, steps), steps, _SNAPSHOTS)[:-1].astype(int), look)
    learner.learn(world)
    look(steps)

    target = looks[-1][1] if truth is None else truth
    states = []
    for at, positions, values in looks:
        places = (positions - positions.mean(axis=0)) @ (
            _turn_onto(positions, target) if at else np.eye(2)
        )
        states.append((at, places / abs(places).max(), _shades(values)))
    figure = new_figure(2.8, 3)
    canvas, axes, frames = FigureCanvasAgg(figure), figure.subplots(), []
    dots = axes.scatter([], [], s=19_000 / len(reading), edgecolors="0.5", linewidths=0.3)
    axes.set(xlim=(-1.12, 1.12), ylim=(1.12, -1.12), aspect="equal", xticks=[], yticks=[])
    for (_, start, old), (at, end, new) in pairwise([states[0], *states, states[-1], states[-1]]):
        axes.set_title(f"after {at:,} steps", fontsize=10)
        for share in np.linspace(0, 1, _FRAMES_BETWEEN + 1)[1:]:
            dots.set_offsets((start + share * (end - start))[:, ::-1])
            dots.set_facecolor(np.tile(old + share * (new - old), (3, 1)).T.clip(0, 1).tolist())
            canvas.draw()
            frames.append(
                np.array(canvas.buffer_rgba())[..., 0] // 17 * 17
            )  # few greys, a small file
    with atomic_write(path) as file:
        file.write(encode(Film(frames, 8), "gif"))


def _scene(task: Task, seed: int) -> tuple[Any, np.ndarray | None]:
    """An observation with much contrast, and the sensels' true places if the task knows them."""
    with closing(task.testbed(seed, _CANDIDATES)) as testbed:
        batch = testbed.reset(task.test_seed(seed))
        sensels = (
            getattr(testbed.truths[0], "sensels", None) if task.traits.shows_structure else None
        )
    observations = [rows(batch, lane) for lane in range(_CANDIDATES)]
    readings = np.array([_flat(observation) for observation in observations])
    standard = (readings - readings.mean(axis=0)) / np.maximum(readings.std(axis=0), 1e-300)
    places = None if sensels is None else np.vstack([v for k, v in sensels.items() if k != GOAL])
    return observations[iqr(standard, axis=1).argmax()], places


def _flat(observation: Any) -> np.ndarray:
    parts = observation if isinstance(observation, Mapping) else {"": observation}
    return np.concatenate(
        [np.ravel(part) for key, part in parts.items() if key != GOAL], dtype=float
    )


def _positions(learner: Any, sensels: int) -> np.ndarray:
    positions = shown(learner, "positions")
    if np.ndim(positions) != 2 or len(positions) < sensels or np.shape(positions)[1] != 2:
        got = None if positions is None else np.shape(positions)
        raise ValueError(f"the learner's positions must have shape ({sensels}, 2); got {got}")
    known = np.ma.masked_invalid(np.array(positions, float)[:sensels])
    return known.filled(known.mean(axis=0).filled(0))


def _turn_onto(positions: np.ndarray, target: np.ndarray) -> np.ndarray:
    return orthogonal_procrustes(*(each - each.mean(axis=0) for each in (positions, target)))[0]


def _in_order(count: int) -> np.ndarray:
    return np.column_stack(np.divmod(np.arange(count), np.ceil(count**0.5)))


def _shades(values: np.ndarray) -> np.ndarray:
    known = np.ma.masked_invalid(values)
    return ((known - known.min()) / known.ptp()).filled(0.5)


def _paint(axes: Axes, places: np.ndarray, values: np.ndarray, title: str) -> None:
    """Each sensel shades the spots that are nearest to it, and near."""
    sensels, shades = (places @ [1, 1j])[np.isfinite(values)], _shades(values)[np.isfinite(values)]
    axes.set(title=title, aspect="equal", xticks=[], yticks=[], facecolor="#dce6ef")
    if len(sensels) < 2 or not sensels.std():
        return
    reaches = 0.9 * nearest(sensels, sensels, 5)[0][:, 1:].mean(axis=1)
    low, high = places.min(axis=0) - np.median(reaches), places.max(axis=0) + np.median(reaches)
    down, right = np.linspace(low, high, 300).T
    distances, owners = (each[..., 0] for each in nearest(sensels, down[:, None] + 1j * right, 1))
    image = np.ma.masked_where(distances > reaches[owners], shades[owners])
    axes.imshow(image, "gray", vmin=0, vmax=1, extent=(low[1], high[1], high[0], low[0]))


def _commands(space: Any) -> dict[str, Any]:
    """Every discrete action, or each component of a box at its most, with the rest midway."""
    if not isinstance(space, spaces.Box):
        labels = getattr(space, "labels", None)
        labels = space.start + np.arange(space.n) if labels is None else labels
        return {f"action {label}": label for label in labels[:_MOST_ARROWS]}
    picks = np.eye(space.low.size, dtype=bool).reshape(-1, *space.shape)
    middle = (space.low + space.high) / 2
    return {f"component {n}": np.where(pick, space.high, middle) for n, pick in enumerate(picks)}


def _draw_moves(axes: Axes, places: np.ndarray, ends: dict[str, np.ndarray]) -> None:
    """A straight arrow for the move of the middle, and a bent one for a turn."""
    axes.plot(*places.T[::-1], ".", color="0.75", markersize=3)
    start, handles = places @ [1j, 1], {}
    for number, (name, end) in enumerate(ends.items()):
        if not np.isfinite(end).all():
            continue
        colour, moved = COLOURS[number % len(COLOURS)], end @ [1j, 1]
        shift, angle = moved.mean(), np.angle(np.vdot(start, moved - moved.mean()))
        paths = [np.linspace(0, shift, 20)] if abs(shift) > 0.03 * start.std() else []
        if abs(angle) > 0.05:
            radius = start.std() * (0.7 + 0.3 * number / len(ends))
            paths.append(-1j * radius * np.exp(1j * np.linspace(0, angle, 20)))
        for path in paths:
            axes.plot(path[:-2].real, path[:-2].imag, color=colour)
            tip, tail = ((each.real, each.imag) for each in path[[-1, -3]])
            head = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", tip, tail, arrowprops=head, annotation_clip=False)
        handles[name] = axes.plot(0, 0, "-" if paths else "o", color=colour)[0]
    legend = axes.legend(
        handles.values(),
        handles,
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        fontsize=8,
        frameon=False,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set(title="what each command does", aspect="equal", xticks=[], yticks=[])
    axes.invert_yaxis()
