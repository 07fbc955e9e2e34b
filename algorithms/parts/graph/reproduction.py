"""From a mating pool to the next generation's individuals, and their trials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evodb.algorithms.parts.graph.crossover import crossover
from evodb.algorithms.parts.graph.initialisation import minimal_genomes
from evodb.algorithms.parts.graph.mating_pool import MatingPool
from evodb.algorithms.parts.graph.mutation import Mutants, mutate
from evodb.algorithms.parts.graph.settings import NeatSettings
from evodb.algorithms.parts.graph.variation import draw_variation
from evodb.core.algorithm import Generation
from evodb.core.arrays import ID, Floats, Ints
from evodb.core.graph import Graph
from evodb.core.population import Blueprints, Genotypes

# By whether a child has two parents, and by whether it gained nothing, a link or a node.
_OPERATORS = np.array(
    [["mutation", "add-link", "add-node"], ["crossover", "crossover+link", "crossover+node"]],
    object,
)


class Parents(NamedTuple):
    """Rows of the mating pool, both (children,). A child of one parent has it in both."""

    fitter: Ints
    mate: Ints


class Offspring(NamedTuple):
    """A generation's individuals before their trials: the elites, and then the children.

    genotypes: their members, and those of the mating pool.
    members: genotype ids, as (elites + children, team size).
    elites: the rows of the mating pool that go on unchanged, (elites,).
    parent_blueprints: (2, children), with 0 for none.
    operators: what made the children's blueprints, one for each or one for all.
    """

    genotypes: Genotypes
    members: Ints
    elites: Ints
    parent_blueprints: Ints
    operators: Sequence[str] | str


class Individuals(NamedTuple):
    """Offspring after their trials: `members` as they had it, and the others (individuals,)."""

    members: Ints
    blueprints: Ints
    fitness: Floats


def minimal_offspring(
    generation: Generation,
    settings: NeatSettings,
    graph: Graph,
    count: int,
    team_size: int = 1,
    accord: float = 0.0,
) -> Offspring:
    """Record a first generation: `count` individuals, each of `team_size` minimal networks."""
    born = minimal_genotypes(generation, settings, graph, count, team_size, accord)
    return first_offspring(born, team_size)


def minimal_genotypes(
    generation: Generation,
    settings: NeatSettings,
    graph: Graph,
    count: int,
    team_size: int,
    accord: float = 0.0,
) -> Genotypes:
    """Record what `minimal_genomes` makes."""
    genomes = minimal_genomes(generation.rng, settings, graph, count, team_size, accord)
    return generation.bear(genomes, "random")


def first_offspring(born: Genotypes, team_size: int) -> Offspring:
    """Teams without parents. `born` has every team's first member, then every second, and so on."""
    members = born.ids.reshape(team_size, -1).T.copy()
    no_parents = np.zeros((2, len(members)), ID)
    return Offspring(born, members, np.empty(0, np.int64), no_parents, "random")


def allot_offspring(pool: MatingPool, size: int, elite_from: int) -> tuple[Ints, Ints]:
    """Divide `size` places among the species by their shares: NEAT, section 3.3.

    Returns the pool's rows that go on unchanged, (elites,), and each species' number of children,
    (species,).
    """
    places = _apportion(pool.shares, size)
    leaders = pool.leaders
    # A large species keeps its leader (section 4.1), and (own choice) so does the best species.
    keeps_leader = places >= elite_from
    keeps_leader[pool.fitness[leaders].argmax()] = True
    keeps_leader &= places > 0
    if places.max() == 1:  # some place must be left for a child
        keeps_leader[:] = False
    return leaders[keeps_leader], places - keeps_leader


def choose_parents(
    rng: np.random.Generator, settings: NeatSettings, pool: MatingPool, children: Ints
) -> Parents:
    """Random parents from within each species, for its number of `children`, (species,).

    Some children have one parent, and a few a mate of any species: NEAT, section 4.1.
    """
    first_rows = pool.leaders.repeat(children)
    breeders = pool.breeders.repeat(children)
    draws = rng.random((5, len(first_rows)))
    parent, mate = first_rows + (draws[:2] * breeders).astype(np.int64)
    anyone = (draws[2] * len(pool.fitness)).astype(np.int64)
    mate = np.where(draws[3] < settings.interspecies, anyone, mate)
    mate = np.where(draws[4] < settings.crossover, mate, parent)
    # Own choice: of two equally fit parents, the first counts as the fitter.
    swap = pool.fitness[mate] > pool.fitness[parent]
    return Parents(np.where(swap, mate, parent), np.where(swap, parent, mate))


