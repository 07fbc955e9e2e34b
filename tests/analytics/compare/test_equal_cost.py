"""Verdicts on scores, the ranking and a grid's settings, against scipy and by simulation."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import stats

from evodb.analytics.compare import improvement
from evodb.analytics.compare.grouping import RunGroup
from evodb.analytics.compare.importance import grids_of
from evodb.analytics.compare.tables import figure, group_table, notes
from evodb.errors import BadInput
from tests.analytics.compare.samples import compared, scoring, summary


def test_scores_decide_where_nothing_is_solved_and_are_scipys():
    rng = np.random.default_rng(0)
    low, high = rng.normal(0, 1, 11), rng.normal(1.5, 1, 10)
    result = compared(scoring("low", low) + scoring("high", high))
    assert [group.score.iqm for group in result.groups] == pytest.approx(
        [stats.trim_mean(high, 0.25), stats.trim_mean(low, 0.25)]
    )
    (pair,) = result.pairs
    expected = stats.mannwhitneyu(high, low, method="exact")
    assert (pair.p, pair.effect) == pytest.approx((expected.pvalue, expected.statistic / 110))
    assert (pair.verdict, pair.cost) == ("high scores higher at 1,000 evaluations", 1000)
    ends = [(curve.low[-1], curve.iqm[-1], curve.high[-1]) for curve in result.curves]
    scores = [group.score for group in result.groups]
    np.testing.assert_allclose(ends, [(s.interval[0], s.iqm, s.interval[1]) for s in scores])


def test_with_many_runs_the_interval_of_an_improvement_is_the_bootstraps():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0.4, 2, 150), rng.normal(0, 1, 150)

    def share(a, b, axis):
        return stats.mannwhitneyu(a, b, axis=axis).statistic / 150**2

    expected = stats.bootstrap((a, b), share, n_resamples=1000, rng=rng, method="percentile")
    assert improvement.pair_interval(a, b) == pytest.approx(expected.confidence_interval, abs=0.01)


def test_equal_methods_seldom_get_a_verdict():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(150):
        runs = [run for algo in "abc" for run in scoring(algo, rng.lognormal(0, 2, 9).round())]
        alarms += any(pair.better for pair in compared(runs, at=1000).pairs)
    assert alarms <= 11  # 5% is 7.5, and three uncorrected tests would raise about 18


def test_the_default_cost_is_the_largest_that_all_reached_but_for_solved_runs():
    runs = [summary(40, best_fitness=9.0), *scoring("a", [1], spent=300), *scoring("b", [1])]
    result = compared(runs)
    assert (result.scorings[0].cost, result.scorings[0].cut_by) == (300, runs[1].run)
    assert {group.algo: group.score.values for group in result.groups} == {
        "a": [9, 1],
        "b": [-math.inf],
    }


def test_runs_that_stopped_at_their_solution_lose_to_none_that_went_on():
    stopped = [summary(10 + n, algo="stopped", best_fitness=5.0) for n in range(8)]
    went_on = [summary(500, algo="on", best_fitness=9.0 + n, keep_going=True) for n in range(8)]
    result = compared(stopped + went_on, at=1000)
    assert result.pairs[0].verdict == "no detectable difference at 1,000 evaluations"
    assert "8 runs stopped at a solution" in notes(result)[0]


def test_scores_get_the_digits_that_tell_them_apart():
    result = compared(scoring("a", [-922.1]) + scoring("b", [-922.4]))
    table = group_table(result.groups, result.scorings[0])
    assert [row[-1] for row in table.rows] == ["-922.1", "-922.4"]
    result = compared(scoring("a", np.linspace(0.9991, 0.9994, 12)))
    cell = group_table(result.groups, result.scorings[0]).rows[0][-1]
    middle, low, high = (float(word.strip("[,]")) for word in cell.split())
    assert low < middle < high
    assert figure(-3e200) == "-3e+200"


def test_a_budget_that_every_solution_fitted_is_a_cost_that_was_reached():
    runs = [summary(10, best_fitness=5.0)]
    assert compared(runs, at=1000).groups[0].score.iqm == 5
    with pytest.raises(BadInput, match="No run reached 1,001 evaluations"):
        compared(runs, at=1001)


def test_runs_that_ended_early_cannot_flatter_their_group():
    steady = scoring("steady", range(10, 20))
    survivors = scoring("risky", range(30, 35)) + scoring("risky", range(5), spent=100)
    result = compared(steady + survivors, at=1000)
    assert (result.groups[0].score.runs, result.pairs[0].better) == (5, None)
    assert result.pairs[0].verdict == "too few runs have a score at 1,000 evaluations to tell"
    lucky = [summary(10, algo="risky", best_fitness=99.0, spent=100) for _ in range(5)]
    (pair,) = compared(steady + lucky + survivors[5:], at=1000).pairs
    assert pair.verdict == "not compared: risky has no score at 1,000 evaluations"


def test_the_ranking_is_the_mean_probability_of_improvement_whatever_the_scales():
    rng = np.random.default_rng(0)
    scores = {
        (task, algo): scale * rng.normal(shift, 1, size)
        for task, scale in {"t": 1, "u": 1e6}.items()
        for algo, shift, size in [("a", 0, 5), ("b", 1, 12), ("c", 3, 7)]
    }
    runs = [run for (task, algo), each in scores.items() for run in scoring(algo, each, task=task)]
    result = compared(runs + scoring("d", range(5)) + scoring("a", range(5), task="v"))

    def wins(task, algo, other):
        ours, theirs = scores[task, algo], scores[task, other]
        return stats.mannwhitneyu(ours, theirs).statistic / len(ours) / len(theirs)

    standings = result.ranking.standings
    assert (result.ranking.tasks, [each.method for each in standings]) == (["t", "u"], list("cba"))
    for each in standings:
        rivals = product("tu", set("abc") - {each.method})
        expected = np.mean([wins(task, each.method, other) for task, other in rivals])
        assert each.probability == pytest.approx(expected)
    assert sum(each.mean_rank for each in standings) == pytest.approx(1 + 2 + 3)
    assert "leaves out 2 of 8 groups" in notes(result)[-1]


def test_in_the_ranking_the_sooner_solution_wins_unless_a_cost_is_given():
    runs = [
        summary(cost + n, algo=algo, task=task, best_fitness=1.0)
        for task, n, (algo, cost) in product("tu", range(5), {"quick": 10, "slow": 50}.items())
    ]
    assert [each.mean_rank for each in compared(runs).ranking.standings] == pytest.approx([1, 2])
    tied = compared(runs, at=1000).ranking.standings
    assert [each.mean_rank for each in tied] == pytest.approx([1.5, 1.5])


@pytest.mark.parametrize("tasks", [1, 3])
def test_the_intervals_of_improvement_cover_the_truth_for_an_erratic_method(tasks):
    rng, covered = np.random.default_rng(0), 0
    truth = stats.norm.cdf(2 / math.hypot(4, 1))
    for _ in range(150):
        samples = [[rng.normal(2, 4, 6), rng.normal(0, 1, 6)] for _ in range(tasks)]
        if tasks == 1:
            low, high = improvement.pair_interval(*samples[0])
        else:
            low, high = improvement.mean_probabilities(samples)[0][1]
        covered += low <= truth <= high
    assert covered >= 138


def grid(cells):
    groups = [
        (RunGroup([summary(settings=dict(settings))], "t", str(settings), str(settings)), scores)
        for settings, scores in cells
    ]
    return grids_of(groups)


def test_a_grid_of_one_setting_is_scipys_analysis_of_variance_of_the_ranks():
    rng = np.random.default_rng(0)
    samples = [rng.normal(mean, 1, size) for mean, size in [(0, 6), (2, 9), (1, 14)]]
    [found] = grid([({"rate": n}, each) for n, each in enumerate(samples)])
    ranks = np.split(stats.rankdata(np.concatenate(samples)), [6, 15])
    (rate,) = found.settings
    assert rate.p == pytest.approx(stats.f_oneway(*ranks).pvalue)
    assert [each.value for each in rate.values] == [1, 2, 0]
    assert rate.values[0].probability == pytest.approx((ranks[1].mean() - 0.5) / 29)


def test_a_grid_worked_by_hand():
    """Ranks 1 to 8. Their sums of squares are 32 for a, 8 for b, and 2 within the cells."""
    cells = [
        ({"a": a, "twice_a": 2 * a, "b": b, "same": 0}, np.array([0, 1.0]) + 4 * a + 2 * b)
        for a, b in product((0, 1), repeat=2)
    ]
    defaults = ({"a": 7, "twice_a": 14, "b": 0, "same": 0}, np.array([99.0, 98.0]))
    [found] = grid([*cells, defaults])
    a, b = found.settings
    assert (a.name, a.tied_to, b.name, len(found.groups)) == ("a", ["twice_a"], "b", 4)
    total = (32 + 8 - 3 * 0.5) / 8 + 0.5
    assert (a.share, b.share, found.seeds) == pytest.approx(
        np.array([31.5 / 8, 7.5 / 8, 0.5]) / total
    )
    assert (a.p, b.p) == pytest.approx((2 * stats.f.sf(64, 1, 4), stats.f.sf(16, 1, 4)))


def test_a_settings_interval_covers_the_truth_and_an_idle_one_seldom_seems_to_matter():
    rng = np.random.default_rng(0)

    def shares(seeds):
        cells = [
            ({"a": a, "idle": idle}, np.exp(rng.normal(0.7 * a, 1, seeds)))
            for a, idle in product(range(3), range(2))
        ]
        return {setting.name: setting for setting in grid(cells)[0].settings}

    truth = shares(20_000)["a"].share
    found = [shares(5) for _ in range(200)]
    assert sum(each["a"].interval[0] <= truth <= each["a"].interval[1] for each in found) >= 184
    assert sum(each["idle"].p < 0.05 for each in found) <= 14


def test_a_short_run_that_limits_the_ranking_and_a_grid_is_named():
    runs = [
        summary(size * 100 + seed, task=task, settings={"size": size}, best_fitness=1.0)
        for task, size, seed in product("tu", (1, 2), range(6))
    ]
    assert not any("nothing after" in note for note in notes(compared(runs)))
    short = summary(settings={"size": 1}, spent=30, best_fitness=0.0, status="failed")
    result = compared([*runs, short])
    assert not result.scoring_of("t").decides
    assert notes(result)[-1].startswith(
        "On t, nothing after 30 evaluations counts in the ranking or the table of settings, "
        f"because run {short.run} ended"
    )


def test_runs_that_all_tie_or_have_one_seed_make_no_grid():
    assert grid([({"a": a}, np.ones(5)) for a in range(3)]) == []
    assert grid([({"a": a}, np.array([a], float)) for a in range(9)]) == []
