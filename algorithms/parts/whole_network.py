"""What the methods share that treat a whole network, or a task's parameters, as one vector."""

import math
from typing import Annotated, ClassVar, TypeAlias

from msgspec import Meta

from evodb.algorithms.parts import layered, strategy
from evodb.algorithms.parts.patience import out_of_patience
from evodb.algorithms.parts.variation import uniform_weights
from evodb.core.algorithm import Algorithm, Generation
from evodb.core.arrays import Floats
from evodb.core.dense import Dense
from evodb.core.mlp import Mlp, MlpActivation
from evodb.core.population import Population
from evodb.core.problem import Problem
from evodb.core.settings import MAX_POPULATION
from evodb.core.vector import Vector

OptionalWeightRange: TypeAlias = Annotated[
    Annotated[float, Meta(gt=0, le=1e6)] | None,
    Meta(description="First weights are drawn within ± this. Unset: by the network's shape."),
]
OptionalPopulationSize: TypeAlias = Annotated[
    Annotated[int, Meta(ge=4, le=MAX_POPULATION)] | None,
    Meta(description="Networks in the population. Unset: by the number of weights."),
]
OptionalMutationRate: TypeAlias = Annotated[
    Annotated[float, Meta(ge=0, le=1)] | None,
    Meta(description="Probability that a child's gene mutates. Unset: by the number of weights."),
]
OptionalMutationScale: TypeAlias = Annotated[
    Annotated[float, Meta(ge=0, le=1e6)] | None,
    Meta(description="Scale of the noise on a weight. Unset: by the network's shape."),
]
GENETIC_SIZES = ("weight_range", "population", "mutation_rate", "mutation_scale")
"""The settings of a genetic algorithm that follow the network if they are unset."""


class WholeNetwork(Algorithm, frozen=True, kw_only=True):
    """The settings of a network with any number of hidden layers, and the sizes that follow."""

    takes_parameters: ClassVar[bool] = True

    hidden: strategy.HiddenLayers = 2
    activation: Annotated[MlpActivation, Meta(description="Of the hidden units.")] = "tanh"
    bias: layered.Bias = True
    bias_scale: layered.BiasScale = 1.0
    recurrent: layered.Recurrent = False
    scale_inputs: layered.ScaleInputs = True
    weight_range: OptionalWeightRange = 1.0
    patience: layered.Patience = 3.0

    def __post_init__(self) -> None:
        strategy.check_feedback(self.hidden, self.recurrent)

    def is_stuck(self, population: Population, generation: int, problem: Problem) -> bool:
        """Own choice: start afresh when `patience` runs out."""
        return out_of_patience(self, population, problem)

    def encoding(self, problem: Problem) -> Dense | Mlp | Vector:
        """`Dense` for a number of tanh or logistic units, and `Mlp` for any other network."""
        if problem.parameters:
            return strategy.vector_encoding(problem, self.hidden)
        if isinstance(self.hidden, int) and self.hidden and self.activation in ("tanh", "logistic"):
            return Dense.fitting(
                problem,
                self.hidden,
                bias=self.bias_scale if self.bias else 0.0,
                recurrent=self.recurrent,
                activation=self.activation,
                scaled=self.scale_inputs,
            )
        return Mlp(
            input_scale=problem.input_scale if self.scale_inputs else (1.0,) * problem.inputs,
            actions=problem.actions,
            hidden=strategy.layers_of(self.hidden),
            activation=self.activation,
            bias=problem.bias * self.bias_scale if self.bias else 0.0,
            recurrent=self.recurrent,
        )

    def network_size(self, problem: Problem) -> int:
        """The weights of the whole network."""
        encoding = self.encoding(problem)
        if isinstance(encoding, Dense):
            hidden = encoding.hidden or 0
            return hidden * encoding.columns(hidden)
        return encoding.size

    def usual_step(self, problem: Problem) -> float:
        """A deviation on every weight that changes the behaviour markedly, but not wholly."""
        encoding = self.encoding(problem)
        if isinstance(encoding, Vector):
            return strategy.first_step(problem)
        if isinstance(encoding, Dense):
            return 1 / math.sqrt(encoding.columns(encoding.hidden or 0) - encoding.outputs)
        return 0.5  # an `Mlp` divides by the square root of the fan-in itself

    def usual_population(self, problem: Problem) -> int:
        """Hansen's 4 + 3 ln n for n weights."""
        return 4 + int(3 * math.log(self.network_size(problem)))

    def random_weights(self, generation: Generation, count: int) -> Floats:
        """Networks within ±`weight_range` of zero, or of the task's start, as (count, weights)."""
        problem = generation.problem
        limit = self.weight_range or 3 * self.usual_step(problem)
        weights = uniform_weights(generation.rng, count, self.network_size(problem), limit)
        if not problem.parameters:
            return weights
        if generation.number == 0:
            weights[0] = 0.0  # the start itself, so that the champion is no worse
        weights += problem.parameters
        return weights


def usual_mutation(
    settings: WholeNetwork, problem: Problem, rate: float | None, scale: float | None
) -> tuple[float, float]:
    """The rate and the scale, filled in if unset. Few of many weights get Cauchy's heavy tails."""
    if rate is None:
        rate = min(2 / math.sqrt(settings.network_size(problem)), 0.5)
    if scale is None:
        scale = settings.usual_step(problem) / 2
    return rate, scale
