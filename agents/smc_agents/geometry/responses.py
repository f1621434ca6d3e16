"""Makes sensels comparable: each one's curve from light to reading.

`curves[sensel, knot]` is the reading at evenly spaced light from 0, the darkest seen, to 1.
"""

import numpy as np

from smc_agents.core.kernels import kernel

KNOTS = 17
FEWEST_SENSELS = 9
_SHARES = np.linspace(0.002, 0.998, 128)
_BRIGHTEST = 0.8  # the light of the brightest readings so far; curves go on smoothly beyond it
_LEAST_SLOPE = 0.05  # of the curve's mean slope
_THIRD_DIFFERENCES = np.diff(np.eye(KNOTS), 3, axis=0)
_ROUGHNESS = _THIRD_DIFFERENCES.T @ _THIRD_DIFFERENCES  # a parabola costs nothing


def kinship(readings: np.ndarray) -> np.ndarray:
    """`[sensel]`: its correlation with the sensel most like it. A dead one has next to none."""
    centred = readings - np.median(readings, axis=0)
    centred -= centred.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), np.finfo(centred.dtype).tiny)
    return (centred.T @ centred - 2 * np.eye(readings.shape[1])).max(axis=1)


def living(readings: np.ndarray) -> np.ndarray:
    """bool `[sensel]`: those that vary with some other sensel, clearly more than by chance."""
    kin = kinship(readings)
    return kin > max(kin.max() / 2, 7 / len(readings) ** 0.5)


def match_quantiles(readings: np.ndarray) -> np.ndarray:
    """First curves: in the long run, every sensel sees the same light."""
    quantiles = np.sort(readings, axis=0)[(_SHARES * len(readings)).astype(int)].astype(float)
    low, high = readings.min(axis=0), readings.max(axis=0)
    common = ((quantiles - low) / (high - low)).mean(axis=1)
    light = _BRIGHTEST * (common - common[0]) / max(np.ptp(common), 1e-9)
    straight = np.linspace(low, high, KNOTS, axis=1, dtype=float)
    shared = np.repeat(light[:, None], readings.shape[1], axis=1)
    errors = quantiles - to_readings(straight, shared)
    return _corrected(straight, shared, errors, np.ones_like(shared), stiffness=1.0)


def refine_curves(
    curves: np.ndarray, light: np.ndarray, errors: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Better curves, from predicted `light` and by how much the light read exceeded it."""
    slopes = np.ptp(curves, axis=1)
    refined = _corrected(curves, light, errors * slopes * relative_slopes(curves, light), weights)
    # Errors cannot say what all the curves share, so that part stays.
    return _rising(refined - slopes[:, None] * ((refined - curves) / slopes[:, None]).mean(axis=0))


def relative_slopes(curves: np.ndarray, light: np.ndarray) -> np.ndarray:
    """`[row, sensel]`: the slope at `light` over the mean one. Where low, noise looms large."""
    slopes = np.diff(curves, axis=1) * ((KNOTS - 1) / np.ptp(curves, axis=1, keepdims=True))
    return slopes.astype(np.float32)[np.arange(len(curves)), _segments(light)]


def to_readings(curves: np.ndarray, light: np.ndarray) -> np.ndarray:
    sensels, segments = np.arange(len(curves)), _segments(light)
    low, high = curves[sensels, segments], curves[sensels, segments + 1]
    return low + (high - low) * (light * (KNOTS - 1) - segments)


@kernel
def to_light(curves: np.ndarray, readings: np.ndarray) -> np.ndarray:
    light = np.empty(readings.shape, np.float32)
    for row in range(len(readings)):
        for sensel, reading in enumerate(readings[row]):
            segment = 0
            for knot in range(1, KNOTS - 1):
                segment += reading > curves[sensel, knot]
            low, high = curves[sensel, segment], curves[sensel, segment + 1]
            value = (segment + (reading - low) / (high - low)) / (KNOTS - 1)
            light[row, sensel] = min(max(value, -10.0), 10.0)
    return light


def _segments(light: np.ndarray) -> np.ndarray:
    return np.clip((light * (KNOTS - 1)).astype(np.int32), 0, KNOTS - 2)


def _corrected(
    curves: np.ndarray,
    light: np.ndarray,
    errors: np.ndarray,
    weights: np.ndarray,
    stiffness: float = 300.0,
) -> np.ndarray:
    """The smooth curves that best take up `errors`, all of them `[row, sensel]`."""
    normal, pull = _regression_sums(light, errors, weights / max(weights.mean(), 1e-30))
    normal += stiffness * _ROUGHNESS + 1e-3 * np.eye(KNOTS)
    pull -= stiffness * curves @ _ROUGHNESS
    return _rising(curves + np.linalg.solve(normal, pull[..., None])[..., 0], np.ptp(curves, 1))


def _rising(curves: np.ndarray, spans: np.ndarray | None = None) -> np.ndarray:
    spans = np.ptp(curves, axis=1) if spans is None else spans
    rises = np.maximum(np.diff(curves, axis=1), _LEAST_SLOPE * spans[:, None] / (KNOTS - 1))
    heights = np.pad(rises.cumsum(axis=1), [(0, 0), (1, 0)])
    return heights + (curves - heights)[:, [KNOTS // 2]]


@kernel
def _regression_sums(
    light: np.ndarray, errors: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    normal, pull = np.zeros((light.shape[1], KNOTS, KNOTS)), np.zeros((light.shape[1], KNOTS))
    for row in range(len(light)):
        for sensel, weight in enumerate(weights[row]):
            along = light[row, sensel] * (KNOTS - 1)
            low = min(max(int(along), 0), KNOTS - 2)
            shares = (1 + low - along, along - low)
            for i in range(2):
                pull[sensel, low + i] += weight * shares[i] * errors[row, sensel]
                for j in range(2):
                    normal[sensel, low + i, low + j] += weight * shares[i] * shares[j]
    return normal, pull
