"""Draws whatever a learner shows, beside the truth of the body that it learned on."""

from contextlib import closing
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.figure import Figure

from smc_agents.core.arguments import whole_number
from smc_agents.permutations.graph import UndecidableError
from smc_bench.reporting import learned
from smc_bench.reporting.arm import path_figure
from smc_bench.reporting.geometry import draw_positions
from smc_bench.reporting.pages import new_figure
from smc_bench.tasks.finding import find_task
from smc_bench.tasks.task import Task
from smc_envs.core.shown import shown


def draw_learner(
    learner: Any, task: str | Task | None = None, seed: int | None = None, *, depth: int = 3
) -> dict[str, Figure]:
    """Draw what a learner has learned: a figure for each of these members that it has.

    - `entropy()` and `coupled()`: `[action, field before, field after]`.
    - `successors`: `[action, sensel]`, with -1 for none.
    - `action_graph(depth)`: a NetworkX `MultiDiGraph` whose keys are actions. There is no figure
      while it raises `UndecidableError`.
    - `positions`: `[sensel, 2]`.
    - `predict`, with a task of the arm. That figure is called `paths`.

    Args:
        learner: A trained learner, of any class.
        task: What it trained on, named as for `compare`. The figures then show the truth too.
        seed: The seed of its body, if the learner does not know that body.
        depth: How many actions deep the graph goes.

    Returns:
        Matplotlib figures, by the member's name. Save one with `figure.savefig("name.pdf")`.

    Raises:
        ValueError: If the learner shows nothing, a member's shape does not fit the task's body,
            or neither the learner nor `seed` says which body it is.
    """
    depth, truth, figures = whole_number("depth", depth, 1), None, {}
    if task is not None:
        task, seed = find_task(task).suited_to(learner, seed)
        if task.traits.shows_structure:
            with closing(task.testbed(seed, 1)) as testbed:
                truth = testbed.truths[0]
    for name in ("entropy", "coupled"):
        if np.ndim(values := shown(learner, name)) == 3:
            figures[name] = _blocks(name, np.asarray(values, float), truth)
    if np.ndim(successors := shown(learner, "successors")) == 2:
        figures["successors"] = _successors(np.asarray(successors, int), truth)
    try:
        graph = shown(learner, "action_graph", depth)
    except UndecidableError:
        graph = None
    if isinstance(graph, nx.MultiDiGraph) and graph:
        figures["action_graph"] = _graph(graph, truth)
    if np.shape(positions := shown(learner, "positions"))[1:] == (2,):
        figures["positions"] = draw_positions(learner, task, seed) if task else _places(positions)
    if task and task.traits.family == "arm" and hasattr(learner, "predict"):
        figures["paths"] = path_figure(learner, task, seed)
    if not figures:
        raise ValueError(
            f"this {type(learner).__name__} shows nothing to draw: see `help(draw_learner)` for "
            "the members and their shapes"
        )
    return figures


def _blocks(name: str, values: np.ndarray, truth: Any) -> Figure:
    figure = _for_actions(len(values), 1.6)
    coupled = getattr(truth, "coupled", None)
    if coupled is not None:
        _require_shape(name, values.shape, coupled.shape)
    shades = 1 - values if name == "coupled" else values  # dark, as a low entropy is
    learned.draw_blocks(figure, shades, coupled, _names(len(values), truth), name == "entropy")
    title = "conditional entropy" if name == "entropy" else "pairs taken to be coupled, in black"
    figure.suptitle(title + ("" if coupled is None else "; the true pairs are outlined"))
    return figure


def _successors(successors: np.ndarray, truth: Any) -> Figure:
    sensels = _sensels(truth)
    if sensels is not None:
        actions = len(_names(len(successors), truth))
        _require_shape("successors", successors.shape, (actions, len(sensels)))
    figure = _for_actions(len(successors), 1.6 if sensels is None else 4.5)
    learned.draw_successors(figure, successors, sensels, _names(len(successors), truth))
    return figure


def _graph(graph: Any, truth: Any) -> Figure:
    figure, edges = new_figure(7, 7), learned.numbered_edges(graph)
    names = {action: f"action {action}" for _, _, action in edges}
    poses = None
    if hasattr(truth, "moves"):
        names = {action: truth.action_names[action] for action in sorted(names)}
        poses = learned.true_poses(edges, truth.moves)
    learned.draw_graph(figure.subplots(), edges, poses, names)
    return figure


def _places(positions: Any) -> Figure:
    figure = new_figure(4, 4)
    axes = figure.subplots()
    axes.plot(*np.transpose(positions)[::-1], ".")
    axes.set(title="the sensels' learned places", aspect="equal", xticks=[], yticks=[])
    return figure


def _sensels(truth: Any) -> np.ndarray | None:
    """`[sensel, (row, column)]`, the fields side by side."""
    fields = [places for key, places in getattr(truth, "sensels", {}).items() if key != "goal"]
    return np.vstack(fields) if fields else None


def _names(actions: int, truth: Any) -> list[str]:
    return getattr(truth, "action_names", None) or [f"action {each}" for each in range(actions)]


def _for_actions(actions: int, height: float) -> Figure:
    across = min(actions, learned.ACROSS)
    return new_figure(max(1.4 * across + 0.8, 6), height * learned.rows_for(actions) + 0.6)


def _require_shape(name: str, shape: tuple[int, ...], true_shape: tuple[int, ...]) -> None:
    if shape != true_shape:
        raise ValueError(f"in this body, {name} must have shape {true_shape}; got {shape}")
