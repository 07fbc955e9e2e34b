"""Output Distribution, from Merten, Krauss and Drechsler 2023. Section numbers are theirs.

It runs on ALF (section 4.1), whose part of the step is explained in alf.py.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from msgspec.structs import replace

from evodb.algorithms.parts.graph.ensembles import breed_ensembles
from evodb.algorithms.parts.graph.reproduction import evaluate_offspring
from evodb.algorithms.parts.graph.selection import select_survivors
from evodb.algorithms.parts.graph.settings import (
    ENSEMBLE_PAPER_SLOTS,
    Accord,
    BehaviourWeight,
    EnsembleSize,
    FitnessWeighting,
    NeatSettings,
    PopulationGrowth,
    VaryMember,
)
from evodb.algorithms.parts.graph.species import speciate
from evodb.core.algorithm import Generation
from evodb.core.graph import Graph
from evodb.core.population import Selection
from evodb.core.problem import Problem
from evodb.errors import BadInput

_USUAL_MEMBERS = 5  # section 4.1


class OutputDistribution(NeatSettings, frozen=True, kw_only=True):
    """Evolves ensembles in which each network has its own share of the outputs."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": ENSEMBLE_PAPER_SLOTS}

    behaviour: BehaviourWeight = 4.0
    growth: PopulationGrowth = 1.0
    weighting: FitnessWeighting = 0.5
    members: EnsembleSize = _USUAL_MEMBERS
    vary_member: VaryMember = 0.5
    accord: Accord = 0.95

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """NEAT's, and no more members than the task has outputs."""
        members = min(max(problem.outputs, 2), _USUAL_MEMBERS)
        return {**super().defaults(problem), "members": members}

    def check(self, problem: Problem, budget: int) -> None:
        """Raise `BadInput` unless each member can have an output of its own."""
        if problem.outputs == 1:
            raise BadInput(
                "output-distribution shares the outputs among several networks, and this task has "
                "only one output. Use bagging for an ensemble, or alf for a single network."
            )
        if self.members > problem.outputs:
            raise BadInput(
                f"algo.members is {self.members}, but each member needs an output of its own and "
                f"this task has {problem.outputs}."
            )
        super().check(problem, budget)

    def encoding(self, problem: Problem) -> Graph:
        """Section 3.2, figure 2a: each member's subproblem is a share of the outputs."""
        return replace(super().encoding(problem), members=self.members, joining="split")

    def step(self, generation: Generation) -> Selection:
        """Breed ensembles within species, try them, divide them into species and select."""
        rng = generation.rng
        graph = self.encoding(generation.problem)

        # Section 3.1: an individual is a vector of genotypes, one for each subproblem. A slot
        # stands for the same outputs in both parents, so a child inherits one genotype for each.
        pool, offspring = breed_ensembles(
            generation, self, graph, self.weighting, self.vary_member, self.accord
        )

        individuals = evaluate_offspring(generation, pool, offspring)
        species = speciate(rng, self, graph, pool, offspring, individuals.fitness, self.behaviour)
        return select_survivors(self, pool, individuals, species, self.growth).to_selection()


ALGORITHM = OutputDistribution
