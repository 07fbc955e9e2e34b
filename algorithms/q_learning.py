"""Watkins's one-step Q-learning, with a network or a table for the values of the actions."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from evodb.algorithms.parts import online
from evodb.algorithms.parts.boxes import Edges, box_genes, box_nodes, box_of, edge_matrix
from evodb.algorithms.parts.online import FAILURE, OnlineLearner, scale_inputs
from evodb.algorithms.parts.perceptron import (
    Perceptron,
    Wiring,
    activate,
    adjust,
    genome_of,
    weighted_sum,
    with_weights,
)
from evodb.compiled.episode import choose_in, observe_in
from evodb.compiled.jit import inline, kernel
from evodb.core.algorithm import Generation
from evodb.core.arrays import Floats, Ints
from evodb.core.genomes import Genomes
from evodb.core.graph import FIRST_HIDDEN, FIRST_OUTPUT, Graph
from evodb.core.learning import Learned, OpenEpisode
from evodb.core.population import Selection
from evodb.core.problem import Problem
from evodb.errors import BadInput

_MOST_BOXES = 2_000
_DEGREE = math.pi / 180
_PAPER = {
    # The 162 boxes of Barto, Sutton and Anderson 1983.
    "boxes": (
        (-0.8, 0.8),
        (-0.5, 0.5),
        (-6 * _DEGREE, -_DEGREE, 0.0, _DEGREE, 6 * _DEGREE),
        (-50 * _DEGREE, 50 * _DEGREE),
    ),
    "hidden": 0,
    # Own choices. Values that start at 0 are above any true one, so it explores by itself.
    "weight_range": 0.0,
    "discount": 0.95,
    "rate": 0.2,
    "exploration": 0.0,
    "test_from": None,
    "episode_steps": None,
}


class QLearning(OnlineLearner, frozen=True, kw_only=True):
    """Learns the value of each action within each episode, and takes the best."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": _PAPER}

    hidden: online.Hidden = 14
    input_gain: online.InputGain = 3.1
    weight_range: online.FirstWeights = 0.31
    discount: online.Discount = 0.95
    test_from: online.TestFrom = 67
    rate: Annotated[
        float, Meta(ge=0, le=1e3, description="Learning rate of the outputs, or of the table.")
    ] = 0.016
    hidden_rate: Annotated[
        float, Meta(ge=0, le=1e3, description="Learning rate of the hidden units.")
    ] = 5.2
    exploration: Annotated[
        float, Meta(ge=0, le=1, description="Probability of a random action while it learns.")
    ] = 0.13
    boxes: Annotated[
        Edges | None,
        Meta(description="For each input, the rising edges of a table's boxes. Unset: a network."),
    ] = None

    def step(self, generation: Generation) -> Selection:
        """Learn for one episode, and keep the values as they are after it."""
        if generation.population.empty:
            wiring = self._wiring(generation.problem)
            values = wiring.genes(self.random_weights(generation.rng, wiring))
            fixed = [box_genes(self.boxes)] if self.boxes else []
            return online.record_first(generation, genome_of(values, *fixed))
        horizon = self.horizon(generation.problem)
        learned = generation.learn(generation.population.blueprints, horizon)
        return online.record_learned(generation, learned, self.test_from)

    def learn_in_episode(
        self,
        episode: OpenEpisode,
        problem: Problem,
        genome: Genomes,
        rng: np.random.Generator,
        horizon: int,
    ) -> Learned:
        """Play up to `horizon` steps, and return what became of the values in `genome`."""
        wiring = self._wiring(problem)
        weights, actions = genome.weights.copy(), np.empty(horizon, np.int8)
        coding = np.array(self.encoding(problem).input_scale), edge_matrix(self.boxes or ())
        rule = _Rule(*(float(getattr(self, name)) for name in _Rule._fields))
        network = wiring.read(weights[: wiring.size])
        steps, failed = _learn(episode, *coding, network, rule, rng, actions)
        return Learned(with_weights(genome, weights), actions[:steps], failed)

    def encoding(self, problem: Problem) -> Graph:
        """An output is the logistic of its action's value. A table reads the raw inputs."""
        graph = super().encoding(problem)
        return replace(graph, input_scale=(1.0,) * graph.inputs, bias=1.0) if self.boxes else graph

    def fixed_settings(self) -> tuple[str, ...]:
        """The genes are read by their position."""
        return ("hidden", "boxes")

    def check(self, problem: Problem, budget: int) -> None:
        """Refuse boxes that don't divide this task's states."""
        if not self.boxes:
            return
        rising = all(a < b for own in self.boxes for a, b in pairwise((-1e100, *own, 1e100)))
        if len(self.boxes) != problem.inputs or not rising:
            raise BadInput(
                f"algo.boxes needs a list of rising edges for each of the {problem.inputs} inputs."
            )
        if math.prod(len(own) + 1 for own in self.boxes) > _MOST_BOXES:
            raise BadInput(f"algo.boxes may make up to {_MOST_BOXES:,} boxes. Use fewer edges.")
        if self.hidden:
            raise BadInput(
                "A table has no hidden units. Set algo.hidden=0, or leave algo.boxes unset."
            )

    def _wiring(self, problem: Problem) -> Wiring:
        features = box_nodes(self.boxes) if self.boxes else range(problem.inputs + 1)
        hidden = range(FIRST_HIDDEN, FIRST_HIDDEN + self.hidden)
        return Wiring(features, hidden, range(FIRST_OUTPUT, FIRST_OUTPUT + problem.outputs))


class _Rule(NamedTuple):
    discount: float
    rate: float
    hidden_rate: float
    exploration: float


@kernel
def _learn(
    episode: OpenEpisode,
    scale: Floats,
    edges: Floats,
    network: Perceptron,
    rule: _Rule,
    rng: np.random.Generator,
    actions: Ints,
) -> tuple[int, bool]:
    """Train the network in place and fill `actions`. Returns the steps, and whether it failed."""
    options, width = network.outputs.shape
    features, before, after = np.empty(network.hidden.shape[1]), np.empty(width), np.empty(width)
    _sense(episode, scale, edges, features)
    for step in range(len(actions)):
        activate(network, features, before)
        action = _best(network, before)[0]
        if rng.random() < rule.exploration:
            action = int(rng.random() * options)
        actions[step] = action

        # Watkins's rule: move the action's value towards the best value of the next state.
        failed = choose_in(episode, action)
        target = FAILURE
        if not failed:
            _sense(episode, scale, edges, features)
            activate(network, features, after)
            target = rule.discount * _best(network, after)[1]
        error = target - weighted_sum(network.outputs[action], before)
        adjust(network, action, before, 0.0, rule.rate * error, rule.hidden_rate * error, False)
        if failed:
            return step + 1, True
    return len(actions), False


@inline
def _sense(episode: OpenEpisode, scale: Floats, edges: Floats, features: Floats) -> None:
    """Fill `features` with the scaled inputs, or in a table with 1 for the state's box."""
    observation = observe_in(episode)
    if len(edges):
        features[:] = 0.0
        features[box_of(edges, observation)] = 1.0
    else:
        scale_inputs(observation, scale, features)


@inline
def _best(network: Perceptron, units: Floats) -> tuple[int, float]:
    """The action with the largest value, the first of equals, and that value."""
    best, largest = 0, weighted_sum(network.outputs[0], units)
    for action in range(1, len(network.outputs)):
        value = weighted_sum(network.outputs[action], units)
        if value > largest:
            best, largest = action, value
    return best, largest


ALGORITHM = QLearning
