"""Curves of real runs, against what SQL or arithmetic says of their trials."""

import shutil
from itertools import product

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

import evodb
from evodb.analytics.compare import question, tables
from evodb.analytics.compare.tables import notes
from evodb.store import points
from tests.store.freeze import DATA
from tests.tampering import execute

BEST_WITHIN = """
select max(fitness) filter (spent <= {cost}) from (
    select *, sum({each}) over (partition by run order by trial) as spent from trials
) where run = {run}
"""


def best_within(run, cost, by="evaluations"):
    each = "steps" if by == "steps" else 1
    return evodb.sql(BEST_WITHIN.format(run=run, cost=cost, each=each)).fetchall()[0][0]


def at(curve, cost):
    return curve.iqm[curve.costs.index(cost)]


@pytest.mark.parametrize(("by", "cost"), [("evaluations", 137), ("steps", 2345)])
def test_the_score_is_the_best_trial_within_the_cost_across_restarts(db, by, cost):
    for seed in range(4):
        evodb.run("cne", seed=seed, budget=200, keep_going=True, settings={"algo.restart": 40})
    assert all(run.restarts for run in evodb.runs())
    result = evodb.compare(by=by, at=cost)
    expected = [best_within(run, cost, by) for run in range(1, 5)]
    assert result.groups[0].score.values == expected
    assert at(result.curves[0], cost) == pytest.approx(stats.trim_mean(expected, 0.25))


def test_a_curve_in_seconds_ends_with_the_runs_best(db):
    run = evodb.run("cne", seed=0, budget=200, keep_going=True)
    (curve,) = evodb.compare(by="seconds").curves
    assert (curve.costs[-1], curve.iqm[-1]) == (run.seconds, run.best_fitness)
    assert curve.iqm == sorted(curve.iqm)


def test_a_named_fork_has_a_curve_of_its_own_which_a_changed_task_starts_afresh(db):
    evodb.run("cne", seed=0, budget=200, keep_going=True)
    inherited = evodb.generations(1)[1].evaluations
    same = evodb.fork(1, 1, seed=5)
    changed = evodb.fork(1, 1, settings={"task.steps": 20, "task.screen": 20})
    assert len(evodb.compare().curves) == 1
    result = evodb.compare([1, 2, 3])
    parent, of_same, of_changed = result.curves
    assert [group.run_ids for group in result.groups] == [[1]]
    assert (of_same.iqm[0], of_same.iqm[-1]) == (parent.iqm[0], same.best_fitness)
    assert (of_changed.costs[0], max(of_changed.iqm)) == (inherited + 1, changed.best_fitness)
    assert of_changed.task_label != parent.task_label


def test_losses_and_minimised_objectives_keep_the_users_sign(db):
    goals = {"objectives": {"error": "min", "size": "min"}}
    for algo, floor in ("good", 0), ("poor", 10):
        for seed in range(10):
            with evodb.Recorder(algo, "t", seed=seed, **goals) as recorder:
                for loss in 50, floor + seed % 5, 70:
                    recorder.tell([[0.0], [0.0]], [[loss, floor + 1], [99, floor + 3]])
    result = evodb.compare()
    assert (result.scorings[0].name, result.groups[0].score.iqm) == ("best loss so far", 2)
    assert result.pairs[0].verdict == "good has the lower loss at 6 evaluations"
    curve = result.curves[1]
    assert (curve.iqm, curve.low[-1] < 12 < curve.high[-1]) == ([50, 50, 12, 12, 12, 12], True)
    by_size = evodb.compare(metric="size")
    assert [group.score.iqm for group in by_size.groups] == [2, 12]
    assert by_size.pairs[0].verdict == "good has the lower mean size at 6 evaluations"


def test_a_verdict_says_where_solutions_stand_in_for_the_values_at_its_cost(db):
    for seed in range(5):
        with evodb.Recorder("wild", "t", seed=seed, threshold=9) as recorder:
            recorder.tell([[0.0], [8.0]], [9, -99])
        with evodb.Recorder("calm", "t", seed=seed, threshold=9) as recorder:
            for _ in range(2):
                recorder.tell([[0.0], [1.0]], [5, 5])
    (by_mean,), (by_spread,) = (
        evodb.compare(metric=m).pairs for m in ("mean_fitness", "diversity")
    )
    assert (
        by_mean.verdict == "wild solves more often or has the higher mean fitness at 4 evaluations"
    )
    assert by_spread.verdict.endswith("diversity at 4 evaluations or an earlier solution")


@pytest.mark.parametrize("algo", ["auto", "neat"])
def test_a_mean_is_that_of_the_latest_generation_with_whole_episodes(db, algo):
    evodb.run(algo, "pendulum", seed=1, budget=3000)
    query = """select max(trial), avg(fitness) filter (horizon is null and not test) as mean
               from trials group by generation having mean is not null order by generation"""
    ends, means = np.array(evodb.sql(query).fetchall()[:-1]).T  # the last one didn't close
    (curve,) = evodb.compare(metric="mean_fitness").curves
    assert curve.costs[0] == ends[0] > evodb.generations(1)[0].evaluations
    assert curve.iqm == pytest.approx(means[ends.searchsorted(curve.costs, "right") - 1])
    assert evodb.compare(metric="mean_fitness", at=ends[0] - 1).groups[0].score is None


