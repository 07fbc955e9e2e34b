"""Numbers that differ from lane to lane, with Python's arithmetic."""

from functools import partialmethod
from typing import NoReturn

from evodb.compiled.lanes import LANES, NO_FAULT
from evodb.compiled.vectoriser.code import ELEMENTS, VECTORS, Code, Fault, Unsupported, Value
from evodb.core.floats import bits_of, float_of

KINDS = (bool, int, float)  # each holds the ones before it
KINDS_BY_DTYPE = {"b": bool, "i": int, "u": int, "f": float}  # by numpy's `dtype.kind`
FAULT = "%fault"  # each lane's first fault in this step
BUSY = "%busy"  # a bit for each lane that holds an episode
_ALL_BITS = 64
_ROUNDER = 1.5 * 2**52  # a whole number below 2**51 that is added to it fills its lowest bits
_COMPARISONS = {"lt": "slt", "le": "sle", "gt": "sgt", "ge": "sge", "eq": "eq", "ne": "ne"}
_TOO_LARGE = "OverflowError: a compiled integer must fit 64 bits"


class Lanes:
    """A bool, an int or a float for each lane. An int's size is at most 2**`bits`.

    It is `offset` more than the value named `base`. That gives a slice such as [i - 1 : i + 2] a
    fixed length.
    """

    def __init__(self, code: Code, kind: type, name: str, bits: int = _ALL_BITS) -> None:
        self.code, self.kind, self.name = code, kind, name
        self.bits = 0 if kind is bool else min(bits, _ALL_BITS)
        self.base, self.offset = name, 0
        code.kinds[name] = kind

    def __repr__(self) -> str:
        return "..."

    def _undecided(self) -> NoReturn:
        raise Unsupported("this needs a value that is the same in every step, such as a setting")

    __bool__ = __index__ = __float__ = __hash__ = _undecided

    def _compare(self, test: str, other: Value) -> Value:
        kind = common_kind(self, other, 0)
        if kind is float:
            instruction = "fcmp une" if test == "ne" else f"fcmp o{test}"
        else:
            instruction = f"icmp {_COMPARISONS[test]}"
        return emit(instruction, kind, self, other, result=bool)

    __lt__ = partialmethod(_compare, "lt")
    __le__ = partialmethod(_compare, "le")
    __gt__ = partialmethod(_compare, "gt")
    __ge__ = partialmethod(_compare, "ge")
    __eq__ = partialmethod(_compare, "eq")
    __ne__ = partialmethod(_compare, "ne")

    def __and__(self, other: Value) -> Value:
        if self.kind is bool and isinstance(other, bool):
            return self if other else False
        masks = isinstance(other, int) and other >= 0
        return _bitwise("and", self, other, other.bit_length() if masks else None)

    def __or__(self, other: Value) -> Value:
        if self.kind is bool and isinstance(other, bool):
            return True if other else self
        return _bitwise("or", self, other)

    def __xor__(self, other: Value) -> Value:
        return _bitwise("xor", self, other)

    def __add__(self, other: Value) -> Value:
        return arithmetic("add", self, other)

    def __sub__(self, other: Value) -> Value:
        return arithmetic("sub", self, other)

    def __rsub__(self, other: Value) -> Value:
        return arithmetic("sub", other, self)

    def __mul__(self, other: Value) -> Value:
        return arithmetic("mul", self, other)

    def __neg__(self) -> Value:
        return emit("fneg", float, self) if self.kind is float else 0 - self

    def __abs__(self) -> Value:
        return intrinsic("fabs", self) if self.kind is float else select(self < 0, -self, self)

    __rand__, __ror__, __rxor__, __radd__, __rmul__ = __and__, __or__, __xor__, __add__, __mul__


def is_number(value: Value) -> bool:
    """Whether it is a bool, an int or a float, plain or in lanes."""
    return isinstance(value, Lanes | int | float)


def kind_of(value: Value) -> type:
    """bool, int or float. Raises `Unsupported` for anything else."""
    if isinstance(value, Lanes):
        return value.kind
    for kind in KINDS:
        if isinstance(value, kind):
            return kind
    what = getattr(value, "noun", None) or f"a {type(value).__name__}"
    raise Unsupported(f"this needs a number, and it got {'None' if value is None else what}")


def common_kind(*values: Value) -> type:
    """The kind that holds all these numbers."""
    return max(map(kind_of, values), key=KINDS.index)


