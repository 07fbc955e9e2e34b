"""Users' values as the log holds them, which is as JSON, and back in the types that they had."""

import json
from contextlib import suppress
from enum import Enum
from typing import Any

import msgspec
import numpy as np


def as_recorded(value: Any) -> Any:
    """The value as the log gives it back. Raises TypeError if the log can't hold it."""
    order: Any = "deterministic" if isinstance(value, set | frozenset) else None
    encoded = msgspec.json.encode(value, enc_hook=_from_numpy, order=order)
    if b"null" not in encoded:
        return msgspec.json.decode(encoded)
    # msgspec writes infinity and NaN as null. This slower way keeps them, as text.
    plain = msgspec.to_builtins(value, enc_hook=_from_numpy, order=order)
    return json.loads(json.dumps(plain), parse_constant=str)


def shaped_like(value: Any, example: Any) -> Any:
    """A recorded value with the tuples, arrays, enums and whole-number keys that `example` has.

    The example is a default. Its first item stands for all the items of the value.
    """
    if isinstance(example, Enum):
        with suppress(ValueError):
            return type(example)(value)
    if isinstance(value, list) and isinstance(example, np.ndarray):
        with suppress(ValueError):  # rows of unequal lengths
            return np.array(value, float if example.dtype.kind == "f" else None)
    if isinstance(value, list) and isinstance(example, list | tuple | set | frozenset):
        items = [shaped_like(item, next(iter(example), None)) for item in value]
        return tuple(items) if isinstance(example, tuple) else items
    if isinstance(value, dict) and isinstance(example, dict) and example:
        first_key, first = next(iter(example.items()))
        if type(first_key) is int:
            with suppress(ValueError):
                value = {int(key): item for key, item in value.items()}
        return {key: shaped_like(item, example.get(key, first)) for key, item in value.items()}
    return value


def make_fields_plain(struct: Any) -> None:
    """Give a new problem or encoding the types that it will have when it is read from the log."""
    for name in struct.__struct_fields__:
        value = getattr(struct, name)
        if isinstance(value, (list, np.ndarray)):
            msgspec.structs.force_setattr(struct, name, tuple(np.asarray(value).tolist()))
        elif isinstance(value, np.generic):
            msgspec.structs.force_setattr(struct, name, value.item())
        elif name == "bias" and isinstance(value, bool):
            msgspec.structs.force_setattr(struct, name, float(value))


def _from_numpy(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"a {type(value).__name__} can't be recorded")
    return value.tolist()
