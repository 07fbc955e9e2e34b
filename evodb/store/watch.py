"""Noticing that a database's files were changed from outside, and saving what can be saved."""

import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from evodb.errors import EvodbError, StoreError
from evodb.store.connections import connect_bare, copy_pages
from evodb.store.location import side_file
from evodb.store.locks import LockFile


class FileState(NamedTuple):
    """Enough of `stat` to tell that a file was replaced or written to."""

    identity: tuple[int, int]
    size: int
    modified: int


def file_state(path: Path) -> FileState | None:
    """The state of the file at this path, or None if none can be reached there."""
    try:
        found = path.stat()
    except OSError:
        return None
    return FileState((found.st_dev, found.st_ino), found.st_size, found.st_mtime_ns)


class FileWatch:
    """The files that a writer's connection has open.

    SQLite goes on writing to a file that has lost its name, and reports nothing.
    """

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self._path = path
        self._connection = connection
        files = (path, side_file(path, "-wal"), side_file(path, "-shm"))
        self._opened = {file: state.identity for file in files if (state := file_state(file))}
        self._seen = file_state(path)
        self._overwritten = False

    def find_displacement(self) -> str | None:
        """Say which of the files is not at its path any more, if any."""
        for file in self._opened:
            if not self._is_in_place(file):
                return f"{file} was {'replaced' if file_state(file) else 'moved or removed'}"
        return None

    def find_overwrite(self, turn: LockFile) -> str | None:
        """Say so if other content was written into the file, as `cp` does. Hold the turn to write.

        Only a change that no evodb made is looked into, since that reads the whole file.
        """
        state = file_state(self._path)
        uses_wal = len(self._opened) > 1  # without one, SQLite sees such a change itself
        if not uses_wal or state in (None, self._seen):
            return None
        if state and state.modified == turn.database_modified:
            return None
        self._overwritten = not _is_sound(self._connection) or self._holds_unknown_runs()
        return f"{self._path} was overwritten" if self._overwritten else None

    def accept_changes(self, turn: LockFile) -> None:
        """Note the file's state at the end of a turn to write, for this and other writers."""
        state = file_state(self._path)
        if state and state != self._seen:
            turn.database_modified = state.modified
        self._seen = state

    def rescue(self, cause: str) -> StoreError:
        """Copy what the connection holds to a new file. Returns the error that tells of it."""
        saved = self._save()
        is_whole = saved is not None and _is_whole(saved)
        if self._overwritten or (is_whole and not self._is_in_place(self._path)):
            self._detach_log()
        happened = f"{cause} while evodb was writing to it."
        if saved is None:
            return StoreError(
                f"{happened} No copy could be saved, so the runs that this command recorded are "
                "lost, as is whatever else only that file held."
            )
        if not is_whole:
            return StoreError(
                f"{happened} Some or all of its runs are lost. What could be read is in {saved}, "
                "from which `evodb merge` copies the runs that are whole."
            )
        return StoreError(
            f"{happened} Everything committed is saved in {saved}. Carry on there with --db, or "
            "bring it into another database with `evodb merge`."
        )

    def _is_in_place(self, file: Path) -> bool:
        state = file_state(file)
        return state is not None and state.identity == self._opened[file]

    def _holds_unknown_runs(self) -> bool:
        """Whether the main file has runs that its log hides. A young log covers every page."""
        query = "SELECT uid FROM main.runs"
        try:
            with closing(connect_bare(self._path, "mode=ro&immutable=1")) as main_file:
                return not set(main_file.execute(query)) <= set(self._connection.execute(query))
        except sqlite3.Error:  # between checkpoints, the main file alone need not be readable
            return False

    def _save(self) -> Path | None:
        for folder in (self._path.parent, os.curdir, tempfile.gettempdir()):
            try:
                handle, name = tempfile.mkstemp(".sqlite", f"{self._path.stem}-rescued-", folder)
            except OSError:
                continue
            os.close(handle)
            copy = Path(name).absolute()
            if self._copy_to(copy):
                return copy
            copy.unlink()
        return None

    def _copy_to(self, copy: Path) -> bool:
        try:
            self._connection.execute("BEGIN")
            self._connection.execute("SELECT 1 FROM sqlite_master").fetchall()
            copy_pages(self._connection, copy)
            return True
        except sqlite3.Error:
            return False
        finally:
            self._connection.rollback()

    def _detach_log(self) -> None:
        """Keep the old log out of whatever file has the name from here on."""
        if self._overwritten:
            # The last connection to close writes the log into the file, unless it is read-only.
            with suppress(sqlite3.Error), closing(connect_bare(self._path, "mode=ro")) as last:
                with suppress(sqlite3.Error):
                    last.execute("PRAGMA schema_version")
                self._connection.close()
        for file in self._opened:
            if file != self._path and self._is_in_place(file):
                with suppress(OSError):
                    file.unlink()


def _is_whole(copy: Path) -> bool:
    """A mixture of two files' pages can look sound to SQLite, so the events are checked too."""
    from evodb.store.check import check_database  # these two import this module
    from evodb.store.database import Database

    try:
        with Database(copy) as database:
            return check_database(database).ok
    except EvodbError:
        return False


def _is_sound(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute("PRAGMA shrink_memory")  # cached pages would hide the file's
        return connection.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
    except sqlite3.Error:
        return False
