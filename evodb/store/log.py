"""Reading the log: finding events, reading their records, and one run's rows by id.

A reader keeps no transaction open. It notes how far a run had come, and reads no further.
"""

import zlib
from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property, lru_cache, partial
from itertools import chain, filterfalse, groupby
from operator import attrgetter, index
from typing import NamedTuple, Self

import numpy as np

from evodb.core.arrays import Ints
from evodb.core.events import NOTE_KINDS, AnyNote, Started
from evodb.core.metrics import PREFIX
from evodb.core.rows import COLUMNS, STREAMS, Rows, Stream, Table
from evodb.errors import BadInput, Damaged
from evodb.store import codec, metric_blocks, summaries
from evodb.store.database import Database
from evodb.store.records import Record, placeholders, verify, wrong_checksum
from evodb.store.revisions import unknown_version
from evodb.store.schema import EVENT_VERSIONS, SIDE_KINDS

_CACHED_EVENTS = 12
_CACHED_EVENTS_WITHOUT_LISTS = 48
_RUNS_AT_ONCE = 200
_LAST = attrgetter("last")
_SINGLE_VALUES = frozenset(filterfalse(codec.lies_apart, chain(*COLUMNS.values())))
_GROUP_BYTES = 2 << 20
_GROUP_EVENTS = 100
_GROUP_ROWS = 10_000

_HEADERS = (
    "SELECT position, run, kind, first, last, version, reach, checksum, length(lists) FROM events"
)
_OF_RUN = f"{_HEADERS} WHERE run = ? AND kind NOT IN {SIDE_KINDS}"
_NOTES = f"{_HEADERS} WHERE run = ? AND kind IN {tuple(NOTE_KINDS)}"
_HOLDER = f"{_HEADERS} WHERE run = ? AND kind = ? AND last >= ? ORDER BY last LIMIT 1"
_END = "SELECT max(position) FROM events"


class EventHeader(NamedTuple):
    """Where an event is and which ids it holds, as in `Record`. `size` is its lists' bytes."""

    position: int
    run: int
    kind: str
    first: int
    last: int
    version: int
    reach: int
    checksum: int
    size: int


def run_events(database: Database, run: int) -> list[EventHeader]:
    """A run's events in the order written, even if its summary can't be read."""
    return sorted(_headers(database, _OF_RUN, run))


def stream_events(
    database: Database, stream: Stream, totals: Mapping[int, int]
) -> Iterator[EventHeader]:
    """The events that hold the first `totals[run]` rows of a stream, by run and then by id.

    A gap among them raises `Damaged`.
    """
    chosen = list(totals)
    for start in range(0, len(chosen), _RUNS_AT_ONCE):
        some = chosen[start : start + _RUNS_AT_ONCE]
        query = f"{_HEADERS} WHERE run IN ({placeholders(some)}) AND kind = ? ORDER BY run, last"
        found = _headers(database, query, *some, stream)
        by_run = {run: list(headers) for run, headers in groupby(found, attrgetter("run"))}
        for run in some:
            headers = iter(by_run.get(run, ()))
            read = 0
            while read < totals[run]:
                header = next(headers, None)
                if header is None or header.first != read + 1 or not isinstance(header.last, int):
                    raise explain_missing(database, run, f"{stream[:-1]} {read + 1} is missing")
                if header.last > totals[run]:
                    raise _explain_missing_row(database, run, stream, read + 1, known_up_to=0)
                yield header
                read = header.last


def read_records(
    database: Database, headers: Sequence[EventHeader], *, lists: bool = True
) -> list[Record]:
    """These events as they are stored, in the order given. Without `lists`, far less is read."""
    positions = [header.position for header in headers]
    columns = ", ".join(Record._fields if lists else Record._fields[:-1])
    query = f"SELECT position, {columns} FROM events WHERE position IN ({placeholders(positions)})"
    rows = database.rows(query, positions)
    found = {position: Record(*fields) for position, *fields in rows}
    for header in headers:
        record = found.get(header.position)
        if record is None or (record.run, record.kind) != (header.run, header.kind):
            raise _explain_missing_row(
                database, header.run, header.kind, header.first, known_up_to=header.position
            )
    return [found[position] for position in positions]


