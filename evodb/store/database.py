"""Opening a database safely, and its transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self, cast

from sqlalchemy import Connection

from evodb.errors import BadInput, EvodbError, NoDatabase, StoreError
from evodb.store import connections, location, revisions
from evodb.store.connections import explained
from evodb.store.location import Location, side_file
from evodb.store.locks import Locks
from evodb.store.schema import REVISION
from evodb.store.waiting import POLL_SECONDS, Wait
from evodb.store.watch import FileState, FileWatch, file_state

_WAL_BYTES = 16 << 20
_CONNECT_ATTEMPTS = 5

# A forked child keeps its parent's connections here, since even closing one would use it.
_inherited: list[Connection] = []


class Database:
    """One connection, at which threads take turns. Only the mode "create" makes a file.

    Reading never changes the file. One of an old revision is `outdated` until the first write.

    In a process that writes, nothing else may open the file, not even `open(path)`: closing that
    would drop SQLite's locks, and commits could then be lost.
    """

    def __init__(self, db: Location, mode: Literal["read", "write", "create"] = "read") -> None:
        self.path = location.locate(db)
        self.locks = Locks(self.path)
        self._process = os.getpid()
        self._mutex = threading.RLock()
        self._closed = False
        self.outdated = False
        # A reader that can't take SQLite's locks: the files as they were when it connected.
        self._unlocked: list[FileState | None] = []
        # A writer: its files, whether it has committed, and the error once it has lost them.
        self._watch: FileWatch | None = None
        self._has_written = self._is_writing = False
        self._loss: StoreError | None = None
        with explained(self.path):
            if self.path.is_dir():
                raise BadInput(f"{self.path} is a folder, not a database file.")
            if self.path.exists() and not self.path.is_file():
                raise BadInput(f"{self.path} is a device or a pipe, not a database file.")
            if mode != "create" and not self.path.exists():
                raise self._missing()
            if mode == "read":
                self._open_to_read()
            else:
                self._open_to_write(create=mode == "create")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. A writer whose file is gone raises, as in `writing`."""
        if self._process != os.getpid():
            _inherited.append(self._connection)
            return
        with self._mutex:
            if self._closed:
                return
            self._closed = True
            try:
                if self._watch and not self._loss:
                    self._finish_writing(self._watch)
            finally:
                self._connection.close()
        if self._loss:
            raise self._loss

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A consistent view. Keep it short, since the WAL can't be reused while it lasts."""
        self._require_own_connection()
        with self._mutex:
            if self._closed:
                raise BadInput(f"This view of {self.path} has been closed.")
            if self._connection.in_transaction():
                yield self._connection
                return
            if self._unlocked and self._unlocked != self._file_states():
                self._connection.close()
                self._open_to_read()
            try:
                with explained(self.path), self._connection.begin():
                    self._bare.execute("BEGIN")
                    yield self._connection
            except Exception:
                self._require_undisturbed()
                raise
            self._require_undisturbed()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, which is committed unless the block raises. Within one, it joins that.

        If the file has been moved, removed or replaced, this saves the database under a new name
        and raises a `StoreError` that gives it.
        """
        self._require_own_connection()
        assert self._watch, "the database was opened to read"
        with self._mutex, explained(self.path), ExitStack() as stack:
            if self._is_writing:
                yield self._connection
                return
            cause = self._watch.find_displacement()
            if not cause:
                turn = stack.enter_context(self.locks.writing())
                cause = self._watch.find_displacement() or self._watch.find_overwrite(turn)
                stack.callback(self._watch.accept_changes, turn)
            if cause:
                stack.enter_context(self._rescuing(self._watch, cause))
            with self._write_transaction():
                yield self._connection
            self._has_written = True

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        """The rows of a query that is made for each run. SQLAlchemy would take far longer."""
        with self.reading():
            return self._bare.execute(query, parameters).fetchall()

    def read_lists(self, position: int, spans: Iterable[tuple[int, int]]) -> list[bytes]:
        """Parts of the column `lists` of one event, without reading the rest of it."""
        with (
            self.reading(),
            self._bare.blobopen("events", "lists", position, readonly=True) as blob,
        ):
            return [cast(bytes, blob[start:stop]) for start, stop in spans]

    def copy_to(self, target: Path) -> None:
        """Make the file `target` a copy of this database as of its latest commit."""
        with self.reading() as connection:
            connection.exec_driver_sql("SELECT 1 FROM sqlite_master").all()
            with explained(target):
                connections.copy_pages(self._bare, target)

    @property
    def _bare(self) -> sqlite3.Connection:
        return cast(sqlite3.Connection, self._connection.connection.driver_connection)

    def _require_own_connection(self) -> None:
        """Raise if the connection can't be used. In a forked child, a reader makes its own."""
        if self._loss:
            raise self._loss
        if self._process == os.getpid():
            return
        if self._watch:
            raise StoreError(f"A forked process can't write to its parent's run in {self.path}.")
        _inherited.append(self._connection)
        self._process = os.getpid()
        self._mutex = threading.RLock()
        self._open_to_read()

    def _missing(self) -> BadInput:
        return NoDatabase(
            f"There is no database at {self.path}. Start one with `evodb run --algo eusane`, "
            "or name another with --db."
        )

    def _adopt_revision(self) -> str | None:
        """Return the file's revision, and make an old one read like the current one."""
        self._bare.execute("PRAGMA temp_store = MEMORY")
        with explained(self.path), self._connection.begin():
            self._connection.exec_driver_sql("BEGIN")
            revision = revisions.read_revision(self._connection, self.path)
            self.outdated = revision != REVISION
            if revision and self.outdated:
                revisions.create_views(self._connection)
        return revision

    # Reading

    def _open_to_read(self) -> None:
        # Side files come and go with the first and the last connection of other processes.
        for attempts_left in reversed(range(_CONNECT_ATTEMPTS)):
            before = self._file_states()
            try:
                with explained(self.path):
                    self._connect_to_read(before)
                return
            except EvodbError:
                if not attempts_left or before == self._file_states():
                    raise

    def _connect_to_read(self, states: list[FileState | None]) -> None:
        _, wal, shm, journal = states
        private_index = wal and not shm and not os.access(self.path.parent, os.W_OK)
        self._unlocked = []
        if private_index:
            options = "mode=ro&vfs=unix-none"
            self._unlocked = states
        elif wal:
            options = "mode=ro"  # leaves a killed writer's log as it is
        elif location.is_writable(self.path):
            options = "mode=rw"  # a read-only connection would leave its side files behind
        elif journal:
            options = "mode=ro"
        else:
            options = "mode=ro&immutable=1"  # side files can't be made here
            self._unlocked = states
        self._connection = connections.connect(self.path, options)
        try:
            if private_index:
                # SQLite then keeps the log's index in memory, in place of a -shm file.
                self._bare.execute("PRAGMA locking_mode = EXCLUSIVE")
            if self._adopt_revision() is None:
                raise self._missing()
            self._bare.execute("PRAGMA query_only = ON")
        except BaseException:
            self._connection.close()
            raise

    def _file_states(self) -> list[FileState | None]:
        suffixes = ("", "-wal", "-shm", "-journal")
        return [file_state(side_file(self.path, suffix)) for suffix in suffixes]

    def _require_undisturbed(self) -> None:
        """Without locks, a read that overlapped a change to the main file can't be trusted."""
        if self._unlocked and self._unlocked[0] != file_state(self.path):
            raise StoreError(
                f"Another process wrote to {self.path} during this read, which can't hold it off "
                "without write access to the file and its folder. Nothing is damaged: try again."
            )

    # Writing

    def _open_to_write(self, *, create: bool) -> None:
        location.require_writable(self.path)
        location.require_local(self.path)
        if self.path.exists() and not self.locks.has_been_written():
            self._require_one_name()
            with suppress(NoDatabase):  # refuse someone else's file before putting any beside it
                Database(self.path).close()
        with self.locks.writing() as turn:
            if not self.path.exists():
                location.remove_side_files(self.path)
            self._connection = connections.connect(self.path, "mode=rwc")
            try:
                empty = self._adopt_revision() is None
                if empty and not create:
                    raise self._missing()
                self._configure(empty=empty)
                if empty:
                    with self._write_transaction():
                        pass  # its upgrade creates the tables
            except BaseException:
                self._connection.close()
                raise
            self._watch = FileWatch(self.path, self._bare)
            self._watch.accept_changes(turn)

    def _require_one_name(self) -> None:
        """Each name of a file would get a log and locks of its own, which corrupts it."""
        if self.path.stat().st_nlink > 1:
            raise BadInput(
                f"Won't write {self.path}: it is a hard link, and writing to one file under two "
                "names loses data. Use its first name, a symbolic link, or a copy made by "
                "`evodb backup`."
            )

    def _configure(self, *, empty: bool) -> None:
        pragmas = []
        if empty:
            pragmas += ["page_size = 16384", "auto_vacuum = INCREMENTAL"]
        # A file keeps its rollback journal elsewhere too: its host may share it with a guest.
        if not location.supports_wal(self.path):
            pragmas.append("journal_mode = DELETE")
        elif empty:
            pragmas.append("journal_mode = WAL")
        pragmas += [
            f"journal_size_limit = {_WAL_BYTES}",
            # A copied run's events come before its row, and a migration may rebuild a table.
            "foreign_keys = OFF",
            # Some builds zero what is deleted, and all of that would pass through the WAL.
            "secure_delete = FAST",
        ]
        connections.make_durable(self._bare)
        for pragma in pragmas:
            self._bare.execute(f"PRAGMA {pragma}").fetchall()

    @contextmanager
    def _write_transaction(self) -> Iterator[None]:
        """An upgrade is part of the transaction, so a write that is refused undoes it too."""
        with explained(self.path), self._connection.begin():
            self._begin_exclusive()
            if self.outdated:
                revisions.upgrade(self._connection)
            self._is_writing = True
            try:
                yield
            finally:
                self._is_writing = False
        self.outdated = False

    def _begin_exclusive(self) -> None:
        """Wait in short steps for any program outside evodb's queue: SQLite ignores signals."""
        bare = self._bare
        wait = Wait(self.path)
        bare.execute(f"PRAGMA busy_timeout = {POLL_SECONDS * 1000:.0f}")
        try:
            while not bare.in_transaction:
                try:
                    bare.execute("BEGIN EXCLUSIVE")
                except sqlite3.OperationalError as error:
                    if connections.error_code(error) != sqlite3.SQLITE_BUSY:
                        raise
                    wait.poll(None)
        finally:
            bare.execute(f"PRAGMA busy_timeout = {connections.BUSY_SECONDS * 1000}")

    @contextmanager
    def _rescuing(self, watch: FileWatch, cause: str) -> Iterator[None]:
        """Let one more commit into the log, but not into the file, and then save a copy."""
        with suppress(sqlite3.Error):
            self._bare.execute("PRAGMA wal_autocheckpoint = 0")
        try:
            yield
        finally:
            raise self._give_up(watch, cause)

    def _give_up(self, watch: FileWatch, cause: str) -> StoreError:
        self._loss = watch.rescue(cause)
        self._connection.invalidate()
        return self._loss

    def _finish_writing(self, watch: FileWatch) -> None:
        cause = watch.find_displacement()
        if not cause:
            # Without a turn the commits are still safe in the log, for its holder to checkpoint.
            with suppress(TimeoutError, StoreError), self.locks.writing(patient=False) as turn:
                cause = watch.find_overwrite(turn)
                if not cause:
                    # Even with readers about, leave the main file whole: people copy it alone.
                    with suppress(sqlite3.Error):
                        self._bare.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                    self._connection.close()
                    watch.accept_changes(turn)
        if cause and self._has_written:
            self._give_up(watch, cause)
