"""The state from which another program's loop resumes. A run keeps only its latest one."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from evodb.store.database import Database
from evodb.store.records import records_of_kinds, sealed
from evodb.store.schema import STATE, events
from evodb.store.writer import insert_records


class SavedState(NamedTuple):
    """`data` is what the loop gave once it had told this many `generations`."""

    generations: int
    data: bytes


def read(database: Database, run: int) -> SavedState | None:
    """The run's state, or None if it has none."""
    records = records_of_kinds(database, run, STATE)
    return SavedState(records[-1].last, records[-1].lists or b"") if records else None


def write(connection: Connection, run: int, state: SavedState) -> None:
    """Replace the run's state, within the caller's transaction."""
    connection.execute(delete(events).where(events.c.run == run, events.c.kind == STATE))
    record = sealed(run, STATE, state.generations, state.generations, b"", state.data)
    insert_records(connection, run, [record])


def is_newer(state: SavedState, database: Database, run: int) -> bool:
    """Whether a state of another copy of the run is from a later generation than its own."""
    query = select(events.c.last).where(events.c.run == run, events.c.kind == STATE)
    with database.reading() as connection:
        return state.generations > (connection.scalar(query) or 0)


def bring(database: Database, run: int, state: SavedState | None) -> None:
    """Give a run the state of another copy, whose rows it has, unless its own is as new."""
    if state and is_newer(state, database, run):
        with database.writing() as connection:
            if is_newer(state, database, run):
                write(connection, run, state)
