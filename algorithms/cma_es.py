"""CMA-ES by the `cmaes` library. It uses BLAS, so a digest holds on one machine only.

The library's optimiser is built again in each generation, from the numbers in the memory.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from evodb.algorithms.parts import strategy, whole_network
from evodb.algorithms.parts.layered import is_like_poles, usual_network
from evodb.algorithms.parts.patience import forget_progress, note_progress
from evodb.algorithms.parts.whole_network import WholeNetwork
from evodb.core.algorithm import Generation, rescore
from evodb.core.arrays import Array, Floats
from evodb.core.dense import Dense
from evodb.core.population import Population, Selection
from evodb.core.problem import Problem
from evodb.core.scored import Scored
from evodb.core.settings import check_weights
from evodb.errors import BadInput

_MOST_WEIGHTS_FOR_FULL = 100
# What the library adapts, beside the covariance `_C`. The public ways to get it back are a pickle,
# which can run code, and telling every generation again (`benchmarks.public_interfaces`).
_STATE = ("_mean", "_sigma", "_p_sigma", "_pc", "_g")
_DEGENERATE = "degenerate"  # the key in the memory that asks for a restart


class CmaEs(WholeNetwork, frozen=True, kw_only=True):
    """The covariance matrix adaptation evolution strategy. It needs the extra `cma`."""

    portable: ClassVar[bool] = False  # eigenvectors of a young covariance matrix depend on the BLAS

    hidden: strategy.HiddenLayers = 3
    weight_range: Annotated[
        Annotated[float, Meta(gt=0, le=1e6)] | None,
        Meta(description="The first mean is drawn within ± this. Unset: its outputs are zero."),
    ] = 0.88
    population: whole_network.OptionalPopulationSize = 9
    sigma: Annotated[
        Annotated[float, Meta(ge=1e-6, le=1e6)] | None,
        Meta(description="The first step size. Unset: by the network's shape."),
    ] = 1.1
    covariance: Annotated[
        Literal["auto", "full", "diagonal"],
        Meta(description=f"auto is full up to {_MOST_WEIGHTS_FOR_FULL} weights."),
    ] = "auto"

    def step(self, generation: Generation) -> Selection:
        """Try `population` samples of the distribution, and adapt it to their ranking."""
        memory = generation.population.memory
        # BLAS rounds differently on several threads, and is slower there at these sizes.
        with _thread_pools().limit(limits=1, user_api="blas"):
            optimiser = self._optimiser(generation, memory)
            # The stop rule is asked here, where it shares an eigendecomposition with the sampling.
            degenerate = bool(memory) and optimiser.should_stop()
            if degenerate and not generation.logs_restarts:
                # The digest of a run of format 0001 rests on a new distribution at this point.
                memory, degenerate = {}, False
                optimiser = self._optimiser(generation, memory)

            generation.log(sigma=optimiser._sigma)
            weights = np.array([optimiser.ask() for _ in range(optimiser.population_size)])
            if memory:
                # Own choice: the last generation's best stands as parent for the distribution.
                networks = Scored.born(generation, weights, "sample", np.zeros(len(weights), int))
            else:
                networks = Scored.born(generation, weights)
            if degenerate:
                return networks.keep_best(1, {_DEGENERATE: True})
            optimiser.tell(list(zip(weights, -networks.fitness, strict=True)))  # it minimises
        return note_progress(networks.keep_best(1, _state_of(optimiser)), generation.population)

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task. One that hides state has its own tuned values."""
        values = usual_network(problem, 3, with_memory=1)
        if problem.needs_memory:
            values |= {"weight_range": 0.3, "population": 14, "sigma": 1.1}
            if is_like_poles(problem):  # with more, some runs creep along a ridge for long
                values["bias_scale"] = 0.01
        if not is_like_poles(problem):
            values |= dict.fromkeys(["weight_range", "population", "sigma"])
        return values

    def is_stuck(self, population: Population, generation: int, problem: Problem) -> bool:
        """Start afresh by the library's stop rule, or when `patience` runs out (own choice)."""
        return _DEGENERATE in population.memory or super().is_stuck(population, generation, problem)

    def on_task_change(self, generation: Generation) -> Population:
        """Try the survivor again, and forget the record. The distribution holds no fitness."""
        return forget_progress(rescore(generation, self.encoding(generation.problem)))

    def check(self, problem: Problem, budget: int) -> None:
        """Refuse a run without the library, and a generation that would need gigabytes."""
        if not (find_spec("cmaes") and find_spec("threadpoolctl")):
            raise BadInput('cma-es needs an extra: pip install ".[cma]" in evodb\'s folder.')
        size = self.network_size(problem)
        check_weights(self._population(problem) * (size * size if self._is_full(size) else size))

    def prepare(self) -> None:
        """Import the library, which takes about a second with the scipy that it brings."""
        _thread_pools()
        import_module("cmaes")

    def _population(self, problem: Problem) -> int:
        return self.population or self.usual_population(problem)

    def _first_mean(self, generation: Generation) -> Floats:
        """Within ±`weight_range`, or else the task's start, or a network with outputs of zero."""
        if self.weight_range:
            return self.random_weights(generation, 1).ravel()
        encoding, size = self.encoding(generation.problem), self.network_size(generation.problem)
        if not isinstance(encoding, Dense):
            return strategy.first_weights(generation.rng, encoding, size)
        units = self.random_weights(generation, 1).reshape(encoding.hidden or 0, -1)
        units[:, -encoding.outputs :] = 0.0
        return units.ravel()

    def _is_full(self, size: int) -> bool:
        if self.covariance == "auto":
            return size <= _MOST_WEIGHTS_FOR_FULL
        return self.covariance == "full"

    def _optimiser(self, generation: Generation, memory: Mapping[str, Array]) -> Any:
        """The library's optimiser in the state that `memory` holds, or a new one if it is empty."""
        from cmaes import CMA, SepCMA

        problem = generation.problem
        size = self.network_size(problem)
        full = self._is_full(size)
        mean = self._first_mean(generation)
        seed = int(generation.rng.integers(2**32))
        kind = CMA if full else SepCMA
        sigma = self.sigma or self.usual_step(problem)
        optimiser = kind(mean, sigma, seed=seed, population_size=self._population(problem))
        # The history of fitness isn't kept, and NaN turns off the rule for stopping that reads it.
        optimiser._funhist_values[:] = np.nan
        if memory:
            for name in _STATE:
                setattr(optimiser, name, memory[name][()])
            optimiser._C = _covariance(memory["_C"], size, full=full)
        return optimiser


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _state_of(optimiser: Any) -> dict[str, Array]:
    """The distribution as numbers. Of a full covariance matrix, the upper triangle is enough."""
    state = {name: getattr(optimiser, name) for name in _STATE}
    covariance = optimiser._C
    if covariance.ndim == 2:
        covariance = covariance[np.triu_indices(len(covariance))]
    return {**state, "_C": covariance}


def _covariance(packed: Array, size: int, *, full: bool) -> Array:
    """A matrix or its diagonal, from an upper triangle or a diagonal: a fork may leave either."""
    if len(packed) == size:
        return np.diag(packed) if full else packed
    matrix = np.empty((size, size))
    rows, columns = np.triu_indices(size)
    matrix[rows, columns] = matrix[columns, rows] = packed
    return matrix if full else matrix.diagonal().copy()


ALGORITHM = CmaEs