def grouped(
    headers: Iterable[EventHeader], most_rows: int, lists: bool
) -> Iterator[list[EventHeader]]:
    """Enough events at a time to be worth a transaction, and few enough to keep memory flat."""
    group: list[EventHeader] = []
    size = rows = 0
    for header in headers:
        group.append(header)
        rows += header.last - header.first + 1
        if lists:  # the other columns are small
            size += header.size
        if size >= _GROUP_BYTES or rows >= most_rows or len(group) == _GROUP_EVENTS:
            yield group
            group = []
            size = rows = 0
    if group:
        yield group


def read_record(database: Database, header: EventHeader, *, lists: bool = True) -> Record:
    """One event as it is stored."""
    return read_records(database, [header], lists=lists)[0]


def read_columns(
    database: Database, headers: Sequence[EventHeader], columns: Collection[str]
) -> list[Rows]:
    """These columns of some events, where they have them. A metric is read without the others."""
    plain = [name for name in columns if not name.startswith(PREFIX)]
    if len(plain) == len(columns) or codec.needs_lists(plain):
        records = read_records(database, headers, lists=codec.needs_lists(columns))
        return [codec.decode_rows(record, columns) for record in records]
    stored = []
    with database.reading():
        for header, record in zip(
            headers, read_records(database, headers, lists=False), strict=True
        ):
            verify(record)
            blocks = metric_blocks.blocks_in(record.payload, columns)
            spans = [(block.start, block.stop) for block in blocks.values()]
            stored.append((record, blocks, database.read_lists(header.position, spans)))
    found = []
    for record, blocks, parts in stored:  # outside the transaction, which is one thread's at a time
        rows = codec.decode_rows(record, plain)
        for (name, block), part in zip(blocks.items(), parts, strict=True):
            if zlib.crc32(part) != block.checksum:
                raise wrong_checksum(record)
            rows.table.columns[name] = metric_blocks.values_in(part, len(rows.table))
        found.append(rows)
    return found


def explain_missing(database: Database, run: int, what: str) -> Exception:
    """The error for a part of a run that isn't there: either it was deleted, or it is damaged."""
    if summaries.uid_of(database, run) is None:
        return BadInput(f"Run {run} was deleted while it was being read. Try again.")
    return Damaged(f"Run {run} is damaged: {what}.")


