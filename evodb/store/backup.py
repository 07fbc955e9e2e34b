"""Copying a whole database beside its writers, and putting such a copy back.

Either way a snapshot goes to a temporary file and is checked, and only then meets the target.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from msgspec import Struct

from evodb.errors import BadInput, Damaged, NoDatabase
from evodb.store import annotations, copies, location, summaries
from evodb.store.check import Checked, check_database
from evodb.store.connections import NotSQLite, explained
from evodb.store.database import Database
from evodb.store.location import side_file
from evodb.store.locks import Locks
from evodb.store.log import RunLog
from evodb.store.overwriting import refuse_side_file


class Copied(Struct):
    """The result of a backup or a restore: the file written, its runs, and its size.

    `previous` is where the file's earlier content went, if that held anything that the copy lacks.
    """

    path: str
    runs: int
    bytes: int
    previous: str | None = None


def back_up(database: Path, file: Path) -> Copied:
    """Copy a database to `file`. An existing file is replaced only if that loses no run."""
    return _copy(database, file, keep_lost_runs=False)


def restore_backup(file: Path, database: Path) -> Copied:
    """Make a database equal to `file`. If it has runs that the file lacks, it is kept aside."""
    if not file.exists():
        raise BadInput(f"There is no backup at {file}. Nothing was restored.")
    location.require_local(database)
    return _copy(file, database, keep_lost_runs=True)


def _copy(source: Path, target: Path, *, keep_lost_runs: bool) -> Copied:
    with explained(target), Database(source) as original:
        _require_replaceable(target, source)
        with _snapshot(original, target.parent) as snapshot:
            runs = _require_whole(snapshot, source)
            size = snapshot.stat().st_size
            with _locked(target):
                previous = _install(snapshot, target, keep_lost_runs)
    return Copied(str(target), runs, size, str(previous) if previous else None)


def _require_replaceable(target: Path, source: Path) -> None:
    location.require_writable(target)
    refuse_side_file(target, [source])
    if not target.exists():
        return
    if target.samefile(source):
        raise BadInput(f"Can't copy {source} onto itself.")
    try:
        with suppress(NoDatabase, Damaged):
            Database(target).close()
    except NotSQLite:
        if not Locks(target).folder.exists():  # if it has one, it is ours and lost its header
            raise


@contextmanager
def _snapshot(database: Database, folder: Path) -> Iterator[Path]:
    """A temporary copy within `folder`, which is no more widely readable than the original."""
    with tempfile.TemporaryDirectory(".partial", ".", folder) as temporary:
        snapshot = Path(temporary, "snapshot.sqlite")
        database.copy_to(snapshot)
        snapshot.chmod(stat.S_IMODE(database.path.stat().st_mode) | stat.S_IWUSR)
        yield snapshot


def _require_whole(snapshot: Path, source: Path) -> int:
    """Return the number of runs, or raise `Damaged`."""
    try:
        with Database(snapshot) as copy:
            checked = check_database(copy)
    except Damaged as error:
        checked = Checked(False, 0, [str(error)], [])
    if not checked.ok:
        problem = checked.problems[0].replace(str(snapshot), str(source))
        raise Damaged(
            f"Nothing was copied, because {source} fails its check. {problem} `evodb merge` "
            "copies the runs that are whole."
        )
    return checked.runs


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    """Keep writers out of the target. One that evodb has never written to gets no lock folder."""
    locks = Locks(target)
    if not locks.folder.exists():
        yield
        return
    with locks.copying(), locks.writing():
        if locks.any_live():
            raise BadInput(f"A run in {target} is still running. Stop it first. Nothing changed.")
        yield


def _install(snapshot: Path, target: Path, keep_lost_runs: bool) -> Path | None:
    """Give the target the snapshot's content. Returns where its own went, if that was kept."""
    previous = None
    try:
        with Database(snapshot) as copy:
            with Database(target) as old:
                lost = _runs_beyond(old, copy)
                if lost and not keep_lost_runs:
                    raise BadInput(
                        f"Won't replace {target}: its run {lost[0]} holds work that the database "
                        "lacks. Back up to another file, or remove this one first."
                    )
                if lost:
                    with _snapshot(old, target.parent) as kept:
                        previous = kept.replace(_unused_name(target))
                    _sync_folder(target.parent)
            # Through SQLite, so that its log and any open readers stay in step with the file.
            if target.stat().st_nlink == 1:
                copy.copy_to(target)
                return previous
    except NoDatabase:
        pass
    except (Damaged, NotSQLite):
        previous = previous or _move_aside(target)
    if target.exists():
        shutil.copymode(target, snapshot)
    location.remove_side_files(target)
    snapshot.replace(target)
    _sync_folder(target.parent)
    return previous


def _runs_beyond(database: Database, other: Database) -> list[int]:
    """The ids of the runs that the other database lacks, or has only in an older state."""
    logs = (RunLog(database, run) for run in summaries.run_ids(database))
    return [
        log.run.run
        for log in logs
        if not any(_has_all_of(held, log) for held in copies.copies_of(other, log.run.uid))
    ]


def _has_all_of(one: RunLog, other: RunLog) -> bool:
    ours, theirs = (set(annotations.read(log.database, log.run.run)) for log in (one, other))
    return copies.covers(one, other) and ours >= theirs


def _move_aside(damaged: Path) -> Path:
    """Rename a file that can't be read, with its log, since more may be recovered from it."""
    aside = _unused_name(damaged)
    for suffix in ("", "-wal", "-journal"):
        with suppress(FileNotFoundError):
            side_file(damaged, suffix).replace(side_file(aside, suffix))
    return aside


def _unused_name(target: Path) -> Path:
    """A name beside the target that `*.sqlite` doesn't match."""
    names = (side_file(target, f".previous-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _sync_folder(folder: Path) -> None:
    """Have a rename survive a power cut, where the file system can promise that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
