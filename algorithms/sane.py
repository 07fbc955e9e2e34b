"""SANE, as in section 2.1 of Polani and Miikkulainen, with the details of Moriarty's SANE 2.0.

Two populations evolve side by side, each by a genetic algorithm: neurons, and blueprints that pick
a hidden layer from them. "Own choice" marks what the sources leave open.
"""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from evodb.algorithms.parts import layered
from evodb.algorithms.parts.layered import SANE_PAPER, Layered, is_like_poles, usual_bias_scale
from evodb.algorithms.parts.neuron_coding import check_neurons, coding_of
from evodb.algorithms.parts.neurons import (
    Neurons,
    breed_neurons,
    follow_offspring,
    rescore_neurons,
    select_neurons,
)
from evodb.algorithms.parts.patience import forget_progress, note_progress, out_of_patience
from evodb.algorithms.parts.team_size import RESTARTS, at_team_size, largest_team, note_restarts
from evodb.algorithms.parts.teams import (
    Teams,
    carry_over,
    keep_teams,
    repeats,
    try_random_teams,
    try_teams,
)
from evodb.algorithms.parts.variation import one_point, refill_pairs, share_of
from evodb.core.algorithm import Generation
from evodb.core.credit import mean_credit
from evodb.core.dense import Dense
from evodb.core.population import Population, Selection
from evodb.core.problem import Problem
from evodb.core.scored import parentage

# Tuned on the tasks with two poles, with and without their velocities.
_POLES = {
    "normal_noise": True,
    "weight_range": 1.3,
    "mutation_rate": 0.84,
    "mutation_scale": 0.69,
    "survival": 0.39,
    "breeders": 0.27,
    "neurons": 88,
    "blueprints": 9,
    "offspring_pointer": 0.42,
    "random_pointer": 0.0084,
}
_POLES_WITH_MEMORY = {
    "hidden": 2,
    "growing": True,
    "skip_repeats": True,
    "normal_noise": True,
    "weight_range": 1.3,
    "mutation_rate": 0.94,
    "mutation_scale": 0.53,
    "survival": 0.33,
    "breeders": 0.29,
    "neurons": 53,
    "best_trials": 2,
    "blueprints": 33,
    "offspring_pointer": 0.82,
    "random_pointer": 0.034,
}


