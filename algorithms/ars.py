"""Augmented Random Search: Mania, Guy and Recht 2018, algorithm 2.

With the task's running normalisation of inputs, this is their version V2-t.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from evodb.algorithms.parts import strategy
from evodb.algorithms.parts.strategy import (
    Centre,
    Strategy,
    first_weights,
    length_of,
    move_centre,
    network_defaults,
    try_samples,
    weighted_sum,
)
from evodb.core.algorithm import Generation
from evodb.core.arrays import Floats, ranking
from evodb.core.population import Selection
from evodb.core.problem import Problem


class Ars(Strategy, frozen=True, kw_only=True):
    """Augmented Random Search: a linear policy that steps along its best random directions."""

    pairs: strategy.Pairs = None
    best_share: Annotated[
        float, Meta(gt=0, le=1, description="Share of the pairs that the step follows.")
    ] = 0.5
    sigma: strategy.Sigma = 0.3
    step_size: Annotated[float, Meta(gt=0, le=1e6, description="The paper's α.")] = 0.18
    shared_episodes: strategy.SharedEpisodes = True

    def step(self, generation: Generation) -> Selection:
        """Try each direction both ways, and step along those with the highest returns."""
        encoding = self.encoding(generation.problem)
        centre = Centre.surviving(generation) or Centre.born(
            generation, first_weights(generation.rng, encoding, encoding.size), "start"
        )

        # Sample N directions δ, and collect the returns of the policies M + νδ and M − νδ.
        pairs = self.pair_count(encoding.size)
        born = generation.sample(centre.weights, self.sigma, pairs, "sample", centre.genotype)
        samples = try_samples(generation, centre, born, sharing=2 if self.shared_episodes else 1)
        returns = samples.fitness.reshape(pairs, 2)
        directions = samples.offsets[::2] / self.sigma

        # Sort the directions by the larger of their two returns, and keep the best b.
        best = ranking(returns.max(axis=1))[: max(round(self.best_share * pairs), 1)]

        # M += α / (b σ_R) Σ (r₊ − r₋) δ, where σ_R is the deviation of those 2b returns.
        kept = _scaled_down(returns[best])
        deviation = kept.std() or 1.0
        rises = kept[:, 0] - kept[:, 1]
        step = self.step_size / (len(best) * deviation) * weighted_sum(rises, directions[best])
        generation.log(sigma=self.sigma, step=length_of(step))
        return move_centre(generation, centre, samples, step, memory={})

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {
            # From the paper.
            "hidden": 0,
            "recurrent": False,
            "bias": False,
            "fan_in_scaled": False,
            "shared_episodes": False,
            # Own choices, as the paper tunes these for each task.
            "pairs": 8,
            "best_share": 0.5,
            "sigma": 0.05,
            "step_size": 0.03,
        }
    }

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task."""
        values = network_defaults(problem)
        if problem.parameters:  # the step has the scale of the vector, as sigma has
            values["step_size"] = 0.6 * values["sigma"]
        return values

    def pair_count(self, size: int) -> int:
        """`pairs`, filled in if it is unset."""
        return self.pairs or max(8, round(size**0.5))


def _scaled_down(returns: Floats) -> Floats:
    """So that the square of a huge penalty can't overflow. A power of two changes no step."""
    _, exponent = math.frexp(np.abs(returns).max())
    return np.ldexp(returns, -max(exponent, 0))


ALGORITHM = Ars
