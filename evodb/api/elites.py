"""The best of a run by several measures: its Pareto front, and its archive of behaviours."""

from collections.abc import Mapping, Sequence

from evodb.analytics.elites import Archive, Front, archive_of, front_of
from evodb.store import summaries
from evodb.store.database import Database
from evodb.store.location import Location
from evodb.store.log import RunLog


def front(
    run: int | str,
    generation: int | None = None,
    *,
    objectives: Mapping[str, str] | None = None,
    reference: Sequence[float] | None = None,
    survivors: bool = False,
    db: Location = None,
) -> Front:
    """The Pareto front of all trials up to the end of a generation, by default the last.

    objectives: metrics or "fitness", each with "min" or "max". By default the run's own.
    reference: a point that is worse in every objective, for the hypervolume.
    survivors: count only the latest trial of each that outlived the generation, which gives the
        population's own front.
    """
    with Database(db) as database:
        log = RunLog(database, summaries.find_id(database, run))
        return front_of(log, generation, objectives, reference, survivors)


def archive(
    run: int | str,
    generation: int | None = None,
    *,
    grid: Mapping[str, Sequence[float]] | None = None,
    offset: float | None = None,
    db: Location = None,
) -> Archive:
    """The fittest trial of each cell at the end of a generation, by default the last.

    grid: metrics, each with (LOW, HIGH, CELLS). By default the run's own cells.
    offset: what is taken from each member's fitness for the QD score. By default pyribs'
        `qd_score_offset`, or 0.
    """
    with Database(db) as database:
        log = RunLog(database, summaries.find_id(database, run))
        return archive_of(log, generation, grid, offset)
