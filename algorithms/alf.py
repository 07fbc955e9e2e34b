"""An ALF-style method: NEAT with the three traits that Merten, Krauss and Drechsler 2023 name.

Their section 2 gives no formulas, so the form of each trait is our own choice. The rest of the
step is explained in neat.py.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from evodb.algorithms.parts.graph.mating_pool import MatingPool
from evodb.algorithms.parts.graph.reproduction import (
    evaluate_offspring,
    minimal_offspring,
    reproduce,
)
from evodb.algorithms.parts.graph.selection import select_survivors
from evodb.algorithms.parts.graph.settings import (
    ENSEMBLE_PAPER,
    BehaviourWeight,
    FitnessWeighting,
    NeatSettings,
    PopulationGrowth,
)
from evodb.algorithms.parts.graph.species import speciate
from evodb.core.algorithm import Generation
from evodb.core.population import Selection


class Alf(NeatSettings, frozen=True, kw_only=True):
    """NEAT with species by behaviour, a changing population size and fitness-weighted operators."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": ENSEMBLE_PAPER}

    behaviour: BehaviourWeight = 4.0
    growth: PopulationGrowth = 1.0
    weighting: FitnessWeighting = 0.5

    def step(self, generation: Generation) -> Selection:
        """Breed within species, try the children, divide them into species and select."""
        rng = generation.rng
        graph = self.encoding(generation.problem)

        if generation.population.empty:
            pool = MatingPool.empty(self.threshold)
            offspring = minimal_offspring(generation, self, graph, self.population)
        else:
            pool = MatingPool.load(generation.population)
            size = pool.next_size(self.population)
            # Section 2, third trait: fitness is used in the genetic operators.
            offspring = reproduce(generation, self, graph, pool, size, self.weighting)

        individuals = evaluate_offspring(generation, pool, offspring)

        # First trait: the networks' behaviour counts in their division into species.
        species = speciate(rng, self, graph, pool, offspring, individuals.fitness, self.behaviour)

        # Second trait: species that die enlarge the next generation.
        return select_survivors(self, pool, individuals, species, self.growth).to_selection()


ALGORITHM = Alf
