"""The probability of improvement, with its interval: that a run of one group beats one of another.

The runs are weighted at random, within each group and task, as in `estimates`. Half of a made-up
run loses always for the low end and wins always for the high end, so that a few runs which all
won don't pass for certainty. In simulations with 5 to 30 runs and 1 to 6 tasks, the intervals held
the true value 94% to 99.5% of the time.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from evodb.analytics.compare.estimates import interval_ends
from evodb.analytics.compare.results import Interval
from evodb.analytics.compare.weights import (
    DRAWS,
    MOST_SINGLE_RUNS,
    batches,
    block_edges,
    block_weights,
)
from evodb.core.arrays import Array, Floats

_MADE_UP_WEIGHT = 0.5
_RANKING_WEIGHTS_AT_ONCE = 3_000_000


def probability_higher(a: Floats, b: Floats) -> float:
    """The probability that a score of `a` is above one of `b`. Ties count half."""
    below, up_to = _places(a, np.sort(b))
    return float((below + up_to).sum() / (2 * len(a) * len(b)))


def pair_interval(a: Floats, b: Floats) -> Interval:
    """The interval of `probability_higher`."""
    ours, theirs, totals, made_up = _pair_weights(len(a), len(b))
    if max(len(a), len(b)) <= MOST_SINGLE_RUNS:
        wins = _weighted_wins(np.sort(a), ours, np.sort(b), totals)
    else:
        beaten = _wins_of_blocks(np.sort(a), np.sort(b)) @ theirs
        wins = np.einsum("bd,bd->d", ours, beaten, dtype=np.float64)
    wins = np.minimum(wins, 1)
    return interval_ends(wins * (1 - made_up), wins * (1 - made_up) + made_up)


def mean_probabilities(tasks: Sequence[Sequence[Floats]]) -> list[tuple[float, Interval]]:
    """For each method, its mean probability over the tasks and the other methods, and an interval.

    `tasks` has, for each task, the scores of each method's runs. The methods come in one order.
    """
    rng, count = np.random.default_rng(0), len(tasks[0])
    means, lows, highs = np.zeros(count), np.zeros((count, DRAWS)), np.zeros((count, DRAWS))
    for methods in tasks:
        even = _against_the_others(methods, [np.full((len(m), 1), 1 / len(m)) for m in methods])
        wins = _drawn_wins(methods, rng)
        # The tasks share one made-up run, since their errors average out.
        made_up = np.array([_made_up(len(each), rng, 1 / len(tasks)) for each in methods])
        means += even[:, 0] / len(tasks)
        lows += wins * (1 - made_up) / len(tasks)
        highs += (wins * (1 - made_up) + made_up) / len(tasks)
    return list(zip(means.tolist(), map(interval_ends, lows, highs), strict=True))


def _drawn_wins(methods: Sequence[Floats], rng: np.random.Generator) -> Floats:
    """`_against_the_others` under random weights, as (methods, DRAWS)."""
    wins = []
    for draws in batches(sum(map(len, methods)), _RANKING_WEIGHTS_AT_ONCE):
        weights = [_as_shares(rng.standard_exponential((len(each), draws))) for each in methods]
        wins.append(_against_the_others(methods, weights))
    return np.concatenate(wins, axis=1)


def _against_the_others(methods: Sequence[Floats], weights: Sequence[Array]) -> Floats:
    """Each method's mean probability against the others, as (methods, draws)."""
    pooled = np.concatenate(methods)
    order = np.argsort(pooled, kind="stable")
    totals = _running_totals(np.concatenate(weights)[order])
    pairs = zip(methods, weights, strict=True)
    wins = np.array([_weighted_wins(own, each, pooled[order], totals) for own, each in pairs])
    return np.clip((wins - 0.5) / (len(methods) - 1), 0, 1)  # against itself, one wins half


def _weighted_wins(own: Floats, weights: Array, others: Floats, totals: Array) -> Floats:
    """As (draws). `others` are sorted, and `totals` are the running totals of their weights."""
    below, up_to = _places(own, others)
    beaten = totals[below] + totals[up_to]
    return np.asarray(np.einsum("rd,rd->d", weights, beaten), np.float64) / 2


def _wins_of_blocks(own: Floats, others: Floats) -> Array:
    """`probability_higher` for each two blocks of these sorted scores, as (own, others)."""
    places, edges = np.column_stack(_places(own, others)), block_edges(len(others))
    starts, sizes = edges[:-1], np.diff(edges)
    wins = [
        np.clip(places[start:stop].reshape(-1, 1) - starts, 0, sizes).mean(axis=0) / sizes
        for start, stop in pairwise(block_edges(len(own)))
    ]
    return np.array(wins, np.float32)


def _places(own: Floats, others: Floats) -> tuple[Array, Array]:
    return others.searchsorted(own, "left"), others.searchsorted(own, "right")


@lru_cache(maxsize=4)  # most pairs of a comparison have the same sizes
def _pair_weights(a: int, b: int) -> tuple[Array, Array, Array, Floats]:
    """For groups of these sizes: the weights of each, the second's totals, and the made-up run."""
    rng = np.random.default_rng(0)
    ours = _as_shares(block_weights(a, DRAWS, rng)).astype(np.float32)
    theirs = _as_shares(block_weights(b, DRAWS, rng))
    totals = _running_totals(theirs).astype(np.float32)
    return ours, theirs.astype(np.float32), totals, _made_up(min(a, b), rng)


def _as_shares(weights: Floats) -> Floats:
    weights /= weights.sum(axis=0)
    return weights


def _running_totals(weights: Array) -> Array:
    totals = np.zeros((len(weights) + 1, weights.shape[1]))
    np.cumsum(weights, axis=0, out=totals[1:])
    return totals


def _made_up(runs: int, rng: np.random.Generator, part: float = 1.0) -> Floats:
    """The made-up run's share of all the weight, as (DRAWS)."""
    return rng.beta(part * _MADE_UP_WEIGHT, runs, DRAWS)
