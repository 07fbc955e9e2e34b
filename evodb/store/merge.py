"""Bringing the runs of other databases into this one.

Of two copies of a run, the one that is further on replaces the other whole, so that no summary
mixes their states. Copies that went different ways are both kept. Annotations are pooled.
"""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from evodb.core.run import Run
from evodb.errors import BadInput, Damaged
from evodb.processes.mapping import map_on_cores
from evodb.store import annotations, copies, copying, states, summaries
from evodb.store.batches import batches_of, size_of
from evodb.store.copying import SmallCopy, copies_after
from evodb.store.database import Database
from evodb.store.location import Location, full_path, locate
from evodb.store.log import RunLog
from evodb.store.space import require_room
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


class _Incoming(NamedTuple):
    """A run of a source: its summary, and what stands beside its log."""

    run: Run
    state: states.SavedState | None
    annotated: list[annotations.Annotation]


_Small: TypeAlias = tuple[_Incoming, SmallCopy]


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
                    for merged in _merge_source(target, source):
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


def _merge_source(target: Database, source: Database) -> Iterator[Merged]:
    """Small new runs share a transaction, since a commit takes longer than they do."""
    batches = batches_of(source, summaries.run_ids(source))
    new = [[run for run in batch if _is_new(target, source, run)] for batch in batches]
    with closing(map_on_cores(partial(_read_small_runs, source.path), new)) as verified:
        for batch, small in zip(batches, verified, strict=True):
            waiting: list[_Small] = []
            for run in batch:
                # Another copy of the run may have come since, with which it must be compared.
                if run in small and not copies.has_copy(target, small[run][0].run.uid):
                    waiting.append(small[run])
                else:
                    yield from _add_together(target, source, waiting)
                    waiting = []
                    yield _merge_alone(target, source, run)
            yield from _add_together(target, source, waiting)


def _is_new(target: Database, source: Database, run: int) -> bool:
    with suppress(Damaged):  # reported in the run's turn
        return not copies.has_copy(target, str(summaries.uid_of(source, run)))
    return False


def _read(source: Database, run: int) -> tuple[_Incoming, RunLog]:
    with source.reading():  # a live run's state must be of a generation that the log has
        log = RunLog(source, run)
        state = states.read(source, run) if log.run.external else None
        annotated = annotations.read(source, run)
        # Reading the headers refuses events of an unknown version, even if they aren't new.
        _ = log.started, log.headers
    return _Incoming(log.run, state, annotated), log


def _read_small_runs(path: Path, runs: list[int]) -> dict[int, _Small]:
    """Those of these runs that are small, whole and no diverged copy, by id."""
    small: dict[int, _Small] = {}
    if not runs:
        return small
    with Database(path) as source:
        for run in runs:
            if size_of(source, run) >= copying.PIECE_BYTES:
                continue
            with suppress(BadInput, Damaged):  # reported in the run's turn
                incoming, log = _read(source, run)
                if log.started.uid == log.run.uid == copies.uid_stem(log.run.uid):
                    small[run] = incoming, SmallCopy(log)
    return small


def _add_together(target: Database, source: Database, runs: list[_Small]) -> list[Merged]:
    """Add these small runs, all or none."""
    if not runs:
        return []
    require_room(target.path)
    results = []
    with target.writing() as connection:
        for incoming, copy in runs:
            run = copy.add(connection, _free_name(target, copy.started.name))
            results.append(_complete(target, source, incoming, "added", [run]))
    return results


def _merge_alone(target: Database, source: Database, run: int) -> Merged:
    try:
        incoming, log = _read(source, run)
        return _complete(target, source, incoming, *_merge_run(target, log))
    except (BadInput, Damaged) as error:
        return Merged(str(source.path), run, "failed", problem=str(error))


def _complete(
    target: Database,
    source: Database,
    incoming: _Incoming,
    outcome: MergeOutcome,
    numbers: list[int],
) -> Merged:
    """Give the target's copies what stands beside the log, and say what became of the run."""
    for number in numbers:
        states.bring(target, number, incoming.state)
        if annotations.bring(target, number, incoming.annotated) and outcome == "present":
            outcome = "updated"
    run = incoming.run
    name = summaries.name_of(target, numbers[0])
    renamed_from = run.name if name != run.name else None
    live = run.status == "running" and source.locks.is_live(run.uid)
    return Merged(str(source.path), run.run, outcome, numbers[0], name, renamed_from, live)


def _merge_run(target: Database, source: RunLog) -> tuple[MergeOutcome, list[int]]:
    """What was done, and the ids of the target's copies that now have all of the source's rows."""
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
    run = copying.add_copied_run(target, started, copies_after(source, 1), source.run.digest)
    return "diverged" if held else "added", [run]


def _update(held: RunLog, source: RunLog) -> None:
    """Make the held log equal to the source's."""
    with RunWriter.claim(held.database, held.run.run) as writer:
        if writer.summary.state != held.summary.state:
            raise BadInput(f"Run {held.run.run} went on here during the merge. Merge again.")
        shared = copies.shared_events(held, source)
        if shared < len(held.headers):
            shared = copying.replace_end(writer, held, source, shared)
        copying.extend(writer, copies_after(source, shared), source.run.digest)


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
