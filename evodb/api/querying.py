"""SQL over runs, on DuckDB. Nothing here can change a database."""

from collections.abc import Sequence
from typing import TypeAlias

from evodb.analytics.sql.cookbook import Recipe, recipes
from evodb.analytics.sql.relations import RELATIONS, Relation
from evodb.analytics.sql.scope import Scope
from evodb.analytics.sql.session import MEGABYTES, Parameters, QueryRelation, Session
from evodb.core.lists import as_list
from evodb.core.names import Tags
from evodb.errors import BadInput
from evodb.store.location import Location

Locations: TypeAlias = Location | Sequence[Location]
RunChoice: TypeAlias = int | str | Sequence[int | str]

_MEGABYTES_ALLOWED = range(50, 100_000_001)


def connect(
    *,
    runs: RunChoice | None = None,
    tag: Tags | None = None,
    db: Locations = None,
    megabytes: int = MEGABYTES,
) -> Session:
    """A session on these runs, or on all, as they stand now. `tag` keeps those that have it.

    With several databases, a million is added to the run ids of the second, two million to those
    of the third, and so on. A query that outgrows `megabytes` goes on in the temp folder.
    """
    if megabytes not in _MEGABYTES_ALLOWED:
        raise BadInput(f"A query's memory must be from 50 to 100,000,000 MB, not {megabytes!r}.")
    dbs = as_list(db)
    if not dbs:
        raise BadInput("The list of databases is empty.")
    # An empty list, as a filter may leave, chooses no run. Programs pass `()`, the old default.
    every = runs is None or (isinstance(runs, tuple) and not runs)
    return Session(Scope(dbs, None if every else as_list(runs), tag), megabytes)


def sql(
    query: str,
    params: Parameters = None,
    *,
    runs: RunChoice | None = None,
    tag: Tags | None = None,
    db: Locations = None,
    megabytes: int = MEGABYTES,
) -> QueryRelation:
    """A DuckDB relation, to read with `.fetchall()`, `.df()`, `.pl()` or `.to_arrow_table()`.

    `params` fills the query's `?` marks from a list, or its `$names` from a dict. The relation
    keeps seeing the database as it stood at this call.
    """
    return connect(runs=runs, tag=tag, db=db, megabytes=megabytes).sql(query, params)


def schema() -> list[Relation]:
    """The relations, with each column's type and meaning."""
    return list(RELATIONS.values())


def cookbook() -> list[Recipe]:
    """Common questions, each with a query that runs on any database."""
    return recipes()
