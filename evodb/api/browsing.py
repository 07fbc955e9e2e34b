"""Reading the summaries. The cost doesn't grow with the number of trials."""

import operator
from collections.abc import Iterable

from evodb.analytics.species import has_false_species
from evodb.core.names import with_tags
from evodb.core.run import GenerationSummary, Run
from evodb.store import summaries
from evodb.store.database import Database
from evodb.store.location import Location
from evodb.store.provenance import ProvenanceEntry, provenance_of


def runs(*, tag: str | Iterable[str] | None = None, db: Location = None) -> list[Run]:
    """Every run, oldest first, or those that have this tag, or all of these tags."""
    with Database(db) as database:
        found = summaries.list_runs(database)
    return found if tag is None else with_tags(found, tag)


def show(run: int | str, *, db: Location = None) -> Run:
    """The run with this id or name."""
    with Database(db) as database:
        return summaries.find_run(database, run)


def provenance(run: int | str, *, db: Location = None) -> list[ProvenanceEntry]:
    """What a run was made with, at its start and each time that it was resumed or forked."""
    with Database(db) as database:
        return provenance_of(database, summaries.find_id(database, run))


def metric_names(run: int | str, *, db: Location = None) -> list[str]:
    """The names of the metrics of a run's trials and generations, in alphabetical order."""
    with Database(db) as database:
        return sorted(summaries.load(database, summaries.find_id(database, run)).state.metric_names)


def generations(
    run: int | str, *, points: int | None = None, db: Location = None
) -> list[GenerationSummary]:
    """A run's generations: all of them, or at most `points`, evenly spaced."""
    points = None if points is None else operator.index(points)  # SQLite matches no numpy integer
    with Database(db) as database:
        found = summaries.find_run(database, run)
        rows = summaries.list_generations(database, found.run, points)
    if has_false_species(found.algo, found.restarts):
        return [row._replace(species=None) for row in rows]
    return rows
