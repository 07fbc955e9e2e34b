import math
import runpy
import subprocess
import sys

import numpy as np
import pytest

import evodb
from evodb.errors import StoreError
from evodb.store.writer import RunWriter
from tests.recorders.loops import released_calls
from tests.subprocesses import wait_until


def rows(query):
    return evodb.sql(query).fetchall()


def test_what_is_told_can_be_queried(db):
    with evodb.Recorder(
        "mine", "bowl", minimise=True, threshold=0.5, settings={"σ": np.float64(2)}
    ) as recorder:
        first = recorder.tell([[1, 2], [3, 4]], [5.0, math.nan], steps=7)
        recorder.tell([[0, 1], [0, 0]], [1, 0], parents=[first, [first[0], 0]], operator="step")
    run = evodb.show(1)
    assert (run.status, run.solved_at, run.best_fitness, run.steps) == ("solved", 4, 0, 14)
    assert (run.external, run.config["algo"]) == (True, {"σ": 2})
    assert rows(
        "select generation, parent_a, parent_b, operator, weights from genotypes order by genotype"
    ) == [
        (0, None, None, "sample", [1, 2]),
        (0, None, None, "sample", [3, 4]),
        (1, 1, 2, "step", [0, 1]),
        (1, 1, None, "step", [0, 0]),
    ]
    assert rows("select genotype, credit from credits order by trial") == [(1, -5), (3, -1), (4, 0)]
    assert evodb.check().ok


def test_a_recorded_run_browses_and_compares_but_says_that_it_cannot_resume(cli):
    for _ in range(3):
        with evodb.Recorder("mine", "bowl", threshold=2) as recorder:
            recorder.tell(np.eye(3), [1, 2, 0])
    [group] = cli("compare", "--json").json["groups"]
    assert (group["runs"], group["solved"], group["ert"]) == (3, 3, 2)
    assert cli("lineage", 1).code == 0
    assert "can't be resumed" in " ".join(cli("show", 1).out.split())
    for command in (
        ("resume", 1),
        ("replay", 1),
        ("replay", 1, "--trial", 1),
        ("fork", 1, "--generation", 0),
    ):
        result = cli(*command)
        assert (result.code, "can't resume" in " ".join(result.err.split())) == (2, True)


@pytest.mark.parametrize(
    ("error", "status"), [(ZeroDivisionError, "failed"), (KeyboardInterrupt, "interrupted")]
)
def test_an_early_end_keeps_every_generation(db, error, status):
    with pytest.raises(error), evodb.Recorder("mine", "bowl") as recorder:
        for _ in range(3):
            recorder.tell([[1.0]], [1.0])
        raise error
    assert (evodb.show(1).status, evodb.show(1).evaluations) == (status, 3)
    with pytest.raises(evodb.BadInput, match="closed"):
        recorder.tell([[1.0]], [1.0])


