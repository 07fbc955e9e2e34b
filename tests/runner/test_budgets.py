"""Budgets in steps and seconds, and scoring a run that stopped early."""

import time
from contextlib import suppress
from itertools import accumulate

import numpy as np
import pytest

import evodb
from evodb.cli.progress import describe_progress
from evodb.config.configure import configure
from evodb.core.budget import Budget
from evodb.errors import BadInput, EvodbError, RunFailed
from evodb.runner import lifecycle
from evodb.runner.loop import advance
from evodb.store.database import Database
from evodb.store.log import RunLog
from evodb.store.writer import RunWriter
from evodb.sweeps import driver as sweep_driver
from evodb.sweeps.within_budget import within_budget
from tests.subprocesses import started, wait_for_trials
from tests.sweeps.toys import CLIMBER


class Walk(evodb.Task, frozen=True, kw_only=True):
    """It is never solved, and a trial takes 1 to 20 steps."""

    default_budget = 25
    noisy: bool = False
    validation_share: float = 0.3
    counts: bool = True
    busy: float = 0.0  # CPU seconds a trial

    def problem(self):
        return evodb.Problem(
            input_scale=(1.0,), actions=(evodb.Button(),), horizon=20, noisy=self.noisy
        )

    def evaluate(self, networks, seed):
        luck = networks.weights[:, 0, 1].copy()
        fitness = luck + self.noisy * np.random.default_rng(seed).normal()
        steps = (1 + 20 * abs(luck)).astype(int) * self.counts
        results = evodb.Results(fitness, fitness[:, None], steps, np.zeros(len(luck), bool))
        for first in range(0, len(luck), 4):
            until = time.thread_time() + self.busy
            while time.thread_time() < until:
                pass
            yield results.part(first, first + 4)

    def unseen(self, network):
        return {"luck": network.weights[:, 0, 1]}


WALK = f"{__name__}:Walk"
TOYS = ("--algo", CLIMBER, "--task", WALK, "--seed", 1)
NOISY = {"task.noisy": True}


def walk(**options):
    return evodb.run(CLIMBER, WALK, **{"seed": 1, **options})


def column(db, run, name):
    with Database(db) as database:
        return RunLog(database, run.run).rows("trials", 1).table[name].tolist()


def outcome(run):
    return run.evaluations, run.steps, run.champion_blueprint, run.validated_fitness, run.status


@pytest.mark.parametrize("settings", [{}, NOISY])
def test_steps_end_a_run_at_the_trial_that_reaches_them(db, settings):
    whole = walk(budget=45, settings=settings)
    totals = list(accumulate(column(db, whole, "steps")))
    assert any(column(db, whole, "test")[10:14]) == bool(settings)
    extended = walk(max_steps=1, settings=settings)
    # Inside a generation, at its last trial, in its validation, and past the default budget.
    for trial in (3, 10, 11, 12, 13, 30):
        counted = walk(budget=trial, settings=settings)
        for limit in (totals[trial - 2] + 1, totals[trial - 1]):
            stopped = walk(max_steps=limit, settings=settings)
            assert (stopped.digest, outcome(stopped)) == (counted.digest, outcome(counted))
            assert stopped.unseen == counted.unseen != {}
        extended = evodb.resume(extended.run, max_steps=limit)
        assert extended.digest == counted.digest
    assert evodb.replay(extended.run).identical


def test_the_first_limit_reached_ends_the_run(db):
    assert walk(budget=7, max_steps=10_000, max_seconds=100).evaluations == 7
    assert 50 <= walk(budget=1000, max_steps=50, max_seconds=100).steps < 70


def test_seconds_end_a_run_that_replays_and_goes_on(db):
    busy = {"task.busy": 0.002}
    run = walk(max_seconds=0.05, settings=busy)
    assert (run.status, bool(run.unseen)) == ("exhausted", True)
    assert run.seconds >= 0.05
    assert evodb.resume(run.run, max_seconds=0.05) == run
    longer = evodb.resume(run.run, max_seconds=run.seconds + 0.03)
    assert longer.evaluations > run.evaluations
    assert longer.digest == walk(budget=longer.evaluations, settings=busy).digest
    assert evodb.replay(run.run).identical


@pytest.mark.parametrize("trial", [7, 10, 11])
@pytest.mark.parametrize("at_once", [True, False])
def test_a_run_that_dies_on_reaching_its_limit_only_finishes(db, monkeypatch, trial, at_once):
    """It dies in the commit of its last trial, or after the commit of all its rows."""
    whole = walk(budget=trial, settings=NOISY)

    def die(*_, **__):
        raise KeyboardInterrupt

    def progress(run):
        if at_once and run.steps >= whole.steps:
            die()

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setitem(advance.__kwdefaults__, "commit_seconds", 0.0)
        patch.setattr(lifecycle, "end_run", die)
        walk(max_steps=whole.steps, settings=NOISY, progress=progress)
    assert evodb.show(2).status == "interrupted"
    resumed = evodb.resume()
    assert (resumed.digest, resumed.unseen) == (whole.digest, whole.unseen)


