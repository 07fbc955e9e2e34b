"""Checking, merging, deleting from and copying databases."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from evodb.core.lists import as_list
from evodb.store.backup import Copied, back_up, restore_backup
from evodb.store.check import Checked, check_database
from evodb.store.database import Database
from evodb.store.deletion import Deleted, delete_runs
from evodb.store.location import Location, full_path, locate
from evodb.store.merge import Merged, merge_databases

__all__ = ["Copied", "Deleted", "Merged", "backup", "delete", "merge", "restore"]


def merge(
    sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    db: Location = None,
    progress: Callable[[Merged], None] | None = None,
) -> list[Merged]:
    """Copy the runs of other databases into `db`, and return what became of each.

    Repeated, it brings only what is new. A damaged run is reported as failed, and doesn't stop the
    others. The sources stay as they are. `progress` is given each result as it comes.
    """
    results = []
    with closing(merge_databases(as_list(sources), db)) as merging:
        for result in merging:
            results.append(result)
            if progress:
                progress(result)
    return results


def delete(
    runs: int | str | Iterable[int | str],
    *,
    db: Location = None,
    confirm: Callable[[list[int]], bool] | None = None,
) -> Deleted:
    """Delete runs for good, and shrink the file. If one is live or unknown, none is deleted.

    `confirm` is given their ids first, and nothing is deleted unless it returns true.
    """
    with Database(db, "write") as database:
        return delete_runs(database, as_list(runs), confirm)


def backup(file: str | os.PathLike[str], *, db: Location = None) -> Copied:
    """Write a checked copy of `db` to `file`, whole or not at all. Runs may be live meanwhile.

    An existing file is replaced only if it is an evodb database with no work that `db` lacks.
    """
    return back_up(locate(db), full_path(file))


def restore(file: str | os.PathLike[str], *, db: Location = None) -> Copied:
    """Make `db` equal to the backup `file`, whole or not at all. No run in `db` may be live.

    If `db` is damaged or has work that the backup lacks, it is kept as the result's `previous`.
    """
    return restore_backup(full_path(file), locate(db))


def check(runs: Sequence[int | str] = (), *, repair: bool = False, db: Location = None) -> Checked:
    """Verify checksums, ids and summaries: of these runs, or of all runs and the file itself.

    `repair` rebuilds a run's faulty summaries from its events. It never changes an event.
    """
    with Database(db, "write" if repair else "read") as database:
        return check_database(database, runs, repair=repair)
