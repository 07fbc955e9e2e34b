import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

import evodb
from evodb.store import copying
from tests.analytics.lineage.by_hand import by_hand, small_family
from tests.analytics.lineage.samples import short_run
from tests.tampering import execute, flip_a_bit, forge


@pytest.fixture(params=[1, copying.PIECE_BYTES], ids=["in pieces", "at once"])
def other(request, db, monkeypatch):
    monkeypatch.setattr(copying, "PIECE_BYTES", request.param)
    return db.with_name("other.sqlite")


def outcomes(*sources):
    results = evodb.merge(sources)
    assert evodb.check().problems == []
    return [(result.outcome, result.run) for result in results]


def test_a_merged_run_is_the_same_run_and_a_repeat_adds_nothing(db, other):
    small_family(db)
    source = short_run("sane", budget=200, db=other, name="away")
    before = other.read_bytes()
    assert outcomes(other) == [("added", 2)]
    assert evodb.show("away") == replace(source, run=2)
    assert evodb.generations(2) == evodb.generations(1, db=other)
    assert evodb.replay(2).identical
    events = execute(db, "select count(*) from events")
    assert outcomes(other, other) == [("present", 2)]
    assert execute(db, "select count(*) from events") == events
    assert other.read_bytes() == before


def test_a_run_that_has_grown_is_brought_up_to_date(other):
    short_run("sane", budget=110, db=other)
    evodb.merge(other)
    old = shutil.copy(other, other.with_name("old.sqlite"))
    grown = evodb.resume(1, budget=250, db=other)
    assert outcomes(other) == [("updated", 1)]
    assert evodb.show(1) == grown
    assert outcomes(old, other) == [("present", 1)] * 2


def test_copies_that_were_resumed_apart_still_join(other):
    short_run("sane", budget=110, db=other)
    evodb.merge(other)
    evodb.resume(1, budget=175)
    for budget in (250, 300):
        grown = evodb.resume(1, budget=budget, db=other)
        assert outcomes(other) == [("updated", 1)]
        assert evodb.show(1) == grown
        assert outcomes(other) == [("present", 1)]
    assert evodb.resume(1, budget=350).digest == short_run("sane", budget=350).digest


@pytest.mark.parametrize("long_first", [True, False])
def test_a_two_way_merge_gives_both_the_longer_copy(db, other, long_first):
    short_run("sane", budget=30, db=other)
    evodb.merge(other)
    evodb.resume(1, budget=60)
    longer = evodb.resume(1, budget=700, db=other)
    pairs = [(other, db), (db, other)]
    for source, target in (pairs if long_first else pairs[::-1]) * 2:
        evodb.merge(source, db=target)
    assert evodb.runs() == evodb.runs(db=other) == [longer]
    assert evodb.generations(1) == evodb.generations(1, db=other)
    assert evodb.replay(1).identical


def test_a_live_source_gives_what_it_has_committed(other):
    with by_hand(other) as hand:
        hand.score(hand.form([hand.bear([1])]), 3)
        hand.commit()
        assert evodb.merge(other)[0].live
        assert (evodb.show(1).status, evodb.show(1).evaluations) == ("interrupted", 1)
    assert outcomes(other) == [("updated", 1)]
    assert evodb.show(1).status == "exhausted"


def test_copies_that_went_different_ways_are_both_kept(db, other):
    with by_hand(db, "twin", uid="same") as hand:
        hand.score(hand.form([hand.bear([1])]), 3)
    with by_hand(other, "twin", uid="same") as hand:
        hand.score(hand.form([hand.bear([1])]), 4)
        hand.score(1, 5)
        hand.commit()
        assert outcomes(other) == [("diverged", 2)]
        hand.score(1, 6)
    assert outcomes(other) == [("updated", 2)]
    assert outcomes(other) == [("present", 2)]
    assert [(run.name, run.best_fitness) for run in evodb.runs()] == [("twin", 3), ("twin-2", 6)]
    assert [each.outcome for each in evodb.merge(db, db=other)] == ["diverged", "present"]


