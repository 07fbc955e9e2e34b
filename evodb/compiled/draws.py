"""Random numbers inside an episode. They are the same compiled and in plain Python."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from evodb import maths
from evodb.core.arrays import Ints

Item = TypeVar("Item")

# The constants of SplitMix64, by Steele, Lea and Flood 2014.
GOLDEN = 0x9E3779B97F4A7C15
ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_MOST_OPTIONS = 2**32
_MOST_EVENTS = 1_000_000  # each takes a draw of its own


def scrambled(count: int) -> int:
    """The top 50 bits of SplitMix64's output number `count`."""
    mixed = count * GOLDEN % 2**64
    for shift, factor in ROUNDS:
        mixed = (mixed ^ mixed >> shift) * factor % 2**64
    return (mixed ^ mixed >> 31) >> 14


class Draws(NamedTuple):
    """The `rng` of a simulator's `step` and `observe`. Each method gives one value.

    position (1): how far the episode has got in one long stream. It starts below 2**62.
    """

    position: Ints

    def random(self) -> float:
        """A float from 0 up to 1."""
        self.position[0] += 1
        return scrambled(int(self.position[0])) * 2.0**-50

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        """A float from `low` up to `high`."""
        return low + (high - low) * self.random()

    def integers(self, low: int, high: int | None = None) -> int:
        """An integer from `low` up to but without `high`. With one argument, from 0 up to that."""
        first, count = (0, low) if high is None else (low, high - low)
        if not 0 < count <= _MOST_OPTIONS:
            raise ValueError("rng.integers() needs from 1 to 2**32 values to choose from")
        return first + int(count * self.random())

    def choice(
        self, options: Sequence[Item] | int, *, p: Sequence[float] | None = None
    ) -> Item | int:
        """One of the options, or of range(options). `p` has their probabilities, if they differ."""
        count = options if isinstance(options, int | np.integer) else len(options)
        place = self.integers(count) if p is None else self._weighted(p, count)
        return place if isinstance(options, int | np.integer) else options[place]

    def _weighted(self, p: Sequence[float], count: int) -> int:
        if len(p) != count or min(p) < 0.0 or not abs(sum(p) - 1.0) < 1e-6:
            raise ValueError("rng.choice() needs a probability for each option, with a sum of 1")
        left, place = self.random(), 0
        for option, probability in enumerate(p):
            if left >= 0.0 and probability > 0.0:
                left, place = left - probability, option
        return place

    def binomial(self, n: int, p: float) -> int:
        """The number of successes in `n` tries. It takes a time in proportion to `n`."""
        if not (0 <= n <= _MOST_EVENTS and 0.0 <= p <= 1.0):
            raise ValueError(
                "rng.binomial() needs p from 0 to 1, and n from 0 to a million. "
                "For a larger n, round a normal number"
            )
        successes = 0
        for _ in range(n):
            successes += self.random() < p
        return successes

    def poisson(self, lam: float = 1.0) -> int:
        """A Poisson number with mean `lam`. It takes a time in proportion to `lam`."""
        if not 0.0 <= lam <= _MOST_EVENTS:
            raise ValueError(
                "rng.poisson() needs a mean from 0 to a million. "
                "For a larger mean, round a normal number"
            )
        arrivals, time = 0, self.exponential()
        while time < lam:
            arrivals, time = arrivals + 1, time + self.exponential()
        return arrivals

    def standard_normal(self) -> float:
        """A normal number with mean 0 and deviation 1, by Box and Muller's method."""
        radius = maths.sqrt(-2.0 * maths.log(1.0 - self.random()))
        return radius * maths.cos(2.0 * maths.pi * self.random())

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        """A normal number with mean `loc` and deviation `scale`."""
        return loc + scale * self.standard_normal()

    def exponential(self, scale: float = 1.0) -> float:
        """An exponential number with mean `scale`."""
        return -scale * maths.log(1.0 - self.random())
