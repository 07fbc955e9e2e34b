"""Python's operators, on values that may depend on the state."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from evodb import maths
from evodb.compiled.vectoriser import numbers, routines
from evodb.compiled.vectoriser.arrays import Grid
from evodb.compiled.vectoriser.code import Unsupported, Value
from evodb.compiled.vectoriser.merging import Optional, VaryingText
from evodb.compiled.vectoriser.numbers import Lanes, common_kind, kind_of, negated
from evodb.compiled.vectoriser.sequences import varies

if TYPE_CHECKING:
    from evodb.compiled.vectoriser.interpreter import Interpreter

_MOST_MULTIPLIED = 64  # the largest power that is written out as products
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
    return bool(value)


def unary(run: "Interpreter", function: Callable[[Value], Value], value: Value) -> Value:
    """`not value`, `-value`, `+value` or `~value`."""
    if function is operator.not_:
        return negated(truth(run, value))
    value = run.content(value)
    kind = kind_of(value)
    if function is operator.invert:
        if kind is bool:
            raise Unsupported("`~` on a bool differs between Python and numpy. Use `not`")
        return value ^ -1
    return value * 1 if function is operator.pos else function(value)


def binary(run: "Interpreter", function: Callable[..., Value], a: Value, b: Value) -> Value:
    """`function(a, b)`, for a function of the module `operator`."""
    if function in (operator.is_, operator.is_not):
        return run.identical(a, b) ^ (function is operator.is_not)
    if function in (operator.eq, operator.ne):
        return run.equal(a, b) ^ (function is operator.ne)
    if function in (operator.add, operator.mod) and _is_text(a) and varies((a, b)):
        return VaryingText(text=f"{a}{b}")
    a, b = run.content(a), run.content(b)
    if function is operator.contains:
        if isinstance(a, np.ndarray | Grid):
            return run.call(routines.contains, a.ravel(), b)
        if not (varies(a) or varies(b)):
            return b in a
        return run.call(routines.contains, sorted(a) if isinstance(a, set | frozenset) else a, b)
    if isinstance(a, Grid | np.ndarray) or isinstance(b, Grid | np.ndarray):
        raise Unsupported("arithmetic on a whole array can't be compiled. Loop over its cells")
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
