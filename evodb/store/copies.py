"""Copies of one run: which is further on, and the uids of those that went different ways.

A run's copies share the stem of their uid. Each answer here depends on the copies' content alone,
so merges agree whatever their order.
"""

from collections.abc import Mapping
from contextlib import ExitStack, suppress

from msgspec.structs import replace
from sqlalchemy import Connection, select, update

from evodb.core.events import Forked, Started, Stopped
from evodb.core.rows import STREAMS, Stream
from evodb.errors import BadInput, Damaged
from evodb.store import codec, history
from evodb.store.database import Database
from evodb.store.digest import update_checksums
from evodb.store.log import RunLog, read_record
from evodb.store.schema import events, runs
from evodb.store.writer import RunWriter

_LOCAL_NOTES = ("started", "forked")  # they hold names and uids, which differ between databases


def uid_stem(uid: str) -> str:
    """The uid without the `~2` that marks a diverged copy."""
    return uid.partition("~")[0]


def numbered_uid(uid: str, number: int) -> str:
    """The uid of a run's copy with this number, counted from 1."""
    return uid_stem(uid) if number == 1 else f"{uid_stem(uid)}~{number}"


def copies_of(database: Database, uid: str) -> list[RunLog]:
    """Every copy of this run that the database holds."""
    return _with_stem(database, "uid", uid_stem(uid))


def has_copy(database: Database, uid: str) -> bool:
    """Whether the database holds any copy of this run."""
    return bool(_ids_with_stem(database, "uid", uid_stem(uid)))


def shared_events(one: RunLog, other: RunLog) -> int:
    """How many events two copies have in common from their start."""
    shared = 0
    for ours, theirs in zip(one.headers, other.headers, strict=False):
        local = ours.kind == theirs.kind and ours.kind in _LOCAL_NOTES
        same = (ours.kind, ours.last, ours.checksum) == (theirs.kind, theirs.last, theirs.checksum)
        if not (local or same):
            break
        shared += 1
    return shared


def begins_with(longer: RunLog, shorter: RunLog) -> bool:
    """Whether one run's rows start with all of the other's, wherever their commits fell."""
    if longer.totals == shorter.totals:
        return longer.run.digest == shorter.run.digest
    if not _reaches(longer, shorter.totals):
        return False
    if shared_events(longer, shorter) == len(shorter.headers):
        return True
    return _checksums(longer, shorter.totals) == shorter.summary.state.checksums


def covers(one: RunLog, other: RunLog) -> bool:
    """Whether one copy has all the rows of the other, and is no older."""
    if not begins_with(one, other):
        return False
    if one.totals != other.totals:
        return True
    if shared_events(one, other) == len(one.headers) == len(other.headers):
        return True
    return _recency(one) >= _recency(other)


def number_diverged_copies(database: Database) -> None:
    """Give diverged copies their uids, and point forks at the copies that they came from.

    Those of a run that is live or damaged wait for a later merge. Hold `copying.exclusively`.
    """
    numbered = select(runs.c.uid).where(runs.c.uid.contains("~"))
    parents = select(runs.c.forked_from).where(runs.c.forked_from.contains("~"))
    with database.reading() as connection:
        stems = set(map(uid_stem, connection.scalars(numbered.union(parents))))
    for stem in sorted(stems):
        with suppress(BadInput, Damaged):
            _number_copies(database, stem)


def _recency(log: RunLog) -> tuple[object, ...]:
    """Orders copies that have the same rows. Whatever is appended to a log raises it."""
    trailing = 0  # the notes after the last rows
    for header in reversed(log.headers):
        if header.kind in STREAMS:
            break
        trailing += 1
    since_finish = 0
    for note in log.notes[len(log.notes) - trailing :]:
        if since_finish or (isinstance(note, Stopped) and note.status in ("solved", "exhausted")):
            since_finish += 1
    run = log.run
    # A copy that got to finish beats one that didn't, however often that one was resumed.
    progress = (since_finish, 0 if since_finish else len(log.notes), run.finished)
    tie_break = [header.checksum for header in log.headers if header.kind not in _LOCAL_NOTES]
    # At revision 0001, a merge could leave a run with the budget and scores of a shorter copy.
    coherent = run.budget >= run.evaluations
    return coherent, *progress, run.limits.ceilings(), run.keep_going, run.seconds, tie_break


