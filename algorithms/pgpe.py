"""Policy gradients with parameter-based exploration (Sehnke and others 2010), with ClipUp.

It follows the form in Toklu, Liskowski and Srivastava 2020: symmetric samples, centred ranks, a
deviation for each weight, and their optimiser ClipUp for the centre.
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
    ranks_of,
    try_samples,
    weighted_sum,
)
from evodb.core.algorithm import Generation
from evodb.core.arrays import Floats
from evodb.core.population import Selection
from evodb.core.problem import Problem

_MOST_CHANGE = 0.2  # of a deviation in one generation


class Pgpe(Strategy, frozen=True, kw_only=True):
    """PGPE with ClipUp: gradients for the centre and for each weight's noise."""

    pairs: strategy.Pairs = None
    sigma: strategy.Sigma = 0.4
    sigma_rate: Annotated[
        float, Meta(ge=0, le=100, description="The learning rate of the deviations.")
    ] = 0.1
    speed: Annotated[
        float,
        Meta(
            gt=0,
            le=100,
            description="ClipUp's top speed, as a share of the first radius: sigma times the "
            "square root of the number of weights.",
        ),
    ] = 0.3
    momentum: Annotated[float, Meta(ge=0, lt=1, description="ClipUp's momentum.")] = 0.7
    shared_episodes: strategy.SharedEpisodes = True

    def step(self, generation: Generation) -> Selection:
        """Try mirrored samples, and move the centre and the deviations up their gradients."""
        encoding = self.encoding(generation.problem)
        size, memory = encoding.size, generation.population.memory
        centre = Centre.surviving(generation) or Centre.born(
            generation, first_weights(generation.rng, encoding, size), "start"
        )
        sigma = memory.get("sigma", np.full(size, self.sigma)).astype(np.float64)
        velocity = memory.get("velocity", np.zeros(size)).astype(np.float64)

        # Symmetric sampling: each offset ε is tried on both sides of the centre.
        pairs = self.pair_count(size)
        born = generation.sample(centre.weights, sigma, pairs, "sample", centre.genotype)
        samples = try_samples(generation, centre, born, sharing=2 if self.shared_episodes else 1)
        offsets = samples.offsets[::2]

        # Returns become ranks from −0.5 to 0.5. Their mean, the baseline, is then 0.
        plus, minus = (ranks_of(samples.fitness) / (2 * pairs - 1) - 0.5).reshape(pairs, 2).T

        # The centre's gradient is the mean of ε (r₊ − r₋) / 2.
        gradient = weighted_sum((plus - minus) / 2, offsets) / pairs
        top_speed = self.speed * self.sigma * math.sqrt(size)
        velocity = clip_up(velocity, gradient, top_speed, self.momentum)

        generation.log(sigma=sigma.mean(), step=length_of(velocity))

        # The deviations' gradient is the mean of ((r₊ + r₋) / 2 − baseline) (ε² − σ²) / σ.
        slopes = weighted_sum((plus + minus) / 2, np.square(offsets) - np.square(sigma)) / sigma
        most = _MOST_CHANGE * sigma
        sigma = sigma + np.clip(self.sigma_rate * slopes / pairs, -most, most)

        # Own choice: single precision, which halves what each generation logs.
        memory = {"sigma": sigma.astype(np.float32), "velocity": velocity.astype(np.float32)}
        return move_centre(generation, centre, samples, velocity, memory)

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {
            # From the ClipUp paper.
            "fan_in_scaled": False,
            "shared_episodes": False,
            "momentum": 0.9,
            "speed": 1 / 15,
            "sigma_rate": 0.1,
            # Own choices, as the paper tunes these for each task.
            "pairs": 100,
            "sigma": 0.1,
        }
    }

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task."""
        return network_defaults(problem)

    def pair_count(self, size: int) -> int:
        """`pairs`, filled in if it is unset."""
        return self.pairs or max(8, round(1.5 * size**0.5))


def clip_up(velocity: Floats, gradient: Floats, top_speed: float, momentum: float) -> Floats:
    """The next velocity: the gradient's direction at half the top speed, with momentum, clipped."""
    length = length_of(gradient)
    velocity = momentum * velocity + (top_speed / 2 / length * gradient if length else 0.0)
    speed = length_of(velocity)
    return velocity * (top_speed / speed) if speed > top_speed else velocity


ALGORITHM = Pgpe
