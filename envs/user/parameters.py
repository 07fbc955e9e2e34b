"""A user's function of a parameter vector as a task."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from evodb.core.conditions import Conditions
from evodb.core.networks import Networks, Vectors
from evodb.core.problem import Problem
from evodb.core.task import Results
from evodb.core.text import shown
from evodb.envs.user.adapter import mean_returns, signature_of
from evodb.envs.user.function import FunctionTask, outcome_in
from evodb.envs.user.generators import gathered
from evodb.errors import BadInput

MAX_PARAMETERS = 500_000
_NETWORK_SETTINGS = ("inputs", "outputs", "input_scale", "normalise_inputs", "needs_memory")


class ParameterTask(FunctionTask, frozen=True, kw_only=True):
    """Fitness is what the function returns: a number, or a list to average.

    The function gets a vector if `parameters` is set, and otherwise a network. An attribute of the
    function that has the name of a setting is that setting's default.
    """

    parameters: Annotated[
        Annotated[int, Meta(ge=0, le=MAX_PARAMETERS)]
        | Annotated[tuple[float, ...], Meta(min_length=1, max_length=MAX_PARAMETERS)],
        Meta(description="The vector to start from, or a length to start from zeros."),
    ] = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not np.isfinite(self.parameters).all():
            raise ValueError("parameters must be finite numbers")

    def problem(self) -> Problem:
        """The start of the search. It is noisy if that is set, or if the function takes `seed`."""
        if not self.parameters:
            if not (self.inputs or self.outputs):
                raise ValueError(
                    "a fitness function needs the size of its networks or of its vector. Set "
                    "task.inputs and task.outputs, or task.parameters, or give the function "
                    "attributes of those names"
                )
            return super().problem()
        for name in _NETWORK_SETTINGS:
            if getattr(self, name):
                raise ValueError(f"task.{name} is for networks, and the function takes parameters")
        signature_of(type(self).source).bind(None, **self._arguments(0))
        start = self.parameters
        return Problem(
            parameters=(0.0,) * start if isinstance(start, int) else start,
            horizon=1,
            noisy=self.noisy or self._takes_seed,
        )

    def detect_settings(self) -> Mapping[str, Any]:
        """`noisy`, if the function is random without saying so."""
        detected = dict(super().detect_settings())
        if self.parameters:
            detected.pop("normalise_inputs", None)
        return detected

    def evaluate_under(
        self, networks: Networks, seed: int, conditions: Conditions
    ) -> Iterator[Results]:
        """Call the function on each vector, with that one's draw. A trial is one step."""
        if not self.parameters:
            return super().evaluate_under(networks, seed, conditions)
        trials = (
            self._trial(networks.part(row, row + 1), own_seed)
            for row, own_seed in enumerate(conditions.seeds(networks.size, seed))
        )
        return chain.from_iterable(gathered(trials))

    def _trial(self, circuit: Networks, seed: int, *, observed: bool = False) -> Results:
        if not isinstance(circuit, Vectors):
            return super()._trial(circuit, seed, observed=observed)
        # The function gets a copy, which it may change or keep.
        returns, metrics = outcome_in(self._call(circuit.values[0].copy(), seed))
        fitness = mean_returns(returns)
        return Results(
            fitness, returns, np.ones(1, np.int64), fitness >= self._threshold, metrics=metrics
        )


def declared_parameters(value: object, name: str) -> int | tuple[float, ...]:
    """The attribute `parameters` of the function called `name`, as the value of the setting."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:  # such as a tensor with a gradient
        raise BadInput(f"{name}.parameters can't be read as an array: {error}") from error
    is_count = array.ndim == 0 and array.dtype.kind in "iu"
    if not is_count and (array.ndim != 1 or array.dtype.kind not in "iuf"):
        given = f"an array of shape {array.shape}" if array.ndim > 1 else shown(value)
        raise BadInput(f"{name}.parameters must be a count or a flat vector, not {given}.")
    count = int(array) if is_count else len(array)
    if not 1 <= count <= MAX_PARAMETERS:
        raise BadInput(f"{name} must have 1 to {MAX_PARAMETERS:,} parameters, not {count:,}.")
    return count if is_count else tuple(array.astype(np.float64).tolist())
