"""The run that a recorder writes to, and when it commits."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Self

import numpy as np
from msgspec.structs import replace

from evodb.core.allocator import reuse_freed_blocks
from evodb.core.arrays import ID, Ints
from evodb.core.events import Event, Resumed, Started, Status, now
from evodb.core.genomes import Genomes
from evodb.errors import BadInput, EvodbError
from evodb.recorders import stop_signals
from evodb.recorders.backlog import Backlog, Batch
from evodb.recorders.claiming import claim_or_start, start_run
from evodb.recorders.diversity import DiversityMeter
from evodb.recorders.row_builder import RowBuilder
from evodb.runner import lifecycle
from evodb.runner.provenance import Survey
from evodb.store import history, states
from evodb.store.database import Database
from evodb.store.location import Location
from evodb.store.log import RunLog
from evodb.store.space import DiskWatch, LowDiskSpace, require_room
from evodb.store.states import SavedState
from evodb.store.writer import prepare, write_records

COMMIT_SECONDS = 0.5
_AMPLE_BYTES = 6 << 20  # committed early, so that little is left for `end` to wait for
_MOST_WAITING_BYTES = 32 << 20
# Such a commit is mostly compression and disk, which let go of Python's lock. A smaller one is
# quicker in the loop's own thread.
_THREAD_BYTES = 256 << 10
_LOG_SECONDS = 0.1  # how long after a generation its `log` is waited for

_reuse_freed_blocks_once = cache(reuse_freed_blocks)  # a second call would clear 30 MB
_forks = 0  # how many lie between the first process and this one. `os.getpid` is a system call


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(after_in_child=_count_fork)


class OpenRun:
    """It holds no reference to its recorder, so that it can end the run after that has gone.

    Change `backlog` and `state` inside `with`: no commit and no stop signal falls in that block.

    resumed: the log as it was found, if the run was there already.
    saved: the state as of the last commit. state: the one to commit next.
    awaits_log: the loop usually calls `log` after a generation, and hasn't yet for the latest.
    """

    def __init__(
        self,
        started: Started,
        survey: Survey,
        db: Location,
        sign: float,
        threshold: float,
        *,
        tags: Sequence[str],
        resume: bool,
    ) -> None:
        self.resumed: RunLog | None = None
        self.saved: SavedState | None = None
        self.state: SavedState | None = None
        with ExitStack() as opened:
            database = opened.enter_context(Database(db, "create"))
            started = replace(started, provenance=survey.result())  # git has had time by now
            begin = claim_or_start if resume else start_run
            self.writer = opened.enter_context(begin(database, started, tags))
            if self.writer.run.uid != started.uid:
                self._resume(started)
            totals = self.writer.summary.state.totals
            self.backlog = Backlog(totals)
            meter = DiversityMeter(self._living(), totals["genotypes"], self._read_genomes)
            self._builder = RowBuilder(totals, sign, threshold, meter)
            self._opened = opened.pop_all()
        self._disk = DiskWatch(database.path)
        self._disk_checked = True  # since the last commit
        self.awaits_log = False
        self.signalled = False
        self.closed = False
        # These three are kept until a commit succeeds.
        self._unbuilt: Batch | None = None
        self._unwritten: Sequence[Event] = []
        self._unwritten_state: SavedState | None = None
        self._writing: threading.Thread | None = None
        self._failed = False
        self._forks = _forks
        self._clock = time.process_time()
        self._due = self._told = 0.0
        self._lock = threading.RLock()
        self._holders: list[int] = []
        self._timer: threading.Timer | None = None
        stop_signals.watch(self)

    def __enter__(self) -> Self:
        if self._forks != _forks:
            raise BadInput("A forked process can't record in its parent's run. Tell it there.")
        self._lock.acquire()
        self._holders.append(threading.get_ident())
        return self

    def __exit__(self, *_: object) -> None:
        self._holders.pop()
        self._lock.release()
        if stop_signals.held_back:
            stop_signals.deliver()

    def require_open(self) -> None:
        """Raise `BadInput` if the run has ended."""
        if self.closed:
            raise BadInput(f"The recorder of run {self.writer.run.run} is closed.")

    def before_adding(self) -> None:
        """Require that the run is open and has room, and commit what waits if that is due."""
        self.require_open()
        if not self._disk_checked:
            self._check_disk()
        if self._timer and time.monotonic() >= self._due:
            with self._postponing_errors():
                self._commit(wait=False)

    def after_generation(self, urgent: bool) -> None:
        """Commit it soon, or at once if it is `urgent`."""
        self._told = time.monotonic()
        if urgent or (self.backlog.size > _AMPLE_BYTES and self._should_commit_early()):
            self._due = 0.0
        if self._told >= self._due or self._failed or not self._timer:
            self.commit_soon()

    def commit_soon(self) -> None:
        """Commit now if that is due, and otherwise within a second, even if the loop goes quiet.

        A generation with a state first waits for its `log`, which a resumed loop wouldn't repeat.
        """
        wait = self._due - time.monotonic()
        if self._failed:
            self._commit()
        elif wait <= 0 and self.state is None:
            self._commit(wait=False)
        elif self._timer is None:
            self._start_timer(max(wait, 0.0) + _LOG_SECONDS)

    def end(self, status: Status, error: str | None = None) -> None:
        """Commit the rest, record the end, and close the database."""
        if self._forks != _forks:  # a forked child's exit is not the end of the run
            return
        with self, self._opened:
            if self.closed:
                return
            self.closed, self.awaits_log = True, False
            self._opened.callback(stop_signals.unwatch, self)
            # A loop that is resumed would bear again those that it hadn't scored.
            self._commit(settled_only=status != "exhausted")
            if self.writer.run.solved_at and status != "failed":
                status = "solved"
            lifecycle.end_run(self.writer, status, error)

    def is_mid_generation(self) -> bool:
        """See `stop_signals.Watched`."""
        if threading.get_ident() in self._holders:
            return True
        return self.awaits_log and time.monotonic() < self._told + _LOG_SECONDS

    def save(self, *, ending: bool) -> None:
        """See `stop_signals.Watched`."""
        self.signalled = True
        with self._postponing_errors():
            if ending:
                self.end("interrupted")
            else:
                with self:
                    self._commit()

    @contextmanager
    def _postponing_errors(self) -> Iterator[None]:
        """The loop's next generation tries again, once it is added, and raises to the user."""
        try:
            yield
        except (EvodbError, KeyboardInterrupt):  # the second, if a held-back signal ends a wait
            self._failed = True

    def _check_disk(self) -> None:
        """Only here may a loop be stopped: its last generation has had its `log` by now."""
        try:
            self._disk.check("carry on with `resume=True`, if the loop saves its state")
        except LowDiskSpace:
            self._commit()
            raise
        self._disk_checked = True

    def _should_commit_early(self) -> bool:
        """An ample backlog goes as soon as the thread is free, and a huge one stops the loop."""
        is_free = self._writing is None or not self._writing.is_alive()
        return is_free or self.backlog.size > _MOST_WAITING_BYTES

    def _resume(self, started: Started) -> None:
        run, database = self.writer.run, self.writer.database
        require_room(database.path)
        self.resumed = RunLog(database, run.run)
        self.saved = states.read(database, run.run)
        resumed = Resumed(
            time=now(),
            budget=run.budget,
            keep_going=False,
            versions=started.versions,
            provenance=started.provenance,
        )
        self.writer.append([resumed])

    def _living(self) -> Ints:
        log = self.resumed
        if log is None or not log.totals["generations"]:
            return np.empty(0, ID)
        closing = history.closing_of(log, log.totals["generations"] - 1)
        return np.unique(closing.genotypes[closing.survived])

    def _read_genomes(self, ids: Ints) -> Genomes:
        return history.genomes_of(RunLog(self.writer.database, self.writer.run.run), ids)

    def _start_timer(self, seconds: float) -> None:
        self._timer = threading.Timer(seconds, self._commit_in_background)
        self._timer.daemon = True
        self._timer.start()

    def _commit_in_background(self) -> None:
        with self:
            if self._timer is not threading.current_thread():
                return
            wait = self._told + _LOG_SECONDS - time.monotonic()
            if wait > 0:
                self._start_timer(wait)
                return
            with self._postponing_errors():
                self._commit()

    def _commit(self, *, settled_only: bool = True, wait: bool = True) -> None:
        """Unless it must `wait`, a large commit is left to a thread while the loop goes on."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._writing:
            self._writing.join()
            self._writing = None
        self._write()  # what an earlier commit left, since the backlog may read it back
        size = self.backlog.size + (len(self.state.data) if self.state else 0)
        self._unbuilt = self.backlog.take(settled_only=settled_only)
        self._unwritten_state, self.state = self.state, None
        if wait or size < _THREAD_BYTES:
            self._write()
        else:
            _reuse_freed_blocks_once()
            self._writing = threading.Thread(target=self._write_in_background)
            self._writing.start()
        self._due = time.monotonic() + COMMIT_SECONDS

    def _write_in_background(self) -> None:
        with self._postponing_errors():
            self._write()

    def _write(self) -> None:
        if self._unbuilt:
            self._unwritten, self._unbuilt = self._builder.build(self._unbuilt), None
        state = self._unwritten_state
        if not self._unwritten and state is None:
            return
        clock = time.process_time()
        commit = prepare(self.writer.summary, self._unwritten, clock - self._clock)
        with self.writer.transaction(commit.summary) as connection:
            write_records(connection, *commit)
            if state:
                states.write(connection, self.writer.run.run, state)
        self._unwritten, self._unwritten_state, self._failed = [], None, False
        self._clock, self.saved = clock, state or self.saved
        self._disk_checked = False
