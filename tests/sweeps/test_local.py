import json
import os
import signal
import subprocess
import sys
import textwrap

import psutil
import pytest

import evodb
from evodb.store.database import Database
from evodb.store.writer import RunWriter
from evodb.sweeps import driver as sweep_driver
from tests.subprocesses import run_process, started, wait_until
from tests.sweeps.toys import CLIMBER, LOTTERY, TOYS, unbroken_digests


@pytest.fixture
def reference(tmp_path):
    return tmp_path / "reference.sqlite"


@pytest.fixture
def switch(tmp_path):
    path = tmp_path / "switch"
    path.touch()
    return path


def digests(runs):
    return [run.digest for run in runs]


def test_runs_cut_into_slices_equal_single_runs(db, reference, monkeypatch):
    monkeypatch.setattr(sweep_driver, "SLICE_SECONDS", 0.002)
    monkeypatch.setattr(sweep_driver, "_WORKERS_PER_SLICE_SECOND", 1e9)
    common = {"budget": 600, "settings": {"algo.restart": 250}}
    swept = evodb.sweep("sane,eusane", seeds="0..1", workers=2, name="try", **common)
    alone = [evodb.run(run.algo, seed=run.seed, db=reference, **common) for run in swept.runs]
    assert digests(swept.runs) == digests(alone)
    assert [run.solved_at for run in swept.runs] == [run.solved_at for run in alone]
    assert [run.name for run in evodb.runs()] == ["try-1", "try-2", "try-3", "try-4"]
    assert evodb.generations(2) == evodb.generations(2, db=reference)
    assert evodb.check().ok


def test_run_again_it_skips_extends_and_adds(db, reference):
    def sweep(**options):
        return evodb.sweep(CLIMBER, LOTTERY, settings={"task.stuck": 0.5}, workers=1, **options)

    first = sweep(seeds="0..5", budget=200)
    unsolved = sum(run.status == "exhausted" for run in first.runs)
    assert 0 < unsolved < 6
    assert {run.unseen["pid"][0] for run in first.runs} != {os.getpid()}
    assert len({run.unseen["pid"][0] for run in first.runs}) == 1  # start-up is paid once
    again = sweep(seeds="0..5", budget=200)
    assert (again.skipped, again.runs) == (6, first.runs)
    more = sweep(seeds="0..6", budget=305)
    assert (more.started, more.resumed, more.skipped) == (1, unsolved, 6 - unsolved)
    assert digests(more.runs) == unbroken_digests(more.runs, reference)
    assert len(evodb.runs()) == 7


def test_a_run_that_is_live_elsewhere_is_left_alone(db):
    evodb.run(CLIMBER, LOTTERY, seed=0, budget=5, settings={"task.stuck": 1})
    with Database(db, "write") as database, RunWriter.claim(database, 1):
        swept = evodb.sweep(CLIMBER, LOTTERY, seeds=0, budget=50, settings={"task.stuck": 1})
    assert (swept.skipped, swept.failed) == (1, 0)
    assert [run.evaluations for run in evodb.runs()] == [5]


def test_faults_fail_only_their_own_runs(cli, switch, reference):
    words = ["sweep", *TOYS, "--seeds", 0, "--budget", 300, "--keep-going", "--workers", 1]
    words += ["--grid", 'task.fault="raise","die",""', "--set", f"task.switch={switch}", "--json"]
    result = run_process(*words)
    raised, died, sound = json.loads(result.stdout)["runs"]
    assert result.returncode == 1
    assert (raised["status"], died["status"], sound["status"]) == ("failed", "failed", "solved")
    assert "the rig is on fire" in raised["error"] and "toys.py" in raised["error"]
    assert "killed by signal 9" in died["error"]
    assert "Run 1 failed: RuntimeError" in result.stderr
    switch.unlink()
    assert cli(*words).json["resumed"] == 2
    assert digests(evodb.runs()) == unbroken_digests(evodb.runs(), reference)


