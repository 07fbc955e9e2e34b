"""Refusing to write a file over a database, its log or its locks."""

from collections.abc import Sequence
from pathlib import Path

from evodb.errors import BadInput
from evodb.store.location import full_path
from evodb.store.locks import Locks

_SQLITE_HEADER = b"SQLite format 3\0"
_SIDE_FILES = ("-wal", "-shm", "-journal", "-locks")


def outside_databases(path: Path, databases: Sequence[Path]) -> Path:
    """The full path. Raises `BadInput` if it is a database or a part of one.

    `databases` are those that this process has open.
    """
    target = full_path(path)
    refuse_side_file(target, databases)
    if _is_database(target, databases):
        raise _refusal(path)
    return target


def refuse_side_file(target: Path, databases: Sequence[Path]) -> None:
    """Raise `BadInput` if this full path is a database's log, or lies among its locks."""
    owners = [
        Path(str(place).removesuffix(suffix))
        for place in (target, target.parent)
        for suffix in _SIDE_FILES
        if place.name.endswith(suffix)
    ]
    if any(_is_database(owner, databases) for owner in owners):
        raise _refusal(target)


def _refusal(path: Path) -> BadInput:
    return BadInput(f"Won't write {path}: it is the database, another one, or a part of one.")


def _is_database(path: Path, known: Sequence[Path]) -> bool:
    if not path.is_file():
        return False
    # Opening a database that this process uses would drop SQLite's locks on it.
    if Locks(path).folder.exists() or any(map(path.samefile, known)):
        return True
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
