"""Reading a little of very many runs, in few transactions and without keeping it all."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from evodb.store.database import Database
from evodb.store.log import RunLog

_RUNS_AT_ONCE = 50
_Found = TypeVar("_Found")


def read_each(
    database: Database, runs: Sequence[int], read: Callable[[Database, int], _Found]
) -> Iterator[_Found]:
    """What `read` returns for each run. A transaction for each would cost more than its query."""
    for start in range(0, len(runs), _RUNS_AT_ONCE):
        with database.reading():
            found = [read(database, run) for run in runs[start : start + _RUNS_AT_ONCE]]
        yield from found


def logs_of(database: Database, runs: Sequence[int]) -> Iterator[RunLog]:
    """The logs of these runs. Each is opened when it is reached, and none is kept."""
    return read_each(database, runs, _with_notes)


def _with_notes(database: Database, run: int) -> RunLog:
    log = RunLog(database, run)
    _ = log.notes  # read now, within the transaction
    return log
