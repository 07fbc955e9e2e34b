"""Finding algorithms and tasks by name.

A built-in one is a module, so there is no list to maintain. Others come from a package's entry
points, from `pkg.mod:Name`, or from Gymnasium's registry as `gym:ID`.
"""

import importlib
import pkgutil
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple, cast

from evodb import algorithms, envs
from evodb.config import fields, user_code
from evodb.config.definition import definition_hash
from evodb.config.hints import drop_unknown_hints
from evodb.config.source import ModuleSource, built_in_source, module_source
from evodb.core.algorithm import Algorithm
from evodb.core.config import CodeIdentity, Role
from evodb.core.identity import short_hash
from evodb.core.settings import Settings
from evodb.core.task import Task
from evodb.core.text import shown
from evodb.errors import BadInput, did_you_mean, nearest_choice

GYM = "gym:"

_PACKAGES = {"algo": algorithms, "task": envs}
_NOUNS = {"algo": "algorithm", "task": "task"}


class Found(NamedTuple):
    """A class of settings, the object that the name stands for, and where that is defined."""

    settings: type[Settings]
    source: Any
    module: ModuleSource


_found: dict[tuple[Role, str], Found] = {}


def algorithm_names() -> tuple[str, ...]:
    """The names of the built-in and the installed algorithms, sorted."""
    return tuple(sorted({*_built_in("algo"), *_plugins("algo")}))


def task_names() -> tuple[str, ...]:
    """The names of the built-in and the installed tasks, sorted."""
    return tuple(sorted({*_built_in("task"), *_plugins("task")}))


def canonical(name: str) -> str:
    """A name as it is recorded, however it was typed. Nothing is imported."""
    if ":" not in name:
        return name.strip().lower().replace("_", "-")
    first, *rest = (part.strip() for part in name.split(":"))
    return ":".join([first.lower() if first.lower() == "gym" else first, *rest])


def name_of(role: Role, given: object, beside: Iterable[object] = ()) -> str:
    """The name to record for a name, a class or a function. It may import users' code.

    No other object `beside` it gets the same name.
    """
    if not isinstance(given, str):
        return _name_of_object(role, given, beside)
    name = canonical(given)
    prefix = GYM if role == "task" and name.startswith(GYM) else ""
    module, colon, last = name.removeprefix(prefix).rpartition(":")
    name = f"{prefix}{user_code.module_name(module)}{colon}"
    return name + (_source(role, name + last, "")[0].id if prefix else last)


def is_built_in(role: Role, name: str) -> bool:
    """Whether evodb itself ships this algorithm or task."""
    return name in _built_in(role)


def is_outside_code(role: Role, name: str) -> bool:
    """Whether loading this name would import code that neither evodb nor Gymnasium ships."""
    if role == "task" and name.startswith(GYM):
        return ":" in name.removeprefix(GYM)
    return name not in _built_in(role)


def algorithm_class(name: str, folder: str = "") -> type[Algorithm]:
    """The algorithm with this recorded name. See `find`."""
    return cast(type[Algorithm], find("algo", name, folder).settings)


def task_class(name: str, folder: str = "") -> type[Task]:
    """The task with this recorded name. See `find`."""
    return cast(type[Task], find("task", name, folder).settings)


def find(role: Role, name: str, folder: str = "") -> Found:
    """Load the code with this recorded name. `folder` is where a run found a user's module."""
    if name in _built_in(role):
        module = importlib.import_module(f"{_PACKAGES[role].__name__}.{name.replace('-', '_')}")
        settings = getattr(module, _NOUNS[role].upper())
        return Found(
            _simulation_from(settings, built_in=True) or settings, settings, built_in_source(role)
        )
    source, module_name = _source(role, name, folder)
    found = _found.get((role, name))
    if found is None or found.source is not source:
        # A file's hash is taken once for each object, so it is that of the code in memory.
        found = Found(_settings_from(role, source, name), source, module_source(module_name))
        _found[role, name] = found
    return found


