"""Checking a database for damage, and repairing summaries."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from evodb.errors import BadInput, Damaged
from evodb.processes.mapping import map_on_cores
from evodb.store import summaries
from evodb.store.batches import batches_of
from evodb.store.database import Database
from evodb.store.rebuild import rebuild
from evodb.store.verify import verify_run


class Checked(Struct):
    """Whether all is well, how many runs were checked, each fault, and the ids repaired."""

    ok: bool
    runs: int
    problems: list[str]
    repaired: list[int]


def check_database(
    database: Database, references: Sequence[int | str] = (), *, repair: bool = False
) -> Checked:
    """Verify the runs with these ids or names, or else all runs and the file itself."""
    chosen = [summaries.find_id(database, reference) for reference in references]
    file_problems = [] if chosen else _file_problems(database)
    try:
        chosen = chosen or summaries.run_ids(database)
    except Damaged as error:
        file_problems.append(str(error))
    problems = []
    repaired = []
    for run in chosen if file_problems else _suspect_runs(database, chosen):
        try:
            problem = _problem_of(verify_run, database, run)
        except Exception as error:
            # A file whose own structures are broken can answer with anything.
            if not file_problems:
                raise
            problem = f"Run {run} is damaged: reading it fails with {type(error).__name__}."
        # Writing to a broken file could spread the damage.
        if problem and repair and not file_problems:
            problem = _problem_of(rebuild, database, run)
            if not problem:
                repaired.append(run)
        if problem:
            problems.append(problem)
    problems += dict.fromkeys(file_problems)
    return Checked(not problems, len(chosen), problems, repaired)


def _suspect_runs(database: Database, runs: list[int]) -> list[int]:
    """The runs that fail a first verification, which may use several cores."""
    results = map_on_cores(partial(_failing_runs, database.path), batches_of(database, runs))
    return [run for failing in results for run in failing]


def _failing_runs(path: Path, runs: list[int]) -> list[int]:
    with Database(path) as database:
        return [run for run in runs if _problem_of(verify_run, database, run)]


def _file_problems(database: Database) -> list[str]:
    """What SQLite finds wrong with its own structures."""
    try:
        with database.reading() as connection:
            findings = connection.exec_driver_sql("PRAGMA integrity_check(10)").scalars().all()
    except Damaged as error:
        return [str(error)]
    if findings == ["ok"]:
        return []
    lines = [line for each in findings for line in each.splitlines() if not line.startswith("***")]
    return [f"{database.path} is damaged: SQLite reports '{line}'." for line in lines]


def _problem_of(work: Callable[[Database, int], None], database: Database, run: int) -> str | None:
    try:
        work(database, run)
    except (BadInput, Damaged) as error:
        if _is_deleted(database, run):
            return None
        if isinstance(error, BadInput):
            raise
        return str(error) if f"run {run} " in str(error).lower() else f"Run {run}: {error}"
    return None


def _is_deleted(database: Database, run: int) -> bool:
    """Whether another process has deleted the run since it was listed."""
    try:
        return run not in summaries.run_ids(database)
    except Damaged:
        return False
