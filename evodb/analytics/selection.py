"""Choosing the runs that an analysis looks at."""

import re
from collections.abc import Sequence

from evodb.config.lists import Seeds, parse_seeds, split_names
from evodb.config.registry import canonical
from evodb.core.identity import plain_name
from evodb.core.lists import as_list
from evodb.core.names import Tags, require_tags
from evodb.core.run import Run
from evodb.errors import BadInput, nearest_choice
from evodb.store import summaries
from evodb.store.database import Database


def select_runs(
    database: Database,
    runs: Sequence[int | str] | None = None,
    *,
    task: str | Sequence[str] | None = None,
    algo: str | Sequence[str] | None = None,
    seeds: Seeds | None = None,
    tag: Tags | None = None,
) -> list[Run]:
    """The database's runs that pass every filter given. `runs` are ids or names."""
    found = summaries.list_runs(database)
    if runs is not None:
        known: dict[int | str, int] = {run.run: run.run for run in found}
        ids = {known.get(run) or summaries.find_id(database, run) for run in as_list(runs)}
        found = [run for run in found if run.run in ids]
    if tag is not None:
        found = require_tags(found, tag)
    for field, names in {"task": task, "algo": algo}.items():
        if names is not None:
            found = _named(found, field, split_names(names))
    if seeds is not None:
        wanted = set(parse_seeds(seeds))
        found = [run for run in found if run.seed in wanted]
        if not found:
            raise BadInput("No run has one of those seeds.")
    return found


def _as_recorded(name: str) -> str:
    """A run of `folder/mod.py:Name` records `mod:Name`. The file isn't loaded here."""
    return re.sub(r"(?:[^:]*/)?([^/:]+)\.py:", r"\1:", canonical(name))


def _named(runs: list[Run], field: str, names: list[str]) -> list[Run]:
    recorded = {getattr(run, field) for run in runs}
    wanted = set()
    for name in names:
        matches = {each for each in recorded if name in (each, plain_name(each))}
        if not matches:
            matches = {each for each in recorded if canonical(each) == _as_recorded(name)}
        if not matches:
            raise BadInput(f"No run has the {field} {name!r}. {nearest_choice(name, recorded)}")
        wanted |= matches
    return [run for run in runs if getattr(run, field) in wanted]
