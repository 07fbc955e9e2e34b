"""Random weight guessing."""

from collections.abc import Mapping
from typing import Any

from evodb.algorithms.parts import layered, strategy, whole_network
from evodb.algorithms.parts.layered import is_like_poles, usual_network
from evodb.algorithms.parts.whole_network import WholeNetwork
from evodb.core.algorithm import Generation
from evodb.core.population import Selection
from evodb.core.problem import Problem
from evodb.core.scored import Scored
from evodb.core.settings import check_weights


class Random(WholeNetwork, frozen=True, kw_only=True):
    """Guesses all weights afresh for each trial. If this does well, the task is too easy."""

    hidden: strategy.HiddenLayers = 3
    weight_range: whole_network.OptionalWeightRange = 4.7
    population: layered.PopulationSize = 200

    def step(self, generation: Generation) -> Selection:
        """Try `population` random networks, and keep none."""
        weights = self.random_weights(generation, self.population)
        return Scored.born(generation, weights).keep_best(0)

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task. One that hides state has its own tuned values."""
        values = usual_network(problem, 3, with_memory=1)
        if problem.needs_memory:
            values["weight_range"] = 4.3
        if not is_like_poles(problem):
            values["weight_range"] = None
        return values

    def check(self, problem: Problem, budget: int) -> None:
        """Refuse a generation that would need gigabytes."""
        check_weights(self.population * self.network_size(problem))


ALGORITHM = Random
