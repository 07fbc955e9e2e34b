import json
import subprocess
import sys
from contextlib import ExitStack

import evodb
from evodb.store.database import Database
from tests.subprocesses import started, wait_until

WRITERS = 5
WRITE_QUERY_WRITE_DIE = """
import os, signal, subprocess, sys, evodb
from evodb.store.database import Database

held = Database(None, "create")
evodb.run("sane", seed=0, budget=40, preset="paper")
assert evodb.sql("select count(*) from trials").fetchall() == [(40,)]
subprocess.run([sys.executable, "-m", "evodb", "sql", "select count(*) from trials"], check=True)
evodb.run("sane", seed=1, budget=60, preset="paper")
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_many_writers_on_a_new_file_beside_a_long_read(db):
    command = ("run", "--algo", "sane", "--budget", 3000, "--keep-going", "--set", "task.steps=50")
    with ExitStack() as stack:
        writers = [stack.enter_context(started(*command, "--json")) for _ in range(WRITERS)]
        wait_until(evodb.runs)
        reader = stack.enter_context(Database(db))
        stack.enter_context(reader.reading()).exec_driver_sql("select * from events").first()
        outputs = [writer.communicate() for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * WRITERS, outputs
    assert sorted(json.loads(out)["run"] for out, _ in outputs) == list(range(1, WRITERS + 1))
    assert evodb.sql("select count(*) from trials").fetchall() == [(3000 * WRITERS,)]
    assert evodb.check().ok


def test_commits_survive_queries_from_inside_and_outside_and_a_kill(db):
    process = subprocess.run([sys.executable, "-c", WRITE_QUERY_WRITE_DIE], capture_output=True)
    assert process.returncode == -9, process.stderr
    assert [run.evaluations for run in evodb.runs()] == [40, 60]
    assert evodb.check().ok
