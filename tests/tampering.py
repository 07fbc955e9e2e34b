"""Changing a database behind evodb's back."""

import sqlite3
from contextlib import closing

from evodb.store import codec
from evodb.store.records import Record


def execute(db, statement, *parameters):
    with closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def first_event(db, run, kind):
    fields = ", ".join(Record._fields)
    query = f"select position, {fields} from events where run = ? and kind = ? order by 1"
    position, *record = execute(db, query, run, kind)[0]
    return position, Record(*record)


def flip_a_bit(db, run, kind, at=0.5, part="payload"):
    position, record = first_event(db, run, kind)
    data = bytearray(getattr(record, part))
    data[int(at * len(data))] ^= 1
    execute(db, f"update events set {part} = ? where position = ?", bytes(data), position)


def forge(db, run, stream, column, value):
    """Change the first row of a stream, and give the event a checksum that fits."""
    position, record = first_event(db, run, stream)
    rows = codec.decode_rows(record)
    rows.table.columns[column] = rows.table[column].copy()
    rows.table[column][0] = value
    _overwrite(db, position, codec.encode(run, rows, record.seconds, 0))


def stamp_version(db, run, kind, version, fitting_checksum=True):
    """Give the first event of a kind another version."""
    position, record = first_event(db, run, kind)
    record = record._replace(version=version)
    if fitting_checksum:
        record = record._replace(checksum=record.true_checksum())
    _overwrite(db, position, record)


def _overwrite(db, position, record):
    fields = ", ".join(f"{field} = ?" for field in record._fields)
    execute(db, f"update events set {fields} where position = ?", *record, position)
