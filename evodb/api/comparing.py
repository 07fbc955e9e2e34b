"""Comparing configurations, and advice on their restarts."""

import os
from collections.abc import Sequence
from typing import get_args

from evodb.analytics.compare.plot import save as save_plot
from evodb.analytics.compare.restart_advice import RestartTime, advise
from evodb.analytics.compare.results import Comparison, Measure
from evodb.analytics.selection import select_runs
from evodb.config.lists import Seeds
from evodb.core.names import Tags
from evodb.errors import BadInput, nearest_choice
from evodb.runner.code_groups import join_merged_groups
from evodb.store.database import Database
from evodb.store.location import Location


def compare(
    runs: Sequence[int | str] | None = None,
    *,
    task: str | Sequence[str] | None = None,
    algo: str | Sequence[str] | None = None,
    seeds: Seeds | None = None,
    tag: Tags | None = None,
    by: Measure = "evaluations",
    plot: str | os.PathLike[str] | None = None,
    db: Location = None,
) -> Comparison:
    """Group runs by task and configuration, and test each pair of groups on one task.

    `runs`, `task`, `algo`, `seeds` and `tag` narrow the choice. `plot` is a PNG, SVG or PDF file
    to draw the solution curves in.
    """
    if by not in get_args(Measure):
        raise BadInput(f"Can't compare by {by!r}. {nearest_choice(by, get_args(Measure))}")
    with Database(db) as database:
        chosen = select_runs(database, runs, task=task, algo=algo, seeds=seeds, tag=tag)
        chosen = join_merged_groups(database, chosen)
    from evodb.analytics.compare.analysis import compare_runs  # scipy is slow to load: refuse first

    comparison = compare_runs(chosen, by)
    if plot is not None:
        save_plot(comparison, plot)
    return comparison


def restart_time(
    runs: Sequence[int | str] | None = None,
    *,
    task: str | Sequence[str] | None = None,
    algo: str | Sequence[str] | None = None,
    seeds: Seeds | None = None,
    tag: Tags | None = None,
    db: Location = None,
) -> list[RestartTime]:
    """The best value of `algo.restart` for each configuration that ran without one.

    Runs are chosen and grouped as by `compare`.
    """
    with Database(db) as database:
        chosen = select_runs(database, runs, task=task, algo=algo, seeds=seeds, tag=tag)
        return advise(database, join_merged_groups(database, chosen))
