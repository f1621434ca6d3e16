"""The retina's geometry: its fields, their sensels, and the saccades between them."""

import math

import numpy as np

FIELD_SIDE = 10
MAX_RINGS = FIELD_SIDE - 1  # this ring keeps one pixel of each field


def field_cells(rings: int) -> np.ndarray:
    """`[field, (down, right)]`: each field's place in fields from the fovea, row-major."""
    return np.argwhere(np.ones((2 * rings + 1,) * 2)) - rings


def field_sensels(cell: np.ndarray, rings: int) -> np.ndarray:
    """`[sensel, (row, column)]` in the view, row-major. Ring k keeps every (k + 1)-th pixel."""
    kept = range(0, FIELD_SIDE, abs(cell).max() + 1)
    return np.array([(row, column) for row in kept for column in kept]) + FIELD_SIDE * (
        cell + rings
    )


def saccade_cells(rings: int) -> np.ndarray:
    """`[saccade, (down, right)]`, in fields: ring by ring, anticlockwise from east."""

    def ring_then_angle(cell: np.ndarray) -> tuple[int, float]:
        return abs(cell).max(), math.atan2(-cell[0], cell[1]) % math.tau

    return np.array(sorted(field_cells(rings), key=ring_then_angle)[1:])
