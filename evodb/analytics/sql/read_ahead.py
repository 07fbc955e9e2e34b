"""DuckDB pulls from a source on one thread at a time, so a source decompresses on its own."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from evodb.core.allocator import reuse_freed_blocks
from evodb.processes.mapping import map_ahead, usable_cores

Given = TypeVar("Given")
Made = TypeVar("Made")

_THREADS = min(usable_cores(), 4)  # more would wait for the GIL


def read_ahead(read: Callable[[Given], Made], items: Iterable[Given]) -> Iterator[Made]:
    """`map(read, items)`, with a few items in the making on other threads."""
    reuse_freed_blocks()
    pool = ThreadPoolExecutor(_THREADS, "evodb-scan")
    try:
        yield from map_ahead(lambda item: pool.submit(read, item), items, _THREADS + 1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
