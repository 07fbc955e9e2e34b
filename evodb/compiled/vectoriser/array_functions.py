"""Making and filling arrays in compiled code."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from evodb.compiled.vectoriser import numbers, routines
from evodb.compiled.vectoriser.arrays import Grid, kind_in
from evodb.compiled.vectoriser.code import Unsupported, Value
from evodb.compiled.vectoriser.merging import frozen, mapped, parts_of
from evodb.compiled.vectoriser.numbers import common_kind, kind_of
from evodb.compiled.vectoriser.sequences import varies

if TYPE_CHECKING:
    from evodb.compiled.vectoriser.interpreter import Interpreter


def _new_grid(run: "Interpreter", kind: type, shape: Value) -> Grid:
    if run.code.loops:  # each pass would get the same rows, while the last array may be in use
        raise Unsupported("make this array before the loop, and change its cells in it")
    shape = run.content(shape)
    sizes = tuple(map(operator.index, shape if isinstance(shape, tuple | list) else [shape]))
    return Grid.reserved(run.code, kind, sizes)


def assign(run: "Interpreter", target: Grid, value: Value) -> None:
    """`target[...] = value`."""
    value = run.content(value)
    if not target.shape:
        target.write(value)
    elif numbers.is_number(value):
        run.call(routines.fill_cells, target.ravel(), value)
    elif isinstance(value, Grid | np.ndarray) and value.shape == target.shape:
        if isinstance(value, Grid) and _may_overlap(value, target):
            value = _array(run, value)
        run.call(routines.copy_cells, target.ravel(), value.ravel())
    else:
        items = run.items(value)
        if len(items) != target.shape[0]:
            raise Unsupported(f"{len(items)} values don't fit an array of shape {target.shape}")
        for index, item in enumerate(items):
            assign(run, target.part(index), item)


def _may_overlap(a: Grid, b: Grid) -> bool:
    if a.table or b.table:
        return False
    return varies((a.first, b.first)) or bool(abs(a.first - b.first) < a.size)


def _kind_for(dtype: Value) -> type:
    return kind_in(np.empty(0, dtype))


def _full(run: "Interpreter", shape: Value, fill_value: Value, dtype: Value = None) -> Grid:
    kind = kind_of(run.content(fill_value)) if dtype is None else _kind_for(dtype)
    grid = _new_grid(run, kind, shape)
    assign(run, grid, fill_value)
    return grid


def _zeros(run: "Interpreter", shape: Value, dtype: Value = float) -> Grid:
    return _full(run, shape, 0, dtype)


def _zeros_like(run: "Interpreter", model: Value) -> Grid:
    model = run.content(model)
    return _zeros(run, model.shape, model.kind if isinstance(model, Grid) else model.dtype)


def _array(run: "Interpreter", values: Value, dtype: Value = None) -> Grid:
    values = frozen(run.content(values), run.heap)
    if isinstance(values, np.ndarray):
        values = Grid.constant(run.code, values)
    if isinstance(values, Grid):
        kind, shape = values.kind, values.shape
    else:
        kind = common_kind(*map(run.content, parts_of(values)))
        shape = np.shape(mapped(values, lambda _: 0))
    grid = _new_grid(run, kind if dtype is None else _kind_for(dtype), shape)
    if isinstance(values, Grid):
        run.call(routines.copy_cells, grid.ravel(), values.ravel())
    else:
        assign(run, grid, values)
    return grid


def _ravel(run: "Interpreter", cells: Value) -> Value:
    cells = run.content(cells)
    if isinstance(cells, Grid | np.ndarray):
        return cells.ravel()
    return tuple(parts_of(frozen(cells, run.heap)))


ARRAY_FUNCTIONS: dict[object, Callable[..., Value]] = {
    np.array: _array,
    np.copy: _array,
    np.empty: _zeros,
    np.full: _full,
    np.ones: lambda run, shape, dtype=float: _full(run, shape, 1, dtype),
    np.ravel: _ravel,
    np.zeros: _zeros,
    np.zeros_like: _zeros_like,
}
