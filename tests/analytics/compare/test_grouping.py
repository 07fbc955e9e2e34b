import math
import random

import msgspec
import pytest
from msgspec.structs import replace

from evodb.analytics.compare.analysis import compare_runs
from evodb.analytics.compare.pairs import MAX_GROUPS_IN_ALL_PAIRS
from evodb.analytics.compare.tables import notes, pair_table
from tests.analytics.compare.samples import summaries, summary


def test_many_slow_solutions_against_fewer_quick_ones():
    slow = summaries("slow", [*range(300, 1000, 47), *[None] * 5])
    quick = summaries("quick", [*range(50, 380, 30), *[None] * 9])
    result = compare_runs(slow + quick)
    assert {g.algo: (g.solved, g.runs) for g in result.groups} == {
        "slow": (15, 20),
        "quick": (11, 20),
    }
    assert {g.algo: g.ert for g in result.groups}["quick"] == (11 * 200 + 9000) / 11
    (pair,) = result.pairs
    assert (pair.better, pair.verdict) == (None, "no detectable difference")


def test_a_clear_difference_is_named():
    runs = summaries("bad", [900, 950, *[None] * 8]) + summaries("good", range(100, 200, 10))
    (pair,) = compare_runs(runs).pairs
    assert (pair.a, pair.better, pair.verdict) == ("good", "good", "good solves sooner")
    assert pair.effect == 1
    assert pair.p < 0.001
    assert pair.ert_ratio == pytest.approx(4925 / 145)


def test_a_verdict_admits_that_the_ert_disagrees():
    risky = summaries("risky", [*range(10, 39), None], spent=10**6)
    (pair,) = compare_runs(risky + summaries("steady", range(500, 530), spent=10**6)).pairs
    assert pair.verdict == "risky solves sooner, but steady has the lower ERT"


def test_three_runs_each_settle_nothing():
    (pair,) = compare_runs(summaries("a", [1, 2, 3]) + summaries("b", [7, 8, 9])).pairs
    assert pair.better is None
    assert pair.verdict.startswith("too few runs")


def test_equal_methods_are_seldom_told_apart():
    rng, alarms = random.Random(0), 0
    for _ in range(30):
        costs = [[int(rng.expovariate(1 / 600)) + 1 for _ in range(20)] for _ in range(6)]
        runs = [
            summary(cost if cost < 1000 else None, algo=str(algo))
            for algo, each in enumerate(costs)
            for cost in each
        ]
        alarms += any(pair.better for pair in compare_runs(runs).pairs)
    assert alarms <= 4  # 15 uncorrected tests would raise about 11


def test_a_repeated_run_counts_once_as_its_longest():
    short, long = summary(spent=100, seed=7), summary(400, seed=7)
    twin = summary(400, seed=7)
    result = compare_runs([short, long, twin])
    assert result.groups[0].run_ids == [long.run]
    assert result.set_aside[0].runs == [short.run, twin.run]


@pytest.mark.parametrize(
    ("change", "labels", "pairs"),
    [
        ({"settings": {"hidden": 3}}, {"a hidden=5", "a hidden=3"}, 1),
        ({"algo_version": 2}, {"a version=1", "a version=2"}, 1),
        ({"external": True}, {"a external=false", "a external=true"}, 1),
        ({"task": "u"}, {"a on t", "a on u"}, 0),
        ({"rig": {"poles": 1}}, {"a on t poles=2", "a on t poles=1"}, 0),
        ({"task_version": 2}, {"a on t version=1", "a on t version=2"}, 0),
    ],
)
def test_different_configurations_are_never_pooled(change, labels, pairs):
    usual = {"seed": 0, "settings": {"hidden": 5, "same": 1}, "rig": {"poles": 2}}
    if "settings" in change:
        change = {"settings": usual["settings"] | change["settings"]}
    result = compare_runs([summary(10, **usual), summary(20, **usual | change)])
    assert {group.label for group in result.groups} == labels
    assert len(result.pairs) == pairs


