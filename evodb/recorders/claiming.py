"""Starting a recorder's run, or taking over the one that has its name."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from evodb.core.events import Started
from evodb.core.identity import value_key
from evodb.core.text import shown
from evodb.errors import BadInput
from evodb.store import annotations, summaries
from evodb.store.database import Database
from evodb.store.log import RunLog
from evodb.store.writer import RunWriter


def start_run(database: Database, started: Started, tags: Sequence[str]) -> RunWriter:
    """The writer of a new run. It is committed with its tags, so that no kill can part them."""
    with ExitStack() as on_failure:
        with database.writing():
            writer = on_failure.enter_context(RunWriter.start(database, started))
            if tags:
                writer.run.tags = annotations.annotate(database, writer.run.run, "tag", tags).tags
        on_failure.pop_all()
    return writer


def claim_or_start(database: Database, started: Started, tags: Sequence[str]) -> RunWriter:
    """The writer of the run that has this name, or else of a new one with these `tags`.

    Raises `BadInput` if that run is live, or isn't the one that `started` describes.
    """
    if started.name is None:
        raise BadInput("resume=True carries on the run of a name, so give the recorder a `name`.")
    run = summaries.id_of_name(database, started.name)
    if run is None:
        try:
            return start_run(database, started, tags)
        except BadInput:  # another process may have taken the name since
            run = summaries.id_of_name(database, started.name)
            if run is None:
                raise
    _require_same_run(RunLog(database, run), started)
    return RunWriter.claim(database, run)


def _require_same_run(log: RunLog, wanted: Started) -> None:
    called = f"Run {log.run.run}, {wanted.name!r},"
    if not log.run.external:
        raise BadInput(f"{called} is one of evodb's own, so `evodb resume` carries it on.")
    was, now = _description(log.started), _description(wanted)
    for key in was | now:
        if value_key(was.get(key)) != value_key(now.get(key)):
            raise BadInput(
                f"{called} can't be resumed by this recorder: its {key} is {shown(was.get(key))}, "
                f"not {shown(now.get(key))}. Give the same, or another name for a new run."
            )


def _description(started: Started) -> dict[str, Any]:
    config = started.config
    return {
        "algo": config.algo,
        "task": config.task,
        "seed": config.seed if started.seed_known else None,
        "objectives": list(started.objectives.items()),
        "descriptors": list(started.descriptors.items()),
        **{f"setting {key}": value for key, value in config.algo_settings.items()},
        **{f"task setting {key}": value for key, value in config.task_settings.items()},
        "number of cells": started.cells,
        "problem": started.problem,
        "encoding": started.encoding,
    }
