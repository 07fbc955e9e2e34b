"""Tags, notes and names."""

import itertools
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evodb
from evodb.core.names import MAX_TAGS
from tests.store.freeze import DATA

HOSTILE = "=1'; [red]\x1b[31m"


def recorded(name=None, seed=None, db=None):
    with evodb.Recorder("a", "b", name=name, seed=seed, db=db) as recorder:
        recorder.tell([[1]], [1])
    return recorder.run


def test_tags_filter_runs_compare_and_sql_and_change_no_digest(cli):
    before = [recorded(seed=seed).digest for seed in range(3)]
    for line in [
        ("tag", 1, " Paper  v2\r\n", HOSTILE),
        ("tag", 2, "paper V2"),
        ("tag", 1, "PAPER v2"),
    ]:
        assert cli(*line).code == 0
    assert evodb.show(1).tags == [HOSTILE, "Paper v2"]
    assert [run["run"] for run in cli("runs", "--tag", "paper v2", "--json").json] == [1, 2]
    assert cli("compare", "--tag", "paper v2", "--json").json["groups"][0]["run_ids"] == [1, 2]
    both = "--tag", "paper v2", "--tag", HOSTILE
    assert cli("sql", "select run from trials", *both, "--json").json == [{"run": 1}]
    assert evodb.sql("select run from runs where ? in tags", [HOSTILE]).fetchall() == [(1,)]
    assert "\x1b" not in cli("runs").out + cli("show", 1).out
    assert cli("tag", 1, "--remove", "paper v2", "--json").json["tags"] == [HOSTILE]
    assert ([run.digest for run in evodb.runs()], evodb.check().problems) == (before, [])


def test_a_live_run_can_be_tagged_noted_and_renamed(cli):
    with evodb.Recorder("a", "b", name="old", tags=["first"]) as recorder:
        recorder.tell([[1]], [1])
        for line in [("note", "old", "one\r\ntwo"), ("note", 1, "3", "4"), ("rename", 1, " new ")]:
            assert cli(*line).code == 0
        recorder.tell([[2]], [2])
    run = evodb.show("new")
    assert (run.tags, run.notes, run.evaluations) == (["first"], ["one\ntwo", "3 4"], 2)
    assert cli("note", 1, "--remove", 1, "--json").json["notes"] == ["3 4"]
    assert (recorded("old").name, evodb.check().problems) == ("old", [])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (["tag", 1], "at least one"),
        (["tag", 1, "fine", " "], "1 to 100"),
        (["tag", 1, "--remove", "papr"], "Did you mean paper?"),
        (["tag", 1, *range(MAX_TAGS)], "at most 100 tags"),
        (["note", 1, "x" * 10_001], "10,000"),
        (["note", 1, "--remove", 1], "0 notes"),
        (["note", 1], "either"),
        (["rename", 1, "taken"], "Run 2 already"),
        (["rename", 1, "7"], "id"),
        (["sql", "from runs", "--tag", "papr"], "Did you mean paper?"),
        (["compare", "--tag", "none"], "'none' among its tags"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(cli, line, cause):
    recorded(), recorded("taken")
    before = evodb.tag(1, "paper")
    result = cli(*line)
    assert (result.code, cause in result.err, evodb.show(1)) == (2, True, before), result.err


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.integers(0, 2),
            st.sampled_from(["tag", "untag", "note", "name", "merge"]),
            st.sampled_from("ab"),
        ),
        max_size=10,
    )
)
def test_merges_end_in_the_latest_changes_whatever_their_order(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("copies")
    dbs = [folder / f"{n}.sqlite" for n in range(3)]
    recorded(db=dbs[0])
    for db in dbs[1:]:
        shutil.copy(dbs[0], db)
    name, tags, notes = None, set(), []
    for place, action, text in steps:
        db = dbs[place]
        if action == "merge":
            evodb.merge([dbs[place - 1]], db=db)
        elif action == "name":
            name = evodb.rename(1, text, db=db).name
        elif action == "note":
            notes.append(evodb.note(1, f"{text}{len(notes)}", db=db).notes[-1])
        elif action == "tag" or text in evodb.show(1, db=db).tags:
            evodb.tag(1, text, remove=action == "untag", db=db)
            tags = tags | {text} if action == "tag" else tags - {text}
    for source, target in itertools.permutations(dbs, 2):
        evodb.merge([source], db=target)
    for db in dbs:
        [run] = evodb.runs(db=db)
        assert (run.name, run.tags, run.notes) == (name, sorted(tags), notes)
        assert evodb.check(db=db).problems == []


def test_annotations_survive_a_longer_copy_and_names_can_trade_places(db, tmp_path):
    other = tmp_path / "other.sqlite"
    evodb.run("sane", seed=1, budget=20, name="a")
    recorded("b")
    evodb.backup(other)
    evodb.resume("a", budget=25)
    evodb.tag("a", "mine")
    evodb.resume("a", budget=60, db=other)
    for old, new in ("ac", "ba", "cb"):
        evodb.rename(old, new, db=other)
    assert [each.outcome for each in evodb.merge([other])] == ["updated", "updated"]
    assert [(r.name, r.tags, r.evaluations) for r in evodb.runs()] == [
        ("b", ["mine"], 60),
        ("a", [], 1),
    ]
    assert [each.outcome for each in evodb.merge([other])] == ["present", "present"]
    assert (evodb.fork(1, 0, budget=70).tags, evodb.check().problems) == ([], [])


def test_a_restore_keeps_the_notes_that_the_backup_lacks(db, tmp_path):
    recorded()
    evodb.backup(tmp_path / "backup.sqlite")
    evodb.note(1, "A week of thought.")
    previous = evodb.restore(tmp_path / "backup.sqlite").previous
    assert (evodb.show(1).notes, evodb.show(1, db=previous).notes) == ([], ["A week of thought."])


def test_a_damaged_summary_of_them_is_found_and_repaired(db):
    recorded("first")
    expected = evodb.tag(1, "kept")
    for damage in ("tags = '[\"lost\"]'", "notes = '{'", "name = 'other'"):
        with closing(sqlite3.connect(db)) as connection, connection:
            connection.execute(f"update runs set {damage}")
        assert not evodb.check().ok
        assert (evodb.check(repair=True).repaired, evodb.show(1)) == ([1], expected)


def test_the_first_tag_upgrades_an_old_file(db):
    shutil.copy(DATA / "format-0002.sqlite", db)
    assert evodb.sql("select count(*) from metrics").fetchall() == [(0,)]
    before = evodb.show(1)
    assert (evodb.tag(1, "old").tags, evodb.show(1).digest) == (["old"], before.digest)
    assert evodb.check().problems == []