def test_labels_stay_short_and_distinct():
    runs = [summary(1, settings={"file": "x" * 200 + end}) for end in "12"]
    runs += [summary(1, algo="b", settings={"rate": rate}) for rate in (0.1000001, 0.1000002)]
    labels = [group.label for group in compare_runs(runs).groups]
    assert len(set(labels)) == 4
    assert max(map(len, labels)) < 70


def test_forks_and_empty_runs_are_set_aside_and_unfinished_runs_censored():
    fork, empty = summary(5, forked_from="x"), summary(spent=0, status="running")
    unfinished = [summary(spent=50, status=s) for s in ("running", "interrupted", "failed")]
    result = compare_runs([summary(100), fork, empty, *unfinished])
    (group,) = result.groups
    assert (group.runs, group.unfinished, group.ert, group.median) == (4, 3, 250, 100)
    assert sorted(each.runs for each in result.set_aside) == [[fork.run], [empty.run]]
    assert "3 of 4 runs are running, interrupted or failed" in " ".join(notes(result))


@pytest.mark.parametrize(("by", "ert"), [("evaluations", 1100), ("steps", 11000), ("seconds", 11)])
def test_a_run_that_kept_going_costs_what_its_first_solution_did(by, ert):
    runs = summaries("a", [100, None], keep_going=True)
    assert compare_runs(runs, by).groups[0].ert == ert


def test_a_run_that_counted_no_steps_does_not_win_by_steps():
    blind = summary(10, algo="b", steps=0, solved_steps=0, external=True)
    result = compare_runs([summary(10), blind], "steps")
    assert [group.algo for group in result.groups] == ["a"]
    assert result.set_aside[0].runs == [blind.run]


def test_unseen_scores_give_the_interquartile_mean_of_like_runs():
    scores = [[-1000.0], [0.0], [1.0], [2.0], [2.0, 4.0], [4.0], [5.0], [6.0], [7.0], [1000.0]]
    runs = [summary(unseen={"starts": each}) for each in scores]
    runs.append(summary(spent=9000, unseen={"starts": [99.0]}))
    score = compare_runs(runs).groups[0].unseen["starts"]
    assert (score.iqm, score.runs) == (3.5, 10)
    assert score.interval[0] < 3.5 < score.interval[1]


def test_unseen_scores_decide_between_like_budgets_where_nothing_is_solved():
    def players(algo, lowest, **fields):
        return [summary(algo=algo, unseen={"games": [lowest + n]}, **fields) for n in range(8)]

    (pair,) = compare_runs(players("a", 0) + players("b", 7)).pairs
    assert (pair.a, pair.test, pair.verdict) == ("b", "rank-sum", "b scores higher on unseen games")
    (pair,) = compare_runs(players("a", 0) + players("b", 7, spent=9000)).pairs
    assert pair.verdict.endswith("come from different budgets or stopping rules")


@pytest.mark.parametrize("fate", [{"spent": 9000}, {"status": "failed", "unseen": {}}])
def test_extending_or_losing_its_worst_runs_gives_a_group_no_lead_on_unseen_scores(fate):
    runs = [summary(algo="a", unseen={"games": [float(n)]}) for n in range(21)]
    for n in range(21):
        fields = {"unseen": {"games": [float(n)]}} | (fate if n < 10 else {})
        runs.append(summary(algo="b", **fields))
    (pair,) = compare_runs(runs).pairs
    assert (pair.better, pair.verdict) == (
        None,
        "too few runs have a score on unseen games to tell",
    )


