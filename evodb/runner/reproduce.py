"""Repeating a sample of a run's recorded trials or generations with the present code.

Numbers count as equal if they differ as little as another machine's rounding makes them.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from msgspec.structs import replace

from evodb.config.configure import build_algorithm, usable_problem
from evodb.core.arrays import Array, Ragged, ranking
from evodb.core.config import Config
from evodb.core.numbers import finite_or_none
from evodb.core.population import unpack_memory
from evodb.core.rows import Column, Rows, Table
from evodb.core.task import Task
from evodb.errors import Divergence
from evodb.runner.difference import first_difference
from evodb.runner.recorded_trial import recorded_trial
from evodb.store import history
from evodb.store.log import RunLog

_TOLERANCE = 1e-9
_FEWEST_TRIALS = 3
_SECONDS_FOR_TRIALS = 2.0  # at the cost that the run recorded, so that the sample is fixed
_FITTEST_TRIALS = 5
_OPENING_TRIALS = 2_000
_SECONDS_BETWEEN_CHECKS = 0.01  # so that code which differs is given up early
_STEPS_AT_EACH_END = 3
_GOLDEN_RATIO = 0.6180339887


class UnrepeatableTrial(Divergence):
    """A trial differs from its record, but also from itself."""


def repeat_trials(log: RunLog, config: Config, task: Task, most: int) -> None:
    """Raise `Divergence` unless `task` gives the results of a sample of at most `most` trials.

    The sample is of those that were run under `config`, and begins with the champion.
    """
    first, last = _trials_under(log, config)
    if last < first:
        return
    affordable = _SECONDS_FOR_TRIALS * log.run.evaluations / max(log.run.seconds, 1e-9)
    count = min(most, max(_FEWEST_TRIALS, int(affordable)))
    repeated: set[int] = set()
    for trial in _sample(log, first, last, most):
        if first <= trial <= last and trial not in repeated:
            _repeat_trial(log, task, trial)
            repeated.add(trial)
        if len(repeated) == count:
            return


def repeat_unseen(log: RunLog, task: Task) -> None:
    """Raise `Divergence` unless `task` gives the champion its recorded unseen returns."""
    run = log.run
    if not (run.unseen and run.champion_blueprint) or run.forked_from:
        return
    fresh = task.unseen(history.network_of(log, run.champion_blueprint))
    for name, was in run.unseen.items():
        now = np.array([finite_or_none(each) for each in fresh.get(name, ())], float)
        if not _close(np.array(was, float), now):
            raise Divergence(f"Its unseen returns {name!r} differ.")


def repeat_generations(log: RunLog, config: Config, task: Task, *, opening: bool) -> None:
    """Raise `Divergence` unless the config's algorithm makes the latest generations again.

    With `opening`, it must make the earliest too. The log answers for all trials.
    """
    algorithm = build_algorithm(config)
    if algorithm.encoding(usable_problem(task)) != log.started.encoding:
        raise Divergence("Its encoding differs.")
    first, last = _trials_under(log, config)
    if last < first:
        return
    earliest, latest = log.take("trials", [first, last])["generation"].tolist()
    repeat = partial(_repeat_stretch, log, config, task)
    end_of_opening = min(last, first + _OPENING_TRIALS)
    if not algorithm.portable:
        end_of_opening = min(last, history.totals_before(log, earliest + 1)["trials"])
    if opening:
        repeat(earliest, end_of_opening)
        if end_of_opening == last:
            return
    try:
        repeat(max(earliest, latest - 2), last)
    except Divergence:
        # An algorithm that keeps state of its own can only be repeated from the start.
        repeat(earliest, end_of_opening)
        final = int(log.take("trials", [end_of_opening])["generation"][0])
        try:
            repeat(min(earliest + 1, final), end_of_opening)
        except Divergence:
            return
        raise


def repeat_steps(log: RunLog, stand_in: Task) -> None:
    """Raise `Divergence` unless the run's algorithm makes its first and latest steps again.

    It needs only the problem of the `stand_in`, since it leaves out the tests and validation that
    follow a step, and that follow the real task's rules.
    """
    config = log.started.config
    count = log.run.generations
    opening = _STEPS_AT_EACH_END if build_algorithm(config).portable else 1
    latest = range(max(count - _STEPS_AT_EACH_END, 0), count)
    for generation in sorted({*range(min(opening, count)), *latest}):
        first, last = (
            history.totals_before(log, g)["trials"] for g in (generation, generation + 1)
        )
        trials = log.rows("trials", first + 1, last)
        assert trials
        last -= int(trials.table["test"].sum())
        _repeat_stretch(log, config, stand_in, generation, last, steps_only=True)


def _trials_under(log: RunLog, config: Config) -> tuple[int, int]:
    """The first and the last trial of the latest stretch of a fork that had these settings."""
    eras = history.eras(log)
    starts = [history.totals_before(log, generation)["trials"] for generation in sorted(eras)]
    spans = zip(sorted(eras), starts, [*starts[1:], log.run.evaluations], strict=True)
    for generation, before, last in reversed(list(spans)):
        era = eras[generation]
        if (era.algo_settings, era.task_settings) == (
            config.algo_settings,
            config.task_settings,
        ) and before < last:
            return before + 1, last
    return 1, 0


def _sample(log: RunLog, first: int, last: int, count: int) -> Iterator[int]:
    """Good networks first, as only they may reach what has changed. Then an even spread."""
    champion = log.run.champion_trial or last
    yield from (champion, last)
    for trial in (champion, last):
        rows = log.holding("trials", trial)
        # The best that didn't solve the task show a threshold that has come down.
        fitness = np.where(rows.table["solved"], -np.inf, rows.table["fitness"])
        fitness[~np.isfinite(fitness)] = -np.inf
        yield from (rows.first + ranking(fitness)[:_FITTEST_TRIALS]).tolist()
    for number in range(count):
        yield first + int((last - first) * (number * _GOLDEN_RATIO % 1))


def _repeat_trial(log: RunLog, task: Task, trial: int) -> None:
    recorded = recorded_trial(log, trial, task)
    row = recorded.logged.table
    generation = int(row["generation"][0])

    def simulate() -> dict[str, Array]:
        results = recorded.simulate()
        return {
            "fitness": results.fitness,
            "episodes": results.episodes[0],
            "steps": results.steps,
            "solved": results.solved & np.isfinite(results.fitness),
        }

    logged = {
        "fitness": row["fitness"],
        "episodes": row.lists("episodes").values,
        "steps": row["steps"],
        "solved": row["passed" if "passed" in row.columns else "solved"],
    }
    fresh = simulate()
    for name, was in logged.items():
        if not _close(was, fresh[name]):
            kind = Divergence if _close(fresh[name], simulate()[name]) else UnrepeatableTrial
            raise kind(
                f"It differs at trial {trial}, in generation {generation}: trials.{name} is "
                f"{_show(was)} in the log, but now comes out as {_show(fresh[name])}."
            )


def _repeat_stretch(
    log: RunLog, config: Config, task: Task, generation: int, last: int, *, steps_only: bool = False
) -> None:
    """Make the run again from the start of a generation up to the trial `last`."""
    from evodb.runner.loop import advance  # it loads numba

    checkpoint = history.checkpoint_before(log, generation)
    checkpoint.config = replace(
        checkpoint.config, algo=config.algo, origins=config.origins, budget=last, keep_going=True
    )
    trials = log.rows("trials", checkpoint.totals["trials"] + 1, last)
    assert trials
    checkpoint.logged["trials"] = trials

    def compare(batch: list[Rows], _: float) -> None:
        for fresh in batch:
            logged = log.rows(fresh.stream, fresh.first, fresh.last)
            if logged and steps_only and fresh.stream == "generations":
                logged, fresh = _close_of_step(logged), _close_of_step(fresh)
            difference = logged and first_difference(logged, _snapped(fresh, logged))
            if difference:
                raise Divergence(f"It differs at {difference}.")

    advance(
        checkpoint,
        compare,
        task=task,
        commit_seconds=_SECONDS_BETWEEN_CHECKS,
        steps_only=steps_only,
    )


def _close_of_step(closed: Rows) -> Rows:
    """What the algorithm put into one generation's close, with a column for each array."""
    memory = closed.table.lists("memory").values.tobytes()
    columns = {name: closed.table.columns[name] for name in ("generation", "kept", "kept_fitness")}
    for name, array in (unpack_memory(memory) if memory else {}).items():
        if not name.startswith("evodb."):
            columns[f"memory.{name}"] = Ragged.of_lists([array.ravel()])
    return Rows(closed.stream, closed.first, Table(columns))


