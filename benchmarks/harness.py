"""What the benchmarks share: timing, scratch databases, and reporting against a target."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evodb import Run


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


@contextmanager
def scratch_db() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="evodb-benchmark-") as folder:
        yield Path(folder, "evodb.sqlite")


@contextmanager
def on_one_core() -> Iterator[None]:
    """Keep this thread, and any that it starts, on one core. Only Linux can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def best_seconds(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The shortest of several timings, which is the one least disturbed by the machine."""
    timings = []
    for _ in range(repeats):
        start = clock()
        work()
        timings.append(clock() - start)
    return min(timings)


# A child's peak memory starts from its parent's, so a small process stands in between.
_METER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)
sys.exit(bool(status))
"""


def measure_process(*arguments: object, env: dict[str, str] | None = None) -> Usage:
    """Run `python ARGUMENTS` to its end, and return its time and peak memory."""
    command = [sys.executable, "-c", _METER, *map(str, arguments)]
    meter = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))
    if meter.returncode:
        raise RuntimeError(f"{arguments} failed:\n{meter.stderr}")
    return Usage(*map(float, meter.stdout.split()))


def ert(runs: Sequence[Run]) -> float:
    """All evaluations spent, divided by the number of solved runs."""
    solved = sum(run.solved_at is not None for run in runs)
    return sum(run.solved_at or run.evaluations for run in runs) / solved if solved else np.inf


def report(
    what: str, value: float, *, at_least: float | None = None, at_most: float | None = None
) -> None:
    """Print a figure, and its target if it has one."""
    line = f"{what}: {value:,.0f}" if abs(value) >= 1000 else f"{what}: {value:.3g}"
    if at_least is not None:
        line += f" (target at least {at_least:,g}: {'met' if value >= at_least else 'MISSED'})"
    if at_most is not None:
        line += f" (target at most {at_most:,g}: {'met' if value <= at_most else 'MISSED'})"
    print(line, flush=True)
