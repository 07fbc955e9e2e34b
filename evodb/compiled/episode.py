"""One episode of compiled `Dynamics`, stepped from Python. It gives the bits of the engine."""

import ctypes

from evodb.compiled.dynamics import Dynamics
from evodb.compiled.dynamics_code import FAULT_ROW, REWARD
from evodb.compiled.lanes import NO_FAULT, lane_rows
from evodb.compiled.states import State
from evodb.core.arrays import Floats

_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)


class Episode:
    """Call `observe` and `step` in turn. It uses the first lane."""

    def __init__(self, dynamics: Dynamics, start: Floats) -> None:
        """`start` is a row (width) from `Dynamics.starts`."""
        self._dynamics = dynamics
        self._observe, self._step = map(_FUNCTION, dynamics.addresses)
        self._rows, self._network = (
            lane_rows(dynamics.rows),
            lane_rows(max(dynamics.sizes)),
        )
        self._arguments = self._rows.ctypes.data, self._network.ctypes.data, 1
        self._rows[: dynamics.width, 0] = start

    @property
    def row(self) -> Floats:
        """A copy of all that the episode keeps, as (width)."""
        return self._rows[: self._dynamics.width, 0].copy()

    @property
    def state(self) -> State:
        """A copy of the state, in the form that the simulator gave it."""
        return self._dynamics.layout.unpack(self._rows[:, 0])

    def observe(self) -> Floats:
        """The inputs (inputs). A fault in them shows at the `step` that follows."""
        self._observe(*self._arguments)
        return self._network[: self._dynamics.inputs, 0].copy()

    def step(self, outputs: Floats) -> tuple[float, bool]:
        """Act on a network's outputs (outputs). Returns the reward, and whether it is done."""
        self._network[: len(outputs), 0] = outputs
        done = self._step(*self._arguments) & 1
        fault = self._rows.item(self._dynamics.width + FAULT_ROW, 0)
        if fault != NO_FAULT:
            raise self._dynamics.fault(fault)
        return self._rows.item(self._dynamics.width + REWARD, 0), bool(done)
