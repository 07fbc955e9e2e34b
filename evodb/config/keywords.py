"""Keyword arguments for a user's environment or function, given as settings.

They are recorded in the setting `kwargs`. `task.NAME` sets one that the source names, and
`task.kwargs.NAME` sets any, also one whose name is that of a setting.
"""

import json
import re
import warnings
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from evodb.config import fields
from evodb.config.overrides import Override, plain_value, refuse_inexact_integer
from evodb.core.plain import as_recorded, shaped_like
from evodb.core.settings import Settings
from evodb.core.text import shown
from evodb.envs.user.adapter import Adapter
from evodb.errors import BadInput, EvodbWarning

_KINDS = {bool: "true or false", int: "a number", float: "a number"}
_SEVERAL = (tuple, list, dict, np.ndarray)


def named_by(settings: type[Settings]) -> Mapping[str, Any]:
    """The keyword arguments that a task's source names, with their defaults."""
    return settings.keywords() if issubclass(settings, Adapter) else {}


def describe(settings: type[Settings]) -> list[fields.Setting]:
    """Those keyword arguments, as the settings that they are given as."""
    taken = fields.keys_of(settings)
    return [
        fields.Setting(
            f"kwargs.{name}" if name in taken else name,
            default if isinstance(default, bool | int | float | str) else None,
            _KINDS.get(type(default), "anything"),
            "A keyword argument.",
        )
        for name, default in named_by(settings).items()
    ]


def given_in(settings: type[Settings], override: Override) -> dict[str, Any] | None:
    """The keyword arguments that an override sets, or None if it is about something else."""
    if not issubclass(settings, Adapter):
        return None
    defaults = settings.keywords()
    key = override.key
    if key == "kwargs":
        fields.validate(settings, override)
        given = override.value
    elif key.startswith("kwargs."):
        given = {key.removeprefix("kwargs."): override.value}
    elif key in defaults and key not in fields.keys_of(settings):
        given = {key: override.value}
    else:
        return None
    return {name: _value(override, value, defaults.get(name)) for name, value in given.items()}


def warn_of_namesakes(settings: type[Settings], values: Mapping[str, Any]) -> None:
    """Say if a value went to evodb's setting, and not to the source's argument of that name."""
    defaults = fields.defaults_of(settings)
    for name in named_by(settings):
        is_set = name in values and values[name] != as_recorded(defaults[name])
        if is_set and name not in values.get("kwargs", {}):
            message = (
                f"task.{name} is evodb's own setting. To set the task's argument of that name, "
                f"write task.kwargs.{name}."
            )
            warnings.warn(message, EvodbWarning, stacklevel=1)


def _value(override: Override, value: Any, default: Any) -> Any:
    """The value as the log will give it back. Text can't stand in for a flag or a number."""
    if isinstance(value, str) and value.lower() in ("none", "null") and value != default:
        return None
    if isinstance(value, str) and type(default) in _KINDS:
        raise BadInput(f"{override} must be {_KINDS[type(default)]}, not {value!r}.")
    if isinstance(value, str) and isinstance(default, _SEVERAL) and re.search(r"[,(\[{]", value):
        raise BadInput(f"{override} must be written as [1, 2] or {{a = 1}}, not {value!r}.")
    if type(default) is int and isinstance(value, float) and value.is_integer():
        refuse_inexact_integer(override, value)
    try:
        plain = msgspec.to_builtins(plain_value(value), enc_hook=lambda each: each.tolist())
        recorded = json.loads(json.dumps(plain, allow_nan=False))
    except (AttributeError, TypeError, ValueError) as error:
        raise BadInput(
            f"{override} must be a finite number, text, a flag, or a list or table of those, "
            f"not {shown(value)}."
        ) from error
    if isinstance(value, Mapping) and set(value) not in (
        set(recorded),
        set(shaped_like(recorded, default)),
    ):
        raise BadInput(f"{override} must have text as its keys, not {shown(list(value))}.")
    return recorded
