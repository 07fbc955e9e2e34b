"""What a loop tells, checked and copied. A fault raises a ValueError that names it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from msgspec import Struct

from evodb.core.arrays import ID, Array, Bools, Floats, Ints, Ragged, as_int32, nan_where_masked
from evodb.core.columns import checked_operator
from evodb.core.events import Started
from evodb.core.goals import CELL, MAX_CELLS
from evodb.core.metrics import checked_metrics, metric_names, numbers_in
from evodb.core.population import NO_SPECIES
from evodb.core.text import shown
from evodb.recorders.solutions import Solutions

_NEVER_MASKED = frozenset([float, int, np.float64, np.ndarray])
_FLOAT = np.dtype(np.float64)


class Births(Struct, gc=False):
    """New solutions. `parents` is (solutions, 2), with 0 for none."""

    solutions: Solutions
    operator: str | list[str]
    parents: Ints | None


class Scores(Struct, gc=False):
    """Some trials' results, with the loop's own sign.

    `values` are the bytes of a float64 matrix, as (metrics' `names`, trials).
    """

    fitness: Floats
    steps: Ints | int
    episodes: Ragged | None
    names: tuple[str, ...]
    values: bytes


class Ranked(Struct, gc=False):
    """A generation's population, each array as (members). `solved` is (trials), if it is given."""

    ids: Ints
    fitness: Floats
    survived: Bools
    species: Ints
    solved: Bools | None


def births_of(solutions: Solutions, operator: Any, parents: Any) -> Births:
    """The solutions with an operator for all or for each, and with any parents."""
    count = solutions.count
    operator = checked_operator(operator, count)
    return Births(solutions, operator, None if parents is None else _parents(parents, count))


def scores_of(
    started: Started,
    count: int,
    fitness: Any,
    steps: Any,
    episodes: Any,
    metrics: Mapping[str, Any] | None,
    descriptors: Any,
    cells: Any,
) -> Scores:
    """The results of `count` trials. Objectives, descriptors and cells join the metrics."""
    values = numbers_in(fitness)
    if values is None:
        raise ValueError(f"fitness must be numbers, not {shown(fitness)}")
    if started.objectives or started.descriptors or descriptors is not None or cells is not None:
        named = _goals(started, count, values, descriptors, cells)
        given = checked_metrics({} if metrics is None else metrics, count)
        for name in named.keys() & given.keys():
            raise ValueError(f"the metric {name!r} has the name of an objective or a descriptor")
        metrics = named | given
        if started.objectives:
            values = _first_objective([named[name] for name in started.objectives])
    if not count or values.size != count:
        hint = ". For several each, give the recorder `objectives`" if values.ndim > 1 else ""
        raise ValueError(f"got {values.size} fitness values for {count} solutions{hint}")
    if type(steps) is not int or not 0 <= steps < 2**53:
        steps = _steps(steps, count)
    returns = None if episodes is None else _episodes(episodes, count)
    names, block = ((), b"") if metrics is None else _metrics(metrics, count)
    return Scores(values if values.ndim == 1 else values.ravel(), steps, returns, names, block)


def ranked_of(
    ids: Ints, fitness: Floats, survived: Any, species: Any, solved: Any, kept: Any
) -> Ranked | None:
    """The solutions that were tried, and after them those that were `kept` without a trial.

    None if nobody survives, and there is nothing more to say.
    """
    if kept is not None and not isinstance(kept, Mapping):
        raise ValueError(f"`kept` must be a dict from ids to their fitness, not {shown(kept)}")
    if survived is False and species is None and solved is None and not kept:
        return None
    count = len(ids)
    flags = _flags("survived", survived, count)
    kinds = _species(species, count)
    verdicts = None if solved is None else _flags("solved", solved, count)
    if not kept:
        return Ranked(ids, fitness, flags, kinds, verdicts)
    earlier = numbers_in(list(kept.values()))
    if earlier is None or earlier.shape != (len(kept),):
        raise ValueError(f"`kept` must give each id one number, not {shown(kept)}")
    others = as_int32(list(kept), "the ids in `kept`")
    for both in set(others.tolist()).intersection(ids.tolist()):
        raise ValueError(f"solution {both} is both scored and in `kept`")
    return Ranked(
        np.concatenate([ids, others]),
        np.concatenate([fitness, earlier]),
        np.concatenate([flags, np.ones(len(others), np.bool_)]),
        np.concatenate([kinds, np.full(len(others), NO_SPECIES, ID)]),
        verdicts,
    )


def _each(name: str, given: Any, count: int) -> Floats:
    """One number for all, or one for each, as (count)."""
    values = numbers_in(given)
    if values is None or values.size not in (1, count):
        raise ValueError(f"`{name}` must be one value, or one for each of {count}: {shown(given)}")
    return values.repeat(count) if values.size == 1 else values.ravel()


def _is_ready(given: Any, dtype: type[np.generic], shape: tuple[int, ...]) -> TypeGuard[Array]:
    """Whether it is an array as it will be recorded, which needs a copy but no checks."""
    return type(given) is np.ndarray and given.dtype == dtype and given.shape == shape


def _species(given: Any, count: int) -> Ints:
    if given is None:
        return np.full(count, NO_SPECIES, ID)
    is_ready = _is_ready(given, ID, (count,))
    species = as_int32(given if is_ready else _each("species", given, count), "species")
    if species.min(initial=0) < NO_SPECIES:
        raise ValueError(f"`species` are numbered from 0, with -1 for none, not {species.min()}")
    return species


def _flags(name: str, given: Any, count: int) -> Bools:
    if _is_ready(given, np.bool_, (count,)):
        return given.copy()
    values = _each(name, given, count)
    if np.any((values != 0) & (values != 1)):
        raise ValueError(f"`{name}` must be true or false for each, not ids or positions")
    flags: Bools = values != 0
    return flags


def _steps(given: Any, count: int) -> Ints:
    steps = _each("steps", given, count)
    if not np.all((steps >= 0) & (steps < 2**53)):
        raise ValueError(f"`steps` must be counts, not {shown(given)}")
    return steps.astype(np.int64)


def _episodes(given: Any, count: int) -> Ragged:
    matrix = numbers_in(given)
    if matrix is not None and matrix.ndim and len(matrix) == count:
        return Ragged.of_blocks([matrix.reshape(count, matrix.size // count)])
    lists = list(map(numbers_in, given)) if isinstance(given, Sequence | np.ndarray) else []
    returns = [each.ravel() for each in lists if each is not None]
    if not len(lists) == len(returns) == count:
        raise ValueError(f"`episodes` must be {count} lists of returns, not {shown(given)}")
    return Ragged.of_lists(returns)


def _metrics(given: Mapping[str, Any], count: int) -> tuple[tuple[str, ...], bytes]:
    """All at once where they are plain numbers, as one by one takes ten times as long."""
    try:
        names = metric_names(tuple(given))
        values = [*given.values()]
        if not _NEVER_MASKED.issuperset(map(type, values)):
            values = [*map(nan_where_masked, values)]
        block = np.array(values)
        if block.dtype is not _FLOAT:
            block = block.astype(_FLOAT, casting="safe")
        if len(names) == len(block) and block.size == len(names) * count:
            return names, block.tobytes()
    except (AttributeError, TypeError, ValueError, RuntimeError):
        pass
    checked = checked_metrics(given, count)
    return tuple(checked), b"".join(each.tobytes() for each in checked.values())


def _goals(
    started: Started, count: int, fitness: Floats, descriptors: Any, cells: Any
) -> dict[str, Floats]:
    named = _columns("fitness", fitness, list(started.objectives), count)
    if not started.descriptors:
        if descriptors is not None or cells is not None:
            raise ValueError("name the `descriptors` when you make the recorder")
        return named
    named |= _columns("descriptors", descriptors, list(started.descriptors), count)
    if (cells is None) != (started.cells is None):
        raise ValueError("give `cells` both to the recorder, as their number, and with each trial")
    if cells is not None:
        numbers = _each("cells", cells, count)
        wrong = (numbers < 0) | (numbers >= (started.cells or MAX_CELLS)) | (numbers % 1 > 0)
        if wrong.any():
            raise ValueError(
                f"`cells` must be whole numbers from 0 and below {started.cells}, "
                f"not {numbers[wrong][0]:g}"
            )
        named[CELL] = numbers
    return named


def _columns(what: str, given: Any, names: list[str], count: int) -> dict[str, Floats]:
    if not names:
        return {}
    values = numbers_in(given)
    shapes = [(count, len(names)), *([(count,)] if len(names) == 1 else [])]
    if values is None or values.shape not in shapes:
        found = shown(given) if values is None or given is None else f"the shape {values.shape}"
        raise ValueError(
            f"`{what}` must have a row for each of {count} solutions, with "
            f"{', '.join(names)}; got {found}"
        )
    return dict(zip(names, values.reshape(count, len(names)).T, strict=True))


def _first_objective(objectives: list[Floats]) -> Floats:
    """It stands as the fitness, but a trial is valid only if all of its objectives are."""
    return np.where(np.isfinite(objectives).all(axis=0), objectives[0], np.nan)


def _parents(given: Any, count: int) -> Ints:
    if _is_ready(given, ID, (count, 2)):
        return given.copy()
    found = numbers_in(given)
    if found is None and isinstance(given, Sequence):  # some have two parents, and some fewer
        rows = [np.atleast_1d(0 if each is None else each).tolist() for each in given]
        found = numbers_in([row + [0] * (2 - len(row)) for row in rows])
    if found is None or found.ndim not in (1, 2) or len(found) != count or found.size > 2 * count:
        raise ValueError(f"give up to two parents for each of {count} solutions: {shown(given)}")
    parents = np.zeros((count, 2), ID)
    if found.size:
        ids = as_int32(np.where(np.isnan(found), 0, found), "parents").reshape(count, -1)
        parents[:, : ids.shape[1]] = ids
    return parents
