"""NEAT, from Stanley and Miikkulainen 2002. Section numbers are that paper's."""

from collections.abc import Mapping
from typing import Any, ClassVar

from evodb.algorithms.parts.graph.averaging import average_of_breeders
from evodb.algorithms.parts.graph.crossover import crossover
from evodb.algorithms.parts.graph.mating_pool import MatingPool
from evodb.algorithms.parts.graph.mutation import mutate
from evodb.algorithms.parts.graph.reproduction import (
    allot_offspring,
    bear_mutants,
    choose_parents,
    evaluate_offspring,
    minimal_offspring,
    with_elites,
)
from evodb.algorithms.parts.graph.selection import select_survivors
from evodb.algorithms.parts.graph.settings import (
    NEAT_PAPER,
    NeatSettings,
    NominateAverage,
    for_noisy_control,
)
from evodb.algorithms.parts.graph.species import speciate
from evodb.algorithms.parts.graph.variation import draw_variation
from evodb.core.algorithm import Generation
from evodb.core.population import Selection
from evodb.core.problem import Problem

_PAPER = {**NEAT_PAPER, "nominate_average": False}
# Section 4.1: what changes for double pole balancing without velocities.
_DPNV = {"population": 1000, "weight_distance": 3.0, "threshold": 4.0, "add_link": 0.3}


class Neat(NeatSettings, frozen=True, kw_only=True):
    """Grows networks link by link and node by node, with species to protect what is new."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": _PAPER,
        "paper-dpnv": {**_PAPER, **_DPNV},
    }
    later_settings: ClassVar[tuple[str, ...]] = (*NeatSettings.later_settings, "nominate_average")

    nominate_average: NominateAverage = False

    def step(self, generation: Generation) -> Selection:
        """Breed within species, try the children, divide them into species and select."""
        rng = generation.rng
        graph = self.encoding(generation.problem)

        if generation.population.empty:
            # Section 3.4: start from minimal networks.
            pool = MatingPool.empty(self.threshold)
            offspring = minimal_offspring(generation, self, graph, self.population)
        else:
            # Section 3.3: each species breeds among itself, as much as its share allows.
            pool = MatingPool.load(generation.population)
            elites, children = allot_offspring(pool, self.population, self.elite_from)
            parents = choose_parents(rng, self, pool, children)
            fitter, mates = pool.members[parents.fitter, 0], pool.members[parents.mate, 0]
            variation = draw_variation(rng, self, len(fitter))

            # Section 3.2: line up the parents' genes, and mix those that match.
            links = crossover(rng, generation.population.genotypes, fitter, mates, variation)

            # Section 3.1: perturb the weights, and add a link or a node.
            mutants = mutate(rng, self, graph, links, variation)
            born = bear_mutants(generation, mutants, fitter, mates)
            offspring = with_elites(generation, pool, elites, parents, born)

        individuals = evaluate_offspring(generation, pool, offspring)

        # Section 3.3: species by compatibility distance (equation 1), in which fitness is shared
        # (equation 2) and the least fit are eliminated.
        species = speciate(rng, self, graph, pool, offspring, individuals.fitness)
        survivors = select_survivors(self, pool, individuals, species)
        selection = survivors.to_selection()

        # Own choice: on a noisy task, an average of the best beats the luckiest of them.
        if self.nominate_average and generation.validates:
            selection.nominees = average_of_breeders(
                generation, offspring.genotypes, survivors.pool
            )
        return selection

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task."""
        return {**super().defaults(problem), **for_noisy_control(problem)}


ALGORITHM = Neat