def _number_copies(database: Database, stem: str) -> None:
    copies = copies_of(database, stem)
    uids = [log.run.uid for log in copies]
    if len(copies) > 1:
        copies.sort(key=_sort_key)
        uids = [numbered_uid(stem, number) for number in range(1, len(copies) + 1)]
    renamed = {log: uid for log, uid in zip(copies, uids, strict=True) if log.run.uid != uid}
    moved = {}
    for fork in _with_stem(database, "forked_from", stem):
        # A fork from before the copies parted descends from all of them, and names the first.
        parents = (uid for log, uid in zip(copies, uids, strict=True) if _descends(fork, log))
        parent = next(parents, fork.run.forked_from)
        if parent != fork.run.forked_from:
            moved[fork] = parent
    if not renamed and not moved:
        return
    with ExitStack() as claims:
        for log in (*renamed, *moved):
            claims.enter_context(RunWriter.claim(database, log.run.run))
        with database.writing() as connection:
            for log in renamed:  # uids are unique, also while two trade places
                _set(connection, log, uid=f"~{log.run.run}")
            for log, uid in renamed.items():
                _set(connection, log, uid=uid)
                _amend_note(connection, log, Started, uid=uid)
            for fork, parent in moved.items():
                _set(connection, fork, forked_from=parent)
                _amend_note(connection, fork, Forked, parent=parent)


def _sort_key(log: RunLog) -> tuple[bytes, str]:
    """The first trial whose fitness differs decides, so the order holds as the copies grow."""
    trials = log.without_lists().scan("trials")
    return b"".join(rows.table["fitness"].tobytes() for rows in trials), log.run.digest


def _with_stem(database: Database, column: str, stem: str) -> list[RunLog]:
    """The runs whose uid in this column has the stem."""
    with database.reading():
        return [RunLog(database, run) for run in _ids_with_stem(database, column, stem)]


def _ids_with_stem(database: Database, column: str, stem: str) -> list[int]:
    query = f"SELECT run FROM runs WHERE {column} = ? OR {column} BETWEEN ? AND ?"
    return sorted(run for (run,) in database.rows(query, (stem, f"{stem}~", f"{stem}~~")))


def _descends(fork: RunLog, parent: RunLog) -> bool:
    inherited = history.totals_before(fork, (fork.run.forked_at or 0) + 1)
    if not _reaches(parent, inherited):
        return False
    return _checksums(parent, inherited) == _checksums(fork, inherited)


def _set(connection: Connection, log: RunLog, **values: str | None) -> None:
    connection.execute(update(runs).where(runs.c.run == log.run.run).values(values))


def _amend_note(
    connection: Connection, log: RunLog, kind: type[Started | Forked], **values: str | None
) -> None:
    """Change fields of the run's last note of this kind, where it stands in the log."""
    header = [each for each in log.headers if each.kind == kind.__name__.lower()][-1]
    record = read_record(log.database, header)
    note = codec.decode(record)
    assert isinstance(note, kind)
    amended = codec.encode(record.run, replace(note, **values), record.seconds, record.first)
    connection.execute(
        update(events).where(events.c.position == header.position).values(amended._asdict())
    )


def _reaches(log: RunLog, totals: Mapping[Stream, int]) -> bool:
    return all(log.totals[stream] >= total for stream, total in totals.items())


def _checksums(log: RunLog, totals: Mapping[Stream, int]) -> dict[str, int]:
    """The checksums that the run had when its streams were this long."""
    checksums: dict[str, int] = {}
    for stream, total in totals.items():
        for rows in log.scan(stream, 1, total):
            update_checksums(checksums, rows)
    return checksums
