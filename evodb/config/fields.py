"""Describing and validating the fields of an algorithm or a task."""

import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from evodb.config.hints import own_hints
from evodb.config.overrides import Override, plain_value, refuse_inexact_integer
from evodb.core.plain import as_recorded, shaped_like
from evodb.core.settings import MAX_INTEGER, Settings
from evodb.core.text import shown
from evodb.errors import BadInput, did_you_mean, nearest_choice

_MAX_USERS_INTEGER = 2**64 - 1  # a user's own field may well be a seed


class Setting(msgspec.Struct):
    """One setting of an algorithm or a task. `allowed` says in words which values it takes."""

    name: str
    default: Any
    allowed: str
    description: str


class _Field(NamedTuple):
    setting: Setting
    annotation: Any
    choices: list[str]
    largest: int  # of any integer in its value
    advice: str  # for a user whose value is refused
    changed_by_log: bool  # its default doesn't come back from JSON as it was


def describe(settings: type[Settings]) -> list[Setting]:
    """The fields of a class, in their order, with their defaults as a run records them."""
    described = []
    for field in _fields(settings).values():
        try:
            default = as_recorded(field.setting.default)
        except TypeError:
            default = shown(field.setting.default)
        described.append(msgspec.structs.replace(field.setting, default=default))
    return described


def keys_of(settings: type[Settings]) -> list[str]:
    """The names of the fields of a class."""
    return list(_fields(settings))


def defaults_of(settings: type[Settings]) -> dict[str, Any]:
    """The default that each field of a class declares."""
    return {name: field.setting.default for name, field in _fields(settings).items()}


def validate(settings: type[Settings], override: Override) -> Any:
    """The override's value as it is recorded. Raises `BadInput` if it doesn't fit its field."""
    field = _fields(settings)[override.key]
    value = plain_value(override.value)
    default = field.setting.default
    if field.changed_by_log and value == as_recorded(default):
        return value
    if field.choices and isinstance(value, str):
        spellings = {choice.lower(): choice for choice in field.choices}
        value = spellings.get(value.strip().lower(), value)
    whole = shaped_like(value, default) if field.changed_by_log else value
    if isinstance(value, dict) and _is_record(default):
        whole = as_recorded(default) | value
    try:
        converted = msgspec.convert(whole, field.annotation, strict=False)
        _check_parts(override, override.value, converted, field.largest)
        return as_recorded(converted)
    except BadInput:
        raise
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        message = f"{override} must be {field.setting.allowed}, not {shown(value)}."
        raise BadInput(f"{message} {_hint(field, value, error)}".strip()) from error


def instantiate(settings: type[Settings], values: Mapping[str, Any], label: str) -> Any:
    """An instance with these values. `label` names the class in an error."""
    restored = dict(values)
    for key, field in _fields(settings).items():
        if field.changed_by_log and key in values:
            default = field.setting.default
            if values[key] == as_recorded(default):
                del restored[key]
            else:
                restored[key] = shaped_like(values[key], default)
    try:
        return msgspec.convert(restored, settings, str_keys=True)
    except msgspec.ValidationError as error:
        raise BadInput(f"The settings of {label} don't fit: {error}.") from error


def is_users_class(cls: type) -> bool:
    """Whether a class is defined outside evodb and what evodb's classes stand on."""
    return cls.__module__.partition(".")[0] not in ("evodb", "msgspec", "builtins")


def _is_record(value: Any) -> bool:
    return is_dataclass(value) or isinstance(value, msgspec.Struct)


def _hint(field: _Field, value: Any, error: Exception) -> str:
    if isinstance(value, str):
        return did_you_mean(value, field.choices) or field.advice
    if field.setting.allowed == "text" or str(value) in field.choices:
        return """To give it as text, use both kinds of quotes: KEY='"VALUE"'."""
    return field.advice or (f"{error}." if isinstance(value, dict) else "")


