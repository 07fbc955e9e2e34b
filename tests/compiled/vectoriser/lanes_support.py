"""Running a function of (x, y, n) in all 16 lanes, beside plain Python."""

import ctypes

import numpy as np

from evodb.compiled.dynamics import Dynamics
from evodb.compiled.dynamics_code import FAULT_ROW
from evodb.compiled.lanes import LANES, NO_FAULT, lane_rows
from evodb.core.problem import Button

_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)


class InLanes:
    """`function` takes two floats and an int, and returns a tuple of `results` numbers."""

    def __init__(self, function, results):
        def observe(state):
            return (0.0,)

        def step(state, action):
            return (state[0], function(*state[0])), 0.0, False

        self._blank = (0.0,) * results
        self._dynamics = Dynamics(observe, step, [((0.0, 0.0, 0), self._blank)], 1, (Button(),))

    def __call__(self, cases):
        """For each case, its results or its fault."""
        return [
            each for n in range(0, len(cases), LANES) for each in self._run(cases[n : n + LANES])
        ]

    def _run(self, cases):
        dynamics = self._dynamics
        rows, network = lane_rows(dynamics.rows), lane_rows(1)
        rows[: dynamics.width, : len(cases)] = dynamics.starts([(c, self._blank) for c in cases]).T
        for address in dynamics.addresses:
            _FUNCTION(address)(rows.ctypes.data, network.ctypes.data, 2 ** len(cases) - 1)
        for lane in rows.T[: len(cases)]:
            fault = lane[dynamics.width + FAULT_ROW]
            yield dynamics.layout.unpack(lane)[1] if fault == NO_FAULT else dynamics.fault(fault)


def random_cases(count, seed=0):
    """Floats within ±4, a third of them whole, and integers within ±9."""
    rng = np.random.default_rng(seed)
    floats = rng.uniform(-4, 4, (count, 2))
    floats = np.where(rng.random((count, 2)) < 1 / 3, floats.round(), floats)
    return [
        (*pair, n)
        for pair, n in zip(floats.tolist(), rng.integers(-9, 10, count).tolist(), strict=True)
    ]
