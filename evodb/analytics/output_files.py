"""Writing files for the user: whole or not at all, and never over a database."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from evodb.errors import BadInput, EvodbError
from evodb.store.overwriting import outside_databases


@contextmanager
def replacing(path: Path, databases: Sequence[Path]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. An existing file's mode is kept.

    `databases` are those that this process has open. No database is ever written over.
    """
    with _explained(path, BadInput):
        target = outside_databases(path, databases)
        if target.exists() and not target.is_file():
            raise BadInput(f"Can't write {path}: it isn't an ordinary file.")
        partial = target.with_name(f".{secrets.token_hex(8)}.partial")
        file = partial.open("xb")
    try:
        with _explained(path, EvodbError):
            with file:
                _keep_access(target, partial)  # before there is anything to read in it
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def filling(path: Path, databases: Sequence[Path]) -> Iterator[Path]:
    """An empty folder, whose files move to the folder `path` once all of them are whole."""
    with _explained(path, BadInput):
        target = outside_databases(path, databases)
        if target.exists() and not target.is_dir():
            raise BadInput(f"Can't write {path}: it is a file, and a folder is needed.")
        beside = target if target.exists() else target.parent
        partial = tempfile.TemporaryDirectory(".partial", ".", beside)
    with _explained(path, EvodbError), partial as folder:
        yield Path(folder)
        files = list(Path(folder).iterdir())
        for file in files:
            outside_databases(target / file.name, databases)
        target.mkdir(exist_ok=True)
        for file in files:
            _keep_access(target / file.name, file)
            file.replace(target / file.name)


def _keep_access(old: Path, new: Path) -> None:
    """Give a file the mode of the one that it replaces and, where allowed, its owner and group."""
    if not old.exists():
        return
    found = old.stat()
    for owner, group in ((-1, found.st_gid), (found.st_uid, -1)):
        with suppress(OSError):
            os.chown(new, owner, group)
    shutil.copymode(old, new)


@contextmanager
def _explained(path: Path, kind: type[EvodbError]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno is None:  # whatever made the content failed, not the disk
            raise
        raise kind(f"Can't write {path}: {error.strerror}.") from error