class RunLog:
    """A run as it stood when this was made.

    run: its summary. totals: how many rows each stream has.
    Making one costs the same for any length of run: a sweep makes one for every slice.
    """

    def __init__(self, database: Database, run: int) -> None:
        self.database = database
        with database.reading():
            self.summary = summaries.load(database, run)
            self._end = database.rows(_END)[0][0] or 0
        self.run = self.summary.run
        self.totals = self.summary.state.totals
        self._rows = lru_cache(_CACHED_EVENTS)(partial(_read_rows, database))
        self._located: dict[Stream, list[EventHeader]] = {stream: [] for stream in STREAMS}
        self._streams: dict[Stream, list[EventHeader]] = {}

    def without_lists(self) -> Self:
        """The same log with rows that lack their lists, such as genes. It reads far faster."""
        log = copy(self)
        read = partial(_read_rows, self.database, columns=_SINGLE_VALUES)
        log._rows = lru_cache(_CACHED_EVENTS_WITHOUT_LISTS)(read)
        return log

    def with_columns(self, names: Collection[str]) -> Self:
        """The same log with rows that have only these columns, where an event has them."""
        log = copy(self)
        log._rows = lru_cache(1)(partial(_read_rows, self.database, columns=frozenset(names)))
        return log

    @cached_property
    def headers(self) -> list[EventHeader]:
        """Every event, in the order written."""
        return self._find(_OF_RUN)

    @cached_property
    def notes(self) -> list[AnyNote]:
        """The events that aren't rows, in the order written."""
        decoded = map(codec.decode, read_records(self.database, self._find(_NOTES)))
        return [note for note in decoded if not isinstance(note, Rows)]

    @property
    def started(self) -> Started:
        """The run's first event."""
        if not self.notes or not isinstance(self.notes[0], Started):
            raise Damaged(f"Run {self.run.run} is damaged: its event 'started' is missing.")
        return self.notes[0]

    def records(self, skip: int = 0) -> Iterator[Record]:
        """Every event after the first `skip` as it is stored, in the order written."""
        groups = grouped(self.headers[skip:], _GROUP_ROWS, lists=True)
        return chain.from_iterable(read_records(self.database, group) for group in groups)

    def scan(self, stream: Stream, first: int = 1, last: int | None = None) -> Iterator[Rows]:
        """The rows with ids in a range that includes both ends, one event at a time."""
        last = self.totals[stream] if last is None else min(last, self.totals[stream])
        while first <= last:
            rows = self.holding(stream, first).between(first, last)
            yield rows
            first = rows.last + 1

    def scan_referring(
        self, stream: Stream, first: int, highest: Callable[[], int]
    ) -> Iterator[Rows]:
        """The whole events, from the row `first` on, that refer to an id up to `highest()`.

        The references are parents, a trial's blueprint and a selection's genotype. `highest` is
        asked anew for each event, so a search can widen as it goes.
        """
        if stream not in self._streams:
            totals = {self.run.run: self.totals[stream]}
            self._streams[stream] = list(stream_events(self.database, stream, totals))
        headers = self._streams[stream]
        for header in headers[bisect_left(headers, first, key=_LAST) :]:
            if header.reach <= highest():
                yield self._rows(header)

    def rows(self, stream: Stream, first: int, last: int | None = None) -> Rows | None:
        """The rows of `scan` in one piece, or None if there are none."""
        tables = [rows.table for rows in self.scan(stream, first, last)]
        return Rows(stream, first, Table.join(tables)) if tables else None

    def take(self, stream: Stream, ids: Ints | list[int]) -> Table:
        """The rows with these ids, of shape (n,), in the order given. At least one is needed."""
        wanted, order = np.unique(ids, return_inverse=True)
        parts = []
        while len(wanted):
            rows = self.holding(stream, int(wanted[0]))
            inside = np.searchsorted(wanted, rows.last, side="right")
            parts.append(rows.table.take(wanted[:inside] - rows.first))
            wanted = wanted[inside:]
        return Table.join(parts).take(order)

    def holding(self, stream: Stream, row: int) -> Rows:
        """The whole event that holds this id."""
        row, total = index(row), self.totals[stream]  # SQLite matches no integer of numpy's
        if not 1 <= row <= total:
            known = f"They run from 1 to {total}." if total else "It has none yet."
            raise BadInput(f"Run {self.run.run} has no {stream[:-1]} {row}. {known}")
        return self._rows(self._locate(stream, row))

    def _locate(self, stream: Stream, row: int) -> EventHeader:
        located = self._located[stream]
        place = bisect_left(located, row, key=_LAST)
        if place < len(located) and located[place].first <= row:
            return located[place]
        found = self._find(_HOLDER, stream, row)
        if not found or found[0].first > row:
            raise _explain_missing_row(self.database, self.run.run, stream, row, self._end)
        insort(located, found[0], key=_LAST)
        return found[0]

    def _find(self, query: str, *parameters: object) -> list[EventHeader]:
        run = self.run.run
        found = _headers(self.database, query, run, *parameters)
        if not found and summaries.uid_of(self.database, run) is None:
            raise explain_missing(self.database, run, "its events are missing")
        return sorted(header for header in found if header.position <= self._end)


def _headers(database: Database, query: str, *parameters: object) -> list[EventHeader]:
    headers = list(map(EventHeader._make, database.rows(query, parameters)))
    for header in headers:
        if header.version not in EVENT_VERSIONS:
            raise unknown_version(
                header.run, header.kind, header.first, header.last, header.version
            )
    return headers


def _explain_missing_row(
    database: Database, run: int, kind: str, row: int, known_up_to: int
) -> Exception:
    """As `explain_missing`, unless an event past the position `known_up_to` now holds the row."""
    for holder in _headers(database, _HOLDER, run, kind, row):
        if holder.position > known_up_to and holder.first <= row:
            codec.decode(read_record(database, holder))  # raises if that one is damaged too
            return BadInput(f"A merge replaced run {run} while it was being read. Try again.")
    what = f"{kind[:-1]} {row}" if kind in STREAMS else f"the event '{kind}'"
    return explain_missing(database, run, f"{what} is missing")


def _read_rows(
    database: Database, header: EventHeader, columns: Collection[str] | None = None
) -> Rows:
    if columns is None:
        return codec.decode_rows(read_record(database, header))
    return read_columns(database, [header], columns)[0]
