"""A simulator's state as one row of numbers, which is how the lanes hold it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from evodb.compiled.vectoriser.merging import like, mapped, parts_of
from evodb.compiled.vectoriser.numbers import KINDS, KINDS_BY_DTYPE
from evodb.core.arrays import Floats
from evodb.core.contract import ContractError
from evodb.core.text import shown

State: TypeAlias = Any
"""Numbers and numpy arrays, in tuples, lists or dicts."""

MOST_NUMBERS = 100_000


class Layout:
    """Where each part of a state is in its row. An int or a bool is there as an int64's bits.

    model: a state of this form.
    kinds, shapes, offsets: of each of its numbers and arrays. A number has the shape ().
    width: the length of a row.
    """

    def __init__(self, samples: Sequence[State]) -> None:
        """A part that is an int in some samples and a float in others is a float."""
        self.model = samples[0]
        self._form = _form_of(self.model)
        self.shapes = [np.shape(part) for part in parts_of(self.model)]
        kinds = [[_kind_of(part) for part in self._parts(each)] for each in samples]
        self.kinds: list[type] = [max(each, key=KINDS.index) for each in zip(*kinds, strict=True)]
        *self.offsets, self.width = np.cumsum([0, *map(math.prod, self.shapes)]).tolist()
        if not 0 < self.width <= MOST_NUMBERS:
            raise ContractError(
                f"a state must hold from 1 to {MOST_NUMBERS:,} numbers, and start() gave "
                f"{self.width:,}"
            )

    def pack(self, states: Sequence[State]) -> Floats:
        """The states as (states, width)."""
        rows = self._pack_floats(states)
        if rows is not None:
            return rows
        rows = np.empty((len(states), self.width))
        columns = zip(*map(self._parts, states), strict=True)
        for column, kind, offset in zip(columns, self.kinds, self.offsets, strict=True):
            values = np.array(column).reshape(len(states), -1)
            if KINDS.index(_kind_of(values)) > KINDS.index(kind):
                raise ContractError(
                    f"start() gave a {_kind_of(values).__name__} in place of an earlier "
                    f"{kind.__name__}. Keep to one kind: for a float, write 0.0 and not 0"
                )
            target = rows if kind is float else rows.view(np.int64)
            target[:, offset : offset + values.shape[1]] = values
        return rows

    def unpack(self, row: Floats) -> State:
        """The state in a row (width), with Python's numbers and new arrays."""
        values = []
        for kind, shape, offset in zip(self.kinds, self.shapes, self.offsets, strict=True):
            cells = row[offset : offset + math.prod(shape)].copy()
            array = (cells if kind is float else cells.view(np.int64).astype(kind)).reshape(shape)
            values.append(array if shape else array.item())
        return rebuilt(self.model, iter(values))

    def _pack_floats(self, states: Sequence[State]) -> Floats | None:
        """A quick way for the usual state, a flat tuple of floats."""
        is_flat = isinstance(self.model, tuple) and len(self.model) == len(self.kinds) == self.width
        if not is_flat or any(kind is not float for kind in self.kinds):
            return None
        try:
            rows = np.array(states)
        except ValueError:
            return None
        return rows if rows.dtype == np.float64 and rows.shape[1:] == (self.width,) else None

    def _parts(self, state: State) -> list[Any]:
        if _form_of(state) != self._form:
            raise ContractError(
                f"every state must have one form, and there are {shown(self.model)} and "
                f"{shown(state)}"
            )
        return parts_of(state)


def rebuilt(model: State, parts: Iterator[Any], own: Any = lambda container: container) -> State:
    """A state like the model with these parts. `own` is applied to each of its containers."""
    if isinstance(model, dict):
        return own({key: rebuilt(each, parts, own) for key, each in model.items()})
    if isinstance(model, tuple | list):
        return own(like(model, [rebuilt(each, parts, own) for each in model]))
    return next(parts)


def _form_of(state: State) -> str:
    return repr(mapped(state, lambda part: getattr(part, "shape", ())))


def _kind_of(part: Any) -> type:
    kind = KINDS_BY_DTYPE.get(np.asarray(part).dtype.kind)
    if kind is None:
        raise ContractError(
            "a state holds numbers and numpy arrays of numbers, in tuples, named tuples, lists or "
            f"dicts, and start() gave {shown(part)}"
        )
    return kind
