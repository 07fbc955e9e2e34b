"""Locks that are deleted, inherited or held by a suspended process."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import evodb
from evodb.core.events import Resumed, now
from evodb.errors import BadInput, StoreError
from evodb.store import copying, waiting
from evodb.store.database import Database
from evodb.store.writer import RunWriter
from tests.analytics.lineage.by_hand import by_hand, small_family
from tests.store.test_displacement import add_trial
from tests.subprocesses import started, wait_for_trials

HOLD_AND_SUSPEND = """
import os, pathlib, signal, sys
from evodb.store.locks import Locks

with Locks(pathlib.Path(sys.argv[1])).writing():
    os.kill(os.getpid(), signal.SIGSTOP)
"""
FORK_AND_DIE = """
import os, signal, sys, evodb

with evodb.Recorder("es", "sphere") as recorder:
    recorder.tell([[1.0]], [1.0])
    if not os.fork():
        sys.exit()  # unwinds the parent's recorder and database
    os.wait()
    assert evodb.show(1).status == "running"
    if not os.fork():
        print("forked", flush=True)
        sys.stdin.read()
        os._exit(0)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def delete_locks(db):
    shutil.rmtree(f"{db}-locks")


def test_the_next_commit_restores_a_deleted_lock(db):
    with by_hand(db) as hand:
        delete_locks(db)
        add_trial(hand)
        assert evodb.show(1).status == "running"
        with Database(db, "write") as second, pytest.raises(BadInput, match="still running"):
            RunWriter.claim(second, 1)


def test_the_log_refuses_the_writer_that_fell_behind(db):
    with pytest.raises(StoreError, match="Another process has written"), by_hand(db) as hand:
        add_trial(hand)
        delete_locks(db)
        with Database(db, "write") as database, RunWriter.claim(database, 1) as second:
            second.append([Resumed(time=now(), budget=9, keep_going=False, versions={})])
        add_trial(hand)
    assert (evodb.show(1).evaluations, evodb.show(1).budget) == (1, 9)
    assert evodb.check().problems == []


def test_a_run_that_was_deleted_under_its_writer_leaves_nothing(db):
    with pytest.raises(StoreError, match="its 1 evaluations are lost"), by_hand(db) as hand:
        add_trial(hand)
        delete_locks(db)
        evodb.delete(1)
        add_trial(hand)
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("select count(*) from events").fetchall() == [(0,)]


def test_a_merge_under_a_writer_stops_it_and_damages_nothing(db, tmp_path):
    with by_hand(tmp_path / "ahead", uid="same") as hand:
        for _ in range(3):
            add_trial(hand)
    with pytest.raises(StoreError, match="Another process"), by_hand(db, uid="same") as hand:
        add_trial(hand)
        delete_locks(db)
        assert evodb.merge(tmp_path / "ahead")[0].outcome == "updated"
        add_trial(hand)
    assert evodb.show(1).evaluations == 3
    assert evodb.check().problems == []


def test_a_copy_whose_pieces_were_cleared_adds_no_run(db, tmp_path, monkeypatch):
    small_family(db)
    small_family(tmp_path / "other")

    def interfering(log, skip):
        for place, event in enumerate(copying.copies_after(log, skip), skip):
            if place == 5:
                delete_locks(db)
                evodb.delete(1)
            yield event

    monkeypatch.setattr(copying, "PIECE_BYTES", 1)
    monkeypatch.setattr("evodb.store.merge.copies_after", interfering)
    with pytest.raises(StoreError, match="removed part of a run"):
        evodb.merge(tmp_path / "other")
    assert evodb.runs() == []


def test_a_forked_child_neither_ends_a_run_nor_keeps_it_live(db):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", FORK_AND_DIE], **pipes) as process:
        assert process.stdout.readline() == "forked\n"
        assert process.wait() == -signal.SIGKILL
        assert (evodb.show(1).status, evodb.show(1).evaluations) == ("interrupted", 1)
    assert evodb.check().problems == []


def test_a_writer_names_the_suspended_one_and_can_be_stopped(db):
    with started("run", "--algo", "sane", "--keep-going", "--budget", 10**8) as writer:
        wait_for_trials(db)
        with subprocess.Popen([sys.executable, "-c", HOLD_AND_SUSPEND, db]) as holder:
            try:
                notice = next(line for line in writer.stderr if "Waiting" in line)
                assert f"process {holder.pid}" in notice
                os.waitpid(holder.pid, os.WUNTRACED)
                writer.terminate()
                assert writer.wait(60) != 0
            finally:
                holder.kill()
        assert "Traceback" not in writer.stderr.read()
    assert evodb.show(1).status == "interrupted"
    assert evodb.check().problems == []


def test_a_wait_for_another_program_is_told_of_and_can_be_stopped(db, monkeypatch, caplog):
    small_family(db)
    monkeypatch.setattr(waiting, "_NOTICE_SECONDS", 0)
    monkeypatch.setattr(waiting, "stop_checks", [lambda: "Waiting for another" in caplog.text])
    with closing(sqlite3.connect(db, isolation_level=None)) as other:
        other.execute("begin immediate")
        with pytest.raises(KeyboardInterrupt, match="Stopped while waiting"):
            evodb.delete(1)
    assert len(evodb.runs()) == 1
