"""The runs that a session sees, from one database or several, each under an id of its own."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from evodb.core.arrays import Ints
from evodb.core.names import Tags, require_tags
from evodb.errors import BadInput
from evodb.store import summaries
from evodb.store.database import Database
from evodb.store.location import Location, locate
from evodb.store.snapshot import Snapshot

STRIDE = 1_000_000
"""Run 7 of the first database is 7, run 7 of the second is 1000007, and so on."""


class Scope:
    """Holds the databases open until `close`, or until nothing refers to it."""

    def __init__(
        self, dbs: Sequence[Location], runs: Sequence[int | str] | None, tag: Tags | None = None
    ) -> None:
        self.paths: list[Path] = list(dict.fromkeys(map(locate, dbs)))
        with ExitStack() as stack:
            databases = [stack.enter_context(Database(path)) for path in self.paths]
            chosen: Sequence[list[int] | None] = (
                [None] * len(databases) if runs is None else _choose(databases, runs)
            )
            if tag is not None:
                chosen = _tagged(databases, chosen, tag)
            self.snapshots = list(map(Snapshot, databases, chosen))
            if len(databases) > 1:
                _refuse_overlap(self.snapshots)
            stack.pop_all()
        self.close = weakref.finalize(self, _close, self.snapshots)
        self._ids = [np.fromiter(snapshot.summaries, np.int64) for snapshot in self.snapshots]

    def __iter__(self) -> Iterator[tuple[Snapshot, Ints, int]]:
        """Each snapshot, with the ids that its runs have there and what to add to them."""
        for place, snapshot in enumerate(self.snapshots):
            yield snapshot, self._ids[place], place * STRIDE


def _choose(databases: list[Database], references: Sequence[int | str]) -> list[list[int]]:
    """An id means the session's id, and a name means the run of that name in each database."""
    chosen: list[list[int]] = [[] for _ in databases]
    for reference in references:
        candidates: dict[int, int | str] = dict.fromkeys(range(len(databases)), reference)
        text = str(reference).strip()
        if text.isdecimal() and len(text) < 19:
            place = min(int(text) // STRIDE, len(databases) - 1)
            candidates = {place: int(text) - place * STRIDE}
        refusals = []
        for place, local in candidates.items():
            try:
                chosen[place].append(summaries.find_id(databases[place], local))
            except BadInput as refusal:
                refusals.append(refusal)
        if len(refusals) == len(candidates):
            raise refusals[0]
    return chosen


def _tagged(
    databases: list[Database], chosen: Sequence[list[int] | None], tag: Tags
) -> list[list[int]]:
    """In each database, those of the chosen runs, or of all, that have the tags."""
    listed = list(map(summaries.list_runs, databases))
    tagged = set(map(id, require_tags([run for runs in listed for run in runs], tag)))
    allowed = [None if ids is None else set(ids) for ids in chosen]
    return [
        [run.run for run in runs if id(run) in tagged and (ids is None or run.run in ids)]
        for runs, ids in zip(listed, allowed, strict=True)
    ]


def _refuse_overlap(snapshots: list[Snapshot]) -> None:
    for snapshot in snapshots[:-1]:
        if max(snapshot.summaries, default=0) >= STRIDE:
            raise BadInput(
                f"{snapshot.database.path} has run ids of {STRIDE:,} or more, so it can only be "
                "the last of several databases."
            )


def _close(snapshots: list[Snapshot]) -> None:
    for snapshot in snapshots:
        snapshot.close()
