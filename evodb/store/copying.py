"""Copying recorded events into a database, in pieces, so that memory and the WAL stay small.

A new run gets its row in `runs` with its last piece, so it appears whole or not at all. The
pieces that a killed copy leaves are orphans, which the next copy or deletion removes.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, delete, func, insert, select

from evodb.core.events import Event, Started
from evodb.core.rows import STREAMS, Rows
from evodb.errors import Damaged, StoreError
from evodb.store import codec, summaries
from evodb.store.database import Database
from evodb.store.fold import RunFold
from evodb.store.log import EventHeader, RunLog, read_record
from evodb.store.records import Record
from evodb.store.schema import SIDE_KINDS, curves, events, generations, runs
from evodb.store.space import require_room
from evodb.store.verify import apply_verified
from evodb.store.writer import (
    RunWriter,
    add_run,
    insert_records,
    insert_run,
    require_free_name,
    write_records,
)

PIECE_BYTES = 8 << 20
_ORPHANS = select(events.c.run).except_(select(runs.c.run))


class CopiedEvent(NamedTuple):
    """An event to write. One that is `stored` already needn't be encoded again."""

    event: Event
    seconds: float
    stored: Record | None = None


def copy_of(
    log: RunLog, header: EventHeader, first: int = 1, last: int | None = None
) -> CopiedEvent:
    """An event of the log. Of rows, only those with ids in this range."""
    record = read_record(log.database, header)
    event = codec.decode(record)
    if not isinstance(event, Rows):
        return CopiedEvent(event, record.seconds, record)
    part = event.between(first, event.last if last is None else last)
    return CopiedEvent(part, record.seconds, record if part is event else None)


def copies_after(log: RunLog, skip: int) -> Iterator[CopiedEvent]:
    """The log's whole events, but for the first `skip`."""
    for record in log.records(skip):
        yield CopiedEvent(codec.decode(record), record.seconds, record)


class SmallCopy:
    """A run that is held in memory, verified, so that many can share a transaction."""

    def __init__(self, log: RunLog) -> None:
        self.started = log.started
        self._summary = _started_fold(log.started)
        pieces = _pieces(self._summary, copies_after(log, 1), log.run.digest)
        self._records = [record for piece, _ in pieces for record in piece]

    def add(self, connection: Connection, name: str | None) -> int:
        """Insert it under this name, and return its id. Hold `exclusively`."""
        self._summary.run.name = name
        insert_run(connection, self._summary)
        started = codec.encode(0, replace(self.started, name=name), 0.0, 1)
        write_records(connection, self._summary, [started, *self._records])
        return self._summary.run.run


@contextmanager
def exclusively(database: Database) -> Iterator[None]:
    """The right to copy runs in or delete them, which one process has at a time."""
    with database.locks.copying():
        try:
            yield
        except Exception:  # after Ctrl-C, don't wait for another turn to write
            _clean_up(database)
            raise
        _clean_up(database)


def delete_orphans(connection: Connection) -> None:
    """Delete the events and summaries that belong to no run."""
    for run in connection.scalars(_ORPHANS).all():
        for table in (events, generations, curves):
            connection.execute(delete(table).where(table.c.run == run))


def add_copied_run(
    database: Database, started: Started, history: Iterable[CopiedEvent], digest: str | None = None
) -> int:
    """Add a run with what follows its start, and return its id. Hold `exclusively`.

    Given a `digest`, the run is added only if its events come to that.
    """
    summary = _started_fold(started)
    written = 1
    for piece, last in _pieces(summary, history, digest):
        require_room(database.path)
        with database.writing() as connection:
            if not summary.run.run:
                summary.run.run = add_run(connection, started).run.run
                if not last:
                    connection.execute(delete(runs).where(runs.c.run == summary.run.run))
            elif last:
                _publish(connection, summary, written)
            write_records(connection, summary, piece)
        written += len(piece)
    return summary.run.run


