"""Running the statements of one call, on values that may depend on the state."""

import builtins
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

from numba.core import ir

from evodb import maths
from evodb.compiled.vectoriser import routines
from evodb.compiled.vectoriser.array_functions import as_array, assign, is_array
from evodb.compiled.vectoriser.bytecode import Outer, body_of, stand_in
from evodb.compiled.vectoriser.code import TOO_MUCH_CODE, Place, Unsupported, Value
from evodb.compiled.vectoriser.flow import END, Flow, Path
from evodb.compiled.vectoriser.iterables import Cursor, Filtered
from evodb.compiled.vectoriser.merging import Local, Optional, plain
from evodb.compiled.vectoriser.numbers import Lanes, fail_if, negated
from evodb.compiled.vectoriser.operations import binary, truth, unary

if TYPE_CHECKING:
    from evodb.compiled.vectoriser.interpreter import Interpreter

_RESULT = "$result"
_MOST_BLOCKS = 100_000
_HELPERS = (maths.__name__, routines.__name__, "evodb.compiled.draws")  # no user's lines


class AlwaysRaises(Exception):
    """Every way through a function ends in `raise`."""


@dataclass(frozen=True, eq=False)
class Closure:
    """A function that compiled code defines: a lambda, a comprehension or an inner `def`."""

    function: FunctionType
    parent: "Frame"