def identify_source(role: Role, name: str, folder: str = "") -> CodeIdentity:
    """The identity of the code as far as its source tells, with nothing known of its behaviour."""
    found = find(role, name, folder)
    source = found.module.hash
    if not is_built_in(role, name):
        # A notebook's code changes with a variable, so this part is hashed each time.
        definition = getattr(found.source, "entry_point", found.source)
        source = short_hash([source, definition_hash(definition)])
    return CodeIdentity(found.module.folder, fingerprint=source, source=source)


def _source(role: Role, name: str, folder: str) -> tuple[Any, str]:
    """The object that a name stands for, and the module whose source defines it."""
    if role == "task" and name.startswith(GYM) and not user_code.provided(name):
        from evodb.envs.user.adapt import registered_environment

        module, _, wanted = name.removeprefix(GYM).rpartition(":")
        if module:
            user_code.load_module(module, folder)
        spec = registered_environment(wanted)
        return spec, module or _definer(spec.entry_point)
    if ":" not in name:
        name = _plugin(role, name)
    return user_code.load(name, folder), name.partition(":")[0]


def _definer(entry_point: Any) -> str:
    """The module of a registered environment, loaded."""
    if not isinstance(entry_point, str):
        return getattr(entry_point, "__module__", "")
    return user_code.load_module(entry_point.partition(":")[0]).__name__


def _settings_from(role: Role, source: Any, name: str) -> type[Settings]:
    if isinstance(source, type) and issubclass(source, Settings):
        for cls in filter(fields.is_users_class, source.__mro__):
            drop_unknown_hints(cls)
    if role == "task":
        from evodb.envs.user.adapt import task_from

        return _simulation_from(source, built_in=False) or task_from(source, name)
    if not (isinstance(source, type) and issubclass(source, Algorithm)):
        raise BadInput(f"{name} is {shown(source)}. An algorithm is a subclass of evodb.Algorithm.")
    return source


def is_simulation(source: Any) -> bool:
    """Whether it is a subclass of `Simulation`."""
    # Importing that loads numba, and whoever has such a subclass has imported it.
    module = sys.modules.get("evodb.envs.simulation.task")
    return bool(module and isinstance(source, type) and issubclass(source, module.Simulation))


def _simulation_from(source: Any, *, built_in: bool) -> type[Task] | None:
    """The class that runs use for a subclass of `Simulation`, or None for anything else."""
    if not is_simulation(source):
        return None
    from evodb.envs.simulation.configured import configured

    return configured(source, built_in=built_in)


def _name_of_object(role: Role, given: object, beside: Iterable[object]) -> str:
    if not callable(given):
        message = f"Expected a name, a class or a function, not {shown(given)}."
        if hasattr(given, "reset"):
            message += " For an environment, give a function that makes one."
        raise BadInput(message)
    package, _, module = getattr(given, "__module__", "").rpartition(".")
    name = canonical(module)
    if (
        package == _PACKAGES[role].__name__
        and is_built_in(role, name)
        and given is find(role, name).source
    ):
        return name
    return user_code.name_of(given, beside)


@cache
def _built_in(role: Role) -> frozenset[str]:
    modules = pkgutil.iter_modules(_PACKAGES[role].__path__)
    return frozenset(canonical(module.name) for module in modules if not module.ispkg)


def _plugins(role: Role) -> dict[str, str]:
    points = metadata.entry_points(group=f"evodb.{_NOUNS[role]}s")
    return {canonical(point.name): f"{point.module}:{point.attr}" for point in points}


def _plugin(role: Role, name: str) -> str:
    plugins = _plugins(role)
    if name in plugins:
        return plugins[name]
    known = {*_built_in(role), *plugins}
    gym = ", or Gymnasium's as gym:ID" if role == "task" else ""
    own = f"{nearest_choice(name, known)} Name your own as pkg.mod:Name{gym}."
    hint = did_you_mean(name, known) or own
    if name.endswith(".py"):
        hint = "Name the class or function in that file too, as in FILE.py:Name."
    elif role == "task" and re.search(r"-v\d+$", name):
        hint = f"For Gymnasium's environment, write {GYM}{name}."
    raise BadInput(f"There is no {_NOUNS[role]} {name!r}. {hint}")
