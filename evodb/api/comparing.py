"""Comparing configurations, and advice on their restarts."""

import os
from collections.abc import Sequence

from evodb.analytics.compare.plot import save as save_plot
from evodb.analytics.compare.question import Question, answer
from evodb.analytics.compare.restart_advice import RestartTime, advise
from evodb.analytics.compare.results import Comparison, Measure
from evodb.analytics.selection import select_runs
from evodb.config.lists import Seeds
from evodb.core.names import Tags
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
    by: Measure | None = None,
    at: float | None = None,
    metric: str | None = None,
    same_task: bool = False,
    plot: str | os.PathLike[str] | None = None,
    curves: bool = False,
    db: Location = None,
) -> Comparison:
    """Group runs by task and configuration, and test each pair of groups on one task.

    `runs`, `task`, `algo`, `seeds` and `tag` narrow the choice. `by` is the unit of cost: by
    default that of the runs' budgets if they share one, and else evaluations.
    Pairs are compared by their costs to a solution where that settles it, else by their scores.
    `at` compares all of them by their scores at that cost, and `metric` by that metric in place
    of fitness. The cost is by default the largest that all the runs on a task reached. `plot` is
    a PNG, SVG or PDF file to draw the curves in. `curves` reads them even where that is slow and
    solutions settle every pair, which takes many runs from before format 0004.

    `same_task` states that the chosen recorded loops ran on the same task as the other runs, so
    that they are tested against those. On a noisy task, a loop must have logged `fresh_fitness`.

    Returns the `groups` and `pairs`, the learning `curves`, a `ranking` over several tasks, and
    what the settings of any `grids` matter. Raises `BadInput` for a cost that no run reached.
    """
    question = Question.checked(by, at, metric, same_task)
    with Database(db) as database:
        chosen = select_runs(database, runs, task=task, algo=algo, seeds=seeds, tag=tag)
        chosen = join_merged_groups(database, chosen)
        wanted = curves or plot is not None
        comparison = answer(question, database, chosen, named=runs is not None, curves=wanted)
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
