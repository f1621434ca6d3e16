"""Where the sensels look, from still readings alone: near sensels read alike."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, special
from scipy.sparse import csgraph

from smc_agents.geometry.texture import WIDTHS, as_pairs, bells, nearest, spacing

CONTRASTS = 2.5 ** np.arange(-4.0, 12.0)  # in units of the noise's variance
_NOISES = 1e-7 * 1.5 ** np.arange(32)  # variances of light that are tried
_HAZE = 3.5  # in halves of the variance of neighbours' differences
_STRIPES = 0.27  # a reading whose gradients line up this well counts a quarter


class Layout(NamedTuple):
    """A Gaussian model of readings, each scaled to the same contrast."""

    places: np.ndarray
    spectrum: np.ndarray
    nuggets: np.ndarray  # [sensel]: the variance that it shares with no other


def find_layout(light: np.ndarray) -> Layout:
    """The likeliest layout for readings `[row, sensel]`."""
    scatter = _scatter(light, np.ones(len(light)))
    differences = scatter.diagonal()[:, None] + scatter.diagonal() - 2 * scatter
    starts = [_layout_at(scale(differences), differences) for scale in (_by_ranks, _by_paths)]
    scatter = scatter_of(starts[0].places, light)
    layout = min((fit_stills(start, scatter, 4) for start in starts), key=partial(_cost, scatter))
    for _ in range(2):
        layout = fit_stills(layout, scatter_of(layout.places, light), 3)
    return layout


def scatter_of(places: np.ndarray, light: np.ndarray, tolerance: float = _STRIPES) -> np.ndarray:
    """`[sensel, sensel]`: the covariance within readings, of which the telling ones count most.

    Flat readings hold mostly noise, and a few of great contrast would drown the rest. Striped ones
    would stretch the layout along their stripes.
    """
    around = nearest(places, places, 13)[1]
    arms = as_pairs(places[around] - places[around].mean(axis=1, keepdims=True))
    planes = np.zeros((2, len(places), len(places)), np.float32)  # least squares, at each sensel
    planes[:, around, np.arange(len(places))[:, None]] = np.linalg.pinv(arms, 1e-3).swapaxes(0, 1)
    down, right = light @ planes
    roughness = (down**2 + right**2).mean(axis=1, dtype=float) + 1e-12
    stripes = np.hypot((down**2 - right**2).mean(axis=1), 2 * (down * right).mean(axis=1))
    evenness = 1 / (1 + (stripes / roughness / tolerance) ** 2) ** 2
    return _scatter(light, evenness * roughness / (roughness + 2 * roughness.mean()) ** 2)


def _scatter(light: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = light - light.mean(axis=1, keepdims=True)
    centred *= np.sqrt(weights / weights.sum())[:, None]
    return (centred.T @ centred).astype(float)


def _ranked(differences: np.ndarray) -> np.ndarray:
    """Distances that rank alike. In a plane, the pairs within a distance grow with its square."""
    pairs, distances = np.triu_indices(len(differences), 1), np.zeros_like(differences)
    distances[pairs] = np.sqrt(1 + differences[pairs].argsort().argsort())
    return distances + distances.T


def _by_ranks(differences: np.ndarray) -> np.ndarray:
    """Ordinal scaling, by Guttman's rank images. It bridges gaps, but bends a long thin sensor."""
    first = _ranked(differences)
    ranks = np.rint(first**2).astype(int)
    pairs = np.triu_indices(len(first), 1)
    return _scaled(first, lambda distances: np.append(0, np.sort(distances[pairs]))[ranks])


def _by_paths(differences: np.ndarray) -> np.ndarray:
    """Scaling of the shortest paths from neighbour to neighbour (Isomap)."""
    steps = _ranked(differences)
    is_near = steps.argsort(axis=1).argsort(axis=1) <= 8
    is_near |= csgraph.minimum_spanning_tree(steps).toarray() > 0
    paths = csgraph.shortest_path(steps * is_near, directed=False)
    return _scaled(paths, lambda distances: paths)


