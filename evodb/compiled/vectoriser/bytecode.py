"""A function as blocks of simple statements, from numba's reading of its bytecode.

Bytecode is what the process really runs, and it is there for a notebook's cell or a worker's copy.
"""

import dis
from functools import lru_cache
from graphlib import TopologicalSorter
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

from numba.core import bytecode, interpreter, ir
from numba.core.postproc import PostProcessor

from evodb.compiled.vectoriser.code import Code, Place, Unsupported

_IN_STATE = "Keep what changes in the state"
_REFUSED = {
    "STORE_GLOBAL": f"a global variable can't change. {_IN_STATE}",
    "STORE_ATTR": f"an attribute can't change. {_IN_STATE}, and return a new tuple",
    "IMPORT_NAME": "move the import to the top of the file",
    "UNPACK_EX": "`*` can't be on the left of `=`. Name every value, or take a slice",
    "BEFORE_WITH": "`with` can't be compiled",
    "PUSH_EXC_INFO": "`try` and `with` can't be compiled. Test for the case with `if`",
    "DICT_MERGE": "`**` can't be used in a call. Name each argument",
    "BUILD_SET": "a set can't be made here. Use a tuple or a list",
    "LOAD_SUPER_ATTR": "super() can't be compiled here. Write Parent.method(self, ...)",
    "LOAD_BUILD_CLASS": "move the class to the top of the file",
}
_UNREADABLE = {  # by words of numba's message
    "cell variable": "set the variables that an inner function reads before you define it",
    "LIST_EXTEND": "a value after `*` can't hold an `if`. Give that value a name first",
    "format spec": "an f-string can't have a format here",
}


class Outer(NamedTuple):
    """Stands for a global or built-in name, whose value is looked up when it is used."""

    name: str


class Body(NamedTuple):
    """A function's blocks, by their labels.

    order: the labels, each before those that it leads to, except around a loop.
    loops: the labels of each loop's blocks, in that order, by the label of its first.
    live: for each block, the variables whose values on entry may still be read.
    """

    blocks: dict[int, Any]
    order: list[int]
    loops: dict[int, list[int]]
    live: dict[int, set[str]]


class _Reader(interpreter.Interpreter):  # type: ignore[misc]
    def post_process(self, _: object, read: Any) -> Any:
        """Leave out the rewrites for numba's own types, which refuse `{**a, "b": 1}` and more."""
        return read

    def op_LOAD_COMMON_CONSTANT(self, inst: Any, res: str, **others: Any) -> None:  # noqa: N802
        """From Python 3.14, `any(x for ...)` and its like start with a test `any is <built-in>`.

        If it holds, a loop replaces the call, and numba misreads that loop. So make it fail.
        """
        super().op_LOAD_COMMON_CONSTANT(inst, res, **others)
        loaded = self.current_block.body[-1]
        if getattr(loaded.value, "value", None) in (all, any, list, set, tuple):
            loaded.value = ir.Const(None, self.loc)


def body_of(function: CodeType, code: Code) -> Body:
    """The function's body. If it can't be read, `code.place` is set to the line at fault."""
    body = _read(function)
    if isinstance(body, Body):
        return body
    line, reason = body
    code.place = Place(function.co_filename, line)
    raise Unsupported(reason)


@lru_cache(maxsize=512)
def _read(function: CodeType) -> Body | tuple[int, str]:
    line = function.co_firstlineno
    for instruction in dis.get_instructions(function):
        line = (instruction.positions and instruction.positions.lineno) or line
        if instruction.opname in _REFUSED:
            return line, _REFUSED[instruction.opname]
        if instruction.opname == "STORE_DEREF" and instruction.argval in function.co_freevars:
            return line, f"a variable of an outer function can't change. {_IN_STATE}"
    try:
        identity = bytecode.FunctionIdentity.from_function(stand_in(function))
        read = _Reader(identity).interpret(bytecode.ByteCode(identity))
        PostProcessor(read).run()
    except Exception as error:  # numba raises many kinds
        line = getattr(getattr(error, "loc", None), "line", None) or function.co_firstlineno
        cause = str(error).strip().partition("\n")[0]
        known = (advice for words, advice in _UNREADABLE.items() if words in cause)
        return line, next(known, f"write {function.co_name} in plainer Python: {cause}")
    graph, live = read.variable_lifetime.cfg, read.variable_lifetime.livemap
    members = {first: loop.body for first, loop in graph.loops().items()}
    # numba's own order can put a block before one that leads to it.
    before = {
        label: sorted({each for each, _ in graph.predecessors(label)} - members.get(label, set()))
        for label in sorted(graph.nodes())
    }
    order = list(TopologicalSorter(before).static_order())
    loops = {first: [each for each in order if each in body] for first, body in members.items()}
    cells = set(function.co_cellvars)  # an inner function may read them at any time
    return Body(read.blocks, order, loops, {label: live[label] | cells for label in order})


def stand_in(function: CodeType, defaults: tuple[object, ...] | None = None) -> FunctionType:
    """A function with this code, which knows no values from outside."""
    names: dict[str, object] = {name: Outer(name) for name in function.co_names}
    cells = tuple(CellType(None) for _ in function.co_freevars)
    return FunctionType(function, names | {"__name__": __name__}, None, defaults, cells)
