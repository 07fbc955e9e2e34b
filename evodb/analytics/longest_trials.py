"""Each generation's figures from its longest trials, for a run that cuts episodes short.

The stored summaries mix all lengths. Where rewards are costs, a shorter episode looks better.
"""

import zlib
from typing import NamedTuple

import numpy as np

from evodb.core.arrays import Bools, Floats, Ints
from evodb.core.rows import Table, horizons_in
from evodb.store.log import RunLog

_WHOLE = np.iinfo(np.int32).max


class LongestTrials(NamedTuple):
    """By generation, of its longest training trials. A figure is NaN if none has a valid value.

    ends: the run's evaluations at the generation's end.
    whole: whether these trials had whole episodes.
    """

    ends: Ints
    whole: Bools
    best: Floats
    mean: Floats


def longest_trials(log: RunLog, column: str = "fitness") -> LongestTrials | None:
    """The figures of this column of the trials, or None if the run cut no trial short."""
    # The column's checksum shows without a scan that the run lacks it, or has only zeros in it.
    checksum = log.summary.state.checksums.get("trials.horizon")
    if checksum is None or checksum == zlib.crc32(np.zeros(log.totals["trials"], np.int32).data):
        return None
    generations, lengths, values = _trials_of(log, column)
    if np.isin(lengths, [0, _WHOLE]).all():
        return None
    size = log.run.generations
    longest, best = np.zeros(size, np.int32), np.full(size, np.nan)
    np.maximum.at(longest, generations, lengths)
    ends = np.bincount(generations, minlength=size).cumsum()
    counted = (lengths > 0) & (lengths == longest[generations]) & np.isfinite(values)
    generations, values = generations[counted], values[counted]
    np.fmax.at(best, generations, values)
    with np.errstate(invalid="ignore"):
        mean = np.bincount(generations, values, size) / np.bincount(generations, minlength=size)
    return LongestTrials(ends, longest == _WHOLE, best, mean)


def _trials_of(log: RunLog, column: str) -> tuple[Ints, Ints, Floats]:
    """Each trial's generation, length and value. A test has the length 0."""
    names, parts = ["generation", "test", "steps", "horizon", column], []
    for rows in log.with_columns(names).scan("trials"):
        columns = {"horizon": horizons_in(rows.table), column: np.full(len(rows.table), np.nan)}
        parts.append(Table(columns | rows.table.columns))
    trials = Table.join(parts)
    generations, horizons = trials["generation"], trials["horizon"]
    # A learner's episode always has a horizon, and is the only such trial of its generation.
    alone = np.bincount(generations, horizons > 0)[generations] == 1
    whole = (horizons == 0) | (alone & (trials["steps"] < horizons))
    lengths = np.where(trials["test"], 0, np.where(whole, _WHOLE, horizons))
    return generations, lengths, trials[column]
