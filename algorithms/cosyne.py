"""Cooperative synapse neuroevolution, CoSyNE (Gomez, Schmidhuber and Miikkulainen 2008).

The population is a matrix with a network in each row, and in each column the subpopulation of one
link. Here each weight is a genotype and each row a blueprint. "Own choice" marks what the paper
leaves open.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from evodb.algorithms.parts import layered, whole_network
from evodb.algorithms.parts.layered import is_like_poles, usual_network, usual_noise
from evodb.algorithms.parts.patience import forget_progress, note_progress
from evodb.algorithms.parts.variation import add_noise, one_point, refill_pairs, share_of
from evodb.algorithms.parts.whole_network import GENETIC_SIZES, WholeNetwork, usual_mutation
from evodb.core.algorithm import Generation, rescore
from evodb.core.arrays import ranking
from evodb.core.credit import mean_credit
from evodb.core.population import Blueprints, Population, Selection
from evodb.core.problem import Problem
from evodb.core.scored import parentage
from evodb.core.settings import check_weights


class Cosyne(WholeNetwork, frozen=True, kw_only=True):
    """Evolves single weights, in one subpopulation for each link of the network."""

    later_settings: ClassVar[tuple[str, ...]] = ("normal_noise",)

    weight_range: whole_network.OptionalWeightRange = 2.7
    population: whole_network.OptionalPopulationSize = 31
    survival: layered.Survival = 0.3
    breeders: layered.Breeders = 0.18
    mutation_rate: whole_network.OptionalMutationRate = 0.51
    mutation_scale: whole_network.OptionalMutationScale = 0.16
    normal_noise: layered.NormalNoise = False
    elite: Annotated[
        int, Meta(ge=0, description="How many of the best networks are spared the permutation.")
    ] = 1

    def step(self, generation: Generation) -> Selection:
        """Breed the best networks, permute the weights of the old ones, and keep the best."""
        rng, before = generation.rng, generation.population
        population = self._population_size(generation.problem)
        if before.empty:
            weights = self.random_weights(generation, population)
            born = generation.bear(weights.reshape(-1, 1), "random")
            networks = generation.form(born.ids.reshape(weights.shape), "random")
            fitness = generation.evaluate(networks)
        else:
            # Own choice: the best `elite` networks stay as they are.
            elite = before.blueprints[: self.elite]
            elite_fitness = before.blueprint_fitness[: self.elite]
            if generation.problem.noisy:
                elite_fitness = generation.evaluate(elite)
            # All but the new offspring are permuted, within each subpopulation.
            permuted = rng.permuted(before.blueprints.members[self.elite :], axis=0)
            new = Blueprints.join(
                [self._offspring(generation), generation.form(permuted, "permute")]
            )
            networks = Blueprints.join([new, elite])
            fitness = np.concatenate([generation.evaluate(new), elite_fitness])

        # The best networks survive with their weights. A weight has its best network's fitness.
        best = ranking(fitness)[: share_of(population, self.survival)]
        ids, teams = np.unique(networks.members, return_inverse=True)
        selection = Selection(
            ids,
            mean_credit(teams, fitness, len(ids), best=1),
            survived=np.bincount(teams[best].ravel(), minlength=len(ids)) > 0,
            blueprints=networks[best],
            blueprint_fitness=fitness[best],
        )
        if not generation.logs_restarts:
            # The digest of a run of format 0001 covers each weight's link, logged as its species.
            _, first = np.unique(teams, return_index=True)
            selection.species = first % teams.shape[1]
        return note_progress(selection, before)

    def _offspring(self, generation: Generation) -> Blueprints:
        """Recombination: the best networks breed by crossover and mutation."""
        rng, population = generation.rng, self._population_size(generation.problem)
        rate, scale = usual_mutation(
            self, generation.problem, self.mutation_rate, self.mutation_scale
        )
        parents, living = generation.population.blueprints, generation.population.genotypes
        a, b = refill_pairs(rng, population, self.breeders, len(parents))
        members = one_point(rng, parents.members[a], parents.members[b])
        # A weight that mutates becomes a new genotype. The others are shared with the parents.
        mutates = rng.random(members.shape) < rate
        weights = living.genomes.matrix()[living.ids.searchsorted(members[mutates])]
        mutants = add_noise(rng, weights, 1.0, scale, normal=self.normal_noise)
        members[mutates] = generation.bear(mutants, "mutation", members[mutates]).ids
        return generation.form(members, *parentage(parents.ids, a, b))

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {
            # From the paper.
            "hidden": 1,
            "population": 30,
            "weight_range": 10.0,
            "breeders": 0.25,
            "mutation_rate": 0.3,
            "mutation_scale": 0.3,
            "normal_noise": False,
            "elite": 0,
            # Own choices. A single logistic unit could push only one way.
            "survival": 0.5,
            "activation": "tanh",
            "bias": False,
            "bias_scale": 1.0,
            "scale_inputs": True,
            "restart": 0,
            "patience": 0.0,
        }
    }

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task. One that hides state has its own tuned values."""
        values = usual_network(problem, 2, with_memory=2)
        if problem.needs_memory:
            values |= {
                "weight_range": 1.2,
                "survival": 0.36,
                "breeders": 0.22,
                "population": 31,
                "elite": 0,
            }
        if not is_like_poles(problem):
            values |= dict.fromkeys(GENETIC_SIZES)
        return values | usual_noise(problem)

    def on_task_change(self, generation: Generation) -> Population:
        """Rank the networks by new trials, and forget the record. The weights stay sorted by id."""
        new = rescore(generation, self.encoding(generation.problem))
        return forget_progress(new.reordered(slice(None), ranking(new.blueprint_fitness)))

    def check(self, problem: Problem, budget: int) -> None:
        """Refuse a generation that would need gigabytes."""
        check_weights(self._population_size(problem) * self.network_size(problem))

    def _population_size(self, problem: Problem) -> int:
        return self.population or 2 * self.usual_population(problem)


ALGORITHM = Cosyne
