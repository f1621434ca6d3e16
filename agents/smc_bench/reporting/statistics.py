"""Intervals and tests over seeds."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr, stdtrit

LEVEL = 0.05
_ROUNDING = 1e-12  # of the scores' size: differences closer than this are one and the same


def mean_and_margin(scores: Sequence[float] | np.ndarray) -> tuple[float, float]:
    """The mean, and half the width of its 95% Student's t interval. One seed gives no margin."""
    count, mean = len(scores), float(np.mean(scores))
    if count < 2:
        return mean, math.nan
    return mean, float(stdtrit(count - 1, 1 - LEVEL / 2) * _standard_error(scores))


def interquartile_mean(scores: Sequence[float] | np.ndarray) -> float:
    cut = len(scores) // 4
    return float(np.sort(scores)[cut : len(scores) - cut].mean())


def paired_p(first: Sequence[float] | np.ndarray, second: Sequence[float] | np.ndarray) -> float:
    """The two-sided p-value of the paired t-test. One seed gives none."""
    differences = np.subtract(first, second)
    count = len(differences)
    if count < 2:
        return math.nan
    rounding = _ROUNDING * np.abs(np.array([first, second])).max()
    if np.ptp(differences) > rounding:
        return float(2 * stdtr(count - 1, -abs(differences.mean()) / _standard_error(differences)))
    # With no variance t is infinite, though coarse scores repeat a difference by luck. This is
    # how often two equal learners would, if each succeeded on half of the seeds.
    return 2 * 0.25**count if abs(differences.mean()) > rounding else 1.0


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's correction for testing them all. A NaN is no test, and stays."""
    corrected = np.array(p_values, float)
    order = np.argsort(corrected)[: np.isfinite(corrected).sum()]
    scaled = corrected[order] * np.arange(len(order), 0, -1)
    corrected[order] = np.maximum.accumulate(scaled).clip(max=1)
    return corrected


def _standard_error(values: Sequence[float] | np.ndarray) -> float:
    return np.std(values, ddof=1) / math.sqrt(len(values))