def test_a_run_that_is_live_in_the_target_is_left_alone(db, other):
    with by_hand(other, uid="same") as hand:
        hand.bear([1])
    with by_hand(db, uid="same"):
        (result,) = evodb.merge(other)
    assert (result.outcome, "still running" in result.problem) == ("failed", True)


def test_a_name_that_is_taken_gets_a_number(db, other, cli):
    small_family(db, "[b]best\x07")
    small_family(other, "[b]best\x07")
    result = cli("merge", other)
    assert (result.code, result.out) == (0, "1 run: 1 added.\n")
    assert "run 2 is '[b]best\\x07-2'" in result.err
    assert outcomes(other) == [("present", 2)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda db: flip_a_bit(db, 1, "selections"),
        lambda db: forge(db, 1, "trials", "fitness", 99.0),
        lambda db: execute(db, "delete from events where run = 1 and kind = 'trials' and last = 6"),
    ],
)
def test_a_damaged_run_is_left_out_and_the_others_arrive(db, other, cli, damage):
    small_family(other, "bad")
    small_family(other, "good")
    damage(other)
    result = cli("merge", other)
    assert (result.code, f"Run 1 of {other} was not merged" in result.err) == (1, True)
    (arrived,) = evodb.runs()
    assert arrived.name == "good"
    for table in ("events", "generations"):
        assert execute(db, f"select distinct run from {table}") == [(arrived.run,)]


def test_bad_sources_are_refused_before_any_write(db, cli, tmp_path):
    good, text, cut = (tmp_path / name for name in ("good.sqlite", "notes.txt", "cut.sqlite"))
    small_family(good)
    text.write_text("These are notes, and long enough to be mistaken for a header. " * 5)
    for sources, message in [
        ([], "at least one"),
        ([good, tmp_path / "absent"], "no database at"),
        ([good, text], "isn't an SQLite file"),
        ([good, tmp_path], "is a folder"),
    ]:
        result = cli("merge", *sources)
        assert (result.code, message in result.err, db.exists()) == (2, True, False)
    cut.write_bytes(good.read_bytes()[:40_000])
    assert outcomes(cut, good) == [("failed", None), ("added", 1)]


def test_the_target_is_never_its_own_source(db, cli, tmp_path):
    small_family(db)
    small_family(tmp_path / "other.sqlite")
    (tmp_path / "link.sqlite").hardlink_to(db)
    result = cli("merge", tmp_path / "link.sqlite")
    assert (result.code, "into itself" in result.err) == (2, True)
    assert outcomes(*tmp_path.glob("*.sqlite")) == [("added", 2)]


def test_simultaneous_merges_add_each_run_once(other):
    for _ in range(3):
        small_family(other)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(evodb.merge, [other] * 4))
    assert [run.uid for run in evodb.runs()] == [run.uid for run in evodb.runs(db=other)]


def test_small_runs_share_transactions_and_keep_their_order_names_and_states(db, monkeypatch):
    other, commits = db.with_name("other.sqlite"), []
    evodb.Recorder("mine", "toy", name="run").close()
    for name in ("run", "run-2", "damaged", "a", "b", "c"):
        with evodb.Recorder("mine", "toy", name=name, tags=name, db=other) as recorder:
            recorder.tell([[1.0]], [1.0], state=name)
    flip_a_bit(other, 3, "trials")
    monkeypatch.setattr("evodb.store.batches._MOST_RUNS", 2)
    merged = evodb.merge(other, progress=lambda _: commits.append(len(evodb.runs())))
    assert [each.name for each in merged] == ["run-2", "run-2-2", None, "a", "b", "c"]
    assert commits == [3, 3, 3, 4, 6, 6]
    assert [run.tags for run in evodb.runs()[1:]] == [["run"], ["run-2"], ["a"], ["b"], ["c"]]
    with evodb.Recorder("mine", "toy", name="b", resume=True) as recorder:
        assert recorder.state == "b"
    assert evodb.check().problems == []
