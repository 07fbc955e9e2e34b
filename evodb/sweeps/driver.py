"""A sweep's driver: it hands out slices of runs, and is the only writer of what comes back."""

import resource
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from msgspec.structs import replace

from evodb.config.user_code import describe_error
from evodb.core.checkpoint import Checkpoint
from evodb.core.run import Run
from evodb.errors import BadInput, Damaged
from evodb.runner import lifecycle
from evodb.runner.champions import champions_of
from evodb.runner.signals import raise_if_stopping, shielded
from evodb.store import history
from evodb.store.database import Database
from evodb.store.log import RunLog
from evodb.store.space import DiskWatch
from evodb.store.writer import RunWriter
from evodb.sweeps.executors import SliceExecutor
from evodb.sweeps.matching import PlannedRun, RunMatcher, may_carry_on
from evodb.sweeps.worker import FinalScoring, SliceJob, SliceResult

SLICE_SECONDS = 1.0
_MAX_SLICE_SECONDS = 30.0
_WORKERS_PER_SLICE_SECOND = 16
_TICK_SECONDS = 0.25


@dataclass
class _Active:
    """A run between two slices. It is `suspect` once a worker has died with it."""

    index: int
    writer: RunWriter
    work: Checkpoint | FinalScoring
    seconds: float = SLICE_SECONDS
    suspect: bool = False


