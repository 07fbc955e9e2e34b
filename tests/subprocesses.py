"""Real evodb processes, for the tests that signal or kill them."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import evodb
from evodb.errors import BadInput


def command(*arguments):
    """The command line that runs evodb with these arguments."""
    return [sys.executable, "-m", "evodb", *map(str, arguments)]


def run_process(*arguments, **options):
    """Run a command to its end, and return it with its output as text."""
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


@contextmanager
def started(*arguments, **options):
    """A running command, which is killed on leaving the block."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(*arguments), **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=120):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(BadInput):  # the database or the run may not exist yet
            if result := condition():
                return result
        time.sleep(0.02)
    raise AssertionError(f"still waiting after {seconds} s")


def wait_for_trials(db, more_than=0, run=1):
    """Wait until a run has committed more than this many trials."""
    wait_until(lambda: evodb.show(run, db=db).evaluations > more_than)