def test_a_recorder_that_is_never_closed_loses_nothing(db):
    script = """
import evodb, neat
from examples.neat_python import evaluate, load_config
recorder = evodb.Recorder("a", "b")
for n in range(9):
    recorder.tell([[n]], [n])
population = neat.Population(load_config(), seed=1)
evodb.NeatReporter(population, "xor")
population.run(evaluate, 4)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stderr, [run.generations for run in evodb.runs()]) == ("", [9, 4])


@pytest.mark.parametrize(
    "mistake",
    [
        lambda r: r.tell([[1], [2]], [1]),
        lambda r: r.tell([[1]], ["high"]),
        lambda r: r.tell([], []),
        lambda r: r.tell([[1]], [1], parents=[9]),
        lambda r: r.tell([[1]], [1], parents=[[1, 1, 1]]),
        lambda r: r.tell([[1]], [1], operator=["a", "b"]),
        lambda r: r.score([2], [1]),
        lambda r: r.score([1], [1], survived=[1, 1]),
        lambda r: r.score([1], [1], kept={1: 2.0}),
        lambda r: r.score([1], [1], solved=[2]),
        lambda r: r.tell(np.array(1.0), [1]),
        lambda r: r.tell("text", [1] * 4),
        lambda r: r.tell([[1]], [1], parents=[0.5]),
        lambda r: r.tell([[1]], [1], steps=-1),
        lambda r: r.tell([[1]], [1], episodes=[[1], [2]]),
        lambda r: r.tell([[1]], [[1, 2]]),
        lambda r: r.tell([[1]], [1], descriptors=[[1]]),
    ],
)
def test_a_mistake_records_nothing_and_the_run_goes_on(db, mistake):
    with evodb.Recorder("mine", "bowl") as recorder:
        recorder.tell([[1]], [1])
        with pytest.raises(evodb.BadInput):
            mistake(recorder)
        assert recorder.tell([[2]], [2]).tolist() == [2]
    assert evodb.check().ok


@pytest.mark.parametrize("as_given", [np.ma.array, list])
def test_a_masked_number_is_recorded_as_nan(db, as_given):
    solutions = np.ma.array([[1, 2], [3, 4]], mask=[[0, 0], [0, 1]])
    scores = np.ma.array([1.0, 9.0], mask=[0, 1])
    with evodb.Recorder("mine", "bowl") as recorder:
        ids = recorder.tell(as_given(solutions), scores, metrics={"size": scores})
        with pytest.raises(evodb.BadInput, match="ids must be whole numbers"):
            recorder.score(np.ma.array(ids, mask=[0, 1]), [1, 2])
    assert evodb.show(1).best_fitness == 1
    np.testing.assert_array_equal(evodb.genome(1, 2), [3, np.nan])
    assert rows("select value from metrics where isfinite(value)") == [(1,)]


def test_the_recorder_keeps_copies(db):
    solutions, fitness = np.zeros((1, 2)), np.zeros(1)
    with evodb.Recorder("mine", "bowl") as recorder:
        for _ in range(3):
            recorder.tell(solutions, fitness)
            solutions += 1
            fitness += 1
    assert rows("select weights[1] from genotypes order by genotype") == [(0,), (1,), (2,)]
    assert rows("select fitness from trials order by trial") == [(0,), (1,), (2,)]


def test_with_an_encoding_the_champion_exports(db, tmp_path):
    problem = evodb.Problem(input_scale=(2.0,), actions=(evodb.Continuous(0.5, 1.0),), horizon=1)
    encoding = evodb.Dense.fitting(problem, hidden=1)
    with evodb.Recorder("mine", "bowl", problem=problem, encoding=encoding) as recorder:
        with pytest.raises(evodb.BadInput, match="expected 2 weights"):
            recorder.tell([[1, 2, 3]], [1])
        recorder.tell([[0, 0], [1, 3]], [1, 2])
    evodb.export(1, "python", output=tmp_path / "champion.py")
    act = runpy.run_path(tmp_path / "champion.py")["act"]
    assert act([1.0]) == pytest.approx(1 / (1 + math.exp(-3 * math.tanh(0.5))))


def test_what_was_told_is_committed_while_the_loop_is_quiet(db):
    with evodb.Recorder("mine", "bowl") as recorder:
        for n in range(3):
            recorder.tell([[n]], [n])
        wait_until(lambda: evodb.show(1).evaluations == 3, seconds=30)
        recorder.tell([[3]], [3])
    assert (evodb.show(1).evaluations, evodb.check().problems) == (4, [])


def test_a_commit_that_fails_is_made_up_for_by_the_next(db, monkeypatch):
    def full(*_):
        raise StoreError("The disk is full.")

    with evodb.Recorder("mine", "bowl") as recorder:
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(RunWriter, "transaction", full)
            recorder.tell([[1]], [1])
        recorder.tell([[2]], [2])
    assert rows("select fitness from trials order by trial") == [(1,), (2,)]
    assert evodb.check().ok


def test_settings_are_the_same_text_in_every_process(db):
    script = """
import functools, numpy as np, evodb
class Schedule:
    def __init__(self, rate): self.rate, self.me = rate, self
