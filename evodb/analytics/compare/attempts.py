"""What a solution would cost with a restart time, worked out from runs that had none.

An attempt lasts from a run's start, or from a restart, to a solution or the next restart. The loop
restarts before the first generation that would begin `algo.restart` evaluations or more into an
attempt, or sooner if the algorithm is stuck. Attempts repeat until one solves, so the expected
cost is an attempt's mean cost over its probability of a solution.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from evodb.analytics.compare.costs import expected_running_time
from evodb.core.arrays import Floats, Ints

MIN_SOLVED = 5
"""A restart time must leave this many solutions before it. With fewer, luck would choose it."""
MIN_RUNS = 2 * MIN_SOLVED
_FOLDS = 10


class Attempt(NamedTuple):
    """One attempt of a recorded run.

    ends: the attempt's evaluations at the end of each generation, or at its solution.
    ending: a solution, the algorithm's own restart, or the end of the record.
    """

    ends: Ints
    ending: Literal["solved", "stuck", "censored"]

    @property
    def starts(self) -> Ints:
        """The attempt's evaluations at the start of each generation."""
        return np.append(0, self.ends[:-1])


class RestartModel:
    """An attempt's mean cost and probability of a solution, for every restart time.

    They are Aalen and Johansen's estimates, in which solving and getting stuck compete.
    """

    def __init__(self, attempts: Sequence[Attempt]) -> None:
        starts = np.concatenate([attempt.starts for attempt in attempts])
        lengths = np.concatenate([attempt.ends for attempt in attempts]) - starts
        self._starts, where = np.unique(starts, return_inverse=True)
        # A censored attempt would have been seen to begin a generation anywhere before its end.
        last_seen = [
            each.ends[-1] - 1 if each.ending == "censored" else each.starts[-1] for each in attempts
        ]
        at_risk = len(attempts) - np.searchsorted(np.sort(last_seen), self._starts)
        self._solved = self._count_endings(attempts, "solved")
        ended = self._solved + self._count_endings(attempts, "stuck")
        still_going = np.append(1, np.cumprod(1 - ended / at_risk)[:-1])
        self._probabilities: Floats = np.cumsum(still_going * self._solved / at_risk)
        self._costs = np.cumsum(still_going * np.bincount(where, lengths) / at_risk)

    def at(self, restart: int) -> tuple[float, float]:
        """The mean cost and the probability. A restart of 0 lets attempts last as any did."""
        index = np.searchsorted(self._starts, restart) - 1 if restart else -1
        return float(self._costs[index]), float(self._probabilities[index])

    def ert(self, restart: int) -> float:
        """The expected evaluations up to a solution, with this restart time."""
        return expected_running_time(*self.at(restart))

    def best(self) -> int:
        """The restart time with the lowest expected cost, or 0 if that cuts no attempt short."""
        allowed = np.flatnonzero(self._solved.cumsum() >= MIN_SOLVED)
        if not len(allowed):
            return 0
        after = allowed[np.argmin(self._costs[allowed] / self._probabilities[allowed])] + 1
        return int(self._starts[after]) if after < len(self._starts) else 0

    def _count_endings(self, attempts: Sequence[Attempt], ending: str) -> Ints:
        """How many attempts ended that way in the generation that began at each start."""
        last_starts = [each.starts[-1] for each in attempts if each.ending == ending]
        return np.bincount(np.searchsorted(self._starts, last_starts), minlength=len(self._starts))


def held_out_gain(runs: Sequence[Sequence[Attempt]]) -> float:
    """How many times cheaper restarts are on runs that had no say in choosing their time.

    It is set against what the runs really spent. The model would let censored attempts go on,
    and so credit the restart time with what the budget had saved already.
    """
    without, with_restart = np.zeros(2), np.zeros(2)  # each is (cost, solutions)
    for fold in range(_FOLDS):
        others = (run for number, run in enumerate(runs) if number % _FOLDS != fold)
        restart = RestartModel(list(chain.from_iterable(others))).best()
        held_out = list(chain.from_iterable(runs[fold::_FOLDS]))
        recorded = np.sum([(each.ends[-1], each.ending == "solved") for each in held_out], axis=0)
        without += recorded
        if restart:
            with_restart += len(held_out) * np.array(RestartModel(held_out).at(restart))
        else:
            with_restart += recorded
    return expected_running_time(*without) / expected_running_time(*with_restart)
