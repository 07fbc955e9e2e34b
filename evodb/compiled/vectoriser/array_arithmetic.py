"""Arithmetic on whole arrays in compiled code."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from evodb.compiled.vectoriser import routines
from evodb.compiled.vectoriser.array_functions import as_array, fill, has_cells, is_array, new_grid
from evodb.compiled.vectoriser.arrays import Grid, kind_in
from evodb.compiled.vectoriser.code import Unsupported, Value
from evodb.compiled.vectoriser.numbers import KINDS, Lanes

if TYPE_CHECKING:
    from evodb.compiled.vectoriser.interpreter import Interpreter


def cell_by_cell(run: "Interpreter", function: Callable[..., Value], *operands: Value) -> Grid:
    """A new array with the result of an operator or a function of numpy for each cell."""
    sources = [as_array(run, each) if has_cells(each) else each for each in operands]
    shape = np.broadcast_shapes(*(each.shape for each in sources if is_array(each)))
    with np.errstate(all="ignore"):  # numpy knows the result's kind
        samples: list[Value] = [
            np.ones(1, s.kind) if isinstance(s, Grid | Lanes) else s for s in sources
        ]
        target = new_grid(run, kind_in(function(*samples)), shape)
    # numpy divides by zero without an error.
    with run.code.changed(checks=run.code.checks and function is not operator.truediv):
        fill(run, target, function, sources)
    return target


def dot(run: "Interpreter", a: Value, b: Value) -> Value:
    """`a @ b`, for vectors and matrices."""
    a, b = as_array(run, a), as_array(run, b)
    if not ({a.ndim, b.ndim} <= {1, 2} and a.shape[-1] == b.shape[0]):
        raise Unsupported(f"arrays of the shapes {a.shape} and {b.shape} have no matrix product")
    kind = max(a.kind, b.kind, key=KINDS.index)
    if a.ndim == b.ndim == 1:
        return run.call(kind, run.call(routines.inner_product, a, b))
    target = new_grid(run, kind, a.shape[:-1] + b.shape[1:])
    if a.ndim == 2:
        run.call(routines.multiply_rows, target, a, b)
    else:
        run.call(routines.multiply_rows, target, b.transposed(), a)
    return target
