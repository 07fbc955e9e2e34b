"""The figures for one group, with 95% intervals. A figure that the runs don't reach is infinite.

A plain bootstrap can't draw anything worse than the worst run that it has seen, so with few runs
its intervals are far too narrow. Those of the ERT and the IQM therefore weight the runs at random,
as the Bayesian bootstrap does, and add one made-up run that is extreme in the direction of the end
in question. For a success rate, that construction gives exactly Clopper and Pearson's interval.

| End | The made-up run, in a group of n runs |
|---|---|
| ERT, low | Is solved at no cost |
| ERT, high | Is unsolved at the longest run's cost, or 1 + 10/n times that if it was solved |
| IQM | Scores 4/n of the range beyond the lowest or the highest score, but not beyond a limit |

These sizes are our own choice. With exponential and log-normal costs and 5 to 20 runs, the ERT's
interval held the true value in 95% to 100% of simulations. Where a fifth of all runs get stuck, it
did so in 92% with 10 runs: no interval can allow for a kind of run that the sample lacks.

The same holds for an IQM, which failures move once they pass a quarter of all runs. Where 26% to
50% fail, its interval held the true value in 95% or more of simulations with 10 runs, but in as few
as 91% with 8 and 82% with 5. So small a sample often has no failure.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from evodb.analytics.compare.costs import Sample
from evodb.analytics.compare.results import TAIL, Interval
from evodb.analytics.compare.weights import (
    DRAWS,
    batches,
    block_edges,
    block_means,
    block_weights,
)
from evodb.core.arrays import Bools, Floats

_POINTS_AT_ONCE = 8  # of a curve, so that their draws stay in the CPU's cache
_FEWEST_SCORES = 5  # with fewer, the interval of an IQM misses too often
_FEWEST_FOR_A_LIMIT = 8
_HALF = 0.5 - 1e-9  # a product of fractions can miss one half by a rounding error


def success_interval(solved: int, unfinished: int, runs: int) -> Interval:
    """Clopper and Pearson's exact interval, which allows that unfinished runs go either way."""
    at_most = solved + unfinished
    low = special.betaincinv(solved, runs - solved + 1, TAIL) if solved else 0.0
    high = special.betaincinv(at_most + 1, runs - at_most, 1 - TAIL) if at_most < runs else 1.0
    return float(low), float(high)


class ErtDraws(NamedTuple):
    """Plausible values of a group's ERT, as (DRAWS), for the low and the high end of intervals."""

    lows: Floats
    highs: Floats

    def interval(self) -> Interval:
        """The interval of the ERT."""
        return interval_ends(self.lows, self.highs)

    def ratio_interval(self, other: "ErtDraws") -> Interval:
        """The interval of this ERT over the other."""
        # Two groups may have the same seed, so one's draws are reversed to make them independent.
        return interval_ends(self.lows / other.highs[::-1], self.highs / other.lows[::-1])


def draw_erts(sample: Sample, seed: int) -> ErtDraws | None:
    """None for a single run, or for runs without a solution.

    The made-up run is solved at no cost for the low end, and unsolved for the high end.
    """
    if len(sample) < 2 or not len(sample.solutions):
        return None
    longest = sample.costs[-1]
    if sample.solved[-1]:  # no budget was reached, and few runs show little of the tail
        longest *= 1 + 10 / len(sample)
    rng, lows, highs = np.random.default_rng(seed), [], []
    for draws in batches(len(sample) + 1):
        weights = rng.standard_exponential((len(sample) + 1, draws))
        made_up, real = weights[0], weights[1:]
        spent = np.einsum("r,rd->d", sample.costs, real)
        solutions = real[sample.solved].sum(axis=0)
        lows.append(spent / (solutions + made_up))
        highs.append((spent + made_up * longest) / solutions)
    return ErtDraws(np.concatenate(lows), np.concatenate(highs))


