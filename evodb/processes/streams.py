"""Streams for messages, which a process can write to even after their reader has gone."""

import io
import os
import select
import sys
from typing import Any, TextIO

STDOUT, STDERR = 1, 2


class BlockingFile(io.FileIO):
    """A descriptor to write to, which waits for room even if another process made it not block."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, "w", closefd=False)

    def write(self, data: Any, /) -> int:
        """Write some of the bytes, and return how many."""
        while (written := super().write(data)) is None:
            select.select([], [self], [])
        return written


class _MessageFile(BlockingFile):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:  # a closed terminal, a reader that has left, or a full disk
            # From here on, C code and child processes write to nowhere too, and so don't fail.
            if os.path.sameopenfile(STDOUT, STDERR):
                discard(STDOUT)
            discard(self.fileno())
            return len(data)


class _MessageBuffer(io.BufferedWriter):
    def close(self) -> None:
        """Stay open: a task may close the stream, or share this buffer with its own wrapper."""
        self.flush()


def message_stream(descriptor: int) -> TextIO:
    """A text stream on an open descriptor, which never fails: what can't be written is dropped."""
    return io.TextIOWrapper(
        _MessageBuffer(_MessageFile(descriptor)),
        encoding=sys.stderr.encoding if sys.stderr else None,
        errors="backslashreplace",
        line_buffering=True,
    )


def make_prints_safe() -> None:
    """Send all that this process prints, from Python or C, to stderr, where it can't fail."""
    os.dup2(STDERR, STDOUT)
    sys.stdout = message_stream(STDOUT)
    sys.stderr = message_stream(STDERR)


def discard(descriptor: int) -> None:
    """Point a descriptor at /dev/null."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    if nowhere == descriptor:  # it was closed
        os.set_inheritable(descriptor, True)
    else:
        os.dup2(nowhere, descriptor)
        os.close(nowhere)
