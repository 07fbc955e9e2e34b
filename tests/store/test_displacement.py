"""A live database whose files are moved, removed, replaced or linked."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import evodb
from evodb.errors import BadInput, StoreError
from tests.analytics.lineage.by_hand import by_hand, long_chain, small_family
from tests.tampering import execute


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab").mkdir()
    small_family(tmp_path / "other.sqlite", "other")
    return tmp_path / "lab" / "evodb.sqlite"


def shell(command):
    """In another process, since opening the file in this one would drop SQLite's locks."""
    subprocess.run(command, shell=True, check=True)


def add_trial(hand):
    hand.score(hand.form([hand.bear([1.0])]), 3)
    hand.commit()


def rescued(error):
    path = Path(re.search(r"saved in (\S+)\. ", str(error))[1])
    assert evodb.check(db=path).problems == []
    return [(run.name, run.evaluations) for run in evodb.runs(db=path)]


@pytest.mark.parametrize(
    "command",
    [
        "mv lab/evodb.sqlite lab/moved.sqlite",
        "mv lab elsewhere",
        "rm lab/evodb.sqlite",
        "rm lab/evodb.sqlite-wal",
        "rm lab/evodb.sqlite-shm",
        "rm -r lab/*",
        "rm -r lab",
    ],
)
def test_the_next_commit_saves_everything_to_a_named_file(db, command):
    small_family(db, "earlier")
    with pytest.raises(StoreError, match="moved or removed") as caught, by_hand(db, "live") as hand:
        add_trial(hand)
        shell(command)
        add_trial(hand)
        pytest.fail("the commit didn't notice")
    assert rescued(caught.value) == [("earlier", 6), ("live", 2)]


@pytest.mark.parametrize("command", ["mv", "cp"])
def test_a_file_that_takes_its_place_stays_whole(db, command):
    with pytest.raises(StoreError, match=r"replaced|overwritten") as caught, by_hand(db) as hand:
        add_trial(hand)
        shell(f"{command} other.sqlite lab/evodb.sqlite")
        add_trial(hand)
    assert rescued(caught.value) == [(None, 2)]
    assert [run.name for run in evodb.runs(db=db)] == ["other"]
    assert evodb.check(db=db).problems == []


@pytest.mark.parametrize("genes", [50, 5000, 20_000])
def test_what_was_overwritten_is_said_to_be_lost(db, genes):
    long_chain(db, 10, genes=genes)
    with pytest.raises(StoreError, match=r"overwritten.*are lost"), by_hand(db) as hand:
        add_trial(hand)
        shell("cp other.sqlite lab/evodb.sqlite")
        add_trial(hand)
    assert [run.name for run in evodb.runs(db=db)] == ["other"]
    assert evodb.check(db=db).problems == []


def test_a_removal_after_the_last_commit_is_noticed_at_close(db):
    with pytest.raises(StoreError) as caught, by_hand(db, "live") as hand:
        add_trial(hand)
        db.unlink()
        hand.writer.database.close()
    assert rescued(caught.value) == [("live", 1)]


def test_a_new_database_of_the_same_name_shares_nothing_with_the_old(db):
    with pytest.raises(StoreError) as caught, by_hand(db, "old") as old:
        add_trial(old)
        db.unlink()
        with by_hand(db, "new") as new:
            with pytest.raises(StoreError, match="replaced"):
                add_trial(old)
            add_trial(new)
    assert rescued(caught.value) == [("old", 2)]
    assert [(run.name, run.evaluations) for run in evodb.runs(db=db)] == [("new", 1)]


def test_harmless_changes_from_outside_stop_nothing(db):
    with by_hand(db) as hand:
        add_trial(hand)
        shell("touch lab/evodb.sqlite && chmod 600 lab/evodb.sqlite && cp -r lab copy")
        add_trial(hand)
        execute(db, "pragma wal_checkpoint(truncate)")
        add_trial(hand)
    assert evodb.show(1, db=db).evaluations == 3


def test_only_the_first_name_of_a_hard_linked_file_is_written(db):
    link = db.with_name("link.sqlite")
    with by_hand(db) as hand:
        link.hardlink_to(db)
        with pytest.raises(BadInput, match="hard link"):
            small_family(link)
        add_trial(hand)
    small_family(db)
    assert [run.evaluations for run in evodb.runs(db=link)] == [1, 6]


def test_a_hard_linked_folder_is_refused(db):
    small_family(db)
    shutil.copytree(db.parent, "twin", copy_function=lambda old, new: Path(new).hardlink_to(old))
    with pytest.raises(BadInput, match="hard link"):
        small_family("twin/evodb.sqlite")
