"""The step size and the shape of a search, as in MA-ES (Beyer and Sendhoff 2017).

It does what CMA-ES does without decomposing a matrix, so it needs no BLAS and gives the same
bits on any CPU.
"""

import math
from typing import NamedTuple

import numpy as np

from evodb.algorithms.parts.strategy import ranks_of, weighted_sum
from evodb.core.arrays import Floats

MOST_WEIGHTS_FOR_MATRIX = 100
"""With more, learning the matrix takes longer than it saves, and only the step size adapts."""


class Distribution(NamedTuple):
    """Offsets are `sigma * matrix @ z`. `path` (weights) averages the recent steps in z.

    `matrix` is (weights, weights), or empty for the identity.
    """

    sigma: float
    path: Floats
    matrix: Floats

    @classmethod
    def starting(cls, sigma: float, size: int) -> "Distribution":
        """Round, with this deviation for each of `size` weights."""
        return cls(sigma, np.zeros(size), np.eye(size if size <= MOST_WEIGHTS_FOR_MATRIX else 0))

    def offsets(self, normal: Floats) -> Floats:
        """The offsets from the centre for (samples, weights) of standard normal numbers."""
        shaped = _times(self.matrix, normal) if self.matrix.size else normal
        return self.sigma * shaped

    def adapted(self, normal: Floats, shares: Floats) -> "Distribution":
        """After a step in which the mirrored samples `normal` had these `shares` (samples)."""
        count, size = normal.shape
        squares = float(np.square(shares).sum())
        effective = 1 / squares  # how many samples the step really averages
        # Mirrored samples cancel, so a step without selection is shorter than `squares` says.
        unselected = squares - (1 - squares) / (count - 1)
        if unselected < 1e-12:  # all are equally fit, so look further afield
            return self._replace(sigma=self.sigma * 1.3)
        rate = (effective + 2) / (size + effective + 5)
        gain = math.sqrt(rate * (2 - rate) / unselected)
        path = (1 - rate) * self.path + gain * weighted_sum(shares, normal)

        # A path that is longer than chance would make it calls for longer steps.
        excess = float(np.square(path).sum()) / size - 1
        sigma = self.sigma * (1 + min(rate / 2 * excess, 1.0))
        if not self.matrix.size:
            return Distribution(sigma, path, self.matrix)

        path_rate = 2 / ((size + 1.3) * (size + 1.3) + effective)
        sample_rate = 2 * (effective - 2 + squares) / ((size + 2) ** 2 + effective)
        sample_rate = min(sample_rate, 1 - path_rate)
        directions = np.vstack([path, normal])
        rates = np.append(path_rate, sample_rate * shares) / 2
        shaped = _times(self.matrix, directions) * rates[:, np.newaxis]
        growth = (shaped[:, :, np.newaxis] * directions[:, np.newaxis, :]).sum(axis=0)
        return Distribution(sigma, path, (1 - rates.sum()) * self.matrix + growth)


def recombination_shares(fitness: Floats, dropped: float = 0.5) -> Floats:
    """Each sample's share in the step, summing to 1. The best has far the most.

    The share `dropped` of the samples, which are the worst, get none.
    """
    ranks = np.arange(1, len(fitness) + 1)
    by_rank = np.square(np.maximum(ranks - int(dropped * len(fitness)), 0))
    shares = np.empty(len(fitness))
    shares[np.argsort(fitness, kind="stable")] = by_rank / by_rank.sum()
    ties = (2 * ranks_of(fitness)).astype(np.int64)
    equalised: Floats = np.bincount(ties, shares)[ties] / np.bincount(ties)[ties]
    return equalised


def _times(matrix: Floats, rows: Floats) -> Floats:
    product: Floats = (matrix * rows[:, np.newaxis, :]).sum(axis=2)
    return product
