"""What a comparison is asked, and reading no more of the database than its answer needs."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple, Self, get_args

from evodb.analytics.compare.costs import default_measure
from evodb.analytics.compare.results import SLOW_TO_SCAN, Comparison, Measure
from evodb.analytics.compare.run_curves import read_curves
from evodb.core.run import Run
from evodb.core.text import shown
from evodb.errors import BadInput, nearest_choice
from evodb.store.curves import runs_with_curves
from evodb.store.database import Database


class Question(NamedTuple):
    """Any unit of cost, and any cost and metric by which to compare scores.

    same_task: the user states that recorded loops ran on the same task as the other runs.
    """

    by: Measure | None
    at: float | None
    metric: str | None
    same_task: bool

    @classmethod
    def checked(
        cls, by: Measure | None, at: float | None, metric: str | None, same_task: bool
    ) -> Self:
        """From a user's arguments. Raises `BadInput` for one that makes no sense."""
        if by is not None and by not in get_args(Measure):
            raise BadInput(f"Can't compare by {by!r}. {nearest_choice(by, get_args(Measure))}")
        cost = None if at is None else _checked_cost(at)
        if not isinstance(metric, str | None):
            raise BadInput(f"Give the name of one metric, not {shown(metric)}.")
        if not isinstance(same_task, bool):
            raise BadInput(f"`same_task` must be True or False, not {shown(same_task)}.")
        return cls(by, cost, metric, same_task)

    @property
    def by_score(self) -> bool:
        """Whether scores decide every pair."""
        return self.at is not None or self.metric is not None


def answer(
    question: Question, database: Database, runs: Sequence[Run], *, named: bool, curves: bool
) -> Comparison:
    """Compare these runs. If the user `named` them, each fork among them gets a curve.

    Unless `curves` insists, many old runs' logs aren't scanned for what solutions settle.
    """
    scanned = len({run.run for run in runs} - runs_with_curves(database))
    forks = {run.run for run in runs if named and run.forked_from}
    by = question.by or default_measure(runs)
    comparison = None
    if scanned >= SLOW_TO_SCAN and not (curves or forks or question.by_score or question.same_task):
        comparison = _by_solutions(runs, by)
    if comparison is None:
        recorded = read_curves(database, runs, question.metric)
        from evodb.analytics.compare.analysis import compare_runs  # scipy is slow: refuse first

        comparison = compare_runs(
            runs,
            by,
            recorded,
            at=question.at,
            by_score=question.by_score,
            named=forks,
            same_task=question.same_task,
        )
    comparison.scanned = scanned
    return comparison


def _by_solutions(runs: Sequence[Run], by: Measure) -> Comparison | None:
    """The comparison that the summaries give, or None if some task needs scores."""
    from evodb.analytics.compare.analysis import compare_runs, solutions_settle

    found = compare_runs(runs, by)
    tasks = found.tasks().items()
    settled = all(solutions_settle(groups, found.pairs_of(task)) for task, groups in tasks)
    return found if settled else None


def _checked_cost(given: object) -> float:
    if isinstance(given, bool) or not isinstance(given, Real) or not 0 < float(given) < math.inf:
        raise BadInput(f"The cost to compare at must be a number above 0, not {shown(given)}.")
    return float(given)
