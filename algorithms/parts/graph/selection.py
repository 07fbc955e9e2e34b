"""Which species die, who breeds in the others, and what share of the children each earns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from evodb.algorithms.parts.graph.mating_pool import MatingPool
from evodb.algorithms.parts.graph.reproduction import Individuals, with_frozen
from evodb.algorithms.parts.graph.settings import NeatSettings
from evodb.algorithms.parts.graph.species import SpeciesAssignment
from evodb.core.algorithm import Generation
from evodb.core.arrays import Bools, Floats, Ints, positions_in, ranking
from evodb.core.population import Blueprints, Closing, Population, Selection

_THRESHOLD_STEP = 1.15
_MIN_THRESHOLD = 1e-3
_MAX_THRESHOLD = 1e6
_SPARED_SPECIES = 2


class SurvivorSelection(NamedTuple):
    """How a population's individuals fared, and the mating pool that they leave.

    `members` is (individuals, team size). `fitness`, `species` and `survived` are (individuals,).
    """

    pool: MatingPool
    members: Ints
    fitness: Floats
    species: Ints
    survived: Bools

    def to_selection(self) -> Selection:
        """The end of a generation that has this one population. It keeps the pool's blueprints."""
        selection = selection_of([self])
        selection.blueprints = Blueprints(self.pool.blueprints, self.pool.members)
        selection.blueprint_fitness = self.pool.fitness
        return selection


def select_survivors(
    settings: NeatSettings,
    pool: MatingPool,
    individuals: Individuals,
    species: SpeciesAssignment,
    growth: float = 0.0,
) -> SurvivorSelection:
    """Choose the next mating pool from `individuals`, and carry the records of `pool` forward.

    Each individual of a species that dies adds `growth` places to the next generation.
    """
    # Line the individuals up species by species, the fittest first, and skip empty species.
    order = np.lexsort((-individuals.fitness, species.places))
    fitness = individuals.fitness[order]
    sizes = np.bincount(species.places, minlength=len(species.ids))
    present = np.flatnonzero(sizes)
    sizes = sizes[present]
    starts = sizes.cumsum() - sizes
    tops = fitness[starts]

    # NEAT, section 4.1: a species that stagnates doesn't reproduce. Own choice: the best one
    # always does, and so does the second if all stagnate.
    founded = len(species.ids) - len(pool.species)
    records = np.append(pool.records, np.full(founded, -np.inf))[present]
    idle = np.append(pool.idle, np.zeros(founded, np.int64))[present]
    idle = np.where(tops > records, 0, idle + 1)
    alive = (idle < settings.stagnation) & (tops > -np.inf)
    spared = 1 if alive.any() else _SPARED_SPECIES
    alive[ranking(tops)[:spared]] = True

    # Section 3.3: the least fit of each species are eliminated. So are those with no valid trial.
    valid = np.add.reduceat(fitness > -np.inf, starts, dtype=np.int64)
    breeders = np.ceil(sizes * settings.survival).astype(np.int64).clip(1, np.maximum(valid, 1))
    stops = starts + np.where(alive, breeders, 0)
    rows = order[np.arange(len(order)) < stops.repeat(sizes)]
    survived = np.zeros(len(order), np.bool_)
    survived[rows] = True

    if settings.sharing == "fitness":
        merit = _shared_fitness(fitness, starts, sizes)[alive]
    else:
        merit = _inverse_rank(tops[alive])

    # Own choice: ALF's extra places halve every generation, and at most double the population.
    surplus = min(pool.surplus / 2 + growth * sizes[~alive].sum() / len(order), 1)
    best = float(tops.max())
    next_pool = MatingPool(
        members=individuals.members[rows],
        blueprints=individuals.blueprints[rows],
        fitness=individuals.fitness[rows],
        species=species.ids[present[alive]],
        breeders=breeders[alive],
        shares=_normalised(merit),
        records=np.maximum(records, tops)[alive],
        idle=idle[alive],
        threshold=_steer_threshold(pool.threshold, len(present), settings.species),
        surplus=surplus,
        record=max(pool.record, best),
        stalled=0 if best > pool.record else pool.stalled + 1,
    )
    species_ids = species.ids[species.places]
    return SurvivorSelection(
        next_pool, individuals.members, individuals.fitness, species_ids, survived
    )


