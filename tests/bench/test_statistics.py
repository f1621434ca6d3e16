"""Intervals and tests, against SciPy and by simulation."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from smc_bench.reporting.statistics import holm, interquartile_mean, mean_and_margin, paired_p

TRIALS = 4000


@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
def test_the_interval_covers_95_percent_of_normal_means(seeds):
    scores = np.random.default_rng(seeds).normal(0.7, 0.1, (TRIALS, seeds))
    means, margins = np.array([mean_and_margin(row) for row in scores]).T
    assert 0.93 <= np.mean(abs(means - 0.7) <= margins) <= 0.97


@pytest.mark.parametrize("seeds", [2, 3, 4, 7, 8])
def test_estimates_and_p_values_are_scipys(seeds):
    first, second = np.random.default_rng(seeds).normal(size=(2, seeds))
    expected = stats.ttest_rel(first, second)
    mean, margin = mean_and_margin(first - second)
    assert (mean - margin, mean + margin) == pytest.approx(tuple(expected.confidence_interval()))
    assert paired_p(first, second) == pytest.approx(expected.pvalue)
    assert interquartile_mean(first) == pytest.approx(stats.trim_mean(first, 0.25))


NULLS = {
    "normal, with hard and easy seeds": lambda rng, shape: (
        rng.normal(size=shape[1:]) + rng.normal(0, 0.1, shape)
    ),
    "saturated": lambda rng, shape: rng.binomial(100, 0.995, shape) / 100,
    "coarse": lambda rng, shape: rng.binomial(2, 0.5, shape) / 10,
    "30% of seeds fail": lambda rng, shape: (rng.random(shape) > 0.3) + rng.normal(0, 0.02, shape),
}


@pytest.mark.parametrize(("null", "seeds"), [*product(NULLS, [3, 5, 10])])
def test_at_most_6_percent_of_true_nulls_are_rejected(null, seeds):
    first, second = NULLS[null](np.random.default_rng(seeds), (2, TRIALS, seeds))
    assert np.mean([paired_p(*pair) < 0.05 for pair in zip(first, second, strict=True)]) <= 0.06


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_learners_that_win_or_lose_by_a_coin_are_seldom_told_apart(seeds):
    outcomes = [*product([0, 1], repeat=seeds)]
    assert np.mean([paired_p(*pair) < 0.05 for pair in product(outcomes, repeat=2)]) <= 0.05


def test_ties_rounding_and_a_lone_seed_are_no_evidence():
    assert paired_p([1, 1, 1], [1, 1, 1]) == paired_p([0, 0], [0, 0]) == 1
    assert paired_p([0.1 + 0.2] * 9, [0.3] * 9) == 1
    assert paired_p([0.3, 0.8, 0.9], [0.2, 0.7, 0.8]) == paired_p([1] * 3, [0] * 3) == 1 / 32
    assert np.isnan(paired_p([1], [0])) and np.isnan(mean_and_margin([1])[1])


def test_holms_correction():
    corrected = holm([0.04, np.nan, 0.01, 0.03, 0.9, 0.005])
    assert corrected == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.9, 0.025], nan_ok=True)
    assert holm([0.6, 0.7]).tolist() == [1, 1] and not len(holm([]))