def test_workers_and_slices_keep_the_digest(db, tmp_path, monkeypatch):
    monkeypatch.setattr(sweep_driver, "SLICE_SECONDS", 0.0)
    monkeypatch.setattr(sweep_driver, "_WORKERS_PER_SLICE_SECOND", 1e9)
    file = tmp_path / "sweep.toml"
    file.write_text("[sweep]\nmax-steps = 5e2\n")
    [swept] = evodb.sweep(CLIMBER, WALK, seeds=[1], config=file, settings=NOISY, workers=1).runs
    alone = walk(max_steps=500, settings=NOISY)
    assert swept.digest == alone.digest == walk(max_steps=500, settings=NOISY, workers=2).digest
    assert swept.unseen == alone.unseen


def test_a_sweep_reports_its_own_budget_and_lowers_none(db, tmp_path):
    def sweep(**limits):
        result = evodb.sweep(CLIMBER, WALK, seeds=[1], settings=NOISY, workers=1, **limits)
        return result.runs[0], (result.started, result.resumed, result.skipped)

    def fresh(**limits):
        return walk(settings=NOISY, db=tmp_path / "fresh.sqlite", **limits)

    walk(budget=20, settings=NOISY)
    run, counts = sweep(max_steps=900)
    assert (counts, run.digest) == ((0, 1, 0), fresh(max_steps=900).digest)
    (cut, counts), new = sweep(max_steps=400), fresh(max_steps=400)
    assert (counts, outcome(cut), cut.limits) == ((0, 0, 1), outcome(new), new.limits)

    def at(limits):
        with Database(db) as database:
            return within_budget(database, run, configure(CLIMBER, WALK, budget=limits))

    assert at(Budget(steps=900)) == run
    assert outcome(at(Budget(15, 900))) == outcome(fresh(budget=15))
    assert 0 < at(Budget(seconds=run.seconds / 2)).evaluations < run.evaluations
    assert evodb.runs() == [run]
    # One that was interrupted on its way to more steps belongs to another study.
    with Database(db, "write") as database, RunWriter.claim(database, 1) as writer:
        lifecycle.reopen(writer, Budget(steps=5000))
    assert sweep(max_steps=1000)[1] == (1, 0, 0)
    assert evodb.show(1).max_steps == 5000


@pytest.mark.parametrize(
    ("first", "given", "expected"),
    [
        ({"budget": 10}, {"max_steps": 400}, Budget(steps=400)),
        ({"max_steps": 100}, {"budget": 30}, Budget(30)),
        ({"budget": 99, "max_steps": 100}, {"max_steps": 400}, Budget(99, 400)),
        ({"budget": 10, "max_seconds": 50}, {"budget": 30}, Budget(30, None, 50)),
        ({"budget": 25, "max_steps": 100}, {"max_steps": 400}, Budget(steps=400)),  # the default
    ],
)
def test_a_new_limit_lifts_only_what_would_make_it_idle(db, first, given, expected):
    run = walk(**first)
    forked = evodb.fork(run.run, 0, **given) if run.generations > 1 else None
    resumed = evodb.resume(run.run, **given)
    assert resumed.limits == expected
    assert resumed.digest == walk(**expected.to_fields()).digest != run.digest
    assert forked is None or (forked.limits, forked.digest) == (expected, resumed.digest)


def test_a_fork_inherits_the_steps_and_their_limit(db):
    parent = walk(max_steps=500)
    assert evodb.fork(1, 1).digest == parent.digest
    other = evodb.fork(1, 1, seed=2)
    assert (other.digest != parent.digest, 500 <= other.steps < 520) == (True, True)
    assert evodb.replay(other.run).identical
    inherited = sum(column(db, parent, "steps")[:20])
    with pytest.raises(BadInput, match=f"had spent {inherited} steps.*Raise --max-steps"):
        evodb.fork(1, 1, seed=2, max_steps=inherited)
    assert len(evodb.runs()) == 3


@pytest.mark.parametrize("command", ["run", "sweep"])
@pytest.mark.parametrize(
    "words",
    ["--max-steps=0", "--max-steps=-5", "--max-steps=1.5", "--max-steps=nan", "--max-seconds=0",
     "--max-seconds=-1", "--max-seconds=nan", "--max-seconds=inf"],
)  # fmt: skip
def test_impossible_limits_are_refused(db, cli, command, words):
    result = cli(command, *TOYS, words)
    assert (result.code, "must be a" in result.err, db.exists()) == (2, True, False)


