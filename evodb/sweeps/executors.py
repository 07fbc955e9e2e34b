"""Where a sweep's slices run: in local processes, or on a Dask cluster."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import NamedTuple

from evodb.errors import BadInput, EvodbError
from evodb.processes.pool import ProcessPool, WorkerDied
from evodb.sweeps.worker import SliceJob, SliceResult, run_slice, run_slice_alone

_CONNECT_SECONDS = 10
_CLOSE_SECONDS = 0.5


class SliceExecutor(NamedTuple):
    """`size` counts the slices that can run at once, and `death` is a lost worker's error."""

    submit: Callable[[SliceJob], Future[SliceResult]]
    size: Callable[[], int]
    death: type[Exception]


def local_executor(pool: ProcessPool) -> SliceExecutor:
    """Run slices in the processes of a pool."""
    return SliceExecutor(partial(pool.submit, run_slice_alone), lambda: pool.size, WorkerDied)


@contextmanager
def dask_executor(address: str, most: int | None) -> Iterator[SliceExecutor]:
    """Run slices on a cluster, whose workers may come and go. At most `most` are counted on."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise BadInput(
            '--scheduler needs Dask: pip install ".[dask]" in evodb\'s folder.'
        ) from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False, name="evodb")
    except (OSError, ValueError) as error:
        raise BadInput(f"Can't reach a Dask scheduler at {address!r}: {error}.") from error
    executor = client.get_executor(pure=False)

    @lru_cache(maxsize=1)
    def threads(_second: int) -> int:
        available: int = sum(client.nthreads().values())
        return min(available, most or available)

    def size() -> int:
        if client.status == "running":
            with suppress(OSError):
                return threads(int(time.monotonic()))
        raise EvodbError(
            f"Lost the Dask scheduler at {address}. What was committed is kept: run the sweep "
            "again to carry on."
        )

    try:
        yield SliceExecutor(partial(executor.submit, run_slice), size, KilledWorker)
    finally:
        with suppress(TimeoutError):
            client.close(timeout=_CLOSE_SECONDS)