def weigh_by_fitness(pool: MatingPool, parents: Parents, weighting: float) -> tuple[Floats, Floats]:
    """ALF's fitness-based operators, in a form that is our own choice. Both are (children,).

    Returns the probability of inheriting from the fitter parent, and the factor on the power of
    mutation. With a `weighting` of 0 they are NEAT's, 0.5 and 1.
    """
    # Ranks stand in for fitness, which may be negative and has no common scale.
    ranks = np.sort(pool.fitness).searchsorted(pool.fitness, "right") / len(pool.fitness)
    fitter, mate = ranks[parents.fitter], ranks[parents.mate]
    from_fitter = 0.5 + weighting * (fitter / (fitter + mate) - 0.5)
    power_factor = 1 + weighting * (0.5 - fitter)
    return from_fitter, power_factor


def bear_mutants(generation: Generation, mutants: Mutants, fitter: Ints, mates: Ints) -> Genotypes:
    """Record new genotypes with their operators and their parents' ids, both (genomes,)."""
    crossed = fitter != mates
    gained = mutants.gained_link + 2 * mutants.gained_node
    operators = _OPERATORS[crossed.astype(np.intp), gained].tolist()
    return generation.bear(mutants.links.genomes(), operators, fitter, np.where(crossed, mates, 0))


def with_elites(
    generation: Generation,
    pool: MatingPool,
    elites: Ints,
    parents: Parents,
    born: Genotypes,
    members: Ints | None = None,
) -> Offspring:
    """The pool's rows `elites`, followed by the children of `parents`.

    The children are the genotypes `born`, or else the teams `members`, (children, team size).
    """
    if members is None:
        members = born.ids[:, np.newaxis]
    crossed = parents.fitter != parents.mate
    mates = np.where(crossed, pool.blueprints[parents.mate], 0)
    return Offspring(
        genotypes=Genotypes.join([generation.population.genotypes, born]),
        members=np.concatenate([pool.members[elites], members]),
        elites=elites,
        parent_blueprints=np.stack([pool.blueprints[parents.fitter], mates]),
        operators=_OPERATORS[crossed.astype(np.intp), 0].tolist(),
    )


def reproduce(
    generation: Generation,
    settings: NeatSettings,
    graph: Graph,
    pool: MatingPool,
    size: int,
    weighting: float,
) -> Offspring:
    """Record the next `size` single networks of a pool, as ALF does, or NEAT if `weighting` is 0.

    `Neat.step` explains the stages.
    """
    rng = generation.rng
    elites, children = allot_offspring(pool, size, settings.elite_from)
    parents = choose_parents(rng, settings, pool, children)
    from_fitter, power_factor = weigh_by_fitness(pool, parents, weighting)
    variation = draw_variation(rng, settings, len(parents.fitter), from_fitter, power_factor)
    fitter, mates = pool.members[parents.fitter, 0], pool.members[parents.mate, 0]
    links = crossover(rng, generation.population.genotypes, fitter, mates, variation)
    born = bear_mutants(generation, mutate(rng, settings, graph, links, variation), fitter, mates)
    return with_elites(generation, pool, elites, parents, born)


def evaluate_offspring(
    generation: Generation, pool: MatingPool, offspring: Offspring, frozen: Ints | None = None
) -> Individuals:
    """Record a blueprint for each child and try it. On a noisy task, try the elites again too.

    The genotype ids `frozen`, (frozen,), come before an individual's own members in every team.
    """
    elites = offspring.elites
    teams = offspring.members if frozen is None else with_frozen(frozen, offspring.members)
    formed = generation.form(
        teams[len(elites) :], offspring.operators, *offspring.parent_blueprints
    )
    blueprints = Blueprints(np.append(pool.blueprints[elites], formed.ids), teams)
    if generation.problem.noisy:
        fitness = generation.evaluate(blueprints)
    else:
        fitness = np.append(pool.fitness[elites], generation.evaluate(formed))
    return Individuals(offspring.members, blueprints.ids, fitness)


def with_frozen(frozen: Ints, members: Ints) -> Ints:
    """Each row of `members` after the ids `frozen`: (individuals, frozen + team size)."""
    return np.hstack([np.tile(frozen, (len(members), 1)), members])


def _apportion(shares: Floats, total: int) -> Ints:
    """Whole numbers that sum to `total`, by the largest remainders."""
    exact = shares * total
    places = exact.astype(np.int64)
    by_remainder = (places - exact).argsort(kind="stable")
    places[by_remainder[: total - places.sum()]] += 1
    return places
