"""Making and filling arrays in compiled code."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evodb.compiled.vectoriser import routines
from evodb.compiled.vectoriser.arrays import Grid, kind_in
from evodb.compiled.vectoriser.code import Unsupported, Value
from evodb.compiled.vectoriser.iterables import varies
from evodb.compiled.vectoriser.numbers import KINDS, kind_of

if TYPE_CHECKING:
    from evodb.compiled.vectoriser.interpreter import Interpreter


def is_array(value: Value) -> bool:
    """Whether it is a numpy array, constant or not."""
    return isinstance(value, Grid | np.ndarray)


def has_cells(value: Value) -> bool:
    """Whether numpy would take it as an array."""
    return is_array(value) or isinstance(value, tuple | list | range)


def shape_of(run: "Interpreter", value: Value) -> tuple[int, ...]:
    """`np.shape(value)`."""
    value = run.content(value)
    if is_array(value):
        return tuple(value.shape)
    if not has_cells(value):
        return ()
    inner, *others = {shape_of(run, each) for each in value} or [()]
    if others:
        raise Unsupported("the rows of an array must have one length")
    return (len(value), *inner)


def kind_of_cells(run: "Interpreter", value: Value) -> type:
    """The kind that holds all the numbers in an array, or in nested tuples."""
    value = run.content(value)
    if is_array(value):
        return value.kind if isinstance(value, Grid) else kind_in(value)
    if has_cells(value):
        return max((kind_of_cells(run, each) for each in value), key=KINDS.index, default=float)
    return kind_of(value)


def as_array(run: "Interpreter", values: Value, dtype: Value = None) -> Grid:
    """`np.asarray`, which copies an array only to change its kind."""
    values = run.content(values)
    if isinstance(values, np.ndarray):
        values = Grid.constant(run.code, values)
    if isinstance(values, Grid) and (dtype is None or _kind_for(dtype) is values.kind):
        return replace(values, of_lists=False)
    return _array(run, values, dtype)


def assign(run: "Interpreter", target: Grid, value: Value) -> None:
    """`target[...] = value`."""
    value = run.content(value)
    if not target.shape:
        target.write(value)
    elif is_array(value) or not has_cells(value):
        if isinstance(value, Grid) and _may_overlap(value, target):
            value = _array(run, value)
        fill(run, target, None, [as_array(run, value) if is_array(value) else value])
    else:
        is_row = len(shape_of(run, value)) < target.ndim
        items = [value] * target.shape[0] if is_row else value
        if len(items) != target.shape[0]:
            raise Unsupported(f"{len(items)} values don't fit an array of shape {target.shape}")
        for index, item in enumerate(items):
            assign(run, target.part(index), item)


def fill(run: "Interpreter", target: Grid, function: Value, sources: list[Value]) -> None:
    """Set each cell to `function` of the sources' cells. Without one, copy the only source."""
    sources = [each.broadcast(target.shape) if is_array(each) else each for each in sources]
    run.call(routines.for_each_index, target.shape[0], _fill_part, target, function, sources)


def _fill_part(
    run: "Interpreter", target: Grid, function: Value, sources: list[Value], index: Value
) -> None:
    parts = [run.item(each, index) if is_array(each) else each for each in sources]
    if target.ndim > 1:
        fill(run, target.part(index), function, parts)
    else:
        target.part(index).write(run.call(function, *parts) if function else parts[0])


def new_grid(run: "Interpreter", kind: type, shape: Value) -> Grid:
    """An array whose cells aren't set."""
    if run.code.loops:  # each pass would get the same rows, while the last array may be in use
        raise Unsupported(
            "this makes a new array in a loop of unknown length. Make the array before the loop, "
            "and change its cells one at a time"
        )
    shape = run.content(shape)
    sizes = tuple(map(operator.index, shape if isinstance(shape, tuple | list) else [shape]))
    if not sizes:
        raise Unsupported("this makes an array of a single number. Use the number itself")
    return Grid.reserved(run.code, kind, sizes)


def _may_overlap(a: Grid, b: Grid) -> bool:
    if a.table or b.table:
        return False
    if varies((a.first, b.first)) or not (a.is_contiguous and b.is_contiguous):
        return True
    return bool(-a.size < a.first - b.first < b.size)


def _kind_for(dtype: Value) -> type:
    return kind_in(np.empty(0, dtype))


def _full(run: "Interpreter", shape: Value, fill_value: Value, dtype: Value = None) -> Grid:
    kind = kind_of_cells(run, fill_value) if dtype is None else _kind_for(dtype)
    grid = new_grid(run, kind, shape)
    assign(run, grid, fill_value)
    return grid


def _zeros(run: "Interpreter", shape: Value, dtype: Value = float) -> Grid:
    return _full(run, shape, 0, dtype)


def _zeros_like(run: "Interpreter", model: Value) -> Grid:
    return _zeros(run, shape_of(run, model), kind_of_cells(run, model))


def _array(run: "Interpreter", values: Value, dtype: Value = None) -> Grid:
    values, given = run.content(values), kind_of_cells(run, values)
    kind = given if dtype is None else _kind_for(dtype)
    grid = new_grid(run, kind, shape_of(run, values))
    if is_array(values) or (given, kind) == (float, int):
        fill(run, grid, kind, [as_array(run, values)])
    else:
        assign(run, grid, values)
    return grid


def _concatenate(run: "Interpreter", parts: Value) -> Grid:
    arrays = [as_array(run, each) for each in run.items(parts)]
    if len({each.shape[1:] for each in arrays}) != 1:
        raise Unsupported("concatenate() needs arrays that differ only along their first axis")
    shape = sum(each.shape[0] for each in arrays), *arrays[0].shape[1:]
    grid, start = new_grid(run, kind_of_cells(run, arrays), shape), 0
    for each in arrays:
        assign(run, grid.part(slice(start, start + each.shape[0])), each)
        start += each.shape[0]
    return grid


def _ravel(run: "Interpreter", cells: Value) -> Value:
    cells = run.content(cells)
    if isinstance(cells, np.ndarray):
        return cells.ravel()
    grid = as_array(run, cells)
    return (grid if grid.is_contiguous else _array(run, grid)).ravel()


def _cells_of(run: "Interpreter", value: Value) -> Value:
    """Like `np.ravel`, but a tuple or a column needs no new array."""
    value = run.content(value)
    if is_array(value):
        return value if value.ndim == 1 else _ravel(run, value)
    if not has_cells(value):
        return (value,)
    return tuple(cell for each in value for cell in run.items(_cells_of(run, each)))


ARRAY_FUNCTIONS: dict[object, Callable[..., Value]] = {
    _fill_part: _fill_part,
    routines.cells_of: _cells_of,
    np.array: _array,
    np.asarray: as_array,
    np.concatenate: _concatenate,
    np.copy: _array,
    np.empty: _zeros,
    np.full: _full,
    np.ones: lambda run, shape, dtype=float: _full(run, shape, 1, dtype),
    np.ravel: _ravel,
    np.shape: shape_of,
    np.zeros: _zeros,
    np.zeros_like: _zeros_like,
}
