"""Writing the LLVM module of a simulator's two functions.

    int64 observe(double *rows, double *inputs, int64 busy)
    int64 step(double *rows, double *outputs, int64 busy)

Each pointer is to rows of 16 numbers. `rows` has the state, then the reward, the fault, and room
to work in. `busy` has a bit for each lane in use, and `step` returns one for each that has ended.
"""

import linecache
import math
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from evodb.compiled.actions import action_codes, decode
from evodb.compiled.draws import Draws
from evodb.compiled.lanes import LANES, NO_FAULT
from evodb.compiled.states import State, rebuilt
from evodb.compiled.vectoriser import numbers
from evodb.compiled.vectoriser.array_functions import assign, kind_of_cells, shape_of
from evodb.compiled.vectoriser.arrays import Grid, read_row, stored_kind
from evodb.compiled.vectoriser.code import VECTORS, Code, Fault, Place, Unsupported, Value
from evodb.compiled.vectoriser.flow import PASSES
from evodb.compiled.vectoriser.frames import AlwaysRaises
from evodb.compiled.vectoriser.interpreter import Interpreter
from evodb.compiled.vectoriser.numbers import BUSY, FAULT, KINDS, Lanes, load, select, store
from evodb.compiled.vectoriser.operations import truth
from evodb.core.contract import ContractError

if TYPE_CHECKING:
    from evodb.compiled.dynamics import Dynamics

REWARD, FAULT_ROW = range(2)  # counted from the end of the state
_PARAMETERS = "(ptr noalias %rows, ptr noalias %network, i64 %lanes)"
_NAME = re.compile(r"%v\d+")


class CompileError(ContractError):
    """A simulator's code can't be compiled. The message has the line, and what to change."""


