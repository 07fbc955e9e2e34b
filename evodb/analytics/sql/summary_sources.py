"""The relations that are read from summaries and notes: runs, generations, unseen, provenance."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import msgspec
import pyarrow as pa
from pyarrow import json as arrow_json

from evodb.analytics.species import has_false_species
from evodb.analytics.sql.pushdown import ScanFilter
from evodb.analytics.sql.settings_column import settings_expression
from evodb.analytics.sql.sources import Source
from evodb.core.run import GenerationSummary
from evodb.errors import Damaged
from evodb.store.provenance import provenance_of
from evodb.store.snapshot import Snapshot
from evodb.store.summaries import texts_in

_BATCH_ROWS = 20_000


class SummarySource(Source):
    """A relation whose rows are made in Python, one run at a time."""

    @abstractmethod
    def rows_of(self, snapshot: Snapshot, run: int) -> Iterator[dict[str, Any]]:
        """One run's rows, without the column `run`."""

    def batches(
        self, snapshot: Snapshot, runs: list[int], offset: int, schema: pa.Schema, where: ScanFilter
    ) -> Iterator[pa.RecordBatch]:
        """The rows of these runs, in batches of a bounded size."""
        rows: list[dict[str, Any]] = []
        for run in runs:
            for row in self.rows_of(snapshot, run):
                row["run"] = run + offset
                rows.append(row)
                if len(rows) == _BATCH_ROWS:
                    yield from _to_batches(rows, schema)
                    rows = []
        if rows:
            yield from _to_batches(rows, schema)


class RunSource(SummarySource):
    """The relation `runs`, from the rows as SQLite holds them."""

    def stored_type(self, sql_type: str) -> pa.DataType:
        """SQLite holds booleans as integers."""
        return super().stored_type("INTEGER" if sql_type == "BOOLEAN" else sql_type)

    def expressions(self) -> dict[str, str]:
        """A cast for each column, and `settings` from `config`."""
        runs = (run for each in self.scope.snapshots for run in each.summaries.values())
        return {
            **{column.name: f"{column.name}::{column.type}" for column in self.relation.columns},
            "settings": settings_expression(dict.fromkeys(run["config"] for run in runs)),
        }

    def count(self, snapshot: Snapshot) -> int:
        """The number of runs."""
        return len(snapshot.summaries)

    def rows_of(self, snapshot: Snapshot, run: int) -> Iterator[dict[str, Any]]:
        """The run's one row."""
        path = str(snapshot.database.path).encode(errors="backslashreplace").decode()
        summary = snapshot.summaries[run]
        lists = {field: texts_in(run, summary[field]) for field in ("tags", "notes")}
        yield {**summary, **lists, "unseen": None, "db": path, "db_run": run}


class GenerationSource(SummarySource):
    """The relation `generations`."""

    def count(self, snapshot: Snapshot) -> int:
        """The closed generations, and an open one for each run."""
        return sum(totals["generations"] + 1 for totals in snapshot.totals.values())

    def rows_of(self, snapshot: Snapshot, run: int) -> Iterator[dict[str, Any]]:
        """A row for each of the run's generations."""
        summary = snapshot.summaries[run]
        hide_species = has_false_species(summary["algo"], summary["restarts"])
        spent = 0
        for values in snapshot.generations(run):
            row = dict(zip(GenerationSummary._fields, values, strict=True))
            spent = row["evaluations"] = row["evaluations"] or spent  # 0 if it had no trials
            row["restart"] = bool(row["restart"])
            if hide_species:
                row["species"] = None
            yield row


class UnseenSource(SummarySource):
    """The relation `unseen`, from the JSON in `runs.unseen`."""

    def count(self, snapshot: Snapshot) -> int:
        """A guess from the commas in the JSON."""
        return sum(str(run["unseen"]).count(",") + 1 for run in snapshot.summaries.values())

    def rows_of(self, snapshot: Snapshot, run: int) -> Iterator[dict[str, Any]]:
        """A row for each of the champion's unseen episodes."""
        stored = snapshot.summaries[run]["unseen"]
        try:
            suites = msgspec.json.decode(stored, type=dict[str, list[float | None]])
        except (TypeError, msgspec.DecodeError) as error:
            raise Damaged(f"The summary of run {run} is damaged: {error}.") from error
        for suite, scores in suites.items():
            for episode, score in enumerate(scores):
                yield {"suite": suite, "episode": episode, "score": score}


class ProvenanceSource(SummarySource):
    """The relation `provenance`, from the runs' notes."""

    def expressions(self) -> dict[str, str]:
        """Casts for the columns that are handed over as text."""
        return {"time": "time::TIMESTAMP", "packages": "packages::JSON"}

    def count(self, snapshot: Snapshot) -> int:
        """A guess that no run was resumed."""
        return len(snapshot.summaries)

    def rows_of(self, snapshot: Snapshot, run: int) -> Iterator[dict[str, Any]]:
        """A row for the run's start, and for each time that it went on."""
        for entry in provenance_of(snapshot.database, run):
            packages = msgspec.json.encode(entry.packages).decode()
            yield {**msgspec.structs.asdict(entry), "packages": packages}


def _to_batches(rows: list[dict[str, Any]], schema: pa.Schema) -> list[pa.RecordBatch]:
    # By way of JSON, since pyarrow's own conversion imports pandas wherever it is installed.
    lines = msgspec.json.Encoder().encode_lines(rows)
    reading = arrow_json.ReadOptions(use_threads=False, block_size=len(lines))
    parsing = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    try:
        table = arrow_json.read_json(pa.BufferReader(lines), reading, parsing)
    except pa.ArrowInvalid as error:
        raise Damaged(f"A summary table is damaged: {error}.") from error
    return list(table.to_batches())
