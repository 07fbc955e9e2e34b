import os
import signal
from concurrent.futures import Future
from pathlib import Path

import psutil
import pytest

from evodb.errors import EvodbError
from evodb.processes.mapping import map_ahead, map_on_cores

SELF = ["/proc/self"] * 6
linux_only = pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs /proc")


@linux_only
def test_quick_work_starts_no_process():
    assert set(map_on_cores(os.readlink, SELF)) == {str(os.getpid())}


@linux_only
def test_workers_take_all_but_the_first_item_and_end_when_the_results_are_closed(eager_workers):
    results = map_on_cores(os.readlink, SELF)
    assert int(next(results)) == os.getpid()
    worker = int(next(results))
    assert psutil.Process(worker).ppid() == os.getpid()
    results.close()
    assert not psutil.pid_exists(worker)


def test_results_keep_their_order_and_an_error_comes_in_its_turn(eager_workers):
    results = map_on_cores(int, [*"0123456789", "ten", "11"])
    assert [next(results) for _ in range(10)] == list(range(10))
    with pytest.raises(ValueError, match="ten"):
        next(results)


def test_a_killed_worker_is_named_as_the_cause(eager_workers):
    with pytest.raises(EvodbError, match="stopped, because its worker process was killed"):
        list(map_on_cores(signal.raise_signal, [signal.SIGCONT, *[signal.SIGKILL] * 2]))


def test_only_a_few_items_are_submitted_ahead():
    submitted = []

    def submit(item):
        submitted.append(item)
        future = Future()
        future.set_result(item)
        return future

    seen = [(result, len(submitted)) for result in map_ahead(submit, range(5), 2)]
    assert seen == [(0, 3), (1, 4), (2, 5), (3, 5), (4, 5)]
