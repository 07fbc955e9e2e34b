"""What evodb puts around a `Simulation` before a run uses it."""

from functools import cache, cached_property, lru_cache
from typing import ClassVar, cast

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from evodb.compiled.dynamics import takes_rng
from evodb.core.contract import ContractError
from evodb.core.problem import Problem
from evodb.core.text import shown
from evodb.envs.simulation.checks import difference_from_python
from evodb.envs.simulation.simulator import Simulator
from evodb.envs.simulation.task import Simulation
from evodb.envs.user.probes import SEED

_LONGEST_HORIZON = 1_000_000_000
_CHECKED_EPISODES, _CHECKED_STEPS = 2, 15


class _Configured(Simulation, frozen=True, kw_only=True):
    """The wrapper of any simulation. It comes before the simulation's class among the bases."""

    _source: ClassVar[type[Simulation]]

    def problem(self) -> Problem:
        """The simulation's problem, made noisy if it draws numbers, and with `normalise_inputs`."""
        return self._whole_problem

    @cached_property
    def _whole_problem(self) -> Problem:
        problem = self._as_written.problem()
        _require_form(self, problem)
        problem = problem.plain()
        problem.check()
        rng = np.random.default_rng(SEED)
        untouched = rng.bit_generator.state
        self._as_written.start(rng)
        draws = takes_rng(self.step, 2) or takes_rng(self.observe, 1)
        if draws or rng.bit_generator.state != untouched:
            problem = replace(problem, noisy=True)
        if self.normalise_inputs:
            every = tuple(range(problem.inputs))
            problem = replace(problem, input_scale=(1.0,) * problem.inputs, normalised=every)
        return problem

    @cached_property
    def _as_written(self) -> Simulation:
        """The same settings in the source's class, whose methods may read their own `problem`."""
        written = self._source(**asdict(self))
        declared = written.problem()
        vars(written)["problem"] = lambda: declared  # compiled code can't make a `Problem`
        return written

    @cached_property
    def _simulator(self) -> Simulator:
        return _simulator_of(self)


def _simulator_of(simulation: _Configured) -> Simulator:
    written = simulation._as_written
    return Simulator(simulation.problem(), written.start, written.observe, written.step)


_shared_simulator = lru_cache(maxsize=16)(_simulator_of)


class _BuiltIn(_Configured, frozen=True, kw_only=True):
    """The same for one of evodb's. Its code never changes, so it is compiled only once."""

    @cached_property
    def _simulator(self) -> Simulator:
        return _shared_simulator(self)


class _Checked(_Configured, frozen=True, kw_only=True):
    """The same for a user's simulation."""

    def verify(self) -> str | None:
        """Compile it. Refuse it unless its starts repeat, and it acts as in plain Python."""
        first, second = (self._simulator.starts([SEED], _CHECKED_EPISODES) for _ in range(2))
        if first.tobytes() != second.tobytes():
            raise ContractError(
                "start() gave two states for one seed. Draw all its random numbers from its `rng`"
            )
        difference = difference_from_python(self, _CHECKED_EPISODES, _CHECKED_STEPS)
        if difference:
            raise ContractError(
                f"{difference}. Use evodb.maths in place of math and numpy, let nothing "
                "outside the state change, and keep no list, array or slice of an array in two "
                "parts of the state. Use == in place of `is`"
            )
        if self._simulator.dynamics.is_outdated():
            raise ContractError(
                "observe() or step() reads a global or a table that changes, as when start() "
                "sets it. Keep all that differs between episodes in the state"
            )
        return super().verify()


@cache
def configured(source: type[Simulation], *, built_in: bool) -> type[Simulation]:
    """The class that runs use for this one."""
    bases = (_BuiltIn if built_in else _Checked, source)
    members = {"__doc__": source.__doc__ or Simulation.__doc__, "_source": source}
    # The source's own defaults must win over those that the first base inherits.
    fields = [
        (each.name, each.type, msgspec.field(default=each.default))
        for each in msgspec.structs.fields(source)
        if each.name in Simulation.__struct_fields__
    ]
    made = msgspec.defstruct(
        source.__name__, fields, bases=bases, namespace=members, frozen=True, kw_only=True
    )
    return cast(type[Simulation], made)


def _require_form(simulation: Simulation, problem: object) -> None:
    if not isinstance(problem, Problem):
        raise ContractError(f"problem() must return an evodb.Problem, not {shown(problem)}")
    if problem.parameters or problem.observation_space:
        raise ContractError("a Simulation's Problem can't have parameters or an observation_space")
    horizon = problem.horizon
    if not (isinstance(horizon, int | np.integer) and 1 <= horizon <= _LONGEST_HORIZON):
        raise ContractError(
            f"the horizon must be a whole number from 1 to {_LONGEST_HORIZON:,}, "
            f"not {shown(horizon)}"
        )
    for name in ("observe", "step"):
        if getattr(type(simulation), name) is getattr(Simulation, name):
            raise ContractError(f"{type(simulation).__name__} must define {name}()")
