import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evodb.analytics.compare import estimates, improvement, significance
from evodb.analytics.compare.costs import Sample
from evodb.analytics.compare.permutation import upper_tail

outcomes = st.lists(st.tuples(st.integers(1, 12), st.booleans()), min_size=1, max_size=25)

# Freireich's remission times, as in Kaplan-Meier textbooks. A minus marks a censored one.
TREATED = [6, 6, 6, -6, 7, -9, 10, -10, -11, 13, 16, -17, -19, -20, 22, 23, -25, -32, -32, -34, -35]
CONTROL = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]


def sample(pairs):
    costs, solved = zip(*pairs, strict=True)
    return Sample(np.array(costs, float), np.array(solved))


def signed(costs):
    return sample([(abs(cost), cost > 0) for cost in costs])


def censored(costs, budget):
    return Sample(np.minimum(costs, budget), costs <= budget)


def for_scipy(runs):
    return stats.CensoredData.right_censored(runs.costs, ~runs.solved)


def test_a_hand_worked_case():
    runs = signed([100, 200, 300, -1000, -1000])
    curve = estimates.SolutionCurve(runs)
    assert runs.ert == pytest.approx(866.67, abs=0.01)
    assert curve.median == 300
    assert curve.restricted_mean == pytest.approx(520)


def test_the_textbook_trial():
    treated, control = signed(TREATED), signed(CONTROL)
    outcome = significance.log_rank(control, treated)
    assert outcome.favours_a
    assert 1e-5 < outcome.p < 5e-5  # the large-sample test gives 4.2e-5
    assert [estimates.SolutionCurve(runs).median for runs in (treated, control)] == [23, 8]


@given(outcomes)
def test_the_curve_is_scipys(pairs):
    runs = sample(pairs)
    curve, expected = estimates.SolutionCurve(runs), stats.ecdf(for_scipy(runs)).cdf
    assert curve.costs.tolist() == expected.quantiles.tolist()
    assert curve.probabilities == pytest.approx(expected.probabilities)


@pytest.mark.parametrize("runs", [6, 9, 10, 17, 20, 51])
def test_without_censoring_the_median_has_scipys_exact_interval(runs):
    costs = np.arange(1.0, runs + 1)
    expected = stats.quantile_test(costs).confidence_interval()
    assert estimates.SolutionCurve(censored(costs, 99)).median_interval() == tuple(expected)


def test_the_log_rank_test_is_scipys_statistic_over_every_regrouping():
    def excess(ours, theirs):
        a, b = signed(ours), signed(theirs)
        risks = [((a.costs >= t).sum(), (b.costs >= t).sum()) for t in [*a.solutions, *b.solutions]]
        return len(a.solutions) - sum(risk_a / (risk_a + risk_b) for risk_a, risk_b in risks)

    a, b = [1, 2, 2, 5, -9], [2, 6, 8, -9, -9, -9]
    assert excess(a, b) * stats.logrank(for_scipy(signed(a)), for_scipy(signed(b))).statistic > 0
    expected = stats.permutation_test((a, b), excess).pvalue
    assert significance.log_rank(signed(a), signed(b)).p == pytest.approx(expected)


def test_with_many_runs_the_log_rank_test_is_scipys():
    rng = np.random.default_rng(0)
    a, b = (censored(rng.exponential(scale, 400), 2) for scale in (1, 1.15))
    expected = stats.logrank(for_scipy(a), for_scipy(b)).pvalue
    assert significance.log_rank(a, b).p == pytest.approx(expected, rel=0.1)


@settings(max_examples=25)
@given(*[st.lists(st.integers(-3, 3), min_size=2, max_size=6)] * 2)
def test_the_rank_sum_test_is_scipys_with_ties(a, b):
    expected = stats.mannwhitneyu(a, b, method=stats.PermutationMethod())
    a, b = np.array(a, float), np.array(b, float)
    assert significance.rank_sum(a, b).p == pytest.approx(expected.pvalue)
    assert improvement.probability_higher(a, b) * len(a) * len(b) == pytest.approx(
        expected.statistic
    )


@pytest.mark.parametrize("sizes", [(5, 100), (12, 12), (20, 20), (15, 200), (80, 80)])
@pytest.mark.parametrize("shift", [0.3, 1, 2])
def test_the_rank_sum_test_is_scipys_far_into_the_tail(sizes, shift):
    rng = np.random.default_rng(0)
    a, b = rng.normal(shift, size=sizes[0]), rng.normal(size=sizes[1])
    expected = stats.mannwhitneyu(a, b, method="exact").pvalue
    assert significance.rank_sum(a, b).p == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [((6, 20), (0, 20)), ((3, 5), (9, 500)), ((260, 500), (220, 500)), ((300, 300), (0, 900))],
)
def test_two_levels_of_score_give_fishers_tail(ours, theirs):
    scores = np.concatenate([np.arange(runs) < high for high, runs in (ours, theirs)]) * 1.0
    table = [[high, runs - high] for high, runs in (ours, theirs)]
    expected = stats.fisher_exact(table, alternative="greater").pvalue
    assert upper_tail(scores, np.arange(len(scores)) < ours[1]) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("sizes", "budget"), [((5, 5), 9), ((5, 100), 9), ((5, 100), 0.1)])
