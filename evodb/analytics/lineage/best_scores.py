"""The best score of each of some individuals, where trials may be cut short."""

import numpy as np

from evodb.core.arrays import Bools, Floats, Ints
from evodb.core.rows import Table, horizons_in

_UNSEEN, _WHOLE = 0, np.iinfo(np.int64).max


class BestScores:
    """The best valid score of each id, among its scores from the longest episodes.

    Where rewards are costs, a shorter episode would look better.
    """

    def __init__(self, ids: Ints) -> None:
        self._ids, self._order = np.unique(ids, return_inverse=True)
        self._best = np.full(len(self._ids), -np.inf)
        self._length = np.full(len(self._ids), _UNSEEN, np.int64)

    def within_range(self, ids: Ints) -> Bools:
        """Which of these ids lie between the lowest and the highest chosen one."""
        inside: Bools = (ids >= self._ids[0]) & (ids <= self._ids[-1])
        return inside

    def add(self, ids: Ints, scores: Floats, horizons: Ints) -> None:
        """Take in a score and its horizon for each id. Other ids than the chosen are ignored."""
        near = np.flatnonzero(self.within_range(ids))
        places = self._ids.searchsorted(ids[near])
        wanted = self._ids[places] == ids[near]
        places, rows = places[wanted], near[wanted]
        lengths = np.where(horizons[rows] == 0, _WHOLE, horizons[rows].astype(np.int64))
        self._best[places[lengths > self._length[places]]] = -np.inf
        np.maximum.at(self._length, places, lengths)
        counted = (lengths == self._length[places]) & np.isfinite(scores[rows])
        np.maximum.at(self._best, places[counted], scores[rows[counted]])

    def add_trials(self, trials: Table, by: str = "blueprint") -> None:
        """Take in those trials that are no tests, under their ids in the column `by`."""
        training = ~trials["test"]
        self.add(trials[by][training], trials["fitness"][training], horizons_in(trials)[training])

    def scores(self) -> Floats:
        """The best score of each chosen id, in their order, with -inf for none."""
        return self._best[self._order]

    def horizons(self) -> Ints:
        """The step at which the episodes of each best score were cut, or 0."""
        return np.where(self._length == _WHOLE, 0, self._length)[self._order]

    def seen(self) -> Bools:
        """Whether each chosen id has had any score, even an invalid one."""
        return np.not_equal(self._length, _UNSEEN)[self._order]
