"""A sweep on two cores against one, as whole commands with their start-up. Linux only.

python -m benchmarks.sweep [SCALE]
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import evodb
from benchmarks.harness import measure_process, report, scratch_db
from evodb.errors import BadInput

CORES = sorted(os.sched_getaffinity(0))


def timed_sweep(words: list[object], cores: int, workers: int) -> tuple[float, list[evodb.Run]]:
    os.sched_setaffinity(0, CORES[:cores])
    try:
        with scratch_db() as db:
            usage = measure_process(
                "-m", "evodb", "sweep", *words, "--workers", workers, "--db", db
            )
            return usage.seconds, evodb.runs(db=db)
    finally:
        os.sched_setaffinity(0, CORES)


def measure_scaling(label: str, words: list[object], *, spare_core: bool = False) -> None:
    timed_sweep([*words[:4], "--seeds", 0, "--budget", 300], 1, 1)  # fills the compiler's cache
    one, expected = timed_sweep(words, 1, 1)
    two, runs = timed_sweep(words, 2, 2)
    differing = sum(a.digest != b.digest for a, b in zip(expected, runs, strict=True))
    work = sum(run.seconds for run in expected)
    report(f"{label}: CPU milliseconds a run", 1000 * work / len(runs))
    report(f"{label}: share of one core's time spent in the runs", work / one)
    report(f"{label}: two cores against one", one / two, at_least=1.8)
    # Above 1, busy cores slow each other down, as two threads of one physical core do.
    slowdown = sum(run.seconds for run in runs) / work
    report(f"{label}: the runs' CPU time on two cores over that on one", slowdown)
    report(f"{label}: digests that differ", differing, at_most=0)
    if spare_core:
        alone, _ = timed_sweep(words, 2, 1)
        report(f"{label}: two workers against one whose driver has its own core", alone / two)


def measure_stopping(words: list[object], stop: signal.Signals) -> None:
    with scratch_db() as db:
        command = [sys.executable, "-m", "evodb", "sweep", *map(str, words), "--db", db]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as driver:
            while driver.poll() is None:
                time.sleep(0.1)
                with suppress(BadInput):
                    if any(run.evaluations for run in evodb.runs(db=db)):
                        break
            start = time.perf_counter()
            driver.send_signal(stop)
            if driver.wait() != 130:
                raise RuntimeError(f"the sweep exited with {driver.returncode}")
        report(f"seconds from {stop.name} to exit", time.perf_counter() - start, at_most=2)


def main(scale: float = 1.0) -> None:
    short = ["--algo", "sane", "--task", "double-pole", "--seeds", f"0..{int(500 * scale)}"]
    long = ["--algo", "random", "--task", "snake", "--seeds", "0..3", "--keep-going"]
    measure_scaling("short runs", [*short, "--budget", 1000], spare_core=True)
    measure_scaling("long runs", [*long, "--budget", int(160_000 * scale)])
    for stop in (signal.SIGINT, signal.SIGTERM):
        measure_stopping([*long, "--budget", 10**8], stop)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