def test_equal_methods_differ_no_more_often_than_p_says(sizes, budget):
    rng = np.random.default_rng(0)
    pairs = ([censored(rng.exponential(size=n), budget) for n in sizes] for _ in range(600))
    p = np.array([significance.log_rank(a, b).p for a, b in pairs])
    for level in 0.05, 0.005:
        assert stats.binomtest((p < level).sum(), 600, level, "greater").pvalue > 0.01


def test_a_group_whose_runs_are_still_running_does_not_lose_by_that():
    rng = np.random.default_rng(0)
    lost = 0
    for _ in range(1000):
        finished = censored(rng.exponential(size=8), 9)
        running = censored(rng.exponential(size=60), rng.exponential(0.5, 60))
        outcome = significance.log_rank(finished, running, same_budgets=False)
        lost += outcome.favours_a and outcome.p < 0.05
    assert lost <= 33  # 25 are expected in this direction, give or take 5


@given(outcomes, outcomes)
def test_the_effect_counts_pairs_of_runs(a, b):
    def beats(x, y):
        return x[1] and (x[0] < y[0] or (x[0] == y[0] and not y[1]))

    scores = [1 if beats(x, y) else 0 if beats(y, x) else 0.5 for x in a for y in b]
    assert significance.probability_sooner(sample(a), sample(b)) == pytest.approx(np.mean(scores))


@given(outcomes)
def test_intervals_hold_their_estimates(pairs):
    runs = sample(pairs)
    curve, erts = estimates.SolutionCurve(runs), estimates.draw_erts(runs, 0)
    exact = stats.binomtest(len(runs.solutions), len(runs)).proportion_ci()
    found = estimates.success_interval(len(runs.solutions), 0, len(runs))
    assert found == pytest.approx(tuple(exact), abs=1e-9)
    for value, interval in [
        (runs.ert, erts and erts.interval()),
        (curve.median, curve.median_interval()),
    ]:
        assert interval is None or interval[0] <= value <= interval[1]


@pytest.mark.parametrize("runs", [5, 10, 20])
def test_intervals_cover_the_truth_with_few_runs(runs):
    rng, law = np.random.default_rng(0), stats.lognorm(1)
    true_iqm = law.expect(lb=law.ppf(0.25), ub=law.ppf(0.75), conditional=True)
    truths, covered = [law.mean(), law.median(), true_iqm], np.zeros(3)
    for seed in range(200):
        costs = rng.lognormal(size=runs)
        found = censored(costs, math.inf)
        intervals = [
            estimates.draw_erts(found, seed).interval(),
            estimates.SolutionCurve(found).median_interval(),
            estimates.interquartile_mean(costs)[1],
        ]
        covered += [low <= x <= high for x, (low, high) in zip(truths, intervals, strict=True)]
    assert covered.min() >= 184  # 190 are expected of an exact interval, give or take 3


@pytest.mark.parametrize("failing", [0.28, 1 / 3])
def test_ten_runs_give_an_iqm_an_interval_that_allows_for_failing_runs(failing):
    rng, truth = np.random.default_rng(0), 450 * (0.75 - failing) / 0.5
    scores = rng.normal(450 * (rng.random((1000, 10)) > failing), 5)
    _, low, high = estimates.interquartile_means(scores)
    assert np.mean((low <= truth) & (truth <= high)) > 0.94


@pytest.mark.parametrize("sign", [1, -1])
def test_an_iqms_interval_stops_at_a_limit_that_several_runs_reached(sign):
    _, interval = estimates.interquartile_mean(sign * np.array([20.0, 300, *[500] * 8]))
    assert max(sign * end for end in interval) == pytest.approx(500)


def test_with_many_runs_the_intervals_are_scipys_bootstrap():
    costs = np.random.default_rng(1).exponential(1000, 500)
    runs = censored(costs, 1500)
    options = {"method": "percentile", "n_resamples": 1000, "rng": 0}
    expected = stats.bootstrap(
        (runs.costs, runs.solved.astype(float)),
        lambda spent, solved, axis: spent.sum(axis) / solved.sum(axis),
        paired=True,
        **options,
    ).confidence_interval
    assert estimates.draw_erts(runs, 0).interval() == pytest.approx(tuple(expected), rel=0.02)
    iqm, interval = estimates.interquartile_mean(costs)
    expected = stats.bootstrap([costs], lambda x, axis: stats.trim_mean(x, 0.25, axis), **options)
    assert iqm == pytest.approx(stats.trim_mean(costs, 0.25))
    assert interval == pytest.approx(tuple(expected.confidence_interval), rel=0.02)


def test_one_lucky_run_says_little_about_the_ert():
    low, high = estimates.draw_erts(signed([50, *[-1000] * 9]), 0).interval()
    assert low < 2000 < 200_000 < high


def test_holm():
    raw = np.array([0.01, 0.04, 0.03, 0.005])
    assert significance.holm(raw, 4) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert significance.holm(raw[:1], 10) == pytest.approx([0.1])
