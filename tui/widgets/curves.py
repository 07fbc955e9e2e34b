"""A run's curves, as the Runs and Run pages both show them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import evodb
from evodb.core.run import GenerationSummary
from evodb.store.database import Database
from evodb.tui import theme
from evodb.tui.widgets.chart import Line

POINTS = 400


def line(rows: Sequence[GenerationSummary], field: str, label: str, colour: str) -> Line:
    """One field of the summaries against the generation."""
    return Line(
        label, [row.generation for row in rows], [getattr(row, field) for row in rows], colour
    )


def read(db: Path, run: int) -> tuple[list[GenerationSummary], list[Line]]:
    """Some of a run's generations, and the lines of their best and their mean fitness.

    A generation that had only short episodes is on a line of its own, with its best trial.
    """
    # These load Arrow, which the first screen shouldn't wait for.
    from evodb.analytics.lineage.trials import finite
    from evodb.analytics.longest_trials import longest_trials
    from evodb.store.log import RunLog

    rows = evodb.generations(run, points=POINTS, db=db)
    with Database(db) as database:
        longest = longest_trials(RunLog(database, run))
    numbers = [row.generation for row in rows]
    best, mean = [row.best_fitness for row in rows], [row.mean_fitness for row in rows]
    short = []
    if longest:
        best = finite(np.where(longest.whole, longest.best, np.nan)[numbers])
        mean = finite(np.where(longest.whole, longest.mean, np.nan)[numbers])
        cut = finite(np.where(longest.whole, np.nan, longest.best)[numbers])
        if any(each is not None for each in cut):
            short.append(Line("cut short", numbers, cut, theme.GREY))
    # The mean of a generation's first few trials doesn't compare with that of whole ones.
    if len(rows) > 1 and rows[-1].diversity is None:  # which a generation gets at its close
        mean[-1] = None
    lines = [Line("best", numbers, best, theme.BLUE), Line("mean", numbers, mean, theme.ORANGE)]
    return rows, lines + short
