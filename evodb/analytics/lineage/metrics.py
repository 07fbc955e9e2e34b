"""One of a run's metrics, generation by generation."""

import numpy as np

from evodb.analytics.lineage.relatives import evenly
from evodb.analytics.lineage.results import Series
from evodb.analytics.run_facts import only_short_trials
from evodb.core.arrays import Floats, Ints
from evodb.core.metrics import PREFIX
from evodb.core.rows import played_whole
from evodb.errors import BadInput, nearest_choice
from evodb.store.log import RunLog


def metric_series(log: RunLog, name: str, points: int | None) -> list[Series]:
    """The generations' "value", and the "mean", "highest" and "lowest" of their trials.

    Each is there if the run has the metric in that form. `points` thins them evenly.
    """
    state = log.summary.state
    if name not in state.metric_names:
        hint = nearest_choice(name, state.metric_names)
        raise BadInput(f"Run {log.run.run} has no metric {name!r}. {hint}")
    columns = {}
    if name in state.generation_metrics:
        columns["value"] = _of_generations(log, name)
    if name in state.trial_metrics:
        columns |= _of_trials(log, PREFIX + name)
    series = []
    for label, values in columns.items():
        known: Ints = np.flatnonzero(np.isfinite(values))
        shown = known[evenly(len(known), points)]
        series.append(Series(label, shown.tolist(), values[shown].tolist()))
    return series


def _of_generations(log: RunLog, name: str) -> Floats:
    values = np.full(log.run.generations + 1, np.nan)  # a loop may log ahead of its trials
    for rows in log.scan("metrics"):
        named = np.array([each == name for each in rows.table.lists("name").texts()])
        values[rows.table["generation"][named]] = rows.table["value"][named]
    return values


def _of_trials(log: RunLog, column: str) -> dict[str, Floats]:
    """Tests and validation are left out, and so are short trials if the run has whole ones."""
    size = log.run.generations
    counts, sums = np.zeros(size), np.zeros(size)
    highest, lowest = np.full(size, -np.inf), np.full(size, np.inf)
    for rows in log.with_columns(["generation", "test", "horizon", column]).scan("trials"):
        table = rows.table.with_blanks([column])
        counted = np.isfinite(table[column]) & ~table["test"]
        if not only_short_trials(log.run):
            counted &= played_whole(table)
        generations, values = table["generation"][counted], table[column][counted]
        np.add.at(counts, generations, 1.0)
        np.add.at(sums, generations, values)
        np.maximum.at(highest, generations, values)
        np.minimum.at(lowest, generations, values)
    means = np.divide(sums, counts, out=np.full(size, np.nan), where=counts > 0)
    return {"mean": means, "highest": highest, "lowest": lowest}
