"""Lineage and exports of validated champions, across restarts, and of old cosyne runs."""

import csv
import json

import pytest

import evodb
from tests.analytics.lineage.by_hand import by_hand
from tests.analytics.sql.scripted import Script

RESTART = 150


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """A database with one run that is validated, and that restarts."""
    db = tmp_path_factory.mktemp("noisy") / "noisy.sqlite"
    settings = {"algo.restart": RESTART, "algo.population": 20, "task.games": 1}
    evodb.run("cne", "snake", seed=1, budget=900, settings=settings, db=db)
    return db


def rows(db, query):
    return evodb.sql(query, db=db).fetchall()


def test_validation_is_no_part_of_an_individuals_fitness(noisy):
    with evodb.explore(1, db=noisy) as explorer:
        for (blueprint,) in rows(noisy, "select distinct blueprint from trials where test"):
            [expected] = rows(
                noisy,
                f"""select count(*), avg(fitness) filter (not test), max(fitness) filter (not test)
                    from trials where blueprint = {blueprint}""",
            )
            found = explorer.career("blueprint", blueprint)
            assert (found.count, found.mean, found.best) == pytest.approx(expected)
            assert explorer.individual("blueprint", blueprint).relative.fitness == found.best
            tests = [trial.test for trial in found.trials]
            assert tests == sorted(tests)


def test_a_validated_champion_is_shown_with_its_mean(noisy, cli, tmp_path):
    run = evodb.show(1, db=noisy)
    assert evodb.lineage(1, db=noisy).validated_fitness == run.validated_fitness is not None
    assert evodb.lineage(1, genotype=1, db=noisy).validated_fitness is None
    assert "partly luck" in cli("lineage", 1, "--db", noisy).out
    evodb.export(1, output=tmp_path / "c.json", db=noisy)
    document = json.loads((tmp_path / "c.json").read_text())
    assert document["fitness"] == document["validated_fitness"] == run.validated_fitness


def test_nobody_lives_or_descends_across_a_restart(noisy, tmp_path):
    restarts = [each.generation for each in evodb.generations(1, db=noisy) if each.restart]
    assert len(restarts) > 2

    def attempt(generation):
        return sum(restart < int(generation) for restart in restarts)

    with evodb.explore(1, db=noisy) as explorer:
        for generation in restarts:
            ranking = explorer.population(generation)
            assert ranking.restart
            assert {each.survived for each in ranking.genotypes + ranking.blueprints} == {False}
        assert not explorer.population(restarts[0] + 1).restart
    champion = evodb.show(1, db=noisy).champion_blueprint
    for options in {}, {"blueprint": champion}:
        evodb.export(1, output=tmp_path / "tree.csv", db=noisy, **options)
        table = {
            row["id"]: row
            for row in csv.DictReader((tmp_path / "tree.csv").read_text().splitlines())
        }
        for row in table.values():
            parents = [table[str(each)]["origin_time"] for each in json.loads(row["ancestor_list"])]
            times = [row["origin_time"], row["destruction_time"] or 10**6, *parents]
            assert len(set(map(attempt, times))) == 1


def test_the_default_dot_file_fits_a_page_and_says_what_it_lacks(db, cli):
    with by_hand(db) as hand:
        for count in range(300):
            last = hand.bear([0], count, max(count - 1, 0))
        hand.score(hand.form([last]), 1)
    path = db.with_name("tree.dot")
    said = "249 of 299 ancestors are beyond depth 25 and are left out; --depth 150 draws all"
    assert said in cli("export", 1, "--output", path).err
    assert said in path.read_text()
    assert path.read_text().count("[label=") == 51
    assert evodb.export(1, output=path, depth=150).left_out is None
    assert path.read_text().count("[label=") == 300


def test_the_weight_positions_of_an_old_cosyne_run_are_no_species(db):
    for algo in "cosyne", "neat":
        with Script(db, 1, algo=algo, species=True) as script:
            script.generation()
    for relation in "selections", "generations":
        assert rows(db, f"select distinct run from {relation} where species >= 0") == [(2,)]
    assert [evodb.generations(run)[0].species for run in (1, 2)] == [None, 3]
    with evodb.explore(1) as explorer:
        ranking = explorer.population(0)
        assert (explorer.species(), ranking.species, ranking.genotypes[0].species) == ({}, [], None)


def test_a_trial_that_was_cut_short_never_outranks_a_whole_one(db):
    """Every reward is negative here, so short episodes have the higher returns."""
    run = evodb.run("sane", "pendulum", seed=1, budget=500, settings={"algo.short_episodes": True})
    expected = evodb.sql(
        """select blueprint, max(fitness) filter (horizon is null) as best,
             avg(fitness) filter (horizon is null)
           from trials where not test group by 1
           having max(fitness) filter (horizon is not null) > best"""
    ).fetchall()
    assert expected
    with evodb.explore(run.run) as explorer:
        for blueprint, best, mean in expected:
            trials = explorer.career("blueprint", blueprint, limit=1)
            assert (trials.best, trials.mean) == pytest.approx((best, mean))
            assert (trials.trials[0].fitness, trials.trials[0].horizon) == (best, None)
            assert evodb.lineage(run.run, blueprint=blueprint).individual.relative.fitness == best
