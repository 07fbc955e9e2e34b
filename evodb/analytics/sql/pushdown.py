"""The conditions on runs, ids and names that a scan applies itself, so that it reads less.

DuckDB doesn't test again what a scan accepts, so the answers here must be exact.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from duckdb._sources.nodes import Binary, Col, In, Lit, Node, Unary

from evodb.core.arrays import Array, Bools, Ints

_MAX_DEPTH = 100
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def columns_in(condition: Node, depth: int = 0) -> set[str | None]:
    """The columns that a condition reads, with None among them if `_holds` can't evaluate it."""
    match condition:
        case _ if depth > _MAX_DEPTH:
            return {None}
        case Binary("AND" | "OR", left, right):
            return columns_in(left, depth + 1) | columns_in(right, depth + 1)
        case Unary("NOT", operand):
            return columns_in(operand, depth + 1)
        case Binary(op, Col([name]), Lit(int() | str())) if op in _COMPARISONS:
            return {name}
        case In(Col([name]), values) if all(_is_plain(value) for value in values):
            return {name}
    return {None}


class ScanFilter:
    """Conditions on `run` and on `id_column`, or on `name_column` alone. None is ever NULL."""

    def __init__(
        self, conditions: Sequence[Node], id_column: str | None, name_column: str | None = None
    ) -> None:
        self._on_runs = [each for each in conditions if columns_in(each) == {"run"}]
        self._on_ids = [each for each in conditions if id_column in columns_in(each)]
        self._on_names = [each for each in conditions if name_column in columns_in(each)]
        self._name_column = name_column or ""
        self._id_column = id_column or ""

    def runs(self, runs: Ints) -> Bools:
        """Which of these runs can have rows."""
        return _all_hold(self._on_runs, {"run": runs}, len(runs))

    def names(self, names: list[str]) -> list[str]:
        """Those of these names that pass."""
        column = np.array(names, object)
        return list(column[_all_hold(self._on_names, {self._name_column: column}, len(names))])

    def rows(self, run: int, first: int, last: int) -> Bools | None:
        """Which of a run's ids in this range pass, or None if that is all of them."""
        if not self._on_ids:
            return None
        columns = {"run": np.array([run]), self._id_column: np.arange(first, last + 1)}
        passed = _all_hold(self._on_ids, columns, last - first + 1)
        return None if passed.all() else passed


def _all_hold(conditions: Sequence[Node], columns: Mapping[str, Array], count: int) -> Bools:
    masks = (_holds(condition, columns) for condition in conditions)
    return reduce(operator.and_, masks, np.ones(count, np.bool_))


def _holds(condition: Any, columns: Mapping[str, Array]) -> Any:
    match condition:
        case Binary("AND", left, right):
            return _holds(left, columns) & _holds(right, columns)
        case Binary("OR", left, right):
            return _holds(left, columns) | _holds(right, columns)
        case Unary(_, operand):
            return ~_holds(operand, columns)
        case Binary(op, Col([name]), Lit(str(text))):  # numpy's own text drops a final NUL
            return _COMPARISONS[op](columns[name], np.array(text, object))
        case Binary(op, Col([name]), Lit(value)):
            return _COMPARISONS[op](columns[name], value)
    column, values = columns[condition.operand.parts[0]], [each.value for each in condition.values]
    return np.isin(column, np.array(values, object) if column.dtype == object else values)


def _is_plain(value: Node) -> bool:
    return isinstance(value, Lit) and isinstance(value.value, int | str)
