"""Panels of scores, with every seed. Sizes are in inches, and text is measured to fit them."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import EngFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation

from smc_bench.reporting.groups import split
from smc_bench.reporting.pages import COLOURS, DPI
from smc_bench.reporting.statistics import mean_and_margin
from smc_bench.reporting.tables import escaped

_WIDTH, _HEIGHT = 3.7, 2.4  # of a panel
_LEFT, _RIGHT, _ABOVE, _BELOW = 0.85, 0.25, 0.5, 0.55  # around it
_NAME_WIDTH, _SLANTED_ROOM, _LEGEND_ROW = 1.3, 0.9, 0.21
_FONT = font_manager.FontProperties(family="DejaVu Sans", size=9)
_MARKERS = "osD^vPX<>p*"
# Every line but the first has gaps, through which a tied line below it shows.
_DASHES = [(5, 3), (1.5, 2), (6, 3, 1.5, 3), (3, 4), (9, 5), (1, 3.5), (4, 2, 4, 6)]
_short = EngFormatter(sep="")


class Style(NamedTuple):
    colour: str
    marker: str
    dashes: Any


class Series(NamedTuple):
    label: str
    style: Style
    places: Sequence[Any]  # numbers, or names; none for a level line
    scores: Sequence[Sequence[float]]  # [place, seed]


class Panel(NamedTuple):
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    is_life: bool = False  # the places are the checkpoints of one life
    is_log: bool = False
    changes: Sequence[tuple[int, str]] = ()  # the step, and the name of the part that it begins


def learner_style(family: int, index: int) -> Style:
    """A learner's variants share its colour. Markers and dashes tell all apart without it."""
    dashes = (0, _DASHES[(index - 1) % len(_DASHES)]) if index else "-"
    return Style(COLOURS[family % len(COLOURS)], _MARKERS[index % len(_MARKERS)], dashes)


def reference_style(index: int) -> Style:
    return Style("0.35", "", (0, _DASHES[(index + 1) % len(_DASHES)]))


def chart(panels: list[Panel], across: int = 2) -> Figure:
    """Laid out by hand, which is quicker than drawing. All panels share the legend below."""
    across, cell_width = min(across, len(panels)), _LEFT + _WIDTH + _RIGHT
    width = cell_width * across
    styles = {series.label: series.style for panel in panels for series in panel.series}
    order = sorted(styles, key=lambda label: not styles[label].marker)
    labels = [_fitted(label, width - 1) for label in order]
    columns = max(int(width / (max(map(_width, labels), default=0) + 0.85)), 1)
    below = _BELOW + _SLANTED_ROOM * any(map(_has_long_names, panels))
    cell_height = _ABOVE + _HEIGHT + below
    height = cell_height * math.ceil(len(panels) / across)
    height += _LEGEND_ROW * math.ceil(len(labels) / columns) + 0.15

    figure = Figure((width, height), dpi=DPI)
    figure.set_layout_engine("none")  # whatever the user's defaults are
    limits = {label: _y_limits(own) for label, own in split(panels, lambda p: p.y_label).items()}
    for index, panel in enumerate(panels):
        row, column = divmod(index, across)
        corner = column * cell_width + _LEFT, height - (row + 1) * cell_height + below
        box = np.divide([*corner, _WIDTH, _HEIGHT], [width, height] * 2)
        axes = figure.add_axes(tuple(box))
        axes.set_ylim(limits[panel.y_label])
        _draw(axes, panel)
    handles = [Line2D([], [], **_line(styles[label])) for label in order]
    options: dict[str, Any] = {"ncols": columns, "frameon": False, "handlelength": 3.2}
    figure.legend(handles, labels, loc="lower center", prop=_FONT, **options)
    return figure