class Writer:
    """Writes both functions as one piece of code, so that `step` reuses what `observe` computed."""

    def __init__(self, dynamics: "Dynamics", checks: bool) -> None:
        self.code = Code()
        self.code.checks = checks
        self._dynamics, self._layout, self._run = dynamics, dynamics.layout, Interpreter(self.code)
        self.code.reserve(dynamics.width + 2)
        self._rng = Draws(Grid.at(self.code, int, (1,), self._layout.width))  # type: ignore[arg-type]
        self._rows: dict[str, int] = {}  # where `step` finds a value of `observe`

    def module(self) -> str:
        """The module's text. The layout's kinds are widened to what `step` returns."""
        try:
            return self._module()
        except AlwaysRaises:
            raise CompileError(described(self.code.faults[-1])) from None
        except Exception as error:
            reason = error if isinstance(error, Unsupported) else f"{type(error).__name__}: {error}"
            raise CompileError(described(Fault(self.code.place, str(reason)))) from error

    def _module(self) -> str:
        code = self.code
        self._begin(NO_FAULT)
        parts = list(self._read_state())
        not_finite = self._observe(rebuilt(self._layout.model, iter(parts), self._run.owned))
        fault = load(code, float, FAULT) if code.faults else NO_FAULT
        observing, last_name = (code.head, code.lines), code.names

        code.head, code.lines = [], []
        self._begin(fault)
        self._step(rebuilt(self._layout.model, iter(parts), self._run.owned), not_finite)
        self._check_order_of_keys()
        used = dict.fromkeys(_NAME.findall("\n".join(code.lines)))
        handed = [name for name in used if int(name[2:]) <= last_name]
        kept = [name for name in handed if name not in self._rows]
        self._rows |= {name: code.reserve(1) for name in kept}
        for name in handed:
            address = code.name()
            code.head += [
                f"{address} = getelementptr double, ptr %rows, i64 {self._rows[name] * LANES}",
                f"{name} = load {VECTORS[code.kinds[name]]}, ptr {address}, align 8",
            ]
        step = code.close(f"i64 @step{_PARAMETERS}")

        code.head, code.lines = observing
        for name in kept:
            kind = code.kinds[name]
            store(code, kind, code.row(self._rows[name]), Lanes(code, kind, name))
        code.do("ret i64 0")
        observe = code.close(f"i64 @observe{_PARAMETERS}")
        return "\n".join([*(text for _, text in code.definitions.values()), observe, step])

    def _check_order_of_keys(self) -> None:
        """A compiled dict has one order, so no loop may read one whose order varies in Python."""
        for keys, place in self.code.looped_keys.items():
            if any(reordered <= keys for reordered in self.code.reordered_keys):
                self.code.place = place
                raise Unsupported(
                    "this loops over a dict whose keys come in several orders. Write them in one "
                    "order in start(), in step() and in each branch"
                )

    def _begin(self, fault: Value) -> None:
        code = self.code
        code.head += [f"{name} = alloca {VECTORS[float]}" for name in (FAULT, PASSES)]
        code.do(f"{BUSY} = trunc i64 %lanes to i{LANES}")
        store(code, float, FAULT, fault)
        store(code, float, PASSES, 0.0)

    def _read_state(self) -> Iterator[Value]:
        layout = self._layout
        for kind, shape, row in zip(layout.kinds, layout.shapes, layout.offsets, strict=True):
            if shape:
                yield Grid.at(self.code, kind, shape, row)
                continue
            number = read_row(self.code, kind, row)
            if kind is not bool:
                self._rows[number.name] = row
            yield number

    def _call(self, function: Callable[..., Any], *arguments: Value, draws: bool) -> Value:
        """The function's result. An error in its form is then put at the function's first line."""
        source = getattr(function, "__code__", None)
        self.code.place = (
            Place(source.co_filename, source.co_firstlineno) if source else Place("", 0)
        )
        return self._run.call(function, *arguments, *([self._rng] if draws else []))

    def _observe(self, state: Value) -> float:
        """Write the inputs. Returns the number of the fault that stands for NaN among them."""
        code, dynamics = self.code, self._dynamics
        seen = self._call(dynamics.observe, state, draws=dynamics.observe_draws)
        inputs = list(self._numbers_in(seen))
        if len(inputs) != dynamics.inputs:
            raise Unsupported(
                f"observe() returns {len(inputs)} numbers, and the problem's input_scale has "
                f"{dynamics.inputs}"
            )
        total: Value = 0.0
        for row, value in enumerate(inputs):
            store(code, float, code.row(row, "%network"), value)
            if numbers.kind_of(value) is float:
                total = total + value
        number = float(len(code.faults))
        numbers.fail_if(code, total - total != 0.0, "an input is NaN or infinite")
        return number if len(code.faults) > number else -1.0

    def _numbers_in(self, value: Value) -> Iterator[Value]:
        value = self._run.content(value)
        if isinstance(value, tuple | list | Grid | np.ndarray):
            for item in self._run.items(value):
                yield from self._numbers_in(item)
        elif numbers.is_number(value):
            yield value
        else:
            raise Unsupported("observe() must return numbers, in a tuple, a list or an array")

    def _step(self, state: Value, not_finite: float) -> None:
        code, run, dynamics = self.code, self._run, self._dynamics
        returned = run.content(
            self._call(dynamics.step, state, self._action(), draws=dynamics.step_draws)
        )
        if not isinstance(returned, tuple | list) or len(returned) != 3:
            raise Unsupported("step() must return three values: the state, the reward, and done")
        reward, done = run.content(returned[1]), run.content(returned[2])
        if not (numbers.is_number(reward) and numbers.is_number(done)):
            raise Unsupported("step() must return the state, then a number, then True or False")
        self._write_state(list(self._paired(self._layout.model, returned[0])))

        # An observation that isn't finite is no error. It makes the episode's return NaN.
        fault = load(code, float, FAULT)
        invalid = fault == not_finite
        store(code, float, code.row(dynamics.width + REWARD), select(invalid, math.nan, reward))
        store(code, float, code.row(dynamics.width + FAULT_ROW), select(invalid, NO_FAULT, fault))
        ended = numbers.mask_bits(code, (fault != NO_FAULT) | truth(run, done))
        code.do(f"ret i64 {code.fresh(f'zext i{LANES} {ended} to i64')}")

    def _action(self) -> Value:
        code, actions = self.code, self._dynamics.actions
        _, count = self._dynamics.sizes
        outputs = tuple(load(code, float, code.row(row, "%network")) for row in range(count))
        decisions = self._run.owned([0.0] * len(actions))
        with code.changed(checks=False):
            self._run.call(decode, *action_codes(actions), range(count), outputs, decisions)
        decided = tuple(self._run.content(decisions))
        return decided if len(decided) > 1 else decided[0]

    def _paired(self, model: State, value: Value) -> Iterator[Value]:
        """The value's parts, in the order of the model's."""
        run = self._run
        content = run.content(value)
        if isinstance(model, dict) and isinstance(content, dict) and content.keys() == model.keys():
            if list(content) != list(model):
                self.code.reordered_keys.add(frozenset(model))
            for key in model:
                yield from self._paired(model[key], content[key])
        elif isinstance(model, tuple | list) and isinstance(content, tuple | list | Grid):
            items = run.items(content)
            if len(items) != len(model):
                raise Unsupported(
                    f"step() returns a state of {len(items)} values where start() has {len(model)}"
                )
            for pair in zip(model, items, strict=True):
                yield from self._paired(*pair)
        elif isinstance(model, dict | tuple | list) or np.shape(model) != shape_of(run, content):
            raise Unsupported("step() must return a state of the form that start() gives")
        else:
            yield content

    def _write_state(self, parts: list[Value]) -> None:
        code, layout = self.code, self._layout
        copies = []
        for place, (value, shape, row) in enumerate(
            zip(parts, layout.shapes, layout.offsets, strict=True)
        ):
            kind = max(layout.kinds[place], kind_of_cells(self._run, value), key=KINDS.index)
            layout.kinds[place] = kind
            if not shape:
                store(code, stored_kind(kind), code.row(row), value)
            elif not (isinstance(value, Grid) and value.is_at(row)):
                # By way of a copy, as two arrays may have changed places.
                copies.append((Grid.at(code, kind, shape, row), Grid.reserved(code, kind, shape)))
                assign(self._run, copies[-1][1], value)
        for target, copy in copies:
            assign(self._run, target, copy)


def described(fault: Fault) -> str:
    """The fault's message, with the user's line."""
    file, line = fault.place
    source = linecache.getline(file, line).strip()
    return f"{fault.message} (at {file}, line {line}{': ' + source if source else ''})"
