"""What the Run page looks up beside a run's summary, and the columns for it."""

from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

import evodb
from evodb.tui.widgets import cells
from evodb.tui.widgets.table import TableColumn

if TYPE_CHECKING:
    from evodb.analytics.elites import Archive, Elite, Front
    from evodb.analytics.lineage.explorer import Explorer


class Outline(NamedTuple):
    """Which panels a run needs.

    closed: how many of its generations are whole.
    front: its latest one, if it has several objectives.
    """

    closed: int
    metrics: list[str]
    front: "Front | None"
    has_archive: bool


def outline_of(explorer: "Explorer") -> Outline:
    """That of the explorer's run."""
    log = explorer.readers.log
    started, tried = log.started, log.run.generations > 0
    return Outline(
        closed=log.totals["generations"],
        metrics=sorted(log.summary.state.metric_names),
        front=front_at(explorer, None) if tried and len(started.objectives) > 1 else None,
        has_archive=tried
        and bool(started.descriptors)
        and bool(started.cells or any(started.descriptors.values())),
    )


def front_at(explorer: "Explorer", generation: int | None) -> "Front":
    """The front at the end of a generation, or of the last for None."""
    return evodb.front(explorer.run.run, generation, db=explorer.readers.log.database.path)


def archive_at(explorer: "Explorer", generation: int) -> "Archive":
    """The archive at the end of a generation, fittest first."""
    archive = evodb.archive(explorer.run.run, generation, db=explorer.readers.log.database.path)
    archive.members.sort(key=attrgetter("fitness"), reverse=True)
    return archive


def champion_is_team(explorer: "Explorer") -> bool:
    """Whether there is a champion, and it has several members."""
    champion = explorer.champion()
    return champion is not None and len(champion.members) > 1


def elite_columns(names: Sequence[str], *, archive: bool) -> "list[TableColumn[Elite]]":
    """For the members of a front or of an archive, whose values have these names."""
    columns: list[TableColumn[Elite]] = [
        TableColumn("member", lambda e: (e.blueprint,), lambda e: cells.short_id("b", e.blueprint))
    ]
    if archive:
        columns.append(TableColumn("fitness", attrgetter("fitness")))
    return [
        *columns,
        *(_value_column(name, place) for place, name in enumerate(names)),
        TableColumn("born", attrgetter("born"), drop_order=2),
        TableColumn("operator", attrgetter("operator"), drop_order=1, limit=20),
    ]


def _value_column(name: str, place: int) -> "TableColumn[Elite]":
    return TableColumn(name, lambda elite: elite.values[place])
