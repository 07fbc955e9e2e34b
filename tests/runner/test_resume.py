import random
import signal
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evodb
from evodb.config.configure import configure
from evodb.core.checkpoint import Checkpoint
from evodb.envs.double_pole import DoublePole
from evodb.errors import BadInput, Divergence, Interrupted, RunFailed
from evodb.runner import lifecycle
from evodb.runner.loop import advance
from evodb.store import history
from evodb.store.database import Database
from evodb.store.log import RunLog
from evodb.store.writer import RunWriter
from tests import tampering
from tests.subprocesses import started, wait_for_trials

UNSOLVED = {"seed": 3, "preset": "paper"}
ENDLESS = ("run", "--algo", "eusane", "--keep-going", "--budget", 10**8, "--set", "task.steps=300")
evaluate = DoublePole.evaluate


def one_at_a_time(on_trial):
    def slow(task, networks, seed):
        for row in range(networks.size):
            on_trial()
            yield from evaluate(task, networks.part(row, row + 1), seed)

    return slow


def failing_at(trial, error):
    count = iter(range(1, 10**9))

    def on_trial():
        if next(count) == trial:
            raise error

    return one_at_a_time(on_trial)


@pytest.mark.parametrize("algo", ["sane", "eusane"])
def test_extending_a_budget_equals_the_larger_budget(db, algo):
    straight = evodb.run(algo, budget=600, **UNSOLVED)
    half = evodb.run(algo, budget=300, **UNSOLVED)
    extended = evodb.resume(half.run, budget=600)
    assert (half.evaluations, extended.evaluations, extended.status) == (300, 600, "exhausted")
    assert extended.digest == straight.digest != half.digest
    assert evodb.generations(extended.run) == evodb.generations(straight.run)


@given(
    algo=st.sampled_from(["sane", "eusane"]),
    stops=st.lists(st.integers(1, 150), min_size=1, max_size=3, unique=True).map(sorted),
    restart=st.sampled_from([0, 40]),
)
def test_stopping_anywhere_changes_nothing(tmp_path_factory, algo, stops, restart):
    db = tmp_path_factory.getbasetemp() / "stops.sqlite"
    settings = {"algo.restart": restart, "task.steps": 60}
    options = {"seed": 1, "settings": settings, "keep_going": True, "db": db}
    run = evodb.run(algo, budget=stops[0], **options)
    for budget in stops[1:]:
        run = evodb.resume(run.run, budget=budget, db=db)
    straight = evodb.run(algo, budget=stops[-1], **options)
    for field in ("digest", "evaluations", "solved_at", "solved_steps", "steps", "champion_trial"):
        assert getattr(run, field) == getattr(straight, field)
    assert evodb.check([run.run], db=db).ok


def test_commit_boundaries_and_pauses_change_nothing(db):
    config = configure("eusane", budget=250, **UNSOLVED)
    with Database(db, "create") as database:
        with RunWriter.start(database, lifecycle.starting(config)) as writer:
            advance(Checkpoint(config), writer.append, commit_seconds=0)
        with RunWriter.start(database, lifecycle.starting(config)) as writer:
            outcome, slices = "paused", 0
            while outcome == "paused":
                checkpoint = history.latest_checkpoint(RunLog(database, writer.run.run))
                outcome, slices = advance(checkpoint, writer.append, pause_after=0), slices + 1
    evodb.run("eusane", budget=250, **UNSOLVED)
    assert slices > 20
    assert len({run.digest for run in evodb.runs()}) == 1
    assert evodb.generations(1) == evodb.generations(2) == evodb.generations(3)
    assert evodb.check().ok


def test_five_kills_leave_one_run_with_the_unbroken_digest(db):
    chance = random.Random(0)
    settings = ("--set", "task.steps=30", "--set", "algo.blueprints=100", "--keep-going")
    command = ("run", "--algo", "sane", "--seed", 5, "--budget", 10**8, *settings)
    committed = 0
    for _ in range(5):
        with started(*command) as process:
            wait_for_trials(db, committed)
            time.sleep(chance.uniform(0, 0.1))
            seen = evodb.show(1).evaluations
            process.kill()
        run = evodb.show(1)
        assert (run.status, run.evaluations >= seen) == ("interrupted", True)
        committed, command = run.evaluations, ("resume",)
    budget = committed + 1000
    resumed = evodb.resume(budget=budget)
    same = {"task.steps": 30, "algo.blueprints": 100}
    unbroken = evodb.run("sane", seed=5, budget=budget, keep_going=True, settings=same)
    assert (resumed.run, resumed.evaluations, resumed.digest) == (1, budget, unbroken.digest)
    assert evodb.check().ok


def test_no_committed_trial_is_simulated_again(db, monkeypatch):
    options = {"budget": 50, "settings": {"algo.blueprints": 50}, **UNSOLVED}
    straight = evodb.run("sane", **options)
    monkeypatch.setattr(DoublePole, "evaluate", failing_at(31, KeyboardInterrupt()))
    with pytest.raises(Interrupted, match="after 30 evaluations"):
        evodb.run("sane", **options)
    simulated = []
    monkeypatch.setattr(DoublePole, "evaluate", one_at_a_time(lambda: simulated.append(1)))
    assert evodb.resume().digest == straight.digest
    assert len(simulated) == 20


