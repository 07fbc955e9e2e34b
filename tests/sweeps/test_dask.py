"""A real scheduler and real workers, on 127.0.0.1 only and without dashboards."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import evodb
from evodb.errors import EvodbError
from tests.subprocesses import wait_until
from tests.sweeps.toys import CLIMBER, LOTTERY, unbroken_digests

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        folder.mkdir()

    def start(self):
        file = self.folder / "scheduler.json"
        self.scheduler = self._launch("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self):
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self.folder]
        return self._launch("worker", self.address, *options)

    def _launch(self, *words):
        command = [sys.executable, "-m", "dask", *words, *LOCAL]
        process = self.enter_context(subprocess.Popen(command, cwd=self.folder))
        self.callback(process.kill)
        return process


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    with Cluster(tmp_path / "cluster") as started:
        started.start()
        yield started


def test_lost_workers_and_a_lost_scheduler_change_no_digest(db, cluster, tmp_path):
    def sweep(seeds, progress=None):
        return evodb.sweep(
            CLIMBER,
            LOTTERY,
            seeds=seeds,
            budget=250,
            settings={"task.delay": 0.005, "task.stuck": 0.5},
            scheduler=cluster.address,
            progress=progress,
        )

    workers, committed = [], {}

    def hire_and_kill(progress):
        if not workers:
            assert progress.workers == 0
            workers.extend([cluster.add_worker(), cluster.add_worker()])
        elif not committed and progress.workers == 2 and progress.ended:
            committed.update({run.run: run.evaluations for run in evodb.runs()})
            workers[0].kill()

    swept = sweep("0..7", hire_and_kill)
    assert committed and not swept.failed
    assert all(run.evaluations >= committed.get(run.run, 0) for run in swept.runs)
    assert [r.digest for r in swept.runs] == unbroken_digests(swept.runs, tmp_path / "r.sqlite")
    assert {run.unseen["pid"][0] for run in swept.runs} <= {worker.pid for worker in workers}
    assert evodb.check().ok

    with pytest.raises(EvodbError, match="Lost the Dask scheduler"):
        sweep("8..30", lambda _: cluster.scheduler.kill())
    assert {run.status for run in evodb.runs()[8:]} == {"interrupted"}
