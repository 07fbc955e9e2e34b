"""Named numbers that describe a trial or a generation, and decide nothing.

A generation's are rows of the stream `metrics`. A trial's are columns of the stream `trials`, one
for each name, so that reading one metric doesn't unpack the others.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from evodb.core.arrays import Array, Bools, Floats, nan_where_masked
from evodb.core.text import shown

MAX_NAMES = 256
MAX_NAME_LENGTH = 100
PREFIX = "metric:"
"""What comes before the name in the column of a trial's metric."""

_FLOAT = np.dtype(np.float64)
_ABSENT_BITS = np.uint64(0x7FF8_0000_0000_0001)  # a NaN that no recorded value has


def absent(count: int) -> Floats:
    """A column for trials that were given no value of a metric. A NaN that was given is another."""
    return np.full(count, _ABSENT_BITS).view(np.float64)


def present(column: Floats) -> Bools:
    """Which trials of a metric's column were given a value."""
    given: Bools = column.view(np.uint64) != _ABSENT_BITS
    return given


def one_nan(values: Array) -> Floats:
    """The values as float64 with one kind of NaN. An array of float64 is changed in place.

    NaN has many bit patterns, and which one a CPU makes must not reach the digest.
    """
    values = values.astype(np.float64, copy=False)
    values[np.isnan(values)] = np.nan
    return values


def metric_name(given: object) -> str:
    """A name as it is recorded. Raises ValueError if it can't be one."""
    name = given.strip() if isinstance(given, str) else ""
    if not (1 <= len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise ValueError(
            f"a metric's name must be 1 to {MAX_NAME_LENGTH} printable characters, "
            f"not {shown(given)}"
        )
    return str(name)


@lru_cache(maxsize=64)
def metric_names(given: tuple[object, ...]) -> tuple[str, ...]:
    """The same for several names. Those that come out alike are kept once."""
    return tuple(dict.fromkeys(map(metric_name, given)))


def with_names(known: frozenset[str], names: Iterable[str]) -> frozenset[str]:
    """A run's metric names with these added. Raises ValueError if that makes too many."""
    new = [name for name in names if name not in known]
    if len(known) + len(new) > MAX_NAMES:
        raise ValueError(
            f"a run has at most {MAX_NAMES} metric names, so there is no room for "
            f"{new[MAX_NAMES - len(known)]!r}"
        )
    return known.union(new) if new else known


def numbers_in(value: Any) -> Floats | None:
    """A copy as floats, with NaN for None or masked. None if it holds anything but numbers."""
    try:
        array = np.array(value if type(value) is np.ndarray else nan_where_masked(value))
        if array.dtype is _FLOAT:
            return array
        if array.dtype.kind == "O" and not any(isinstance(x, str | bytes) for x in array.flat):
            return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError, RuntimeError):  # the last is PyTorch's
        return None
    return array.astype(np.float64, copy=False) if array.dtype.kind in "biuf" else None


def checked_metrics(given: Mapping[Any, Any], count: int) -> dict[str, Floats]:
    """Copies of metrics that each have `count` numbers, as (count). Raises ValueError if not."""
    if not isinstance(given, Mapping):
        raise ValueError(f"metrics must be a dict from names to numbers, not {shown(given)}")
    checked = {}
    for key, value in given.items():
        name, values = metric_name(key), numbers_in(value)
        if values is None or values.size != count:
            wanted = "a number" if count == 1 else f"{count} numbers, one for each trial"
            raise ValueError(f"the metric {name!r} must be {wanted}, not {shown(value)}")
        if name in checked:
            raise ValueError(f"the metric {name!r} is given twice")
        checked[name] = values.ravel()
    return checked


def single_metrics(given: Mapping[Any, Any]) -> dict[str, float]:
    """Metrics that are one number each. Raises ValueError if they aren't."""
    if all(isinstance(value, float) for value in given.values()):  # ten times as quick
        names = metric_names(tuple(given))
        if len(names) == len(given):
            return dict(zip(names, given.values(), strict=True))
    return {name: values.item() for name, values in checked_metrics(given, 1).items()}


def metric_columns(parts: Sequence[Mapping[str, Floats]], counts: list[int]) -> dict[str, Floats]:
    """The columns for consecutive groups of trials, which have `counts` trials and any metrics."""
    return {
        PREFIX + name: np.concatenate(
            [
                one_nan(part[name]) if name in part else absent(count)
                for part, count in zip(parts, counts, strict=True)
            ]
        )
        for name in sorted(set().union(*parts))
    }
