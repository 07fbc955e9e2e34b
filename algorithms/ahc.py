"""The adaptive heuristic critic, with the two networks of Anderson 1989."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta

from evodb.algorithms.parts import online
from evodb.algorithms.parts.online import BIAS, FAILURE, OnlineLearner, scale_inputs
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
from evodb.compiled.jit import kernel
from evodb.compiled.maths import logistic
from evodb.core.algorithm import Generation
from evodb.core.arrays import Floats, Ints
from evodb.core.genomes import Genomes
from evodb.core.graph import FIRST_HIDDEN, FIRST_OUTPUT
from evodb.core.learning import Learned, OpenEpisode
from evodb.core.population import Selection
from evodb.core.problem import Problem

# Anderson's values. His inputs run from 0 to 1, and his episodes are never cut.
_PAPER = {
    "hidden": 5,
    "input_gain": 0.5,
    "input_shift": 0.5,
    "weight_range": 0.1,
    "discount": 0.9,
    "actor_rate": 1.0,
    "actor_hidden_rate": 0.2,
    "critic_rate": 0.2,
    "critic_hidden_rate": 0.05,
    "test_from": None,
    "episode_steps": None,
}


class Ahc(OnlineLearner, frozen=True, kw_only=True):
    """An actor learns from a critic's predictions of failure, within each episode."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": _PAPER}

    hidden: online.Hidden = 12
    input_gain: online.InputGain = 2.4
    weight_range: online.FirstWeights = 0.29
    discount: online.Discount = 0.8
    test_from: online.TestFrom = 163
    input_shift: Annotated[
        float, Meta(ge=0, le=1e3, description="Learn as if this were added to each input.")
    ] = 0.0
    actor_rate: Annotated[
        float, Meta(ge=0, le=1e3, description="Learning rate of the actor's output.")
    ] = 0.12
    actor_hidden_rate: Annotated[
        float, Meta(ge=0, le=1e3, description="Learning rate of the actor's hidden units.")
    ] = 0.18
    critic_rate: Annotated[
        float, Meta(ge=0, le=1e3, description="Learning rate of the critic's output.")
    ] = 0.013
    critic_hidden_rate: Annotated[
        float, Meta(ge=0, le=1e3, description="Learning rate of the critic's hidden units.")
    ] = 1.6

    def step(self, generation: Generation) -> Selection:
        """Learn for one episode, and keep the networks as they are after it."""
        if generation.population.empty:
            wirings = self._wirings(generation.problem)
            parts = [self._first_genes(generation.rng, wiring) for wiring in wirings]
            return online.record_first(generation, genome_of(*parts))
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
        """Play up to `horizon` steps, and return what became of the actor and critic `genome`."""
        actor, critic = self._wirings(problem)
        weights, actions = genome.weights.copy(), np.empty(horizon, np.int8)
        networks = actor.read(weights[: actor.size]), critic.read(weights[actor.size :])
        scale = np.array(self.encoding(problem).input_scale)
        rule = _Rule(*(float(getattr(self, name)) for name in _Rule._fields))
        steps, failed = _learn(episode, scale, *networks, rule, rng, actions)
        return Learned(with_weights(genome, weights), actions[:steps], failed)

    def _wirings(self, problem: Problem) -> tuple[Wiring, Wiring]:
        """Those of the actor and the critic.

        The actor drives the second option. The first has no links and stays at 0.5, so a frozen
        actor takes its likelier action. The critic is carried in disabled links.
        """
        features = range(problem.inputs + 1)
        nodes = range(FIRST_HIDDEN, FIRST_HIDDEN + 2 * self.hidden + 1)
        return (
            Wiring(features, nodes[: self.hidden], range(FIRST_OUTPUT + 1, FIRST_OUTPUT + 2)),
            Wiring(features, nodes[self.hidden : -1], nodes[-1:], act=False),
        )

    def _first_genes(self, rng: np.random.Generator, wiring: Wiring) -> dict[str, np.ndarray]:
        """Random weights, where each one from the bias also holds what `input_shift` adds."""
        weights, inputs = self.random_weights(rng, wiring), len(wiring.features) - 1
        for matrix in wiring.read(weights):
            for place in range(inputs):
                matrix[:, inputs] += self.input_shift / BIAS * matrix[:, place]
        return wiring.genes(weights)


class _Rule(NamedTuple):
    discount: float
    input_shift: float
    actor_rate: float
    actor_hidden_rate: float
    critic_rate: float
    critic_hidden_rate: float


@kernel
def _learn(
    episode: OpenEpisode,
    scale: Floats,
    actor: Perceptron,
    critic: Perceptron,
    rule: _Rule,
    rng: np.random.Generator,
    actions: Ints,
) -> tuple[int, bool]:
    """Train both networks in place and fill `actions`. Returns the steps, and whether it failed."""
    features, width = np.empty(len(scale) + 1), actor.outputs.shape[1]
    acting, before, after = np.empty(width), np.empty(width), np.empty(width)
    scale_inputs(observe_in(episode), scale, features)
    for step in range(len(actions)):
        # The actor's output is the probability of the second option.
        activate(actor, features, acting)
        probability = logistic(weighted_sum(actor.outputs[0], acting))
        action = 1 if rng.random() < probability else 0
        actions[step] = action

        # The critic's error, with the same weights for both states.
        activate(critic, features, before)
        failed = choose_in(episode, action)
        target = FAILURE
        if not failed:
            scale_inputs(observe_in(episode), scale, features)
            activate(critic, features, after)
            target = rule.discount * weighted_sum(critic.outputs[0], after)
        error = target - weighted_sum(critic.outputs[0], before)

        # The actor is reinforced by that error, times how unexpected its action was.
        shift, credit = rule.input_shift, error * (action - probability)
        steps = rule.critic_rate * error, rule.critic_hidden_rate * error
        adjust(critic, 0, before, shift, steps[0], steps[1], True)
        steps = rule.actor_rate * credit, rule.actor_hidden_rate * credit
        adjust(actor, 0, acting, shift, steps[0], steps[1], True)
        if failed:
            return step + 1, True
    return len(actions), False


ALGORITHM = Ahc
