"""Reading a little of very many runs, in few transactions and without keeping it all."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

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


class LazyLogs(Sequence[RunLog]):
    """The logs of these runs. Each is opened when it is reached, and none is kept."""

    def __init__(self, database: Database, runs: Sequence[int]) -> None:
        self._database, self._runs = database, runs

    def __len__(self) -> int:
        return len(self._runs)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return LazyLogs(self._database, self._runs[place])
        return RunLog(self._database, self._runs[place])

    def __iter__(self) -> Iterator[RunLog]:
        return read_each(self._database, self._runs, _with_notes)


def _with_notes(database: Database, run: int) -> RunLog:
    log = RunLog(database, run)
    _ = log.notes  # read now, within the transaction
    return log
