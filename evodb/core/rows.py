"""The content of a run: six streams of rows, which travel and are stored in batches.

A row's id is its place in its stream, from 1. `COLUMNS` declares what each stream holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from evodb.core.arrays import ID, Array, Bools, Index, Ints, Ragged
from evodb.core.genomes import GENE_FIELDS
from evodb.core.metrics import PREFIX, absent, present

Stream: TypeAlias = Literal[
    "genotypes", "blueprints", "trials", "selections", "metrics", "generations"
]
STREAMS: tuple[Stream, ...] = get_args(Stream)
COUNTED = STREAMS[:4]
"""The streams whose lengths a close records. A generation's metrics may come after its close."""
Column: TypeAlias = Array | Ragged


class StreamColumn(NamedTuple):
    """What one column of a stream holds. No value is null.

    dtype: of each number in it.
    form: whether a row has one number, a list of them, or text in UTF-8.
    refers_to: the stream whose ids it holds. Only a parent may be 0, for none.
    optional: some runs don't have the column.
    """

    dtype: type[np.generic]
    form: Literal["value", "list", "text"] = "value"
    refers_to: Stream | None = None
    optional: bool = False


def _offspring(stream: Stream) -> dict[str, StreamColumn]:
    return {
        "generation": StreamColumn(ID),
        "parent_a": StreamColumn(ID, refers_to=stream),
        "parent_b": StreamColumn(ID, refers_to=stream),
        "operator": StreamColumn(np.uint8, "text"),
    }


COLUMNS: dict[Stream, dict[str, StreamColumn]] = {
    "genotypes": {
        **_offspring("genotypes"),
        **{
            name: StreamColumn(dtype, "list", optional=name != "weights")
            for name, dtype in GENE_FIELDS.items()
        },
        # JSON for a genome that is more than numbers, and otherwise empty.
        "data": StreamColumn(np.uint8, "text", optional=True),
    },
    "blueprints": {
        **_offspring("blueprints"),
        "members": StreamColumn(ID, "list", "genotypes"),
    },
    "trials": {
        "generation": StreamColumn(ID),
        "blueprint": StreamColumn(ID, refers_to="blueprints"),
        "fitness": StreamColumn(np.float64),
        "steps": StreamColumn(np.int64),
        "solved": StreamColumn(np.bool_),
        # Where validation decides `solved`, this keeps what the task said of the one trial.
        "passed": StreamColumn(np.bool_, optional=True),
        "test": StreamColumn(np.bool_),
        # The `Conditions` and their results, where the task is noisy or normalises its inputs.
        "draw": StreamColumn(np.int32, optional=True),
        "horizon": StreamColumn(np.int32, optional=True),
        "halfway": StreamColumn(np.float64, optional=True),
        "moments": StreamColumn(np.float64, "list", optional=True),
        "credits": StreamColumn(np.int32),  # the length of `credited`
        "episodes": StreamColumn(np.float64, "list"),
        # The blueprint's members, or nobody if the trial was invalid or a test.
        "credited": StreamColumn(ID, "list", "genotypes"),
        # Then a column of float64 for each metric, which core/metrics.py describes.
    },
    "selections": {
        "generation": StreamColumn(ID),
        "genotype": StreamColumn(ID, refers_to="genotypes"),
        "fitness": StreamColumn(np.float64),
        "survived": StreamColumn(np.bool_),
        "species": StreamColumn(ID),
    },
    "metrics": {
        "generation": StreamColumn(ID),
        "name": StreamColumn(np.uint8, "text"),
        "value": StreamColumn(np.float64),
    },
    "generations": {
        "generation": StreamColumn(ID),
        **dict.fromkeys(COUNTED, StreamColumn(np.int64)),  # their lengths at this close
        "began": StreamColumn(np.int64),  # the trials before the latest restart
        "diversity": StreamColumn(np.float64),
        "species": StreamColumn(ID),  # how many there are
        "kept": StreamColumn(ID, "list", "blueprints"),
        "kept_fitness": StreamColumn(np.float64, "list"),
        "memory": StreamColumn(np.uint8, "list"),  # MessagePack
    },
}


def is_sparse(name: str) -> bool:
    """Whether rows may be blank in this column. A batch in which all are may leave it out."""
    return name == "data" or name.startswith(PREFIX)


def filled(column: Column) -> Bools:
    """Which rows of a sparse column aren't blank."""
    return column.lengths > 0 if isinstance(column, Ragged) else present(column)


def _blank(name: str, count: int) -> Column:
    return Ragged.of_bytes([b""] * count) if name == "data" else absent(count)


class Table:
    """Named columns of one length."""

    def __init__(self, columns: dict[str, Column]) -> None:
        self.columns = columns

    @classmethod
    def join(cls, parts: Sequence["Table"]) -> "Table":
        """The parts end to end, with the columns that all of them have, and any sparse ones."""
        if len(parts) == 1:
            return parts[0]
        sparse = sorted(filter(is_sparse, set().union(*(part.columns for part in parts))))
        parts = [part.with_blanks(sparse) for part in parts]
        return cls(
            {
                name: Ragged.join([part.lists(name) for part in parts])
                if isinstance(column, Ragged)
                else np.concatenate([part[name] for part in parts])
                for name, column in parts[0].columns.items()
                if all(name in part.columns for part in parts)
            }
        )

    def with_blanks(self, names: Sequence[str]) -> "Table":
        """The table with a blank column for each of these sparse ones that it lacks."""
        lacking = {name: _blank(name, len(self)) for name in names if name not in self.columns}
        return Table(self.columns | lacking) if lacking else self

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> Array:
        """A column of single values, as (rows)."""
        column = self.columns[name]
        assert not isinstance(column, Ragged), f"{name} holds lists"
        return column

    def lists(self, name: str) -> Ragged:
        """A column of lists or text."""
        column = self.columns[name]
        assert isinstance(column, Ragged), f"{name} holds single values"
        return column

    def take(self, rows: Index) -> "Table":
        """The rows at these positions, which count from 0."""
        return Table({name: column[rows] for name, column in self.columns.items()})


@dataclass(frozen=True, slots=True)
class Rows:
    """Consecutive rows of one stream, starting at the id `first`."""

    stream: Stream
    first: int
    table: Table

    @property
    def last(self) -> int:
        """The id of the last row."""
        return self.first + len(self.table) - 1

    def between(self, first: int, last: int) -> "Rows":
        """Those of the rows whose ids lie in this range, which includes both ends."""
        if first <= self.first and last >= self.last:
            return self
        start = max(first - self.first, 0)
        table = self.table.take(slice(start, max(last - self.first + 1, start)))
        return Rows(self.stream, self.first + start, table)


def horizons_in(trials: Table) -> Ints:
    """The step at which each of these trials was cut, or 0 for a whole one."""
    return trials["horizon"] if "horizon" in trials.columns else np.zeros(len(trials), np.int32)


def played_whole(trials: Table) -> Bools:
    """Which of these trials had no horizon of their own, so that their fitness can be compared."""
    return np.equal(horizons_in(trials), 0)
