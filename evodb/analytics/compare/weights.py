"""The random weights that the Bayesian bootstrap gives to runs, within bounded memory.

Each run's weight is exponential. In a large group, runs with neighbouring scores share the weight
of their block, which is gamma distributed as their sum would be. Only the differences within a
block are lost, and they are too small to show beside the chance of the draws.
"""

import math
from collections.abc import Iterator

import numpy as np

from evodb.core.arrays import Floats, Ints

DRAWS = 2000
MOST_SINGLE_RUNS = 1024
"""A larger group is weighted in blocks."""
_BLOCKS_PER_ROOT = 10


def block_edges(runs: int) -> Ints:
    """Where the blocks of this many sorted runs begin, and then where the last one ends.

    A block spans about a third of the standard deviation that the weights give to its place among
    the runs. So the lowest and the highest runs stay single.
    """
    if runs <= MOST_SINGLE_RUNS:
        return np.arange(runs + 1)
    angles = np.linspace(0, math.pi / 2, _BLOCKS_PER_ROOT * math.isqrt(runs))
    return np.unique(np.rint(runs * np.sin(angles) ** 2).astype(np.int64))


def block_means(scores: Floats) -> Floats:
    """The mean of each block, as (points, blocks), from sorted scores as (points, runs)."""
    edges = block_edges(scores.shape[1])
    sizes = np.diff(edges)
    return np.add.reduceat(scores / sizes.repeat(sizes), edges[:-1], axis=1)


def block_weights(runs: int, draws: int, rng: np.random.Generator) -> Floats:
    """Weights for the blocks of this many runs, as (blocks, draws)."""
    if runs <= MOST_SINGLE_RUNS:
        return rng.standard_exponential((runs, draws))
    sizes = np.diff(block_edges(runs))
    return rng.standard_gamma(sizes[:, np.newaxis], (len(sizes), draws))


def batches(rows: int, most_weights: int = 1_000_000) -> Iterator[int]:
    """Numbers of draws that add up to DRAWS, for `rows` weights each."""
    batch = max(1, most_weights // rows)
    for done in range(0, DRAWS, batch):
        yield min(batch, DRAWS - done)
