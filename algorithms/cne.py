"""Conventional neuroevolution, the approach of Wieland, on real weights.

The operators are own choices, and are those of SANE's neurons.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from evodb.algorithms.parts import layered, whole_network
from evodb.algorithms.parts.layered import is_like_poles, usual_network, usual_noise
from evodb.algorithms.parts.patience import forget_progress, note_progress
from evodb.algorithms.parts.variation import add_noise, one_point, refill_pairs, share_of
from evodb.algorithms.parts.whole_network import GENETIC_SIZES, WholeNetwork, usual_mutation
from evodb.core.algorithm import Generation
from evodb.core.population import Population, Selection
from evodb.core.problem import Problem
from evodb.core.scored import Scored
from evodb.core.settings import check_weights


class Cne(WholeNetwork, frozen=True, kw_only=True):
    """A plain genetic algorithm on the weights of whole networks."""

    later_settings: ClassVar[tuple[str, ...]] = ("normal_noise",)

    weight_range: whole_network.OptionalWeightRange = 2.2
    population: whole_network.OptionalPopulationSize = 21
    survival: layered.Survival = 0.44
    breeders: layered.Breeders = 0.29
    mutation_rate: whole_network.OptionalMutationRate = 0.46
    mutation_scale: whole_network.OptionalMutationScale = 0.41
    normal_noise: layered.NormalNoise = False

    def step(self, generation: Generation) -> Selection:
        """Fill the population with the children of the best networks, and keep the best of all."""
        rng, population = generation.rng, self._population_size(generation.problem)
        if generation.population.empty:
            weights = self.random_weights(generation, population)
            networks = Scored.born(generation, weights)
        else:
            kept = Scored.survivors(generation)
            a, b = refill_pairs(rng, population, self.breeders, len(kept.fitness))
            crosses = one_point(rng, kept.weights[a], kept.weights[b])
            rate, scale = usual_mutation(
                self, generation.problem, self.mutation_rate, self.mutation_scale
            )
            children = add_noise(rng, crosses, rate, scale, normal=self.normal_noise)
            # Children come first and so win ties, which lets the search drift over a plateau.
            networks = Scored.born(generation, children, a=a, b=b).plus(kept)
        selection = networks.keep_best(share_of(population, self.survival))
        return note_progress(selection, generation.population)

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task. One that hides state has its own tuned values."""
        values = usual_network(problem, 2, with_memory=1)
        if problem.needs_memory:
            values |= {
                "weight_range": 1.2,
                "survival": 0.37,
                "breeders": 0.32,
                "population": 35,
            }
        elif is_like_poles(problem):
            values |= {
                "normal_noise": True,
                "mutation_rate": 0.69,
                "mutation_scale": 0.9,
                "survival": 0.33,
                "breeders": 0.24,
                "population": 12,
            }
        if not is_like_poles(problem):
            values |= dict.fromkeys(GENETIC_SIZES)
        return values | usual_noise(problem)

    def on_task_change(self, generation: Generation) -> Population:
        """Forget the record, and rank the survivors by new trials."""
        generation.population = forget_progress(generation.population)
        return super().on_task_change(generation)

    def check(self, problem: Problem, budget: int) -> None:
        """Refuse a generation that would need gigabytes."""
        check_weights(self._population_size(problem) * self.network_size(problem))

    def _population_size(self, problem: Problem) -> int:
        return self.population or 2 * self.usual_population(problem)


ALGORITHM = Cne
