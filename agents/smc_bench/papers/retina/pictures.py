"""The retina paper's figures, from a record."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from smc_bench.papers import Record
from smc_bench.papers.retina.experiment import FOVEA
from smc_bench.reporting.pages import new_figure
from smc_envs.retina.body import FIELD_SIDE
from smc_envs.retina.drawing import patch

_SACCADES = "east north-east north north-west west south-west south south-east".split()


def figures(record: Record) -> Iterator[tuple[str, str, Figure]]:
    marked = "Coupled blocks are outlined."
    yield (
        "sensor.png",
        "Fig. 2. The sensor, and each field's prototypes on photos.",
        _sensor(record),
    )
    for number, name in [(4, "noise"), (5, "photos")]:
        caption = f"Fig. {number}. The matrix T on {name}, a page per saccade. {marked}"
        yield f"transitions-{name}.png", caption, _transitions(record, name)
    yield "entropy.png", f"Fig. 6. Conditional entropies (Eq. 7). {marked}", _entropies(record)
    caption = "Fig. 7. Ten foveal states, and the states that are similar to them (Eq. 6)."
    yield "similar.png", caption, _similar(record)


def _sheet(patches: list[np.ndarray], across: int) -> np.ndarray:
    """Patches in rows of `across`, with blank lines between."""
    blank = np.full((FIELD_SIDE, FIELD_SIDE), np.nan)
    tiles = [*patches, *[blank] * (-len(patches) % across)]
    tiles = [np.pad(tile, (0, 1), constant_values=np.nan) for tile in tiles]
    return np.block([tiles[first : first + across] for first in range(0, len(tiles), across)])


def _show_patches(axes: Axes, sheet: np.ndarray) -> None:
    axes.imshow(sheet, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    axes.set_axis_off()


def _sensor(record: Record) -> Figure:
    figure = new_figure(10.5, 4.2)
    left, right = np.ravel(figure.subfigures(1, 2, squeeze=False, width_ratios=[1, 1.1]))
    world = left.subplots()
    world.imshow(record["frame"])
    world.set_axis_off()
    for field, axes in enumerate(right.subplots(3, 3).flat):
        prototypes = sorted(record["photos"]["prototypes"][field], key=np.mean)
        patches = [patch(record["sensels"][field], prototype) for prototype in prototypes]
        _show_patches(axes, _sheet(patches, 10 if field == FOVEA else 5))
        axes.set_title(f"field {field}", fontsize=8)
    return figure


def _outline(axes: Axes, coupled: np.ndarray, bounds: np.ndarray) -> None:
    for before, after in np.argwhere(coupled):
        width, height = np.diff(bounds)[[after, before]]
        corner = bounds[after] - 0.5, bounds[before] - 0.5
        axes.add_patch(Rectangle(corner, width, height, fill=False, color="red", linewidth=0.8))
    middles = (bounds[:-1] + bounds[1:] - 1) / 2
    labels = list(map(str, range(len(middles))))
    axes.set_xticks(middles, labels, fontsize=7)
    axes.set_yticks(middles, labels, fontsize=7)


def _transitions(record: Record, name: str) -> Figure:
    figure, pages = new_figure(11, 5.8), record[name]["transitions"]
    bounds = np.cumsum([0, *map(len, record[name]["prototypes"])])
    grid = figure.subplots(2, 4)
    for saccade, axes in enumerate(grid.flat):
        image = axes.imshow(pages[saccade], vmin=0, vmax=np.quantile(pages, 0.997))
        _outline(axes, record["coupled"][saccade], bounds)
        axes.set_title(_SACCADES[saccade], fontsize=9)
    figure.colorbar(image, ax=grid, label="probability", extend="max", shrink=0.7)
    figure.supxlabel("states after, by field")
    figure.supylabel("states before, by field")
    return figure


def _entropies(record: Record) -> Figure:
    figure = new_figure(12, 3.8)
    for row, name in zip(figure.subplots(2, 8), ["noise", "photos"], strict=True):
        entropy = record[name]["entropy"]
        for saccade, axes in enumerate(row):
            image = axes.imshow(entropy[saccade], "gray", vmin=entropy.min(), vmax=entropy.max())
            _outline(axes, record["coupled"][saccade], np.arange(entropy.shape[1] + 1))
            axes.set_title(_SACCADES[saccade], fontsize=9)
        row[0].set_ylabel(f"{name}\nfield before")
        figure.colorbar(image, ax=row, shrink=0.8, pad=0.01)
    figure.supxlabel("field after", fontsize=10)
    return figure


def _similar(record: Record) -> Figure:
    figure, photos = new_figure(10, 4.6), record["photos"]
    # Evenly spaced in contrast, so that the choice shows neither the best nor only flat ones.
    by_contrast = np.argsort(photos["prototypes"][FOVEA].std(axis=1))
    chosen = by_contrast[np.linspace(0, len(by_contrast) - 1, 10).round().astype(int)]
    for state, axes in zip(chosen, figure.subplots(2, 5).flat, strict=True):
        members = dict(photos["similar"][state]) | {FOVEA: state}
        patches = [
            patch(sensels, prototypes[members[field]])
            if field in members
            else np.full((FIELD_SIDE, FIELD_SIDE), np.nan)
            for field, (sensels, prototypes) in enumerate(
                zip(record["sensels"], photos["prototypes"], strict=False)
            )
        ]
        _show_patches(axes, _sheet(patches, 3))
        axes.set_title(f"foveal state {state}", fontsize=9)
    return figure