class Sane(Layered, frozen=True, kw_only=True):
    """Evolves neurons, and by a genetic algorithm the blueprints that team them up."""

    lasting_memory: ClassVar[tuple[str, ...]] = (RESTARTS,)
    later_settings: ClassVar[tuple[str, ...]] = (*Layered.later_settings, "growing", "skip_repeats")

    # The network. Section 3.2 has k = 10 hidden units; the other defaults are tuned.
    hidden: layered.Hidden = 10
    growing: layered.Growing = False
    weight_range: layered.WeightRange = 2.6

    # The neurons. `copies`, `survival` and `breeders` hold for the blueprints too.
    neurons: layered.NeuronCount = 56
    copies: layered.Copies = True
    mutation: layered.MutatedWeights = "each"
    mutation_rate: layered.MutationRate = 0.4
    mutation_scale: layered.MutationScale = 0.39
    survival: layered.Survival = 0.33
    breeders: layered.Breeders = 0.26
    best_trials: layered.BestTrials = 3
    genome: layered.NeuronGenome = "weights"
    connections: layered.ConnectionCount = 12

    # The blueprints.
    blueprints: layered.BlueprintCount = 19
    offspring_pointer: layered.OffspringPointer = 0.43
    rescore: layered.Rescore = "changed"
    skip_repeats: layered.SkipRepeats = False
    random_pointer: Annotated[
        float,
        Meta(ge=0, le=1, description="Probability that a new blueprint's pointer goes anywhere."),
    ] = 0.007

    def step(self, generation: Generation) -> Selection:
        """Breed neurons and blueprints, try the blueprints, and keep the best of both."""
        before = generation.population
        sized = at_team_size(self, before)

        # Section 2.1: the neurons start at random. Later, each of the best is recombined with a
        # higher-ranking one by one-point crossover, and the offspring replace the worst.
        coding = coding_of(sized, generation.problem)
        neurons = breed_neurons(generation, coding, sized.neurons, self.breeders, self.copies)

        # Section 2.1: "a blueprint is an array containing pointers to k neurons", and its fitness
        # is that of its network.
        if not len(before.blueprints):
            teams = try_random_teams(generation, neurons, self.blueprints, sized.hidden)
        else:
            # Own choice: those that pointed to a replaced neuron are repaired and tried again.
            kept = carry_over(generation, neurons, retry_all=self.rescore == "all")
            teams = Teams.join([kept, self._breed_blueprints(generation, neurons, kept)])

        # Section 2.1: a neuron's fitness is the mean of the networks that it took part in, or of
        # its `best_trials` best, as in SANE 2.0. The best neurons by that measure survive.
        credit = mean_credit(teams.pointers, teams.fitness, len(neurons.ids), self.best_trials)
        selection = select_neurons(neurons, credit, share_of(self.neurons, self.survival))
        keep_teams(selection, neurons, teams.best(share_of(self.blueprints, self.survival)))
        note_restarts(selection, self, before)
        return note_progress(selection, before)

    def _breed_blueprints(self, generation: Generation, neurons: Neurons, kept: Teams) -> Teams:
        """Section 2.1: the genetic algorithm on blueprints. Returns the children, tried."""
        rng = generation.rng
        a, b = refill_pairs(rng, self.blueprints, self.breeders, len(kept.ids))
        if self.copies:  # SANE 2.0: of each two children, one is a copy
            b[1::2] = a[1::2]
        children = one_point(rng, kept.pointers[a], kept.pointers[b])
        # Only in offspring, a mutation "shifts a pointer from a neuron to one of its offspring".
        children = follow_offspring(rng, neurons, children, self.offspring_pointer)
        # Not in the paper: a rarer mutation shifts a pointer to any neuron.
        anywhere = rng.integers(len(neurons.ids), size=children.shape)
        children = np.where(rng.random(children.shape) < self.random_pointer, anywhere, children)
        if self.skip_repeats:  # own choice. The first stays, as a generation needs a trial.
            wanted = ~repeats(children, [kept])
            wanted[0] = True
            children, a, b = children[wanted], a[wanted], b[wanted]
        return try_teams(generation, neurons, children, *parentage(kept.ids, a, b))

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {**SANE_PAPER, "rescore": "all", "random_pointer": 0.01}  # two own choices
    }

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task. One that hides state has its own tuned values."""
        values: dict[str, Any] = {
            "bias_scale": usual_bias_scale(problem),
            "recurrent": problem.needs_memory,
        }
        if is_like_poles(problem):
            values |= _POLES_WITH_MEMORY if problem.needs_memory else _POLES
        elif problem.needs_memory:
            values |= {
                "weight_range": 0.56,
                "mutation_rate": 0.14,
                "mutation_scale": 0.095,
                "survival": 0.38,
                "breeders": 0.16,
                "neurons": 52,
                "best_trials": 4,
                "blueprints": 17,
                "offspring_pointer": 0.37,
                "random_pointer": 0.033,
            }
        return values

    def is_stuck(self, population: Population, generation: int, problem: Problem) -> bool:
        """Own choice: start afresh when `patience` runs out."""
        return out_of_patience(at_team_size(self, population), population, problem)

    def on_task_change(self, generation: Generation) -> Population:
        """Rank the neurons and the blueprints by new trials, and forget the record."""
        encoding = self.encoding(generation.problem)
        return forget_progress(rescore_neurons(generation, encoding))

    def encoding(self, problem: Problem) -> Dense:
        """Each member of a team is one hidden unit."""
        hidden = None if self.growing else self.hidden
        return replace(super().encoding(problem), hidden=hidden, labelled=self.genome == "bits")

    def fixed_settings(self) -> Collection[str]:
        """The kept teams have their size, and bit strings of different lengths can't be crossed."""
        return ["hidden", "connections"] if self.genome == "bits" else ["hidden"]

    def check(self, problem: Problem, budget: int) -> None:
        """Refuse a generation that would need gigabytes, and inputs that labels can't reach."""
        check_neurons(self, self.encoding(problem), self.neurons, largest_team(self))

    def __post_init__(self) -> None:
        if self.neurons < self.hidden:
            raise ValueError(f"neurons ({self.neurons}) can't be fewer than hidden ({self.hidden})")


ALGORITHM = Sane
