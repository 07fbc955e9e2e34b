"""The summaries of many runs as they stood at one commit."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, select

from evodb.store import log, summaries
from evodb.store.database import Database
from evodb.store.fold import FoldState
from evodb.store.schema import generations, runs

_CLOSED_GENERATIONS = (
    select(*list(generations.c)[1:])
    .where(generations.c.run == bindparam("run"), generations.c.generation < bindparam("closed"))
    .order_by(generations.c.generation)
)


class Snapshot:
    """The rows of `runs`, read at once: all of them, or those of the `chosen` ids.

    summaries: each run's row as SQLite holds it, with None for an unknown seed.
    totals: how many rows each of a run's streams has. `log.stream_events` reads up to them.
    Any thread may use a snapshot.
    """

    def __init__(self, database: Database, chosen: Sequence[int] | None = None) -> None:
        self.database = database
        names = runs.c.keys()
        query = f"SELECT {', '.join(names)} FROM runs"
        if chosen is not None:
            query += f" WHERE run IN ({', '.join(f'{run:d}' for run in chosen)})"
        with database.reading() as connection:
            found = connection.exec_driver_sql(f"{query} ORDER BY run").all()
            summaries.require_known_versions(database, chosen)
        rows = [dict(zip(names, row, strict=True)) for row in found]
        self.summaries: dict[int, dict[str, Any]] = {row["run"]: row for row in rows}
        self._states = {
            row["run"]: summaries.decode_state(row["run"], row.pop("tally")) for row in rows
        }
        self.totals = {run: state.totals for run, state in self._states.items()}
        for row in rows:
            row["seed"] = row["seed"] or None
            if row["status"] == "running" and self._has_died(row["run"]):
                row["status"] = "interrupted"

    def state(self, run: int) -> FoldState:
        """The part of a run's summary that isn't shown, such as the names of its metrics."""
        return self._states[run]

    def close(self) -> None:
        """Close the database."""
        self.database.close()

    def generations(self, run: int) -> list[tuple[Any, ...]]:
        """A run's generations, with the fields of `GenerationSummary`."""
        state = self._states[run]
        summary = self.summaries[run]
        closed = state.totals["generations"]
        with self.database.reading() as connection:
            found = connection.execute(_CLOSED_GENERATIONS, {"run": run, "closed": closed}).all()
        if len(found) != closed:
            what = "rows of the table generations are missing"
            raise log.explain_missing(self.database, run, what)
        rows = list(map(tuple, found))
        if summary["generations"] > closed:
            # The table's row for an open generation changes with every commit.
            mean = state.open_sum / state.open_valid if state.open_valid else None
            rows.append((closed, summary["evaluations"], state.open_best, mean, None, None, False))
        return rows

    def _has_died(self, run: int) -> bool:
        return summaries.find_run(self.database, run).status == "interrupted"
