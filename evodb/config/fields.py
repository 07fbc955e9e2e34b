"""Describing and validating the fields of an algorithm or a task."""

import math
from collections.abc import Mapping
from functools import cache
from types import MemberDescriptorType
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from evodb.config.hints import own_hints
from evodb.config.overrides import Override, plain_value, refuse_inexact_integer
from evodb.core.settings import MAX_INTEGER, Settings
from evodb.core.text import shown
from evodb.errors import BadInput, did_you_mean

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


def describe(settings: type[Settings]) -> list[Setting]:
    """The fields of a class, in their order."""
    return [msgspec.structs.replace(field.setting) for field in _fields(settings).values()]


def keys_of(settings: type[Settings]) -> list[str]:
    """The names of the fields of a class."""
    return list(_fields(settings))


def defaults_of(settings: type[Settings]) -> dict[str, Any]:
    """The default that each field of a class declares."""
    return {name: field.setting.default for name, field in _fields(settings).items()}


def validate(settings: type[Settings], override: Override) -> Any:
    """The override's value in the type of its field. Raises `BadInput` if it has none."""
    field = _fields(settings)[override.key]
    value = plain_value(override.value)
    if field.choices and isinstance(value, str):
        spellings = {choice.lower(): choice for choice in field.choices}
        value = spellings.get(value.strip().lower(), value)
    try:
        converted = msgspec.convert(value, field.annotation, strict=False)
        if isinstance(converted, float) and not math.isfinite(converted):
            raise ValueError("not finite")
    except (msgspec.ValidationError, ValueError) as error:
        message = f"{override} must be {field.setting.allowed}, not {shown(value)}."
        hint = did_you_mean(value, field.choices) if isinstance(value, str) else ""
        raise BadInput(f"{message} {hint or field.advice}".strip()) from error
    _check_integers(override, override.value, converted, field.largest)
    return converted


def instantiate(settings: type[Any], values: Mapping[str, Any], label: str) -> Any:
    """An instance with these values. `label` names the class in an error."""
    try:
        return msgspec.convert(values, settings)
    except msgspec.ValidationError as error:
        raise BadInput(f"The settings of {label} don't fit: {error}.") from error


def is_users_class(cls: type) -> bool:
    """Whether a class is defined outside evodb and what evodb's classes stand on."""
    return cls.__module__.partition(".")[0] not in ("evodb", "msgspec", "builtins")


def _check_integers(override: Override, given: Any, converted: Any, largest: int) -> None:
    if isinstance(converted, list | tuple) and isinstance(given, list | tuple):
        for pair in zip(given, converted, strict=False):
            _check_integers(override, *pair, largest)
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
        setting = Setting(info.name, default, _allowed(kind), description)
        fields[info.name] = _Field(setting, info.type, choices, largest, advice)
    return fields


def refuse_hidden_fields(settings: type[Settings]) -> None:
    """Raise `BadInput` if a bare attribute hides a field: one value would run, another be kept."""
    for cls in filter(is_users_class, settings.__mro__):
        for key in settings.__struct_fields__:
            value = getattr(settings, key)
            if vars(cls).get(key, cls) is value and not isinstance(value, MemberDescriptorType):
                raise BadInput(
                    f"{cls.__name__}.{key} hides the setting of that name. To give the setting "
                    f"another default, annotate it: {key}: {type(value).__name__} = {shown(value)}"
                )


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
        case inspect.UnionType():
            return " or ".join(map(_allowed, kind.types))
        case inspect.Metadata():
            return _allowed(kind.type)
    names = {
        inspect.BoolType: "true or false",
        inspect.StrType: "text",
        inspect.DictType: "a table",
        inspect.VarTupleType: "a list",
        inspect.NoneType: "null",
        inspect.AnyType: "anything",
    }
    return names.get(type(kind), "a " + type(kind).__name__.removesuffix("Type").lower())
