"""Applying a function to many items, on several cores if it takes long enough."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

from evodb.errors import EvodbError
from evodb.processes.pool import ProcessPool, WorkerDied

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_WORKERS = 2.0  # seconds of work; a worker takes about half a second to start
_MOST_WORKERS = 8  # each takes 100 MB, and nobody asked for them


def usable_cores() -> int:
    """The cores that this process may use, which a batch system often restricts."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_cores(
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[Result, None, None]:
    """The result of an importable function for each item, in order. Close it to end the workers.

    The first items are done in this process, and their time tells whether the rest need workers.
    """
    spent = 0.0
    for done, item in enumerate(items):
        left = len(items) - done
        workers = min(usable_cores(), left, _MOST_WORKERS)
        if done and workers > 1 and spent / done * left > _WORTH_WORKERS:
            yield from _map_in_workers(function, items[done:], workers)
            return
        start = time.thread_time()
        result = function(item)
        spent += time.thread_time() - start
        yield result


def map_ahead(
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """The result of each item, in order. At most `ahead` later ones are submitted meanwhile."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _map_in_workers(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    try:
        with ProcessPool(workers) as pool:
            yield from map_ahead(partial(pool.submit, function), items, 2 * workers)
    except WorkerDied as death:
        raise EvodbError(f"The command stopped, because {death}. It is safe to repeat.") from death
