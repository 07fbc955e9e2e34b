"""Making a run's summaries again from its events."""

from contextlib import suppress

from sqlalchemy import delete

from evodb.core.events import Started
from evodb.errors import Damaged
from evodb.store import annotations, codec, states, summaries
from evodb.store.database import Database
from evodb.store.fold import RunFold
from evodb.store.log import read_record, run_events
from evodb.store.schema import generations
from evodb.store.verify import apply_verified


def rebuild(database: Database, run: int) -> None:
    """Rewrite a run's summaries, or raise `Damaged` if the fault lies in its events."""
    with database.writing() as connection:
        old = summary = None
        with suppress(Damaged):
            old = summaries.load(database, run)
        connection.execute(delete(generations).where(generations.c.run == run))
        for header in run_events(database, run):
            record = read_record(database, header)
            event = codec.decode(record)
            if isinstance(event, Started):
                summary = RunFold.starting(run, event)
            if summary is None:
                break
            apply_verified(summary, event, record.seconds)
            summaries.save(connection, summary)
        if summary is None:
            raise Damaged(f"Run {run} is damaged: its event 'started' is missing.")
        states.read(database, run)
        annotations.rebuild(connection, run, annotations.read(database, run), summary.run.name)
        # The old summary is the only witness of events that were lost from the end of the log.
        if old and (
            old.state.totals != summary.state.totals
            or old.state.checksums != summary.state.checksums
        ):
            raise Damaged(f"Run {run} is damaged: its events are not those that were committed.")
