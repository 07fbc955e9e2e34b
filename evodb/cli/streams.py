"""The standard streams of a command: stdout holds only its data, and stderr can never fail it."""

import codecs
import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

from evodb.errors import EvodbError
from evodb.processes.streams import STDERR, STDOUT, BlockingFile, discard, message_stream

_STDIN = 0
_BRAILLE = {chr(code): "*" for code in range(0x2801, 0x2900)}
_ASCII_DRAWING = {
    **_BRAILLE,
    **dict.fromkeys("─━–−", "-"),
    **dict.fromkeys("│┃", "|"),
    **dict.fromkeys("┌┐└┘├┤┬┴┼", "+"),
    **dict.fromkeys("█■●", "#"),
    "\u2800": " ",
    "…": "...",
    "∞": "inf",
}


class OutputFailed(EvodbError):
    """Stdout is full or closed, so the command's data is lost."""


class ReaderLeft(Exception):
    """Nobody reads stdout any more, as after `| head`. That is no failure."""


class _DataFile(BlockingFile):
    """What stdout was at the start, under a descriptor that users' code doesn't write to."""

    def __init__(self) -> None:
        super().__init__(os.dup(STDOUT))
        self._terminal = self.isatty()

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            discard(self.fileno())  # or Python would try again, and complain, on exit
            hung_up = self._terminal and error.errno == errno.EIO
            if not hung_up and error.errno != errno.EPIPE:
                raise OutputFailed(f"Can't write to stdout: {error.strerror}.") from error
            if _diverted:  # a run's or a sweep's exit code still has to tell how it went
                return len(data)
            raise ReaderLeft from error


_installed = False
_diverted: list[TextIO] = []  # the data stream, while `sys.stdout` is stderr


def install() -> None:
    """Replace the process's standard streams. Call it once, before any file is opened."""
    global _installed
    _installed = True
    # A closed descriptor must be filled, or the next file that is opened would take its place.
    if not sys.stdin:
        discard(_STDIN)
        sys.stdin = os.fdopen(_STDIN, closefd=False)
    if not sys.stdout:
        os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)  # writing to it still fails
    if not sys.stderr:
        discard(STDERR)
    codecs.register_error("evodb.approximate", _approximate)
    file = _DataFile()
    sys.stdout = io.TextIOWrapper(
        io.BufferedWriter(file),
        encoding=sys.stdout.encoding if sys.stdout else None,
        errors="evodb.approximate",
        line_buffering=file.isatty(),
    )
    sys.stderr = message_stream(STDERR)


def data_stream() -> TextIO:
    """Where a command's data goes, also inside `diverting_prints`."""
    return _diverted[0] if _diverted else sys.stdout


@contextmanager
def diverting_prints() -> Iterator[None]:
    """Send what users' code prints to stderr. Write data to `data_stream` meanwhile.

    The descriptor stays diverted until the process ends, which is when C flushes its buffers.
    """
    if _installed:
        os.dup2(STDERR, STDOUT)
    _diverted.append(sys.stdout)
    try:
        with redirect_stdout(message_stream(STDOUT) if _installed else sys.stderr):
            yield
    finally:
        _diverted.pop()
        if _installed:  # users' code may have silenced or replaced it
            sys.stderr = message_stream(STDERR)


def _approximate(error: UnicodeError) -> tuple[str, int]:
    """For what the encoding lacks: drawings in ASCII, and escapes for the rest."""
    assert isinstance(error, UnicodeEncodeError)
    missing = error.object[error.start : error.end]
    return "".join(_ASCII_DRAWING.get(char) or ascii(char)[1:-1] for char in missing), error.end