def operand(value: Value, kind: type) -> str:
    """A number as an instruction takes it, widened to this kind."""
    if isinstance(value, Lanes):
        return widened(value, kind).name
    if kind is float:
        return f"splat (double 0x{bits_of(float(value)) % 2**64:016X})"
    if not -(2**63) <= value < 2**63:
        raise Unsupported(f"a compiled integer must fit 64 bits, and {value} doesn't")
    return f"splat ({ELEMENTS[kind]} {int(value)})"


def typed(value: Value, kind: type) -> str:
    """The same with its type in front."""
    return f"{VECTORS[kind]} {operand(value, kind)}"


def widened(value: Lanes, kind: type) -> Lanes:
    """The same numbers as a kind that holds them."""
    if value.kind is kind:
        return value
    if value.kind is bool:
        wide: Lanes = select(value, kind(1), kind(0))
    elif value.bits < 51:  # most CPUs have no vector instruction for the general case
        wide = converted("bitcast", emit("add", int, value, bits_of(_ROUNDER)), float) - _ROUNDER
    else:
        wide = converted("sitofp", value, float)
    return wide


def converted(instruction: str, value: Lanes, kind: type) -> Lanes:
    """The result of one of LLVM's casts."""
    text = f"{instruction} {typed(value, value.kind)} to {VECTORS[kind]}"
    return Lanes(value.code, kind, value.code.value(text))


def emit(
    instruction: str, kind: type, *values: Value, result: type | None = None, bits: int = _ALL_BITS
) -> Lanes:
    """The result of an instruction on numbers of one kind. At least one must be in lanes."""
    code = _code_of(values)
    text = f"{instruction} {VECTORS[kind]} {', '.join(operand(each, kind) for each in values)}"
    return Lanes(code, result or kind, code.value(text), bits)


def intrinsic(name: str, *values: Value) -> Lanes:
    """The result of one of LLVM's functions of floats."""
    code, arguments = _code_of(values), ", ".join(typed(each, float) for each in values)
    text = f"call {VECTORS[float]} @llvm.{name}.v{LANES}f64({arguments})"
    return Lanes(code, float, code.value(text))


def select(condition: Value, chosen: Value, otherwise: Value) -> Value:
    """`chosen if condition else otherwise`, for two numbers."""
    if not isinstance(condition, Lanes):
        return chosen if condition else otherwise
    kind, code = common_kind(chosen, otherwise), condition.code
    text = f"select {typed(condition, bool)}, {typed(chosen, kind)}, {typed(otherwise, kind)}"
    return Lanes(code, kind, code.value(text), max(_bits(chosen), _bits(otherwise)))


def negated(mask: Value) -> Value:
    """`not mask`."""
    return mask ^ True


def mask_bits(code: Code, mask: Value) -> str:
    """An integer with a bit for each lane in which the mask holds."""
    return code.value(f"bitcast {typed(mask, bool)} to i{LANES}")


def branch_if_any(code: Code, mask: Value, taken: str, otherwise: str, hint: str = "") -> None:
    """Jump to the label `taken` if the mask holds in any lane that is in use."""
    busy = code.value(f"and i{LANES} {mask_bits(code, mask)}, {BUSY}")
    some = code.value(f"icmp ne i{LANES} {busy}, 0")
    code.do(f"br i1 {some}, label {taken}, label {otherwise}{hint}")


def load(code: Code, kind: type, address: str) -> Lanes:
    """The lanes at an address."""
    return Lanes(code, kind, code.fresh(f"load {VECTORS[kind]}, ptr {address}, align 8"))


def store(code: Code, kind: type, address: str, value: Value) -> None:
    """Write a number to an address, in all lanes."""
    code.do(f"store {typed(value, kind)}, ptr {address}, align 8")


def fail_if(code: Code, condition: Value, message: str) -> None:
    """Note a fault in the lanes that run this statement and meet the condition."""
    failing = condition & code.mask if code.checks else False
    if failing is not False:
        code.faults.append(Fault(code.place, message))
        earlier, own = load(code, float, FAULT), select(failing, len(code.faults) - 1.0, NO_FAULT)
        store(code, float, FAULT, select(earlier > own, own, earlier))


