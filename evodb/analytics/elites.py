"""A run's Pareto front and its archive, as they stood at any generation.

Both are worked out from the metrics of the trials, one event at a time, so memory grows with the
answer and not with the run.
"""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from evodb.analytics.run_facts import is_minimised
from evodb.core.arrays import Floats, Ints
from evodb.core.goals import (
    CELL,
    Axis,
    Direction,
    cells_of,
    checked_descriptors,
    checked_objectives,
)
from evodb.core.metrics import PREFIX, numbers_in
from evodb.core.rows import Table, played_whole
from evodb.core.text import shown
from evodb.errors import BadInput, EvodbWarning, nearest_choice
from evodb.store import history
from evodb.store.log import RunLog

_FITNESS = "fitness"  # it can stand beside the metrics, unless one of them has its name
_MOST_FOR_HYPERVOLUME = 8  # objectives; its time grows exponentially with them


class Elite(Struct, gc=False):
    """A member of a front or of an archive, and where it came from.

    trial, generation: where it got its `values`, which are its objectives or its descriptors.
    blueprint: in a recorded loop, the id that `tell` gave it. born: the generation that made it.
    cell: its place in an archive.
    """

    trial: int
    generation: int
    blueprint: int
    born: int
    operator: str
    parents: list[int]
    fitness: float
    values: list[float]
    cell: int | None = None


class Front(Struct):
    """The trials that no other dominates, from the best in the first objective to the worst.

    `hypervolume` is that of the space between them and `reference`, if that was given.
    """

    run: int
    generation: int
    objectives: dict[str, Direction]
    members: list[Elite]
    reference: list[float] | None
    hypervolume: float | None


class Archive(Struct):
    """The fittest trial of each cell that has one, by cell.

    coverage: the share of the `cells` that have one.
    qd_score: the sum of the members' fitness, with `offset` taken from each.
    """

    run: int
    generation: int
    descriptors: dict[str, Axis | None]
    cells: int
    coverage: float
    qd_score: float
    offset: float
    members: list[Elite]


def front_of(
    log: RunLog,
    generation: int | None,
    objectives: Mapping[str, str] | None,
    reference: Sequence[float] | None,
    survivors: bool,
) -> Front:
    """The front of all trials up to the end of a generation, or of its survivors' latest."""
    import moocore  # only fronts need it

    aims = log.started.objectives if objectives is None else checked_objectives(objectives)
    if len(aims) < 2:
        raise BadInput(
            f"A front needs two objectives or more, and run {log.run.run} has {len(aims)}. Name "
            "some of its metrics, or fitness, as in --objective fitness=max --objective size=min."
        )
    generation, columns = _generation(log, generation), _columns(log, list(aims))
    point = None if reference is None else _reference(reference, list(aims))
    if is_minimised(log.run) and _FITNESS in columns and aims[_FITNESS] == "min":
        message = (
            f"Run {log.run.run}'s fitness is its negated loss. For low losses, use fitness=max."
        )
        warnings.warn(message, EvodbWarning, stacklevel=3)
    batches = _trials(log, generation, columns)
    if survivors:
        batches = _latest_of(_survivors(log, generation), batches)
    signs = np.array([1.0 if aim == "min" else -1.0 for aim in aims.values()])

    def losses(trials: Table) -> Floats:
        values: Floats = np.column_stack([trials[column] for column in columns]) * signs
        return values

    def undominated(trials: Table) -> Table:
        return trials.take(moocore.is_nondominated(losses(trials), keep_weakly=False))

    best = None
    for trials in batches:
        best = undominated(Table.join([best, trials] if best else [trials]))
    volume = None
    if point is not None:
        volume = float(moocore.hypervolume(losses(best), ref=point * signs)) if best else 0.0
    members = _elites(log, best.take(np.lexsort(losses(best).T[::-1])), columns) if best else []
    given = None if point is None else point.tolist()
    return Front(log.run.run, generation, aims, members, given, volume)


def archive_of(
    log: RunLog, generation: int | None, grid: Mapping[str, Any] | None, offset: float | None
) -> Archive:
    """The archive at the end of a generation: the run's own, or that of another `grid`."""
    started = log.started
    descriptors = started.descriptors if grid is None else checked_descriptors(grid)
    axes = [axis for axis in descriptors.values() if axis]
    told = started.cells if grid is None else None
    if not (axes or told):
        raise BadInput(
            f"Run {log.run.run} recorded no cells. Lay a grid over some of its metrics, as in "
            "--grid speed=0,10,20 for the lowest value, the highest and the number of cells."
        )
    if offset is None:
        offset = _own_offset(log.started.config.algo_settings)
    if not math.isfinite(offset):
        raise BadInput(f"The offset must be a finite number, not {offset}.")
    generation, columns = _generation(log, generation), _columns(log, list(descriptors))
    parts: list[Table] = []
    for trials in _trials(log, generation, [*columns, PREFIX + CELL] if told else columns):
        cells = trials[PREFIX + CELL] if told else cells_of([trials[c] for c in columns], axes)
        parts.append(Table({**trials.columns, CELL: cells.astype(np.int64)}))
        if sum(map(len, parts[1:])) > max(len(parts[0]), 50_000):
            parts = [_fittest_of_each_cell(Table.join(parts))]
    best = _fittest_of_each_cell(Table.join(parts)) if parts else None
    members = _elites(log, best, columns) if best else []
    count = told or math.prod(cells for _, _, cells in axes)
    score = math.fsum(member.fitness - offset for member in members)
    coverage = len(members) / count
    return Archive(log.run.run, generation, descriptors, count, coverage, score, offset, members)


