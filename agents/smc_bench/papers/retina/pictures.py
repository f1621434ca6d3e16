"""The retina paper's figures, from a record."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smc_bench.papers import Record
from smc_bench.papers.retina.experiment import FOVEA
from smc_bench.reporting.learned import draw_blocks, outline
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


def _transitions(record: Record, name: str) -> Figure:
    figure, prototypes = new_figure(11, 5.8), record[name]["prototypes"]
    bounds = np.cumsum([0, *map(len, prototypes)])
    order = np.concatenate(
        [first + own.mean(axis=1).argsort() for first, own in zip(bounds, prototypes, strict=False)]
    )
    pages = record[name]["transitions"][:, order][:, :, order]
    grid, most = figure.subplots(2, 4), np.quantile(pages, 0.997)
    for saccade, axes in enumerate(grid.flat):
        image = axes.imshow(pages[saccade], "Greys", vmin=0, vmax=most)
        outline(axes, record["coupled"][saccade], bounds)
        axes.set_title(_SACCADES[saccade], fontsize=9)
    figure.colorbar(image, ax=grid, label="probability", extend="max", shrink=0.7)
    figure.supxlabel("states after, by field and then from dark to bright")
    figure.supylabel("states before")
    return figure


def _entropies(record: Record) -> Figure:
    figure = new_figure(12, 4.4)
    for part, name in zip(
        np.ravel(figure.subfigures(2, squeeze=False)), ["noise", "photos"], strict=True
    ):
        draw_blocks(part, record[name]["entropy"], record["coupled"], _SACCADES)
        part.suptitle(name)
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
