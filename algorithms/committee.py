"""An ensemble of unrelated members, which may be decision trees. It is evodb's own method.

It is `bagging` without the kinship: each slot has its own line of descent, and a child changes
few of them, so a change is judged by what it does to the vote. Section 5 of Merten, Krauss and
Drechsler 2023 asks for a second kind of member.
"""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from evodb.algorithms.parts.graph.disagreement import log_disagreement
from evodb.algorithms.parts.graph.ensembles import Slots, slot_crossover, vary_members
from evodb.algorithms.parts.graph.mating_pool import MatingPool
from evodb.algorithms.parts.graph.reproduction import (
    Offspring,
    allot_offspring,
    choose_parents,
    evaluate_offspring,
    first_offspring,
    minimal_genotypes,
    with_elites,
)
from evodb.algorithms.parts.graph.selection import select_survivors
from evodb.algorithms.parts.graph.settings import MAX_MEMBERS, Blend, NeatSettings, VaryMember
from evodb.algorithms.parts.graph.species import speciate
from evodb.algorithms.parts.graph.tree_mutation import first_trees, mutated_trees
from evodb.algorithms.parts.graph.variation import draw_variation
from evodb.core.algorithm import Generation
from evodb.core.graph import Graph
from evodb.core.population import Genotypes, Selection
from evodb.core.problem import Problem

# What benchmarks/tune_ensembles.py found on the hard snake: members start with few links.
_SPARSE = {
    "members": 5,
    "trees": 1,
    "population": 31,
    "species": 1,
    "survival": 0.12,
    "patience": 40,
    "first_inputs": 2,
    "weight_scale": 0.41,
    "power": 1.6,
    "weight_rate": 0.23,
    "add_link": 0.45,
    "toggle_link": 0.1,
    "crossover": 0.95,
    "blend": 0.6,
    "blend_reach": 0.3,
    "vary_member": 0.56,
}


class Committee(NeatSettings, frozen=True, kw_only=True):
    """Evolves ensembles of unrelated networks, decision trees or both, which vote."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"sparse": _SPARSE}
    later_settings: ClassVar[tuple[str, ...]] = ()

    members: Annotated[int, Meta(ge=1, le=MAX_MEMBERS, description="Voters in an ensemble.")] = 3
    trees: Annotated[
        int, Meta(ge=0, le=MAX_MEMBERS, description="How many of the members are decision trees.")
    ] = 0
    vary_member: VaryMember = 0.2
    blend: Blend = 0.0

    def __post_init__(self) -> None:
        if self.trees > self.members:
            raise ValueError(f"trees is {self.trees}, and there are only {self.members} members")

    @property
    def _networks(self) -> int:
        """How many slots hold networks. They come before those of the trees."""
        return self.members - self.trees

    def fixed_settings(self) -> Collection[str]:
        """A slot keeps its kind of member."""
        return ("trees",)

    def encoding(self, problem: Problem) -> Graph:
        """Every member gives every output, and they vote."""
        return replace(super().encoding(problem), members=self.members, joining="vote")

    def step(self, generation: Generation) -> Selection:
        """Breed ensembles within species, try them, divide them into species and select."""
        graph = self.encoding(generation.problem)
        if generation.population.empty:
            pool = MatingPool.empty(self.threshold, self.members)
            offspring = self._first_teams(generation, graph)
        else:
            pool = MatingPool.load(generation.population)
            offspring = self._children(generation, graph, pool)

        individuals = evaluate_offspring(generation, pool, offspring)
        species = speciate(generation.rng, self, graph, pool, offspring, individuals.fitness)
        survivors = select_survivors(self, pool, individuals, species)
        log_disagreement(generation, graph, offspring.genotypes, survivors.pool)
        return survivors.to_selection()

    def _first_teams(self, generation: Generation, graph: Graph) -> Offspring:
        born = []
        if self._networks:
            born.append(minimal_genotypes(generation, self, graph, self.population, self._networks))
        if self.trees:
            born.append(first_trees(generation, graph, self.population * self.trees))
        return first_offspring(Genotypes.join(born), self.members)

    def _children(self, generation: Generation, graph: Graph, pool: MatingPool) -> Offspring:
        """A child takes each slot from one of its parents, and then some of its members mutate."""
        rng = generation.rng
        elites, children = allot_offspring(pool, self.population, self.elite_from)
        parents = choose_parents(rng, self, pool, children)
        fitter, mates = pool.members[parents.fitter], pool.members[parents.mate]
        variation = draw_variation(rng, self, len(fitter))
        is_network = np.arange(self.members) < self._networks
        slots = slot_crossover(rng, fitter, mates, variation, self.vary_member, is_network)

        born, members = [], slots.members.copy()
        networks, trees = slots.varied & is_network, slots.varied & ~is_network
        if networks.any():
            of_networks = Slots(slots.members, slots.mates, networks)
            mutants, members = vary_members(generation, self, graph, of_networks, variation, 0.0)
            born.append(mutants)
        if trees.any():
            born.append(mutated_trees(generation, graph, members[trees], self.max_growth))
            members[trees] = born[-1].ids
        return with_elites(generation, pool, elites, parents, Genotypes.join(born), members)


ALGORITHM = Committee
