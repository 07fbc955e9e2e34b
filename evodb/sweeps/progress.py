"""How far a sweep has come, and how long it has left."""

import time

from msgspec import Struct

from evodb.core.run import Run
from evodb.store.space import DiskUse
from evodb.sweeps.driver import SweepDriver


class SweepProgress(Struct, kw_only=True):
    """`total` leaves out the skipped runs. `seconds_left` and `disk` need a pace, or are None."""

    total: int
    skipped: int
    ended: int
    solved: int
    failed: int
    workers: int
    seconds_left: float | None
    notes: list[str]
    disk: DiskUse | None = None


class ProgressMeter:
    """The time left follows from the pace since the first results, so start-up doesn't count."""

    def __init__(self, driver: SweepDriver, skipped: int, notes: list[str]) -> None:
        self._driver = driver
        self._items = driver.items
        self._skipped = skipped
        self._notes = notes
        self._first_results: tuple[float, float] | None = None  # the time, and the runs done

    def read(self) -> SweepProgress:
        """The progress at this moment."""
        ended = self._driver.ended.values()
        return SweepProgress(
            total=len(self._items),
            skipped=self._skipped,
            ended=len(ended),
            solved=sum(run.solved_at is not None for run in ended),
            failed=sum(run.error is not None for run in ended),
            workers=self._driver.workers,
            seconds_left=self._seconds_left(),
            notes=self._notes,
            disk=self._driver.disk.use(),
        )

    def _seconds_left(self) -> float | None:
        shares = (self._share(index, run) for index, run in self._driver.running.items())
        done = len(self._driver.ended) + sum(shares)
        now = time.monotonic()
        if self._first_results is None:
            self._first_results = (now, done) if done else None
            return None
        since, done_then = self._first_results
        if done <= done_then or now - since < 1:
            return None
        return (len(self._items) - done) * (now - since) / (done - done_then)

    def _share(self, index: int, run: Run) -> float:
        """How much of this sweep's work on a run is done, by the limit that is nearest."""
        if not run.evaluations:  # the steps that sampled its inputs took no worker's time
            return 0.0
        recorded = self._items[index].recorded
        return max(run.limits.shares(run.spent, recorded.spent if recorded else None).values())
