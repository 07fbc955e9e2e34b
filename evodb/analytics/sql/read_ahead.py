"""DuckDB pulls from a source on one thread at a time, so a source decompresses on its own."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from evodb.core.allocator import reuse_freed_blocks

Given = TypeVar("Given")
Made = TypeVar("Made")

_THREADS = min(os.cpu_count() or 1, 4)  # more would wait for the GIL


def read_ahead(read: Callable[[Given], Made], items: Iterable[Given]) -> Iterator[Made]:
    """`map(read, items)`, with a few items in the making on other threads."""
    reuse_freed_blocks()
    pool = ThreadPoolExecutor(_THREADS, "evodb-scan")
    pending: deque[Future[Made]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(read, item))
            if len(pending) > _THREADS + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
