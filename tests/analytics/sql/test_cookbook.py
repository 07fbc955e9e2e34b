"""Each recipe, against the same question answered in plain Python."""

import signal
from collections import defaultdict
from itertools import combinations
from statistics import mean, median
from types import SimpleNamespace

import pytest

import evodb

ANSWERS = {}


def answers(name):
    return lambda function: ANSWERS.setdefault(name, function)


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return sorted(groups.items())


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    db = tmp_path_factory.mktemp("cookbook") / "real.sqlite"
    for seed, hidden, budget in [(1, 10, 400), (2, 10, 30), (3, 4, 400)]:
        settings = {"task.steps": 200, "algo.hidden": hidden}
        evodb.run("sane", seed=seed, budget=budget, keep_going=True, settings=settings, db=db)
    return db


@pytest.mark.parametrize("recipe", evodb.cookbook(), ids=lambda recipe: recipe.name)
def test_a_recipe_gives_the_right_answer(real, sample, recipe):
    with evodb.connect(db=[sample.path, real]) as session:
        data = SimpleNamespace()
        for relation in evodb.schema():
            rows = session.sql(f"from {relation.name}").to_dicts()
            setattr(data, relation.name, [SimpleNamespace(**row) for row in rows])
        found = list(session.query(recipe.sql))
    expected = list(ANSWERS[recipe.name](data))
    assert len(found) == len(expected) > 0
    for row, wanted in zip(found, expected, strict=True):
        assert list(row) == [pytest.approx(each) for each in wanted]


def test_every_recipe_runs_on_a_database_without_runs(db, cli):
    evodb.delete(evodb.run("sane", seed=1, budget=1).run)
    for recipe in evodb.cookbook():
        assert cli("sql", "--recipe", recipe.name, "--json").json == []


def test_the_solve_rate_counts_the_runs_that_compare_counts(db, cli):
    for seed, budget in (1, 300), (1, 100), (2, 300):
        evodb.run("sane", seed=seed, budget=budget, settings={"task.steps": 50})
    evodb.fork(1, 0)
    evodb.run("sane", seed=3, budget=1, settings={"task.steps": 50})
    with pytest.raises(KeyboardInterrupt):
        evodb.resume(5, budget=300, progress=lambda _: signal.raise_signal(signal.SIGINT))
    [row], [group] = cli("sql", "--recipe", "solve-rate", "--json").json, evodb.compare().groups
    assert (row["runs"], row["unfinished"], row["ert"]) == (3, 1, group.ert)


def test_a_setting_is_not_mixed_with_others_nor_a_run_counted_twice(db, cli):
    for hidden, steps in ([4, 4], 50), ([4, 4], 50), ([8, 8], 50), ([8, 8], 60):
        settings = {"algo.hidden": hidden, "task.steps": steps}
        evodb.run("cne", seed=1, budget=20, keep_going=True, settings=settings)
    evodb.fork(1, 0, seed=2)
    rows = cli("sql", "--recipe", "setting", "--json").json
    found = [(row["hidden"], row["runs"], row["example_run"]) for row in rows]
    assert found == [([4, 4], 1, 1), ([8, 8], 1, 3), ([8, 8], 1, 4)]


def test_diversity_is_followed_only_to_the_first_restart(db, cli):
    evodb.run("cne", seed=1, budget=100, settings={"algo.restart": 40})
    last = next(each for each in evodb.generations(1) if each.restart)
    [row] = cli("sql", "--recipe", "diversity", "--json").json
    assert row["at_end"] == last.diversity


def test_what_a_fork_inherited_is_neither_its_record_nor_counted_again(db, cli):
    def rows(recipe):
        return cli("sql", "--recipe", recipe, "--json").json

    evodb.run("cne", seed=1, budget=100, settings={"task.steps": 300})
    children = sum(row["children"] for row in rows("operators"))
    fork = evodb.fork(1, 3, settings={"task.steps": 5})
    assert (rows("records")[-1]["run"], rows("records")[-1]["fitness"]) == (2, fork.best_fitness)
    [(born,)] = evodb.sql("select count(*) from genotypes where generation > 3", runs=2).fetchall()
    assert sum(row["children"] for row in rows("operators")) <= children + born


def test_records_leave_out_short_episodes_which_cost_less(db, cli):
    run = evodb.run("auto", "pendulum", seed=1, budget=400)
    assert evodb.sql("select max(fitness) from trials").fetchall()[0][0] > run.best_fitness
    assert cli("sql", "--recipe", "records", "--json").json[-1]["fitness"] <= run.best_fitness


def whole_credits(data):
    short = {(each.run, each.trial) for each in data.trials if each.horizon}
    return [each for each in data.credits if (each.run, each.trial) not in short]


def configurations(data):
    begun = [run for run in data.runs if run.evaluations]
    return [runs for _, runs in grouped(begun, lambda run: (run.algo, run.task, run.config))]


