"""Telling which recorded solution an elite is. pyribs' archives give their elites no ids."""

from functools import lru_cache
from hashlib import shake_128
from typing import Any

import numpy as np

from evodb.core.arrays import ID, Array, Ints

_SPARE = 50_000  # solutions kept beyond the archive's size, so that sorting them out is rare


class EliteIds:
    """The ids of an archive's elites and of the latest solutions, by a hash of each solution.

    `saved` is what `to_state` gave, if the archive was restored.
    """

    def __init__(self, archive: Any, saved: tuple[Array, Ints] | None = None) -> None:
        self._archive = archive
        self._ids: dict[int, int] = {}
        # Hashes with their ids. Most are never asked for, and so never go into the dict.
        self._waiting: list[tuple[Array, Ints]] = [saved] if saved else []
        self._count = 0

    def add(self, solutions: Any, ids: Ints) -> None:
        """Note new solutions, before the archive is given them."""
        if self._count > 2 * len(self._archive) + _SPARE:
            self.to_state()
        self._waiting.append((self._hashes(solutions), ids))
        self._count += len(ids)

    def find(self, solutions: Any) -> list[int]:
        """The id of each, or 0 for one that wasn't recorded."""
        for hashes, ids in self._waiting:
            for key, number in zip(hashes.tolist(), ids.tolist(), strict=True):
                self._ids.setdefault(key, number)  # of equal solutions, an archive keeps the first
        self._waiting = []
        return [self._ids.get(key, 0) for key in self._hashes(solutions).tolist()]

    def to_state(self) -> tuple[Array, Ints]:
        """Forget all but the elites, and return their hashes and ids."""
        known = np.array(list(self._ids), np.uint64), np.array(list(self._ids.values()), ID)
        hashes, ids = map(np.concatenate, zip(known, *self._waiting, strict=True))
        elite = np.isin(hashes, self._hashes(self._archive.data("solution")))
        self._ids, self._waiting = {}, [(hashes[elite], ids[elite])]
        self._count = int(elite.sum())
        return self._waiting[0]

    def _hashes(self, solutions: Any) -> Array:
        """64 bits for each solution as the archive would hold it, the same in every process."""
        held = np.asarray(solutions, self._archive.dtypes["solution"])
        if held.dtype.kind not in "biuf" or not len(held):
            digests = (shake_128(repr(each).encode()).digest(8) for each in held.tolist())
            return np.frombuffer(b"".join(digests), np.uint64)
        bits = np.ascontiguousarray(held, np.float64).reshape(len(held), -1).view(np.uint64)
        mixed = bits >> np.uint64(32)  # round numbers differ only in their high bits
        mixed ^= bits
        hashes: Array = mixed @ _multipliers(bits.shape[1])
        return hashes


@lru_cache(maxsize=4)
def _multipliers(count: int) -> Array:
    """Odd numbers that look random, and are the same in every release of numpy."""
    return np.frombuffer(shake_128(b"evodb").digest(8 * count), np.uint64) | np.uint64(1)