def test_the_sampled_inputs_count_and_must_leave_room(db, cli):
    options = ("run", "--algo", "random", "--task", "gym:Pendulum-v1", "--seed", 0)
    refused = cli(*options, "--max-steps", 150)
    assert (refused.code, "to measure its inputs" in refused.err, db.exists()) == (2, True, False)
    run = evodb.run("random", "gym:Pendulum-v1", seed=0, max_steps=2000)
    trials = column(db, run, "steps")
    assert sum(trials) < run.steps
    assert run.steps - trials[-1] < 2000 <= run.steps


def test_a_task_without_steps_fails_rather_than_run_for_ever(db):
    with pytest.raises(RunFailed, match="counted no steps"):
        walk(max_steps=10, settings={"task.counts": False})
    assert evodb.resume(1, budget=1100).status == "exhausted"


def test_commands_show_the_limit_that_applies(cli):
    first = cli("run", *TOYS, "--max-steps", "4e2")
    assert " of 400 steps" in first.out
    assert "1,000,000,000" not in first.out + first.err
    assert "evodb resume 1 --max-steps 800\n" in first.err
    run = evodb.show(1)
    assert describe_progress(run).startswith(f"{run.steps} of 400 steps, {run.evaluations} eval")
    assert "steps" in cli("runs").out
    assert "spent its budget of 400 steps, so nothing" in cli("resume", 1, "--max-steps", 400).err
    refused = cli("resume", 1, "--max-steps", 399)
    assert (refused.code, f"already spent {run.steps} steps" in refused.err) == (2, True)
    assert evodb.show(1) == run
    assert "was 400 steps, and is 90 evaluations" in cli("resume", 1, "--budget", 90).err


def test_a_killed_run_is_scored_and_goes_on_as_if_it_were_not(db, cli, tmp_path):
    with started("run", *TOYS, "--max-steps", "1e9", "--set", "task.busy=0.01") as process:
        wait_for_trials(db)
        assert "still running" in cli("score", 1).err
        process.kill()
        process.wait()
    killed = evodb.show(1)
    copy = tmp_path / "copy.sqlite"
    evodb.merge([db], db=copy)
    scored = cli("score", 1, "--json").json
    assert (scored["status"], scored["digest"]) == ("interrupted", killed.digest)
    assert scored["unseen"] == {"luck": [killed.best_fitness]}
    assert evodb.score(1) == evodb.show(1)
    assert [each.outcome for each in evodb.merge([copy])] == ["present"]
    evodb.merge([db], db=copy)
    assert evodb.show(1, db=copy).unseen == scored["unseen"]
    limit = killed.steps + 100
    resumed = evodb.resume(max_steps=limit)
    assert resumed.digest == walk(max_steps=limit, settings={"task.busy": 0.01}).digest
    assert evodb.check().ok


def test_a_failed_run_keeps_its_error_when_scored(db, monkeypatch):
    def fail(*_):
        raise RuntimeError("no rig")

    with monkeypatch.context() as patch:
        patch.setattr(Walk, "unseen", fail)
        with pytest.raises(RunFailed):
            walk()
        failed = evodb.show(1)
        with pytest.raises(EvodbError, match=r"Scoring run 1 failed.*no rig"):
            evodb.score(1)
        assert evodb.show(1) == failed
    scored = evodb.score(1)
    assert (scored.status, scored.error) == ("failed", failed.error)
    assert scored.unseen == {"luck": [failed.best_fitness]}


def test_score_says_why_it_cannot(db, cli):
    evodb.run("cne", "double-pole", seed=0, budget=5)
    refused = cli("score", 1)
    assert (refused.code, "no unseen episodes" in refused.err) == (2, True)


def test_a_trial_that_was_cut_short_is_champion_only_until_a_whole_one(db, cli):
    settings = {"task.validation_share": 0, "task.episodes": 1}
    run = evodb.run(Hasty, "gym:Pendulum-v1", seed=0, budget=2, settings=settings)
    assert run.best_fitness is None
    assert describe_progress(run).endswith("no full-length trial yet")
    assert "every trial so far was cut short" in cli("show", 1).out
    run = evodb.resume(1, budget=6)
    fitness = column(db, run, "fitness")
    assert run.best_fitness == fitness[run.champion_trial - 1] == max(fitness[2:4]) < fitness[0]


class Hasty(evodb.Algorithm, frozen=True, kw_only=True):
    """Every other generation plays ten steps, which cost less than a whole episode."""

    def encoding(self, problem):
        return evodb.Dense.fitting(problem, 1)

    def step(self, generation):
        born = generation.bear(generation.rng.normal(size=(2, 4)), "guess")
        teams = generation.form(born.ids[:, None], "solo")
        played = generation.play(teams, [0, 0], 0 if generation.number % 2 else 10)
        return evodb.Selection(born.ids, played.fitness, [True, True])
