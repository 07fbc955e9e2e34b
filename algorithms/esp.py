"""Enforced subpopulations, ESP (Gomez, Schmidhuber and Miikkulainen 2008).

Each hidden unit has its own subpopulation of neurons, and networks are drawn from them at random.
When the best network stops improving, the subpopulations are rebuilt around it. "Own choice" marks
what the paper leaves open.
"""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from evodb.algorithms.parts import layered
from evodb.algorithms.parts.layered import Layered, is_like_poles, usual_network, usual_noise
from evodb.algorithms.parts.neuron_coding import RealCoding
from evodb.algorithms.parts.neurons import (
    Neurons,
    breed_neurons,
    deal_teams,
    rescore_neurons,
    select_neurons,
)
from evodb.algorithms.parts.patience import note_progress
from evodb.algorithms.parts.resizing import with_unit_added, without_unit
from evodb.algorithms.parts.variation import share_of, uniform_weights
from evodb.core.algorithm import Generation
from evodb.core.arrays import Floats, Ints, positions_in
from evodb.core.credit import mean_credit
from evodb.core.dense import Dense
from evodb.core.population import Blueprints, Population, Selection
from evodb.core.problem import Problem
from evodb.core.settings import MAX_HIDDEN, check_weights

_BURSTS_BEFORE_RESIZING = 2
_LESION_TOLERANCE = 0.2  # own choice: the share of its fitness that a smaller network may lose
_COUNTERS = "stale and bursts"  # in the memory: generations and bursts since the last record

_PAPER = {
    # From the paper.
    "hidden": 5,
    "neurons": 40,
    "trials": 10,
    "best_trials": 0,
    "breeders": 0.25,
    "copies": False,
    "mutation": "one",
    "mutation_rate": 0.4,
    "mutation_scale": 0.3,
    "normal_noise": False,
    "stagnation": 10,
    # Own choices.
    "survival": 0.5,
    "growth": 5,
    "activation": "tanh",
    "bias": False,
    "bias_scale": 1.0,
    "scale_inputs": True,
    "weight_range": 1.0,
    "restart": 0,
    "patience": 0.0,
    "short_episodes": False,
    "racing": False,
}


