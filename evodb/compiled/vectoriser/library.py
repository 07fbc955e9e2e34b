"""The functions of Python and numpy that need more than a routine in plain Python."""

import itertools
import math
import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numba.core.unsafe import eh

from evodb.compiled import draws
from evodb.compiled.vectoriser import numbers, routines
from evodb.compiled.vectoriser.array_arithmetic import dot
from evodb.compiled.vectoriser.array_functions import ARRAY_FUNCTIONS, as_array, assign, is_array
from evodb.compiled.vectoriser.arrays import Grid
from evodb.compiled.vectoriser.code import VECTORS, Unsupported, Value
from evodb.compiled.vectoriser.iterables import Filtered, Picked, Span, Zipped, varies
from evodb.compiled.vectoriser.merging import NOTHING, Local, VaryingText, choosing
from evodb.compiled.vectoriser.numbers import Lanes, common_kind, emit, select, typed
from evodb.compiled.vectoriser.operations import ORDERINGS, binary, truth, unary
from evodb.core import floats

if TYPE_CHECKING:
    from evodb.compiled.vectoriser.interpreter import Interpreter

_OPERATORS: tuple[Callable[..., Value], ...] = (
    *(abs, operator.neg, operator.pos, operator.add, operator.sub, operator.mul, operator.pow),
    *(operator.truediv, operator.floordiv, operator.mod, operator.lshift, operator.rshift),
    *(operator.and_, operator.or_, operator.xor, operator.eq, operator.ne, *ORDERINGS),
)
_ENDLESS = 2**62
_UNLIKELY = ', !prof !{!"branch_weights", i32 1, i32 100000}'


def _of_numbers(
    plain: Callable[..., Value], in_lanes: Callable[..., Value]
) -> Callable[..., Value]:
    def call(run: "Interpreter", *arguments: Value) -> Value:
        values = [run.content(each) for each in arguments]
        if not varies(values):
            return plain(*values)
        common_kind(*values)
        return in_lanes(*values)

    return call


def _round(value: Lanes, digits: Value = None) -> Value:
    if digits is not None:
        raise Unsupported("round() can't take digits here. Write round(x * 100) / 100")
    return numbers.to_int(numbers.intrinsic("rint", value) if value.kind is float else value)


def _isinstance(run: "Interpreter", value: Value, classes: Value) -> bool:
    value = run.content(value)
    if isinstance(value, Grid):
        return issubclass(np.ndarray, classes)
    return issubclass(value.kind if isinstance(value, Lanes) else type(value), classes)


def _range(run: "Interpreter", *arguments: Value) -> Value:
    values = [run.content(each) for each in arguments]
    if common_kind(*values) is float:
        raise Unsupported("range() takes integers, and it got a float. Use int()")
    if not varies(values):
        return range(*values)
    start, stop, step = (0, *values, 1) if len(values) == 1 else (*values, 1)[:3]
    length = -binary(run, operator.floordiv, start - stop, step)
    return Span(start, select(length < 0, 0, length), step)


def _zip(run: "Interpreter", *parts: Value, strict: bool = False) -> Value:
    parts = tuple(map(run.iterable, parts))
    if strict and len(set(map(run.length, parts))) > 1:
        raise Unsupported("the arguments of zip() differ in length")
    return run.generator(Zipped(parts))


def _map(run: "Interpreter", function: Value, *parts: Value) -> Value:
    results = [run.call(function, *each) for each in run.items(_zip(run, *parts))]
    return run.generator(tuple(results))


def _reversed(run: "Interpreter", sequence: Value) -> Value:
    content = run.content(sequence)
    if isinstance(content, Span):
        last = content.start + (content.length - 1) * content.step
        return Span(last, content.length, -content.step)
    if isinstance(content, range):
        return content[::-1]
    return Picked(run.iterable(sequence), range(run.length(sequence))[::-1])


def _reducing(routine: Callable[..., Value]) -> Callable[..., Value]:
    def call(run: "Interpreter", items: Value, *others: Value, **named: Value) -> Value:
        items = run.iterable(items)
        items = items.items if isinstance(items, Filtered) else items
        return run.call(routine, items, *others, **named)

    return call


