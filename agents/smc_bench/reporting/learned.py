"""Pictures of what a learner has learned: entropies, successors, and the graph of its actions."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import FigureBase
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.ticker import MaxNLocator

from smc_bench.reporting.pages import COLOURS
from smc_envs.ceiling.body import Move, then

Edge = tuple[int, int, Any]  # from, to, action

ACROSS = 8  # panels in a row
_MAX_LABELS = 9  # on an axis of a panel
_HEADINGS = {"up": (-1, 1), "right": (1, 1), "down": (1, -1), "left": (-1, -1)}  # and their corners


def rows_for(actions: int) -> int:
    return math.ceil(actions / ACROSS)


def draw_blocks(
    figure: FigureBase,
    values: np.ndarray,
    coupled: np.ndarray | None,
    names: Sequence[str],
    has_scale: bool = True,
) -> None:
    """A panel of `values`, `[action, field before, field after]`, for each action."""
    panels = _panels(figure, names, 1)[:, 0]
    shades = Normalize(np.nanmin(values), np.nanmax(values)) if has_scale else Normalize(0, 1)
    for action, axes in enumerate(panels):
        image = axes.imshow(values[action], "gray", norm=shades)
        outline(axes, None if coupled is None else coupled[action], np.arange(values.shape[1] + 1))
    if has_scale:
        figure.colorbar(image, ax=panels, shrink=0.8, pad=0.01, ticks=MaxNLocator(3))
    figure.supxlabel("field after", fontsize=9)
    figure.supylabel("field before", fontsize=9)


def outline(axes: Axes, coupled: np.ndarray | None, bounds: np.ndarray) -> None:
    """Number the fields, whose rows and columns begin at `bounds`, and frame the coupled pairs."""
    for before, after in np.argwhere(coupled if coupled is not None else []):
        width, height = np.diff(bounds)[[after, before]]
        corner = bounds[after] - 0.5, bounds[before] - 0.5
        axes.add_patch(Rectangle(corner, width, height, fill=False, color=COLOURS[1], linewidth=1))
    middles = (bounds[:-1] + bounds[1:] - 1) / 2
    fields = range(0, len(middles), 1 if len(middles) <= _MAX_LABELS else len(middles) // 4)
    axes.set_xticks(middles[fields], map(str, fields), fontsize=7)
    axes.set_yticks(middles[fields], map(str, fields), fontsize=7)


def draw_successors(
    figure: FigureBase, successors: np.ndarray, sensels: np.ndarray | None, names: Sequence[str]
) -> None:
    """`successors`, `[action, sensel]`, as matrices. The places `sensels` add two views."""
    labels = ["as numbered"] if sensels is None else ["as numbered", "sorted", "on the sensor"]
    count = successors.shape[1]
    for action, column in enumerate(_panels(figure, names, len(labels))):
        before = np.flatnonzero(successors[action] >= 0)
        after = successors[action, before]
        orders = [np.arange(count)]
        if sensels is not None:
            orders.append(np.lexsort(sensels.round().T[::-1]).argsort())
            _arrows(column[2], sensels, before, after, COLOURS[action % len(COLOURS)])
        for axes, order in zip(column, orders, strict=False):
            axes.plot(order[after], order[before], "ks", markersize=1, markeredgewidth=0)
            axes.set(aspect="equal", xlim=(-1, count), ylim=(count, -1))
        for axes, label in zip(column, labels, strict=True):
            axes.set(xticks=[], yticks=[], ylabel="" if action % ACROSS else label)


def _arrows(
    axes: Axes, sensels: np.ndarray, before: np.ndarray, after: np.ndarray, colour: str
) -> None:
    shifts = sensels[after] - sensels[before]
    shifts = 0.85 * shifts / max(abs(shifts).max(initial=0) / 2, 1)  # long ones would hide the rest
    axes.plot(*sensels.T[::-1], ".", color="0.7", markersize=2)
    if shifts.any():
        arrows = *sensels[before].T[::-1], *shifts.T[::-1]
        axes.quiver(*arrows, color=colour, angles="xy", scale_units="xy", scale=1)
    axes.margins(0.1)
    axes.set_aspect("equal")
    axes.invert_yaxis()


def _panels(figure: FigureBase, names: Sequence[str], each: int) -> np.ndarray:
    """`[action, each]`: a column of panels under each action's name."""
    rows, across = rows_for(len(names)), min(len(names), ACROSS)
    grid = figure.subplots(rows * each, across, squeeze=False)
    columns = grid.reshape(rows, each, across).swapaxes(1, 2).reshape(-1, each)
    for axes in columns[len(names) :].flat:
        axes.remove()
    for axes, name in zip(columns[:, 0], names, strict=False):
        axes.set_title(name, fontsize=9, parse_math=False)
    return columns[: len(names)]


