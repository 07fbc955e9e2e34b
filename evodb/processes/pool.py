"""Worker processes that start afresh, fail one call at a time, and die with their parent.

The standard pools won't do: forking copies run locks and SQLite connections, spawning runs the
user's script again, and in both a dead worker fails every call. It does in loky 3.7 too, whose
workers also outlive a killed parent, and whose calls took five times the CPU time of these.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from queue import LifoQueue
from typing import Any, Self, TypeVar, cast

from evodb.errors import EvodbError
from evodb.processes.streams import STDERR, make_prints_safe

Returned = TypeVar("Returned")

_BOOT = "import sys; sys.path[:] = sys.argv[2:]; from evodb.processes.pool import serve; serve()"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerDied(EvodbError):
    """The process ended in the middle of a call. The next call gets a new one."""


class ProcessPool:
    """Calls wait in one queue, and a process starts when it gets its first."""

    def __init__(self, workers: int, folder: Path | None = None) -> None:
        """The processes start in `folder`, by default the working directory of that moment."""
        self.size = workers
        self._threads = ThreadPoolExecutor(workers, "evodb-pool")
        self._workers = [_Worker(folder) for _ in range(workers)]
        self._idle: LifoQueue[_Worker] = LifoQueue()  # one that has started goes first
        for worker in self._workers:
            self._idle.put(worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, function: Callable[..., Returned], /, *arguments: Any) -> Future[Returned]:
        """Call an importable function in a worker. What it raises is raised by the future."""
        return self._threads.submit(self._call, function, arguments)

    def close(self) -> None:
        """End the workers at once, with any processes that they started."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.retire()

    def _call(self, function: Callable[..., Returned], arguments: tuple[Any, ...]) -> Returned:
        worker = self._idle.get()
        try:
            return cast(Returned, worker.call(function, arguments))
        finally:
            self._idle.put(worker)


class _Worker:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._retired = False
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        channel = self._connect()
        try:
            channel.send((function, arguments))
            failed, value = channel.recv()
        except (EOFError, OSError):
            code = self._end(timeout=1.0)
            raise WorkerDied(f"its worker process {_describe_exit(code)}") from None
        if failed:
            raise value
        return value

    def retire(self) -> None:
        self._retired = True
        self._end()

    def _connect(self) -> "Connection[Any, Any]":
        if self._process and self._process.poll() is not None:
            self._end()  # it died while idle, which is no fault of this call
        with self._lock:
            if self._retired:
                raise WorkerDied("its worker process was stopped")
            if self._process is None:
                self._channel, theirs = Pipe()
                with theirs:
                    self._process = _launch(theirs.fileno(), self._folder)
            return self._channel

    def _end(self, timeout: float = 0.0) -> int | None:
        with self._lock:
            process, self._process = self._process, None
        if process is None:
            return None
        with process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        return process.returncode


def _launch(channel: int, folder: Path | None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-c", _BOOT, str(channel), *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=STDERR,  # what a task prints must not end up among the data
        cwd=folder,
        pass_fds=[channel],
        env=_ONE_THREAD | dict(os.environ),
        start_new_session=True,  # Ctrl-C is for the parent to handle
    )


def _describe_exit(code: int | None) -> str:
    if code == -signal.SIGALRM:
        return f"was ended by signal {signal.SIGALRM:d} as the task hung past task.timeout"
    if code is not None and code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with code {code}"


def serve() -> None:
    """A worker's main loop: answer calls until the parent ends."""
    channel: Connection[Any, Any] = Connection(int(sys.argv[1]))
    del sys.argv[1:]
    make_prints_safe()
    os.set_inheritable(channel.fileno(), False)
    os.register_at_fork(after_in_child=channel.close)  # a child must not hide this process's death
    parent_pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_die_with_parent, args=[parent_pipe], daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            function, arguments = channel.recv()
            try:
                reply = False, function(*arguments)
            except Exception as error:
                reply = True, error
            sys.stdout.flush()
            channel.send(reply)
    _die_with_parent(parent_pipe)


def _die_with_parent(parent_pipe: int) -> None:
    os.read(parent_pipe, 1)  # nothing is ever written: it returns when the parent's end closes
    os.killpg(os.getpid(), signal.SIGKILL)
