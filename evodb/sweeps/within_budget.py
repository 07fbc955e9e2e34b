"""A run as it stood where a sweep would have stopped it."""

from msgspec.structs import replace

from evodb.core.config import Config
from evodb.core.rows import Rows
from evodb.core.run import Run
from evodb.store import spending
from evodb.store.database import Database
from evodb.store.fold import RunFold
from evodb.store.log import RunLog


def last_trial(database: Database, run: Run, wanted: Config) -> int | None:
    """The trial at which the wanted limits and `keep_going` end this run, if it has got there."""
    ends = []
    if run.solved_at and not wanted.keep_going:
        ends.append(run.solved_at)
    for unit in wanted.limits.reached(run.spent):
        limit = getattr(wanted.limits, unit)
        if unit == "evaluations":
            ends.append(limit)
        elif limit == getattr(run.limits, unit):  # no trial follows the one that reached it
            ends.append(run.evaluations)
        elif unit == "steps":
            ends.append(spending.trial_at_steps(RunLog(database, run.run), limit))
        else:
            ends.append(spending.trial_at_seconds(RunLog(database, run.run), limit))
    return min(ends, default=None)


def goes_beyond(run: Run, last: int | None, wanted: Config) -> bool:
    """Whether the run has reached `last`, its `last_trial`, and didn't end there."""
    if last is None:
        return False
    unended = not run.finished and not run.limits.within(wanted.limits)
    return run.evaluations > last or unended


def within_budget(database: Database, run: Run, wanted: Config) -> Run:
    """The summary that the run would have under the wanted config. Nothing is written.

    If that cuts it short, `seconds` is an estimate, the digest is empty, and `unseen` is kept
    only for the same champion.
    """
    last = last_trial(database, run, wanted)
    if last is None or not goes_beyond(run, last, wanted):
        return run
    log = RunLog(database, run.run)
    summary = RunFold.starting(run.run, log.started)
    for trials in log.scan("trials", 1, last):
        summary.apply(trials, 0.0)
    for closes in log.scan("generations"):
        within = int((closes.table["trials"] <= last).sum())
        if within:
            summary.apply(Rows("generations", closes.first, closes.table.take(slice(within))), 0.0)
        if within < len(closes.table):
            break
    cut = summary.run
    return replace(
        cut,
        name=run.name,
        tags=run.tags,
        notes=run.notes,
        status="solved" if cut.solved_at else "exhausted",
        **wanted.limits.to_fields(),
        keep_going=wanted.keep_going,
        digest="",
        seconds=spending.seconds_at(log, last),
        solved_seconds=run.solved_seconds if cut.solved_at else None,
        unseen=run.unseen if cut.champion_blueprint == run.champion_blueprint else {},
    )