def test_a_worker_lost_once_costs_nothing(db, switch, reference):
    settings = {"task.fault": "die once", "task.switch": str(switch), "task.stuck": 1}
    swept = evodb.sweep(CLIMBER, LOTTERY, seeds="0..2", budget=300, settings=settings, workers=1)
    assert not switch.exists() and not swept.failed
    assert digests(swept.runs) == unbroken_digests(swept.runs, reference)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_stopping_leaves_no_process_even_when_a_task_hangs(cli, switch, reference, stop):
    words = ["sweep", *TOYS, "--seeds", "0..2", "--budget", 300, "--keep-going", "--workers", 1]
    words += ["--set", "task.fault=hang", "--set", f"task.switch={switch}"]
    with started(*words) as driver:
        wait_until(switch.read_text)
        workers = psutil.Process(driver.pid).children(recursive=True)
        driver.send_signal(stop)
        _, err = driver.communicate(timeout=60)  # the workers hold its pipes too
    if stop != signal.SIGKILL:
        assert driver.returncode == 130
        assert "Run the same command again" in err and "Traceback" not in err
    assert workers
    wait_until(lambda: not any(map(_alive, workers)))
    assert {run.status for run in evodb.runs()} == {"interrupted"}
    if stop == signal.SIGKILL:
        switch.unlink()
        assert cli(*words).code == 0
        assert digests(evodb.runs()) == unbroken_digests(evodb.runs(), reference)


def _alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_long_run_commits_as_it_goes_and_reports_the_time_left(db, reference, monkeypatch):
    monkeypatch.setattr(sweep_driver, "SLICE_SECONDS", 0.1)
    settings = {"task.delay": 0.001, "task.stuck": 1}

    def stop_at_a_forecast(progress):
        if progress.seconds_left:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evodb.sweep(CLIMBER, LOTTERY, seeds=0, settings=settings, progress=stop_at_a_forecast)
    run = evodb.show(1)
    assert run.status == "interrupted" and run.evaluations > 0
    swept = evodb.sweep(CLIMBER, LOTTERY, seeds=0, settings=settings, budget=run.evaluations + 15)
    assert digests(swept.runs) == unbroken_digests(swept.runs, reference)


def test_a_script_sweeps_its_own_classes_without_a_main_guard(db, tmp_path):
    script = tmp_path / "study.py"
    script.write_text(
        textwrap.dedent("""
        import evodb
        from evodb.algorithms.random import Random

        print("top")

        class Few(Random, frozen=True, kw_only=True):
            population: int = 7
            halve: bool = False

            def __post_init__(self):
                if self.population > 9:
                    raise ValueError("too many")

            def step(self, generation):
                assert isinstance(self, Few) and self.population == 7
                return super().step(generation)

        grid = {"algo.halve": [False, True]}
        swept = evodb.sweep(Few, seeds=0, budget=21, grid=grid, workers=1).runs
        print([run.error or run.generations for run in swept])
        print(swept[0].digest == evodb.run(Few, seed=0, budget=21).digest)
        """)
    )
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert result.stdout.splitlines() == ["top", "[3, 3]", "True"], result.stderr


def test_edited_code_reuses_runs_only_if_it_repeats_them(db, tmp_path):
    def sweep(source):
        header = "from tests.sweeps.toys import Lottery\n"
        (tmp_path / "mine.py").write_text(header + textwrap.dedent(source))
        task = f"{tmp_path / 'mine.py'}:Mine"
        words = ["--task", task, "--seeds", "0..1", "--budget", 20, "--workers", 1, "--json"]
        return json.loads(run_process("sweep", "--algo", CLIMBER, *words).stdout)

    assert sweep("class Mine(Lottery): pass")["started"] == 2
    assert sweep("class Mine(Lottery): 'Now with a docstring.'")["skipped"] == 2
    changed = """
        class Mine(Lottery):
            def evaluate(self, networks, seed):
                for results in super().evaluate(networks, seed):
                    yield results._replace(fitness=-results.fitness)
        """
    assert sweep(changed)["started"] == 2
    assert [group.runs for group in evodb.compare().groups] == [2, 2]


