"""What the runner makes of a task's results."""

import itertools
import runpy

import numpy as np
import pytest

import evodb
from evodb import Results
from evodb.algorithms.sane import Sane
from evodb.envs.double_pole import DoublePole
from evodb.errors import RunFailed

SMALL = {"algo.blueprints": 4, "algo.neurons": 10, "algo.hidden": 2, "algo.rescore": "all"}


def results(fitness, solved=False):
    return Results(np.array([fitness]), np.array([[fitness]]), np.array([1]), np.array([solved]))


@pytest.fixture
def scripted(db, monkeypatch):
    """Runs SANE on a task that returns these fitness values, over and over."""

    def run(values, budget, solved=False, algo="sane", settings=SMALL):
        script = itertools.cycle(map(float, values))
        monkeypatch.setattr(
            DoublePole,
            "evaluate",
            lambda _, networks, seed: (results(next(script), solved) for _ in range(networks.size)),
        )
        return evodb.run(algo, seed=0, budget=budget, settings=settings)

    return run


def column(query):
    return [row[0] for row in evodb.sql(query).fetchall()]


def test_summaries_of_a_hand_worked_run(scripted):
    run = scripted([1, 7, 3, 5, 2, 7], budget=6)
    assert (run.best_fitness, run.champion_trial, run.generations, run.steps) == (7, 2, 2, 6)
    assert [row[:4] for row in evodb.generations(1)] == [(0, 4, 7, 4), (1, 6, 7, 4.5)]


def test_noisy_trials_are_all_kept_and_the_best_one_names_the_champion(scripted):
    run = scripted([22, 1, 1, 1, 5, 1, 1, 1], budget=8)
    assert column("select fitness from trials where trial in (1, 5) order by trial") == [22, 5]
    assert (run.champion_trial, run.best_fitness) == (1, 22)


def test_nan_and_infinity_never_win_or_earn_credit(scripted):
    run = scripted([np.nan, np.inf, -2, -np.inf], budget=40)
    assert (run.best_fitness, run.champion_trial) == (-2, 3)
    assert column("select distinct credit from credits") == [-2]
    assert column("select count(*) from trials") == [40]
    assert {row.mean_fitness for row in evodb.generations(1)} == {-2}
    assert evodb.check().ok


def test_an_invalid_trial_solves_nothing(scripted):
    assert scripted([np.nan, np.inf, 4], budget=40, solved=True).solved_at == 3


@pytest.mark.parametrize("algo", ["sane", "eusane"])
@pytest.mark.parametrize("fitness", [0, np.nan])
def test_flat_fitness_spends_the_budget(scripted, algo, fitness):
    run = scripted([fitness], budget=100, algo=algo)
    assert (run.status, run.evaluations) == ("exhausted", 100)
    assert run.champion_trial == (1 if fitness == 0 else None)


def test_the_champion_of_a_flat_run_exports(scripted, tmp_path):
    scripted([0], budget=30)
    evodb.export(1, "python", output=tmp_path / "flat.py")
    assert abs(runpy.run_path(tmp_path / "flat.py")["act"]([0.01] * 6)) <= 10


def test_a_champions_test_counts_as_an_evaluation_and_credits_nobody(scripted, monkeypatch):
    monkeypatch.setattr(DoublePole, "deserves_test", lambda _, best: best.fitness[0] >= 9)
    monkeypatch.setattr(DoublePole, "test", lambda *_: results(9.0, solved=True))
    run = scripted([1, 2, 3, 4, 5, 9, 6, 7], budget=100)
    assert (run.solved_at, run.evaluations, run.champion_trial) == (9, 9, 9)
    assert column("select blueprint from trials where trial = 6") == [run.champion_blueprint]
    assert column("select max(trial) from credits") == [8]


def test_unseen_scores_stay_out_of_the_digest(db, monkeypatch):
    plain = evodb.run("sane", seed=0, budget=30, preset="paper")
    monkeypatch.setattr(DoublePole, "unseen", lambda *_: {"far": np.array([1.5, np.nan])})
    scored = evodb.run("sane", seed=0, budget=30, preset="paper")
    assert evodb.show(2).unseen == {"far": [1.5, None]}
    assert scored.digest == plain.digest


def test_a_restart_begins_a_population_without_parents(scripted):
    scripted([1, 2, 3], budget=28, settings={**SMALL, "algo.restart": 10})
    founders = "select distinct generation from genotypes where parent_a is null order by 1"
    assert column(founders) == [0, 3, 6]


def test_a_step_that_uses_a_dead_genotype_fails_with_its_id(db, monkeypatch):
    def step(_, generation):
        born = generation.bear(np.zeros((1, 8)), "zero")
        fitness = generation.evaluate(generation.form([[1]], "first"))
        return evodb.Selection(born.ids, fitness, [False])

    monkeypatch.setattr(Sane, "step", step)
    with pytest.raises(RunFailed, match="genotype 1 neither survived"):
        evodb.run("sane", settings={"algo.hidden": 1})
    assert evodb.check().ok


def test_changing_an_array_after_handing_it_over_leaves_the_log_alone(db, monkeypatch):
    def step(_, generation):
        weights = np.ones((1, 8))
        born = generation.bear(weights, "ones")
        weights[:] = 5
        fitness = generation.evaluate(generation.form([born.ids], "single"))
        return evodb.Selection(born.ids, fitness, [False])

    monkeypatch.setattr(Sane, "step", step)
    evodb.run("sane", budget=3, settings={"algo.hidden": 1})
    assert column("select distinct unnest(weights) from genotypes") == [1]
    assert evodb.replay(1, trial=2).identical


def test_numbers_from_a_data_frame_find_their_rows(db):
    evodb.run("cne", seed=1, budget=40)
    two = np.int64(2)
    assert evodb.replay(1, trial=two).identical
    assert next(evodb.play(1, two, two)) == next(evodb.play(1, 2, 2))
    assert evodb.generations(1, points=two) == evodb.generations(1, points=2) != []