class Frame:
    """One call of a function."""

    def __init__(
        self, run: "Interpreter", function: Any, parent: "Frame | None", arguments: list[Value]
    ) -> None:
        self._run, self._code, self._function = run, run.code, function
        self._parent, self._arguments = parent, arguments
        self._globals: dict[str, Value] = parent._globals if parent else function.__globals__
        self.module = self._globals.get("__name__")
        self._variables: dict[str, Value] = {}
        self._yielded: list[Optional] = []
        self._loops_outside = run.code.loops

    def run(self) -> Value:
        """The function's result. A generator computes all its items at once."""
        source: CodeType = self._function.__code__
        self._body, self._outer = body_of(source, self._code), self._code.mask
        flow = Flow(self._code, self._body, self, self._outer)
        end = flow.run(Path(True, Fraction(1), {}, self._run.heap))
        if end is None:
            raise AlwaysRaises
        self._variables, self._run.heap = end.variables, dict(end.heap)
        if not source.co_flags & inspect.CO_GENERATOR:
            return end.variables[_RESULT]
        if all(each.missing is False for each in self._yielded):
            return self._run.generator(tuple(each.value for each in self._yielded))
        return self._run.generator(Filtered(tuple(self._yielded)))

    def passes_left(self, label: int, path: Path) -> int | None:
        """See `flow.Blocks`."""
        for statement in self._body.blocks[label].find_exprs("iternext"):
            cursor = path.variables[statement.value.name]
            self._run.heap = path.heap
            left = self._run.length(cursor.sequence) - path.heap[cursor]
            return None if isinstance(left, Lanes) else int(left)
        return None

    def run_block(self, label: int, path: Path) -> list[tuple[int, Path]]:
        """See `flow.Blocks`."""
        run, code = self._run, self._code
        run.blocks += 1
        if run.blocks > _MOST_BLOCKS:
            raise Unsupported(TOO_MUCH_CODE)
        self._variables, run.heap = dict(path.variables), dict(path.heap)
        self._mask, code.mask = path.mask, self._outer & path.mask
        try:
            for statement in self._body.blocks[label].body:
                if self.module not in _HELPERS:
                    code.place = Place(self._function.__code__.co_filename, statement.loc.line)
                if statement.is_terminator:
                    return self._leave(statement, path)
                self._execute(statement)
        except AlwaysRaises:
            pass
        return []

    def _leave(self, statement: Any, path: Path) -> list[tuple[int, Path]]:
        path = path._replace(variables=self._variables, heap=self._run.heap)
        if isinstance(statement, ir.Jump):
            return [(statement.target, path)]
        if isinstance(statement, ir.Return):
            kept = {n: self._variables.get(n) for n in self._function.__code__.co_cellvars}
            return [(END, path._replace(variables=kept | {_RESULT: self._get(statement.value)}))]
        if isinstance(statement, ir.Raise):
            error = self._get(statement.exception)
            error = error() if isinstance(error, type) else error
            fail_if(self._code, True, f"{type(error).__name__}: {error}".removesuffix(": "))
            return []
        taken = truth(self._run, self._get(statement.cond))
        if not isinstance(taken, Lanes):
            return [(statement.truebr if taken else statement.falsebr, path)]
        half = path._replace(share=path.share / 2)
        return [
            (statement.truebr, half._replace(mask=path.mask & taken)),
            (statement.falsebr, half._replace(mask=path.mask & negated(taken))),
        ]

    def _execute(self, statement: Any) -> None:
        if isinstance(statement, ir.Assign):
            self._variables[statement.target.name] = plain(self._evaluate(statement.value))
        elif isinstance(statement, ir.SetItem):
            target, index, value = map(
                self._get, (statement.target, statement.index, statement.value)
            )
            if is_array(self._run.content(target)):
                assign(self._run, as_array(self._run, target).part(self._index(index)), value)
            else:
                self._run.set_item(target, index, value)
        elif not isinstance(statement, ir.Del | ir.PopBlock):
            raise Unsupported("this statement can't be compiled")

    def _get(self, variable: Any) -> Value:
        return self._variables.get(variable.name)

    def _index(self, index: Value) -> Value:
        index = self._run.content(index)
        return tuple(map(self._run.content, index)) if isinstance(index, tuple) else index

    def _evaluate(self, value: Any) -> Value:
        match value:
            case ir.Var():
                return self._get(value)
            case ir.Const():
                return value.value
            case ir.Arg():
                return self._arguments[value.index]
            case ir.FreeVar():
                return self._captured(value.name)
            case ir.Global():
                return self._global(value.name) if isinstance(value.value, Outer) else value.value
            case ir.Yield():
                if self._code.loops > self._loops_outside:
                    raise Unsupported(
                        "the state decides how long this generator is. Use a `for` statement"
                    )
                return self._yielded.append(Optional(self._get(value.value), negated(self._mask)))
        handler: Callable[[Any], Value] | None = getattr(self, f"_on_{value.op}", None)
        if handler is None:
            raise Unsupported("this expression can't be compiled. Use numbers, tuples and lists")
        return handler(value)

    def _global(self, name: str) -> Value:
        if name not in self._globals and not hasattr(builtins, name):
            raise Unsupported(f"the name {name!r} is not defined")
        value = self._globals[name] if name in self._globals else getattr(builtins, name)
        if value is super and "__class__" in self._function.__code__.co_freevars:
            return partial(_parent_of, self._captured("__class__"), self._arguments[0])
        return value

    def _captured(self, name: str) -> Value:
        source = self._function.__code__
        if name in source.co_cellvars:
            return self._variables.get(name)
        if self._parent:
            return self._parent._captured(name)
        return self._function.__closure__[source.co_freevars.index(name)].cell_contents

    def _on_binop(self, expression: Any) -> Value:
        a, b = self._get(expression.lhs), self._get(expression.rhs)
        return binary(self._run, expression.fn, a, b)

    def _on_inplace_binop(self, expression: Any) -> Value:
        run, a, b = self._run, self._get(expression.lhs), self._get(expression.rhs)
        result = binary(run, expression.immutable_fn, a, b)
        if isinstance(result, Local):  # `+=` changes the list itself
            run.changeable(a)
            run.heap[a] = run.heap[result]
            return a
        if is_array(result) and is_array(run.content(a)):
            assign(run, as_array(run, a), result)
            return a
        return result

    def _on_unary(self, expression: Any) -> Value:
        return unary(self._run, expression.fn, self._get(expression.value))

    def _on_call(self, expression: Any) -> Value:
        arguments = [self._get(each) for each in expression.args]
        if expression.vararg:
            arguments += self._run.items(self._get(expression.vararg))
        named = {name: self._get(each) for name, each in expression.kws}
        if expression.varkwarg:
            named |= self._run.content(self._get(expression.varkwarg))
        function = self._get(expression.func)
        if isinstance(function, partial) and function.func is _parent_of:
            return function(*arguments)
        return self._run.call(function, *arguments, **named)

    def _on_getattr(self, expression: Any) -> Value:
        return self._run.attribute(self._get(expression.value), expression.attr)

    def _on_getitem(self, expression: Any) -> Value:
        return self._run.item(self._get(expression.value), self._index(self._get(expression.index)))

    def _on_static_getitem(self, expression: Any) -> Value:
        return self._run.item(self._get(expression.value), expression.index)

    def _on_build_tuple(self, expression: Any) -> Value:
        return self._run.owned(tuple(map(self._get, expression.items)))

    def _on_build_list(self, expression: Any) -> Value:
        return self._run.owned(list(map(self._get, expression.items)))

    def _on_build_map(self, expression: Any) -> Value:
        return self._run.owned({self._get(key): self._get(each) for key, each in expression.items})

    def _on_build_set(self, expression: Any) -> Value:
        return frozenset(map(self._get, expression.items))  # only a constant gets this far

    def _on_exhaust_iter(self, expression: Any) -> Value:
        items = self._run.items(self._get(expression.value))
        if len(items) != expression.count:
            raise Unsupported(f"this unpacks {len(items)} values into {expression.count} names")
        return tuple(items)

    def _on_getiter(self, expression: Any) -> Value:
        value = self._get(expression.value)
        if isinstance(value, Cursor):
            return value
        cursor = Cursor(self._run.iterable(value))
        self._run.heap[cursor] = 0
        return cursor

    def _on_iternext(self, expression: Any) -> Value:
        run, cursor = self._run, self._get(expression.value)
        position = run.heap[cursor]
        more = position < run.length(cursor.sequence)
        if more is False:
            return None, False
        with self._code.changed(checks=False):  # a lane that has no item left ignores this one
            run.heap[cursor] = position + 1
            return run.item(cursor.sequence, position), more

    def _on_pair_first(self, expression: Any) -> Value:
        return self._get(expression.value)[0]

    def _on_pair_second(self, expression: Any) -> Value:
        return self._get(expression.value)[1]

    def _on_cast(self, expression: Any) -> Value:
        return self._get(expression.value)

    def _on_list_to_tuple(self, expression: Any) -> Value:
        """The end of `(*a, b)`."""
        return tuple(self._run.items(self._variables[expression.info[0]]))

    def _on_null(self, _: Any) -> Value:
        return None

    _on_undef = _on_null

    def _on_make_function(self, expression: Any) -> Value:
        given = expression.defaults
        defaults = (
            tuple(map(self._get, given)) if isinstance(given, tuple) else given and self._get(given)
        )
        return Closure(stand_in(expression.code, defaults), self)


def _parent_of(own_class: type, instance: object, *given: Value) -> Value:
    return super(*(given or (own_class, instance)))
