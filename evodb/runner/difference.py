"""Finding the first place where two versions of the same rows differ."""

import numpy as np

from evodb.core.arrays import Array, Ragged
from evodb.core.metrics import PREFIX
from evodb.core.rows import Column, Rows


def first_difference(logged: Rows, fresh: Rows) -> str | None:
    """A description of the earliest difference among the ids that both hold.

    Metrics are left out: they decide nothing, and may be such as a time, which never repeats.
    """
    if logged.stream == "metrics":
        return None
    logged, fresh = (
        logged.between(fresh.first, fresh.last),
        fresh.between(logged.first, logged.last),
    )
    old, new = _without_metrics(logged), _without_metrics(fresh)
    if old.keys() != new.keys():
        return (
            f"{logged.stream}: the log has the columns {list(old)}, but now there are {list(new)}"
        )
    found = {name: row for name in old if (row := _first_row(old[name], new[name])) is not None}
    if not found:
        return None
    name = min(found, key=found.__getitem__)
    row = found[name]
    place = f"generation {logged.table['generation'][row]}"
    if logged.stream not in ("generations", "selections"):
        place = f"{logged.stream[:-1]} {logged.first + row}, in {place}"
    was, now = _show(name, old[name], row), _show(name, new[name], row)
    return f"{place}: {logged.stream}.{name} is {was} in the log, but now comes out as {now}"


def _without_metrics(rows: Rows) -> dict[str, Column]:
    return {name: each for name, each in rows.table.columns.items() if not name.startswith(PREFIX)}


def _first_row(old: Column, new: Column) -> int | None:
    if not isinstance(old, Ragged) or not isinstance(new, Ragged):
        return _first_unequal(np.asarray(old), np.asarray(new))
    resized = _first_unequal(old.lengths, new.lengths)
    shared = old.offsets[len(old) if resized is None else resized]
    changed = _first_unequal(old.values[:shared], new.values[:shared])
    return resized if changed is None else int(old.offsets.searchsorted(changed, "right")) - 1


def _first_unequal(old: Array, new: Array) -> int | None:
    unequal = np.flatnonzero((old != new) & ((old == old) | (new == new)))  # NaN equals NaN here
    return int(unequal[0]) if len(unequal) else None


def _show(name: str, column: Column, row: int) -> str:
    if not isinstance(column, Ragged):
        return str(column[row])
    if name == "operator":
        return repr(column.text(row))
    return np.array2string(column.row(row), threshold=12, separator=", ", max_line_width=1000)
