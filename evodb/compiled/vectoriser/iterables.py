"""What stands for ranges, views of dicts and iterators in compiled code."""

from dataclasses import dataclass
from typing import ClassVar

from evodb.compiled.vectoriser.arrays import Grid
from evodb.compiled.vectoriser.code import Value
from evodb.compiled.vectoriser.merging import Local, Optional, Unusable
from evodb.compiled.vectoriser.numbers import Lanes


@dataclass(frozen=True, eq=False)
class Span:
    """A range whose numbers or length depend on the state."""

    varying: ClassVar = ("start", "length", "step")

    start: Value
    length: Value
    step: Value


@dataclass(frozen=True, eq=False)
class Zipped:
    """What `zip` and `enumerate` give. As in Python, an item is read only when its turn comes."""

    varying: ClassVar = ("parts",)

    parts: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Picked:
    """A container's items at these keys, each read only when its turn comes."""

    varying: ClassVar = ("container",)

    container: Value
    keys: tuple[Value, ...] | range


@dataclass(frozen=True, eq=False)
class Filtered:
    """A generator's items, where the state decides which of them it gives."""

    varying: ClassVar = ("items",)

    items: tuple[Optional, ...]


@dataclass(frozen=True, eq=False)
class Cursor:
    """The iterator of one loop. The heap has its position."""

    sequence: Value


class Generator:
    """A generator, or what `zip`, `map` and their like give. The heap has its items, until read."""

    noun = "a generator. Put list() around it"


def varies(value: Value) -> bool:
    """Whether any part of it depends on the state, or can change."""
    if isinstance(value, dict):
        value = list(value.values())
    elif isinstance(value, slice):
        value = value.start, value.stop, value.step
    if isinstance(value, tuple | list):
        return any(map(varies, value))
    return isinstance(value, _VARYING)


_VARYING = (Lanes, Grid, Local, Optional, Unusable, Span, Zipped, Picked, Filtered, Generator)
