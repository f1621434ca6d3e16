"""What the means and covariances of fields say about them."""

from itertools import product

import numpy as np

from smc_agents.fields.moments import Statistics

_CONTRASTS = 4.0 ** np.arange(-4, 3)


class PatchModel:
    """A mixture of Gaussians that differ only in contrast.

    Photos hold both flat and busy patches, and one Gaussian fits neither: on flat ones it takes
    noise for detail. The first principal component, the brightness, is the same for all.
    """

    def __init__(self, covariance: np.ndarray, noise: float) -> None:
        spreads, axes = np.linalg.eigh(covariance)
        variances = _CONTRASTS[:, None] * np.maximum(spreads - noise, 0) + noise
        variances[:, -1] = max(spreads[-1], noise)
        self.log_scales = -np.log(variances).sum(axis=1) / 2
        self._weights = {
            np.dtype(kind): (axes.T.astype(kind, order="C"), (-0.5 / variances).astype(kind))
            for kind in (np.float32, np.float64)
        }

    def exponents(self, deviations: np.ndarray) -> np.ndarray:
        """`[contrast, row]`, for deviations from the mean `[sensel, row]`, and in their type."""
        axes, precisions = self._weights[deviations.dtype]
        squares = axes @ deviations
        return precisions @ np.square(squares, out=squares)


def log_mixture(by_contrast: np.ndarray) -> np.ndarray:
    """The log of the summed likelihoods, over the last axis but one."""
    best = by_contrast.max(axis=-2)  # SciPy's logsumexp would take longer than all the rest
    return best + np.log(np.exp(np.maximum(by_contrast - best[..., None, :], -50)).sum(axis=-2))


def whitening(covariance: np.ndarray, ridge: float) -> tuple[np.ndarray, float]:
    """A map to uncorrelated unit variances, and how many dimensions stand above `ridge`."""
    spreads, axes = np.linalg.eigh(covariance)
    spreads = spreads.clip(0)
    return axes / np.sqrt(spreads + ridge), float((spreads / (spreads + ridge)).sum())


def independence_tests(
    statistics: Statistics, fields: list[slice], variance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Wilks' statistic `[field before, field after]`, and its degrees of freedom."""
    # With few samples, a large field can fit anything by its faintest details.
    ridge = variance * (1e-3 + 3 / max(statistics.samples, 1))
    correlations = statistics.across(slice(None), slice(None))
    dimensions = np.empty((2, len(fields)))
    by_size: dict[int, list[int]] = {}
    for index, field in enumerate(fields):
        before, dimensions[0, index] = whitening(statistics.within(0, field), ridge)
        after, dimensions[1, index] = whitening(statistics.within(1, field), ridge)
        correlations[field] = before.T @ correlations[field]
        correlations[:, field] = correlations[:, field] @ after
        by_size.setdefault(field.stop - field.start, []).append(index)

    groups = [(same, np.array([np.r_[fields[i]] for i in same])) for same in by_size.values()]
    log_volumes = np.empty((len(fields), len(fields)))
    for (sources, rows), (targets, columns) in product(groups, repeat=2):
        blocks = correlations[rows[:, None, :, None], columns[None, :, None, :]]
        blocks = blocks if rows.shape[1] <= columns.shape[1] else blocks.mT
        unexplained = np.eye(blocks.shape[2]) - blocks @ blocks.mT
        log_volumes[np.ix_(sources, targets)] = np.linalg.slogdet(unexplained).logabsdet
    return -statistics.samples * log_volumes, np.outer(*dimensions)
