"""Recombination of individuals that are vectors of networks: section 3.1 of the ensemble paper."""

from typing import NamedTuple

import numpy as np

from evodb.algorithms.parts.graph.crossover import crossover
from evodb.algorithms.parts.graph.mating_pool import MatingPool
from evodb.algorithms.parts.graph.mutation import mutate
from evodb.algorithms.parts.graph.reproduction import (
    Offspring,
    allot_offspring,
    bear_mutants,
    choose_parents,
    minimal_offspring,
    weigh_by_fitness,
    with_elites,
)
from evodb.algorithms.parts.graph.settings import NeatSettings
from evodb.algorithms.parts.graph.variation import Variation, draw_variation
from evodb.core.algorithm import Generation
from evodb.core.arrays import Bools, Ints
from evodb.core.graph import Graph
from evodb.core.population import Genotypes


class Slots(NamedTuple):
    """What each child inherits in each slot. Every array is (children, members).

    members: the id of the genotype.
    mates: the id of the genotype to blend it with, or its own.
    varied: whether it gives way to a new genotype.
    """

    members: Ints
    mates: Ints
    varied: Bools


def breed_ensembles(
    generation: Generation,
    settings: NeatSettings,
    graph: Graph,
    weighting: float,
    vary_member: float,
    accord: float,
) -> tuple[MatingPool, Offspring]:
    """Record a generation's ensembles, bred as ALF breeds. Returns the mating pool, and them."""
    rng, size = generation.rng, settings.population
    if generation.population.empty:
        # Section 3.1: an individual is a vector of genotypes.
        pool = MatingPool.empty(settings.threshold, graph.members)
        return pool, minimal_offspring(generation, settings, graph, size, graph.members, accord)

    pool = MatingPool.load(generation.population)
    elites, children = allot_offspring(pool, pool.next_size(size), settings.elite_from)
    parents = choose_parents(rng, settings, pool, children)
    fitter, mates = pool.members[parents.fitter], pool.members[parents.mate]
    from_fitter, power_factor = weigh_by_fitness(pool, parents, weighting)
    variation = draw_variation(rng, settings, len(fitter), from_fitter, power_factor)

    # Section 3.1, figure 1: each slot comes from one parent, more likely the fitter.
    slots = slot_crossover(rng, fitter, mates, variation, vary_member)
    born, members = vary_members(generation, settings, graph, slots, variation, accord)
    return pool, with_elites(generation, pool, elites, parents, born, members)


def slot_crossover(
    rng: np.random.Generator,
    fitter: Ints,
    mates: Ints,
    variation: Variation,
    vary_member: float,
    can_blend: Bools | bool = True,
) -> Slots:
    """Fill each slot from one parent, more likely the fitter: the paper's figure 1.

    `fitter` and `mates` hold the parents' genotype ids, as (children, members). `can_blend`, for
    all slots or as (members,), is false for decision trees.
    """
    parent_draws, vary_draws = rng.random((2, *fitter.shape))
    from_fitter = parent_draws < variation.from_fitter[:, np.newaxis]
    # Own choice: a blended child has both parents' genotypes in every slot.
    blended = variation.blended[:, np.newaxis] & can_blend
    members = np.where(blended | from_fitter, fitter, mates)
    others = np.where(blended, mates, members)
    # Own choice: only some members mutate, but at least one, so that every child is new.
    varied = (vary_draws < vary_member) | (others != members)
    varied[np.arange(len(varied)), vary_draws.argmin(axis=1)] = True
    return Slots(members, others, varied)


def vary_members(
    generation: Generation,
    settings: NeatSettings,
    graph: Graph,
    slots: Slots,
    variation: Variation,
    accord: float,
) -> tuple[Genotypes, Ints]:
    """Make and record a new genotype for each slot that varies, with NEAT's operators.

    Returns the new genotypes, and the children's genotype ids as (children, members).
    """
    rng = generation.rng
    children, _ = np.nonzero(slots.varied)
    variation = variation.take(children)
    own, mates = slots.members[slots.varied], slots.mates[slots.varied]
    links = crossover(rng, generation.population.genotypes, own, mates, variation)
    mutants = mutate(rng, settings, graph, links, variation, accord)
    born = bear_mutants(generation, mutants, own, mates)
    members = slots.members.copy()
    members[slots.varied] = born.ids
    return born, members
