"""Bootstrap Aggregating, from Merten, Krauss and Drechsler 2023. Section numbers are theirs.

It runs on ALF (section 4.1), whose part of the step is explained in alf.py.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from msgspec import Meta
from msgspec.structs import replace

from evodb.algorithms.parts.graph.averaging import average_of_breeders
from evodb.algorithms.parts.graph.disagreement import log_disagreement
from evodb.algorithms.parts.graph.ensembles import breed_ensembles
from evodb.algorithms.parts.graph.reproduction import evaluate_offspring
from evodb.algorithms.parts.graph.selection import select_survivors
from evodb.algorithms.parts.graph.settings import (
    ENSEMBLE_PAPER_SLOTS,
    Accord,
    AddLink,
    AddNode,
    BehaviourWeight,
    Blend,
    EnsembleSize,
    FitnessWeighting,
    NeatSettings,
    NominateAverage,
    PopulationGrowth,
    ToggleLink,
    VaryMember,
    for_noisy_control,
)
from evodb.algorithms.parts.graph.species import speciate
from evodb.core.algorithm import Generation
from evodb.core.graph import Graph
from evodb.core.population import Selection
from evodb.core.problem import Problem


class Bagging(NeatSettings, frozen=True, kw_only=True):
    """Evolves ensembles of networks that vote on discrete actions and average continuous ones."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {**ENSEMBLE_PAPER_SLOTS, "nominate_average": False}
    }
    later_settings: ClassVar[tuple[str, ...]] = (
        *NeatSettings.later_settings,
        "nominate_average",
        "log_disagreement",
    )

    behaviour: BehaviourWeight = 4.0
    growth: PopulationGrowth = 1.0
    weighting: FitnessWeighting = 0.5
    members: EnsembleSize = 5  # section 4.1
    nominate_average: NominateAverage = False
    log_disagreement: Annotated[
        bool, Meta(description="Record how much the fittest ensemble's members disagree.")
    ] = False

    # Members work on the same outputs, so they do best moving together and changing shape less.
    vary_member: VaryMember = 1.0
    accord: Accord = 0.95
    blend: Blend = 0.8
    add_link: AddLink = 0.1
    add_node: AddNode = 0.005
    toggle_link: ToggleLink = 0.01

    def encoding(self, problem: Problem) -> Graph:
        """Section 3.2, figure 2b: every member gives every output, and they vote."""
        return replace(super().encoding(problem), members=self.members, joining="vote")

    def step(self, generation: Generation) -> Selection:
        """Breed ensembles within species, try them, divide them into species and select."""
        rng = generation.rng
        graph = self.encoding(generation.problem)

        # Section 3.1: an individual is a vector of genotypes, and takes each from one parent.
        pool, offspring = breed_ensembles(
            generation, self, graph, self.weighting, self.vary_member, self.accord
        )

        # Section 3.2: an ensemble is tried as a whole, so the vote can make up for a faulty member.
        individuals = evaluate_offspring(generation, pool, offspring)
        species = speciate(rng, self, graph, pool, offspring, individuals.fitness, self.behaviour)
        survivors = select_survivors(self, pool, individuals, species, self.growth)
        selection = survivors.to_selection()
        if self.log_disagreement:
            log_disagreement(generation, graph, offspring.genotypes, survivors.pool)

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


ALGORITHM = Bagging
