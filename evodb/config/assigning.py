"""Giving each override to the algorithm or the task that has that setting."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

from evodb.config import fields, keywords
from evodb.config.overrides import Override
from evodb.core.settings import Settings
from evodb.errors import BadInput

_OPTIONS = (
    "algo",
    "task",
    "seed",
    "budget",
    "max_steps",
    "max_seconds",
    "preset",
    "name",
    "keep_going",
)


def sort_by_role(
    overrides: Sequence[Override], classes: Mapping[str, type[Settings]]
) -> dict[str, dict[str, Any]]:
    """The checked values of the overrides, under the roles of the `classes` that have them."""
    values: dict[str, dict[str, Any]] = {table: {} for table in classes}
    for given in overrides:
        if given.table not in classes:
            raise _unknown_key(given, classes)
        settings = classes[given.table]
        override = given.named_as([*fields.keys_of(settings), *keywords.named_by(settings)])
        table = values[override.table]
        arguments = keywords.given_in(settings, override)
        if arguments is not None:
            table["kwargs"] = dict(sorted((table.get("kwargs", {}) | arguments).items()))
        elif override.key in fields.keys_of(settings):
            table[override.key] = fields.validate(settings, override)
        else:
            raise _unknown_key(override, classes)
    keywords.warn_of_namesakes(classes["task"], values["task"])
    return values


def _unknown_key(override: Override, classes: Mapping[str, type[Settings]]) -> BadInput:
    tables = {key: table for table in ("task", "algo") for key in fields.keys_of(classes[table])}
    tables = dict.fromkeys(keywords.named_by(classes["task"]), "task") | tables
    key = override.key
    close = difflib.get_close_matches(key, tables, n=1)
    if key in tables:
        hint = f"It belongs in the table [{tables[key]}]: did you mean {tables[key]}.{key}?"
    elif key in _OPTIONS:
        hint = f"Give it as --{key.replace('_', '-')}."
    elif close:
        hint = f"Did you mean {tables[close[0]]}.{close[0]}?"
    else:
        known = (f"{t}.{k}" for k, t in tables.items() if override.table in ("", t))
        hint = f"Choose from: {', '.join(sorted(known))}."
    return BadInput(f"There is no setting {str(override).lstrip('.')}. {hint}")