def _own_offset(settings: Mapping[str, Any]) -> float:
    """The one that pyribs uses for its own QD score, or else 0."""
    for key in ("result_archive.qd_score_offset", "archive.qd_score_offset"):
        if isinstance(settings.get(key), int | float):
            return float(settings[key])
    return 0.0


def _latest_of(blueprints: Ints, batches: Iterator[Table]) -> Iterator[Table]:
    """The last trial of each of these, as one batch. A loop may evaluate an individual again."""
    latest = None
    for trials in batches:
        theirs = trials.take(np.isin(trials["blueprint"], blueprints))
        if len(theirs):
            both = Table.join([latest, theirs] if latest else [theirs])
            from_end = np.unique(both["blueprint"][::-1], return_index=True)[1]
            latest = both.take(np.sort(len(both) - 1 - from_end))
    if latest:
        yield latest


def _fittest_of_each_cell(trials: Table) -> Table:
    """By cell. The earliest wins a tie."""
    cells, places = np.unique(trials[CELL], return_inverse=True)
    highest = np.full(len(cells), -np.inf)
    np.maximum.at(highest, places, trials[_FITNESS])
    winners = np.flatnonzero(trials[_FITNESS] == highest[places])
    return trials.take(winners[np.unique(places[winners], return_index=True)[1]])


def _trials(log: RunLog, generation: int, columns: list[str]) -> Iterator[Table]:
    """The whole, valid trials up to a generation's end that have a number in each column."""
    own = ["generation", "blueprint", _FITNESS]
    last = history.totals_before(log, generation + 1)["trials"]
    for rows in log.with_columns([*own, "test", "horizon", *columns]).scan("trials", 1, last):
        table = rows.table.with_blanks(columns)
        counts = np.isfinite([table[name] for name in (_FITNESS, *columns)]).all(axis=0)
        counts &= ~table["test"] & played_whole(table)
        wanted = {name: table.columns[name] for name in (*own, *columns)}
        trials = Table({"trial": np.arange(rows.first, rows.last + 1), **wanted})
        if counts.any():
            yield trials if counts.all() else trials.take(counts)


def _elites(log: RunLog, trials: Table, columns: list[str]) -> list[Elite]:
    origins = log.without_lists().take("blueprints", trials["blueprint"])
    pairs = zip(origins["parent_a"].tolist(), origins["parent_b"].tolist(), strict=True)
    return list(
        map(
            Elite,
            trials["trial"].tolist(),
            trials["generation"].tolist(),
            trials["blueprint"].tolist(),
            origins["generation"].tolist(),
            origins.lists("operator").texts(),
            ([parent for parent in dict.fromkeys(pair) if parent] for pair in pairs),
            trials[_FITNESS].tolist(),
            np.column_stack([trials[column] for column in columns]).tolist(),
            trials[CELL].tolist() if CELL in trials.columns else [None] * len(trials),
        )
    )


def _columns(log: RunLog, names: list[str]) -> list[str]:
    """The column of the trials for each of these metrics."""
    started = log.started
    known = {*log.summary.state.trial_metrics, *started.objectives, *started.descriptors}
    for name in names:
        if name not in known and name != _FITNESS:
            hint = nearest_choice(name, {*known, _FITNESS})
            raise BadInput(f"The trials of run {log.run.run} have no metric {name!r}. {hint}")
    return [PREFIX + name if name in known else name for name in names]


def _generation(log: RunLog, given: int | None) -> int:
    count = log.run.generations
    if not count:
        raise BadInput(f"Run {log.run.run} has no generation yet.")
    if given is None:
        return count - 1
    if not isinstance(given, int | np.integer) or not 0 <= given < count:
        raise BadInput(
            f"Run {log.run.run} has no generation {given}. They run from 0 to {count - 1}."
        )
    return int(given)


def _survivors(log: RunLog, generation: int) -> Ints:
    """The blueprints that outlived a generation. In a recorded loop, each has its member's id."""
    if generation >= log.totals["generations"]:
        raise BadInput(f"Generation {generation} of run {log.run.run} hasn't chosen its survivors.")
    closing = history.closing_of(log, generation)
    alive = closing.genotypes[closing.survived] if log.run.external else closing.blueprints.ids
    if not len(alive):
        raise BadInput(
            f"Run {log.run.run} kept no survivors after generation {generation}. Leave out "
            "--survivors for the front of all its trials."
        )
    return alive


def _reference(given: Sequence[float], names: list[str]) -> Floats:
    point = numbers_in(given)
    if point is None or point.shape != (len(names),) or not np.isfinite(point).all():
        raise BadInput(
            f"The reference point needs a number for each of {', '.join(names)}, "
            f"not {shown(given)}."
        )
    if len(names) > _MOST_FOR_HYPERVOLUME:
        raise BadInput(
            f"The hypervolume takes too long beyond {_MOST_FOR_HYPERVOLUME} objectives. Choose "
            "some of them."
        )
    return point
