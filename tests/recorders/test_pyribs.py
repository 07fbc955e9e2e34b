"""The adapter against the real pyribs, whose own figures are the expected ones."""

import pickle

import numpy as np
import pytest

import evodb

START = np.zeros(4)


@pytest.fixture(autouse=True, scope="module")
def ribs(uncompiled_ribs):
    global archives, emitters, schedulers
    from ribs import archives, emitters, schedulers


def grid(**options):
    return archives.GridArchive(
        solution_dim=4, dims=[8, 6], ranges=[(-2, 2), (-1, 1)], seed=1, **options
    )


def iterate(scheduler, **fields):
    solutions = scheduler.ask()
    scheduler.tell(10 - np.square(solutions).sum(axis=1), solutions[:, :2], **fields)


def genotypes():
    query = "select parent_a, parent_b, operator, weights from genotypes order by genotype"
    return evodb.sql(query).fetchall()


def cma_mae():
    archive = grid(learning_rate=0.1, threshold_min=0.0)
    sources = [
        emitters.EvolutionStrategyEmitter(
            archive, x0=START, sigma0=0.5, batch_size=6, restart_rule=4, seed=n
        )
        for n in range(2)
    ]
    return schedulers.Scheduler(archive, sources, result_archive=grid(qd_score_offset=-3))


def test_the_archive_of_any_generation_is_pyribs_own(db):
    scheduler, seen = cma_mae(), []
    with evodb.RibsRecorder(scheduler, "sphere", names=["x", "y"]):
        for _ in range(10):
            iterate(scheduler)
            seen.append((scheduler.result_archive.stats, scheduler.result_archive.data()))
    solutions = genotypes()
    for generation in (0, 4, 9):
        stats, data = seen[generation]
        archive, order = evodb.archive(1, generation), data["index"].argsort()
        assert (archive.coverage, archive.qd_score) == pytest.approx(
            (float(stats.coverage), stats.qd_score)
        )
        assert [
            (m.cell, m.fitness, m.values, solutions[m.blueprint - 1][3]) for m in archive.members
        ] == list(
            zip(
                *(
                    data[key][order].tolist()
                    for key in ("index", "objective", "measures", "solution")
                ),
                strict=True,
            )
        )
    by_grid = evodb.archive(1, grid={"x": (-2, 2, 8), "y": (-1, 1, 6)}, offset=-3)
    assert by_grid == archive
    scores = evodb.sql("select value from metrics where name = 'qd_score' order by generation")
    assert scores.fetchall() == [(stats.qd_score,) for stats, _ in seen]
    # Each emitter restarts at an elite after four generations.
    assert [bool(parent) for parent, *_ in solutions] == [False] * 48 + [True] * 72


def test_a_solutions_parents_are_the_elites_that_it_came_from(db):
    archive = grid(dtype=np.float32, extra_fields={"age": ((), np.int32)})
    sources = [
        emitters.GaussianEmitter(archive, x0=START, sigma=1.0, batch_size=5, seed=1),
        emitters.GaussianEmitter(archive, x0=START, sigma=1e-4, batch_size=5, seed=2),
        emitters.IsoLineEmitter(archive, x0=START, iso_sigma=0.0, batch_size=5, seed=3),
    ]
    scheduler = schedulers.Scheduler(archive, sources)
    with evodb.RibsRecorder(scheduler, "sphere"):
        for age in range(6):
            iterate(scheduler, age=[age] * 15)
    found = genotypes()
    for place, (a, b, made_by, weights) in list(enumerate(found))[15:]:
        step = np.subtract(weights, found[a - 1][3])
        if made_by == "IsoLineEmitter":
            line = np.subtract(found[(b or a) - 1][3], found[a - 1][3])
            assert np.outer(step, line) == pytest.approx(np.outer(line, step), abs=1e-5)
        else:
            assert (np.abs(step).max() < 1e-3) == (place % 15 >= 5)
    assert evodb.sql("select max(value) from metrics where name = 'age'").fetchall() == [(5,)]


def test_elites_that_were_added_before_the_loop_are_in_its_archive(db):
    archive = grid(qd_score_offset=-5, extra_fields={"age": ((), np.int32)})
    emitter = emitters.GaussianEmitter(archive, x0=START, sigma=0.1, batch_size=5, seed=1)
    scheduler, first = schedulers.Scheduler(archive, [emitter]), np.eye(4)[:3]
    with evodb.RibsRecorder(scheduler, "a", steps=lambda: 7) as recorder:
        archive.add(first, [20, 21, 22], first[:, :2], age=[9] * 3)
        for age in range(2):
            iterate(scheduler, age=[age] * 5)
    ours = evodb.archive(1)
    assert [member.cell for member in ours.members] == sorted(archive.data("index"))
    assert ours.qd_score == pytest.approx(archive.stats.qd_score)
    assert (recorder.run.generations, recorder.run.steps) == (2, 70)
    assert [bool(parent) for parent, *_ in genotypes()] == [False] * 3 + [True] * 10


