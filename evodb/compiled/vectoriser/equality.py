"""`==` and `is`, on values that may depend on the state."""

from typing import TYPE_CHECKING

import numpy as np

from evodb.compiled.vectoriser.arrays import Grid
from evodb.compiled.vectoriser.code import Unsupported, Value
from evodb.compiled.vectoriser.iterables import varies
from evodb.compiled.vectoriser.merging import Copy, Optional
from evodb.compiled.vectoriser.numbers import Lanes, is_number, select

if TYPE_CHECKING:
    from evodb.compiled.vectoriser.sequences import Sequences


def equal(run: "Sequences", a: Value, b: Value) -> Value:
    """`a == b`."""
    if isinstance(a, Optional) or isinstance(b, Optional):
        a, b = (a, b) if isinstance(a, Optional) else (b, a)
        if b is None:
            return a.missing
        return select(a.missing, False, equal(run, a.value, run.content(b)))
    a, b = run.content(a), run.content(b)
    if isinstance(a, Grid | np.ndarray) or isinstance(b, Grid | np.ndarray):
        raise Unsupported("arrays can't be compared as a whole. Compare their cells in a loop")
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        same: Value = len(a) == len(b) and isinstance(a, list) == isinstance(b, list)
        for pair in zip(a, b, strict=False):
            same = same & equal(run, *pair)
        return same
    if isinstance(a, dict) and (varies(a) or varies(b)):
        raise Unsupported("dicts can't be compared as a whole. Compare their values")
    if isinstance(a, Lanes) or isinstance(b, Lanes):
        return is_number(a) and is_number(b) and a == b
    return a == b


def identical(run: "Sequences", a: Value, b: Value) -> Value:
    """`a is b`."""
    if a is None or b is None:
        other = b if a is None else a
        return other.missing if isinstance(other, Optional) else other is None
    if isinstance(b, Lanes):
        a, b = b, a
    if isinstance(a, Lanes) and a.kind is bool and isinstance(b, bool):
        return a == b
    if isinstance(a, Lanes) and is_number(b):
        raise Unsupported("`is` can't compare numbers. Use ==")
    if a is not b and not _are_distinct(run, a, b):
        run.content(a), run.content(b)  # these may have better advice
        raise Unsupported(
            "`is` can't follow a value that the state chose. Use ==, or compare indices"
        )
    return a is b


def _are_distinct(run: "Sequences", a: Value, b: Value) -> bool:
    """Whether two values surely stand for different objects, in every lane."""
    if isinstance(a, Grid) and isinstance(b, Grid):
        return not varies((a.first, b.first)) and a.first != b.first
    others = [each for each in (a, b) if not run.is_owned(each)]
    if len(others) == 1 and isinstance(others[0], tuple | list | dict):
        return False  # an earlier step may have put this constant in the state
    return not any(isinstance(each, Copy) or varies(each) for each in others)
