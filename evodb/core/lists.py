"""Arguments that take one item or several."""

from collections.abc import Iterable
from typing import Any


def as_list(given: object) -> list[Any]:
    """The items of a collection, or else the one item. Text is one item."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
