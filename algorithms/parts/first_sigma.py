"""Choosing a search's step size, by trying the same directions at several sizes.

Some tasks need gentle actions, and others are won by driving the actuators to their limits. A
first generation can tell which sizes do harm, and the largest harmless one explores best.
"""

import math

import numpy as np

from evodb.algorithms.parts.strategy import Centre, Samples, pairs_within_limit, try_samples
from evodb.core.algorithm import Generation
from evodb.core.arrays import Floats

SIGMAS = (0.15, 0.45, 1.35, 4.0)
_FEWEST_PAIRS, _MOST_PAIRS = 6, 40
_HARMFUL = 2.0  # standard errors


def try_sigmas(generation: Generation, centre: Centre, horizon: int) -> tuple[float, Samples]:
    """The largest of `SIGMAS` before one that does clear harm, and the samples that it had.

    Their episodes are cut at `horizon`, and each pair has its own.
    """
    length = max(int(generation.play(centre.copies(1), [0], horizon).steps[0]), 1)
    # Episodes that end early are cheap, so there can be more of them.
    pairs = min(max(_FEWEST_PAIRS * horizon // length, _FEWEST_PAIRS), _MOST_PAIRS)
    pairs = pairs_within_limit(pairs, len(SIGMAS) * len(centre.weights))
    same_directions = generation.rng.bit_generator.state

    tried: list[tuple[float, Samples]] = []
    for sigma in SIGMAS:
        generation.rng.bit_generator.state = same_directions
        born = generation.sample(centre.weights, sigma, pairs, "probe", centre.genotype)
        samples = try_samples(generation, centre, born, horizon=horizon)
        if tried:
            best = max((_better_sides(earlier) for _, earlier in tried), key=np.mean)
            if _is_clearly_negative(_better_sides(samples) - best):
                break
        tried.append((sigma, samples))
    return tried[-1]


def _better_sides(samples: Samples) -> Floats:
    """The higher fitness in each pair, as selection will drop the other."""
    higher: Floats = samples.fitness.reshape(-1, 2).max(axis=1)
    return higher


def _is_clearly_negative(differences: Floats) -> bool:
    standard_error = differences.std() / math.sqrt(max(len(differences) - 1, 1))
    return bool(differences.mean() < -_HARMFUL * standard_error)
