"""A process beside the TUI, for work that is heavy or that may have to be stopped.

It gives way to live runs, never writes to the terminal, and returns all its memory when it ends.
"""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cache
from typing import TypeVar

from evodb.processes.pool import ProcessPool
from evodb.processes.streams import STDERR, STDOUT, discard

_Result = TypeVar("_Result")
_NICENESS = 5


class WorkerProcess:
    """It starts with the first work, and again with the first after an `end`."""

    def __init__(self) -> None:
        self._pool: ProcessPool | None = None
        self._resources = ExitStack()

    def submit(self, work: Callable[[], _Result]) -> Future[_Result]:
        """`work` must be an importable function, or a `partial` of one. Calls keep their order."""
        if self._pool is None:
            folder = tempfile.TemporaryDirectory(prefix="evodb-", ignore_cleanup_errors=True)
            self._folder = self._resources.enter_context(folder)
            self._pool = self._resources.enter_context(ProcessPool(1))
        return self._pool.submit(_perform, self._folder, work)

    def end(self) -> None:
        """Kill the process, whatever it is doing, and remove its temporary files."""
        self._pool = None
        self._resources.close()


def _perform(folder: str, work: Callable[[], _Result]) -> _Result:
    _set_up_once(folder)
    return work()


@cache
def _set_up_once(folder: str) -> None:
    tempfile.tempdir = folder
    os.nice(_NICENESS)
    discard(STDOUT)
    discard(STDERR)
