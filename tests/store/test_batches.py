"""`check` and `merge` give the same answers in worker processes as in one."""

import pytest
from msgspec.structs import replace

import evodb
from evodb.store import batches
from evodb.store.database import Database
from tests.analytics.lineage.samples import short_run
from tests.tampering import execute, flip_a_bit


@pytest.fixture
def source(db, monkeypatch):
    """Seven runs. The events of run 4 are damaged, and the summary of run 6."""
    monkeypatch.setattr(batches, "_MOST_RUNS", 2)
    source = db.with_name("source.sqlite")
    for number in range(1, 7):
        with evodb.Recorder("mine", "toy", name=f"r{number}", tags="a", db=source) as recorder:
            recorder.tell([[number]], [number], state=number)
    short_run("sane", budget=200, db=source)
    flip_a_bit(source, 4, "trials")
    execute(source, "update runs set best_fitness = 99 where run = 6")
    return source


def test_a_batch_ends_at_its_size_or_its_number_of_runs(source, monkeypatch):
    with Database(source) as database:
        assert batches.batches_of(database, [7, 1, 2, 3, 5]) == [[7, 1], [2, 3], [5]]
        monkeypatch.setattr(batches, "BATCH_BYTES", 10_000)
        assert batches.batches_of(database, [7, 1, 2, 3, 5]) == [[7], [1, 2], [3, 5]]


def test_workers_find_each_fault(source, eager_workers):
    checked = evodb.check(db=source, repair=True)
    assert (checked.runs, checked.repaired) == (7, [6])
    assert checked.problems == ["Run 4 is damaged: wrong checksum at trials 1 to 1."]


def test_workers_merge_the_whole_runs_with_all_that_they_have(db, source, eager_workers):
    merged = evodb.merge(source)
    assert [each.run for each in merged] == [1, 2, 3, None, 4, 5, 6]
    assert "wrong checksum" in merged[3].problem
    assert evodb.check().ok
    assert evodb.show("r6").best_fitness == 6
    assert evodb.show("r5") == replace(evodb.show("r5", db=source), run=4)
    assert evodb.generations(6) == evodb.generations(7, db=source)
    count = "select count(*) from events"
    assert execute(db, count) == execute(source, f"{count} where run != 4")
