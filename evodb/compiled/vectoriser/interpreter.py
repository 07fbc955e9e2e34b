"""Calls and attributes: deciding what a function is, and how it gets compiled."""

import inspect
import sys
from dataclasses import dataclass
from enum import Enum, EnumType
from functools import cache, partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from evodb import maths
from evodb.compiled.draws import Draws
from evodb.compiled.vectoriser import library, routines
from evodb.compiled.vectoriser.array_arithmetic import cell_by_cell
from evodb.compiled.vectoriser.array_functions import has_cells
from evodb.compiled.vectoriser.arrays import Grid
from evodb.compiled.vectoriser.bytecode import stand_in
from evodb.compiled.vectoriser.code import Code, Unsupported, Value
from evodb.compiled.vectoriser.frames import Closure, Frame
from evodb.compiled.vectoriser.iterables import varies
from evodb.compiled.vectoriser.numbers import Lanes
from evodb.compiled.vectoriser.sequences import Sequences

_DEEPEST = 30  # calls within calls
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "numba", "torch", "jax"} - {"__main__"}
_DRAWS = (
    "It gives one value a call, from random, uniform, normal, standard_normal, exponential, "
    "integers, choice, binomial or poisson"
)
_OF_NUMBERS = ("uniform", "normal", "exponential", "integers", "binomial", "poisson")
_signature_of = cache(inspect.signature)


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
                self._require_one_draw(function, (*arguments, *named.values()))
                return self.call(function.__func__, function.__self__, *arguments, **named)
            case partial():
                keywords = function.keywords | named
                return self.call(function.func, *function.args, *arguments, **keywords)
        if not callable(function):
            raise Unsupported("this is no function, so it can't be called")
        if _is_users(type(function).__call__):
            return self._enter(type(function).__call__, None, (function, *arguments), named)
        if function in library.FUNCTIONS:
            _require_fit(function, library.FUNCTIONS[function], (self, *arguments), named)
            return library.FUNCTIONS[function](self, *arguments, **named)
        if function in routines.ROUTINES:
            routine = routines.ROUTINES[function]
            _require_fit(function, routine, arguments, named)
            if isinstance(function, np.ufunc) or function in (np.clip, np.round, np.where):
                operands = [self.content(each) for each in _bound(routine, arguments, named)]
                if any(map(has_cells, operands)):
                    return cell_by_cell(self, function, *operands)
            return self._enter(routine, None, arguments, named)
        if isinstance(function, EnumType) and varies(arguments):
            raise Unsupported("use the number itself, which equals the member of an IntEnum")
        if isinstance(function, type) and issubclass(function, tuple | BaseException | Enum):
            return self.owned(function(*arguments, **named))
        if _is_users(function):
            return self._enter(function, None, arguments, named)
        wrapped = getattr(function, "__wrapped__", None)  # as by numba.njit or functools.cache
        if _is_users(wrapped):
            return self.call(wrapped, *arguments, **named)
        raise Unsupported(_advice_on(function))

    def attribute(self, owner: Value, name: str) -> Value:
        """`owner.name`."""
        content = self.content(owner)
        if name == "_update_from_bytecode":  # numba's name for `**` in a dict
            name = "update"
        if isinstance(content, Grid | np.ndarray) and name in ("shape", "size", "ndim"):
            return getattr(content, name)
        if isinstance(content, Grid) and name == "T":
            return content.transposed()
        if isinstance(content, Draws) and not hasattr(content, name):
            raise Unsupported(f"rng has no method {name}() in a step. {_DRAWS}")
        if isinstance(content, Lanes):
            raise Unsupported(f"this is a number, which has no attribute {name} when compiled")
        is_container = type(content) in (Grid, np.ndarray, list, tuple, dict)
        if is_container and (isinstance(content, Grid) or callable(getattr(content, name))):
            return _Method(owner, name)
        member = getattr(type(content), name, None)
        if isinstance(member, property) and isinstance(content, tuple):
            return self.call(member.fget, content)
        return getattr(content, name)

    def _require_one_draw(self, method: MethodType, arguments: tuple[Value, ...]) -> None:
        """numpy draws for each cell of an array. `Draws` would give all cells the same draw."""
        takes_numbers = isinstance(method.__self__, Draws) and method.__name__ in _OF_NUMBERS
        if takes_numbers and any(has_cells(self.content(each)) for each in arguments):
            raise Unsupported(
                f"rng.{method.__name__}() takes numbers, and no array. Call it for each cell"
            )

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


def _bound(function: Any, arguments: tuple[Value, ...], named: Value) -> list[Value]:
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
        advice = f". {_DRAWS}" if function.__module__ == Draws.__module__ else ""
        raise Unsupported(f"the call of {function.__name__}() is wrong: {error}{advice}") from None
    bound.apply_defaults()
    return list(bound.arguments.values())


def _require_fit(function: Value, ours: Value, arguments: tuple[Value, ...], named: Value) -> None:
    """Refuse a call of a library's function with arguments that our version of it doesn't take."""
    try:
        _signature_of(ours).bind(*arguments, **named)
    except TypeError as error:
        raise Unsupported(
            f"this call of {function.__name__}() can't be compiled: {error}. Leave out its "
            "options, or use a loop"
        ) from None


def _is_users(function: Value) -> bool:
    """Whether it is a function in Python, and not one of a library."""
    if not isinstance(function, FunctionType):
        return False
    return str(function.__globals__.get("__name__")).partition(".")[0] not in _LIBRARIES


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
    if isinstance(function, type) and issubclass(function, np.generic):
        return f"{name}() can't be compiled. Use float(), int() or bool()"
    if isinstance(function, type):
        return f"a {name} can't be made here. Use a tuple, a NamedTuple, a list or a dict"
    return (
        f"{name}() can't be compiled. Write it with arithmetic and evodb.maths. If its result "
        "never changes, work it out once, outside the step"
    )