def _scaled(first: np.ndarray, wanted: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Places at the distances `wanted`, given their own (SMACOF), from a classical start."""
    count, squares = len(first), first**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = linalg.eigh(-centred / 2, subset_by_index=[count - 2, count - 1])
    places = vectors * np.sqrt(abs(values)) @ [1, 1j]
    weights = (1 - np.eye(count)) / (squares + 2 * count)  # near pairs say most
    spread = linalg.inv(np.diag(weights.sum(axis=1)) - weights + weights.mean())
    for _ in range(40):
        distances = abs(places[:, None] - places)
        pulls = weights * wanted(distances) / np.maximum(distances, 1e-9)
        places = spread @ (pulls.sum(axis=1) * places - pulls @ places)
    return places


def _layout_at(places: np.ndarray, differences: np.ndarray) -> Layout:
    neighbours = nearest(places, places, 2)[1][:, 1]
    variance = np.median(differences[np.arange(len(places)), neighbours]) / 8 + 1e-9
    return Layout(places / spacing(places), variance * WIDTHS**0.5, np.full(len(places), variance))


def _cost(scatter: np.ndarray, layout: Layout) -> float:
    """Twice a reading's negative log-likelihood, but for a constant."""
    precision = precision_of(layout)[0]
    return float((precision * scatter).sum() - np.linalg.slogdet(precision + 1)[1])


def precision_of(layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """The inverse covariance, blind to a reading's mean; and the Gaussians that make it up."""
    parts = bells(abs(layout.places[:, None] - layout.places))
    covariance = parts @ layout.spectrum + np.diag(layout.nuggets) + layout.spectrum.sum()
    inverse = linalg.inv(covariance, assume_a="pos")
    sums = inverse.sum(axis=1)
    return inverse - np.outer(sums, sums) / sums.sum(), parts


def refine_texture(layout: Layout, scatter: np.ndarray) -> Layout:
    """One step of Fisher scoring on the logarithms of the spectrum and the nuggets."""
    precision, parts = precision_of(layout)
    surplus = precision @ scatter @ precision - precision
    parts = np.moveaxis(parts * layout.spectrum, 2, 0).copy()
    products = precision @ parts
    flat = products.reshape(len(parts), -1)
    both = (products * precision).sum(axis=2) * layout.nuggets
    information = np.block(
        [
            [flat @ products.transpose(0, 2, 1).reshape(flat.shape).T, both],
            [both.T, precision**2 * np.outer(layout.nuggets, layout.nuggets)],
        ]
    )
    slope = np.append((parts * surplus).sum(axis=(1, 2)), surplus.diagonal() * layout.nuggets)
    step = linalg.solve(information + 0.02 * np.eye(len(slope)), slope, assume_a="pos")
    values = np.append(layout.spectrum, layout.nuggets) * np.exp(step.clip(-1, 1))
    values = np.maximum(values, 1e-6 * values.max())
    return Layout(layout.places, values[: len(WIDTHS)], values[len(WIDTHS) :])


def evidence_of_stills(layout: Layout, scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One reading's Fisher information on the places, and the slope of its log-likelihood.

    Both list all the real parts, then all the imaginary ones.
    """
    precision, parts = precision_of(layout)
    surplus = precision @ scatter @ precision - precision
    offsets = layout.places[:, None] - layout.places
    steepness = -(parts + 1) @ (layout.spectrum / WIDTHS**2)
    changes = np.vstack([steepness * offsets.real, steepness * offsets.imag])
    products = changes @ precision
    crossed = np.tile(products, 2)
    information = np.tile(precision, (2, 2)) * (products @ changes.T) + crossed * crossed.T
    return information, (changes * np.tile(surplus, (2, 1))).sum(axis=1)


def moved(layout: Layout, step: np.ndarray) -> Layout:
    """The layout after a step, of which no sensel takes more than half a unit."""
    shifts = [1, 1j] @ step.reshape(2, -1)
    return layout._replace(places=layout.places + shifts / np.maximum(2 * abs(shifts), 1))


def hazy(layout: Layout, scatter: np.ndarray) -> tuple[Layout, np.ndarray]:
    """Both with the finest detail drowned in noise, so that all scales have a say in the places."""
    haze = _HAZE * (np.median(layout.nuggets) - bells(np.ones(())) @ layout.spectrum)
    return layout._replace(nuggets=layout.nuggets + haze), scatter + haze * np.eye(len(scatter))


def fit_stills(layout: Layout, scatter: np.ndarray, rounds: int) -> Layout:
    """Climb the likelihood of still readings. The places end centred, and in their own unit."""
    for _ in range(rounds):
        places = layout.places - layout.places.mean()
        layout = refine_texture(layout._replace(places=places / spacing(places)), scatter)
        information, slope = evidence_of_stills(layout, scatter)
        damping = 3e-4 * information.diagonal().mean() + 1e-9
        step = linalg.solve(information + damping * np.eye(len(slope)), slope, assume_a="pos")
        layout = moved(layout, 0.7 * step)
    return refine_texture(layout, scatter)


def noise_of(layout: Layout, light: np.ndarray) -> float:
    """The likeliest variance of the sensor's noise, if each reading has a contrast of its own."""
    covariance = bells(abs(layout.places[:, None] - layout.places)) @ unit_spectrum(layout)
    centring = np.eye(len(covariance)) - 1 / len(covariance)
    variances, modes = linalg.eigh(centring @ covariance @ centring)
    squares = ((light - light.mean(axis=1, keepdims=True)) @ modes[:, 1:]) ** 2
    expected = 1 + abs(variances[1:, None]) * CONTRASTS
    misfits, sizes = squares @ (1 / expected), np.log(expected).sum(axis=0)
    logs = [
        special.logsumexp(-(misfits / noise + sizes + len(expected) * np.log(noise)) / 2, 1).sum()
        for noise in _NOISES
    ]
    return float(_NOISES[np.argmax(logs)])


def unit_spectrum(layout: Layout) -> np.ndarray:
    """The spectrum of contrast 1, at which light one unit apart differs with variance 2."""
    return layout.spectrum / -(bells(np.ones(())) @ layout.spectrum)