def arithmetic(name: str, a: Value, b: Value) -> Value:
    """The sum, difference or product, by LLVM's name for it."""
    if common_kind(a, b, 0) is float:
        return emit(f"f{name}", float, a, b)
    if name == "mul" and common_kind(a, b) is bool:
        return select(a & b, 1, 0)
    bits = _bits(a) + _bits(b) if name == "mul" else max(_bits(a), _bits(b)) + 1
    result = emit(name, int, a, b, bits=bits)
    if name != "mul" and isinstance(b, int):
        result.base, result.offset = a.base, a.offset + (b if name == "add" else -b)
    if bits >= 63 and result.code.checks:
        if name == "mul" and isinstance(b, int):
            limit = (2**63 - 1) // max(abs(b), 1)
            overflows = (a > limit) | (a < -limit)
        elif name == "mul":
            overflows = abs(emit("fmul", float, a, b)) >= 2.0**63
        else:
            overflows = (a ^ result) & (b ^ (result if name == "add" else a)) < 0
        fail_if(result.code, overflows, _TOO_LARGE)
    return result


def divide(a: Value, b: Value) -> Value:
    """`a / b`."""
    common_kind(a, b)
    fail_if(_code_of((a, b)), b == 0, "ZeroDivisionError: division by zero")
    return emit("fdiv", float, a, b)


def divide_whole(a: Value, b: Value) -> tuple[Value, Value]:
    """`divmod(a, b)` of two integers."""
    code = _code_of((a, b))
    if isinstance(b, int) and b > 0 and b.bit_count() == 1:
        return shift_right(a, b.bit_length() - 1), a & b - 1
    fail_if(code, b == 0, "ZeroDivisionError: integer division or modulo by zero")
    overflows = (b == -1) & (a == -(2**63))
    fail_if(code, overflows, _TOO_LARGE)
    divisor = select((b == 0) | overflows, 1, b)  # or the CPU would end the process
    quotient = emit("sdiv", int, a, divisor)
    remainder = emit("srem", int, a, divisor)
    # The CPU rounds towards zero, and Python downwards.
    too_high = (remainder != 0) & (remainder ^ divisor < 0)
    return (
        emit("sub", int, quotient, too_high, bits=_bits(a)),
        emit("add", int, remainder, select(too_high, divisor, 0), bits=_bits(b)),
    )


def shift_right(a: Value, count: Value) -> Value:
    """`a >> count`."""
    dropped = count if isinstance(count, int) else 0
    return emit("ashr", int, a, _shift_count(a, count), bits=max(_bits(a) - dropped, 1))


def shift_left(a: Value, count: Value) -> Value:
    """`a << count`."""
    limited = _shift_count(a, count)
    bits = _bits(a) + count if isinstance(count, int) else _ALL_BITS
    result = emit("shl", int, a, limited, bits=bits)
    if bits >= 63:
        lost = (emit("ashr", int, result, limited) != a) | ((count > 63) & (a != 0))
        fail_if(result.code, lost, _TOO_LARGE)
    return result


def to_int(value: Lanes) -> Lanes:
    """`int(value)`."""
    if value.kind is not float:
        return widened(value, int)
    fits = abs(value) < 2.0**63
    fail_if(value.code, negated(fits), "ValueError: NaN or a huge float can't become an integer")
    return converted("fptosi", select(fits, value, 0.0), int)


def reinterpreted(value: Value, kind: type) -> Value:
    """The int with a float's bits, or the float with an int's."""
    if isinstance(value, Lanes):
        return converted("bitcast", widened(value, float if kind is int else int), kind)
    return bits_of(value) if kind is int else float_of(value)


def _shift_count(a: Value, count: Value) -> Value:
    _require_integers(a, count)
    fail_if(_code_of((a, count)), count < 0, "ValueError: negative shift count")
    return select((count < 0) | (count > 63), 63, count)


def _bitwise(name: str, a: Value, b: Value, bits: int | None = None) -> Lanes:
    _require_integers(a, b)
    bits = max(_bits(a), _bits(b)) + 1 if bits is None else bits
    return emit(name, common_kind(a, b), a, b, bits=bits)


def _require_integers(*values: Value) -> None:
    if common_kind(*values) is float:
        raise Unsupported("this operator takes integers, and it got a float. Use int()")


def _bits(value: Value) -> int:
    if isinstance(value, Lanes):
        return value.bits
    return value.bit_length() if isinstance(value, int) else _ALL_BITS


def _code_of(values: tuple[Value, ...]) -> Code:
    return next(each.code for each in values if isinstance(each, Lanes))
