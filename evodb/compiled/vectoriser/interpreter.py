"""Calls and attributes: deciding what a function is, and how it gets compiled."""

import inspect
import sys
from dataclasses import dataclass
from enum import Enum
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from evodb import maths
from evodb.compiled.vectoriser import library, routines
from evodb.compiled.vectoriser.arrays import Grid
from evodb.compiled.vectoriser.bytecode import stand_in
from evodb.compiled.vectoriser.code import Code, Unsupported, Value
from evodb.compiled.vectoriser.frames import Closure, Frame
from evodb.compiled.vectoriser.numbers import Lanes
from evodb.compiled.vectoriser.sequences import Sequences

_DEEPEST = 30  # calls within calls
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "numba", "torch", "jax"} - {"__main__"}


@dataclass(frozen=True, eq=False)
class _Method:
    """A method of an array, a list, a tuple or a dict."""

    owner: Value
    name: str


class Interpreter(Sequences):
    """Writes the code for calls of functions, with all that they call in turn."""

    def __init__(self, code: Code) -> None:
        super().__init__(code)
        self.depth = self.blocks = 0

    def call(self, function: Value, /, *arguments: Value, **named: Value) -> Value:
        """`function(*arguments, **named)`. Raises `Unsupported` if that can't be compiled."""
        function = self.content(function)
        match function:
            case Closure():
                return self._enter(function.function, function.parent, arguments, named)
            case _Method():
                return library.method(self, function.owner, function.name, *arguments, **named)
            case MethodType() if function.__name__ in ("_replace", "_asdict"):
                return self.owned(function(*arguments, **named))
            case MethodType() if function.__name__ == "_make":
                return self.owned(function(self.items(*arguments)))
            case MethodType():
                return self.call(function.__func__, function.__self__, *arguments, **named)
            case partial():
                keywords = function.keywords | named
                return self.call(function.func, *function.args, *arguments, **keywords)
        if not callable(function):
            raise Unsupported("this is no function, so it can't be called")
        if function in library.FUNCTIONS:
            return library.FUNCTIONS[function](self, *arguments, **named)
        if function in routines.ROUTINES:
            return self._enter(routines.ROUTINES[function], None, arguments, named)
        if isinstance(function, type) and issubclass(function, tuple | BaseException | Enum):
            return self.owned(function(*arguments, **named))
        if isinstance(function, FunctionType) and _package_of(function) not in _LIBRARIES:
            return self._enter(function, None, arguments, named)
        wrapped = getattr(function, "__wrapped__", None)  # as by numba.njit or functools.cache
        if isinstance(wrapped, FunctionType) and _package_of(wrapped) not in _LIBRARIES:
            return self.call(wrapped, *arguments, **named)
        raise Unsupported(_advice_on(function))

    def attribute(self, owner: Value, name: str) -> Value:
        """`owner.name`."""
        content = self.content(owner)
        if name == "_update_from_bytecode":  # numba's name for `**` in a dict
            name = "update"
        if isinstance(content, Grid | np.ndarray) and name in ("shape", "size", "ndim"):
            return getattr(content, name)
        if isinstance(content, Lanes):
            raise Unsupported(f"this is a number, which has no attribute {name} when compiled")
        is_container = type(content) in (Grid, np.ndarray, list, tuple, dict)
        if is_container and (isinstance(content, Grid) or callable(getattr(content, name))):
            return _Method(owner, name)
        member = getattr(type(content), name, None)
        if isinstance(member, property) and isinstance(content, tuple):
            return self.call(member.fget, content)
        return getattr(content, name)

    def _enter(
        self, function: Any, parent: Frame | None, arguments: tuple[Value, ...], named: Value
    ) -> Value:
        if self.depth >= _DEEPEST:
            raise Unsupported("a function that calls itself can't be compiled. Use a loop")
        code, place = self.code, self.code.place
        frame = Frame(self, function, parent, _bound(function, arguments, named))
        # These never fail, so every lane can run them. A second call then reuses the first.
        settings = {"mask": True, "checks": False} if frame.module == maths.__name__ else {}
        self.depth += 1
        try:
            with code.changed(**({"mask": code.mask} | settings)):
                result = frame.run()
        finally:
            self.depth -= 1
        code.place = place
        return result


def _bound(function: FunctionType, arguments: tuple[Value, ...], named: Value) -> list[Value]:
    """The value of each parameter in a call."""
    source = function.__code__
    is_plain = not (named or source.co_kwonlyargcount or source.co_flags & inspect.CO_VARARGS)
    if is_plain and len(arguments) == source.co_argcount:
        return list(arguments)
    # Without the annotations, which may name things that only a type checker imports.
    bare = stand_in(source, function.__defaults__)
    bare.__kwdefaults__ = function.__kwdefaults__
    try:
        bound = inspect.signature(bare).bind(*arguments, **named)
    except TypeError as error:
        raise Unsupported(f"the call of {function.__name__}() is wrong: {error}") from None
    bound.apply_defaults()
    return list(bound.arguments.values())


def _package_of(function: FunctionType) -> str:
    return str(function.__globals__.get("__name__")).partition(".")[0]


def _advice_on(function: Value) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    owner = getattr(function, "__self__", None)
    modules = f"{getattr(function, '__module__', '')} {type(owner).__module__}"
    if "random" in modules:
        return (
            f"{name}() draws numbers that a replay couldn't repeat. Write "
            "step(self, state, action, rng), and draw from that rng"
        )
    if function is print:
        return "print() can't be compiled. Take it out, and call the method from Python to debug it"
    if isinstance(function, type):
        return f"a {name} can't be made here. Use a tuple, a NamedTuple, a list or a dict"
    return (
        f"{name}() can't be compiled. Write it with arithmetic and evodb.maths. If its result "
        "never changes, work it out once, outside the step"
    )
