"""Data goes to stdout and messages to stderr. Users' text is never read as markup."""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evodb.cli.streams import data_stream
from evodb.core.text import printable, readable

_GAP = "  "
_UNLIMITED_WIDTH = 10**9


def console(*, stderr: bool = False) -> Console:
    """A console for the data, or for messages. Where it is piped, lines keep their length."""
    terminal = (sys.stderr if stderr else data_stream()).isatty()
    return Console(
        file=None if stderr else data_stream(),  # a live display replaces `sys.stderr`
        stderr=stderr,
        width=None if terminal else _UNLIMITED_WIDTH,
        markup=False,
        emoji=False,
        highlight=False,
    )


def tell(message: str, style: str = "") -> None:
    """Print a message on stderr, with any control codes spelt out."""
    lines = "\n".join(map(printable, message.split("\n")))
    console(stderr=True).print(Text(lines, style), soft_wrap=True)


def tell_error(message: str) -> None:
    """Print the cause of a failure on stderr."""
    tell(f"Error: {message}", style="red")


def print_text(*lines: str) -> None:
    """Print lines of data as they are."""
    # Flushed, so that a later message can't overtake them where both streams go to one file.
    print(*lines, sep="\n", file=data_stream(), flush=True)


def print_json(value: object) -> None:
    """Print anything that msgspec can encode, as one line."""
    try:
        encoded = msgspec.json.encode(value)
    except UnicodeEncodeError:
        encoded = msgspec.json.encode(_with_valid_text(msgspec.to_builtins(value)))
    print_text(json_for_stdout(encoded))


def json_for_stdout(encoded: bytes) -> str:
    """JSON as text. Unless stdout is UTF-8, it is all ASCII, which any reader takes rightly."""
    text = encoded.decode()
    if text.isascii() or data_stream().encoding.lower() == "utf-8":
        return text
    return re.sub(r"[^\x00-\x7f]+", lambda found: json.dumps(found[0])[1:-1], text)


def _with_valid_text(value: object) -> object:
    """A file's name may hold bytes that aren't UTF-8."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {_with_valid_text(key): _with_valid_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_valid_text(item) for item in value]
    return value


def numeric_columns(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> list[bool]:
    """For each column, whether it holds a number in any row."""
    return [any(type(row[index]) in (int, float) for row in rows) for index in range(len(headers))]


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of numbers are set to the right. On a terminal, cells fold to fit."""
    rows = list(rows)
    numeric = numeric_columns(headers, rows)
    cells = [list(map(readable, row)) for row in (headers, *rows)]
    head, *body = cells
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    width = sum(widths) + len(_GAP) * (len(widths) - 1)
    if width > console().width:
        _print_folded(head, body, numeric)
        return

    # Rich's tables take a third of a millisecond a row, so they serve only where cells fold.
    def line(row: list[str]) -> str:
        spaces = (" " * (wide - cell_len(cell)) for cell, wide in zip(row, widths, strict=True))
        padded = zip(row, spaces, numeric, strict=True)
        return _GAP.join(
            pad + cell if right else cell + pad for cell, pad, right in padded
        ).rstrip()

    console().print(Text(line(head), "bold"))
    print_text("─" * width, *map(line, body))


def _print_folded(head: list[str], body: list[list[str]], numeric: list[bool]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header, right in zip(head, numeric, strict=True):
        table.add_column(Text(header), justify="right" if right else "left", overflow="fold")
    for row in body:
        table.add_row(*map(Text, row))
    console().print(table)


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    """Labels beside their values, without the fields that have none."""
    shown = [(printable(label), readable(value)) for label, value in fields]
    width = max(cell_len(label) for label, _ in shown)
    screen = console()
    for label, value in shown:
        if value:
            line = Text.assemble((set_cell_size(label, width), "bold"), _GAP, value)
            screen.print(line, soft_wrap=True)


def command_line(*words: object, db: Path | None) -> str:
    """A command to paste into a shell, which names the database if this one did."""
    if db:
        words = (*words, "--db", db)
    return shlex.join(["evodb", *map(str, words)])
