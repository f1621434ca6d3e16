"""The scene as a Gaussian process, and so the light between the sensels (kriging).

Its covariance is a sum of Gaussians of fixed `WIDTHS`, whose weights are the learned `spectrum`.
A patch's contrast multiplies that covariance, and the sensor's noise is added to it.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

WIDTHS = 0.5 * 2.0 ** np.arange(8)
CELL = 0.5  # the side of a grid's cells
_MARGIN = 2.0  # of a grid, around the sensels


class Kriging(NamedTuple):
    """For each target and each ratio of noise to contrast, how to estimate the light there."""

    sources: np.ndarray  # [target, neighbour]
    weights: np.ndarray  # [target, neighbour, ratio]; they sum to 1
    doubt: np.ndarray  # [target, ratio]: the error's variance at contrast 1, without the noise


def bells(distances: np.ndarray) -> np.ndarray:
    """`[..., width]`: each Gaussian's covariance, less its value at distance 0."""
    return np.expm1(-0.5 * (distances[..., None] / WIDTHS) ** 2)


def nearest(places: np.ndarray, targets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances and indices, `[target, neighbour]`, nearest first."""
    ranks = range(1, min(count, len(places)) + 1)
    return KDTree(as_pairs(places)).query(as_pairs(targets), list(ranks))


def as_pairs(places: np.ndarray) -> np.ndarray:
    return np.stack([places.real, places.imag], axis=-1)


def spacing(places: np.ndarray) -> float:
    """The unit of length: how far apart the densest sensels are, within what a grid can hold."""
    gaps = nearest(places, places, 5)[0][:, 1:].mean(axis=1)
    return max(float(np.quantile(gaps, 0.2)), float(abs(places - places.mean()).max()) / 40)


def grid_around(places: np.ndarray) -> np.ndarray:
    """`[row, column]`: the centres of a square of cells about 0, rows along the real axis."""
    half = int(np.ceil((abs(as_pairs(places)).max() + _MARGIN) / CELL))
    ticks = CELL * np.arange(-half, half + 1)
    return ticks[:, None] + 1j * ticks


def krige(
    spectrum: np.ndarray,
    places: np.ndarray,
    targets: np.ndarray,
    sources: np.ndarray,
    ratios: np.ndarray,
) -> Kriging:
    """Estimates at `targets` from `sources[target, neighbour]`, where -1 stands for none."""
    count, used = sources.shape[1], sources >= 0
    among = (bells(abs(places[:, None] - places)) @ spectrum)[sources[..., None], sources[:, None]]
    among *= used[..., None] & used[:, None]
    towards = bells(abs(places[sources] - targets[:, None])) @ spectrum * used
    system = np.zeros((len(targets), count + 1, count + 1))
    system[:, :count, count] = system[:, count, :count] = used
    system[:, count, count] = ~used.any(axis=1)
    wanted = np.append(towards, np.ones((len(targets), 1)), axis=1)[..., None]
    weights = np.empty((len(targets), count, len(ratios)))
    for level, ratio in enumerate(ratios):
        system[:, :count, :count] = among + ratio * np.eye(count)
        weights[..., level] = np.linalg.solve(system, wanted)[:, :count, 0]
    doubt = np.maximum((weights * (among @ weights - 2 * towards[..., None])).sum(axis=1), 0)
    indices = np.maximum(sources, 0).astype(np.uint32)
    return Kriging(indices, weights.astype(np.float32), doubt.astype(np.float32))
