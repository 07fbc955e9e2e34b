"""Tags, notes and new names: events that anyone may add to a run, even while it is live.

They stand beside the run's log and change no digest. Each has an id and a clock, and for each tag
or note, and for the name, the latest event decides. So a merge takes the union of two copies'
events, any order of merges gives the same result, and a tag that was removed stays removed.
"""

import re
import time
import uuid
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select, update

from evodb.core.events import now
from evodb.core.names import MAX_NOTES, MAX_TAGS, tag_key
from evodb.errors import BadInput, Damaged
from evodb.store import summaries
from evodb.store.database import Database
from evodb.store.log import RunLog
from evodb.store.records import records_of_kinds, sealed
from evodb.store.schema import ANNOTATED, runs
from evodb.store.writer import insert_records, require_free_name

Subject = Literal["tag", "note", "name"]


class Annotation(Struct, frozen=True, order=True):
    """One change. `clock` is in nanoseconds, and later than that of any event known at the time."""

    clock: int
    id: str
    time: str
    subject: Subject
    text: str
    removed: bool = False


class Annotations(NamedTuple):
    """What a run's annotations come to. `name` is None if it was never renamed."""

    name: str | None
    tags: list[str]
    notes: list[str]

    @classmethod
    def after(cls, events: Iterable[Annotation]) -> "Annotations":
        """Fold the events, in whatever order they are given."""
        name = None
        held: dict[Subject, dict[str, str]] = {"tag": {}, "note": {}}
        for event in sorted(events):
            key = tag_key(event.text) if event.subject == "tag" else event.text
            if event.subject == "name":
                name = event.text
            elif event.removed:
                held[event.subject].pop(key, None)
            else:
                held[event.subject].setdefault(key, event.text)
        tags = [tag for _, tag in sorted(held["tag"].items())]
        return cls(name, tags, list(held["note"].values()))

    def allows(self, name: str | None) -> bool:
        """Whether a renamed run may have this name. A merge numbers a name that is taken."""
        return bool(re.fullmatch(rf"{re.escape(self.name or '')}(-\d+)?", name or ""))


def read(database: Database, run: int) -> list[Annotation]:
    """A run's annotations, in the order in which they reached this database."""
    records = records_of_kinds(database, run, ANNOTATED)
    try:
        return [msgspec.json.decode(record.payload, type=Annotation) for record in records]
    except msgspec.DecodeError as error:
        raise Damaged(f"Run {run} is damaged: in '{ANNOTATED}', {error}.") from error


def annotate(
    database: Database, run: int, subject: Subject, texts: Sequence[str], *, removed: bool = False
) -> Annotations:
    """Add or remove tags or notes, or give a name, all or none, and return what the run then has.

    The texts have been checked.
    """
    with database.writing() as connection:
        if summaries.load(database, run).run.name != texts[0] and subject == "name":
            require_free_name(connection, texts[0])
        known = read(database, run)
        start = max(time.time_ns(), *(event.clock + 1 for event in known), 0)
        new = [
            Annotation(clock, uuid.uuid4().hex, now(), subject, text, removed)
            for clock, text in enumerate(texts, start)
        ]
        result = Annotations.after([*known, *new])
        for what, held, most in (("tag", result.tags, MAX_TAGS), ("note", result.notes, MAX_NOTES)):
            if what == subject and not removed and len(held) > most:
                raise BadInput(f"A run has at most {most} {what}s. Remove some first.")
        _append(connection, run, known, new)
    return result


def bring(database: Database, run: int, events: Sequence[Annotation]) -> bool:
    """Give a run those of another copy's annotations that it lacks, and say if there were any."""
    if not events or set(events) <= set(read(database, run)):
        return False
    with database.writing() as connection:
        known = read(database, run)
        _append(connection, run, known, sorted(set(events).difference(known)))
    return True


def retry_name(database: Database, run: int) -> None:
    """Give a renamed run the name that was taken when it was merged, if that is free by now."""
    wanted = Annotations.after(read(database, run)).name
    if wanted and summaries.id_of_name(database, wanted) is None:
        with database.writing() as connection:
            rebuild(connection, run, read(database, run))


def rebuild(
    connection: Connection, run: int, events: list[Annotation], first_name: str | None = None
) -> None:
    """Write the run's name, tags and notes. Without a renaming, its name is `first_name`."""
    result = Annotations.after(events)
    name = free_name(connection, result.name, run) if result.name else first_name
    values = {"tags": summaries.texts(result.tags), "notes": summaries.texts(result.notes)}
    connection.execute(update(runs).where(runs.c.run == run).values(name=name, **values))


def verify(log: RunLog) -> None:
    """Raise `Damaged` unless the run's name, tags and notes follow from its events."""
    run, result = log.run, Annotations.after(read(log.database, log.run.run))
    expected = {"name": result.name or log.started.name, "tags": result.tags, "notes": result.notes}
    if result.name and result.allows(run.name):
        del expected["name"]
    for field, value in expected.items():
        if getattr(run, field) != value:
            raise Damaged(
                f"Run {run.run} is damaged: runs.{field} disagrees with its events: "
                f"{getattr(run, field)!r}, not {value!r}."
            )


def free_name(connection: Connection, name: str, run: int = 0) -> str:
    """The name, or NAME-2, NAME-3 and so on if a run other than `run` has it."""
    candidate = name
    numbers = count(2)
    while connection.scalar(select(runs.c.run).where(runs.c.name == candidate, runs.c.run != run)):
        candidate = f"{name}-{next(numbers)}"
    return candidate


def _append(
    connection: Connection, run: int, known: list[Annotation], new: list[Annotation]
) -> None:
    records = [
        sealed(run, ANNOTATED, number, number, msgspec.json.encode(event))
        for number, event in enumerate(new, len(known) + 1)
    ]
    insert_records(connection, run, records)
    name = connection.scalar(select(runs.c.name).where(runs.c.run == run))
    rebuild(connection, run, [*known, *new], name)