def test_step_sizes_in_an_array_or_an_operator_keep_runs_apart(db):
    archive = grid()
    for sigma in (0.1, 0.2, [0.1] * 4, [0.2] * 4):
        operator = {"operator": "gaussian", "operator_kwargs": {"sigma": sigma}}
        for emitter in (
            emitters.GaussianEmitter(archive, x0=START, sigma=sigma),
            emitters.GeneticAlgorithmEmitter(archive, x0=START, batch_size=2, **operator),
        ):
            scheduler = schedulers.Scheduler(archive, [emitter])
            with evodb.RibsRecorder(scheduler, "a"):
                iterate(scheduler)
    assert evodb.sql("select count(distinct config.algo) from runs").fetchall() == [(8,)]
    with pytest.raises(evodb.BadInput, match="maximises"):
        evodb.RibsRecorder(scheduler, "a", minimise=True)


def test_a_run_resumes_from_a_pickled_scheduler(db):
    def go(name, iterations):
        scheduler = cma_mae()
        with evodb.RibsRecorder(
            scheduler, "a", name=name, resume=True, save=pickle.dumps
        ) as recorder:
            if recorder.state:
                scheduler = recorder.attach(pickle.loads(recorder.state))
            for _ in range(iterations):
                iterate(scheduler)
        return recorder.run.digest

    go("broken", 6)
    assert go("broken", 4) == go("whole", 10)


def test_an_archive_without_fixed_cells_asks_for_a_grid(db):
    archive = archives.ProximityArchive(
        solution_dim=4, measure_dim=2, k_neighbors=2, novelty_threshold=0.1
    )
    scheduler = schedulers.Scheduler(
        archive, [emitters.GaussianEmitter(archive, x0=START, sigma=1, batch_size=5)]
    )
    with evodb.RibsRecorder(scheduler, "novelty"):
        for _ in range(3):
            scheduler.tell(None, scheduler.ask()[:, :2])
    with pytest.raises(evodb.BadInput, match="--grid"):
        evodb.archive(1)
    assert evodb.archive(1, grid={"measure_0": (-1, 1, 1)}).coverage == 1


def test_a_bandit_scheduler_is_recorded_with_its_active_emitters(db):
    archive = grid()
    pool = [emitters.GaussianEmitter(archive, x0=START, sigma=1, batch_size=5) for _ in range(3)]
    scheduler = schedulers.BanditScheduler(archive, pool, num_active=2)
    with evodb.RibsRecorder(scheduler, "a"):
        for _ in range(3):
            iterate(scheduler)
    assert [bool(parent) for parent, *_ in genotypes()] == [False] * 10 + [True] * 20
    assert evodb.archive(1).qd_score == pytest.approx(archive.stats.qd_score)


def test_parents_come_from_the_archive_that_the_emitters_draw_from(db):
    density, result = archives.DensityArchive(measure_dim=2, bandwidth=1.0), grid()
    sources = [emitters.GaussianEmitter(result, x0=START, sigma=1, batch_size=5)]
    with pytest.raises(evodb.BadInput, match="`result_archive`"):
        evodb.RibsRecorder(schedulers.Scheduler(density, sources), "a")
    scheduler = schedulers.Scheduler(density, sources, result_archive=result)
    with evodb.RibsRecorder(scheduler, "a"):
        for _ in range(2):
            iterate(scheduler)
    assert [bool(parent) for parent, *_ in genotypes()] == [False] * 5 + [True] * 5


def test_a_save_that_returns_nothing_keeps_the_last_state(db):
    scheduler, states = cma_mae(), iter([b"first", None])
    with evodb.RibsRecorder(scheduler, "a", save=lambda _: next(states)) as recorder:
        for _ in range(2):
            iterate(scheduler)
    assert (recorder.state, recorder.run.generations) == (b"first", 2)


def test_the_steps_of_each_solution_are_recorded(db):
    scheduler = cma_mae()
    with evodb.RibsRecorder(scheduler, "sphere", steps=lambda: np.arange(12)):
        iterate(scheduler)
    steps = evodb.sql("select steps from trials order by trial").fetchall()
    assert steps == [(n,) for n in range(12)]
