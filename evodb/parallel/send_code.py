"""Taking users' code to a worker: a module by its name, and a script's or notebook's by value.

The pickles go from a process to its own workers, and never into a database.
"""

import io
import pickle
import sys
import threading
from functools import cached_property, lru_cache, partial
from types import FunctionType
from typing import Any, NamedTuple, Self

import cloudpickle
import msgspec

from evodb.config import registry, user_code
from evodb.config.configure import build_task, found_for
from evodb.config.hints import drop_unknown_hints, own_hints
from evodb.core.config import Config, Role
from evodb.core.task import Task
from evodb.errors import BadInput, EvodbError


class SentCode(NamedTuple):
    """A task or an algorithm as the sender has it. `pickled` is None if it can be imported."""

    role: Role
    name: str
    folder: str
    module_hash: str
    pickled: bytes | None

    @classmethod
    def of(cls, config: Config, role: Role) -> Self:
        """The config's algorithm or task. Raises `BadInput` if it can't be sent."""
        name = config.name_of(role)
        found = found_for(config, role)
        pickled = None if user_code.importable(name) else _by_value(name, found.source)
        return cls(role, name, found.module.folder, found.module.hash, pickled)

    def install(self) -> None:
        """Make the code known to this process, and check that it is the sender's."""
        if self.pickled is not None:
            user_code.provide(self.name, _unpickled(self.pickled))
        elif registry.find(self.role, self.name, self.folder).module.hash != self.module_hash:
            raise EvodbError(f"the worker's {self.name} differs: its source is not the driver's")


def task_in_worker(config: Config, code: SentCode) -> Task:
    """The config's task, kept between calls as it may be slow to build. Threads share none."""
    code.install()
    return _built_task(code, msgspec.json.encode(config.task_settings), threading.get_ident())


@lru_cache(maxsize=16)
def _built_task(code: SentCode, settings: bytes, _thread: int) -> Task:
    task_settings = msgspec.json.decode(settings)
    return build_task(
        Config(algo="", task=code.name, seed=0, budget=0, task_settings=task_settings)
    )


def _by_value(name: str, source: Any) -> bytes:
    with io.BytesIO() as file:
        pickler = _Pickler(file)
        try:
            pickler.dump(source)
            script = getattr(sys.modules["__main__"], "__file__", None)
            pickler.dump((dict(pickler.from_script), script, sys.argv))
        except (pickle.PicklingError, TypeError, RuntimeError, NotImplementedError) as error:
            raise BadInput(
                f"Can't send {name} to a worker: {error}. Define it in a module instead."
            ) from error
        return file.getvalue()


@lru_cache(maxsize=64)
def _unpickled(pickled: bytes) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(pickled))
    source = unpickler.load()
    definitions, script, arguments = unpickler.load()
    # A `multiprocessing.Pool` in the user's code looks for the script's functions in `__main__`.
    # If it doesn't fork, its processes import the script, as they would under the driver.
    main = vars(sys.modules["__main__"])
    main.update(definitions)
    if definitions and script and "__file__" not in main:
        main["__file__"] = script
        sys.argv[:] = arguments
    return source


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle would lose the fields of a struct, which are fixed when its class is made."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.from_script: dict[str, Any] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, msgspec.Meta):
            return partial(msgspec.Meta, **dict(value.__rich_repr__())), ()
        if isinstance(value, cached_property):  # in Python 3.11 it holds a lock
            return cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, FunctionType) and _travels_by_value(value):
            drop_unknown_hints(value)
        if isinstance(value, type | FunctionType) and _is_in_script(value):
            self.from_script[value.__qualname__] = value
        if not (isinstance(value, type) and issubclass(value, msgspec.Struct)) or _imports(value):
            return super().reducer_override(value)
        declared = own_hints(value) or value.__struct_fields__
        own_fields = [
            (each.name, each.type, _default(each))
            for each in msgspec.structs.fields(value)
            if each.name in declared
        ]
        members = {
            key: member
            for key, member in vars(value).items()
            if key not in value.__struct_fields__ and key not in _GENERATED
        }
        shape = value.__name__, value.__bases__, own_fields, "__post_init__" in members
        # The methods follow the bare class, since they may refer to it.
        return _bare_struct, shape, members, None, None, _fill


_ANNOTATIONS = ("__annotations__", "__annotate_func__", "__annotations_cache__")
_GENERATED = {*vars(msgspec.defstruct("Empty", [], dict=True)), *_ANNOTATIONS} - {"__doc__"}


def _travels_by_value(function: FunctionType) -> bool:
    return function.__module__ == "__main__" or "<locals>" in function.__qualname__


def _is_in_script(value: Any) -> bool:
    script = vars(sys.modules["__main__"])
    return value.__module__ == "__main__" and script.get(value.__qualname__) is value


def _imports(struct: type) -> bool:
    module = sys.modules.get(struct.__module__)
    return struct.__module__ != "__main__" and getattr(module, struct.__qualname__, 0) is struct


def _default(field: msgspec.structs.FieldInfo) -> dict[str, Any]:
    both = {"default": field.default, "default_factory": field.default_factory}
    return {key: value for key, value in both.items() if value is not msgspec.NODEFAULT}


def _bare_struct(name: str, bases: tuple[type, ...], own: list[Any], checks: bool) -> type:
    def post_init(self: Any) -> None:
        vars(struct)["__post_init__"](self)  # the real one, which `_fill` puts there

    hook = {"__post_init__": post_init} if checks else {}
    declared = [(key, kind, msgspec.field(**default)) for key, kind, default in own]
    struct: type = msgspec.defstruct(name, declared, bases=bases, namespace=hook, kw_only=True)
    return struct


def _fill(struct: type, members: dict[str, Any]) -> None:
    for key, member in members.items():
        setattr(struct, key, member)
