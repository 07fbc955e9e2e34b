"""Python's operators, on values that may depend on the state."""

import operator
from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING

import numpy as np

from evodb import maths
from evodb.compiled.vectoriser import numbers, routines
from evodb.compiled.vectoriser.array_arithmetic import cell_by_cell, dot
from evodb.compiled.vectoriser.array_functions import as_array, has_cells, is_array
from evodb.compiled.vectoriser.arrays import Grid
from evodb.compiled.vectoriser.code import Unsupported, Value
from evodb.compiled.vectoriser.equality import equal, identical
from evodb.compiled.vectoriser.iterables import Picked, Span, Zipped, varies
from evodb.compiled.vectoriser.merging import Optional, VaryingText
from evodb.compiled.vectoriser.numbers import Lanes, common_kind, kind_of, negated

if TYPE_CHECKING:
    from evodb.compiled.vectoriser.interpreter import Interpreter

_MOST_MULTIPLIED = 64  # the largest power that is written out as products
_ROW_OF_A_LIST = "the state chose this row of a long list. Work on its items in a loop"
ORDERINGS = (operator.lt, operator.le, operator.gt, operator.ge)
_ON_LANES: dict[object, Callable[[Value, Value], Value]] = {
    operator.truediv: numbers.divide,
    operator.lshift: numbers.shift_left,
    operator.rshift: numbers.shift_right,
}


def truth(run: "Interpreter", value: Value) -> Value:
    """`bool(value)`."""
    if isinstance(value, Optional):
        return negated(value.missing) & truth(run, value.value)
    value = run.content(value)
    if isinstance(value, Lanes):
        return value if value.kind is bool else value != 0
    if isinstance(value, Grid):
        raise Unsupported("an array is neither true nor false. Use its any() or all()")
    if isinstance(value, Span | Picked | Zipped):
        return run.length(value) != 0
    return bool(value)


def unary(run: "Interpreter", function: Callable[[Value], Value], value: Value) -> Value:
    """`not value`, `-value`, `+value`, `~value` or `abs(value)`."""
    if function is operator.not_:
        return negated(truth(run, value))
    value = run.content(value)
    if method := _own_operator(value, function):
        return run.call(method, value)
    if is_array(value):
        if function is operator.invert:
            is_mask = as_array(run, value).kind is bool
            return cell_by_cell(run, operator.xor, value, True if is_mask else -1)
        return cell_by_cell(run, function, value)
    kind = kind_of(value)
    if function is operator.invert:
        if kind is bool:
            raise Unsupported("`~` on a bool differs between Python and numpy. Use `not`")
        return value ^ -1
    return value * 1 if function is operator.pos else function(value)


def binary(run: "Interpreter", function: Callable[..., Value], a: Value, b: Value) -> Value:
    """`function(a, b)`, for a function of the module `operator`."""
    if function in (operator.is_, operator.is_not):
        return identical(run, a, b) ^ (function is operator.is_not)
    if function in (operator.add, operator.mod) and _is_text(a) and varies((a, b)):
        return VaryingText(text=f"{a}{b}")
    is_equality = function in (operator.eq, operator.ne)
    if not is_equality:  # which also takes None
        a, b = run.content(a), run.content(b)
    if method := _own_operator(a, function):
        return run.call(method, a, b)
    if method := _own_operator(b, function, prefix="r"):
        return run.call(method, b, a)
    if function is operator.contains:
        return _contains(run, a, b)
    if any(isinstance(each, Grid) and each.of_lists for each in (a, b)):
        raise Unsupported(_ROW_OF_A_LIST)
    if function is operator.matmul:
        return dot(run, a, b)
    if is_array(a) or is_array(b):
        return cell_by_cell(run, function, run.content(a), run.content(b))
    if is_equality:
        return equal(run, a, b) ^ (function is operator.ne)
    if function in ORDERINGS and isinstance(a, tuple | list) and isinstance(b, tuple | list):
        return run.call(routines.compare_items, function, a, b)
    if function is operator.pow:
        return _power(run, a, b)
    if not (isinstance(a, Lanes) or isinstance(b, Lanes)):
        return run.owned(function(a, b))
    kind = common_kind(a, b)
    if function in (operator.floordiv, operator.mod):
        wants_rest = function is operator.mod
        if kind is not float:
            return numbers.divide_whole(a, b)[wants_rest]
        return run.call(routines.float_remainder if wants_rest else routines.float_quotient, a, b)
    return _ON_LANES.get(function, function)(a, b)


def _own_operator(value: Value, function: Callable[..., Value], prefix: str = "") -> Value:
    """The method with which a named tuple defines this operator, or None."""
    method = getattr(type(value), f"__{prefix}{function.__name__.rstrip('_')}__", None)
    return method if isinstance(value, tuple) and isinstance(method, FunctionType) else None


def _contains(run: "Interpreter", container: Value, item: Value) -> Value:
    if is_array(container) and has_cells(item):
        if isinstance(container, Grid) and container.of_lists:
            raise Unsupported(_ROW_OF_A_LIST)
        return run.call(np.any, cell_by_cell(run, operator.eq, container, item))
    if is_array(container):
        return run.call(routines.contains, run.call(routines.cells_of, container), item)
    if isinstance(container, dict):
        container = tuple(container)
    if not varies((item, container)):
        return item in container
    is_set = isinstance(container, set | frozenset)
    return run.call(routines.contains, sorted(container) if is_set else container, item)


def _is_text(value: Value) -> bool:
    return isinstance(value, str | VaryingText)


def _power(run: "Interpreter", base: Value, exponent: Value) -> Value:
    integers = common_kind(base, exponent) is not float
    if not isinstance(exponent, Lanes):
        if integers and exponent >= 0 and not isinstance(base, Lanes):
            return base**exponent
        if abs(exponent) <= _MOST_MULTIPLIED and exponent == int(exponent):
            stays_whole = integers and exponent >= 0
            product: Value = 1 if stays_whole else 1.0
            square = base if stays_whole else base * 1.0
            for place, bit in enumerate(reversed(f"{abs(int(exponent)):b}")):
                square = square * square if place else square
                product = product * square if bit == "1" else product
            return product if exponent >= 0 else binary(run, operator.truediv, 1.0, product)
        if exponent == 0.5:
            numbers.fail_if(run.code, base < 0, "ValueError: a negative number has no real root")
            return run.call(maths.sqrt, base)
    return run.call(routines.integer_power if integers else routines.float_power, base, exponent)