def shaping(x, power=1): return x
def scaled(by): return lambda x: by * x
settings = {
    "function": shaping, "partial": functools.partial(shaping, power=2), "closure": scaled(3),
    "dtype": np.float32, "sizes": {np.int64(1): 2, (1, 2): 3}, "object": Schedule(0.5),
    "rng": np.random.default_rng(), "names": {"a", "b", "c", "d"}, "limit": np.inf,
    "method": np.random.randn,
}
evodb.Recorder("es", "b", settings=settings).close()
"""
    for _ in range(2):
        subprocess.run([sys.executable, "-c", script], check=True)
    first, second = (run.config["algo"] for run in evodb.runs())
    assert first == second
    assert (first["function"], first["partial"]) == ("shaping", "shaping(power=2)")
    assert (first["dtype"], first["sizes"]) == ("numpy.float32", {"1": 2, "[1, 2]": 3})
    assert first["closure"].endswith("(by=3)")
    assert first["object"].startswith("Schedule(rate=0.5")


def test_another_threshold_or_direction_is_another_task(db):
    for goal in ({"threshold": 1}, {"threshold": 1.0}, {"threshold": 5}, {"minimise": True}):
        with evodb.Recorder("mine", "bowl", **goal) as recorder:
            recorder.tell([[1]], [2])
    comparison = evodb.compare()
    assert (sorted(group.runs for group in comparison.groups), comparison.pairs) == ([1, 1, 2], [])
    assert [run.seed for run in evodb.runs()] == [None] * 4


@pytest.mark.parametrize("weight", [math.nan, math.inf, 1e200])
def test_weights_that_diverged_are_no_damage(db, tmp_path, weight):
    with evodb.Recorder("es", "diverged") as recorder:
        recorder.tell([[0.0, 1.0], [weight, 2.0]], [1.0, math.nan])
    assert evodb.check().problems == []
    assert [each.outcome for each in evodb.merge([db], db=tmp_path / "all.sqlite")] == ["added"]


def test_species_are_numbered_from_zero_and_the_kept_have_none(db):
    with evodb.Recorder("mine", "bowl") as recorder:
        ids = recorder.bear([[1], [2], [3], [4]])
        for species in (-2, np.array([0, 1, -5], np.int32)):
            with pytest.raises(evodb.BadInput, match="numbered from 0"):
                recorder.score(ids[:3], [1, 2, 3], species=species)
        recorder.score(ids[:3], [1, 2, 3], species=[0, 0, 1], kept={ids[3]: 0})
        recorder.score(ids[:3], [1, 2, 3], species=[-1, 0, 1])
    assert rows("select species from generations") == [(2,), (2,)]


def test_the_released_calls_give_the_released_digests(db):
    digests = ["afbb0a032e6f4fb9c3b45f67c528d09e", "1cbed1520ab49deabcce0222eeacd89e"]
    assert [released_calls(seed).digest for seed in range(2)] == digests


def test_any_earlier_solution_can_be_a_parent_or_be_scored_again(db, monkeypatch):
    digests = []
    for seconds in (0.0, 100.0):
        monkeypatch.setattr("evodb.recorders.open_run.COMMIT_SECONDS", seconds)
        with evodb.Recorder("mine", "bowl") as recorder:
            for n in range(3):
                recorder.tell([[n, 0]], [n])
            recorder.score([3, 1], [5, 7], kept={2: 1.0})
            recorder.tell([[9, 9], [8, 8]], [0, 0], parents=[(1, 2), None])
        digests.append(recorder.run.digest)
    assert digests[0] == digests[1]
    assert (recorder.run.champion_blueprint, recorder.run.evaluations) == (1, 7)
    assert evodb.generations(1)[3].diversity == pytest.approx(np.std([0, 1, 2]))
    ranked = "select genotype, fitness from selections where run = 1 and generation = 3"
    assert sorted(rows(ranked)) == [(1, 7), (2, 1), (3, 5)]
    assert evodb.lineage(1, genotype=4).individual.relative.parents == [1, 2]


def test_steps_and_episodes_are_recorded_with_the_sign_of_the_fitness(db):
    with evodb.Recorder("mine", "bowl", minimise=True, threshold=2) as recorder:
        recorder.tell([[1], [2]], [3, 2], steps=[10, 20], episodes=[[2, 4], [2]])
        recorder.tell([[3]], [5], steps=7)
    returns = rows("select steps, episodes from trials order by trial")
    assert returns == [(10, [-2, -4]), (20, [-2]), (7, [-5])]
    assert evodb.compare(by="steps").groups[0].ert == 30


def test_a_failed_commit_of_a_quiet_loop_is_raised_by_its_next_generation(db, monkeypatch):
    attempts = []

    def full(*_):
        attempts.append(1)
        raise StoreError("The disk is full.")

    with evodb.Recorder("mine", "bowl") as recorder:
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(RunWriter, "transaction", full)
            recorder.tell([[1]], [1], state=1)
            wait_until(lambda: attempts, seconds=30)
            recorder.tell([[2]], [2], state=2)
        assert recorder.state is None
    assert (recorder.run.evaluations, recorder.state, evodb.check().problems) == (2, 2, [])


def test_large_commits_leave_the_loop_and_keep_their_order(db, monkeypatch):
    monkeypatch.setattr("evodb.recorders.open_run.COMMIT_SECONDS", 0)
    solutions = np.random.default_rng(1).random((4, 3, 200_000))
    with evodb.Recorder("mine", "bowl") as recorder:
        for each in solutions:
            ids = recorder.tell(each, each[:, 0])
            recorder.score(ids[:1], [0])
    assert evodb.check().problems == []
    assert all(np.array_equal(evodb.genome(1, 3 * n + 2), solutions[n, 1]) for n in range(4))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"problem": "xor"}, "`problem` must be"),
        ({"encoding": "dense"}, "`encoding` must be"),
        ({"settings": [1]}, "`settings` must be a dict"),
        ({"task_settings": "easy"}, "`task_settings` must be a dict"),
        ({"threshold": math.nan}, "threshold must be a number"),
        ({"task": "bowl\udc80"}, "with short text"),
    ],
)
def test_a_bad_argument_starts_no_run(db, options, cause):
    with pytest.raises(evodb.BadInput, match=cause):
        evodb.Recorder(**{"algo": "mine", "task": "bowl", **options})
    assert not db.exists()


def test_a_number_for_continues_and_a_function_that_uses_the_recorder_are_stored(db):
    def report():
        return recorder

    with evodb.Recorder("mine", "bowl", continues=7, settings={"report": report}) as recorder:
        recorder.tell([[1]], [1])
    assert (recorder.run.config["run"], evodb.check().problems) == ({"continues": True}, [])


def test_a_commit_of_hundreds_of_generations_has_the_summary_of_each(db, monkeypatch):
    monkeypatch.setattr("evodb.recorders.open_run.COMMIT_SECONDS", 100)
    with evodb.Recorder("mine", "bowl") as recorder:
        for n in range(250):
            recorder.tell([[0], [2 * n]], [0, n])
    found = [(each.best_fitness, each.diversity) for each in evodb.generations(1)]
    assert found == [(n, n) for n in range(250)]
