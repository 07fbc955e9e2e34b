import json

import neat
import pytest

import evodb
from evodb.core.graph import FIRST_HIDDEN, FIRST_OUTPUT
from examples import neat_python


def rows(query):
    return evodb.sql(query).fetchall()


def population_with(**options):
    config = neat_python.load_config()
    vars(config).update(pop_size=20, **options)
    return neat.Population(config, seed=1)


def output(genomes, config):
    for _, genome in genomes:
        genome.fitness = neat.nn.FeedForwardNetwork.create(genome, config).activate((1, 0))[0]


def test_a_neat_python_run_is_recorded_as_it_happened(db, tmp_path):
    population, tried = neat.Population(neat_python.load_config(), seed=3), []

    def evaluate(genomes, config):
        neat_python.evaluate(genomes, config)
        species = population.species.get_species_id
        tried.extend((genome, genome.fitness, species(key)) for key, genome in genomes)

    population.add_reporter(neat.Checkpointer(2, filename_prefix=str(tmp_path / "saved-")))
    with evodb.NeatReporter(population, "xor"):
        population.run(evaluate, 5)

    ids = {key: n for n, key in enumerate(dict.fromkeys(g.key for g, _, _ in tried), 1)}
    assert len(ids) < len(tried)  # elites are tried again, and keep their id
    expected = [(ids[genome.key], fitness, species) for genome, fitness, species in tried]
    assert sorted(rows("select genotype, fitness, species from selections")) == sorted(expected)
    assert rows("select blueprint, fitness from trials order by trial") == [e[:2] for e in expected]
    for genotype, *parents in rows("select genotype, parent_a, parent_b from genotypes"):
        key = list(ids)[genotype - 1]
        assert set(parents) - {None} == {ids[k] for k in population.reproduction.ancestors[key]}

    genome = max((g for g, _, _ in tried), key=lambda genome: len(genome.nodes))
    node = {-1: 0, -2: 1, 0: FIRST_OUTPUT} | {k: FIRST_HIDDEN + k for k in genome.nodes if k}
    genes = [(node[a], node[b], g.weight, g.enabled) for (a, b), g in genome.connections.items()]
    genes += [(2, node[key], gene.bias, True) for key, gene in genome.nodes.items()]
    query = "select sources, targets, weights, enabled from genotypes order by genotype"
    stored = rows(query)[ids[genome.key] - 1]
    assert list(zip(*stored, strict=True)) == genes
    rebuilt = evodb.neat_genome(1, population.config, ids[genome.key])
    assert list(map(vars, rebuilt.nodes.values())) == list(map(vars, genome.nodes.values()))
    assert evodb.check().ok

    restored = neat.Checkpointer.restore_checkpoint(str(max(tmp_path.glob("saved-*"))))
    with evodb.NeatReporter(restored, "xor") as reporter:
        restored.add_reporter(reporter)  # needless, and harmless
        restored.run(neat_python.evaluate, 2)
    assert reporter.run.generations == 2
    assert [(group.runs) for group in evodb.compare().groups] == [1]  # the second has no start


def test_options_that_are_lists_keep_runs_apart(db):
    for other in ("relu", "gauss", "gauss"):
        population = population_with()
        population.config.genome_config.activation_options = ["sigmoid", other]
        with evodb.NeatReporter(population, "a"):
            population.run(output, 2)
    assert sorted(group.runs for group in evodb.compare().groups) == [1, 2]


def test_a_seed_is_recorded_only_if_it_is_known(db):
    evodb.NeatReporter(population_with(), "a").close()
    evodb.NeatReporter(population_with(seed=7), "a").close()
    evodb.NeatReporter(population_with(), "a", seed=1).close()
    assert rows("select seed from runs order by run") == [(None,), (7,), (1,)]


@pytest.mark.parametrize(("criterion", "threshold"), [("mean", 0.8), ("min", 1e-3)])
def test_a_criterion_of_the_whole_population_solves_when_neat_python_says_so(
    db, criterion, threshold
):
    population = population_with(fitness_criterion=criterion, fitness_threshold=threshold)
    with evodb.NeatReporter(population, "a") as reporter:
        winner = population.run(output, 50)
    run = reporter.run
    assert run.generations < 50
    assert (run.status, run.solved_at) == ("solved", run.evaluations)
    assert rows(f"select fitness from trials where trial = {run.champion_trial}") == [
        (winner.fitness,)
    ]


def test_a_run_without_fitness_termination_is_not_solved(db):
    population = population_with(no_fitness_termination=True, fitness_threshold=0.0)
    with evodb.NeatReporter(population, "a") as reporter:
        population.run(output, 2)
    assert reporter.run.status == "exhausted"


def test_where_the_least_fitness_wins_it_is_recorded_negated(db):
    """The hooks as neat-python 2.1 calls them for "min"."""
    population = population_with(fitness_criterion="min", fitness_threshold=0.01)
    genomes = list(population.population.values())
    for number, genome in enumerate(genomes):
        genome.fitness = abs(number - 4) + 0.005
    with evodb.NeatReporter(population, "loss") as reporter:
        hooks = population.reporters
        hooks.post_evaluate(
            population.config, population.population, population.species, genomes[4]
        )
        hooks.found_solution(population.config, 0, genomes[4])
    run = reporter.run
    assert (run.status, run.champion_trial, run.best_fitness) == ("solved", 5, -0.005)


def test_a_genome_keeps_its_nodes_attributes_and_rebuilds_to_the_same_outputs(db, tmp_path):
    population = population_with()
    config = population.config
    vars(config.genome_config).update(
        response_mutate_rate=1.0,
        response_mutate_power=0.5,
        response_min_value=0.1,
        response_max_value=5.0,
        activation_options=["tanh", "sin", "gauss"],
        activation_mutate_rate=0.5,
        aggregation_options=["max", "product"],
        aggregation_mutate_rate=0.5,
        node_add_prob=0.8,
    )
    config.fitness_threshold = 1e9

    def outputs(genome):
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        return [network.activate(inputs) for inputs in ((1, 0), (0.3, -2))]

    with evodb.NeatReporter(population, "a"):
        winner = population.run(output, 8)
    rebuilt = evodb.neat_genome(1, config)
    assert outputs(rebuilt) == outputs(winner)
    assert {k: vars(n) for k, n in rebuilt.nodes.items()} == {
        k: vars(n) for k, n in winner.nodes.items()
    }
    evodb.export(1, output=tmp_path / "champion.json")
    [member] = json.loads((tmp_path / "champion.json").read_text())["members"]
    assert member["data"]["nodes"]["0"]["response"] == winner.nodes[0].response != 1.0


def test_steps_stay_with_their_genome_when_the_winner_is_moved_last(db):
    def evaluate(genomes, config):
        output(genomes, config)
        for _, genome in genomes:
            genome.steps = int(1e6 * genome.fitness)

    population = population_with(fitness_criterion="mean", fitness_threshold=0.0)
    with evodb.NeatReporter(population, "a", steps=lambda genome: genome.steps) as reporter:
        population.run(evaluate, 2)
    assert reporter.run.solved_at == 20
    assert all(steps == int(1e6 * f) for f, steps in rows("select fitness, steps from trials"))
