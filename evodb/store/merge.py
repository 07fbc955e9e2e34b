"""Bringing the runs of other databases into this one.

Of two copies of a run, the one that is further on replaces the other whole, so that no summary
mixes their states. Copies that went different ways are both kept. Annotations are pooled.
"""

import os
from collections.abc import Generator, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from evodb.errors import BadInput, Damaged
from evodb.store import annotations, copies, copying, states, summaries
from evodb.store.copying import copy_of
from evodb.store.database import Database
from evodb.store.location import Location, full_path, locate
from evodb.store.log import RunLog
from evodb.store.writer import RunWriter

MergeOutcome: TypeAlias = Literal["added", "updated", "present", "diverged", "failed"]


class Merged(Struct):
    """What became of one run of a source. `run` and `name` are those that it has in the target.

    added, updated (it had grown or been annotated), present (nothing new), diverged (added beside
    a copy that went another way), or failed (`problem` says why). `live`: it was still running in
    its source.
    """

    source: str
    source_run: int | None
    outcome: MergeOutcome
    run: int | None = None
    name: str | None = None
    renamed_from: str | None = None
    live: bool = False
    problem: str | None = None


def merge_databases(
    sources: Iterable[str | os.PathLike[str]], db: Location
) -> Generator[Merged, None, None]:
    """Merge each run of each source into `db`, and yield what became of it."""
    paths = _other_databases(sources, locate(db))
    with Database(db, "create") as target, copying.exclusively(target):
        numbered = []
        for path in paths:
            try:
                with Database(path) as source:
                    for run in summaries.run_ids(source):
                        merged = _merge_and_report(target, source, run)
                        if merged.run and merged.renamed_from:
                            numbered.append(merged.run)
                        yield merged
            except Damaged as error:
                yield Merged(str(path), None, "failed", problem=str(error))
        copies.number_diverged_copies(target)
        for run in numbered:  # a run that came later may have given up the name
            annotations.retry_name(target, run)


def _other_databases(sources: Iterable[str | os.PathLike[str]], target: Path) -> list[Path]:
    """The sources without the target, which `*.sqlite` brings along. Each must be a database."""
    given = list(dict.fromkeys(map(full_path, sources)))
    if not given:
        raise BadInput("Name at least one database to merge.")
    for path in given:
        if not path.exists():
            raise BadInput(f"There is no database at {path}. Nothing was merged.")
    others = [path for path in given if not (target.exists() and path.samefile(target))]
    if not others:
        raise BadInput(f"Can't merge {target} into itself. Name the target with --db.")
    for path in others:
        with suppress(Damaged):  # reported with the results, so that it stops no other source
            Database(path).close()
    return others


def _merge_and_report(target: Database, source: Database, run: int) -> Merged:
    try:
        with source.reading():  # a live run's state must be of a generation that the log has
            log = RunLog(source, run)
            state = states.read(source, run) if log.run.external else None
            annotated = annotations.read(source, run)
        outcome, numbers = _merge_run(target, log)
        for number in numbers:
            states.bring(target, number, state)
            if annotations.bring(target, number, annotated) and outcome == "present":
                outcome = "updated"
    except (BadInput, Damaged) as error:
        return Merged(str(source.path), run, "failed", problem=str(error))
    number = numbers[0]
    name = summaries.load(target, number).run.name
    renamed_from = log.run.name if name != log.run.name else None
    live = log.run.status == "running" and source.locks.is_live(log.run.uid)
    return Merged(str(source.path), run, outcome, number, name, renamed_from, live)


def _merge_run(target: Database, source: RunLog) -> tuple[MergeOutcome, list[int]]:
    """What was done, and the ids of the target's copies that now have all of the source's rows."""
    history = source.headers[1:]  # refuses events of an unknown version, even if they aren't new
    started = source.started
    held = copies.copies_of(target, started.uid)
    covering = [log.run.run for log in held if copies.covers(log, source)]
    if covering:
        return "present", covering
    for log in held:
        if copies.covers(source, log):
            _update(log, source)
            return "updated", [log.run.run]
    started = replace(
        started, uid=_free_uid(started.uid, held), name=_free_name(target, started.name)
    )
    events = (copy_of(source, header) for header in history)
    run = copying.add_copied_run(target, started, events, source.run.digest)
    return "diverged" if held else "added", [run]


def _update(held: RunLog, source: RunLog) -> None:
    """Make the held log equal to the source's."""
    with RunWriter.claim(held.database, held.run.run) as writer:
        if writer.summary.state != held.summary.state:
            raise BadInput(f"Run {held.run.run} went on here during the merge. Merge again.")
        shared = copies.shared_events(held, source)
        if shared < len(held.headers):
            shared = copying.replace_end(writer, held, source, shared)
        rest = (copy_of(source, header) for header in source.headers[shared:])
        copying.extend(writer, rest, source.run.digest)


def _free_uid(uid: str, held: list[RunLog]) -> str:
    taken = {log.run.uid for log in held}
    numbers = count(2)
    while uid in taken:
        uid = copies.numbered_uid(uid, next(numbers))
    return uid


def _free_name(database: Database, name: str | None) -> str | None:
    if name is None:
        return None
    with database.reading() as connection:
        return annotations.free_name(connection, name)
