"""Dividing runs into batches of about equal work, for `check` and `merge`."""

from collections.abc import Sequence
from contextlib import suppress

from evodb.errors import Damaged
from evodb.store.database import Database

BATCH_BYTES = 8 << 20
_MOST_RUNS = 200
_ROW_BYTES = 50  # about the most that a row takes without its lists
_SIZE = f"SELECT total(length(lists) + {_ROW_BYTES} * (last - first + 1)) FROM events WHERE run = ?"


def size_of(database: Database, run: int) -> float:
    """About how many bytes the run's events take, or 0 if the file is too damaged to tell."""
    with suppress(Damaged):
        return float(database.rows(_SIZE, [run])[0][0])
    return 0.0


def batches_of(database: Database, runs: Sequence[int]) -> list[list[int]]:
    """The runs in order, in lists that each end when they reach `BATCH_BYTES`."""
    batches: list[list[int]] = []
    size = 0.0
    for run in runs:
        if not batches or size >= BATCH_BYTES or len(batches[-1]) == _MOST_RUNS:
            batches.append([])
            size = 0.0
        batches[-1].append(run)
        size += size_of(database, run)
    return batches