class SweepDriver:
    """Does the runs of a sweep. `ended` and `running` hold them by their place in `items`."""

    def __init__(
        self,
        database: Database,
        executor: SliceExecutor,
        matcher: RunMatcher,
        items: list[PlannedRun],
        names: Iterator[str | None],
    ) -> None:
        """`names` are for the runs that it starts. Each item is matched again as its turn comes."""
        self._database = database
        self._executor = executor
        self._names = names
        self._matcher = matcher
        self.items = list(items)
        self._waiting = deque(range(len(items)))
        self._open: dict[int, RunWriter] = {}
        self._ready: deque[_Active] = deque()
        self._submitted: dict[Future[SliceResult], _Active] = {}
        self.ended: dict[int, Run] = {}
        self.workers = 0
        self.disk = DiskWatch(database.path)

    @property
    def running(self) -> dict[int, Run]:
        """The runs that have begun and not ended."""
        return {index: writer.run for index, writer in self._open.items()}

    def run(self, report: Callable[[], None]) -> None:
        """Work until every item has ended, calling `report` a few times a second."""
        # An open run holds a lock file, and a local worker two pipes.
        most_at_once = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 3
        report_at = 0.0
        try:
            while self._waiting or self._open:
                self.workers = self._executor.size()
                # Twice the workers, so that none waits while the driver writes.
                self._hand_out(min(2 * self.workers, most_at_once))
                raise_if_stopping()
                if time.monotonic() >= report_at:
                    report()
                    report_at = time.monotonic() + _TICK_SECONDS
                self._collect()
        finally:
            self._interrupt_open_runs()

    def _hand_out(self, room: int) -> None:
        """After a worker's death, its runs go on one at a time, to find which of them kills."""
        if any(active.suspect for active in self._submitted.values()):
            return
        if self._ready and self._ready[0].suspect:
            if not self._submitted:
                self._submit(self._ready.popleft())
            return
        while self._ready:
            self._submit(self._ready.popleft())
        while self._waiting and len(self._open) < room:
            active = self._begin(self._waiting.popleft())
            if active:
                self._submit(active)
            raise_if_stopping()

    def _submit(self, active: _Active) -> None:
        # Longer slices keep one driver ahead of a large cluster.
        seconds = max(active.seconds, self.workers / _WORKERS_PER_SLICE_SECOND)
        item = self.items[active.index]
        job = SliceJob(
            active.writer.summary, active.work, item.algo, item.task, seconds, lifecycle.versions()
        )
        self._submitted[self._executor.submit(job)] = active

    def _begin(self, index: int) -> _Active | None:
        # In one transaction, so that two sweeps can't both start a run or take a name.
        with shielded(), self._database.writing():
            item = self.items[index] = self._matcher.match_again(self.items[index])
            if item.recorded is None:
                started = lifecycle.new_run_event(item.config, next(self._names), like=item.start)
                writer = self._open[index] = RunWriter.start(self._database, started)
                self._matcher.add(writer.run)
                return _Active(index, writer, Checkpoint.at_start(started))
            if not item.needs_work:
                self.ended[index] = item.recorded
                return None
            try:
                self._open[index] = RunWriter.claim(self._database, item.recorded.run)
            except BadInput:  # another process has claimed it, and not yet recorded that
                self.ended[index] = live = replace(item.recorded, status="running", error=None)
                self.items[index] = item._replace(recorded=live)
                return None
            except Damaged as error:
                self.ended[index] = replace(item.recorded, error=str(error))
                return None
        return self._reopen(index, item)

    def _reopen(self, index: int, item: PlannedRun) -> _Active | None:
        writer = self._open[index]
        run = writer.run
        try:
            # Another process may have given it larger limits since it was matched.
            limits = item.config.limits if may_carry_on(run, item.config) else None
            # An earlier --keep-going was meant for the earlier budget.
            keep_going = item.config.keep_going or (run.keep_going and not run.finished)
            checkpoint = lifecycle.reopen(
                writer, limits, keep_going, code_checked=True, provenance=item.start.provenance
            )
            if checkpoint:
                return _Active(index, writer, checkpoint)
            self._end(index)
        except (BadInput, Damaged) as error:
            self._end(index)
            self.ended[index] = replace(writer.run, error=str(error))
        return None

    def _collect(self) -> None:
        if not self._submitted and self._waiting and not self.workers:
            time.sleep(_TICK_SECONDS)  # a cluster's workers may still be in its queue
        for future in wait(self._submitted, _TICK_SECONDS, FIRST_COMPLETED).done:
            with shielded():
                self._receive(self._submitted.pop(future), future)
            raise_if_stopping()
            if self._open or self._waiting:
                self.disk.check("run the same sweep again to carry on")

    def _receive(self, active: _Active, future: Future[SliceResult]) -> None:
        if future.cancelled():  # as by a restart of the cluster
            self._ready.append(active)
            return
        error = future.exception()
        if error is None:
            self._record(active, future.result())
        elif isinstance(error, self._executor.death) and not active.suspect:
            active.suspect = True
            self._ready.appendleft(active)
        else:
            lifecycle.end_run(active.writer, "failed", describe_error(error))
            self._end(active.index)

    def _record(self, active: _Active, result: SliceResult) -> None:
        writer = active.writer
        before = writer.run.seconds
        if result.commits:
            writer.write(result.commits)
        if writer.run.status != "running":
            self._end(active.index)
            return
        if result.outcome:
            work: Checkpoint | FinalScoring = FinalScoring(
                active.work.config, result.outcome, champions_of(writer)
            )
        else:
            work = history.latest_checkpoint(RunLog(self._database, writer.run.run))
        first = result.commits[0].summary.run.seconds - before if result.commits else 0.0
        self._ready.append(_Active(active.index, writer, work, _slice_seconds(first)))

    def _end(self, index: int) -> None:
        with self._open.pop(index) as writer:
            self.ended[index] = writer.run

    def _interrupt_open_runs(self) -> None:
        deadline = time.monotonic() + 0.5  # releasing a run's lock also shows it as interrupted
        with shielded():
            while self._open:
                with self._open.popitem()[1] as writer:
                    if writer.run.status == "running" and time.monotonic() < deadline:
                        lifecycle.end_run(writer, "interrupted")


def _slice_seconds(first_commit: float) -> float:
    """Each slice breeds its open generation again. A late first commit shows that to be slow."""
    return min(max(SLICE_SECONDS, 5 * (first_commit - 0.3)), _MAX_SLICE_SECONDS)