def numbered_edges(graph: nx.MultiDiGraph) -> list[Edge]:
    """The edges that the graph's first node leads to, breadth first, with nodes numbered so."""
    nodes = nx.bfs_tree(graph, next(iter(graph)))
    numbers = {node: number for number, node in enumerate(nodes)}
    return [
        (numbers[node], numbers[end], key if action is None else action)
        for node, end, key, action in graph.edges(nodes, keys=True, data="action")
    ]


def true_poses(edges: Sequence[Edge], moves: Sequence[Move]) -> np.ndarray:
    """`[node, (down, right, turns)]`: where the first path to each node really ends."""
    poses = {0: Move()}
    for node, end, action in edges:
        poses.setdefault(end, then(poses[node], moves[action]))
    return np.array([poses[node][:3] for node in range(len(poses))])


def draw_graph(
    axes: Axes,
    edges: Sequence[Edge],
    poses: np.ndarray | None,
    names: Mapping[Any, str],
    bold: Sequence[Any] = (),
) -> None:
    """The path `bold` starts at node 0, which is the large dot.

    `poses`, `[node, (down, right, turns)]`, put each heading in a plane of its own, between which
    edges are faint. Without them the layout is by the graph's own distances.
    """
    if poses is None:
        layout = nx.kamada_kawai_layout(nx.Graph([(0, 0), *(edge[:2] for edge in edges)]))
        places = np.array([layout[node] for node in range(len(layout))])
        planes = np.zeros(len(places))
    else:
        places, planes = _in_planes(axes, poses), poses[:, 2]
    colours = {action: COLOURS[index % len(COLOURS)] for index, action in enumerate(names)}
    leads_to = {(node, action): end for node, end, action in edges}
    node, thick = 0, set()
    for action in bold:
        thick.add((node, action))
        node = leads_to.get((node, action), -1)
    drawn: list[tuple[int, int]] = []
    for (node, action), end in leads_to.items():
        if node == end:
            axes.plot(*places[node], "o", color=colours[action], fillstyle="none", markersize=9)
            continue
        is_thick, is_turn = (node, action) in thick, planes[node] != planes[end]
        arrow = FancyArrowPatch(
            places[node],
            places[end],
            arrowstyle="-|>" if is_thick or not is_turn else "-",
            connectionstyle=f"arc3,rad={0.14 + 0.3 * drawn.count((node, end))}",
            color=colours[action],
            alpha=0.1 if is_turn and not is_thick else 1,
            linewidth=3 if is_thick else 0.9,
            mutation_scale=18 if is_thick else 9,
            zorder=3 if is_thick else 1,
        )
        axes.add_artist(arrow).set_in_layout(False)
        drawn.append((node, end))
    axes.plot(*places.T, "o", color="0.2", markersize=3, zorder=4)
    axes.plot(*places[0], "ko", markersize=7, zorder=4)
    handles = [axes.plot([], color=colour)[0] for colour in colours.values()]
    where: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}
    legend = axes.legend(handles, names.values(), ncols=4, fontsize=8, frameon=False, **where)
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set_aspect("equal")
    axes.set_axis_off()


def _in_planes(axes: Axes, poses: np.ndarray) -> np.ndarray:
    places = poses[:, [1, 0]] * (1.0, -1.0)
    if poses[:, 2].any():
        reach = abs(places).max()
        for turns, (heading, corner) in enumerate(_HEADINGS.items()):
            if (plane := poses[:, 2] == turns).any():
                centre = np.multiply(corner, reach + 0.1)
                places[plane] += centre
                edge = (places[plane, 1] * corner[1]).max() + 0.45
                words = f"facing {heading}"
                axes.text(centre[0], edge * corner[1], words, ha="center", va="center", fontsize=8)
        axes.margins(0.07)
    return places
