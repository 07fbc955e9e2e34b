"""What the methods that learn within an episode share: settings, and a generation's record.

A generation is one episode. The network after it is a child of the one before.
"""

from dataclasses import replace
from typing import Annotated, TypeAlias

import numpy as np
from msgspec import Meta

from evodb.algorithms.parts.perceptron import Wiring
from evodb.algorithms.parts.variation import uniform_weights
from evodb.compiled.jit import inline
from evodb.core.algorithm import Algorithm, Generation
from evodb.core.arrays import Floats
from evodb.core.genomes import Genomes
from evodb.core.graph import Graph
from evodb.core.learning import Learned
from evodb.core.population import Population, Selection
from evodb.core.problem import Problem
from evodb.core.settings import MAX_HIDDEN

BIAS = 0.5  # the constant input, as in Anderson 1989
FAILURE = -1.0  # the only reinforcement
_RECORD = "longest_episode"

Hidden: TypeAlias = Annotated[
    int, Meta(ge=0, le=MAX_HIDDEN, description="Hidden units of a network, beside direct links.")
]
Discount: TypeAlias = Annotated[
    float, Meta(ge=0, le=1, description="What a failure counts for each step that it lies ahead.")
]
InputGain: TypeAlias = Annotated[
    float, Meta(ge=1e-3, le=1e3, description="What an input is at the end of its usual range.")
]
FirstWeights: TypeAlias = Annotated[
    float, Meta(ge=0, le=1e3, description="First weights are uniform within ± this.")
]
TestFrom: TypeAlias = Annotated[
    Annotated[int, Meta(ge=0)] | None,
    Meta(description="Try the network frozen after an episode this long. Unset: only a record."),
]


class OnlineLearner(Algorithm, frozen=True, kw_only=True):
    """The settings of a learner. Each method gives them its own defaults."""

    hidden: Hidden = 5
    input_gain: InputGain = 0.5
    weight_range: FirstWeights = 0.1
    discount: Discount = 0.9
    test_from: TestFrom = None
    episode_steps: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Meta(description="An episode of learning is cut here. Unset: at the task's horizon."),
    ] = 5_000

    def encoding(self, problem: Problem) -> Graph:
        """Logistic nodes on scaled inputs."""
        scale = tuple(each / self.input_gain for each in problem.input_scale)
        return Graph(input_scale=scale, actions=problem.actions, bias=BIAS, activation="logistic")

    def fixed_settings(self) -> tuple[str, ...]:
        """The genes are read by their position."""
        return ("hidden",)

    def on_task_change(self, generation: Generation) -> Population:
        """Keep the network, and forget the longest episode."""
        return replace(generation.population, memory={})

    def random_weights(self, rng: np.random.Generator, wiring: Wiring) -> Floats:
        """A perceptron's first weights, as (wiring.size)."""
        weights: Floats = uniform_weights(rng, 1, wiring.size, self.weight_range)[0]
        return weights

    def horizon(self, problem: Problem) -> int:
        """The step at which an episode of learning is cut."""
        return min(self.episode_steps or problem.horizon, problem.horizon)


def record_first(generation: Generation, genome: Genomes) -> Selection:
    """Record a first network and try it frozen, so that a run always has a true champion."""
    born = generation.bear(genome, "random")
    blueprint = generation.form([born.ids], "random")
    fitness = generation.evaluate(blueprint)
    return Selection(born.ids, fitness, [True], blueprints=blueprint, blueprint_fitness=fitness)


def record_learned(generation: Generation, learned: Learned, test_from: int | None) -> Selection:
    """Record the network after the episode as the one survivor, and perhaps try it frozen.

    Own choice: it is tried if the episode lasted `test_from` steps, or as long as any before it.
    """
    parent = generation.population
    born = generation.bear(learned.genome, "learning", parent.genotypes.ids)
    blueprint = generation.form([born.ids], "learning", parent.blueprints.ids)
    record = max(int(parent.memory.get(_RECORD, 0)), learned.lasted)
    is_due = learned.lasted == record or (test_from is not None and learned.lasted >= test_from)
    fitness = generation.evaluate(blueprint)[0] if is_due else -np.inf
    return Selection(
        [parent.genotypes.ids[0], born.ids[0]],
        [learned.lasted, fitness],
        survived=[False, True],
        blueprints=blueprint,
        blueprint_fitness=[fitness],
        memory={_RECORD: record},
    )


@inline
def scale_inputs(observation: Floats, scale: Floats, features: Floats) -> None:
    """Fill `features` (inputs + 1) with the inputs over their `scale`, and then the bias."""
    for place in range(len(scale)):
        features[place] = observation[place] / scale[place]
    features[len(scale)] = BIAS