def test_a_learners_episodes_count_in_the_mean_if_they_ended_by_themselves(db):
    evodb.run("q-learning", "single-pole", seed=0, budget=5)
    (curve,) = evodb.compare().curves
    for generation in evodb.generations(1)[:2]:
        assert at(curve, generation.evaluations) == generation.mean_fitness


def test_metrics_of_trials_and_generations_even_if_logged_after_their_commit(db, monkeypatch):
    monkeypatch.setattr("evodb.recorders.open_run.COMMIT_SECONDS", 0)
    with evodb.Recorder("es", "t") as recorder:
        for number in range(3):
            depths = {"depth": [number, number + 2, np.nan]}
            recorder.tell(np.zeros((3, 1)), [0, 1, 2], steps=10, metrics=depths)
            recorder.log(sigma=[0.5, np.nan, 0.125][number])
    assert execute(db, "select count(*) from events where kind = 'trials'") == [(3,)]
    depth, sigma = (evodb.compare(by="steps", metric=m).curves[0] for m in ("depth", "sigma"))
    assert [at(depth, cost) for cost in (30, 59, 61, 90)] == [1, 1, 2, 3]
    assert [at(sigma, cost) for cost in (30, 61, 90)] == [0.5, 0.5, 0.125]


def test_a_long_series_stays_small_and_is_exact_at_round_costs_however_it_was_batched():
    rows = np.arange(1.0, 200_001)[:, np.newaxis].repeat(4, axis=1)
    whole, pieces = points.extended(b"", rows), b""
    for part in np.array_split(rows, 777):
        pieces = points.extended(pieces, part)
    kept = points.unpack(whole)[:, 0]
    assert (pieces == whole, len(kept) < 800) == (True, True)
    assert {*range(1, 257), 1300, 47_000, 190_000, 200_000} <= set(kept)
    assert (kept[257:] / kept[256:-1]).max() <= 1.025


def test_an_old_file_gives_the_curves_of_its_merged_copy_and_says_what_they_are(db, tmp_path):
    shutil.copy(DATA / "format-0003.sqlite", db)
    before, copy = db.read_bytes(), tmp_path / "copy.sqlite"
    evodb.merge(db, db=copy)
    for options in {}, {"by": "steps", "metric": "mean_fitness"}, {"metric": "depth"}:
        merged = evodb.compare(db=copy, **options)
        assert evodb.compare(**options) == replace(merged, scanned=len(evodb.runs()))
    assert db.read_bytes() == before
    old = evodb.compare(task="snake")
    ends = {curve.run_ids[0]: curve.iqm[-1] for curve in old.curves}
    assert ends == {run: evodb.show(run).validated_fitness for run in old.scorings[0].unscored}
    assert "somewhat too high" in " ".join(notes(old))
    runs = evodb.runs()
    for run in ends:
        evodb.score(run)
    assert (evodb.compare(task="snake").scorings[0].kind, evodb.runs()) == ("fresh", runs)
    assert evodb.check().problems == []


@pytest.mark.parametrize("state", ["x'c1'", "(select state from curves where run = 2)"])
def test_check_finds_and_repairs_wrong_curves_and_delete_takes_them(db, state):
    for seed in range(2):
        evodb.run("cne", seed=seed, budget=60)
    right = evodb.compare()
    execute(db, f"update curves set state = {state} where run = 1")
    assert not evodb.check().ok
    assert (evodb.check(repair=True).repaired, evodb.compare()) == ([1], right)
    evodb.delete(1)
    assert execute(db, "select run from curves") == [(2,)]


def test_many_old_runs_are_scanned_only_where_solutions_leave_a_question(db, cli, monkeypatch):
    for algo, seed in product(("a", "b"), range(5)):
        with evodb.Recorder(algo, "toy", seed=seed, threshold=1) as recorder:
            fitness = [0] * (seed if algo == "a" else seed + 10) + [1]
            recorder.tell([[0.0]] * len(fitness), fitness)
    stored = evodb.compare()
    execute(db, "delete from curves")
    for module in question, tables:
        monkeypatch.setattr(module, "SLOW_TO_SCAN", 10)
    with monkeypatch.context() as patch:
        patch.delattr(question, "read_curves")
        quick, printed = evodb.compare(), cli("compare")
        assert cli("compare", "--format", "csv").code == 0
    assert (quick.pairs, quick.curves) == (stored.pairs, [])
    assert "a solves sooner" in printed.out
    assert "only with --only or --plot" in printed.err
    assert evodb.compare(curves=True) == replace(stored, scanned=10)
    assert evodb.compare(at=5).curves
    assert cli("compare", "--only", "curves").code == 0
    with evodb.Recorder("a", "never solved") as recorder:
        recorder.tell([[0.0]], [0])
    assert evodb.compare().curves


def test_a_second_p_for_two_groups_and_solutions_after_the_cost_are_pointed_out(db, cli):
    for rate, seed in product((1, 2), range(5)):
        with evodb.Recorder("es", "toy", seed=seed, threshold=9, settings={"rate": rate}) as loop:
            loop.tell([[0.0]] * 2, [rate, 9])
    early = cli("compare", "--at", 1)
    assert "go by their pair's p" in early.err
    assert "also counts solutions after 1 evaluation" in early.err
    assert "also counts" not in cli("compare", "--at", 2).err
