"""Ctrl-C, SIGTERM and SIGHUP first commit what the open recorders were told.

Then the signal has the effect that it would have had without evodb. The loop is the user's, so
unlike in runner/signals.py, nothing is raised in it that wouldn't have been.
"""

import os
import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, Protocol

from evodb.runner.signals import STOP_SIGNALS
from evodb.store import waiting

_RETRY_SECONDS = 0.05


class Watched(Protocol):
    """An open run."""

    def is_mid_generation(self) -> bool:
        """Whether the main thread is about to finish something that a commit must not split."""

    def save(self, *, ending: bool) -> None:
        """Commit, and raise nothing. `ending` says that the process is about to die."""


held_back: set[int] = set()
"""The signals that came at a bad moment. Whoever ends that moment calls `deliver`."""
_saving: set[int] = set()
_watched: list[Watched] = []


class _Handler:
    """Each keeps what it replaced, since a later handler of the user's may call it in turn."""

    def __init__(self, previous: Callable[[int, FrameType | None], Any] | int) -> None:
        self.previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if any(run.is_mid_generation() for run in _watched):
            _hold_back(number)
            return
        held_back.discard(number)
        _saving.add(number)
        try:
            for run in list(_watched):
                run.save(ending=not callable(self.previous))
        finally:
            _saving.discard(number)
        if callable(self.previous):
            self.previous(number, frame)
        else:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)


def watch(run: Watched) -> None:
    """Have a stop signal save this run. Only the main thread can take the signals."""
    _watched.append(run)
    if _in_main_thread():
        for number in STOP_SIGNALS:
            found = signal.getsignal(number)
            # A signal that is ignored, as under nohup, or that is handled outside Python, stays so.
            if found is not None and found != signal.SIG_IGN and not isinstance(found, _Handler):
                signal.signal(number, _Handler(found))


def unwatch(run: Watched) -> None:
    """Forget the run. With the last one, the signals get their handlers back."""
    if run in _watched:
        _watched.remove(run)
    if not _watched and _in_main_thread():
        _restore()


def deliver() -> None:
    """Send again the signals that were held back."""
    if _in_main_thread():
        for number in list(held_back):
            if not any(run.is_mid_generation() for run in _watched):
                held_back.discard(number)
                signal.raise_signal(number)


def _hold_back(number: int) -> None:
    held_back.add(number)
    timer = threading.Timer(_RETRY_SECONDS, _remind, [number])
    timer.daemon = True
    timer.start()


def _remind(number: int) -> None:
    """For a loop that makes no further call."""
    if number in held_back:
        signal.pthread_kill(threading.main_thread().ident or 0, number)


def _restore() -> None:
    for number in STOP_SIGNALS:
        found = signal.getsignal(number)
        if isinstance(found, _Handler):
            signal.signal(number, found.previous)


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _forget_in_child() -> None:
    _watched.clear()
    held_back.clear()
    _restore()


# A commit that waits for a suspended writer gives up.
waiting.stop_checks.append(lambda: bool(held_back or _saving))
os.register_at_fork(after_in_child=_forget_in_child)