def test_trials_are_committed_while_a_slow_generation_goes_on(db, monkeypatch):
    monkeypatch.setattr(DoublePole, "evaluate", one_at_a_time(lambda: time.sleep(0.1)))
    seen = []
    evodb.run("sane", budget=8, progress=lambda _: seen.append(evodb.show(1)), **UNSOLVED)
    assert any(0 < run.evaluations < 8 and run.status == "running" for run in seen)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_commits_and_prints_the_resume_command(db, number):
    with started(*ENDLESS, "--db", db) as process:
        wait_for_trials(db)
        process.send_signal(number)
        _, err = process.communicate()
    run = evodb.show(1)
    assert (process.returncode, run.status) == (130, "interrupted")
    assert f"after {run.evaluations:,} evaluations" in err
    assert f"evodb resume 1 --db {db}" in err
    assert "Traceback" not in err
    assert evodb.replay(1).identical


def test_a_live_run_refuses_a_second_resume(db, cli):
    with started(*ENDLESS):
        wait_for_trials(db)
        assert evodb.show(1).status == "running"
        refusal = cli("resume", 1)
    assert refusal.code == 2
    assert "still running" in refusal.err


def test_a_failure_is_recorded_and_the_run_resumes_once_it_is_fixed(db, monkeypatch):
    straight = evodb.run("sane", budget=200, **UNSOLVED)
    with monkeypatch.context() as patch:
        patch.setattr(DoublePole, "evaluate", failing_at(120, OSError("the robot is unplugged")))
        with pytest.raises(RunFailed, match="the robot is unplugged"):
            evodb.run("sane", budget=200, **UNSOLVED)
    failed = evodb.show(2)
    assert (failed.status, failed.evaluations) == ("failed", 119)
    assert "OSError: the robot is unplugged" in failed.error
    resumed = evodb.resume(2)
    assert (resumed.digest, resumed.error) == (straight.digest, None)


def test_resume_all_goes_on_past_a_run_that_fails(db, cli, monkeypatch):
    for _ in range(2):
        monkeypatch.setattr(DoublePole, "evaluate", failing_at(5, KeyboardInterrupt()))
        assert cli("run", "--algo", "sane", "--budget", 10, "--preset", "paper").code == 130
    monkeypatch.setattr(DoublePole, "evaluate", failing_at(2, ValueError("once")))
    assert cli("resume", "--all").code == 1
    assert [run.status for run in evodb.runs()] == ["failed", "exhausted"]


def test_resume_all_goes_on_past_damaged_and_deleted_runs(db, monkeypatch):
    for _ in range(4):
        monkeypatch.setattr(DoublePole, "evaluate", failing_at(5, KeyboardInterrupt()))
        with pytest.raises(Interrupted):
            evodb.run("sane", budget=10, **UNSOLVED)
    monkeypatch.setattr(DoublePole, "evaluate", evaluate)
    tampering.flip_a_bit(db, 1, "trials")

    def delete_the_third(_):
        if len(evodb.runs()) == 4:
            evodb.delete(3)

    damaged, second, deleted, last = evodb.resume_all(progress=delete_the_third)
    assert "damaged" in damaged.error and "no run" in deleted.error
    assert second.status == last.status == "exhausted"


def test_a_changed_task_is_not_mixed_into_an_old_run(db, monkeypatch):
    run = evodb.run("sane", budget=10, **UNSOLVED)
    monkeypatch.setattr(DoublePole, "version", DoublePole.version + 1)
    with pytest.raises(BadInput, match="double-pole was version"):
        evodb.resume(1, budget=20)
    assert evodb.show(1) == run


def test_an_algorithm_that_now_breeds_otherwise_is_caught_on_resume(db, monkeypatch):
    run = evodb.run("sane", budget=10, **UNSOLVED)
    monkeypatch.setattr("evodb.runner.generation.derive", lambda *_: 0)
    with pytest.raises(Divergence, match="genotype 1, in generation 0"):
        evodb.resume(1, budget=20)
    assert evodb.show(1).digest == run.digest


def test_a_solved_run_stops_at_its_solution_unless_told_to_keep_going(db):
    solved = evodb.run("eusane", seed=0)
    assert (solved.status, solved.evaluations) == ("solved", solved.solved_at)
    assert evodb.resume(1, budget=10**6) == solved
    budget = solved.evaluations + 15
    extended = evodb.resume(1, budget=budget, keep_going=True)
    assert extended.digest == evodb.run("eusane", seed=0, budget=budget, keep_going=True).digest
    assert (extended.status, extended.solved_at) == ("solved", solved.solved_at)
    assert extended.champion_trial == solved.solved_at


def test_a_budget_below_what_was_spent_is_refused(db):
    evodb.run("sane", budget=50, **UNSOLVED)
    with pytest.raises(BadInput, match="already spent 50"):
        evodb.resume(1, budget=20)
