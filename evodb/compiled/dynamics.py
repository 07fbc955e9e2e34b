"""A simulator's `observe` and `step` as machine code for 16 episodes at once."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from evodb.compiled.dynamics_code import Writer, described
from evodb.compiled.jit import cache_folder
from evodb.compiled.lanes import LANES
from evodb.compiled.states import Layout, State
from evodb.compiled.vectoriser.code import narrowed
from evodb.compiled.vectoriser.machine import Machine, machine_for
from evodb.core.arrays import Floats
from evodb.core.contract import ContractError
from evodb.core.problem import Action

_NARROWEST = 4  # lanes


class SimulationFault(ContractError):
    """Compiled code met what would be an exception in Python. The message has the line."""


class Dynamics:
    """`observe(state)` gives `inputs` numbers, and `step(state, action)` gives state, reward, done.

    Either may take a further argument, its random numbers. `samples` are states that it starts in.

    layout: that of the state.
    sizes: a network's inputs and outputs.
    width: the numbers that an episode keeps: its state, and its place among the random numbers.
    rows: how many the code needs.
    addresses: those of the two functions.
    ticks: how many steps have lately fitted into one call of the engine. A step may be slow.
    """

    def __init__(
        self,
        observe: Callable[..., Any],
        step: Callable[..., Any],
        samples: Sequence[State],
        inputs: int,
        actions: Sequence[Action],
        *,
        checks: bool = True,
        narrows: bool = False,
    ) -> None:
        """Without `checks`, the code looks for no faults. It still stays inside its arrays.

        With `narrows`, a few episodes get quicker code with fewer lanes, at a further compilation.
        """
        self.observe, self.step, self.inputs, self.actions = observe, step, inputs, actions
        self.observe_draws, self.step_draws = takes_rng(observe, 1), takes_rng(step, 2)
        self.sizes = inputs, sum(action.outputs for action in actions)
        self.ticks = 4
        self.draws = self.observe_draws or self.step_draws
        with global_compiler_lock:  # which also keeps this off the run's clock
            self.layout = Layout(samples)
            self.width = self.layout.width + self.draws
            kinds = None
            while kinds != self.layout.kinds:  # a part that starts as 0 may go on as a float
                kinds, writer = list(self.layout.kinds), Writer(self, checks)
                text = writer.module()
        self.rows, self._faults = writer.code.rows, writer.code.faults
        self._text, self._checks, self._narrows = text, checks, narrows
        self._compiled: dict[int, tuple[Machine, tuple[int, int]]] = {}
        self.addresses = self.addresses_for(LANES)

    def addresses_for(self, episodes: int) -> tuple[int, int]:
        """Those of code with enough lanes to play so many episodes in all."""
        lanes = (
            -(-episodes // _NARROWEST) * _NARROWEST if self._narrows and episodes < LANES else LANES
        )
        if lanes not in self._compiled:
            with global_compiler_lock:
                machine = machine_for(narrowed(self._text, lanes), cache_folder())
                self._compiled[lanes] = (
                    machine,
                    (machine.address("observe"), machine.address("step")),
                )
        return self._compiled[lanes][1]

    def is_outdated(self) -> bool:
        """Whether a global, a table or a function that the code reads has changed since."""
        with global_compiler_lock:
            return Writer(self, self._checks).module() != self._text

    def starts(self, states: Sequence[State], positions: Sequence[int] = ()) -> Floats:
        """The rows (states, width) that episodes begin from. See `Draws` for `positions`."""
        rows = self.layout.pack(states)
        if not self.draws:
            return rows
        return np.column_stack([rows, np.array(positions, np.int64).view(np.float64)])

    def fault(self, number: float) -> SimulationFault:
        """The error for what a lane's fault row holds."""
        return SimulationFault(described(self._faults[int(number)]))


def takes_rng(function: Callable[..., Any], usual: int) -> bool:
    """Whether the function needs an argument beyond its `usual` ones, or has one named rng."""
    bare = getattr(function, "__func__", function)
    if not inspect.isfunction(bare):
        return False
    names = bare.__code__.co_varnames[inspect.ismethod(function) : bare.__code__.co_argcount]
    return len(names) - len(bare.__defaults__ or ()) > usual or names[usual:][:1] == ("rng",)