class Esp(Layered, frozen=True, kw_only=True):
    """Evolves one subpopulation of neurons for each hidden unit, tried in random teams."""

    # The network at the start.
    hidden: layered.Hidden = 2
    weight_range: layered.WeightRange = 1.7

    # The neurons of each subpopulation.
    neurons: layered.NeuronCount = 13
    copies: layered.Copies = True
    mutation: layered.MutatedWeights = "each"
    mutation_rate: layered.MutationRate = 0.58
    mutation_scale: layered.MutationScale = 0.37
    survival: layered.Survival = 0.28
    breeders: layered.Breeders = 0.18
    best_trials: layered.BestTrials = 3
    trials: Annotated[
        int, Meta(ge=1, le=1000, description="Teams that each neuron plays in, each generation.")
    ] = 1

    # Burst mutation, and changes of size.
    stagnation: Annotated[
        int, Meta(ge=1, description="Generations without a better network before a burst.")
    ] = 4
    growth: Annotated[
        int,
        Meta(
            ge=0, le=MAX_HIDDEN, description="The most units that may be added; 0 fixes the size."
        ),
    ] = 5

    def step(self, generation: Generation) -> Selection:
        """Breed or burst, try random teams, and keep each unit's best neurons and the best team."""
        before = generation.population
        best, record = before.blueprints, -np.inf
        if len(best):
            noisy = generation.problem.noisy
            record = (generation.evaluate(best) if noisy else before.blueprint_fitness)[0]
        stale, bursts = before.memory.get(_COUNTERS, (0, 0))

        if stale < self.stagnation:
            # Recombination: each subpopulation's best breed among themselves.
            units = best.members.shape[1] if len(best) else self.hidden
            coding = self._coding(generation.problem)
            neurons = breed_neurons(
                generation, coding, self.neurons, self.breeders, self.copies, groups=units
            )
        else:
            # Stagnation: burst mutation. After two bursts in vain, the network changes size first.
            layer = _layer_of_best(before)
            if self.growth and bursts >= _BURSTS_BEFORE_RESIZING:
                best, layer, record = self._resize(generation, layer, record)
                bursts = 0
            else:
                bursts += 1
            neurons = self._burst(generation, best, layer)
            stale = 0

        # Evaluation: a network takes one random neuron from each subpopulation. Own choice: every
        # neuron plays equally often.
        teams = deal_teams(generation.rng, neurons, self.neurons * self.trials, neurons.groups)
        tried = generation.form(neurons.ids[teams], "random")
        fitness = generation.evaluate(tried)
        fittest = int(fitness.argmax())
        if fitness[fittest] > record or not len(best):
            best, record = tried[fittest : fittest + 1], fitness[fittest]
            stale = bursts = 0
        else:
            stale += 1

        # A neuron's fitness is the mean of its networks, and it competes within its subpopulation.
        credit = mean_credit(teams, fitness, len(neurons.ids), self.best_trials)
        survivors = share_of(self.neurons, self.survival)
        selection = select_neurons(neurons, credit, survivors, as_species=True)
        _keep_best_team(selection, best.members[0], survivors)
        selection.blueprints = best
        selection.blueprint_fitness = [record]
        selection.memory = {_COUNTERS: (stale, bursts)}
        return note_progress(selection, before)

    def _burst(self, generation: Generation, best: Blueprints, layer: Floats) -> Neurons:
        """New subpopulations: the best network's neurons, and variants of them in every weight."""
        members, variants = best.members[0], self.neurons - 1
        centres = np.tile(layer, (variants, 1))
        noise = self.mutation_scale * generation.rng.standard_cauchy(centres.shape)
        born = generation.bear(centres + noise, "burst", np.tile(members, variants))
        return Neurons.childless(np.concatenate([members, born.ids]), len(members))

    def _resize(
        self, generation: Generation, layer: Floats, record: float
    ) -> tuple[Blueprints, Floats, float]:
        """Drop a unit that the best network can do without, or else add one.

        `layer` is its (units, columns) weights. Returns the new best network, layer and record.
        """
        best, outputs = generation.population.blueprints, generation.problem.outputs
        members = best.members[0]
        if len(members) > 1:
            for unit in range(len(members)):
                smaller = without_unit(layer, unit, outputs, self.recurrent)
                born = generation.bear(smaller, "lesion", np.delete(members, unit))
                lesioned = generation.form(born.ids[np.newaxis], "lesion", best.ids)
                fitness = generation.evaluate(lesioned)[0]
                if fitness >= record - _LESION_TOLERANCE * abs(record):
                    return lesioned, smaller, fitness
        if len(members) >= self.hidden + self.growth:
            return best, layer, record
        # Own choice: the new unit has random inputs and no effect yet, so the record still holds.
        larger = with_unit_added(layer, outputs, self.recurrent)
        inputs = larger.shape[1] - outputs
        larger[-1, :inputs] = uniform_weights(generation.rng, 1, inputs, self.weight_range)
        born = generation.bear(larger, "growth", np.append(members, 0))
        return generation.form(born.ids[np.newaxis], "growth", best.ids), larger, record

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": _PAPER,
        "paper-recurrent": {**_PAPER, "neurons": 100, "stagnation": 5},
    }

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task. One that hides state has its own tuned values."""
        values = usual_network(problem, 2, with_memory=2)
        if problem.needs_memory:
            values |= {
                "weight_range": 1.9,
                "mutation_rate": 0.42,
                "mutation_scale": 0.2,
                "survival": 0.21,
                "breeders": 0.23,
                "neurons": 21,
                "best_trials": 3,
                "trials": 2,
                "stagnation": 12,
            }
        elif is_like_poles(problem):
            values |= {
                "normal_noise": True,
                "weight_range": 2.1,
                "mutation_rate": 0.82,
                "mutation_scale": 1.0,
                "survival": 0.27,
                "breeders": 0.19,
                "neurons": 10,
                "best_trials": 2,
                "stagnation": 10,
            }
        return values | usual_noise(problem)

    def on_task_change(self, generation: Generation) -> Population:
        """Rank the neurons and score the best network by new trials, and forget all stagnation."""
        units = generation.population.blueprints.members.shape[1]
        population = rescore_neurons(generation, self.encoding(generation.problem), groups=units)
        population.memory = {}
        return population

    def encoding(self, problem: Problem) -> Dense:
        """Each member of a team is one hidden unit, and teams may differ in size."""
        return replace(super().encoding(problem), hidden=None)

    def fixed_settings(self) -> Collection[str]:
        """The survivors have their subpopulations already."""
        return ["hidden"]

    def check(self, problem: Problem, budget: int) -> None:
        """Refuse a generation that would need gigabytes once the network has grown."""
        units = self.hidden + self.growth
        unit_size = self.encoding(problem).columns(units)
        check_weights(self.neurons * units * (1 + self.trials) * unit_size)

    def _coding(self, problem: Problem) -> RealCoding:
        size = self.unit_size(problem)
        return RealCoding(
            size,
            self.weight_range,
            self.mutation,
            self.mutation_rate,
            self.mutation_scale,
            self.normal_noise,
        )


def _layer_of_best(population: Population) -> Floats:
    """The weights of the best network, as (units, columns)."""
    rows = positions_in(population.genotypes.ids, population.blueprints.members[0])
    return population.genotypes.genomes.matrix()[rows]


def _keep_best_team(selection: Selection, members: Ints, survivors: int) -> None:
    """Own choice: the best network's neurons take the last surviving places if they earned none."""
    ids = np.reshape(selection.genotypes, (-1, len(members)))  # (ranks, units)
    last = survivors - 1
    below_last = np.arange(len(ids))[:, np.newaxis] > last
    rank, unit = np.nonzero((ids == members) & below_last)
    order = np.arange(ids.size).reshape(ids.shape)
    order[rank, unit], order[last, unit] = order[last, unit], order[rank, unit]
    selection.genotypes = ids.ravel()[order.ravel()]
    selection.fitness = np.asarray(selection.fitness)[order.ravel()]


ALGORITHM = Esp
