"""Loading users' code by a name such as `pkg.mod:Name`. Only running a run may call this."""

import importlib
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from evodb.config.definition import definition_hash
from evodb.config.source import is_installed
from evodb.core.identity import plain_name, short_hash
from evodb.errors import BadInput, EvodbError, nearest_choice

_given: dict[str, Any] = {}
"""Objects that this process was handed, and that no import would find."""
_starting_folder: ContextVar[Path | None] = ContextVar("starting_folder", default=None)


def starting_folder() -> Path:
    """The folder that users' names and paths are relative to."""
    return _starting_folder.get() or Path.cwd()


@contextmanager
def from_this_folder() -> Iterator[None]:
    """Fix `starting_folder` for the block, since a module may change folder as it is imported."""
    folder = None
    with suppress(OSError):  # it has been deleted
        folder = Path.cwd()
    token = _starting_folder.set(folder)
    try:
        yield
    finally:
        _starting_folder.reset(token)


def name_of(source: Any, beside: Iterable[Any] = ()) -> str:
    """The name under which a class or a function is recorded.

    A lambda, a closure or a partial gets a tag, which is the same wherever it is defined in the
    same way. It differs from the tags of the objects `beside` it, which were named before.
    """
    named = source if hasattr(source, "__qualname__") else getattr(source, "func", type(source))
    name = f"{named.__module__}:{named.__qualname__}"
    if _attribute(sys.modules.get(named.__module__), named.__qualname__) is source:
        return name
    taken = [other for other in beside if other is not source]
    tag = definition_hash(source)[:8]
    while any(_given.get(f"{name}<{tag}>") is other for other in taken):
        tag = short_hash(tag)[:8]
    provide(f"{name}<{tag}>", source)
    return f"{name}<{tag}>"


def provide(name: str, source: Any) -> None:
    """Make `load` give this object for this name."""
    _given.pop(name, None)  # the latest goes last
    _given[name] = source


def provided(name: str) -> bool:
    """Whether this process was handed an object under this name."""
    return name in _given


def importable(name: str) -> bool:
    """Whether another process could load it. A script may have registered a bare `gym:ID`."""
    module = name.rpartition(":")[0]
    return not provided(name) and name == plain_name(name) and module not in ("__main__", "gym")


def module_name(given: str) -> str:
    """The module in `pkg.mod` or `folder/mod.py`. The second form is imported from there."""
    if not given.endswith(".py"):
        return given
    file = (starting_folder() / os.path.expanduser(given)).resolve()  # noqa: PTH111
    if not file.is_file():
        raise BadInput(f"There is no file {given}.")
    loaded = _import(_checked(file.stem), file.parent).__file__
    if Path(loaded or "").resolve() != file:
        raise BadInput(f"{given} has the name of a module that is in use, {loaded}. Rename it.")
    return file.stem


def load(name: str, folder: str = "") -> Any:
    """The object with this name. `folder` is where a run found its module.

    An edit changes the tag of a closure, so the latest one that differs only in that stands in.
    """
    if name in _given:
        return _given[name]
    if name != plain_name(name):
        for other in reversed(_given):
            if plain_name(other) == plain_name(name):
                return _given[other]
    module, _, attribute = name.partition(":")
    found = None if "<" in attribute else load_module(module, folder)
    source = _attribute(found, attribute)
    if source is not None:
        return source
    if found is None or module == "__main__":
        raise BadInput(
            f"{name} was defined in a script, a notebook or a function. Use evodb from there, or "
            "define it at the top of a module."
        )
    own = [key for key, value in vars(found).items() if getattr(value, "__module__", "") == module]
    where = getattr(found, "__file__", None) or module
    raise BadInput(f"{where} has no {attribute!r}. {nearest_choice(attribute, own)}")


def load_module(module: str, folder: str = "") -> ModuleType:
    """Look in the current folder, then in `folder`, then on Python's path."""
    top = _checked(module).partition(".")[0]
    return _import(module, None if top in sys.modules else _folder_of(top, folder))


def describe_error(error: BaseException, *, evodb_lines: bool = True) -> str:
    """The error, and the line that raised it: the user's own, if any is on the way there.

    Without `evodb_lines`, a `ValueError` that evodb raised is a refusal, and gives only its text.
    The text is valid UTF-8, also if the error holds a file name that isn't.
    """
    try:
        text = str(error)
    except Exception:
        text = "its message can't be shown"
    if not isinstance(error, EvodbError):
        frames = list(traceback.walk_tb(error.__traceback__))
        frame, line = min(
            reversed(frames), key=lambda each: _distance(each[0]), default=(None, None)
        )
        is_refusal = isinstance(error, ValueError) and frame and _package(frame) == "evodb"
        if evodb_lines or not is_refusal:
            place = f" (at {frame.f_code.co_filename}, line {line})" if frame else ""
            text = f"{type(error).__name__}: {text}{place}"
    return text.encode(errors="backslashreplace").decode()


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _distance(frame: FrameType) -> int:
    """How far from the user's own code a frame is: 0 in it, 1 in a package, 2 in Python."""
    top = _package(frame)
    if top in sys.stdlib_module_names:
        return 2
    if top == "evodb" or is_installed(frame.f_code.co_filename):
        return 1
    return 0


def _checked(module: str) -> str:
    if not all(part.replace("-", "_").isidentifier() for part in module.split(".")):
        raise BadInput(f"{module!r} isn't a module's name. Write pkg.mod:Name or file.py:Name.")
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names and top != "__main__":
        raise BadInput(f"{top} is a module of Python's own. Give your file another name.")
    return module


def _attribute(module: ModuleType | None, path: str) -> Any:
    found: Any = module
    for name in path.split("."):
        found = getattr(found, name, None)
    return found


def _folder_of(top: str, recorded: str) -> Path | None:
    """The folder to import from, or None to leave it to Python's path."""
    importlib.invalidate_caches()
    folders = [starting_folder(), Path(recorded)] if recorded else [starting_folder()]
    specs = {folder: PathFinder.find_spec(top, [str(folder)]) for folder in folders}
    found = {folder: spec for folder, spec in [*specs.items(), (None, find_spec(top))] if spec}
    if not found:
        began = f" The run found it in {recorded}." if recorded else ""
        raise BadInput(
            f"There is no module {top!r} in {folders[0]} or on Python's path.{began} "
            "Work in the folder that holds it, add that folder to PYTHONPATH, or install it."
        )
    # A bare folder with the module's name is a namespace package, which counts last.
    return min(found, key=lambda folder: found[folder].origin is None)


def _import(module: str, folder: Path | None) -> ModuleType:
    """The folder leads the path only for this import, so it can't shadow evodb's later ones."""
    if folder:
        sys.path.insert(0, str(folder))
    try:
        return importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise BadInput(f"Importing {module} failed: {describe_error(error)}") from error
    finally:
        if folder:
            with suppress(ValueError):  # the module may have replaced the path
                sys.path.remove(str(folder))
            if str(folder) not in sys.path:
                sys.path.append(str(folder))