class SolutionCurve:
    """The Kaplan-Meier estimate of the probability of a solution within each cost.

    costs: each distinct cost of a run, in rising order.
    probabilities: the estimate at each of them.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        # Just before each run ends.
        self._at_risk: Floats = np.arange(len(sample), 0, -1).astype(np.float64)
        unsolved = np.cumprod(1 - sample.solved / self._at_risk)
        self._last_of_tie = np.append(np.diff(sample.costs) > 0, True)
        self.costs: Floats = sample.costs[self._last_of_tie]
        self.probabilities: Floats = 1 - unsolved[self._last_of_tie]

    @property
    def median(self) -> float:
        """The cost at which the curve first reaches one half."""
        return self._first_cost(self.probabilities >= _HALF)

    def median_interval(self) -> Interval | None:
        """The costs at which the curve's beta-product band holds one half.

        The share still unsolved is a product of one beta variable for each solution. Without
        censoring, this gives the exact interval between two order statistics.
        """
        sample, at_risk = self._sample, self._at_risk
        if len(sample) < 2 or not len(sample.solutions):
            return None
        # The first two moments of Beta(n, 1) are n / (n + 1) and n / (n + 2).
        mean = np.cumprod(np.where(sample.solved, at_risk / (at_risk + 1), 1.0), dtype=np.float64)
        square = np.cumprod(np.where(sample.solved, at_risk / (at_risk + 2), 1.0), dtype=np.float64)
        surely_past = _below_half(mean, square) >= 1 - TAIL
        # Just before each run ends, the band's other side allows that it is about to be solved.
        mean = np.append(1, mean[:-1]) * at_risk / (at_risk + 1)
        square = np.append(1, square[:-1]) * at_risk / (at_risk + 2)
        surely_short = _below_half(mean, square) <= TAIL
        low = float(sample.costs[surely_short].max(initial=0))
        return min(low, self.median), self._first_cost(surely_past[self._last_of_tie])

    @property
    def restricted_mean(self) -> float:
        """The mean cost, if no run cost more than the longest did."""
        unsolved = np.append(1.0, 1 - self.probabilities[:-1])
        return float((np.diff(self.costs, prepend=0.0) * unsolved).sum())

    def _first_cost(self, reached: Bools) -> float:
        return float(self.costs[reached.argmax()]) if reached.any() else math.inf


def interquartile_mean(scores: Floats) -> tuple[float, Interval | None]:
    """The mean of the middle half of the scores, as (runs), and its interval.

    A score of -inf is invalid. It ranks lowest, and makes -inf of any figure that it enters.
    """
    [middle], [low], [high] = interquartile_means(scores[np.newaxis])
    return float(middle), None if math.isnan(low) else (float(low), float(high))


def interquartile_means(scores: Floats) -> tuple[Floats, Floats, Floats]:
    """The same for each row of (points, runs): the means, and the low and the high ends or NaN."""
    scores, runs = np.sort(scores, axis=1), scores.shape[1]
    valid = np.isfinite(scores).sum(axis=1)
    low, high = np.full((2, len(scores)), np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        middle = scores[:, runs // 4 : runs - runs // 4].mean(axis=1)
        lowest = np.where(np.isfinite(scores), scores, np.inf).min(axis=1)
        # Equal scores give no scale, and make the IQM certain only if no quarter can be missing.
        known = (valid >= _FEWEST_SCORES) & ((lowest < scores[:, -1]) | (0.75**valid <= TAIL))
        if known.any():
            low[known], high[known] = _interval_of_means(scores[known], lowest[known])
    return middle, np.minimum(low, middle), np.maximum(high, middle)


def _interval_of_means(scores: Floats, lowest: Floats) -> tuple[Floats, Floats]:
    """The ends for each row of sorted scores. `lowest` is each row's lowest valid one."""
    runs, highest = scores.shape[1], scores[:, -1]
    reach = (highest - lowest) * 4 / runs  # how far the made-up run lies beyond the real ones
    below, above = lowest - reach, highest + reach
    if runs >= _FEWEST_FOR_A_LIMIT:
        # Two things are taken as limits: 0 if all scores have one sign, and an end that runs share.
        below = np.where(lowest >= 0, np.maximum(below, 0), below)
        above = np.where(highest <= 0, np.minimum(above, 0), above)
        below = np.where((scores == lowest[:, np.newaxis]).sum(axis=1) > 1, lowest, below)
        above = np.where(scores[:, -2] == highest, highest, above)
    with_low = block_means(np.sort(np.column_stack([scores, below]), axis=1))
    with_high = block_means(np.column_stack([scores, above]))
    shares = _middle_shares(runs + 1)
    low, high = np.empty((2, len(scores)))
    for start in range(0, len(scores), _POINTS_AT_ONCE):
        rows = slice(start, start + _POINTS_AT_ONCE)
        means = _weighted_means(with_low[rows], shares), _weighted_means(with_high[rows], shares)
        low[rows], high[rows] = _order_statistics(*means)
    return low, high


@lru_cache(maxsize=4)  # most groups of a comparison have the same size
def _middle_shares(runs: int) -> Floats:
    """How much of the middle half each block of the sorted runs fills, as (blocks, DRAWS)."""
    blocks = len(block_edges(runs)) - 1
    rng, shares, done = np.random.default_rng(0), np.empty((blocks, DRAWS)), 0
    for draws in batches(blocks):
        weights = block_weights(runs, draws, rng)
        edges = np.clip(weights.cumsum(axis=0) / weights.sum(axis=0), 0.25, 0.75)
        shares[:, done : done + draws] = 2 * np.diff(edges, axis=0, prepend=0.25)
        done += draws
    return shares


def _weighted_means(scores: Floats, shares: Floats) -> Floats:
    """As (points, draws), from scores as (points, blocks) and shares as (blocks, draws)."""
    valid = np.isfinite(scores)
    means = np.where(valid, scores, 0) @ shares
    return means if valid.all() else np.where(~valid @ shares > 0, -np.inf, means)


def _below_half(mean: Floats, square: Floats) -> Floats:
    """The probability that a beta variable with these first two moments is below one half."""
    with np.errstate(invalid="ignore"):  # before the first solution, it is surely 1
        size = (mean - square) / (square - mean**2)
    below = special.betainc(mean * size, (1 - mean) * size, 0.5)
    return np.asarray(np.nan_to_num(below), np.float64)


def interval_ends(lows: Floats, highs: Floats) -> Interval:
    """The interval from plausible values, as (DRAWS), for its low and for its high end."""
    low, high = _order_statistics(lows, highs)
    return float(low), float(high)


def _order_statistics(lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """Along the last axis. Interpolating would turn an infinite end into NaN."""
    tail = int(DRAWS * TAIL)
    return np.partition(lows, tail - 1)[..., tail - 1], np.partition(highs, -tail)[..., -tail]