def stepping(algo, outcomes, limit, **fields):
    """Runs with a budget in steps alone. The unsolved ones pass it, each by another amount."""
    fields |= {"algo": algo, "budget": 10**9, "max_steps": limit}
    return [
        summary(outcome, spent=limit // 10 + n, unseen={"games": [float(n)]}, **fields)
        for n, outcome in enumerate(outcomes)
    ]


def test_equal_budgets_in_steps_are_equal_whatever_the_last_trial_took():
    ours = stepping("a", [10, 20, 30, 40, 50, 60, None], 10_000)
    theirs = stepping("b", [None] * 6 + [900], 10_000)
    result = compare_runs(ours + theirs, "steps")
    alike = summaries("a", [10, 20, 30, 40, 50, 60, None]) + summaries("b", [None] * 6 + [900])
    assert result.pairs[0].verdict == "a solves sooner"
    assert result.pairs[0].p == compare_runs(alike).pairs[0].p
    assert (result.groups[0].budgets, result.groups[0].limits) == (None, [{"steps": 10_000}])
    assert notes(result) == []
    assert "`--by steps`" in notes(compare_runs(ours + theirs))[0]


def test_different_budgets_in_steps_are_compared_as_far_as_both_go():
    ours = stepping("a", [None] * 6, 1_000)
    result = compare_runs(ours + stepping("b", range(200, 206), 10_000), "steps")
    assert "within the 1,000 steps that both had" in result.pairs[0].verdict
    assert "range from 1,000 to 10,000 steps" in notes(result)[0]
    mixed = compare_runs(ours + summaries("b", range(200, 206)), "steps")
    assert mixed.pairs[0].better is None
    assert "differ, from 1,000 evaluations to 1,000 steps" in notes(mixed)[0]


def test_a_solved_champion_counts_under_a_larger_budget_too():
    """As after a sweep with a larger budget, which extends only the unsolved runs."""
    runs = stepping("a", [10, 20, 30], 1_000) + stepping("a", [None, None], 2_000)
    assert compare_runs(runs, "steps").groups[0].unseen["games"].runs == 5


def test_figures_not_reached_are_infinite_and_null_in_json():
    result = compare_runs(summaries("a", [None] * 5) + summaries("b", [None] * 5))
    assert result.groups[0].ert == result.groups[0].median == math.inf
    plain = msgspec.json.decode(msgspec.json.encode(result))
    assert plain["groups"][0]["ert"] is plain["groups"][0]["median"] is None


def test_what_was_not_compared_gets_no_verdict():
    runs = [summary(algo="a", best_fitness=100 + n) for n in range(10)]
    runs += [summary(algo="b", best_fitness=n) for n in range(10)]
    result = compare_runs(runs)
    (pair,) = result.pairs
    assert pair.verdict == "not compared: neither solved the task, and there are no unseen scores"
    assert (pair.test, pair.p, pair.p_uncorrected, pair.effect, pair.better) == (None,) * 5
    assert pair_table(result.pairs, result.groups).rows == [["a", "b", "", "", pair.verdict]]


def test_groups_are_compared_only_as_far_as_both_were_watched():
    long = summaries("long", range(500, 510), spent=1000)
    (pair,) = compare_runs(long + summaries("short", [None] * 10, spent=100)).pairs
    assert pair.verdict.startswith(
        "not compared: neither solved the task within the 100 evaluations"
    )
    (pair,) = compare_runs(long + summaries("short", [*range(1, 9), None], spent=100)).pairs
    assert pair.verdict == "short solves sooner within 100 evaluations"


def test_a_small_budget_does_not_win_by_steps():
    """One method. A solving trial takes 100,000 steps, and any other takes 10."""

    def runs(algo, budget):
        for needed in range(10, 1000, 20):
            steps = 10 * needed + 100_000
            solved = {"solved_at": needed, "solved_steps": steps} if needed <= budget else {}
            yield summary(algo=algo, spent=budget, **solved)

    (pair,) = compare_runs([*runs("short", 300), *runs("long", 1000)], "steps").pairs
    assert pair.better is None


def test_too_little_data_is_not_called_no_difference():
    (pair,) = compare_runs(summaries("a", [5, 6, *[None] * 18]) + summaries("b", [None] * 20)).pairs
    assert pair.verdict == "too few solutions to tell"
    apart = [summary(100 * algo + n, algo=str(algo)) for algo in range(1, 7) for n in range(5)]
    assert {pair.verdict for pair in compare_runs(apart).pairs} == {
        "too few runs to tell among 15 pairs"
    }


def test_a_verdict_admits_that_the_curves_cross():
    gambler = summaries("gambler", [*range(1, 221), *[None] * 180])
    (pair,) = compare_runs(gambler + summaries("steady", range(300, 700))).pairs
    assert pair.verdict == "steady solves sooner in the long run, but gambler at first"


def test_unseen_scores_at_the_floor_tie():
    runs = [summary(algo="a", unseen={"games": [max(n - 13, 0)]}) for n in range(20)]
    runs += [summary(algo="b", unseen={"games": [0]}) for _ in range(20)]
    (pair,) = compare_runs(runs).pairs
    assert pair.p == pytest.approx(2 * math.comb(20, 6) / math.comb(40, 6))
    assert pair.verdict == "a scores higher on unseen games"


def test_one_solution_does_not_hide_the_unseen_scores():
    runs = [summary(None if n else 5, algo="a", unseen={"games": [n]}) for n in range(8)]
    runs += [summary(algo="b", unseen={"games": [n + 10]}) for n in range(8)]
    assert compare_runs(runs).pairs[0].verdict == "b scores higher on unseen games"


def test_invalid_unseen_episodes_do_not_flatter_a_champion():
    runs = [summary(algo="broken", unseen={"games": [99.0 + n, None]}) for n in range(6)]
    runs += [summary(algo="sound", unseen={"games": [n, n]}) for n in range(6)]
    result = compare_runs(runs)
    assert [group.unseen["games"].iqm for group in result.groups] == [2.5, -math.inf]
    assert result.pairs[0].better == "sound"
    assert "6 of 6 champions had an invalid return" in notes(result)[0]


def test_unfinished_runs_leave_the_success_rate_open():
    (group,) = compare_runs(summaries("a", [None] * 10, status="running")).groups
    assert group.success_interval == (0, 1)


def test_runs_of_other_programs_count_unless_they_continue_one():
    unknown = [replace(summary(n, external=True), seed=None) for n in (5, 5, 7)]
    restored = summary(1, external=True)
    restored.config["run"] = {"continues": True}
    result = compare_runs([*unknown, summary(9, seed=0, external=True), restored])
    assert [group.runs for group in result.groups] == [4]
    assert f"run {restored.run}: a run restored from" in notes(result)[0]


def test_code_is_named_only_where_nothing_else_differs():
    runs = [summary(1, settings={"n": n}) for n in (1, 2, 2)]
    for run, code in zip(runs, ["aaaaaaaa", "bbbbbbbb"], strict=False):
        run.config["code"] = {"algo": code}
    labels = {group.label for group in compare_runs(runs).groups}
    assert labels == {"a n=1", "a n=2 code=bbbbbb", "a n=2 code=none"}


def test_a_missing_validation_share_is_labelled_0():
    result = compare_runs([summary(1), summary(1, rig={"validation_share": 0.1})])
    assert set(result.tasks()) == {"t validation_share=0", "t validation_share=0.1"}


def test_an_interval_depends_only_on_its_own_runs():
    runs = summaries("a", [*range(10, 400, 30), None])
    alone = compare_runs(runs).groups[0]
    beside = compare_runs([*summaries("0", [999, 998]), *reversed(runs)]).groups[0]
    assert alone.ert_interval == beside.ert_interval


def test_very_many_groups_are_tested_against_the_best_only():
    count = MAX_GROUPS_IN_ALL_PAIRS + 1
    result = compare_runs([summary(n + 1, settings={"n": n}) for n in range(count)])
    assert [pair.a for pair in result.pairs] == ["a n=0"] * (count - 1)
