"""Metrics from each source, on their way through SQL, merges, forks and exports."""

import math

import numpy as np
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evodb
from evodb.core.metrics import MAX_NAMES
from evodb.recorders import open_run
from tests.subprocesses import wait_until
from tests.tampering import execute

ALL = "select generation, trial, name, value from metrics order by all nulls first"


def rows(query, **options):
    return evodb.sql(query, **options).fetchall()


def test_metrics_of_trials_and_of_generations_are_one_relation(db, tmp_path):
    depth = np.array([3.0, 4.0])
    with evodb.Recorder("gp", "words", minimise=True) as recorder:
        recorder.tell(["a", "b"], [1, 2], metrics={" depth ": depth, "ok": [True, None]})
        recorder.log(sigma=0.3, metrics=np.float32(2))
        depth += 1
        recorder.tell(["c"], [1])
        recorder.tell(["d"], [1], metrics={"it's": math.inf})
    expected = [
        (0, None, "metrics", 2),
        (0, None, "sigma", 0.3),
        (0, 1, "depth", 3),
        (0, 1, "ok", 1),
        (0, 2, "depth", 4),
        (0, 2, "ok", None),
        (2, 4, "it's", None),
    ]
    evodb.merge([db], db=tmp_path / "merged.sqlite")
    assert rows(ALL) == rows(ALL, db=tmp_path / "merged.sqlite") == expected
    for condition in (
        "name = 'it''s'",
        "name in ('ok', 'sigma', 'x')",
        "name > 'n' or name = 'depth'",
    ):
        pushed = rows(ALL.replace("order", f"where {condition} order"))
        assert (
            pushed
            == rows(ALL.replace("order", f"where {condition.replace('name', 'trim(name)')} order"))
            != []
        )
    assert rows("select count(*) from metrics where name = 'ok' or run = 2") == [(2,)]
    evodb.export(1, "parquet", output=tmp_path / "tables")
    assert pyarrow.parquet.read_metadata(tmp_path / "tables/metrics.parquet").num_rows == 7
    assert evodb.metric_names(1) == ["depth", "it's", "metrics", "ok", "sigma"]


def test_a_log_describes_the_generation_on_whose_side_the_loop_first_put_it(db):
    recorder = evodb.Recorder("es", "bowl")
    for n in range(3):
        recorder.log(before=n)
        recorder.tell([[n]], [n])
        recorder.log(after=n)
    recorder.log(before=3)
    with pytest.warns(evodb.EvodbWarning, match="before was logged for a generation that never"):
        recorder.close()
    assert rows("select count(*), bool_and(value = generation) from metrics") == [(6, True)]


def test_a_name_that_precedes_its_generation_still_does_after_a_gap(db):
    with evodb.Recorder("es", "bowl") as recorder:
        for n in range(5):
            if n % 2 == 0:
                recorder.log(before=n)
            recorder.tell([[n]], [n])
    assert rows("select generation, value from metrics order by 1") == [(0, 0), (2, 2), (4, 4)]


def test_a_loop_that_keeps_logging_does_not_hold_back_its_state(db):
    def is_committed():
        recorder.log(loss=1.0)
        return recorder.state is not None

    with evodb.Recorder("es", "bowl") as recorder:
        recorder.tell([[1]], [1], state="first")
        wait_until(is_committed, seconds=30)
        assert evodb.show(1).evaluations == 1


@pytest.mark.parametrize(
    ("metrics", "cause"),
    [
        ({"size": [1]}, "'size' must be 2 numbers"),
        ({"a": [1, 2], "size": ["1", "2"]}, "'size' must be 2 numbers"),
        ({"size": [1, 2], " size": [1, 2]}, "'size' is given twice"),
        ({"a\nb": [1, 2]}, "printable"),
        ({7: [1, 2]}, "not 7"),
        ([{"size": 1}, {"size": 2}], "a dict from names"),
        ({f"m{n}": [1, 2] for n in range(MAX_NAMES + 1)}, f"no room for 'm{MAX_NAMES}'"),
    ],
)
def test_a_metric_that_cannot_be_stored_is_refused_by_name(db, metrics, cause):
    with evodb.Recorder("es", "bowl") as recorder:
        with pytest.raises(evodb.BadInput, match=cause):
            recorder.tell([[1], [2]], [1, 2], metrics=metrics)
        with pytest.raises(evodb.BadInput, match="'phase' must be a number"):
            recorder.log(phase="warm")
        recorder.tell([[1]], [1], metrics={"fine": [1]})
    assert (recorder.run.evaluations, rows(ALL)) == (1, [(0, 1, "fine", 1)])


