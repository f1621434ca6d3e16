"""Where the sensels look, from still readings alone: near sensels read alike."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from smc_agents.geometry.texture import WIDTHS, bells, nearest, spacing

CONTRASTS = 2.5 ** np.arange(-4.0, 12.0)  # in units of the noise's variance
_NOISES = 1e-7 * 1.5 ** np.arange(32)  # variances of light that are tried


class Layout(NamedTuple):
    """A Gaussian model of readings, each scaled to the same contrast."""

    places: np.ndarray
    spectrum: np.ndarray
    nuggets: np.ndarray  # [sensel]: the variance that it shares with no other


def find_layout(light: np.ndarray) -> Layout:
    """The likeliest layout for readings `[row, sensel]`."""
    layout = first_layout(_scatter(light, np.ones(len(light))))
    for _ in range(3):
        layout = fit_stills(layout, scatter_of(layout.places, light), 4)
    return layout


def scatter_of(places: np.ndarray, light: np.ndarray) -> np.ndarray:
    """`[sensel, sensel]`: the covariance within readings, of which the telling ones count most.

    Flat readings hold mostly noise, and a few of great contrast would drown the rest.
    """
    by_sensel, others = np.ascontiguousarray(light.T), nearest(places, places, 9)[1][:, 1:]
    roughness = sum(((by_sensel[column] - by_sensel) ** 2).mean(axis=0) for column in others.T)
    roughness = np.maximum(roughness, 1e-9)
    return _scatter(light, roughness / (roughness + 2 * roughness.mean()) ** 2)


def _scatter(light: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = light - light.mean(axis=1, keepdims=True)
    centred *= np.sqrt(weights / weights.sum())[:, None]
    return (centred.T @ centred).astype(float)


def first_layout(scatter: np.ndarray) -> Layout:
    """Ordinal scaling: places whose distances rank as the sensels' differences do."""
    count = len(scatter)
    pairs = np.triu_indices(count, 1)
    differences = scatter.diagonal()[:, None] + scatter.diagonal() - 2 * scatter
    order = np.argsort(differences[pairs])

    def ranked(sorted_distances: np.ndarray) -> np.ndarray:
        distances = np.zeros((count, count))
        distances[pairs[0][order], pairs[1][order]] = sorted_distances
        return distances + distances.T

    # In a plane, the number of pairs within a distance grows with its square.
    squares = ranked(np.arange(1.0, len(order) + 1))
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = linalg.eigh(-centred / 2, subset_by_index=[count - 2, count - 1])
    places = vectors * np.sqrt(abs(values)) @ [1, 1j]

    weights = (1 - np.eye(count)) / (squares + 2 * count)  # near pairs say most
    spread = linalg.pinvh(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(60):  # Guttman's rank images and transform
        distances = abs(places[:, None] - places)
        pulls = weights * ranked(np.sort(distances[pairs])) / np.maximum(distances, 1e-9)
        places = spread @ (pulls.sum(axis=1) * places - pulls @ places)
        places /= abs(places).max()
    places /= spacing(places)
    near = np.median(differences[np.arange(count), nearest(places, places, 2)[1][:, 1]]) + 1e-9
    return Layout(places, near / 8 * WIDTHS**0.5, np.full(count, near / 8))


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
