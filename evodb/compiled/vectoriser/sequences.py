"""Indexing and looping over tuples, lists, dicts, ranges and arrays."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from evodb.compiled.vectoriser.arrays import Grid, checked_index
from evodb.compiled.vectoriser.code import Code, Unsupported, Value
from evodb.compiled.vectoriser.equality import equal
from evodb.compiled.vectoriser.iterables import Filtered, Generator, Picked, Span, Zipped, varies
from evodb.compiled.vectoriser.merging import (
    Copy,
    Heap,
    Local,
    Optional,
    Unusable,
    choosing,
    like,
    parts_of,
    plain,
)
from evodb.compiled.vectoriser.numbers import fail_if, is_number, select

_LONGEST_CHAIN = 8  # of choices. A longer tuple of constants is read from a table.
_READ = Unusable("a generator, zip() or map() is empty after one reading. Put list() around it")


class Sequences:
    """Reads and writes the items of containers. `heap` is that of the present statement."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.heap: Heap = {}
        self._made: dict[int, Value] = {}  # by id, the tuples that aren't a choice among others

    def content(self, value: Value) -> Value:
        """The value, ready for use: a `Local`'s list or dict, and a plain number for numpy's."""
        if isinstance(value, Optional):
            fail_if(self.code, value.missing, "a value on this line is None, or was never set")
            value = value.value
        if isinstance(value, Local):
            value = self.heap[value]
        if isinstance(value, Unusable):
            raise Unsupported(f"a value on this line can't be used: {value.reason}")
        if isinstance(value, list | dict) and isinstance(value, Copy):
            if value.is_outdated:
                raise Unsupported(
                    "the state chose a list or a dict on this line, which may have changed since. "
                    "Choose it after the change, or keep its index"
                )
            return list(value) if isinstance(value, list) else dict(value)
        return plain(value)

    def owned(self, value: Value) -> Value:
        """A new list or dict as a `Local`. Anything else stays as it is."""
        if isinstance(value, tuple):
            self._made[id(value)] = value
        if not isinstance(value, list | dict):
            return value
        local = Local()
        self.heap[local] = value
        return local

    def is_owned(self, value: Value) -> bool:
        """Whether `owned` gave it. It is then one object in all lanes."""
        return isinstance(value, Local) or id(value) in self._made

    def generator(self, items: Value) -> Generator:
        """A value from which `iterable` can take these items once."""
        generator = Generator()
        self.heap[generator] = items
        return generator

    def length(self, sequence: Value) -> Value:
        """`len(sequence)`."""
        sequence = self.content(sequence)
        if isinstance(sequence, Grid):
            return sequence.shape[0]
        if isinstance(sequence, Span):
            return sequence.length
        if isinstance(sequence, Picked):
            return len(sequence.keys)
        if isinstance(sequence, Zipped):
            shortest, *others = map(self.length, sequence.parts)
            for length in others:
                shortest = select(length < shortest, length, shortest)
            return shortest
        if isinstance(sequence, Filtered):
            raise Unsupported(
                "the state decides how many items this has. Only sum, min, max, any and all take "
                "that. Use a loop with an `if`"
            )
        if is_number(sequence) or sequence is None:
            raise Unsupported("this needs a tuple or a list, and it got a single value")
        return len(sequence)

    def iterable(self, value: Value) -> Value:
        """The value as something whose items have positions."""
        content = self.content(value)
        if isinstance(content, Generator):
            items, self.heap[content] = self.heap[content], _READ
            self.content(items)  # which refuses a second reading
            return items
        if isinstance(content, set | frozenset):
            raise Unsupported("a set has no order to loop in. Use a tuple")
        if isinstance(content, dict):
            self.code.looped_keys.setdefault(frozenset(content), self.code.place)
            return tuple(content)
        return value

    def items(self, value: Value) -> list[Value]:
        """All its items, whose number must not depend on the state."""
        sequence = self.iterable(value)
        return [self.item(sequence, index) for index in range(self.length(sequence))]

    def item(self, container: Value, index: Value) -> Value:
        """`container[index]`."""
        container, index = self.content(container), self.content(index)
        if isinstance(container, Span):
            return container.start + index * container.step
        if isinstance(container, Zipped):
            return tuple(self.item(part, index) for part in container.parts)
        if isinstance(container, Picked):
            return self.item(container.container, self.item(container.keys, index))
        if isinstance(container, np.ndarray) and varies(index):
            container = Grid.constant(self.code, container)
        if isinstance(container, Grid):
            part = container.part(index)
            return part if part.shape else part.read()
        if is_number(container):
            raise Unsupported("this is a single number, so it takes no index")
        if isinstance(index, slice) and varies(index):
            raise Unsupported("the state can move a slice only of a numpy array. Or use a loop")
        if not varies(index):
            found = container[index]
            return self.owned(found) if isinstance(index, slice) else found
        if isinstance(container, defaultdict | Counter):  # the last option is for any other key
            matches = [equal(self, index, key) for key in container]
            return self._chosen([*matches, True], [*container.values(), container.copy()[object()]])
        if isinstance(container, dict):
            return self._chosen(self._matches(container, index), list(container.values()))
        return self._item_by_lane(container, index)

    def set_item(self, container: Value, index: Value, value: Value) -> None:
        """`container[index] = value`, for a list or a dict."""
        content, index = self.changeable(container), self.content(index)
        if not varies(index):
            content[index] = self.items(value) if isinstance(index, slice) else value
            return
        if isinstance(content, dict):
            keys, matches = list(content), self._matches(content, index)
        else:
            position = checked_index(self.code, index, len(content))
            keys = list(range(len(content)))
            matches = [position == key for key in keys]
        for key, match in zip(keys, matches, strict=True):
            content[key] = choosing(self.code, match, self.heap, self.heap)(value, content[key])

    def changeable(self, container: Value) -> Value:
        """A `Local`'s content, as a copy that other paths don't share."""
        content = self.content(container)
        if isinstance(content, tuple):
            raise Unsupported("a tuple can't change. Make a new one, or use a list")
        if not isinstance(container, Local):
            raise Unsupported(
                "this can't change: it was made outside the step, or an `if` or a loop chose it. "
                "Keep what changes in the state, or change a copy"
            )
        container.changes += 1
        self.heap[container] = content.copy()
        return self.heap[container]

    def _item_by_lane(self, sequence: Value, index: Value) -> Value:
        position = checked_index(self.code, index, len(sequence))
        if isinstance(sequence, range):
            return sequence.start + position * sequence.step
        if len(sequence) > _LONGEST_CHAIN and _is_table(sequence):
            row = sequence[0]
            if is_number(row) or (len(row) > _LONGEST_CHAIN and not hasattr(row, "_fields")):
                table = Grid.constant(self.code, np.array(sequence))
                return self.item(replace(table, of_lists=True), position)
            columns = zip(*sequence, strict=True)  # so that each keeps its kind
            return like(row, [self._item_by_lane(column, position) for column in columns])
        return self._chosen([position == each for each in range(len(sequence))], list(sequence))

    def _matches(self, mapping: dict[Value, Value], key: Value) -> list[Value]:
        matches = [equal(self, key, each) for each in mapping]
        missing: Value = True
        for match in matches:
            missing = select(match, False, missing)
        fail_if(self.code, missing, "KeyError: the dict has no such key")
        return matches

    def _chosen(self, matches: list[Value], options: list[Value]) -> Value:
        if any(isinstance(each, str) for each in options):
            raise Unsupported(
                "the state can't choose a piece of text. Turn it into numbers outside the step"
            )
        if all(isinstance(each, np.ndarray) and each.shape == options[0].shape for each in options):
            options = self.items(Grid.constant(self.code, np.array(options)))
        chosen = options[-1]
        for match, option in zip(matches[:-1], options, strict=False):
            chosen = choosing(self.code, match, self.heap, self.heap)(option, chosen)
        return chosen


def _is_table(sequence: Value) -> bool:
    """Whether it holds plain numbers alone, in rows of one length."""
    if not all(isinstance(part, int | float) for part in parts_of(sequence)):
        return False
    try:
        return np.array(sequence).dtype.kind in "bif"
    except ValueError:
        return False
