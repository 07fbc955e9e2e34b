"""Queries on runs as they stood when the session began."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeAlias, TypeVar
from weakref import WeakSet

import duckdb
import msgspec
import pyarrow as pa

from evodb.analytics.output_files import replacing
from evodb.analytics.sql import output, shortening, statements
from evodb.analytics.sql.engine import open_engine, sources_of
from evodb.analytics.sql.scope import Scope
from evodb.errors import BadInput

Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any] | None
QueryRelation: TypeAlias = duckdb.DuckDBPyRelation
ResultRow: TypeAlias = tuple[Any, ...]
_Description: TypeAlias = Sequence[Sequence[Any]]  # each column's name, type and more
Answer = TypeVar("Answer")

MEGABYTES = 1500
_PAGE = 10_000
_BATCH_ROWS = 122_880


class Session:
    """Every query sees the same rows, whatever writers commit meanwhile.

    Queries may run in any thread, and `interrupt` may come from any other.
    """

    def __init__(self, scope: Scope, megabytes: int = MEGABYTES) -> None:
        self._scope = scope
        self._megabytes = megabytes
        self._sources = sources_of(scope)
        self._connection = open_engine(self._sources, megabytes)
        self._cursors: WeakSet[duckdb.DuckDBPyConnection] = WeakSet([self._connection])
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sql(self, query: str, params: Parameters = None) -> QueryRelation:
        """A DuckDB relation. It runs when it is read, and then raises DuckDB's own errors."""
        return self._call(_relation, self._connection, query, params)

    def query(self, query: str, params: Parameters = None, *, shorten: bool = False) -> "Result":
        """Start a query whose rows are fetched page by page.

        `shorten` is for display: it cuts long lists and text, and ends them with an ellipsis.
        """
        cursor = self._cursor()
        columns = self._call(_execute_shortened if shorten else _execute, cursor, query, params)
        return Result(cursor, columns, self._call, shortened=shorten)

    def save(self, query: str, path: str | os.PathLike[str], params: Parameters = None) -> int:
        """Write a result to a .csv or .parquet file, whole or not at all. Returns its length."""
        format = output.format_of(Path(path))
        with replacing(Path(path), self._scope.paths) as file:
            return self._write(format, file, query, params)

    def write_csv(self, query: str, file: BinaryIO, params: Parameters = None) -> int:
        """Stream a result into an open file. Returns how many rows that was."""
        return self._write(output.CSV, file, query, params)

    def interrupt(self) -> None:
        """Stop the running queries, which raise `QueryInterrupted`. The session stays usable."""
        with self._lock:
            for cursor in self._cursors:
                with suppress(duckdb.ConnectionException):  # it has finished and been closed
                    cursor.interrupt()

    def close(self) -> None:
        """Stop the running queries, and release the databases."""
        with self._lock:
            cursors = [cursor for cursor in self._cursors if cursor is not self._connection]
        for connection in [*cursors, self._connection]:
            _shut(connection)
        self._scope.close()

    def _cursor(self) -> duckdb.DuckDBPyConnection:
        with self._explained(), self._lock:
            cursor = self._connection.cursor()
            self._cursors.add(cursor)
        return cursor

    def _write(
        self, format: output.FileFormat, file: BinaryIO, query: str, params: Parameters
    ) -> int:
        cursor = self._cursor()
        try:
            relation = self._call(_relation, cursor, query, params)
            reader = self._call(lambda: format.prepare(relation).to_arrow_reader(_BATCH_ROWS))
            batches = iter(lambda: self._call(next, reader, None), None)
            fields = map(pa.Field.with_name, reader.schema, output.unique(relation.columns))
            return format.write(file, pa.schema(fields), batches)
        finally:
            _shut(cursor)

    def _call(self, function: Callable[..., Answer], *arguments: object) -> Answer:
        """Call DuckDB on another thread: on this one, Ctrl-C would wait for a scan to end."""
        with self._explained(), ThreadPoolExecutor(1, "evodb-query") as pool:
            answer = pool.submit(function, *arguments)
            try:
                return answer.result()
            except KeyboardInterrupt:
                while not answer.done():
                    self.interrupt()
                    wait([answer], 0.05)
                raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, OSError) as error:
            for source in self._sources:
                if source.failure is not None and str(source.failure) in str(error):
                    raise source.failure from None
            raise statements.explain(error, self._megabytes) from error


class Result:
    """A running query, which computes little more than the rows that are fetched.

    Rows hold plain Python values, with JSON parsed. `columns` has no name twice.
    """

    def __init__(
        self,
        cursor: duckdb.DuckDBPyConnection,
        description: _Description,
        call: Callable[..., Any],
        *,
        shortened: bool,
    ) -> None:
        self._cursor = cursor
        self._call = call
        self._shortened = shortened
        self.columns = output.unique([column[0] for column in description])
        self.types = [str(column[1]) for column in description]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[ResultRow]:
        while page := self.fetch(_PAGE):
            yield from page

    def fetch(self, count: int) -> list[ResultRow]:
        """The next rows. Fewer than `count` means that they were the last."""
        rows: list[ResultRow] = self._call(self._cursor.fetchmany, count)
        if self._shortened:
            rows = [tuple(map(shortening.marked, row)) for row in rows]
        if "JSON" not in self.types:
            return rows
        return [tuple(map(_parsed, row, self.types)) for row in rows]

    def close(self) -> None:
        """Stop the query, and free what it holds."""
        _shut(self._cursor)


def _shut(connection: duckdb.DuckDBPyConnection) -> None:
    """Close a connection, after stopping whatever it is doing on other threads."""
    with suppress(duckdb.ConnectionException):  # it is closed already
        while True:
            connection.interrupt()
            try:
                return connection.close()
            except duckdb.ResourceInUseException:
                time.sleep(0.01)


def _execute(cursor: duckdb.DuckDBPyConnection, query: str, params: Parameters) -> _Description:
    statements.check(cursor, query)
    return cursor.execute(query, params).description


def _execute_shortened(
    cursor: duckdb.DuckDBPyConnection, query: str, params: Parameters
) -> _Description:
    if statements.check(cursor, query) == duckdb.StatementType.EXPLAIN:
        return _execute(cursor, query, params)
    relation = _relation(cursor, query, params)
    description = relation.description
    cursor.execute(shortening.shortened_query(relation), params)
    return description


def _relation(
    connection: duckdb.DuckDBPyConnection, query: str, params: Parameters
) -> QueryRelation:
    statements.check(connection, query)
    relation: QueryRelation | None = connection.sql(statements.without_ending(query), params=params)
    if relation is None:
        raise BadInput("SQL in evodb only reads, and that statement gives no rows.")
    return relation


def _parsed(value: Any, sql_type: str) -> Any:
    if sql_type != "JSON" or value is None:
        return value
    try:
        return msgspec.json.decode(value)
    except msgspec.DecodeError:
        return value  # DuckDB's JSON may hold NaN
