"""The ceiling paper's figures, from a record."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from smc_bench.papers import Record
from smc_bench.reporting.learned import draw_graph, draw_successors
from smc_bench.reporting.pages import COLOURS, new_figure
from smc_envs.ceiling.body import DEFAULT_ACTIONS


def figures(record: Record) -> Iterator[tuple[str, str, Figure]]:
    caption = (
        "Fig. 5. The learned matrices: scrambled, sorted by the sensels' places, and as arrows."
    )
    yield "matrices.png", caption, _matrices(record["matrices"])
    yield "certainty.png", "Fig. 6. Certainty during one exploration.", _curves(record["curves"])
    caption = "Fig. 7. Jumps in certainty: their mean at each start, and their distributions."
    yield "difficulty.png", caption, _difficulty(record["photo"], record["difficulty"])
    graphs = record["graphs"]
    if not any(graph["unresolved"] for graph in graphs.values()):
        left, right, backward, forward, clockwise = range(1, 6)
        caption = (
            "Fig. 8. The graph of translations, with a square of commuting moves in bold; and of "
            "all seven actions, with a cycle of four turns in bold and the other turns faint."
        )
        square, cycle = (forward, right, backward, left), [clockwise] * 4
        yield (
            "graphs.png",
            caption,
            _graphs((graphs["translations"], square), (graphs["all"], cycle)),
        )
        caption = (
            "Fig. 9. With right doubled and left missing: right, and the path that undoes it, are "
            "bold. With a composite action: the two actions that make it up are bold."
        )
        missing, composite = graphs["missing"], graphs["composite"]
        undone = (0, *(missing["inverse_paths"][0] or ()))
        parts = composite["decompositions"][-1] or ()
        yield "action-sets.png", caption, _graphs((missing, undone), (composite, parts))


def _matrices(matrices: Record) -> Figure:
    figure, learned = new_figure(12, 5), matrices["learned"]
    successors = np.where(learned.sum(axis=2) == 1, learned.argmax(axis=2), -1)
    draw_successors(figure, successors, matrices["sensels"], matrices["names"])
    return figure


def _curves(curves: np.ndarray) -> Figure:
    figure = new_figure(8, 3.2)
    axes = figure.subplots()
    axes.set_prop_cycle(color=COLOURS)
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
    dots = panels["p"].scatter(columns, rows, c=means, cmap="RdYlBu_r", edgecolors="k", s=45)
    panels["p"].set_axis_off()
    figure.colorbar(dots, ax=panels["p"], label="mean jumps", shrink=0.8)
    bins = [edge - 0.5 for edge in range(jumps.max() + 2)]
    for start, colour, label in [
        (means.argmin(), COLOURS[0], "easiest"),
        (means.argmax(), COLOURS[1], "hardest"),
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


def _graphs(*parts: tuple[Record, Sequence[int]]) -> Figure:
    """Each graph, with a path in bold. One that has turns needs more room."""
    figure = new_figure(12, 7)
    widths = [1.6 if graph["poses"][:, 2].any() else 1 for graph, _ in parts]
    for axes, (graph, bold) in zip(figure.subplots(1, 2, width_ratios=widths), parts, strict=True):
        names = dict(enumerate(graph["names"]))
        draw_graph(axes, graph["edges"].tolist(), graph["poses"], names, bold)
    return figure
