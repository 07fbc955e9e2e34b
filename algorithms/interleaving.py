"""TNEAT's Interleaving, as section 2 of Merten, Krauss and Drechsler 2023 describes it."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from evodb.algorithms.parts.graph.mating_pool import MatingPool
from evodb.algorithms.parts.graph.reproduction import Individuals, minimal_offspring, reproduce
from evodb.algorithms.parts.graph.selection import (
    population_after,
    rescore_pool,
    select_survivors,
    selection_of,
)
from evodb.algorithms.parts.graph.settings import (
    ENSEMBLE_PAPER,
    MAX_MEMBERS,
    BaseMethod,
    BehaviourWeight,
    BreedingShare,
    FitnessWeighting,
    IndividualCount,
    NeatSettings,
    PopulationGrowth,
    SpeciesCount,
)
from evodb.algorithms.parts.graph.species import speciate
from evodb.core.algorithm import Generation
from evodb.core.arrays import ID, Floats, Ints
from evodb.core.graph import Graph
from evodb.core.population import Population, Selection
from evodb.core.problem import Problem
from evodb.errors import BadInput

_MAX_COMBINATIONS = 1_000_000
_GENES_PER_BATCH = 1_000_000


class Interleaving(NeatSettings, frozen=True, kw_only=True):
    """Evolves one population for each member of a voting ensemble, and tries every combination."""

    # Own choice: populations of 5, since five of the paper's 200 have 3.2e11 combinations.
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {**ENSEMBLE_PAPER, "members": 5, "population": 5, "elite_from": 1}
    }

    behaviour: BehaviourWeight = 4.0
    growth: PopulationGrowth = 1.0
    weighting: FitnessWeighting = 0.5
    base: BaseMethod = "neat"
    members: Annotated[
        int,
        Meta(
            ge=2,
            le=MAX_MEMBERS,
            description="Populations. A generation takes population ^ members evaluations.",
        ),
    ] = 2
    population: IndividualCount = 8
    species: SpeciesCount = 1
    survival: BreedingShare = 0.4

    def check(self, problem: Problem, budget: int) -> None:
        """Raise `BadInput` if a generation has more combinations than the run could try."""
        count = self.population**self.members
        if count > min(budget, _MAX_COMBINATIONS):
            if count > budget:
                bound = f"the budget of {budget:,}"
            else:
                bound = f"the limit of {_MAX_COMBINATIONS:,}"
            raise BadInput(
                f"interleaving tries every combination of {self.members} populations of "
                f"{self.population:,}. That is {count:,} evaluations a generation, beyond {bound}. "
                "Lower algo.population or algo.members, or use bagging."
            )
        super().check(problem, budget)

    def encoding(self, problem: Problem) -> Graph:
        """Own choice: the networks of a combination vote, as in bagging."""
        return replace(super().encoding(problem), members=self.members, joining="vote")

    def step(self, generation: Generation) -> Selection:
        """Breed in each population, try every combination, and select in each population."""
        graph = self.encoding(generation.problem)
        alf_traits = (self.behaviour, self.growth, self.weighting)
        behaviour, growth, weighting = alf_traits if self.base == "alf" else (0.0, 0.0, 0.0)

        # Section 2: each population provides one network of a combination.
        pools = []
        populations = []
        for index in range(self.members):
            if generation.population.empty:
                pool = MatingPool.empty(self.threshold)
                offspring = minimal_offspring(generation, self, graph, self.population)
            else:
                pool = MatingPool.load(generation.population, index)
                # Own choice: they share ALF's extra places, which would multiply the combinations.
                size = round(self.population * (1 + pool.surplus / self.members))
                offspring = reproduce(generation, self, graph, pool, size, weighting)
            pools.append(pool)
            populations.append(offspring)

        # Section 2: every network is evaluated with every network of the other populations.
        credits = self._try_combinations(generation, [each.members for each in populations])

        selected = []
        for pool, offspring, fitness in zip(pools, populations, credits, strict=True):
            species = speciate(generation.rng, self, graph, pool, offspring, fitness, behaviour)
            no_blueprints = np.zeros(len(fitness), ID)  # only combinations have one
            individuals = Individuals(offspring.members, no_blueprints, fitness)
            selected.append(select_survivors(self, pool, individuals, species, growth))
        return selection_of(selected)

    def on_task_change(self, generation: Generation) -> Population:
        """The survivors, tried again in every combination and with their records reset."""
        pools = [MatingPool.load(generation.population, index) for index in range(self.members)]
        credits = self._try_combinations(generation, [pool.members for pool in pools])
        rescored = [
            rescore_pool(self, pool, fitness) for pool, fitness in zip(pools, credits, strict=True)
        ]
        return population_after(generation, selection_of(rescored))

    def _try_combinations(self, generation: Generation, populations: list[Ints]) -> list[Floats]:
        """From each population's genotype ids, as (networks, 1), their fitness, as (networks,).

        Own choice: a network's fitness is that of its best combination.
        """
        sizes = [len(ids) for ids in populations]
        credits = [np.full(size, -np.inf) for size in sizes]
        combinations = math.prod(sizes)
        genes_per_team = self.members * self.max_genes(self.encoding(generation.problem))
        batch = max(_GENES_PER_BATCH // genes_per_team, 1)
        for start in range(0, combinations, batch):
            picks = np.unravel_index(np.arange(start, min(start + batch, combinations)), sizes)
            teams = np.hstack([ids[rows] for ids, rows in zip(populations, picks, strict=True)])
            fitness = generation.evaluate(generation.form(teams, "combination"))
            for credit, rows in zip(credits, picks, strict=True):
                np.maximum.at(credit, rows, fitness)
        return credits


ALGORITHM = Interleaving
