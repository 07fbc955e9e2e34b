"""numpy arrays in compiled code: grids that each lane has for itself, and tables that all share."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from evodb.compiled.lanes import LANES
from evodb.compiled.vectoriser.code import ELEMENTS, VECTORS, Code, Unsupported, Value
from evodb.compiled.vectoriser.numbers import (
    KINDS_BY_DTYPE,
    Lanes,
    common_kind,
    emit,
    fail_if,
    is_number,
    kind_of,
    load,
    negated,
    operand,
    select,
    store,
    typed,
    widened,
)
from evodb.core.arrays import Array

MOST_CELLS = 1_000_000
_MOST_ROWS = 4_000_000  # about 500 MB for each thread
_LANE_NUMBERS = f"<{', '.join(f'i64 {lane}' for lane in range(LANES))}>"
_ADDRESSES = f"<{LANES} x ptr>"
_SUFFIXES = {int: f"v{LANES}i64.v{LANES}p0", float: f"v{LANES}f64.v{LANES}p0"}
_ALL_LANES = typed(True, bool)


def kind_in(array: Array) -> type:
    """bool, int or float, for the array's cells."""
    if array.dtype.kind not in KINDS_BY_DTYPE:
        raise Unsupported(f"an array must hold numbers, and this one holds {array.dtype}")
    return KINDS_BY_DTYPE[array.dtype.kind]


def stored_kind(kind: type) -> type:
    """How memory holds a number: a bool takes the room of an int."""
    return float if kind is float else int


def read_row(code: Code, kind: type, row: int) -> Value:
    """The number of this kind that a row holds."""
    return _as_kind(load(code, stored_kind(kind), code.row(row)), kind)


def checked_index(code: Code, index: Value, length: int) -> Value:
    """An index as a position from 0. One that is out of range is a fault, and becomes 0."""
    if kind_of(index) is float:
        raise Unsupported("an index must be an integer, and this is a float. Use int()")
    if not isinstance(index, Lanes):
        if not -length <= index < length:
            raise Unsupported(f"the index {index} is out of range for a length of {length}")
        return index % length
    if not length:
        raise Unsupported("this is empty, so no index fits it")
    position = emit("add", int, index, select(index < 0, length, 0))
    inside = emit("icmp ult", int, position, length, result=bool)
    fail_if(code, negated(inside), f"IndexError: an index is out of range for a length of {length}")
    return Lanes(code, int, select(inside, position, 0).name, length.bit_length())


def _checked_slice(code: Code, chosen: slice, length: int) -> tuple[Value, int, int]:
    """A slice's first position, its number of items, and its step."""
    start, stop = chosen.start, chosen.stop
    if not (isinstance(start, Lanes) or isinstance(stop, Lanes)):
        positions = range(length)[chosen]
        return positions.start, len(positions), positions.step
    is_window = isinstance(start, Lanes) and isinstance(stop, Lanes) and start.base == stop.base
    if not (is_window and chosen.step is None and 0 < stop.offset - start.offset <= length):
        raise Unsupported("a slice must have a fixed length, as [i - 1 : i + 2] has. Or use a loop")
    outside = (start < 0) | (stop > length)
    fail_if(code, outside, f"IndexError: this slice must stay between 0 and {length}")
    return select(outside, 0, start), stop.offset - start.offset, 1


