"""Groups of thousands of runs are weighted in blocks. Their intervals must still be right."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from evodb.analytics.compare import estimates, improvement
from evodb.analytics.compare.weights import block_edges

RUNS = 4000
Z = stats.norm.ppf(0.975)


@pytest.mark.parametrize("runs", [1, 1024, 1025, 7777, 10**6])
def test_blocks_hold_every_run_and_the_extremes_stay_single(runs):
    sizes = np.diff(block_edges(runs))
    assert sizes.sum() == runs
    assert len(sizes) <= max(1024, 10 * math.sqrt(runs))
    assert {*sizes[:5], *sizes[-5:]} == {1}


def test_the_interval_of_an_iqm_is_that_of_a_trimmed_mean():
    scores = np.random.default_rng(0).standard_cauchy(RUNS)
    low, high = stats.mstats.trimmed_mean_ci(scores, (0.25, 0.25))
    found = estimates.interquartile_mean(scores)[1]
    assert found == pytest.approx((low, high), abs=0.05 * (high - low))


def test_an_iqm_is_unbounded_only_if_a_quarter_of_the_runs_may_be_invalid():
    def low_end(invalid):
        scores = np.append(np.full(invalid, -np.inf), np.arange(RUNS - invalid))
        return estimates.interquartile_mean(scores)[1][0]

    limit = stats.binom.ppf(0.025, RUNS, 0.25).astype(int)
    assert low_end(limit - 15) > low_end(limit + 15) == -math.inf


@pytest.mark.parametrize("decimals", [0, 9])  # with ties, and without
def test_the_intervals_of_improvement_are_delongs(decimals):
    rng = np.random.default_rng(0)
    a, b = rng.normal(0.5, 2, RUNS).round(decimals), rng.normal(0, 1, 300).round(decimals)
    wins = (np.sign(a[:, np.newaxis] - b) + 1) / 2
    error = math.sqrt(wins.mean(axis=1).var() / len(a) + wins.mean(axis=0).var() / len(b))
    expected = pytest.approx(wins.mean() + np.array([-Z, Z]) * error, abs=0.4 * error)
    assert improvement.pair_interval(a, b) == expected
    assert improvement.mean_probabilities([[a, b]])[0][1] == expected


def test_a_single_outlier_keeps_its_whole_uncertainty():
    a, b = np.full(RUNS, 1.0), np.append(np.zeros(RUNS - 1), 2.0)
    # The outlier's weight and the made-up run's add up to a gamma variable of shape 1.5.
    lost = 1 - improvement.pair_interval(a, b)[0]
    assert lost == pytest.approx(stats.gamma.ppf(0.975, 1.5) / RUNS, rel=0.1)


def test_memory_stays_far_below_a_weight_for_each_run_and_draw():
    a, b = np.random.default_rng(0).normal(size=(2, 10_000))
    tracemalloc.start()
    try:
        estimates.interquartile_mean(a)
        improvement.pair_interval(a, b)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 100e6  # one such matrix has 160 MB
