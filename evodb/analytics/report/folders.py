"""Keeping the author's folders out of a report, which is sent to others."""

import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evodb.core.identity import value_key
from evodb.core.run import Run

_ROOT = r"(?:file://|~[\w.-]*|[A-Za-z]:|\\|(?=/))[/\\]"
# Text that begins as a path is one to its end, spaces and all. Elsewhere a space ends a path.
_PATH = re.compile(rf"\A{_ROOT}\S[^\n]*|(?<![^\s'\"=,(\[]){_ROOT}[^\s'\",)\]]+")
_HOMES = re.compile(r"(?:file://|[A-Za-z]:)?/(?:home|Users)/[^/]+")
_PLACEHOLDER = re.compile(r"<folder \d+>")
_FIELDS = ("algo", "task", "config", "error", "unrepeatable")


class FolderHider:
    """Writes /home/ann/data/a.csv as <folder 1>/a.csv. Paths that differ stay different."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._known: dict[bytes, dict[str, Any]] = {}  # thousands of runs may have the same fields

    def in_run(self, run: Run) -> Run:
        """The run without folders in its settings and in the messages that it recorded."""
        fields = {field: getattr(run, field) for field in _FIELDS}
        key = value_key(fields)
        if key not in self._known:
            self._known[key] = self.in_value(fields)
        return replace(run, **self._known[key])

    def in_value(self, value: Any) -> Any:
        """Plain data, without the folders of the absolute paths in its text."""
        if isinstance(value, str):
            return _PATH.sub(self._hidden, value)
        if isinstance(value, dict):
            return {self.in_value(key): self.in_value(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.in_value(each) for each in value]
        return value

    def _hidden(self, match: re.Match[str]) -> str:
        path = match[0].replace("\\", "/").rstrip("/")
        folder, _, name = path.rpartition("/")
        if not folder:  # such as "/2", which gives nothing away
            return match[0]
        if _HOMES.fullmatch(path) or path == Path.home().as_posix():  # its name is a user's
            return self._placeholder(path)
        return f"{self._placeholder(folder)}/{name}"

    def _placeholder(self, folder: str) -> str:
        return f"<folder {self._numbers.setdefault(folder, len(self._numbers) + 1)}>"


def hides_folder(text: str) -> bool:
    """Whether a `FolderHider` has replaced a folder in this text."""
    return bool(_PLACEHOLDER.search(text))
