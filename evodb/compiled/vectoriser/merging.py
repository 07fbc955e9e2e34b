"""Joining values where two ways through a function meet."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, TypeAlias

import numpy as np

from evodb.compiled.vectoriser.code import Code, Value
from evodb.compiled.vectoriser.numbers import is_number, select

Heap: TypeAlias = dict[object, Value]
"""The present content of each `Local`, and the position of each loop."""

NOTHING = object()


class Local:
    """A list or a dict that the compiled code made, and so may change. The heap has its content."""

    noun = "a list or a dict"
    changes = 0  # how many have been compiled so far


class Copy:
    """The content of a `Local` that the state chose. It doesn't follow later changes to that.

    originals: each `Local` that it may stand for, with its `changes` when it was copied.
    """

    originals: frozenset[tuple[Local, int]] = frozenset()

    @property
    def is_outdated(self) -> bool:
        """Whether an original has changed since."""
        return any(local.changes != changes for local, changes in self.originals)


class _ListCopy(Copy, list[Value]):
    pass


class _DictCopy(Copy, dict[Value, Value]):
    pass


@dataclass(frozen=True, eq=False)
class Optional:
    """A value that is None, or was never set, in the lanes where `missing` holds."""

    varying: ClassVar = ("value", "missing")
    noun: ClassVar = "a value that may be None"

    value: Value
    missing: Value


@dataclass(frozen=True)
class Unusable:
    """What can't be joined. That is an error only if the code goes on to use it."""

    reason: str


@dataclass(frozen=True)
class VaryingText(Unusable):
    """Text that is made from the state. It serves only as the message of an error."""

    reason: str = "text can't depend on the state. Use numbers, or tuples of them"
    text: str = ""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class Slot:
    """Stands for a number that changes as a loop runs. It is kept at `address`."""

    kind: type
    address: str = ""


def plain(value: Value) -> Value:
    """Python's number in place of numpy's. Anything else stays as it is."""
    return value.item() if isinstance(value, np.generic) else value


def like(model: Value, items: Iterable[Value]) -> Value:
    """A list, a tuple or a named tuple, as the model is."""
    return getattr(type(model), "_make", type(model))(items)


def frozen(value: Value, heap: Heap) -> Value:
    """The value with the present content in place of each `Local`."""

    def content(part: Value) -> Value:
        return _as_copy(frozen(heap[part], heap), part) if isinstance(part, Local) else part

    return mapped(value, content)


def mapped(value: Value, change: Callable[[Value], Value]) -> Value:
    """The value with `change` applied to each part that holds no others.

    Whatever has no changed part stays the same object, which `is` relies on.
    """
    if isinstance(value, tuple | list):
        old: dict[Any, Value] = dict(enumerate(value))
    elif isinstance(value, dict):
        old = value
    elif names := getattr(type(value), "varying", ()):
        old = {name: getattr(value, name) for name in names}
    else:
        return change(value)
    new = {key: mapped(each, change) for key, each in old.items()}
    if all(new[key] is each for key, each in old.items()):
        return value
    if isinstance(value, tuple | list):
        return _as_copy(like(value, new.values()), value)
    return _as_copy(new, value) if isinstance(value, dict) else replace(value, **new)


def parts_of(value: Value) -> list[Value]:
    """The parts that hold no others, in their order."""
    parts: list[Value] = []

    def note(part: Value) -> Value:
        parts.append(part)
        return part

    mapped(value, note)
    return parts


