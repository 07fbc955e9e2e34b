import pytest

import evodb
from evodb.errors import BadInput
from evodb.store import copying
from tests.analytics.lineage.by_hand import small_family
from tests.analytics.lineage.samples import ALGORITHMS, short_run
from tests.subprocesses import run_process
from tests.tampering import execute, flip_a_bit

OWN_TASK = """
from evodb.envs.double_pole import DoublePole

class Own(DoublePole, frozen=True, kw_only=True):
    steps: int = 500
"""


@pytest.fixture
def parent(db):
    return short_run("sane", budget=300, name="parent")


def assert_sound(run):
    assert evodb.replay(run.run).divergence is None
    assert evodb.check().problems == []


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_an_unchanged_fork_reaches_the_parents_digest(db, algo):
    parent = short_run(algo)
    fork = evodb.fork(1, max(parent.generations - 3, 0))
    assert (fork.run, fork.forked_from, fork.digest) == (2, parent.uid, parent.digest)


@pytest.mark.parametrize(
    "change",
    [{"seed": 9}, {"settings": {"algo.mutation_rate": 0.9}}, {"settings": {"algo.neurons": 30}}],
)
def test_a_fork_shares_the_past_and_has_its_own_future(parent, change):
    fork = evodb.fork("parent", 3, **change)
    ours, theirs = evodb.generations(fork.run), evodb.generations(parent.run)
    assert ours[:4] == theirs[:4]
    assert ours[4] != theirs[4]
    assert evodb.show("parent") == parent
    assert_sound(fork)


def test_forks_of_forks_replay_after_their_parents_are_deleted(parent, monkeypatch):
    monkeypatch.setattr(copying, "PIECE_BYTES", 1)
    child = evodb.fork(1, 3, seed=5)
    later = evodb.fork(2, 6, settings={"algo.mutation_rate": 0.9}, budget=400)
    same_point, earlier = evodb.fork(2, 3), evodb.fork(2, 1)
    assert (later.seed, later.evaluations) == (5, 400)
    assert (same_point.digest, earlier.digest) == (child.digest, parent.digest)
    evodb.delete([1, 2])
    for fork in (later, same_point, earlier):
        assert_sound(fork)
    assert evodb.replay(later.run, trial=10).identical


def test_a_fork_resumes_with_its_own_settings(parent):
    change = {"settings": {"algo.mutation_rate": 0.9}, "seed": 4}
    short = evodb.fork(1, 2, budget=150, **change)
    assert evodb.resume(short.run, budget=300).digest == evodb.fork(1, 2, **change).digest


def test_a_harder_task_has_to_be_solved_again(db):
    easy = short_run("sane", budget=200, settings={"task.steps": 12})
    assert easy.solved_at < evodb.generations(1)[5].evaluations
    fork = evodb.fork(1, 5, settings={"task.steps": 10**6, "task.screen": 20})
    assert fork.solved_at is None
    assert fork.champion_trial > evodb.generations(1)[5].evaluations
    assert_sound(fork)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--generation", 999], "no closed generation 999"),
        (["--generation", -1], "generation must be"),
        (["--generation", 3, "--budget", 10], "Raise --budget"),
        (["--generation", 3, "--name", "parent"], "already has the name"),
        (["--generation", 3, "--set", "algo.hiden=3"], "Did you mean algo.hidden"),
        (["--generation", 3, "--set", "algo.hidden=3"], "can't change algo.hidden"),
        (["--generation", 3, "--set", "algo.recurrent=true"], "read as other networks"),
        (["--generation", 3, "--set", "algo.genome=bits"], "can't change algo.genome"),
    ],
)
def test_a_fork_that_cannot_work_is_refused_before_any_write(parent, db, cli, arguments, message):
    before = execute(db, "select * from sqlite_sequence")
    result = cli("fork", 1, *arguments)
    assert (result.code, message in result.err) == (2, True), result.err
    assert execute(db, "select * from sqlite_sequence") == before


def test_a_change_that_would_never_take_effect_is_refused(db):
    settings = {"algo.population": 4, "task.steps": 15}
    runs = (evodb.run("random", seed=seed, budget=400, settings=settings) for seed in range(99))
    solved = next(run for run in runs if run.solved_at and run.solved_at % 4 == 0)
    last = solved.generations - 1
    with pytest.raises(BadInput, match="Raise --budget"):
        evodb.fork(solved.run, last, seed=99, budget=solved.evaluations)
    with pytest.raises(BadInput, match="add --keep-going"):
        evodb.fork(solved.run, last, seed=99)
    assert evodb.fork(solved.run, last).digest == solved.digest


def test_the_users_own_task_is_found_from_another_folder(db):
    db.with_name("own_task.py").write_text(OWN_TASK)
    arguments = ["--algo", "cne", "--task", "own_task:Own", "--seed", 0, "--budget", 100]
    assert run_process("run", *arguments, cwd=db.parent).returncode == 0
    result = run_process("fork", 1, "--generation", 1, "--set", "task.steps=40", cwd="/")
    assert result.returncode == 0, result.stderr
    assert evodb.show(2).config["task"]["steps"] == 40


def test_a_recorded_loop_cannot_be_forked(db):
    small_family(db)
    with pytest.raises(BadInput, match="another program's loop"):
        evodb.fork(1, 0)


def test_a_damaged_parent_leaves_no_fork(parent, db, cli, monkeypatch):
    monkeypatch.setattr(copying, "PIECE_BYTES", 1)
    flip_a_bit(db, 1, "trials")
    result = cli("fork", 1, "--generation", 3)
    assert (result.code, "wrong checksum" in result.err) == (1, True)
    assert execute(db, "select distinct run from events") == [(1,)]
