"""What a sweep is asked to do: in arguments, in a TOML file, or in both."""

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import msgspec

from evodb.config import overrides
from evodb.config.overrides import Override, normal_key, parse_value
from evodb.errors import BadInput, nearest_choice

MAX_CONFIGURATIONS = 10_000
_TABLES = ("sweep", "grid", *overrides.TABLES)
_SYNONYMS = {"algos": "algo", "tasks": "task", "seed": "seeds"}


class _SweepTable(msgspec.Struct):
    algo: str | list[str] | None = None
    task: str | list[str] | None = None
    seeds: str | int | list[int | str] | None = None
    budget: int | None = None
    max_steps: int | None = None
    max_seconds: float | None = None
    keep_going: bool | None = None
    preset: str | None = None
    name: str | None = None


class SweepRequest(msgspec.Struct):
    """`options` has the keys of a file's [sweep] table. A value in `grid` is a list."""

    options: dict[str, Any]
    settings: list[Override]
    grid: list[Override]


def read_request(
    options: Mapping[str, Any],
    settings: Mapping[str, Any],
    grid: Mapping[str, Any],
    file: str | os.PathLike[str] | None,
) -> SweepRequest:
    """One request from arguments and a settings file. The arguments win, also over a grid."""
    given = _request(options, overrides.from_settings(settings), overrides.from_settings(grid))
    if file is None:
        return given
    read = _read(file)
    taken = {each[:2] for each in given.settings + given.grid}
    return SweepRequest(
        read.options | given.options,
        [each for each in read.settings if each[:2] not in taken] + given.settings,
        [each for each in read.grid if each[:2] not in taken] + given.grid,
    )


def parse_grid(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """["algo.hidden=3,5"] as {"algo.hidden": [3, 5]}. A key given twice gets all its values."""
    grid: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise BadInput(f"Expected algo.KEY=V1,V2 or task.KEY=V1,V2, got {assignment!r}.")
        values = parse_value(f"[{text}]")
        if not isinstance(values, list):  # bare words aren't TOML
            values = [parse_value(word) for word in text.split(",") if word.strip()]
        grid.setdefault(normal_key(key), []).extend(values)
    for key, values in grid.items():
        if len(values) == 1 and isinstance(values[0], list):  # in a file, it would be the values
            raise BadInput(
                f"--grid {key}={values[0]} is ambiguous. For several values, leave out the "
                "brackets. For one value that is a list, use --set."
            )
    return grid


def _request(
    options: Mapping[str, Any], settings: list[Override], grid: list[Override]
) -> SweepRequest:
    seen = {setting[:2] for setting in settings}
    for axis in grid:
        if axis[:2] in seen:
            raise BadInput(f"{axis} is given twice. Put it in the grid once, or set it.")
        seen.add(axis[:2])
    given = {key: value for key, value in options.items() if value is not None}
    return SweepRequest(given, settings, [axis._replace(value=_values(axis)) for axis in grid])


def _values(axis: Override) -> list[Any]:
    value = axis.value
    listed = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    values = list(islice(value, MAX_CONFIGURATIONS + 1)) if listed else [value]
    if not values:
        raise BadInput(f"The grid has no values for {axis}.")
    return values


def _read(file: str | os.PathLike[str]) -> SweepRequest:
    name = os.fspath(file)
    tables: dict[str, Any] = {}
    for key, table in overrides.read_toml(file).items():
        if _option(key) in _SweepTable.__struct_fields__ and not isinstance(table, dict):
            raise BadInput(f"In {name}, {key} belongs in the table [sweep].")
        if isinstance(table, dict) and normal_key(key) not in _TABLES:
            raise BadInput(f"There is no table {key!r} in {name}. {nearest_choice(key, _TABLES)}")
        if tables.setdefault(normal_key(key), table) is not table:
            raise BadInput(f"{key} is given twice in {name}.")
    sweep = tables.pop("sweep", {})
    grid = tables.pop("grid", {})
    if not isinstance(sweep, dict) or not isinstance(grid, dict):
        raise BadInput(f"In {name}, sweep and grid must be tables: write [sweep] and [grid].")
    return _request(
        _options(sweep, name),
        overrides.from_tables(tables, file),
        overrides.from_tables(grid, file),
    )


def _options(table: dict[str, Any], file: str) -> dict[str, Any]:
    known = _SweepTable.__struct_fields__
    options = {}
    for key, value in table.items():
        if _option(key) not in known:
            hint = nearest_choice(key, known)
            raise BadInput(f"The table [sweep] in {file} has no key {key!r}. {hint}")
        if _option(key) in options:
            raise BadInput(f"sweep.{_option(key)} is given twice in {file}.")
        if _option(key) in ("budget", "max_steps", "seeds"):
            for number in value if isinstance(value, list) else [value]:
                overrides.refuse_inexact_integer(f"sweep.{_option(key)} in {file}", number)
        options[_option(key)] = overrides.plain_value(value)
    try:
        return msgspec.structs.asdict(msgspec.convert(options, _SweepTable, strict=False))
    except msgspec.ValidationError as error:
        raise BadInput(f"The table [sweep] in {file} doesn't fit: {error}.") from error


def _option(key: str) -> str:
    return _SYNONYMS.get(normal_key(key), normal_key(key))