def _strides_of(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True, eq=False)
class Grid:
    """An array from the cell `first` on. A step along each axis moves by one of `strides`.

    Without a `table`, each cell is a row of the code's memory. With one, the cells are those of
    that constant, and can't be written. A table `of_lists` stands for nested lists or tuples.
    """

    varying: ClassVar = ("first",)
    noun: ClassVar = "an array. Work on its cells one at a time"

    code: Code
    kind: type
    shape: tuple[int, ...]
    first: Value
    strides: tuple[int, ...]
    table: str = ""
    of_lists: bool = False

    @classmethod
    def at(cls, code: Code, kind: type, shape: tuple[int, ...], row: int) -> "Grid":
        """A grid in the rows from this one on, in row-major order."""
        return cls(code, kind, shape, row, _strides_of(shape))

    @classmethod
    def reserved(cls, code: Code, kind: type, shape: tuple[int, ...]) -> "Grid":
        """A grid in new rows, whose cells aren't set."""
        _check_size(math.prod(shape))
        if code.rows + math.prod(shape) > _MOST_ROWS:
            raise Unsupported(
                f"the arrays that one step makes may have {_MOST_ROWS:,} cells in all. Each "
                "operator makes one, so change cells one at a time, in a loop"
            )
        return cls.at(code, kind, shape, code.reserve(math.prod(shape)))

    @classmethod
    def constant(cls, code: Code, array: Array) -> "Grid":
        """A table with the array's present values."""
        _check_size(array.size)
        kind = kind_in(array)
        data = array.astype(np.float64 if kind is float else np.int64).tobytes()
        if data not in code.definitions:
            symbol, text = f"@table{len(code.definitions)}", "\\" + data.hex("\\")
            definition = f'{symbol} = private constant [{len(data)} x i8] c"{text}", align 8'
            code.definitions[data] = symbol, definition
        return cls(code, kind, array.shape, 0, _strides_of(array.shape), code.definitions[data][0])

    @property
    def size(self) -> int:
        """How many cells it has."""
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        """How many axes it has."""
        return len(self.shape)

    @property
    def is_contiguous(self) -> bool:
        """Whether its cells follow each other, in row-major order."""
        axes = zip(self.shape, self.strides, _strides_of(self.shape), strict=True)
        return all(length == 1 or stride == usual for length, stride, usual in axes)

    def is_at(self, row: int) -> bool:
        """Whether it fills the rows from this one on, in every lane."""
        is_fixed = not self.table and isinstance(self.first, int)
        return is_fixed and self.first == row and self.is_contiguous

    def ravel(self) -> "Grid":
        """The cells of a contiguous grid on one axis."""
        return replace(self, shape=(self.size,), strides=(1,))

    def transposed(self) -> "Grid":
        """The same cells, with the axes in reverse order."""
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1])

    def broadcast(self, shape: tuple[int, ...]) -> "Grid":
        """The same cells, repeated by numpy's rules to fill this shape."""
        if np.broadcast_shapes(self.shape, shape) != shape:
            raise Unsupported(f"an array of shape {self.shape} doesn't fit one of shape {shape}")
        strides = [0 if n == 1 else s for n, s in zip(self.shape, self.strides, strict=True)]
        return replace(self, shape=shape, strides=(0,) * (len(shape) - self.ndim) + (*strides,))

    def part(self, index: Value) -> "Grid":
        """The cells that numpy's `array[index]` names. One cell has the shape ()."""
        indices = index if isinstance(index, tuple) else (index,)
        if not all(isinstance(each, slice) or is_number(each) for each in indices):
            raise Unsupported(
                "an array's index must be integers or slices, and no array, list, None or `...`. "
                "Use np.where() or a loop"
            )
        if len(indices) > self.ndim:
            raise Unsupported(f"this has {len(indices)} indices for an array of shape {self.shape}")
        indices += (slice(None),) * (self.ndim - len(indices))
        first, shape, strides = self.first, [], []
        for each, length, stride in zip(indices, self.shape, self.strides, strict=True):
            if isinstance(each, slice):
                start, count, step = _checked_slice(self.code, each, length)
                shape.append(count)
                strides.append(step * stride)
            elif kind_of(each) is bool and not self.of_lists:
                raise Unsupported("numpy takes a bool index as a mask, not as 0 or 1. Use int()")
            else:
                start = checked_index(self.code, each, length)
            if isinstance(start, Lanes) or start:
                first = first + start * stride
        if isinstance(self.first, Lanes) and min(self.strides, default=0) < 0:
            # In a lane that never set this view, `first` is 0, and a step back would leave memory.
            first = select(first < 0, 0, first)
        return replace(self, first=first, shape=tuple(shape), strides=tuple(strides))

    def read(self) -> Value:
        """The value of its one cell."""
        code, kind = self.code, stored_kind(self.kind)
        if not (self.table or isinstance(self.first, Lanes)):
            return read_row(code, self.kind, self.first)
        arguments = f"{self._addresses(self.first)}, i32 8, {_ALL_LANES}, {VECTORS[kind]} poison"
        function = self._declared("gather", VECTORS[kind], _ADDRESSES, "i32", VECTORS[bool], "")
        return _as_kind(Lanes(code, kind, code.fresh(f"call {function}({arguments})")), self.kind)

    def write(self, value: Value) -> None:
        """Set its one cell, in the lanes that run this statement."""
        code, kind = self.code, stored_kind(self.kind)
        if self.table:
            raise Unsupported("only an array in the state can change. Let start() return this one")
        if self.kind is bool:
            value = value if kind_of(value) is bool else value != 0
        elif common_kind(value, kind()) is not kind:
            raise Unsupported("this array holds integers, and the value is a float. Use int()")
        if code.mask is not True:
            value = select(code.mask, value, self.read())
        if isinstance(self.first, Lanes):
            arguments = f"{typed(value, kind)}, {self._addresses(self.first)}, i32 8, {_ALL_LANES}"
            function = self._declared("scatter", "void", "", _ADDRESSES, "i32", VECTORS[bool])
            code.do(f"call {function}({arguments})")
        else:
            store(code, kind, code.row(self.first), value)

    def _addresses(self, cell: Value) -> str:
        offsets = operand(cell if self.table else cell * LANES, int)
        if not self.table:
            offsets = self.code.value(f"add {VECTORS[int]} {offsets}, {_LANE_NUMBERS}")
        element, block = ELEMENTS[stored_kind(self.kind)], self.table or "%rows"
        text = f"getelementptr {element}, ptr {block}, {VECTORS[int]} {offsets}"
        return f"{_ADDRESSES} {self.code.fresh(text)}"

    def _declared(self, name: str, result: str, *parameters: str) -> str:
        """LLVM's gather or scatter, with its result type. An empty parameter is for the cells."""
        kind = stored_kind(self.kind)
        function = f"{result} @llvm.masked.{name}.{_SUFFIXES[kind]}"
        types = ", ".join(each or VECTORS[kind] for each in parameters)
        self.code.definitions[function] = function, f"declare {function}({types})"
        return function


def _as_kind(stored: Lanes, kind: type) -> Value:
    return stored != 0 if kind is bool else widened(stored, kind)


def _check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise Unsupported(f"an array may have {MOST_CELLS:,} cells, and this one has {cells:,}")
