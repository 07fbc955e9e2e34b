"""Ctrl-C, SIGTERM and SIGHUP stop a run at once, except during a commit.

Inside `stoppable`, each of them raises KeyboardInterrupt, so that the run commits and closes its
database on the way out. Then the signal is passed on to whatever would have got it without evodb.
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from evodb.store import waiting

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# A closing terminal sends SIGHUP twice. The second one must not cut the clean-up short.
_REPEAT_SECONDS = 1.0


class _Handlers:
    """evodb's hold on the stop signals, from the start of the outermost `stoppable` to its end."""

    def __init__(self) -> None:
        # A signal that is ignored, as under nohup, or that is handled outside Python, stays so.
        found = {number: signal.getsignal(number) for number in STOP_SIGNALS}
        self.previous = {
            number: handler
            for number, handler in found.items()
            if handler is not None and handler != signal.SIG_IGN
        }
        self.received: list[int] = []
        self._quiet_until = 0.0
        # Python writes each signal's number to this pipe, even if a task's handler gets the signal.
        self._reader, self._writer = os.pipe()
        os.set_blocking(self._reader, False)
        os.set_blocking(self._writer, False)
        self._previous_writer = signal.set_wakeup_fd(self._writer, warn_on_full_buffer=False)

    def install(self) -> None:
        """Take the signals, or take them back from a task that has installed its own handlers."""
        for number in self.previous:
            signal.signal(number, self._handle)
        signal.set_wakeup_fd(self._writer, warn_on_full_buffer=False)
        self.collect()

    def collect(self) -> None:
        """Note the stop signals that went to a task's handlers."""
        with suppress(BlockingIOError):
            for number in os.read(self._reader, 4096):
                if number in self.previous:
                    self._note(number)
                elif self._previous_writer != -1:  # an asyncio loop is waiting to hear of it
                    os.write(self._previous_writer, bytes([number]))

    def restore(self) -> None:
        """Put back what was there before."""
        signal.set_wakeup_fd(self._previous_writer)
        os.close(self._reader)
        os.close(self._writer)
        for number, handler in self.previous.items():
            signal.signal(number, handler)

    def pass_on(self) -> None:
        """Send the received signals again. Python's own Ctrl-C has had its effect already."""
        for number in self.received:
            if self.previous[signal.Signals(number)] is not signal.default_int_handler:
                signal.raise_signal(number)

    def _note(self, number: int) -> None:
        _state.requested = True
        if number not in self.received:
            self.received.append(number)

    def _handle(self, number: int, _: FrameType | None) -> None:
        self._note(number)
        now = time.monotonic()
        if not _state.shields and now >= self._quiet_until:
            self._quiet_until = now + _REPEAT_SECONDS
            raise KeyboardInterrupt


class _State(threading.local):
    """Only the main thread gets signals, so a run in another thread is never asked to stop."""

    handlers: _Handlers | None = None
    requested = False
    shields = 0
    mask_before_fork: set[int | signal.Signals]


_state = _State()
_active: list[_Handlers] = []  # the main thread's handlers, for a fork from any thread to find


@contextmanager
def stoppable(*, pass_on: bool = True) -> Iterator[None]:
    """Turn the stop signals into KeyboardInterrupt. It nests, and also serves as a decorator.

    When the outermost block ends, a signal that came has its usual effect, which may be the death
    of the process, unless `pass_on` is false. So open databases inside that block. Outside the
    main thread it does nothing.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    outermost = _state.handlers is None
    handlers = _state.handlers = _state.handlers or _Handlers()
    try:
        if outermost:
            _active.append(handlers)
        handlers.install()
        yield
        if outermost and stopping():  # it came during the last commit, or a task swallowed it
            raise KeyboardInterrupt
    except (Exception, SystemExit) as error:
        # Compiled code and users' tasks can wrap the interrupt in an error of their own.
        if stopping():
            raise KeyboardInterrupt from error
        raise
    finally:
        if outermost and _active:  # a forked child has let go already
            _release()
            if pass_on:
                handlers.pass_on()


@contextmanager
def shielded() -> Iterator[None]:
    """Hold an interrupt back. The next `raise_if_stopping` delivers it."""
    _state.shields += 1
    try:
        if _state.handlers:
            _state.handlers.install()
        yield
    finally:
        _state.shields -= 1


def stopping() -> bool:
    """Whether a stop signal has come."""
    if _state.handlers:
        _state.handlers.collect()
    return _state.requested


def raise_if_stopping() -> None:
    """Raise KeyboardInterrupt if a stop signal has been noted. Cheap enough for every trial."""
    if _state.requested:
        raise KeyboardInterrupt


def _release() -> None:
    _state.shields += 1
    try:
        _active.pop().restore()
    finally:
        _state.shields -= 1
        _state.handlers = None
        _state.requested = False


def _before_fork() -> None:
    # `Pool.terminate` can signal a child before that has given up evodb's handlers.
    _state.mask_before_fork = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)


def _after_fork() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _state.mask_before_fork)


def _after_fork_in_child() -> None:
    if _active:
        previous = _active[0].previous
        _release()
        # A terminal sends these two to every process of the job.
        for number in (signal.SIGINT, signal.SIGHUP):
            if previous.get(number) in (signal.default_int_handler, signal.SIG_DFL):
                signal.signal(number, _end_child)
    _after_fork()


def _end_child(number: int, _: FrameType | None) -> None:
    """End a task's forked child without a traceback."""
    import multiprocessing

    if multiprocessing.parent_process():
        # A pool's worker must unwind. If it died holding the queue's lock, its parent would hang.
        raise SystemExit(128 + number)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


waiting.stop_checks.append(stopping)  # a commit that waits for a suspended writer gives up
os.register_at_fork(
    before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child
)
