"""EuSANE: Polani and Miikkulainen, "Eugenic Neuro-Evolution for Reinforcement Learning".

Two populations evolve side by side. Neurons breed as in SANE (section 2.1). Blueprints, which each
pick a hidden layer from those neurons, are built by the Eugenic Algorithm (sections 2.2 and 2.3;
see parts/eugenic.py). "Own choice" marks what the paper leaves open.
"""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np
from msgspec.structs import replace

from evodb.algorithms.parts import layered
from evodb.algorithms.parts.eugenic import Eugenics
from evodb.algorithms.parts.eugenic_pool import EugenicPool
from evodb.algorithms.parts.layered import SANE_PAPER, Layered, is_like_poles, usual_bias_scale
from evodb.algorithms.parts.neuron_coding import check_neurons, coding_of
from evodb.algorithms.parts.neurons import (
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
from evodb.algorithms.parts.variation import share_of
from evodb.core.algorithm import Generation
from evodb.core.credit import mean_credit
from evodb.core.dense import Dense
from evodb.core.population import Population, Selection
from evodb.core.problem import Problem
from evodb.core.settings import check_weights

# Tuned on the tasks with two poles, with and without their velocities.
_POLES = {
    "normal_noise": True,
    "weight_range": 1.3,
    "mutation_rate": 0.74,
    "mutation_scale": 0.68,
    "survival": 0.29,
    "breeders": 0.2,
    "neurons": 82,
    "best_trials": 4,
    "blueprints": 7,
    "offspring_pointer": 0.36,
    "noise": 0.033,
}
_POLES_WITH_MEMORY = {
    "hidden": 2,
    "growing": True,
    "skip_repeats": True,
    "normal_noise": True,
    "weight_range": 1.5,
    "mutation_rate": 1.0,
    "mutation_scale": 0.5,
    "survival": 0.36,
    "breeders": 0.16,
    "neurons": 55,
    "best_trials": 2,
    "blueprints": 15,
    "offspring_pointer": 0.84,
    "eua_steps": 19,
    "noise": 0.017,
    "restriction": 1.5,
}


class EuSane(Layered, frozen=True, kw_only=True):
    """SANE whose blueprints are built one at a time by the Eugenic Algorithm."""

    lasting_memory: ClassVar[tuple[str, ...]] = (RESTARTS,)
    later_settings: ClassVar[tuple[str, ...]] = (*Layered.later_settings, "growing", "skip_repeats")

    # The network. Section 3.2 has k = 10 hidden units; the other defaults are tuned.
    hidden: layered.Hidden = 10
    growing: layered.Growing = False
    weight_range: layered.WeightRange = 1.7

    # The neurons (section 2.1).
    neurons: layered.NeuronCount = 80
    copies: layered.Copies = True
    mutation: layered.MutatedWeights = "each"
    mutation_rate: layered.MutationRate = 0.3
    mutation_scale: layered.MutationScale = 0.2
    survival: layered.Survival = 0.36
    breeders: layered.Breeders = 0.26
    best_trials: layered.BestTrials = 3
    genome: layered.NeuronGenome = "weights"
    connections: layered.ConnectionCount = 12

    # The blueprints (section 2.3).
    blueprints: layered.BlueprintCount = 15
    offspring_pointer: layered.OffspringPointer = 0.28
    rescore: layered.Rescore = "changed"
    skip_repeats: layered.SkipRepeats = False

    # The Eugenic Algorithm (section 2.2).
    eua_steps: layered.EuaSteps = 10
    noise: layered.AlleleNoise = 0.039
    restriction: layered.Restriction = 1.6
    floor: layered.RestrictionFloor = 2
    lone_allele: layered.LoneAllele = "keep"
    significance: layered.GeneSignificance = "means"

    def step(self, generation: Generation) -> Selection:
        """Breed neurons, build and try `eua_steps` blueprints, and keep the best neurons."""
        rng, before = generation.rng, generation.population
        sized = at_team_size(self, before)

        # Section 2.1: the neurons start at random. Later, each of the best is recombined with a
        # higher-ranking one by one-point crossover, and the offspring replace the worst.
        coding = coding_of(sized, generation.problem)
        neurons = breed_neurons(generation, coding, sized.neurons, self.breeders, self.copies)

        # Section 2.2: the blueprints start at random too. Later they carry over, and those that
        # pointed to a replaced neuron are repaired and tried again (own choice).
        tried = []
        if len(before.blueprints):
            tried.append(carry_over(generation, neurons, retry_all=self.rescore == "all"))
        missing = self.blueprints - len(before.blueprints)
        if missing > 0:
            tried.append(try_random_teams(generation, neurons, missing, sized.hidden))

        # Section 2.3: a blueprint is a bit string with one gene for each neuron.
        pool = EugenicPool(neurons, Teams.join(tried).best(self.blueprints))

        # Section 2.3: in the blueprint mutation, "randomly chosen neurons are replaced by their
        # offspring". Each row says, for one step, which neuron would stand in for each.
        unchanged = np.tile(np.arange(len(neurons.ids)), (self.eua_steps, 1))
        mutations = follow_offspring(rng, neurons, unchanged, self.offspring_pointer)

        # Section 2.2: each EuA step makes one individual. How many there are in a generation of
        # neurons is an own choice.
        eugenics = Eugenics(
            self.noise,
            self.restriction,
            self.floor,
            keep_lone=self.lone_allele == "keep",
            information=self.significance == "information",
        )
        for step, mutation in enumerate(mutations):
            # Section 2.3: exactly k alleles are 1, and their neurons are the hidden layer.
            child = eugenics.child(rng, pool.alleles, pool.teams.fitness, ones=sized.hidden)
            pointers, parent_a, parent_b = pool.team_of(child, mutation)
            # Own choice. The first step is never skipped, as a generation needs a trial.
            if self.skip_repeats and step and repeats(pointers, tried)[0]:
                continue
            team = try_teams(generation, neurons, pointers, "eugenic", parent_a, parent_b)
            # Section 2.2: it replaces "the individual with the worst fitness in the population".
            pool.replace_worst(team)
            tried.append(team)

        # Section 2.1: a neuron's fitness is the mean of the networks that it took part in, or of
        # its `best_trials` best, as in SANE 2.0. The best neurons by that measure survive.
        trials = Teams.join(tried)
        credit = mean_credit(trials.pointers, trials.fitness, len(neurons.ids), self.best_trials)
        selection = select_neurons(neurons, credit, share_of(self.neurons, self.survival))
        keep_teams(selection, neurons, pool.teams)
        note_restarts(selection, self, before)
        return note_progress(selection, before)

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {
            **SANE_PAPER,
            # From the paper.
            "significance": "means",
            # Own choices.
            "rescore": "changed",
            "eua_steps": 100,
            "noise": 0.01,
            "restriction": 1.0,
            "floor": 2,
            "lone_allele": "keep",
        }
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
                "weight_range": 0.36,
                "mutation_rate": 0.14,
                "mutation_scale": 0.071,
                "survival": 0.33,
                "breeders": 0.36,
                "neurons": 52,
                "best_trials": 4,
                "blueprints": 13,
                "offspring_pointer": 0.27,
                "eua_steps": 17,
                "noise": 0.037,
                "restriction": 1.3,
                "floor": 2,
            }
        if problem.is_noisy_control:  # small weights, so that replacing a unit changes little
            values |= {
                "short_episodes": True,
                "racing": True,
                "hidden": 7,
                "weight_range": 0.5,
                "bias_scale": 0.25,
                "mutation_rate": 0.22,
                "mutation_scale": 0.1,
                "neurons": 64,
                "survival": 0.4,
                "breeders": 0.2,
                "best_trials": 1,
                "blueprints": 12,
                "offspring_pointer": 0.4,
                "eua_steps": 24,
                "noise": 0.035,
                "restriction": 2.6,
            }
            if problem.outputs > 1:
                values |= {
                    "hidden": 8,
                    "weight_range": 0.6,
                    "mutation_rate": 0.3,
                    "mutation_scale": 0.2,
                    "breeders": 0.125,
                    "blueprints": 6,
                    "offspring_pointer": 0.3,
                    "eua_steps": 16,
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
        check_weights(self.neurons * (self.blueprints + self.eua_steps))

    def __post_init__(self) -> None:
        if self.neurons < self.hidden:
            raise ValueError(f"neurons ({self.neurons}) can't be fewer than hidden ({self.hidden})")


ALGORITHM = EuSane
