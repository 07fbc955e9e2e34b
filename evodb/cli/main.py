"""Finds the commands, and turns errors into messages and exit codes."""

import gc
import importlib
import os
import pkgutil
import shlex
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from evodb.cli import commands, output, streams
from evodb.cli.integers import read_integers_exactly
from evodb.errors import BadInput, EvodbError, EvodbWarning
from evodb.runner.signals import stoppable

INTERRUPTED = 130
# These import users' code, so they print only through `output`.
_LOAD_USERS_CODE = {
    "algos",
    "explain",
    "export",
    "fork",
    "replay",
    "resume",
    "run",
    "score",
    "sweep",
    "tasks",
}


def build_app(wanted: str = "") -> App:
    """The app with all its commands, or with `wanted` alone if that is one, which loads faster."""
    app = App(
        name="evodb",
        help="An experiment database for neuroevolution. Start with `evodb run --algo eusane`.",
        version=lambda: metadata.version("evodb"),
        default_parameter=Parameter(negative=(), validator=_check_home_folders),
        help_format="plaintext",
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    modules = {
        each.name.replace("_", "-"): each.name for each in pkgutil.iter_modules(commands.__path__)
    }
    for name in [wanted] if wanted in modules else modules:
        module = importlib.import_module(f"{commands.__name__}.{modules[name]}")
        command = getattr(module, modules[name])
        if name in _LOAD_USERS_CODE:
            command = streams.diverting_prints()(command)
        read_integers_exactly(command)  # last, since a wrapper has its own hints from Python 3.14
        app.command(command, name=name)
    return app


def execute(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit code. A command returns its own, or None for 0."""
    code = None
    try:
        with stoppable(pass_on=False), _plain_warnings():
            app = build_app(*arguments[:1])
            code = app(list(arguments), exit_on_error=False, print_error=False)
            sys.stdout.flush()
    except streams.ReaderLeft:
        pass
    except UnusedCliTokensError as error:
        output.tell_error(
            f"Unexpected argument: {shlex.join(error.unused_tokens or ())}. An option takes one "
            "value, so repeat it for more, and put quotes around text with spaces. See --help."
        )
        return BadInput.exit_code
    except CycloptsError as error:
        output.tell_error(str(error))
        return BadInput.exit_code
    except EvodbError as error:
        output.tell_error(str(error))
        return error.exit_code
    except OSError as error:
        output.tell_error(_describe_os_error(error))
        return 1
    except MemoryError:
        output.tell_error("There isn't enough memory.")
        return 1
    except KeyboardInterrupt as interrupt:
        output.tell(str(interrupt) or "Interrupted.")
        return INTERRUPTED
    return int(code or 0)


def main() -> None:
    """The `evodb` program."""
    # Nothing recorded uses BLAS threads, and starting them costs time on every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(10_000)  # at Python's 700, imports alone set off full collections
    streams.install()
    code = execute(sys.argv[1:])
    with suppress(streams.OutputFailed, streams.ReaderLeft):  # only a failed command leaves any
        sys.stdout.flush()
    sys.stdout = sys.stderr  # for what users' code prints on exit
    sys.exit(code)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Print each of evodb's own warnings once, as one line without a place in the source."""
    show_other = warnings.showwarning
    shown = set()

    def show(message: Warning | str, category: type[Warning], *place: Any, **rest: Any) -> None:
        if not issubclass(category, EvodbWarning):
            show_other(message, category, *place, **rest)
        elif str(message) not in shown:
            shown.add(str(message))
            output.tell(f"Warning: {' '.join(str(message).split())}", style="yellow")

    with warnings.catch_warnings(action="always", category=EvodbWarning):
        warnings.showwarning = show
        yield


def _check_home_folders(_: object, value: object) -> None:
    """Refuse a path such as ~nobody/x in any option, if there is no such user."""
    for each in value if isinstance(value, list | tuple) else [value]:
        if isinstance(each, Path):
            try:
                each.expanduser()
            except RuntimeError as error:
                raise BadInput(f"There is no home folder {each.parts[0]}.") from error


def _describe_os_error(error: OSError) -> str:
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}." if error.filename else f"{cause}."
