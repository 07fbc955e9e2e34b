"""A numba type for 16 floats that move in step.

Arithmetic on it is lane by lane, so a function written for floats also runs on lanes. LLVM maps
it to the widest registers that the CPU has, and every width gives the same bits. Comparisons
give 1.0 or 0.0.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

from evodb.compiled.jit import mark_compiled
from evodb.core.arrays import Floats, Ints

LANES = 16
NO_FAULT = 1e18
"""What a lane reports in place of the number of a fault."""
Real: TypeAlias = Any
"""A float, or lanes of them."""
Value = TypeVar("Value")

mark_compiled(globals())

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_ZEROS, _ONES = ir.Constant(_VECTOR, [0.0] * LANES), ir.Constant(_VECTOR, [1.0] * LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if other == types.float64 else None

    def unify(self, _: Any, other: Any) -> Any:
        # A variable that starts as a float is first typed as one, and its comparisons as booleans.
        return self if other in (types.float64, types.boolean) else None


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _broadcast(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_ZEROS, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, _ZEROS, ir.VectorType(ir.IntType(32), LANES)(None))


lower_cast(types.float64, _lanes)(lambda _, builder, __, ___, value: _broadcast(builder, value))


def _define_binary(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    pairs = [(_lanes, _lanes), (_lanes, types.float64), (types.float64, _lanes)]
    type_callable(function)(lambda _: lambda a, b: _lanes if (a, b) in pairs else None)
    for pair in pairs:
        lower_builtin(function, *pair)(
            lambda _, builder, __, args: emit(builder, *(_broadcast(builder, a) for a in args))
        )


def _define_unary(function: Any, emit: Callable[[Any, Any], Any]) -> None:
    type_callable(function)(lambda _: lambda a: _lanes if a == _lanes else None)
    lower_builtin(function, _lanes)(lambda _, builder, __, args: emit(builder, *args))


def _flags(comparison: str) -> Callable[[Any, Any, Any], Any]:
    return lambda ops, a, b: ops.select(ops.fcmp_ordered(comparison, a, b), _ONES, _ZEROS)


_define_binary(operator.add, ir.IRBuilder.fadd)
_define_binary(operator.iadd, ir.IRBuilder.fadd)
_define_binary(operator.sub, ir.IRBuilder.fsub)
_define_binary(operator.mul, ir.IRBuilder.fmul)
_define_binary(operator.truediv, ir.IRBuilder.fdiv)
_define_binary(operator.lt, _flags("<"))
_define_binary(operator.le, _flags("<="))
_define_binary(operator.gt, _flags(">"))
_define_binary(operator.ge, _flags(">="))
_define_binary(operator.eq, _flags("=="))
_define_binary(min, lambda ops, a, b: ops.select(ops.fcmp_ordered("<", b, a), b, a))
_define_binary(max, lambda ops, a, b: ops.select(ops.fcmp_ordered(">", b, a), b, a))
_define_unary(abs, lambda ops, a: ops.select(ops.fcmp_ordered("<", a, _ZEROS), ops.fneg(a), a))


def choose(condition: Real, chosen: Real, otherwise: Real) -> Real:
    """`chosen if condition else otherwise`, in a form that also works lane by lane."""
    return chosen if condition else otherwise


@type_callable(choose)  # type: ignore[untyped-decorator]
def _type_choose(context: Any) -> Any:
    return lambda condition, a, b: _lanes if condition == _lanes else context.unify_pairs(a, b)


@lower_builtin(choose, types.Any, types.Any, types.Any)  # type: ignore[untyped-decorator]
def _emit_choose(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    condition, *values = args
    if condition.type == _VECTOR:
        condition = builder.fcmp_ordered("!=", condition, _ZEROS)
    options = zip(values, signature.args[1:], strict=True)
    return builder.select(
        condition, *(context.cast(builder, *option, signature.return_type) for option in options)
    )


def _row_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [args[1]])


def _load(_: Any, rows: Any, row: Any) -> Any:
    return _lanes(rows, types.intp), lambda context, builder, signature, args: builder.load(
        _row_address(context, builder, signature, args), align=8
    )


def _store(_: Any, rows: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _row_address(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    return types.none(rows, types.intp, _lanes), emit


def _gather(_: Any, rows: Any, places: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, integers = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip((rows, places), args, strict=False)
        )
        first = builder.gep(integers, [builder.mul(args[2], args[2].type(LANES))])
        gathered = _ZEROS
        for lane in map(ir.IntType(32), range(LANES)):
            place = builder.load(builder.gep(first, [lane]))
            gathered = builder.insert_element(
                gathered, builder.load(builder.gep(floats, [place])), lane
            )
        return gathered

    return _lanes(rows, places, types.intp), emit


def _call_at(_: Any, address: Any, rows: Any, others: Any, busy: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arrays = [context.make_array(rows)(context, builder, each).data for each in args[1:3]]
        kind = ir.FunctionType(args[3].type, [each.type for each in (*arrays, args[3])])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), [*arrays, args[3]])

    return types.int64(types.int64, rows, others, types.int64), emit


def _borrowed(_: Any, value: Any) -> Any:
    def strip(context: Any, builder: Any, kind: Any, held: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, held)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for index, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            stripped = strip(context, builder, member, builder.extract_value(held, index))
            held = builder.insert_value(held, stripped, index)
        return held

    return value(value), lambda context, builder, _, args: strip(context, builder, value, args[0])


def _lowest_lane(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(
        args[0], ir.IntType(1)(0)
    )


load: Callable[[Floats, int], Real] = intrinsic(_load)
"""The lanes in one row of an array from `lane_rows`."""
store: Callable[[Floats, int, Real], None] = intrinsic(_store)
"""Write lanes into one row of an array from `lane_rows`."""
gather: Callable[[Floats, Ints, int], Real] = intrinsic(_gather)
"""The floats of some rows, counted end to end, at the places that one row of integers holds."""
call_at: Callable[[int, Floats, Floats, int], int] = intrinsic(_call_at)
"""Call the machine code at an address with two arrays of rows and an integer."""
borrowed: Callable[[Value], Value] = intrinsic(_borrowed)
"""An array, or a tuple with arrays, without the reference counts that slow an inner loop.

Only for a kernel's own arguments, which its caller keeps alive.
"""
lowest_lane: Callable[[int], int] = intrinsic(_lowest_lane)
"""The position of a mask's lowest set bit."""


def lane_rows(count: int) -> Floats:
    """Zeros of shape (count, LANES), starting on a cache line so that no load straddles two."""
    padded = np.zeros(count * LANES + 8)
    start = (64 - padded.ctypes.data % 64) % 64 // 8
    return padded[start : start + count * LANES].reshape(count, LANES)