def _check_parts(override: Override, given: Any, converted: Any, largest: float) -> None:
    """Refuse what msgspec lets through: unknown keys, infinity, and doubtful integers."""
    if isinstance(converted, list | tuple) and isinstance(given, list | tuple):
        for pair in zip(given, converted, strict=False):
            _check_parts(override, *pair, largest)
    elif isinstance(given, Mapping) and _is_record(converted):
        names = _names_in(inspect.type_info(type(converted)))
        for key, part in given.items():
            if key not in names:
                raise BadInput(f"{override} has no {key!r}. {nearest_choice(str(key), names)}")
            _check_parts(override, part, getattr(converted, key, None), largest)
    elif isinstance(converted, dict):
        for part in converted.values():
            _check_parts(override, part, part, math.inf)
    elif isinstance(converted, float) and not math.isfinite(converted):
        raise BadInput(f"{override} takes only finite numbers, not {converted}.")
    elif type(converted) is int:
        if abs(converted) > largest:
            raise BadInput(
                f"{override} must be at most {largest:,} in size, not {shown(converted)}."
            )
        refuse_inexact_integer(override, given)


@cache
def _fields(settings: type[Settings]) -> dict[str, _Field]:
    ours = [base for base in settings.__mro__ if not is_users_class(base)]
    our_keys = {key for base in ours for key in own_hints(base)}
    fields = {}
    for info in msgspec.structs.fields(settings):
        kind = inspect.type_info(info.type)
        description = advice = ""
        if isinstance(kind, inspect.Metadata):
            description = (kind.extra_json_schema or {}).get("description", "")
            advice = (kind.extra or {}).get("advice", "")
            kind = kind.type
        if info.default_factory is not msgspec.NODEFAULT:
            default = info.default_factory()
        else:
            default = None if info.required else info.default
        choices = list(map(str, kind.values)) if isinstance(kind, inspect.LiteralType) else []
        largest = MAX_INTEGER if info.name in our_keys else _MAX_USERS_INTEGER
        if isinstance(kind, inspect.IntType):
            largest = max(largest, kind.le or 0, kind.lt or 0)
        setting = Setting(info.encode_name, default, _allowed(kind), description)
        changed = _changed_by_log(default, info.type)
        fields[setting.name] = _Field(setting, info.type, choices, largest, advice, changed)
    return fields


def _changed_by_log(default: Any, annotation: Any) -> bool:
    """As infinity is, or a tuple or a table's keys where the annotation doesn't name their type."""
    if isinstance(default, int | float | str | None):
        return isinstance(default, float) and not math.isfinite(default)
    try:
        return bool(msgspec.convert(as_recorded(default), annotation) != default)
    except TypeError:  # a run refuses it, unless it is given another value
        return False
    except (ValueError, msgspec.ValidationError):
        return True


def _names_in(record: Any) -> list[str]:
    return [field.encode_name for field in record.fields]


def _number(bound: float) -> str:
    return f"{int(bound):,}" if abs(bound) < 1e15 and bound == int(bound) else f"{bound:g}"


def _allowed(kind: inspect.Type) -> str:
    match kind:
        case inspect.IntType() | inspect.FloatType():
            words = {"from": kind.ge, "above": kind.gt, "up to": kind.le, "below": kind.lt}
            bounds = [f"{word} {_number(n)}" for word, n in words.items() if n is not None]
            if kind.ge is not None and kind.lt is None:
                upper = "up" if kind.le is None else f"to {_number(kind.le)}"
                bounds = [f"from {_number(kind.ge)} {upper}"]
            noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            return f"{noun} {' and '.join(bounds)}".strip()
        case inspect.LiteralType():
            return " or ".join(map(str, kind.values))
        case inspect.EnumType():
            return " or ".join(str(member.value) for member in kind.cls)
        case inspect.DataclassType() | inspect.StructType():
            return f"a table with the keys {', '.join(_names_in(kind))}"
        case inspect.NamedTupleType():
            return f"a list [{', '.join(_names_in(kind))}]"
        case inspect.TupleType():
            return f"a list [{', '.join(map(_allowed, kind.item_types))}]"
        case inspect.CustomType():
            return f"of the type {getattr(kind.cls, '__name__', kind.cls)}"
        case inspect.UnionType():
            return " or ".join(map(_allowed, kind.types))
        case inspect.Metadata():
            return _allowed(kind.type)
    names = {
        inspect.BoolType: "true or false",
        inspect.StrType: "text",
        inspect.DictType: "a table",
        inspect.VarTupleType: "a list",
        inspect.SetType: "a list",
        inspect.FrozenSetType: "a list",
        inspect.NoneType: "null",
        inspect.AnyType: "anything",
    }
    return names.get(type(kind), "a " + type(kind).__name__.removesuffix("Type").lower())
