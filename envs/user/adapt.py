"""Making a task of whatever a user names: a `Task`, an environment or a fitness function."""

import difflib
import inspect
import sys
from importlib.util import find_spec
from typing import Any, cast

import msgspec
import numpy as np

from evodb.core.task import VALIDATION_SHARE, Task, ValidationShare
from evodb.envs.user.adapter import Adapter, keywords_of, signature_of
from evodb.envs.user.function import FunctionTask
from evodb.envs.user.parameters import ParameterTask, declared_parameters
from evodb.envs.user.task import AssumeNoisy, UserTask
from evodb.envs.user.timeouts import DEFAULT_TIMEOUT, Timeout
from evodb.errors import BadInput

_SIMULATORS = {"box2d": ["Box2D"], "mujoco": ["mujoco", "glfw", "imageio"]}  # by extra
_ADDED_FIELDS = [
    ("timeout", Timeout, DEFAULT_TIMEOUT),
    ("validation_share", ValidationShare, VALIDATION_SHARE),
    ("assume_noisy", AssumeNoisy, False),
]


def task_from(source: Any, name: str) -> type[Task]:
    """The task class for what `name` stands for. Raises `BadInput` if it can be no task."""
    if isinstance(source, type) and issubclass(source, Task):
        added = [field for field in _ADDED_FIELDS if not hasattr(source, field[0])]
        return _subclass((UserTask, source), added, {"__doc__": source.__doc__})
    if _is_environment(source):
        _require_gymnasium(name)
        from evodb.envs.gym.environment import EnvironmentTask

        return _adapter(EnvironmentTask, source, [])
    if callable(source) and not isinstance(source, type):
        return _function_task(source, name)
    raise BadInput(
        f"{name} is {source!r:.80}. A task is a subclass of evodb.Task, a Gymnasium environment's "
        "class, a function that makes an environment, or one that scores a network or a vector."
    )


def _function_task(function: Any, name: str) -> type[Task]:
    """It has the setting `parameters`, unless it declares a network or has such a keyword."""
    keywords = list(keywords_of(function))[1:]
    takes_network = hasattr(function, "inputs") or hasattr(function, "outputs")
    base = FunctionTask if takes_network or "parameters" in keywords else ParameterTask
    declared = []
    for field in msgspec.structs.fields(base):
        if field.name == "kwargs" or not hasattr(function, field.name):
            continue
        value = getattr(function, field.name)
        if field.name == "parameters":
            if callable(value):  # the method of a PyTorch module
                continue
            value = declared_parameters(value, name)
        elif isinstance(value, list | np.ndarray):  # a field's default can't be mutable
            value = tuple(np.ravel(value).tolist())
        declared.append((field.name, field.type, value))
    return _adapter(base, function, declared)


def _require_gymnasium(name: str) -> None:
    if find_spec("gymnasium") is None:
        raise BadInput(f"{name} needs Gymnasium, which is the extra `gym`: pip install gymnasium")


def _require_simulator(spec: Any) -> None:
    """Refuse one of Gymnasium's own environments if the extra that it needs is missing."""
    for extra, libraries in _SIMULATORS.items():
        is_its_own = str(spec.entry_point).startswith(f"gymnasium.envs.{extra}.")
        if is_its_own and not all(map(find_spec, libraries)):
            raise BadInput(
                f'{spec.id} needs the extra `{extra}`: pip install ".[{extra}]" in evodb\'s folder.'
            )


def registered_environment(wanted: str) -> Any:
    """The spec of an id in any letter case. Without a version, it is the latest."""
    _require_gymnasium(f"gym:{wanted}")
    from gymnasium import registry

    by_version = sorted(registry.values(), key=lambda spec: spec.version or 0)
    specs = {spec.id.lower().removesuffix(f"-v{spec.version}"): spec for spec in by_version}
    specs |= {spec.id.lower(): spec for spec in by_version}
    spec = registry.get(wanted) or specs.get(wanted.lower())
    if spec:
        _require_simulator(spec)
        return spec
    close = difflib.get_close_matches(wanted.lower(), specs, n=1)
    hint = f"Did you mean {specs[close[0]].id}? " if close else ""
    if "gym" in sys.modules:
        hint += "The old package `gym` has a registry of its own: register with `gymnasium`. "
    raise BadInput(
        f"Gymnasium has no environment {wanted!r}. {hint}"
        "If a module registers it, name that too: gym:MODULE:ID."
    )


def _is_environment(source: Any) -> bool:
    """A spec, a class that steps, or a function that isn't waiting for a network."""
    if hasattr(source, "entry_point"):
        return True
    if isinstance(source, type):
        return hasattr(source, "step") and hasattr(source, "reset")
    if not callable(source) or any(hasattr(source, name) for name in ("inputs", "parameters")):
        return False
    first = next(iter(signature_of(source).parameters.values()), None)
    if first is None or first.kind in (first.KEYWORD_ONLY, first.VAR_KEYWORD):
        return True
    return first.default is not first.empty


def _adapter(base: type[Adapter], source: Any, fields: list[Any]) -> type[Task]:
    text = None if hasattr(source, "entry_point") else inspect.getdoc(source)
    version = None if hasattr(source, "entry_point") else getattr(source, "version", None)
    members = {
        "source": staticmethod(source),
        "version": version if isinstance(version, int) else base.version,
        "__doc__": "\n\n".join(filter(None, [text, inspect.getdoc(base)])),
    }
    return _subclass((base,), fields, members)


def _subclass(bases: tuple[type, ...], fields: list[Any], members: dict[str, Any]) -> type[Task]:
    made = msgspec.defstruct(
        bases[-1].__name__, fields, bases=bases, namespace=members, frozen=True, kw_only=True
    )
    return cast(type[Task], made)