def extend(writer: RunWriter, history: Iterable[CopiedEvent], digest: str) -> None:
    """Append events whose rows come to `digest`. Each piece ends at a state that the run passed."""
    summary = writer.summary.copy()
    for piece, _ in _pieces(summary, history, digest, whole_commits=True):
        require_room(writer.database.path)
        with writer.transaction(summary.copy()) as connection:
            write_records(connection, summary, piece)


def replace_end(writer: RunWriter, held: RunLog, source: RunLog, shared: int) -> int:
    """Replace the held log's events after the first `shared` by the source's, in one transaction.

    The source's rows must begin with the held ones. Only enough of its events are taken to get
    past those, so no row is lost. Returns how many of its events the log then has.
    """
    run = held.run.run
    summary = RunFold.starting(run, held.started)
    for header in held.headers[:shared]:
        event, seconds, _ = copy_of(held, header)
        apply_verified(summary, event, seconds)
    taken = shared
    previous = None
    for header in source.headers[shared:]:
        event, seconds, record = copy_of(source, header)
        ahead = all(summary.state.totals[stream] >= held.totals[stream] for stream in STREAMS)
        if ahead and summary.state.totals != held.totals and _begins_commit(record, previous):
            break
        apply_verified(summary, event, seconds)
        previous = record
        taken += 1
    if taken == len(source.headers):
        _require_digest(summary, source.run.digest)
    with writer.transaction(summary) as connection:
        first = held.headers[shared].position
        of_log = (events.c.run == run) & events.c.kind.not_in(SIDE_KINDS)
        connection.execute(delete(events).where(of_log, events.c.position >= first))
        for header in source.headers[shared:taken]:
            insert_records(connection, run, [read_record(source.database, header)])
        connection.execute(delete(generations).where(generations.c.run == run))
        summaries.save(connection, summary)
    return taken


def _started_fold(started: Started) -> RunFold:
    summary = RunFold.starting(0, started)
    summary.apply(started, 0.0)
    return summary


def _clean_up(database: Database) -> None:
    with suppress(StoreError):
        with database.reading() as connection:
            if connection.scalar(_ORPHANS) is None:
                return
        with database.writing() as connection:
            delete_orphans(connection)


def _publish(connection: Connection, summary: RunFold, written: int) -> None:
    """Give a copied run its row, unless a process that ignored the lock removed its pieces."""
    run = summary.run.run
    if connection.scalar(select(func.count()).where(events.c.run == run)) != written:
        raise StoreError("Another process removed part of a run that was being copied. Try again.")
    require_free_name(connection, summary.run.name)
    connection.execute(insert(runs), {"run": run, **summaries.row_of(summary)})


def _pieces(
    summary: RunFold,
    history: Iterable[CopiedEvent],
    digest: str | None,
    *,
    whole_commits: bool = False,
) -> Iterator[tuple[list[Record], bool]]:
    """Fold the events into the summary, and give each piece with whether it is the last."""
    piece: list[Record] = []
    size = 0
    for event, seconds, stored in history:
        if size >= PIECE_BYTES and (not whole_commits or _begins_commit(stored, piece[-1])):
            yield piece, False
            piece = []
            size = 0
        apply_verified(summary, event, seconds)
        # A fork leaves out some notes, which changes the numbers of the rest.
        if stored is None or not (isinstance(event, Rows) or stored.first == summary.state.notes):
            stored = codec.encode(0, event, seconds, summary.state.notes)
        piece.append(stored)
        size += stored.size
    if digest is not None:
        _require_digest(summary, digest)
    yield piece, True


def _begins_commit(record: Record | None, previous: Record | None) -> bool:
    """Whether two events were surely committed apart. One commit has its streams in order."""
    if record is None or previous is None:
        return False
    if record.seconds != previous.seconds:
        return True
    order: dict[str, int] = {stream: place for place, stream in enumerate(STREAMS)}
    return order.get(record.kind, len(order)) < order.get(previous.kind, len(order))


def _require_digest(summary: RunFold, digest: str) -> None:
    if summary.run.digest != digest:
        raise Damaged("Its events are not those that were committed.")