@answers("solve-rate")
def solve_rate(data):
    rows = []
    for runs in configurations(data):
        solved = sum(run.solved_at is not None for run in runs)
        ert = sum(run.solved_at or run.evaluations for run in runs) / solved if solved else None
        unfinished = sum(run.status not in ("solved", "exhausted") for run in runs)
        rows.append((runs[0].algo, runs[0].task, runs[0].run, len(runs), solved, ert, unfinished))
    return sorted(rows, key=lambda row: (row[5] is None, row[5], row[2]))


@answers("setting")
def setting(data):
    rows = []
    for runs in configurations(data):
        first, hidden = runs[0], runs[0].settings["algo"]["hidden"]
        best = median(run.best_fitness for run in runs)
        solved = sum(run.solved_at is not None for run in runs)
        rows.append((first.algo, first.task, hidden, len(runs), solved, best, None, first.run))
    return sorted(rows, key=lambda row: (*row[:2], row[2] or 999, row[-1]))


@answers("records")
def records(data):
    best = defaultdict(lambda: -1e300)
    for each in data.trials:
        if each.valid and not (each.test or each.horizon) and each.fitness > best[each.run]:
            best[each.run] = each.fitness
            yield each.run, each.trial, each.generation, each.blueprint, each.fitness


@answers("operators")
def operators(data):
    groups = grouped(whole_credits(data), lambda each: (each.run, each.genotype))
    merit = {key: mean(each.credit for each in credits) for key, credits in groups}
    algos = {run.run: run.algo for run in data.runs}
    known = [g for g in data.genotypes if {(g.run, g.genotype), (g.run, g.parent_a)} <= set(merit)]
    for key, born in grouped(known, lambda g: (algos[g.run], g.operator)):
        better = [merit[g.run, g.genotype] > merit[g.run, g.parent_a] + 1e-9 for g in born]
        yield *key, len(born), mean(better)


@answers("pairs")
def pairs(data):
    latest = [each for each in whole_credits(data) if each.run == data.runs[-1].run]
    scores = defaultdict(list)
    for _, team in grouped(latest, lambda each: each.trial):
        for pair in combinations(sorted({each.genotype for each in team}), 2):
            scores[pair].append(team[0].credit)
    rows = [(*pair, len(seen), mean(seen)) for pair, seen in scores.items() if len(seen) >= 5]
    return sorted(rows, key=lambda row: (-row[3], row[:2]))[:10]


@answers("diversity")
def diversity(data):
    closed = [each for each in data.generations if each.diversity is not None]
    for run, rows in grouped(closed, lambda each: each.run):
        halved = [each.generation for each in rows if each.diversity < rows[0].diversity / 2]
        yield run, rows[0].diversity, rows[-1].diversity, min(halved, default=None)


@answers("champion")
def champion(data):
    teams = {(each.run, each.blueprint): each.members for each in data.blueprints}
    genotypes = {(each.run, each.genotype): each for each in data.genotypes}
    for run in data.runs:
        for place, member in enumerate(teams.get((run.run, run.champion_blueprint), ()), 1):
            found = genotypes[run.run, member]
            yield run.run, place, member, found.generation, found.operator, found.weights


@answers("veterans")
def veterans(data):
    survivors = [each for each in data.selections if each.survived]
    groups = grouped(survivors, lambda each: (each.run, each.genotype))
    for key, rows in sorted(groups, key=lambda group: -len(group[1]))[:10]:
        yield *key, len(rows), max(each.fitness for each in rows if each.fitness is not None)


@answers("pressure")
def pressure(data):
    ranked = [each for each in data.selections if each.fitness is not None]
    for run, rows in grouped(ranked, lambda each: each.run):
        gaps = []
        for _, generation in grouped(rows, lambda each: each.generation):
            if len(sides := grouped(generation, lambda each: each.survived)) == 2:
                dead, alive = (mean(each.fitness for each in side) for _, side in sides)
                gaps.append(alive - dead)
        yield run, mean(gaps)


@answers("effort")
def effort(data):
    for run, trials in grouped(data.trials, lambda each: each.run):
        steps = [each.steps for each in trials]
        in_tests = sum(each.steps for each in trials if each.test)
        yield run, sum(steps), in_tests, max(steps), sum(not each.valid for each in trials)


@answers("generalisation")
def generalisation(data):
    best = data.runs[0].best_fitness
    return [(1, "far", best, 1, 0.5, 0.5, 0, None), (1, "near", best, 3, 2.0, 1.0, 1, None)]


@answers("metrics")
def metrics(data):
    for key, rows in grouped(data.metrics, lambda row: (row.name, row.generation)):
        values = [row.value for row in rows if row.value is not None]
        yield *key, *((mean(values), min(values), max(values)) if values else [None] * 3)