def _y_limits(panels: list[Panel]) -> tuple[float, float]:
    """The interval of two seeds can dwarf all scores, so bars may run off the panels."""
    points = [seeds for panel in panels for series in panel.series for seeds in series.scores]
    means, margins = np.array([*map(mean_and_margin, points)]).T
    scores = np.concatenate(points)
    span = np.ptp(scores) or 1
    ends = np.r_[scores, means - margins, means + margins]
    ends = ends[np.isfinite(ends)].clip(scores.min() - span / 8, scores.max() + span / 8)
    headroom = 0.14 if any(panel.changes for panel in panels) else 0.05
    return ends.min() - 0.05 * span, ends.max() + headroom * span


def _line(style: Style) -> dict[str, Any]:
    thickness = 1.5 if style.marker else 1
    look = {"color": style.colour, "marker": style.marker, "linestyle": style.dashes}
    return look | {"linewidth": thickness, "markersize": 4.5}


def _draw(axes: Axes, panel: Panel) -> None:
    names = _names(panel)
    learners = [series for series in panel.series if series.style.marker]
    # Learners that share a place stand side by side, so that a tie hides no marker.
    uses = Counter(place for series in learners for place in series.places)
    crowd = [series.label for series in learners if any(uses[p] > 1 for p in series.places)]
    step = min(5, 40 / max(len(crowd), 1)) / 72
    for series in panel.series:
        places = np.array([*map(names.index, series.places)] if names else series.places, float)
        rank = crowd.index(series.label) if series.label in crowd else None
        if not series.places:
            axes.axhline(float(np.mean(series.scores)), **_line(series.style))
        elif panel.is_life:
            _life(axes, series, places, rank / len(crowd) if rank else 0)
        else:
            shift = 0 if rank is None else step * (rank - (len(crowd) - 1) / 2)
            _points(axes, series, places, shift)

    _x_axis(axes, panel)
    axes.yaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    _mark_parts(axes, panel.changes)
    title = "\n".join(_fitted(line, _WIDTH) for line in panel.title.split("\n", 1))
    axes.set_title(title, font=_FONT, y=1)
    axes.set_xlabel(_fitted(panel.x_label, _WIDTH), font=_FONT)
    axes.set_ylabel(_fitted(panel.y_label, _HEIGHT + 0.5), font=_FONT)
    axes.tick_params(labelsize=_FONT.get_size())
    axes.grid(alpha=0.25)


def _points(axes: Axes, series: Series, places: np.ndarray, shift: float) -> None:
    means, margins = np.array([*map(mean_and_margin, series.scores)]).T
    order, colour = np.argsort(places, kind="stable"), series.style.colour
    each_seed = places.repeat([*map(len, series.scores)]), np.concatenate(series.scores)
    gaps = np.full_like(means, np.nan)
    bars = places.repeat(3), np.column_stack([means - margins, means + margins, gaps]).ravel()
    lines = axes.plot(places[order], means[order], **_line(series.style))
    if series.style.marker or len(places) == 1:
        lines += axes.plot(*each_seed, ".", color=colour, markersize=5, alpha=0.45)
        lines += axes.plot(*bars, color=colour, linewidth=1)
    inches = axes.figure.dpi_scale_trans
    for line in lines:
        line.set_transform(axes.transData + ScaledTranslation(shift, 0, inches))