class Joiner:
    """Walks through two values side by side, and calls `numbers` where they differ.

    Where only one of them is set, `numbers` gets `NOTHING` for the other. `reshaped` says whether
    the result differs from the first value in more than its numbers.
    """

    def __init__(
        self, code: Code, numbers: Callable[[Value, Value], Value], first: Heap, second: Heap
    ) -> None:
        self._code, self._numbers, self._first, self._second = code, numbers, first, second
        self.reshaped = False

    def join(self, a: Value, b: Value) -> Value:
        """One value that stands for both."""
        a, b = plain(a), plain(b)
        if a is b or _same_constant(a, b):
            return a
        if a is NOTHING:
            return self._reshape(self._alone(b, self._second, lambda n: self._numbers(NOTHING, n)))
        if b is NOTHING:
            return self._alone(a, self._first, lambda number: self._numbers(number, NOTHING))
        if a is None or b is None or isinstance(a, Optional) or isinstance(b, Optional):
            self.reshaped |= not isinstance(a, Optional)
            one, other = _as_optional(a), _as_optional(b)
            value = self.join(one.value, other.value)
            return Optional(value, self.join(one.missing, other.missing))
        if isinstance(a, Unusable):
            return a
        if isinstance(b, Unusable):
            return self._reshape(b)
        if (is_number(a) or isinstance(a, Slot)) and is_number(b):
            return self._numbers(a, b)
        if isinstance(a, Local):
            return self._reshape(self.join(frozen(a, self._first), b))
        if isinstance(b, Local):
            return self.join(a, _as_copy(self._second[b], b))
        return _as_copy(self._join_containers(a, b), a, b)

    def _join_containers(self, a: Value, b: Value) -> Value:
        if isinstance(a, tuple | list) and isinstance(b, tuple | list):
            if len(a) != len(b):
                return self._unusable(
                    "its length depends on the state. Give it a fixed length, or filter with a "
                    "generator, as in sum(1 for x in items if x > 0)"
                )
            return like(b if type(a) is tuple else a, map(self.join, a, b))
        if isinstance(a, dict) and isinstance(b, dict):
            if a.keys() != b.keys():
                return self._unusable("its keys depend on the state. Use an array")
            if list(a) != list(b):
                self._code.reordered_keys.add(frozenset(a))
            return {key: self.join(a[key], b[key]) for key in a}
        names = getattr(type(a), "varying", ())
        if names and type(a) is type(b) and _fixed_fields(a) == _fixed_fields(b):
            return replace(a, **{n: self.join(getattr(a, n), getattr(b, n)) for n in names})
        return self._unusable(
            "the state decides which kind of value it is. Only numbers, and tuples or lists of "
            "them, may differ between the branches of an `if`. In place of text or an Enum, use "
            "an IntEnum. In place of a constant array, use its copy()"
        )

    def _alone(self, value: Value, heap: Heap, number: Callable[[Value], Value]) -> Value:
        def change(part: Value) -> Value:
            return number(part) if is_number(part) or isinstance(part, Slot) else part

        return mapped(frozen(value, heap), change)

    def _unusable(self, reason: str) -> Value:
        return self._reshape(Unusable(reason))

    def _reshape(self, value: Value) -> Value:
        self.reshaped = True
        return value


def choosing(
    code: Code, condition: Value, first: Heap, second: Heap
) -> Callable[[Value, Value], Value]:
    """A function of two values that gives the first where the condition holds, else the second."""

    def numbers(a: Value, b: Value) -> Value:
        if a is NOTHING or b is NOTHING:
            return b if a is NOTHING else a
        return select(condition, a, b)

    return Joiner(code, numbers, first, second).join


def _as_copy(value: Value, *sources: Value) -> Value:
    """A list or a dict as a `Copy`, if it is made from any `Local` or `Copy` among `sources`."""
    originals: set[tuple[Local, int]] = set()
    for source in sources:
        if isinstance(source, Local):
            originals.add((source, source.changes))
        elif isinstance(source, Copy):
            originals |= source.originals
    if not (originals and isinstance(value, list | dict)):
        return value
    copy = _ListCopy(value) if isinstance(value, list) else _DictCopy(value)
    copy.originals = frozenset(originals)
    return copy


def _as_optional(value: Value) -> Optional:
    if isinstance(value, Optional):
        return value
    return Optional(NOTHING, True) if value is None else Optional(value, False)


def _same_constant(a: Value, b: Value) -> bool:
    return isinstance(a, int | float | str | range) and type(a) is type(b) and repr(a) == repr(b)


def _fixed_fields(value: Any) -> list[object]:
    return [getattr(value, each.name) for each in fields(value) if each.name not in value.varying]
