"""Settings as users give them: in a TOML file, or as `algo.KEY=VALUE`."""

import json
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple, Self

from evodb.core.text import shown
from evodb.errors import BadInput, nearest_choice

TABLES = ("algo", "task")
MAX_FILE_BYTES = 1 << 20
_BARE_POINT = re.compile(r"[+-]?(\.\d+|\d+\.)([eE][+-]?\d+)?")  # TOML lacks .5 and 5.
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")


class _WrittenFloat(float):
    """A float that remembers how it was written."""

    text: str

    @classmethod
    def of(cls, text: str) -> Self:
        number = cls(text)
        number.text = text
        return number


class Override(NamedTuple):
    """A value for one setting. `source` says where it was written, ready for a message.

    `key` is in lower case, and `spelling` is the same key as it was written.
    """

    table: str
    key: str
    value: Any
    source: str = ""
    spelling: str = ""

    def __str__(self) -> str:
        return f"{self.table}.{self.key}{self.source}"

    def named_as(self, names: Collection[str]) -> "Override":
        """With the key that one of these names has. Letter case only decides between several."""
        for key in (self.spelling, self.key):
            if key in names:
                return self._replace(key=key)
        return self._replace(key=next((n for n in names if n.lower() == self.key), self.key))


def normal_key(key: str) -> str:
    """A key in lower case with underscores. The NAME in `kwargs.NAME` stays as it is."""
    setting, dot, name = key.strip().partition(".")
    return setting.lower().replace("-", "_") + dot + name


def parse_value(text: str) -> Any:
    """A TOML value, such as 3, true or [1, 2], or a JSON list or table. Anything else is text."""
    word = text.strip()
    if word.lower() in ("true", "false"):  # as text, Python's "False" would be true
        return word.lower() == "true"
    with suppress(tomllib.TOMLDecodeError, RecursionError, ValueError):
        return tomllib.loads(f"value = {word}", parse_float=_WrittenFloat.of)["value"]
    if _BARE_POINT.fullmatch(word):
        return _WrittenFloat.of(word)
    if word.startswith(("[", "{")):
        with suppress(RecursionError, ValueError):
            return json.loads(text, parse_float=_WrittenFloat.of)
    return word


def plain_value(value: Any) -> Any:
    """The value in Python's own types, without numpy's or those of `parse_value`."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, float):
        return float(value)
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    if isinstance(value, Mapping):
        return {key: plain_value(item) for key, item in value.items()}
    return value


def refuse_inexact_integer(what: object, value: object) -> None:
    """Raise `BadInput` if a value that stands for a whole number may not be the one meant."""
    text = value.text if isinstance(value, _WrittenFloat) else value
    if isinstance(text, str) and _THOUSANDS.fullmatch(text.strip()):
        whole, _, thousands = text.strip().partition(".")
        raise BadInput(
            f"{what} is a whole number, and {text} is ambiguous. "
            f"Write {whole}{thousands} or {whole}."
        )
    if isinstance(value, float) and abs(value) > 2**53:
        raise BadInput(f"{what} is a whole number, and {value} isn't exact. Write all its digits.")


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """["algo.hidden=5"] as {"algo.hidden": 5}."""
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise BadInput(f"Expected algo.KEY=VALUE or task.KEY=VALUE, got {assignment!r}.")
        settings[key] = parse_value(value)
    return settings


def from_settings(settings: Mapping[str, Any], source: str = "") -> list[Override]:
    """From dotted keys, or from the tables `algo` and `task`. A key with no table gets ""."""
    if not isinstance(settings, Mapping):
        example = '{"algo.hidden": 8}'
        raise BadInput(f"Give settings as a dict, such as {example}, not {shown(settings)}.")
    overrides = []
    for name, value in settings.items():
        if name == "code" and isinstance(value, Mapping) and set(value) <= set(TABLES):
            continue  # the fingerprints in a run's `config`, which may be given as it is
        table, dot, key = str(name).partition(".")
        if dot or isinstance(value, Mapping):
            if normal_key(table) not in TABLES:
                hint = nearest_choice(table, TABLES)
                raise BadInput(f"There is no table {table.strip()!r}{source}. {hint}")
            pairs = [(key, value)] if dot else value.items()
            overrides += [
                Override(normal_key(table), normal_key(k), v, source, k.strip()) for k, v in pairs
            ]
        else:
            overrides.append(Override("", normal_key(name), value, source))
    return overrides


def combined(
    path: str | os.PathLike[str] | None, settings: Mapping[str, Any] | None
) -> list[Override]:
    """Those of a settings file, then `settings`, which win."""
    filed = [] if path is None else from_tables(read_toml(path), path)
    return filed + from_settings(settings or {})


def from_tables(tables: Mapping[str, Any], path: str | os.PathLike[str]) -> list[Override]:
    """From the tables of the file at `path`, in which no key may come twice."""
    overrides = from_settings(tables, f" in {os.fspath(path)}")
    seen = set()
    for override in overrides:
        if override[:2] in seen:
            raise BadInput(f"{override} is set twice.")
        seen.add(override[:2])
    return overrides


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The tables of a settings file. Raises `BadInput` if it can't be read."""
    name = os.fspath(path)
    try:
        with Path(os.path.expanduser(path)).open("rb") as file:  # noqa: PTH111
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise BadInput(f"{name} is larger than a settings file may be (1 MB).")
        return tomllib.loads(data.decode("utf-8-sig"), parse_float=_WrittenFloat.of)
    except BadInput:
        raise
    except OSError as error:
        raise BadInput(f"Can't read {name}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{name} isn't UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name} isn't valid TOML: {error}.") from error