def _life(axes: Axes, series: Series, places: np.ndarray, phase: float) -> None:
    """A place that comes twice is a change, and its second scores are the shock."""
    means, margins = np.array([*map(mean_and_margin, series.scores)]).T
    colour, every = series.style.colour, max(len(places) // 5, 1)
    axes.fill_between(places, means - margins, means + margins, color=colour, alpha=0.12, lw=0)
    axes.plot(places, series.scores, color=colour, linewidth=0.4, alpha=0.4)
    axes.plot(places, means, markevery=(int(phase * every), every), **_line(series.style))
    shocks = np.flatnonzero(np.diff(places) == 0) + 1
    axes.plot(places[shocks], means[shocks], "o", color=colour, fillstyle="none", ms=7 + 7 * phase)


def _mark_parts(axes: Axes, changes: Sequence[tuple[int, str]]) -> None:
    end, x_is_data = axes.get_xlim()[1], axes.get_xaxis_transform()
    for index, (start, name) in enumerate(changes):
        stop = changes[index + 1][0] if index + 1 < len(changes) else end
        if index % 2 == 0:
            axes.axvspan(start, stop, color="0.93", linewidth=0, zorder=0)
        axes.axvline(start, color="0.6", linewidth=0.6, zorder=0)
        label = _fitted(name, _WIDTH * (stop - start) / end * _FONT.get_size() / 8)
        place: dict[str, Any] = {"ha": "center", "va": "top", "transform": x_is_data}
        axes.text((start + stop) / 2, 0.98, label, fontsize=7.5, **place)


def _x_axis(axes: Axes, panel: Panel) -> None:
    ticks, labels, ends = _ticks(panel)
    is_slanted, scale = _has_long_names(panel), np.log10 if panel.is_log else np.asarray
    ends = scale(ends)
    if not panel.is_life:
        ends = ends + np.array([-1, 1]) * (0.5 if _names(panel) else 0.1 * (np.ptp(ends) or 1))
    # From the left, a label is kept if it clears the last one.
    kept, free = list[int](), -math.inf
    for index, inches in enumerate(scale(ticks) / np.ptp(ends) * _WIDTH):
        half = 0.12 if is_slanted else _width(labels[index]) / 2 + 0.05
        if inches - half >= free:
            kept, free = [*kept, index], inches + half
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xscale("log" if panel.is_log else "linear")
    axes.set_xticks(ticks[kept], [labels[index] for index in kept], **slant if is_slanted else {})
    axes.minorticks_off()
    axes.set_xlim(*(10**ends if panel.is_log else ends))


def _ticks(panel: Panel) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Their places and labels, and the range to show. Settings and budgets are ticks themselves."""
    if names := _names(panel):
        ticks = np.arange(len(names))
        return ticks, [_fitted(str(name), _NAME_WIDTH) for name in names], ticks[[0, -1]]
    ticks = np.unique([float(place) for series in panel.series for place in series.places] or [1.0])
    ends = ticks[[0, -1]]
    if panel.is_life:
        ends = np.array([0, 1.02 * ticks[-1]])
        ticks = np.array(MaxNLocator(7, steps=[1, 2, 5, 10], integer=True).tick_values(*ends))
        ticks = ticks[ticks <= ends[1]]
    elif panel.is_log and any(float(f"{tick:.4g}") != tick for tick in ticks):  # measured times
        ticks = 10 ** np.arange(np.floor(np.log10(ends[0])), np.ceil(np.log10(ends[1])) + 1)
        ends = ticks[[0, -1]]
    labels = [_short(t) if abs(t) >= 1000 and t % 100 == 0 else f"{t:.10g}" for t in ticks.tolist()]
    return ticks, labels, ends


def _names(panel: Panel) -> list[Any]:
    """The places in order, unless all of them are numbers."""
    places = [*dict.fromkeys(place for series in panel.series for place in series.places)]
    return places if any(isinstance(place, str) for place in places) else []


def _has_long_names(panel: Panel) -> bool:
    names = _names(panel)
    return any(
        _width(_fitted(str(name), _NAME_WIDTH)) + 0.1 > _WIDTH / len(names) for name in names
    )


def _width(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, _FONT, False)[0] / 72


def _fitted(text: str, inches: float) -> str:
    """One line that the font can show, that is not read as a formula, and that fits."""
    font = font_manager.get_font(font_manager.findfont(_FONT))
    text = "".join(c if font.get_char_index(ord(c)) else escaped(c) for c in text)
    shown, keep = text[:400], min(len(text), 400) // 2
    while _width(shown) > inches and shown:  # the ends of a name or a path say the most
        keep = min(keep - 1, int(keep * inches / _width(shown)))
        shown = f"{text[:keep]}…{text[-keep:]}" if keep > 0 else ""
    return shown.replace("$", r"\$")
