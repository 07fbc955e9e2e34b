"""The text of an LLVM module, as it is being written."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from evodb.compiled.lanes import LANES

Value: TypeAlias = Any
"""What a variable holds: a plain Python object, `Lanes`, or a container with those in it."""

ELEMENTS = {bool: "i1", int: "i64", float: "double"}
VECTORS = {kind: f"<{LANES} x {element}>" for kind, element in ELEMENTS.items()}
TOO_MUCH_CODE = "this makes too much code. Keep long lists in a numpy array"

_MOST_LINES = 60_000
# The number of lanes in a vector's type, in a mask's integer, and in the name of a function.
_WIDTH = re.compile(rf"(?<=<){LANES}(?= x)|(?<=\bi){LANES}\b|(?<=\.v){LANES}(?=[fip])")


class Unsupported(Exception):
    """The code can't be compiled. The message says what to change."""


class Place(NamedTuple):
    """A line of the user's source."""

    file: str
    line: int


class Fault(NamedTuple):
    """An error that compiled code can meet as it runs."""

    place: Place
    message: str


class Mark(NamedTuple):
    """How far the code had got."""

    lines: int
    names: int
    known: dict[str, str]


class Code:
    """A module, with one function open for writing.

    lines: the open function's instructions. `head` has those that must come first.
    known: the name of each result that is at hand, by its instruction. None is computed twice.
    mask: the lanes for which the present statement counts.
    checks: whether to look for faults, such as a division by zero.
    faults: those that the code can meet. A lane reports one by its position here.
    rows: how many rows of lanes the code keeps in memory.
    loops: how many loops of unknown length enclose the present statement.
    looped_keys: the keys of each dict that a loop reads, with the place of that loop.
    reordered_keys: the keys of each dict that may have them in another order in Python.
    """

    def __init__(self) -> None:
        self.definitions: dict[object, tuple[str, str]] = {}  # the symbol and the text of each
        self.head: list[str] = []
        self.lines: list[str] = []
        self.known: dict[str, str] = {}
        self.kinds: dict[str, type] = {}
        self.names = 0
        self.mask: Value = True
        self.checks = True
        self.place = Place("", 0)
        self.faults: list[Fault] = []
        self.rows = 0
        self.loops = 0
        self.looped_keys: dict[frozenset[Value], Place] = {}
        self.reordered_keys: set[frozenset[Value]] = set()

    def name(self) -> str:
        """A new name for a value or a label. Later names have higher numbers."""
        self.names += 1
        return f"%v{self.names}"

    def do(self, instruction: str) -> None:
        """Add an instruction that has no result."""
        self.lines.append(instruction)
        if len(self.lines) > _MOST_LINES:
            raise Unsupported(TOO_MUCH_CODE)

    def fresh(self, instruction: str) -> str:
        """Add an instruction, and return the name of its result."""
        name = self.name()
        self.do(f"{name} = {instruction}")
        return name

    def value(self, instruction: str) -> str:
        """The same for an instruction that reads no changing memory, and so may be reused."""
        if instruction not in self.known:
            self.known[instruction] = self.fresh(instruction)
        return self.known[instruction]

    def label(self, name: str) -> None:
        """Start a block."""
        self.do(f"{name[1:]}:")

    def variable(self, kind: type) -> str:
        """The address of room for lanes of this kind, for as long as the function runs."""
        name = self.name()
        self.head.append(f"{name} = alloca {VECTORS[kind]}")
        return name

    def reserve(self, count: int) -> int:
        """The first of `count` new rows."""
        self.rows += count
        return self.rows - count

    def row(self, number: int, block: str = "%rows") -> str:
        """The address of a row."""
        return self.fresh(f"getelementptr double, ptr {block}, i64 {number * LANES}")

    def mark(self) -> Mark:
        """The present position, for `undo`."""
        return Mark(len(self.lines), self.names, dict(self.known))

    def undo(self, mark: Mark) -> None:
        """Drop what was written after the mark."""
        del self.lines[mark.lines :]
        self.known = dict(mark.known)

    def close(self, signature: str) -> str:
        """End the open function and start another. Returns its definition."""
        body = "\n".join([*self.head, *self.lines])
        self.head, self.lines = [], []
        return f"define {signature} nounwind {{\n{body}\n}}"

    @contextmanager
    def changed(self, **attributes: object) -> Iterator[None]:
        """Give attributes other values for a block. An error leaves `place` where it happened."""
        before = {name: getattr(self, name) for name in attributes}
        vars(self).update(attributes)
        try:
            yield
        finally:
            vars(self).update(before)


def narrowed(module: str, lanes: int) -> str:
    """A module's text for only its first lanes. Its rows stay as they are."""
    wide, narrow = [", ".join(f"i64 {lane}" for lane in range(count)) for count in (LANES, lanes)]
    return _WIDTH.sub(str(lanes), module.replace(wide, narrow))
