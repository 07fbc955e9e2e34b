"""TNEAT's Relay, as sections 2 and 3.2 of Merten, Krauss and Drechsler 2023 describe it."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from evodb.algorithms.parts.graph.mating_pool import MatingPool
from evodb.algorithms.parts.graph.reproduction import (
    Offspring,
    evaluate_offspring,
    minimal_offspring,
    reproduce,
)
from evodb.algorithms.parts.graph.selection import (
    SurvivorSelection,
    population_after,
    reevaluate,
    select_survivors,
)
from evodb.algorithms.parts.graph.settings import (
    ENSEMBLE_PAPER,
    MAX_MEMBERS,
    BaseMethod,
    BehaviourWeight,
    FitnessWeighting,
    NeatSettings,
    PopulationGrowth,
)
from evodb.algorithms.parts.graph.species import speciate
from evodb.core.algorithm import Generation
from evodb.core.arrays import ID, Array, Ints
from evodb.core.graph import Graph
from evodb.core.population import Genotypes, Population, Selection
from evodb.core.problem import Problem
from evodb.errors import BadInput

_USUAL_MEMBERS = 5  # section 4.1
_LONGEST_STRETCH = 100


class _Stage(NamedTuple):
    """How far the relay has got.

    frozen: the genotype ids of the finished stretches, in their order, as (stretches,).
    pool: the population of the next stretch, or None if that has yet to begin.
    futile: the pool is new, and none of its networks made any difference to the fitness.
    handed_over: there is no pool because its best network has just been frozen.
    """

    frozen: Ints
    pool: MatingPool | None = None
    futile: bool = False
    handed_over: bool = False

    @classmethod
    def load(cls, population: Population) -> "_Stage":
        memory = population.memory
        if population.empty:
            return cls(np.empty(0, ID))
        if "handed_over" in memory:
            return cls(memory["frozen"], handed_over=bool(memory["handed_over"]))
        return cls(memory["frozen"], MatingPool.load(population), bool(memory["futile"]))

    def memory(self) -> dict[str, Array | bool]:
        if self.pool is None:
            return {"frozen": self.frozen, "handed_over": self.handed_over}
        return {"frozen": self.frozen, "futile": self.futile, **self.pool.memory()}


class Relay(NeatSettings, frozen=True, kw_only=True):
    """Gives each stretch of an episode its own population, and freezes its best when it is done."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {**ENSEMBLE_PAPER, "patience": 15, "pass_on": False}
    }

    behaviour: BehaviourWeight = 4.0
    growth: PopulationGrowth = 1.0
    weighting: FitnessWeighting = 0.5
    base: BaseMethod = "neat"
    members: Annotated[
        int,
        Meta(ge=2, le=MAX_MEMBERS, description="Stretches. The last runs to the episode's end."),
    ] = _USUAL_MEMBERS
    stretch: Annotated[int, Meta(ge=1, le=1_000_000_000, description="Steps in each stretch.")] = (
        _LONGEST_STRETCH
    )
    patience: Annotated[
        int, Meta(ge=1, description="Hand over after this many generations with no new best.")
    ] = 15
    pass_on: Annotated[
        bool, Meta(description="A new population includes a copy of the network just frozen.")
    ] = True

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """NEAT's, and stretches that divide a short episode evenly."""
        stretch = min(math.ceil(problem.horizon / _USUAL_MEMBERS), _LONGEST_STRETCH)
        return {**super().defaults(problem), "stretch": stretch}

    def check(self, problem: Problem, budget: int) -> None:
        """Raise `BadInput` if an episode ends within the first stretch."""
        if self.stretch >= problem.horizon:
            raise BadInput(
                f"relay would never hand over: algo.stretch is {self.stretch:,}, and an episode of "
                f"this task ends by step {problem.horizon:,}. Shorten it, or use {self.base}."
            )
        super().check(problem, budget)

    def encoding(self, problem: Problem) -> Graph:
        """Section 2: an episode is divided into stretches of equal length, each with a network."""
        graph = super().encoding(problem)
        return replace(graph, members=self.members, joining="relay", stretch=self.stretch)

    def step(self, generation: Generation) -> Selection:
        """Evolve the population of one stretch behind the frozen networks, and hand over if due."""
        rng = generation.rng
        graph = self.encoding(generation.problem)
        alf_traits = (self.behaviour, self.growth, self.weighting)
        behaviour, growth, weighting = alf_traits if self.base == "alf" else (0.0, 0.0, 0.0)

        stage = _Stage.load(generation.population)
        if not generation.logs_restarts:  # such a run hands over after its close, not in it
            stage = self._hand_over_if_due(rng, stage, generation.number)
        frozen, pool = stage.frozen, stage.pool

        # Section 2: each stretch has a population of its own.
        if pool is None:
            pool = MatingPool.empty(self.threshold)
            offspring = self._new_population(generation, graph, stage)
        else:
            size = pool.next_size(self.population)
            offspring = reproduce(generation, self, graph, pool, size, weighting)

        # Section 3.2: the networks of finished stretches don't change. Own choice: the network in
        # training plays on to the end of the episode.
        individuals = evaluate_offspring(generation, pool, offspring, frozen)
        fitness = individuals.fitness
        species = speciate(rng, self, graph, pool, offspring, fitness, behaviour)
        selected = select_survivors(self, pool, individuals, species, growth)

        # If no newcomer makes any difference, the episode is lost before its stretch begins.
        futile = stage.pool is None and len(frozen) > 0 and fitness.min() == fitness.max()
        stage = _Stage(frozen, selected.pool, futile)
        if generation.logs_restarts:
            stage = self._hand_over_if_due(rng, stage, generation.number + 1)
        return _selection(selected, frozen, stage)

    def is_stuck(self, population: Population, generation: int, problem: Problem) -> bool:
        """Own choice: start afresh if a stretch ends with nothing frozen or with no valid trial."""
        return "handed_over" in population.memory and not (population.fitness > -np.inf).any()

    def on_task_change(self, generation: Generation) -> Population:
        """The survivors, tried again behind the frozen networks and with their records reset."""
        stage = _Stage.load(generation.population)
        if stage.pool is None:  # no fitness is kept, and the next step tries the frozen networks
            return generation.population
        selected = reevaluate(generation, self, stage.frozen)
        stage = _Stage(stage.frozen, selected.pool)
        return population_after(generation, _selection(selected, stage.frozen, stage))

    def _hand_over_if_due(self, rng: np.random.Generator, stage: _Stage, generation: int) -> _Stage:
        """The stage at which generation number `generation` begins.

        Section 2: if a population finds no solution, another takes control. The rules for when,
        and for going back, are our own choice.
        """
        pool = stage.pool
        if stage.futile:
            return _Stage(_unfreeze(rng, stage.frozen, at_least=1))
        if pool is None or not pool.is_stagnant(self.patience, generation):
            return stage
        if len(stage.frozen) + 1 == self.members:  # there is no later stretch
            return _Stage(_unfreeze(rng, stage.frozen, at_least=0))
        best = pool.members[pool.fitness.argmax()]
        return _Stage(np.append(stage.frozen, best), handed_over=True)

    def _new_population(self, generation: Generation, graph: Graph, stage: _Stage) -> Offspring:
        """Minimal networks, and (own choice) after a hand-over a copy of the one just frozen."""
        if not (stage.handed_over and self.pass_on):
            return minimal_offspring(generation, self, graph, self.population)
        others = minimal_offspring(generation, self, graph, self.population - 1)
        survivors = generation.population.genotypes
        original = survivors[survivors.ids == stage.frozen[-1]]
        copy = generation.bear(original.genomes, "copy", original.ids)
        return Offspring(
            genotypes=Genotypes.join([others.genotypes, copy]),
            members=np.vstack([others.members, copy.ids]),
            elites=others.elites,
            parent_blueprints=np.zeros((2, self.population), ID),
            operators=["random"] * len(others.members) + ["copy"],
        )


def _unfreeze(rng: np.random.Generator, frozen: Ints, at_least: int) -> Ints:
    """`frozen` without its last `at_least` networks. Each further one goes with probability 1/2."""
    dropped = at_least + int(rng.geometric(0.5)) - 1
    return frozen[: max(len(frozen) - dropped, 0)]


def _selection(selected: SurvivorSelection, frozen: Ints, next_stage: _Stage) -> Selection:
    """Rank a stretch's population and the networks `frozen` before it.

    Each of those is a species of its own, with the fitness of the best team.
    """
    ids = np.append(selected.members[:, 0], frozen)
    if next_stage.pool is None:
        survived = np.isin(ids, next_stage.frozen)
    else:
        survived = np.append(selected.survived, np.ones(len(frozen), np.bool_))
    fitness = np.append(selected.fitness, np.full(len(frozen), selected.fitness.max()))
    species = np.append(selected.species, frozen)
    return Selection(ids, fitness, survived, species, memory=next_stage.memory())


ALGORITHM = Relay
