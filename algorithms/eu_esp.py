"""EuSANE combined with ESP, which Polani and Miikkulainen propose in section 4.

All that they say is that "EuA would be used to select neurons from the ESP subpopulations". The
rest is an own choice: it is eusane.py, with a subpopulation of neurons for each hidden unit.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from evodb.algorithms.parts import layered
from evodb.algorithms.parts.eugenic import Eugenics
from evodb.algorithms.parts.eugenic_pool import EugenicPool
from evodb.algorithms.parts.layered import Layered, is_like_poles, usual_network, usual_noise
from evodb.algorithms.parts.neuron_coding import check_neurons, coding_of
from evodb.algorithms.parts.neurons import (
    breed_neurons,
    follow_offspring,
    rescore_neurons,
    select_neurons,
)
from evodb.algorithms.parts.patience import forget_progress, note_progress
from evodb.algorithms.parts.teams import Teams, carry_over, keep_teams, try_random_teams, try_teams
from evodb.algorithms.parts.variation import share_of
from evodb.core.algorithm import Generation
from evodb.core.credit import mean_credit
from evodb.core.dense import Dense
from evodb.core.population import Population, Selection
from evodb.core.problem import Problem
from evodb.core.settings import check_weights


class EuEsp(Layered, frozen=True, kw_only=True):
    """The Eugenic Algorithm picks one neuron from each of ESP's subpopulations."""

    # The network.
    hidden: layered.Hidden = 2
    weight_range: layered.WeightRange = 3.1

    # The neurons of each subpopulation.
    neurons: layered.NeuronCount = 15
    copies: layered.Copies = True
    mutation: layered.MutatedWeights = "each"
    mutation_rate: layered.MutationRate = 0.72
    mutation_scale: layered.MutationScale = 0.43
    survival: layered.Survival = 0.31
    breeders: layered.Breeders = 0.15
    best_trials: layered.BestTrials = 3
    genome: layered.NeuronGenome = "weights"
    connections: layered.ConnectionCount = 12

    # The blueprints.
    blueprints: layered.BlueprintCount = 13
    offspring_pointer: layered.OffspringPointer = 0.64
    rescore: layered.Rescore = "changed"

    # The Eugenic Algorithm.
    eua_steps: layered.EuaSteps = 11
    noise: layered.AlleleNoise = 0.015
    restriction: layered.Restriction = 1.6
    floor: layered.RestrictionFloor = 2
    lone_allele: layered.LoneAllele = "keep"
    significance: layered.GeneSignificance = "means"

    def step(self, generation: Generation) -> Selection:
        """Breed neurons, build and try `eua_steps` blueprints, and keep each unit's best."""
        rng, before = generation.rng, generation.population

        # As in ESP, each hidden unit has a subpopulation, which breeds within itself.
        coding = coding_of(self, generation.problem)
        neurons = breed_neurons(
            generation, coding, self.neurons, self.breeders, self.copies, groups=self.hidden
        )

        # As in EuSANE, blueprints carry over, and have a gene for each neuron of every unit.
        tried = []
        if not before.empty:
            tried.append(carry_over(generation, neurons, retry_all=self.rescore == "all"))
        missing = self.blueprints - len(before.blueprints)
        if missing > 0:
            tried.append(try_random_teams(generation, neurons, missing, self.hidden))
        pool = EugenicPool(neurons, Teams.join(tried).best(self.blueprints))

        unchanged = np.tile(np.arange(len(neurons.ids)), (self.eua_steps, 1))
        mutations = follow_offspring(rng, neurons, unchanged, self.offspring_pointer)
        eugenics = Eugenics(
            self.noise,
            self.restriction,
            self.floor,
            keep_lone=self.lone_allele == "keep",
            information=self.significance == "information",
        )
        for mutation in mutations:
            # Section 4: the child has exactly one neuron from each subpopulation.
            child = eugenics.child(
                rng, pool.alleles, pool.teams.fitness, ones=1, groups=self.hidden
            )
            pointers, parent_a, parent_b = pool.team_of(child, mutation)
            team = try_teams(generation, neurons, pointers, "eugenic", parent_a, parent_b)
            pool.replace_worst(team)
            tried.append(team)

        # A neuron competes only with the others of its subpopulation.
        trials = Teams.join(tried)
        credit = mean_credit(trials.pointers, trials.fitness, len(neurons.ids), self.best_trials)
        survivors = share_of(self.neurons, self.survival)
        selection = select_neurons(neurons, credit, survivors, as_species=True)
        keep_teams(selection, neurons, pool.teams)
        return note_progress(selection, before)

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task. One that hides state has its own tuned values."""
        values = usual_network(problem, 2, with_memory=2)
        if problem.needs_memory:
            values |= {
                "weight_range": 1.7,
                "mutation_rate": 0.56,
                "mutation_scale": 0.21,
                "survival": 0.27,
                "breeders": 0.29,
                "neurons": 29,
                "best_trials": 2,
                "blueprints": 21,
                "offspring_pointer": 0.65,
                "eua_steps": 9,
                "noise": 0.062,
                "restriction": 0.87,
                "floor": 1,
            }
        elif is_like_poles(problem):
            values |= {
                "normal_noise": True,
                "weight_range": 1.7,
                "mutation_rate": 0.75,
                "mutation_scale": 1.1,
                "survival": 0.24,
                "breeders": 0.21,
                "neurons": 19,
                "best_trials": 2,
                "blueprints": 7,
                "offspring_pointer": 0.87,
                "eua_steps": 6,
            }
        return values | usual_noise(problem)

    def on_task_change(self, generation: Generation) -> Population:
        """Rank the neurons and the blueprints by new trials, and forget the record."""
        encoding = self.encoding(generation.problem)
        return forget_progress(rescore_neurons(generation, encoding, groups=self.hidden))

    def encoding(self, problem: Problem) -> Dense:
        """Each member of a team is one hidden unit."""
        return replace(super().encoding(problem), labelled=self.genome == "bits")

    def fixed_settings(self) -> Collection[str]:
        """Bit strings of different lengths can't be crossed."""
        return ["connections"] if self.genome == "bits" else []

    def check(self, problem: Problem, budget: int) -> None:
        """Refuse a generation that would need gigabytes, and inputs that labels can't reach."""
        neurons = self.neurons * self.hidden
        check_neurons(self, self.encoding(problem), neurons, self.hidden)
        check_weights(neurons * (self.blueprints + self.eua_steps))


ALGORITHM = EuEsp
