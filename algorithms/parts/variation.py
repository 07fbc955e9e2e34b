"""Mating, crossover and mutation, on matrices of shape (genomes, genes)."""

import numpy as np

from evodb.core.arrays import Array, Floats, Ints


def uniform_weights(rng: np.random.Generator, count: int, genes: int, limit: float) -> Floats:
    """Weights within ±`limit`, as (count, genes)."""
    return (2 * rng.random((count, genes)) - 1) * limit


def one_point(rng: np.random.Generator, a: Array, b: Array) -> Array:
    """A child of each row of `a`, which gives its head, and of `b`, which gives its tail."""
    count, genes = a.shape
    cuts = rng.integers(1, max(genes, 2), (count, 1))
    return np.where(np.arange(genes) < cuts, a, b)


def add_noise(
    rng: np.random.Generator, weights: Floats, rate: float, scale: float, *, normal: bool
) -> Floats:
    """A copy of the weights, with `normal` or else Cauchy noise on each with probability `rate`."""
    chosen = rng.random(weights.shape) < rate
    draw = rng.standard_normal if normal else rng.standard_cauchy
    return weights + chosen * (scale * draw(weights.shape))


def add_noise_to_one(
    rng: np.random.Generator, weights: Floats, rate: float, scale: float, *, normal: bool
) -> Floats:
    """As `add_noise`, but just one weight of each genome may change."""
    count, genes = weights.shape
    chosen = np.arange(genes) == rng.integers(genes, size=(count, 1))
    noise = add_noise(rng, np.zeros((count, 1)), rate, scale, normal=normal)
    return np.where(chosen, weights + noise, weights)


def share_of(size: int, share: float) -> int:
    """That share of a population, but at least one and never all."""
    return min(max(round(size * share), 1), size - 1)


def rank_pairs(
    rng: np.random.Generator, breeders: int, children: int, groups: int = 1
) -> tuple[Ints, Ints]:
    """The two parents of each child, as ranks in two arrays of shape (children * groups).

    The breeders take turns, and each mates with one that ranks higher. The best has no better
    mate, and takes any breeder. Children come in pairs that share their parents, in swapped order.
    Several groups breed side by side: in parents and in children alike, place `p` belongs to the
    group `p % groups`.
    """
    own = np.arange((children + 1) // 2)[:, np.newaxis] % breeders
    mates_to_choose_from = np.where(own, own, breeders)
    pairs = np.empty((len(own), 2, groups), np.intp)
    pairs[:, 0] = own
    pairs[:, 1] = rng.random((len(own), groups)) * mates_to_choose_from
    pairs = pairs * groups + np.arange(groups)
    count = children * groups
    return pairs.ravel()[:count], pairs[:, ::-1].ravel()[:count]


def refill_pairs(
    rng: np.random.Generator, size: int, breeders: float, survivors: int, groups: int = 1
) -> tuple[Ints, Ints]:
    """The `rank_pairs` that bring each group from `survivors` back to `size`.

    The best share `breeders` of `size` breeds. A fork may have shrunk the population below its
    survivors, and there is then still one child.
    """
    count = min(share_of(size, breeders), survivors)
    return rank_pairs(rng, count, max(size - survivors, 1), groups)