@pytest.mark.parametrize(("algo", "task"), [(CLIMBER, LOTTERY), ("cne", "snake")])
def test_a_smaller_budget_reports_what_a_new_database_would(db, reference, algo, task):
    fields = ["status", "evaluations", "solved_at", "best_fitness", "champion_trial", "steps"]
    fields += ["generations", "validated_fitness", "budget", "keep_going"]
    evodb.sweep(algo, task, seeds="0..3", budget=400, keep_going=True, workers=1)
    before = evodb.runs()
    for budget, keep_going in [(7, False), (20, True), (333, False)]:
        options = {"budget": budget, "keep_going": keep_going}
        swept = evodb.sweep(algo, task, seeds="0..3", workers=1, **options)
        assert swept.skipped == 4
        for run in swept.runs:
            fresh = evodb.run(algo, task, seed=run.seed, db=reference, **options)
            assert [getattr(run, f) for f in fields] == [getattr(fresh, f) for f in fields]
    assert evodb.runs() == before


@pytest.mark.parametrize(("more", "started"), [(-5, 0), (0, 0), (5, 1)])
def test_an_interrupted_run_with_a_larger_budget_is_left_alone(db, more, started):
    def interrupt(run):
        if run.evaluations > 5:
            raise KeyboardInterrupt

    settings = {"task.stuck": 1, "task.delay": 0.002}
    with pytest.raises(KeyboardInterrupt):
        evodb.run(
            CLIMBER, LOTTERY, seed=0, budget=50_000_000, settings=settings, progress=interrupt
        )
    long = evodb.show(1)
    budget = long.evaluations + more
    swept = evodb.sweep(CLIMBER, LOTTERY, seeds=0, budget=budget, settings=settings, workers=1)
    assert (swept.started, swept.resumed) == (started, 0)
    assert (swept.runs[0].status, swept.runs[0].evaluations) == ("exhausted", budget)
    assert evodb.show(1) == long


def test_closures_that_only_their_data_tells_apart_are_swept_apart(db):
    def aiming(goals):
        return lambda network: -abs(network([1.0])[0] - goals[0])

    options = {"seeds": 0, "budget": 10, "settings": {"task.inputs": 1, "task.outputs": 1}}
    tasks = [aiming([0.1]), aiming([5.0])]
    near, far = evodb.sweep("random", tasks, workers=1, **options).runs
    assert near.best_fitness > -1 > far.best_fitness
    assert evodb.sweep("random", tasks[::-1], workers=1, **options).failed == 0
    assert [group.runs for group in evodb.compare().groups] == [1, 1]


def test_runs_and_names_that_another_sweep_takes_meanwhile_are_not_repeated(db):
    def sweep(seeds, **options):
        return evodb.sweep(CLIMBER, LOTTERY, seeds=seeds, name="s", workers=1, **options)

    others = []

    def overtake(_):
        if not others:  # this sweep has begun seeds 0 and 1
            others.append(sweep("0..3", budget=10))
            others.append(evodb.run(CLIMBER, LOTTERY, seed=4, budget=2, name="s-5"))

    first = sweep("0..5", budget=10, progress=overtake)
    assert [run.seed for run in evodb.runs()] == list(range(6))
    assert first.runs == evodb.runs()
    assert [run.name for run in first.runs] == [f"s-{n}" for n in range(1, 7)]
    assert (others[0].started, others[0].skipped) == (2, 2)
    assert (first.started, first.resumed, first.skipped) == (3, 1, 2)


def test_an_extension_does_not_inherit_the_keep_going_of_a_spent_budget(db, reference):
    evodb.run(CLIMBER, LOTTERY, seed=0, budget=1, keep_going=True)
    [extended] = evodb.sweep(CLIMBER, LOTTERY, seeds=0, budget=500, workers=1).runs
    fresh = evodb.run(CLIMBER, LOTTERY, seed=0, budget=500, db=reference)
    assert 1 < fresh.evaluations < 500
    assert extended.digest == evodb.show(1).digest == fresh.digest
