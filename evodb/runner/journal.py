"""Gives ids to what a run makes, and holds it until the next commit.

This is the hot path of recording, so an entry is one tuple and columns are built at the commit.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evodb.core.arrays import ID, Bools, Ints
from evodb.core.columns import Operator, checked_operator
from evodb.core.conditions import Conditions
from evodb.core.genomes import Genomes
from evodb.core.metrics import with_names
from evodb.core.population import Blueprints, Closing
from evodb.core.rows import COUNTED, STREAMS, Rows, Stream
from evodb.core.task import Results
from evodb.runner.journal_tables import table_of

COMMIT_SECONDS = 0.25
_MAX_ID = np.iinfo(ID).max


class Journal:
    """`totals` counts each stream's rows so far. The arrays that it is given become its own."""

    def __init__(
        self, totals: Mapping[Stream, int] | None = None, metric_names: frozenset[str] = frozenset()
    ) -> None:
        self.totals = {**dict.fromkeys(STREAMS, 0), **(totals or {})}
        self._metric_names = metric_names
        self._flushed = dict(self.totals)
        self._entries: list[tuple[Any, ...]] = []
        self._settled = 0

    @property
    def generation(self) -> int:
        """The number of the open generation."""
        return self.totals["generations"]

    def add_genotypes(
        self,
        genomes: Genomes,
        operator: Operator,
        parent_a: ArrayLike | None = None,
        parent_b: ArrayLike | None = None,
    ) -> Ints:
        """Add genotypes, and return their ids. Parents are ids, as (genotypes), with 0 for none."""
        return self._add_offspring("genotypes", genomes, operator, parent_a, parent_b)

    def add_blueprints(
        self,
        members: Ints,
        operator: Operator,
        parent_a: ArrayLike | None = None,
        parent_b: ArrayLike | None = None,
    ) -> Ints:
        """Add teams of genotype ids, as (teams, size), and return their ids."""
        return self._add_offspring("blueprints", members, operator, parent_a, parent_b)

    def add_trials(
        self,
        blueprints: Blueprints,
        results: Results,
        *,
        test: bool = False,
        solved: Bools | None = None,
        conditions: Conditions | None = None,
    ) -> None:
        """Add a trial of each blueprint.

        A run with validation gives its own verdicts as `solved`, and the task's become `passed`.
        A run gives `conditions` for all of its trials, or for none.
        """
        count = len(results.fitness)
        if results.metrics:
            self._metric_names = with_names(self._metric_names, results.metrics)
        entry = ("trials", self.generation, count, blueprints, results, test, solved, conditions)
        self._entries.append(entry)
        self.totals["trials"] += count
        self._settled = len(self._entries)

    def close_generation(
        self,
        closing: Closing,
        diversity: float,
        began: int = 0,
        metrics: Mapping[str, float] | None = None,
    ) -> None:
        """Add the selection and the close. `began` counts the trials before the latest restart."""
        totals, count = self.totals, len(closing.genotypes)
        if metrics:
            self._metric_names = with_names(self._metric_names, metrics)
            self._entries.append(("metrics", self.generation, len(metrics), metrics))
            totals["metrics"] += len(metrics)
        totals["selections"] += count
        counts = [totals[stream] for stream in COUNTED]
        entry = ("generations", self.generation, count, closing, counts, began, diversity)
        self._entries.append(entry)
        totals["generations"] += 1
        self._settled = len(self._entries)

    def flush(self, *, settled_only: bool = False) -> list[Rows]:
        """Hand over the new rows. `settled_only` keeps back what came after the last trial.

        An interrupt can fall anywhere in a step, and then the log should end at a trial.
        """
        count = self._settled if settled_only else len(self._entries)
        entries: dict[str, list[tuple[Any, ...]]] = {stream: [] for stream in STREAMS}
        for entry in self._entries[:count]:
            entries[entry[0]].append(entry)
        entries["selections"] = [entry for entry in entries["generations"] if entry[2]]
        batch = [
            Rows(stream, self._flushed[stream] + 1, table_of(stream, entries[stream]))
            for stream in STREAMS
            if entries[stream]
        ]
        self._flushed.update({rows.stream: rows.last for rows in batch})
        del self._entries[:count]
        self._settled = 0
        return batch

    def _add_offspring(
        self,
        stream: Stream,
        content: Genomes | Ints,
        operator: Operator,
        parent_a: ArrayLike | None,
        parent_b: ArrayLike | None,
    ) -> Ints:
        count, before = len(content), self.totals[stream]
        if before + count >= _MAX_ID:
            raise ValueError(f"a run holds at most {_MAX_ID:,} {stream}")
        operator = checked_operator(operator, count)
        parents = _parents(parent_a, count, before), _parents(parent_b, count, before)
        if count:
            self._entries.append((stream, self.generation, count, content, operator, *parents))
            self.totals[stream] = before + count
        return np.arange(before + 1, before + count + 1, dtype=ID)


def _parents(given: ArrayLike | None, count: int, known: int) -> Ints:
    if given is None:
        return np.zeros(count, ID)
    parents = np.array(given, ID)
    if parents.shape != (count,):
        raise ValueError(f"expected {count} parents, got an array of shape {parents.shape}")
    unsigned = parents.view(np.uint32)
    if count and unsigned.item(unsigned.argmax()) > known:
        raise ValueError(f"parents must be earlier ids, up to {known}, or 0 for none")
    return parents
