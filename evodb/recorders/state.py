"""A loop's state as MessagePack. Tuples, sets, arrays and large integers come back as they were."""

from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec.msgpack import Ext, decode, encode

from evodb.core.text import shown

MAX_STATE_BYTES = 100_000_000
_DEEPEST = 100
_TUPLE, _SET, _ARRAY, _SCALAR, _INTEGER = range(5)
_SIMPLE = frozenset([type(None), bool, float])
_SMALL_INTEGERS = range(-(2**63), 2**64)


def pack_state(state: object) -> bytes:
    """The state as bytes. Raises ValueError, naming the place, if a part can't be stored."""
    packed = encode(_plain(state, ()))
    _require_size(len(packed), ())
    return packed


def unpack_state(packed: bytes) -> Any:
    """A new copy of the state. This runs no code that the bytes name."""
    return decode(packed, ext_hook=_restored)


def _plain(value: Any, path: tuple[object, ...]) -> Any:
    if type(value) in _SIMPLE:
        return value
    if len(path) > _DEEPEST:
        raise ValueError(f"{_place(path[:3])} holds itself, or is over {_DEEPEST} levels deep")
    if isinstance(value, np.ndarray | np.generic):
        return _plain_array(value, path)
    if isinstance(value, int):
        whole = int(value)
        return whole if whole in _SMALL_INTEGERS else Ext(_INTEGER, hex(whole).encode())
    if isinstance(value, bytes | bytearray):
        _require_size(len(value), path)
        return bytes(value)
    if isinstance(value, str):
        if value.isascii() or value == value.encode(errors="replace").decode():
            return str.__str__(value)
    elif isinstance(value, Mapping):
        return {_key(key, path): _plain(item, (*path, key)) for key, item in value.items()}
    elif isinstance(value, list):
        return _items(value, path)
    elif isinstance(value, tuple | Set):
        return Ext(_TUPLE if isinstance(value, tuple) else _SET, encode(_items(value, path)))
    raise ValueError(
        f"{_place(path)} can't be stored: it is {shown(value)}, of the type "
        f"{type(value).__name__}. A state is made of numbers, text, bytes, numpy's arrays, lists, "
        "tuples, sets and dicts"
    )


def _items(values: Any, path: tuple[object, ...]) -> list[Any]:
    if set(map(type, values)) <= {int, *_SIMPLE}:  # such as the 625 of `random.getstate()`
        with suppress(OverflowError):
            items = list(values)
            encode(items)
            return items
    return [_plain(item, (*path, place)) for place, item in enumerate(values)]


def _key(key: Any, path: tuple[object, ...]) -> Any:
    """MessagePack's reader turns a list that is a key into a tuple."""
    key = key.item() if isinstance(key, np.generic) else key
    if isinstance(key, tuple):
        return tuple(_key(part, path) for part in key)
    plain = _plain(key, (*path, key))
    if isinstance(plain, Ext):
        raise ValueError(f"{_place(path)} can't be stored: it has the key {shown(key)}")
    return plain


def _plain_array(value: Any, path: tuple[object, ...]) -> Ext:
    if value.dtype.kind not in "biufcSU" or isinstance(value, np.ma.MaskedArray):
        raise ValueError(
            f"{_place(path)} can't be stored: it is a {type(value).__name__} of {value.dtype}"
        )
    _require_size(value.nbytes, path)
    array = np.asarray(value)
    code = _ARRAY if isinstance(value, np.ndarray) else _SCALAR
    return Ext(code, encode((array.dtype.str, array.shape, array.tobytes())))


def _restored(code: int, data: memoryview) -> Any:
    if code == _INTEGER:
        return int(bytes(data), 16)
    items = decode(data, ext_hook=_restored)
    if code in (_TUPLE, _SET):
        return tuple(items) if code == _TUPLE else set(map(_hashable, items))
    dtype, shape, content = items
    array = np.frombuffer(content, dtype).reshape(shape).copy()
    return array if code == _ARRAY else array[()]


def _hashable(member: Any) -> Any:
    """A set within a set's member can only have been frozen."""
    if isinstance(member, tuple):
        return tuple(map(_hashable, member))
    return frozenset(member) if isinstance(member, set) else member


def _require_size(size: int, path: tuple[object, ...]) -> None:
    if size > MAX_STATE_BYTES:
        raise ValueError(
            f"{_place(path)} takes {size:,} bytes, and a state may take {MAX_STATE_BYTES:,}"
        )


def _place(path: tuple[object, ...]) -> str:
    return "state" + "".join(f"[{shown(key)}]" for key in path)
