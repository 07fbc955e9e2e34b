"""The CPU time that a run is charged: its own work, without compiling and importing."""

import importlib
import resource
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _ThreadClock(threading.local):
    def __init__(self) -> None:
        self.offset = 0.0
        self.marks: list[float] = []


_clock = _ThreadClock()


def working_seconds() -> float:
    """The CPU seconds charged to this thread. Only differences have a meaning."""
    return time.thread_time() + _clock.offset


def charge(seconds: float) -> None:
    """Add the CPU time that another thread has spent for this one."""
    _clock.offset += seconds


def begin_uncharged() -> None:
    """Start a stretch of work that `end_uncharged` takes off the clock. Stretches may nest."""
    _clock.marks.append(working_seconds())


def end_uncharged() -> None:
    """Set the clock back to what it read at the latest `begin_uncharged`."""
    if _clock.marks:
        _clock.offset = _clock.marks.pop() - time.thread_time()


@contextmanager
def charging_delegated_work() -> Iterator[None]:
    """Also charge the work that the block hands to threads, or to processes that end in it."""
    before = _delegated_seconds()
    try:
        yield
    finally:
        _clock.offset += max(_delegated_seconds() - before, 0.0)


def _delegated_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = children.ru_utime + children.ru_stime
    # Beside a run that is itself in a thread, the other threads are probably other runs.
    if threading.current_thread() is threading.main_thread():
        seconds += time.process_time() - time.thread_time()
    return seconds


# Python has no event for the end of an import, but it holds this lock for exactly that long.
_import_system: Any = importlib.import_module("importlib._bootstrap")


class _UnchargedImport(_import_system._ModuleLockManager):  # type: ignore[misc]
    def __enter__(self) -> None:
        super().__enter__()
        begin_uncharged()

    def __exit__(self, *error: object) -> None:
        end_uncharged()
        super().__exit__(*error)


_import_system._ModuleLockManager = _UnchargedImport
