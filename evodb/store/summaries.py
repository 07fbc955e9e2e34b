"""Reading and writing the summary tables."""

from collections.abc import Collection, Container, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import msgspec
from sqlalchemy import Connection, case, select
from sqlalchemy.dialects import sqlite

from evodb.core.run import GenerationSummary, Run
from evodb.errors import BadInput, Damaged, did_you_mean
from evodb.store.database import Database
from evodb.store.fold import FoldState, RunFold
from evodb.store.revisions import unknown_version
from evodb.store.schema import UNKNOWN_VERSION, generations, runs


def _upsert_generation() -> str:
    insert = sqlite.insert(generations)
    new, old = insert.excluded, generations.c
    scored = ("evaluations", "best_fitness", "mean_fitness")
    changes = {name: case((new.evaluations, new[name]), else_=old[name]) for name in scored}
    closing = {name: new[name] for name in ("diversity", "species", "restart")}
    statement = insert.on_conflict_do_update(["run", "generation"], set_={**changes, **closing})
    return str(statement.compile(dialect=sqlite.dialect()))


ANNOTATED_FIELDS = ("name", "tags", "notes")
"""Annotations change these at any time, so a run's writer leaves them alone."""

_UPSERT_GENERATION = _upsert_generation()
# As text, because SQLAlchemy's handling of so many parameters would cost more than the update.
_ASSIGNMENTS = ", ".join(
    f"{name} = :{name}" for name in runs.c.keys()[1:] if name not in ANNOTATED_FIELDS
)
_UPDATE_RUN = f"UPDATE runs SET {_ASSIGNMENTS} WHERE run = :id"
_SAVE_CURVES = "INSERT OR REPLACE INTO curves (run, state) VALUES (?, ?)"
_COLUMNS = runs.c.keys()
_SELECT_RUN = f"SELECT {', '.join(_COLUMNS)} FROM runs WHERE run = ?"
_PUBLIC = select(*(column for column in runs.c if column.name != "tally")).order_by(runs.c.run)
_UNREADABLE = f"SELECT run, kind, first, last, version FROM events WHERE {UNKNOWN_VERSION}"
_JSON_FIELDS = ("config", "unseen")
_FLAGS = ("keep_going", "external")
_MAX_ID = 2**63 - 1
_ROWS_AT_ONCE = 100


def row_of(summary: RunFold) -> dict[str, Any]:
    """The run's row in the table `runs`, without its id."""
    row = msgspec.structs.asdict(summary.run)
    del row["run"]
    for field in _JSON_FIELDS:
        row[field] = msgspec.json.encode(row[field]).decode()
    row["seed"] = "" if summary.run.seed is None else str(summary.run.seed)
    row["tags"], row["notes"] = texts(summary.run.tags), texts(summary.run.notes)
    row["tally"] = msgspec.msgpack.encode(summary.state, order="deterministic")
    return row


def texts(items: list[str]) -> str | None:
    """Tags or notes as their column holds them."""
    return msgspec.json.encode(items).decode() if items else None


def texts_in(run: int, stored: str | None) -> list[str]:
    """The tags or notes in a column of this run's row."""
    if stored is None:
        return []
    with decoding(run):
        return msgspec.json.decode(stored, type=list[str])


def save(connection: Connection, summary: RunFold) -> None:
    """Write the run's row, its curves, and the generations that changed since the last save."""
    run = summary.run.run
    connection.exec_driver_sql(_UPDATE_RUN, {"id": run, **row_of(summary)})
    if summary.curves:
        connection.exec_driver_sql(_SAVE_CURVES, (run, msgspec.msgpack.encode(summary.curves)))
    if summary.changed:
        # Bare tuples: a fast run closes thousands of generations a second.
        rows = [(run, *row) for row in summary.changed.values()]
        _upsert_generations(connection, rows)
        summary.changed.clear()


def _upsert_generations(connection: Connection, rows: list[tuple[Any, ...]]) -> None:
    """Many rows a statement, since Python gives up its lock for each statement."""
    whole = len(rows) - len(rows) % _ROWS_AT_ONCE
    if whole:
        one = f"({', '.join('?' * len(rows[0]))})"
        statement = _UPSERT_GENERATION.replace(one, ", ".join([one] * _ROWS_AT_ONCE))
        blocks = (rows[start : start + _ROWS_AT_ONCE] for start in range(0, whole, _ROWS_AT_ONCE))
        connection.exec_driver_sql(statement, [tuple(chain(*block)) for block in blocks])
    if whole < len(rows):
        connection.exec_driver_sql(_UPSERT_GENERATION, rows[whole:])


def load(database: Database, run: int) -> RunFold:
    """The fold as it was last committed. Its status doesn't know of a death since then."""
    with database.reading():
        found = database.rows(_SELECT_RUN, [run])
        require_known_versions(database, [run])
    if not found:
        raise BadInput(f"There is no run {run} in {database.path}.")
    row = dict(zip(_COLUMNS, found[0], strict=True))
    return RunFold(_run_of(row), decode_state(run, row["tally"]))


