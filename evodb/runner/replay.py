"""Executing a run again, and comparing what comes out with its log."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from evodb.config.configure import changed_definitions
from evodb.core.events import Resumed, Started
from evodb.core.rows import STREAMS, Rows
from evodb.errors import Divergence
from evodb.runner import lifecycle
from evodb.runner.continuity import changed_sources
from evodb.runner.difference import first_difference
from evodb.runner.loop import advance
from evodb.runner.recorded_trial import difference_in
from evodb.store import history
from evodb.store.log import RunLog


def replay_trial(log: RunLog, trial: int) -> None:
    """Raise `Divergence` unless this trial, simulated alone, gives what was recorded."""
    lifecycle.require_executable(log)
    if difference := difference_in(log, trial):
        raise _divergence(log, difference)


def replay_run(log: RunLog, progress: Callable[[int], None] | None = None) -> None:
    """Raise `Divergence` unless the algorithm and the task make every recorded row again."""
    lifecycle.require_executable(log)
    made = dict.fromkeys(STREAMS, 0)

    def compare(batch: list[Rows], _: float) -> None:
        for rows in sorted(batch, key=lambda rows: rows.stream != "trials"):
            _compare(log, rows)
            made[rows.stream] = rows.last
        if progress:
            progress(made["trials"])

    firsts = sorted(history.eras(log))
    for first, until in zip(firsts, [*firsts[1:], math.inf], strict=True):
        checkpoint = history.checkpoint_before(log, first)
        checkpoint.config = replace(checkpoint.config, budget=log.run.evaluations, keep_going=True)
        advance(checkpoint, compare, until_generation=until)
    for stream, total in log.totals.items():
        if made[stream] < total and stream != "metrics":
            raise _divergence(log, f"its end: the log has {total} {stream}, not {made[stream]}")


def _compare(log: RunLog, fresh: Rows) -> None:
    for logged in log.scan(fresh.stream, fresh.first, fresh.last):
        if difference := first_difference(logged, fresh):
            raise _divergence(log, difference)


def _divergence(log: RunLog, difference: str) -> Divergence:
    recorded = [note.versions for note in log.notes if isinstance(note, Started | Resumed)]
    changes = {
        f"{name} was {then[name]} and is now {installed}"
        for then in recorded
        for name, installed in lifecycle.versions().items()
        if then.get(name, installed) != installed
    }
    changes.update(changed_definitions(log.started.config))
    edited = changed_sources(log.started.config)
    changes.update(f"the source of the {table} may have been edited" for table in edited)
    cause = "; ".join(sorted(changes)) if changes else "none"
    if log.run.unrepeatable:
        difference += f". Its task was found not to repeat: {log.run.unrepeatable.rstrip('.')}"
    return Divergence(f"Run {log.run.run} diverges at {difference}. Changed versions: {cause}.")