def _snapped(fresh: Rows, logged: Rows) -> Rows:
    """The fresh rows, with the logged column wherever the two differ only by rounding."""
    columns = dict(fresh.between(logged.first, logged.last).table.columns)
    for name, old in logged.table.columns.items():
        if name in columns and _nearly_equal(name, old, columns[name]):
            columns[name] = old
    return Rows(fresh.stream, logged.first, Table(columns))


def _nearly_equal(name: str, old: Column, new: Column) -> bool:
    if not isinstance(old, Ragged) or not isinstance(new, Ragged):
        return _close(np.asarray(old), np.asarray(new))
    if not np.array_equal(old.lengths, new.lengths):
        return False
    if name != "memory" or np.array_equal(old.values, new.values):
        return _close(old.values, new.values)
    for row in np.flatnonzero(old.lengths).tolist():
        was, now = (unpack_memory(column.row(row).tobytes()) for column in (old, new))
        if was.keys() != now.keys() or not all(_close(was[key], now[key]) for key in was):
            return False
    return True


def _close(old: Array, new: Array) -> bool:
    if old.dtype.kind != "f" or old.shape != new.shape:
        return np.array_equal(old, new)
    # A sum that nearly cancels keeps the rounding of its terms, so small values get some slack.
    slack = _TOLERANCE * 1e-3 * np.abs(old[np.isfinite(old)]).max(initial=0)
    return np.allclose(old, new, rtol=_TOLERANCE, atol=slack, equal_nan=True)


def _show(values: Array) -> str:
    if len(values) == 1:
        return str(values[0])
    return np.array2string(values, threshold=12, separator=", ", max_line_width=1000)
