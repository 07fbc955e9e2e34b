"""A pendulum's rewards are costs, so a trial that is cut short looks better than a whole one."""

import csv
import math

import pytest

import evodb

LONGEST = """
    select genotype, max(coalesce(horizon, 'infinity'::double)) from credits
    join trials using (run, trial) group by genotype
"""


@pytest.fixture(scope="module", params=["auto", "neat"])
def swung(request, tmp_path_factory):
    db = tmp_path_factory.mktemp("short") / "short.sqlite"
    evodb.run(request.param, "pendulum", seed=1, budget=3000, db=db)
    return db


def test_an_exported_fitness_comes_with_the_horizon_of_the_longest_trials(swung, tmp_path):
    longest = dict(evodb.sql(LONGEST, db=swung).fetchall())
    assert {100, math.inf} <= set(longest.values())
    evodb.export(1, output=tmp_path / "tree.csv", db=swung)
    with (tmp_path / "tree.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["id"]) in longest]
    assert {int(row["id"]): float(row["horizon"] or "inf") for row in rows} == longest


def test_the_first_generation_is_shown_as_cut_short(swung, cli):
    query = """select max(fitness) from trials
               where generation = 0 and horizon = 100 and not test"""
    with evodb.explore(1, db=swung) as explorer:
        first = explorer.population(0)
    assert first.horizon == 100
    assert [(first.blueprints[0].fitness,)] == evodb.sql(query, db=swung).fetchall()
    assert " in 100 steps" in cli("lineage", 1, "--genotype", 2, "--db", swung).out


def test_no_teammate_has_a_better_credit_than_the_genotype_itself(db):
    evodb.run("eusane", "pendulum", seed=1, budget=4000)
    query = """select genotype from credits join trials using (run, trial) group by genotype
               having count(horizon) between 1 and count(*) - 1 order by genotype limit 50"""
    with evodb.explore(1) as explorer:
        careers = [explorer.career("genotype", id) for (id,) in evodb.sql(query).fetchall()]
    mates = [(mate.best, each.best) for each in careers for mate in each.teammates]
    assert mates
    assert all(together <= own for together, own in mates)
