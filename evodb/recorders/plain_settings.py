"""Another program's settings as JSON holds them, the same in every process."""

import inspect
import json
import math
import re
from collections.abc import Mapping, Set
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from evodb.core.text import shown
from evodb.errors import BadInput

_DEEPEST = 8  # objects may refer to themselves, or to a whole program
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def merged_settings(what: str, found: Mapping[str, Any], given: object) -> dict[str, Any]:
    """Those that evodb `found`, and over them any that are `given` as the argument `what`."""
    if given is not None and not isinstance(given, Mapping):
        raise BadInput(f"`{what}` must be a dict from names to values, not {shown(given)}.")
    return {**found, **(given or {})}


def plain_settings(settings: Mapping[Any, Any] | None) -> dict[str, Any]:
    """The settings with text keys. What JSON can't hold becomes text that has no address in it."""
    return {_key(key): _plain(value, 0) for key, value in (settings or {}).items()}


def _key(key: object) -> str:
    plain = _plain(key, 0)
    return plain if isinstance(plain, str) else json.dumps(plain)


def _plain(value: Any, depth: int) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else json.dumps(value)
    if isinstance(value, bool | None):
        return value
    if isinstance(value, int):
        return int(value)
    if depth >= _DEEPEST:
        return _name(type(value))
    if isinstance(value, Mapping):
        return {_key(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, Set):
        return sorted((_plain(item, depth + 1) for item in value), key=json.dumps)
    if hasattr(value, "tolist") and not isinstance(value, type):  # another library's array
        return _plain(value.tolist(), depth + 1)
    return _text(value, depth)


def _text(value: Any, depth: int) -> str:
    if isinstance(value, partial):
        arguments: dict[Any, Any] = {**dict(enumerate(value.args)), **value.keywords}
        return _call(_text(value.func, depth), arguments, depth)
    if inspect.isfunction(value):
        # Functions that one maker returns differ only in what they captured.
        captured = _captured_by(value)
        return _call(_function_name(value), captured, depth) if captured else _function_name(value)
    if isinstance(value, type) or inspect.isroutine(value):
        return _name(value)
    if repr(value) == object.__repr__(value):
        public = {k: v for k, v in getattr(value, "__dict__", {}).items() if not k.startswith("_")}
        return _call(_name(type(value)), public, depth)
    return str(_plain(_ADDRESS.sub("", repr(value)), depth))


def _captured_by(function: Any) -> dict[str, Any]:
    captured = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet, such as the recorder that is being made
            captured[name] = cell.cell_contents
    return captured


def _function_name(function: Any) -> str:
    """A lambda has no name that tells it from others, so its line of source stands in."""
    if function.__name__ == "<lambda>":
        with suppress(OSError):
            line = " ".join(inspect.getsource(function).split())
            return line[line.find("lambda") :]
    return _name(function)


def _name(named: Any) -> str:
    module = getattr(named, "__module__", None)
    name = getattr(named, "__qualname__", type(named).__qualname__)
    return name if module in (None, "builtins", "__main__") else f"{module}.{name}"


def _call(name: str, arguments: Mapping[Any, Any], depth: int) -> str:
    pairs = (f"{key}={_plain(value, depth + 1)!r}" for key, value in arguments.items())
    return f"{name}({', '.join(pairs)})"


def settings_held_by(part: Any, library: str, skipped: Set[str], depth: int = 4) -> dict[str, Any]:
    """The class of an object of a library, and the plain values in it and in its parts.

    Attributes whose names are `skipped`, or have "seed" in them, are left out.
    """
    found: dict[str, Any] = {"class": type(part).__name__}
    for attribute, value in vars(part).items():
        key = attribute.lstrip("_")
        if key in skipped or "seed" in key:
            continue
        if isinstance(value, np.ndarray | np.generic) and not value.ndim:
            value = value.item()
        if isinstance(value, bool | int | float | str):
            found[key] = value
        elif inspect.isfunction(value):
            found[key] = value.__name__
        elif depth and _belongs_to(type(value), library) and hasattr(value, "__dict__"):
            inner = settings_held_by(value, library, skipped, depth - 1)
            found |= {f"{key}.{name}": each for name, each in inner.items()}
    return found


def _belongs_to(kind: type, library: str) -> bool:
    return any(base.__module__.partition(".")[0] == library for base in kind.__mro__)