def _extreme(
    largest: bool, run: "Interpreter", *values: Value, key: Value = None, default: Value = NOTHING
) -> Value:
    items = values if len(values) > 1 else values[0]
    defaults = [] if default is NOTHING else [default]
    return _reducing(routines.extreme)(run, items, largest, key, *defaults)


def _all(run: "Interpreter", items: Value) -> Value:
    items = run.iterable(items)
    return _reducing(routines.every)(run, items, isinstance(items, Filtered))


def _sorted(run: "Interpreter", items: Value, key: Value = None, reverse: bool = False) -> Value:
    pairs = [(each if key is None else run.call(key, each), each) for each in run.items(items)]
    for placed in range(1, len(pairs)):
        for place in range(placed, 0, -1):
            first, second = pairs[place - 1 : place + 1]
            keys = (first[0], second[0]) if reverse else (second[0], first[0])
            swap = binary(run, operator.lt, *keys)  # Python sorts with `<` alone
            if isinstance(swap, Lanes):
                choose = choosing(run.code, swap, run.heap, run.heap)
                pairs[place - 1 : place + 1] = choose((second, first), (first, second))
            elif swap:
                pairs[place - 1 : place + 1] = second, first
    return run.owned([each for _, each in pairs])


def _operator(function: Callable[..., Value], run: "Interpreter", *operands: Value) -> Value:
    return (unary if len(operands) == 1 else binary)(run, function, *operands)


def _seldom(
    run: "Interpreter", needed: Value, usual: Value, function: Value, *arguments: Value
) -> Value:
    """The function is compiled once, apart from the code that calls it."""
    code = run.code
    if not varies(arguments):
        return function(*arguments) if needed else usual
    if needed is False:
        return usual
    if function not in code.definitions:
        with code.changed(head=[], lines=[], known={}, mask=True, checks=False):
            given = [Lanes(code, float, code.name()) for _ in arguments]
            if function is math.fmod:
                result = emit("frem", float, *given)
            else:
                result = run.call(function, *given)
            code.do(f"ret {typed(result, float)}")
            symbol = f"@seldom{len(code.definitions)}"
            parameters = ", ".join(typed(each, float) for each in given)
            text = code.close(f"internal {VECTORS[float]} {symbol}({parameters}) noinline cold")
        code.definitions[function] = symbol, text
    passed = ", ".join(typed(each, float) for each in arguments)
    call = f"call {VECTORS[float]} {code.definitions[function][0]}({passed})"
    key = f"{call} if {typed(needed, bool)} else {typed(usual, float)}"
    if key not in code.known:
        address, rare, onward = code.variable(float), code.name(), code.name()
        numbers.store(code, float, address, usual)
        numbers.branch_if_any(code, needed, rare, onward, _UNLIKELY)
        code.label(rare)
        numbers.store(
            code, float, address, select(needed, Lanes(code, float, code.fresh(call)), usual)
        )
        code.do(f"br label {onward}")
        code.label(onward)
        code.known[key] = numbers.load(code, float, address).name
    return Lanes(code, float, code.known[key])


def _scrambled(count: Lanes) -> Lanes:
    mixed = emit("mul", int, count, draws.GOLDEN - 2**64)
    for shift, factor in draws.ROUNDS:
        mixed = emit("mul", int, mixed ^ emit("lshr", int, mixed, shift), factor - 2**64)
    return emit("lshr", int, mixed ^ emit("lshr", int, mixed, 31), 14, bits=50)


def _new_dict(run: "Interpreter", *given: Value, **named: Value) -> Value:
    contents = map(run.content, given)
    pairs = [each if isinstance(each, dict) else run.items(each) for each in contents]
    return run.owned(dict(*pairs, **named))


def _combining(function: Callable[..., Value]) -> Callable[..., Value]:
    def call(run: "Interpreter", *parts: Value, **named: Value) -> Value:
        values = [each if isinstance(each, int) else run.items(each) for each in parts]
        return run.generator(tuple(function(*values, **named)))

    return call