def require_known_versions(database: Database, chosen: Container[int] | None = None) -> None:
    """Raise `Damaged` if one of these runs, or of all, has an event of an unknown version.

    An outdated file lacks the index for this. There, such an event is refused when it is reached.
    """
    if database.outdated:
        return
    for run, *event in database.rows(_UNREADABLE):
        if chosen is None or run in chosen:
            raise unknown_version(run, *event)


def decode_state(run: int, stored: bytes) -> FoldState:
    """Decode the column `tally` of a run's row."""
    with decoding(run):
        return msgspec.msgpack.decode(stored, type=FoldState)


def run_ids(database: Database, after: int = 0) -> list[int]:
    """The ids above `after` in order, even of runs whose summaries can't be read."""
    query = "SELECT run FROM runs WHERE run > ? ORDER BY run"
    return [run for (run,) in database.rows(query, [after])]


def uid_of(database: Database, run: int) -> str | None:
    """The uid of the run with this id, or None if there is no such run."""
    found = database.rows("SELECT uid FROM runs WHERE run = ?", [run])
    return found[0][0] if found else None


def list_runs(database: Database, ids: Collection[int] | None = None) -> list[Run]:
    """Every run, or those of `ids`, oldest first. One whose writer died shows as interrupted."""
    query = _PUBLIC if ids is None else _PUBLIC.where(runs.c.run.in_(ids))
    with database.reading() as connection:
        rows = connection.execute(query).mappings().all()
        require_known_versions(database)
    return [_with_liveness(database, _run_of(row)) for row in rows]


def find_id(database: Database, reference: int | str) -> int:
    """The id of the run with this id or name."""
    if isinstance(reference, Run):
        raise BadInput("Give the run's id or name, such as run.run, and not the Run itself.")
    text = str(reference).strip().encode(errors="replace").decode()
    by_id = text.isdecimal() and len(text) < len(str(_MAX_ID))
    query = select(runs.c.run).where(runs.c.run == int(text) if by_id else runs.c.name == text)
    with database.reading() as connection:
        run = connection.scalar(query)
        if run is not None:
            return int(run)
        names = connection.scalars(select(runs.c.name).where(runs.c.name.is_not(None))).all()
    suggestion = "" if by_id else did_you_mean(text, names)
    hint = suggestion or "`evodb runs` lists them."
    raise BadInput(f"There is no run {text!r} in {database.path}. {hint}")


def id_of_name(database: Database, name: str) -> int | None:
    """The id of the run that has exactly this name, or None."""
    with database.reading() as connection:
        run: int | None = connection.scalar(select(runs.c.run).where(runs.c.name == name))
    return run


def name_of(database: Database, run: int) -> str | None:
    """The name of the run with this id, if it has one."""
    found = database.rows("SELECT name FROM runs WHERE run = ?", [run])
    return found[0][0] if found else None


def find_run(database: Database, reference: int | str) -> Run:
    """The run with this id or name."""
    return _with_liveness(database, load(database, find_id(database, reference)).run)


def list_generations(
    database: Database, run: int, points: int | None = None
) -> list[GenerationSummary]:
    """A run's generations: all, or at most `points` evenly spaced from the first to the last."""
    query = select(*list(generations.c)[1:]).where(generations.c.run == run)
    with database.reading() as connection:
        count = connection.scalar(select(runs.c.generations).where(runs.c.run == run)) or 0
        if points is not None and count > points:
            chosen = [(count - 1) * point // max(points - 1, 1) for point in range(points)]
            query = query.where(generations.c.generation.in_(chosen))
        rows = connection.execute(query.order_by(generations.c.generation)).all()
    return [GenerationSummary(*row) for row in rows]


def _run_of(row: Mapping[Any, Any]) -> Run:
    with decoding(row["run"]):
        fields = {field: row[field] for field in Run.__struct_fields__}
        documents = {field: msgspec.json.decode(row[field]) for field in _JSON_FIELDS}
        documents |= {field: texts_in(row["run"], row[field]) for field in ("tags", "notes")}
        seed = None if row["seed"] == "" else int(row["seed"])
        flags = {field: bool(row[field]) for field in _FLAGS}
        return msgspec.convert({**fields, **documents, **flags, "seed": seed}, Run)


@contextmanager
def decoding(run: int) -> Iterator[None]:
    """Turn a failure to decode one of this run's summaries into `Damaged`."""
    try:
        yield
    except (ValueError, TypeError, msgspec.MsgspecError) as error:
        raise Damaged(
            f"The summary of run {run} is damaged ({error}). `evodb check --repair` rebuilds it."
        ) from error


def _with_liveness(database: Database, run: Run) -> Run:
    if run.status != "running" or database.locks.is_live(run.uid):
        return run
    # It may have finished, rather than died, since its row was read.
    run = load(database, run.run).run
    if run.status == "running":
        run.status = "interrupted"
    return run