named = st.dictionaries(st.sampled_from("abc"), st.floats())


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(["x", [1.0]]), named, named), min_size=1, max_size=5))
def test_the_digest_covers_metrics_and_ignores_where_the_commits_fell(db, monkeypatch, told):
    def record(seconds, told):
        monkeypatch.setattr(open_run, "COMMIT_SECONDS", seconds)
        with evodb.Recorder("a", "b") as recorder:
            for genome, of_trial, of_generation in told:
                recorder.tell([genome], [1], metrics=of_trial)
                recorder.log(**of_generation)
        assert evodb.check([recorder.run.run]).problems == []
        return recorder.run.digest

    (genome, of_trial, of_generation), *rest = told
    other = [(genome, {**of_trial, "d": 0}, of_generation), *rest]
    assert record(0, told) == record(100, told) != record(100, other)


def bowl(vector):
    return -np.square(vector).sum(), {"first": vector[0], "norm": np.linalg.norm(vector)}


bowl.parameters = [1.0, 2.0]


def test_a_functions_and_an_algorithms_metrics_resume_fork_and_replay(db):
    whole = evodb.run("pgpe", bowl, seed=1, budget=60, settings={"algo.pairs": 4})
    evodb.run("pgpe", bowl, seed=1, budget=22, settings={"algo.pairs": 4})
    assert evodb.resume(2, budget=60).digest == evodb.fork(1, 2).digest == whole.digest
    assert rows(ALL, runs=1) == rows(ALL, runs=2) == rows(ALL, runs=3)
    assert evodb.replay(3).identical and evodb.replay(3, trial=7).identical
    matching = """select count(*) from metrics join trials using (run, trial)
        where name = 'norm' and abs(value * value + fitness) < 1e-9"""
    assert rows(matching, runs=1) == [(60,)]
    sigmas = rows("select generation from metrics where name = 'sigma' order by 1", runs=1)
    assert [number for (number,) in sigmas] == list(range(whole.generations - 1))
    assert evodb.check().problems == []


def test_a_metric_that_never_repeats_neither_blocks_a_resume_nor_fails_a_replay(module, cli):
    source = """
        import time
        def score(network):
            return {"fitness": float(network([1.0])[0]), "clock": %s}
        score.inputs = score.outputs = 1
    """
    module("timed", source % "time.perf_counter()")
    assert cli("run", "--algo", "cne", "--task", "timed:score", "--budget", 30).code == 0
    assert [cli(*line).code for line in (["resume", 1, "--budget", 50], ["replay", 1])] == [0, 0]
    assert rows("select count(distinct value) from metrics") == [(50,)]
    module("timed", source % "'noon'")
    refused = cli("run", "--algo", "cne", "--task", "timed:score")
    assert (refused.code, "'clock' must be a number" in refused.err) == (2, True)


def test_a_damaged_metric_stops_only_the_queries_that_read_it(db, cli):
    with evodb.Recorder("a", "b") as recorder:
        recorder.tell([[1], [2]], [1, 2], metrics={"early": [3, 4], "late": [5, 6]})
    [(lists,)] = execute(db, "select lists from events where kind = 'trials'")
    execute(
        db, "update events set lists = ? where kind = 'trials'", lists[:-1] + bytes([lists[-1] ^ 1])
    )
    query = "select sum(value) as total from metrics where name = '{}'"
    assert cli("sql", query.format("early"), "--json").json == [{"total": 7}]
    for line in (["sql", query.format("late")], ["check"]):
        result = cli(*line)
        assert (result.code, "wrong checksum at trials 1 to 2" in result.err) == (1, True)