def selection_of(populations: Sequence[SurvivorSelection]) -> Selection:
    """The end of a generation, with each population's pool in the memory under its index.

    A member of ensembles has the fitness and species of its best one, and survives if any does.
    """
    members = np.concatenate([each.members for each in populations])
    fitness = np.concatenate([each.fitness for each in populations])
    survived = np.concatenate([each.survived for each in populations])
    species = np.concatenate([each.species for each in populations])
    memory = {}
    for index, each in enumerate(populations):
        memory.update(each.pool.memory(index))

    team_size = members.shape[1]
    if team_size == 1:
        return Selection(members[:, 0], fitness, survived, species, memory=memory)
    order = ranking(fitness)
    ids, first_places = np.unique(members[order], return_index=True)
    best = order[first_places // team_size]
    in_a_survivor = np.zeros(len(ids), np.bool_)
    in_a_survivor[ids.searchsorted(members[survived])] = True
    return Selection(ids, fitness[best], in_a_survivor, species[best], memory=memory)


def rescore_pool(settings: NeatSettings, pool: MatingPool, fitness: Floats) -> SurvivorSelection:
    """The pool's individuals with a new `fitness`, (individuals,), and no record of the old one.

    They keep their species, and all stay that have a valid trial.
    """
    count = len(pool.species)
    without_records = replace(
        pool,
        records=np.full(count, -np.inf),
        idle=np.zeros(count, np.int64),
        surplus=0.0,
        record=-np.inf,
        stalled=0,
    )
    individuals = Individuals(pool.members, pool.blueprints, fitness)
    species = SpeciesAssignment(pool.species, np.arange(count).repeat(pool.breeders))
    # With no target for the number of species, the threshold stays as it is.
    keep_all = msgspec.structs.replace(settings, survival=1.0, species=0)
    return select_survivors(keep_all, without_records, individuals, species)


def reevaluate(
    generation: Generation, settings: NeatSettings, frozen: Ints | None = None
) -> SurvivorSelection:
    """Try the mating pool of `generation.population` again, as a changed task calls for.

    The genotype ids `frozen`, (frozen,), come before an individual's own members in every team.
    """
    pool = MatingPool.load(generation.population)
    teams = pool.members if frozen is None else with_frozen(frozen, pool.members)
    return rescore_pool(settings, pool, generation.evaluate(Blueprints(pool.blueprints, teams)))


def population_after(generation: Generation, selection: Selection) -> Population:
    """The population that `selection`, of genotypes in `generation.population`, would leave."""
    genotypes = generation.population.genotypes
    return Population.after(
        Closing.of(selection), lambda ids: genotypes.genomes[positions_in(genotypes.ids, ids)]
    )


def _shared_fitness(fitness: Floats, starts: Ints, sizes: Ints) -> Floats:
    """NEAT's equation 2, summed over each species: its mean fitness. That is ordered by species.

    Own choice: negative fitness is shifted up to 0, and an invalid trial counts as 0.
    """
    valid = fitness > -np.inf
    # Scaled down first, so that the sums can't overflow.
    scaled = np.where(valid, fitness, 0) / max(np.abs(fitness[valid]).max(initial=0), 1)
    shifted = np.where(valid, scaled - scaled.min(initial=0), 0)
    means: Floats = np.add.reduceat(shifted, starts) / sizes
    return means


def _inverse_rank(tops: Floats) -> Floats:
    """Own choice: 1 for the species with the fittest leader, 1/2 for the next, and so on."""
    fitter_leaders = np.count_nonzero(tops > tops[:, np.newaxis], axis=1)
    merit: Floats = 1 / (1 + fitter_leaders)
    return merit


def _normalised(merit: Floats) -> Floats:
    total = merit.sum()
    return merit / total if total > 0 else np.full(len(merit), 1 / len(merit))


def _steer_threshold(threshold: float, species: int, target: int) -> float:
    """Own choice: move the threshold so that the number of species nears `target`, if not 0."""
    if target and species != target:
        threshold *= _THRESHOLD_STEP if species > target else 1 / _THRESHOLD_STEP
    return min(max(threshold, _MIN_THRESHOLD), _MAX_THRESHOLD)