_to_float = _of_numbers(float, lambda value: numbers.widened(value, float))
_to_int = _of_numbers(int, numbers.to_int)
FUNCTIONS: dict[object, Callable[..., Value]] = {
    **{each: partial(_operator, each) for each in _OPERATORS},
    all: _all,
    any: _reducing(routines.some),
    bool: truth,
    dict: _new_dict,
    enumerate: lambda run, items, start=0: _zip(run, Span(start, _ENDLESS, 1), items),
    float: _to_float,
    getattr: lambda run, owner, name: run.attribute(owner, name),
    int: _to_int,
    isinstance: _isinstance,
    len: lambda run, sequence: run.length(sequence),
    list: lambda run, items=(): run.owned(run.items(items)),
    map: _map,
    max: partial(_extreme, True),
    min: partial(_extreme, False),
    range: _range,
    reversed: lambda run, sequence: run.generator(_reversed(run, sequence)),
    round: _of_numbers(round, _round),
    slice: lambda run, *ends: slice(*map(run.content, ends)),
    sorted: _sorted,
    str: lambda run, value: VaryingText(text=str(value)) if varies(value) else str(value),
    sum: _reducing(routines.total),
    tuple: lambda run, items=(): tuple(run.items(items)),
    zip: _zip,
    partial: lambda run, function, *arguments, **named: partial(function, *arguments, **named),
    itertools.combinations: _combining(itertools.combinations),
    itertools.pairwise: _combining(itertools.pairwise),
    itertools.product: _combining(itertools.product),
    math.copysign: _of_numbers(math.copysign, partial(numbers.intrinsic, "copysign")),
    **ARRAY_FUNCTIONS,
    np.dot: dot,
    np.matmul: dot,
    np.float64: _to_float,
    np.int64: _to_int,
    floats.bits_of: _of_numbers(floats.bits_of, partial(numbers.reinterpreted, kind=int)),
    floats.float_of: _of_numbers(floats.float_of, partial(numbers.reinterpreted, kind=float)),
    floats.nearest: _of_numbers(floats.nearest, partial(numbers.intrinsic, "rint")),
    floats.root: _of_numbers(floats.root, partial(numbers.intrinsic, "sqrt")),
    floats.seldom: _seldom,
    # numba sees a `try` around some comprehensions. Real ones are refused before this.
    **dict.fromkeys([eh.mark_try_block, eh.end_try_block, eh.exception_check], lambda run: False),
    draws.scrambled: _of_numbers(draws.scrambled, _scrambled),
}

_NUMPY_METHODS = ("all", "any", "argmax", "argmin", "clip", "copy", "dot", "max", "mean", "min")
_ARRAY_METHODS = {
    **{name: getattr(np, name) for name in (*_NUMPY_METHODS, "ravel", "round", "sum")},
    "astype": np.array,
    "flatten": lambda cells: np.array(np.ravel(cells)),
}
_SEARCHING_METHODS = {"count": routines.count, "get": routines.get, "index": routines.index}
_CHANGING_METHODS = ("append", "insert", "pop", "reverse", "__setitem__")


def method(
    run: "Interpreter", owner: Value, name: str, /, *arguments: Value, **named: Value
) -> Value:
    """Call a method of an array, a list, a tuple or a dict."""
    content = run.content(owner)
    if isinstance(content, Grid) and content.of_lists:
        owner = content = run.items(content)
    if is_array(content):
        if name in _ARRAY_METHODS:
            return run.call(_ARRAY_METHODS[name], content, *arguments, **named)
        if name == "fill":
            return assign(run, as_array(run, content), *arguments)
    elif name == "extend":
        added = run.items(*arguments)
        return run.changeable(owner).extend(added)
    elif name == "sort":
        return run.set_item(owner, slice(None), _sorted(run, owner, **named))
    elif name == "update":
        added = run.content(_new_dict(run, *arguments, **named))
        return run.changeable(owner).update(added)
    elif name in _CHANGING_METHODS:
        return getattr(run.changeable(owner), name)(*arguments)
    elif name == "copy":
        return run.owned(content.copy())
    elif name in ("keys", "values", "items"):
        keys = run.iterable(owner)
        values = Picked(owner, keys) if isinstance(owner, Local) else tuple(content.values())
        return {"keys": keys, "values": values, "items": Zipped((keys, values))}[name]
    elif name in _SEARCHING_METHODS:
        if varies((owner, arguments)):
            return run.call(_SEARCHING_METHODS[name], owner, *arguments)
        return getattr(content, name)(*arguments)
    raise Unsupported(f"the method {name}() can't be compiled here. Use an index or a loop")
