"""What a run looks for besides fitness: several objectives, or a spread of behaviours."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from evodb.core.arrays import Floats
from evodb.core.metrics import metric_name, numbers_in
from evodb.core.text import shown
from evodb.errors import BadInput

Direction: TypeAlias = Literal["min", "max"]
Axis: TypeAlias = tuple[float, float, int]
"""A descriptor's lowest and highest value, and into how many cells that range is cut."""

CELL = "cell"
"""The metric that holds a trial's cell, where the loop's own archive decides it."""
MAX_CELLS = 2**53  # a cell's number must be exact as a float

_DIRECTIONS: dict[str, Direction] = {
    **dict.fromkeys(["min", "minimise", "minimize"], "min"),
    **dict.fromkeys(["max", "maximise", "maximize"], "max"),
}


def checked_objectives(given: Mapping[str, str]) -> dict[str, Direction]:
    """Each objective's name, with "min" or "max". Raises `BadInput` for anything else."""
    if not isinstance(given, Mapping):
        raise BadInput(f'Give objectives as {{"NAME": "min" or "max"}}, not {shown(given)}.')
    objectives = {}
    for name, word in zip(_names(list(given)), given.values(), strict=True):
        direction = _DIRECTIONS.get(str(word).strip().lower())
        if direction is None:
            raise BadInput(f'The objective {name!r} must be "min" or "max", not {shown(word)}.')
        objectives[name] = direction
    return objectives


def checked_descriptors(given: Mapping[str, Any] | Sequence[str]) -> dict[str, Axis | None]:
    """Each descriptor's name, with its axis if all have one. Raises `BadInput` if they can't be."""
    if isinstance(given, str) or not isinstance(given, Mapping | Sequence):
        raise BadInput(
            f'Give descriptors as {{"NAME": (LOW, HIGH, CELLS)}} or as names, not {shown(given)}.'
        )
    names = _names(list(given))
    if not isinstance(given, Mapping):
        return dict.fromkeys(names)
    axes = list(map(_axis, names, given.values()))
    if math.prod(cells for _, _, cells in axes) > MAX_CELLS:
        raise BadInput(f"A grid has at most {MAX_CELLS:,} cells.")
    return dict(zip(names, axes, strict=True))


def cells_of(descriptors: Sequence[Floats], axes: Sequence[Axis]) -> Floats:
    """Each trial's cell, counted with the last axis fastest, or NaN if a descriptor isn't finite.

    A value beyond an axis falls into its first or last cell.
    """
    cells = np.zeros(len(descriptors[0]))
    for values, (low, high, count) in zip(descriptors, axes, strict=True):
        with np.errstate(over="ignore"):
            places = np.clip(np.floor((values - low) * count / (high - low)), 0, count - 1)
        cells = cells * count + np.where(np.isfinite(values), places, np.nan)
    return cells


def _names(given: list[Any]) -> list[str]:
    try:
        names = list(map(metric_name, given))
    except ValueError as error:
        raise BadInput(f"Objectives and descriptors are metrics, and {error}.") from error
    if len(set(names)) < len(names):
        raise BadInput(f"A name comes twice among {shown(names)}.")
    return names


def _axis(name: str, given: object) -> Axis:
    numbers = numbers_in(given)
    if numbers is not None and numbers.shape == (3,) and np.isfinite(numbers).all():
        low, high, cells = numbers.tolist()
        if low < high and cells >= 1 and cells.is_integer():
            return low, high, int(cells)
    raise BadInput(
        f"The descriptor {name!r} needs a lowest value, a higher one and a whole number of cells, "
        f"not {shown(given)}."
    )
