"""A body's sensels: where each one looks, and how it responds to light."""

from typing import Any

import numpy as np

from smc_envs.core.chance import Scrambler
from smc_envs.core.checks import one_of
from smc_envs.core.kernels import kernel
from smc_envs.vision.simd import WIDTH

SENSEL = np.dtype(
    [
        ("home", "i8", 2),  # its pixel of the view's grid, as (row, column)
        ("cell", "i8", 2),  # the same, through the goggles
        ("place", "f8", 2),  # where it really looks: near its cell
        ("response", "f8", 3),  # (lo, hi, b)
        ("dead", "?"),
    ]
)
GAP = WIDTH  # unused values after each field's readings, which a SIMD store may run into
_FLIPS = {None: [], "mirrored": [1], "inverted": [0, 1]}  # the axes that goggles reverse


def build_fields(
    cells: dict[str, np.ndarray], view: int, body: dict[str, Any], scrambler: Scrambler
) -> dict[str, np.ndarray]:
    """A `SENSEL` array for each field of `cells`, with the flaws that `body` asks for.

    Every flaw is drawn whether it is asked for or not, so that none depends on another.
    """
    flips = _FLIPS[one_of("goggles", body["goggles"], _FLIPS)]
    fields = {}
    for key, grid in cells.items():
        draws = scrambler.fractions(len(grid), 6)
        offsets, (low, high, bend, frailty) = 2 * draws[:, :2] - 1, draws[:, 2:].T
        field = np.zeros(len(grid), SENSEL)
        field["home"] = field["cell"] = grid
        field["place"] = grid + body["irregularity"] * offsets
        for name in ("cell", "place"):
            field[name][:, flips] = view - 1 - field[name][:, flips]
        spread = np.column_stack([low / 4, -high / 4, 2 * bend - 1])
        field["response"] = (0, 1, 0) + body["unequal"] * spread
        field["dead"][np.argsort(frailty)[: round(body["dead"] * len(grid))]] = True
        fields[key] = scrambler.shuffled(field)
    return fields


def field_bounds(fields: dict[str, np.ndarray]) -> np.ndarray:
    """Where each field starts among the sensels side by side, and where the last one stops."""
    return np.cumsum([0, *map(len, fields.values())]).astype(np.uint64)


@kernel
def field_shift(bounds: np.ndarray, field: int, lanes: int, lane: int) -> np.uint64:
    """What to add to a sensel's number, for its place in a sensor's readings.

    Those are one flat array: field after field, each a contiguous `[lane, sensel]` and a `GAP`.
    """
    start, stop = bounds[field], bounds[field + 1]
    return start * np.uint64(lanes - 1) + (stop - start) * np.uint64(lane) + np.uint64(GAP * field)
