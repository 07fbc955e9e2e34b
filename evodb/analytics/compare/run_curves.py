"""Each run's score against its cost, and which kind of score a task's runs can share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from evodb.analytics.compare.costs import cost_of
from evodb.analytics.compare.results import Measure, ScoreKind
from evodb.analytics.longest_trials import longest_trials
from evodb.analytics.run_facts import is_minimised
from evodb.core.arrays import Floats
from evodb.core.metrics import PREFIX
from evodb.core.run import Run
from evodb.core.text import printable
from evodb.errors import BadInput, nearest_choice
from evodb.store import points
from evodb.store.curve_fold import BEST, DIVERSITY, FRESH, MEAN, VALIDATED, CurveFold
from evodb.store.curves import curves_of
from evodb.store.database import Database
from evodb.store.log import RunLog

FITNESS = "fitness"
LOGGED_FRESH = PREFIX + FRESH
"""The series in which a recorded loop gives its champion's fitness on fresh episodes."""
_BUILT_IN = (FITNESS, BEST, MEAN, DIVERSITY)
_FITNESS_SERIES: dict[str, tuple[ScoreKind, str]] = {
    BEST: ("best", "best {} so far"),
    FRESH: ("fresh", "champion's {} on fresh episodes"),
    VALIDATED: ("validated", "champion's {} in validation"),
    MEAN: ("mean", "generation's mean {}"),
}


class Recorded(NamedTuple):
    """The runs' curves by id, and the series that was asked for, or None for their fitness."""

    folds: dict[int, CurveFold]
    series: str | None


class Quantity(NamedTuple):
    """What the curves of one task show. `series` is its name in the store, and `name` in words."""

    series: str
    kind: ScoreKind
    name: str
    lower_is_better: bool


class RunCurve(NamedTuple):
    """One run's score after each of `costs`, as (points), with its sign such that more is better.

    before: its score until the first of them. NaN is none, and -inf the worst.
    holds: it stopped because it was solved, so a larger budget would have changed nothing.
    solved: the cost of its first solution, or infinity.
    """

    run: Run
    costs: Floats
    scores: Floats
    before: float
    spent: float
    holds: bool
    solved: float

    def at(self, costs: Floats) -> Floats:
        """Its scores at these costs, in their shape, with NaN where it has none."""
        scores = np.append(self.before, self.scores)[self.costs.searchsorted(costs, "right")]
        return scores if self.holds else np.where(costs <= self.spent, scores, np.nan)


def read_curves(database: Database, runs: Sequence[Run], metric: str | None) -> Recorded:
    """Read what a comparison of this metric needs. Raises `BadInput` if no run has it."""
    ids = [run.run for run in runs]
    wanted = {*_FITNESS_SERIES, LOGGED_FRESH} if metric in (None, FITNESS) else {metric, BEST}
    wanted.add(f"{PREFIX}{metric}")
    folds, known = {}, set[str]()
    for run, fold in zip(ids, curves_of(database, ids), strict=True):
        known.update(fold.series)
        kept = {name: series for name, series in fold.series.items() if name in wanted}
        folds[run] = replace(fold, series=kept)
    series = _series_of(metric, known)
    for run, fold in folds.items():
        shown = series or (MEAN if fold.noisy and not fold.validates else BEST)
        if shown in fold.sums and shown in fold.series:  # a mean over trials
            fold.series[shown] = _whole_means(RunLog(database, run), shown, fold.series[shown])
    return Recorded(folds, series)


def _whole_means(log: RunLog, series: str, stored: bytes) -> bytes:
    """The stored points, each with the latest mean of whole trials. Those before the first go."""
    found = longest_trials(log, FITNESS if series == MEAN else series)
    if found is None:
        return stored
    rows = points.unpack(stored)
    evaluations = rows[:, points.COSTS.index("evaluations")]
    # After a fork that changed the task, the points begin with the new task.
    usable = found.whole & ~np.isnan(found.mean) & (found.ends >= evaluations[0])
    latest = found.ends[usable].searchsorted(evaluations, "right") - 1
    means = found.mean[usable][latest[latest >= 0]]
    return points.pack(np.column_stack([rows[latest >= 0, : points.VALUE], means]))


def _series_of(metric: str | None, known: set[str]) -> str | None:
    if metric is not None and PREFIX + metric in known:  # the user's own comes first
        return PREFIX + metric
    if metric is None or metric == FITNESS:
        return None
    if metric in _BUILT_IN:
        return metric
    names = {name.removeprefix(PREFIX) for name in known if name.startswith(PREFIX)}
    choices = nearest_choice(metric, names.union(_BUILT_IN))
    raise BadInput(f"None of these runs has a value of the metric {metric!r}. {choices}")


def quantity_of(runs: Sequence[Run], recorded: Recorded) -> Quantity:
    """What to show of the runs of one task. All get the same kind, so that none is favoured."""
    folds = [recorded.folds[run.run] for run in runs]
    series = recorded.series or _fitness_series(folds)
    if series in _FITNESS_SERIES:
        kind, words = _FITNESS_SERIES[series]
        lower = all(map(is_minimised, runs))
        return Quantity(series, kind, words.format("loss" if lower else FITNESS), lower)
    metric = series.removeprefix(PREFIX)
    aims = {_aim_of(run, metric) for run in runs}
    if aims >= {"min", "max"}:
        raise BadInput(f"Some of these runs minimise {metric!r}, and others maximise it.")
    of_trials = any(series in fold.sums for fold in folds)
    name = f"generation's mean {metric}" if of_trials else metric
    return Quantity(series, "metric", printable(name), "min" in aims)


def curve_of(run: Run, recorded: Recorded, quantity: Quantity, by: Measure) -> RunCurve:
    """One run's curve of this quantity, against the cost `by`."""
    rows = points.unpack(recorded.folds[run.run].series.get(quantity.series, b""))
    # A loss is stored negated, and a metric as it was given.
    sign = -1.0 if quantity.kind == "metric" and quantity.lower_is_better else 1.0
    is_solved = run.solved_at is not None
    return RunCurve(
        run,
        costs=rows[:, points.COSTS.index(by)],
        scores=sign * rows[:, points.VALUE],
        before=-np.inf if quantity.kind == "best" else np.nan,
        spent=float(getattr(run, by)),
        holds=is_solved and run.finished and not run.keep_going,
        solved=cost_of(run, by) if is_solved else np.inf,
    )


def lacks_fresh_scores(fold: CurveFold) -> bool:
    """Whether the run has champions that haven't played their fresh episodes."""
    return VALIDATED in fold.series and FRESH not in fold.series


def _aim_of(run: Run, metric: str) -> str | None:
    """The metric's direction, if it is one of a recorded loop's objectives."""
    objectives = run.config["task"].get("objectives") if run.external else None
    return objectives.get(metric) if isinstance(objectives, dict) else None


def _fitness_series(folds: Sequence[CurveFold]) -> str:
    """On a noisy task the best trial is the luckiest, so it is never the one shown."""
    if all(fold.validates for fold in folds):
        return VALIDATED if any(map(lacks_fresh_scores, folds)) else FRESH
    return MEAN if any(fold.noisy for fold in folds) else BEST
