"""The ceiling paper's figures, from a record."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smc_bench.papers import Record
from smc_bench.reporting.pages import new_figure
from smc_envs.ceiling.body import DEFAULT_ACTIONS

_COLOURS = {name: f"C{index}" for index, name in enumerate(DEFAULT_ACTIONS)}
_SHIFT_PER_TURN = np.array([0.27, 0.17])  # each heading is drawn as a layer of its own


def figures(record: Record) -> Iterator[tuple[str, str, Figure]]:
    caption = "Fig. 5. The learned matrices, scrambled and in natural order, and as arrows."
    yield "matrices.png", caption, _matrices(record["matrices"])
    yield "certainty.png", "Fig. 6. Certainty during one exploration.", _curves(record["curves"])
    caption = "Fig. 7. Jumps in certainty: their mean at each start, and their distributions."
    yield "difficulty.png", caption, _difficulty(record["photo"], record["difficulty"])
    graphs = record["graphs"]
    if not any(graph["unresolved"] for graph in graphs.values()):
        caption = "Fig. 8. The graphs of translations, and of all seven actions."
        yield "graphs.png", caption, _graphs(graphs["translations"], graphs["all"])
        caption = (
            "Fig. 9. With right doubled and left missing (the inverse of right is bold), "
            "and with a composite action."
        )
        bold = (0, *(graphs["missing"]["inverse_paths"][0] or ()))
        yield "action-sets.png", caption, _graphs(graphs["missing"], graphs["composite"], bold)


def _matrices(matrices: Record) -> Figure:
    figure, sensels = new_figure(12, 5), matrices["sensels"]
    natural = np.lexsort(sensels.T[::-1])
    grid = figure.subplots(3, len(matrices["names"]), subplot_kw={"xticks": [], "yticks": []})
    for column, name, matrix in zip(grid.T, matrices["names"], matrices["learned"], strict=True):
        column[0].set_title(name, fontsize=10)
        column[0].imshow(matrix, "gray", vmin=0, vmax=1)
        column[1].imshow(matrix[np.ix_(natural, natural)], "gray", vmin=0, vmax=1)
        before, after = np.nonzero(matrix & (matrix.sum(axis=1, keepdims=True) == 1))
        shifts = sensels[after] - sensels[before]
        shifts = 0.85 * shifts / max(abs(shifts).max(initial=0) / 2, 1)
        column[2].plot(*sensels.T[::-1], ".", color="0.7", markersize=2)
        if shifts.any():
            arrows = *sensels[before].T[::-1], *shifts.T[::-1]
            column[2].quiver(
                *arrows, color=_COLOURS.get(name), angles="xy", scale_units="xy", scale=1
            )
        column[2].set(aspect="equal", xlim=(-1, 10), ylim=(10, -1))
    for axes, label in zip(grid[:, 0], ["scrambled", "natural", "on the sensor"], strict=True):
        axes.set_ylabel(label)
    return figure


def _curves(curves: np.ndarray) -> Figure:
    figure = new_figure(8, 3.2)
    axes = figure.subplots()
    axes.plot(curves, drawstyle="steps-post", label=DEFAULT_ACTIONS)
    axes.set(xlabel="step", ylabel="certainty (Eq. 19)")
    figure.legend(loc="outside right center")
    return figure


def _difficulty(photo: np.ndarray, survey: Record) -> Figure:
    figure = new_figure(11, 4.4)
    panels = figure.subplot_mosaic("pe;pa", width_ratios=[1.7, 1])
    jumps, (rows, columns) = survey["jumps"], survey["centres"].T
    means = jumps.mean(axis=1)
    panels["p"].imshow(photo, "gray", vmin=0, vmax=255)
    dots = panels["p"].scatter(columns, rows, c=means, cmap="RdYlGn_r", edgecolors="k", s=45)
    panels["p"].set_axis_off()
    figure.colorbar(dots, ax=panels["p"], label="mean jumps", shrink=0.8)
    bins = [edge - 0.5 for edge in range(jumps.max() + 2)]
    for start, colour, label in [
        (means.argmin(), "g", "easiest"),
        (means.argmax(), "r", "hardest"),
    ]:
        panels["p"].scatter(
            columns[start], rows[start], 300, "none", edgecolors=colour, linewidths=2
        )
        panels["e"].hist(jumps[start], bins, density=True, color=colour, label=f"{label} start")
    panels["a"].hist(jumps.ravel(), bins, density=True, color="0.4", label="all starts")
    for axes in (panels["e"], panels["a"]):
        axes.set(
            xlabel="jumps", ylabel="share", xlim=(0, np.quantile(jumps[means.argmax()], 0.995) + 2)
        )
        axes.legend()
    return figure


def _graphs(first: Record, second: Record, bold: tuple[int, ...] = ()) -> Figure:
    figure = new_figure(11, 6)
    left, right = figure.subplots(1, 2)
    _graph(left, first, bold)
    _graph(right, second, ())
    return figure


def _graph(axes: Axes, graph: Record, bold: tuple[int, ...]) -> None:
    poses, names = graph["poses"], graph["names"]
    places = poses[:, [1, 0]] * (1, -1) + poses[:, 2:] * _SHIFT_PER_TURN
    colours = [
        _COLOURS.get(name, "k") if names.index(name) == action else "k"
        for action, name in enumerate(names)
    ]
    leads_to = {(node, action): end for node, end, action in graph["edges"].tolist()}
    node, thick = 0, set()
    for action in bold:
        thick.add((node, action))
        node = leads_to.get((node, action), -1)
    for (node, action), end in leads_to.items():
        if node == end:
            axes.scatter(
                places[node, 0], places[node, 1], s=110, c="none", edgecolors=colours[action]
            )
            continue
        arrow = {
            "arrowstyle": "-|>",
            "color": colours[action],
            "linewidth": 3 if (node, action) in thick else 0.8,
            "connectionstyle": f"arc3,rad={0.3 if colours[action] == 'k' else 0.1}",
        }
        axes.annotate("", places[end], places[node], arrowprops=arrow)
    axes.scatter(places[:, 0], places[:, 1], s=18, c=["r"] + ["0.2"] * (len(places) - 1), zorder=5)
    for name, colour in zip(names, colours, strict=True):
        axes.plot([], color=colour, label=name)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, fontsize=8, frameon=False)
    axes.set_aspect("equal")
    axes.set_axis_off()
