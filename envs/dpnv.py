"""Double-pole balancing without velocities, as in Stanley and Miikkulainen 2002."""

import itertools
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from msgspec import Meta

from evodb.compiled.threads import CompiledTask
from evodb.core.arrays import Floats, Ints
from evodb.core.networks import Networks
from evodb.core.problem import Problem
from evodb.core.scenes import Scene
from evodb.core.task import Results
from evodb.envs.poles import classic, physics
from evodb.envs.poles.cart import PUSH

SHORT_TRIAL = 1_000
STARTS_TO_PASS = 200
CART = classic.CART._replace(observe=physics.positions, damping_steps=100)

_FRACTIONS = (-0.9, -0.5, 0.0, 0.5, 0.9)
_REACH = (2.16, 1.35, 0.06283152, 0.15009752, 0.0, 0.0)
TEST_STARTS = np.array(list(itertools.product(*[_FRACTIONS] * 4, [0.0], [0.0]))) * _REACH


class Dpnv(CompiledTask, frozen=True, kw_only=True):
    """Balance two poles seeing only positions, so that the network must infer the velocities.

    The cart is that of double-pole-classic. Over t <= 1,000 steps, fitness is 0.1 t / 1000,
    plus 0.9 * 0.75 / J if t > 100, where J sums |x|, |x'| and the long pole's |angle| and |rate|
    over the last 100 steps. A generation's best network is tested if it didn't fall: a solution
    lasts `steps`, and then 1,000 steps from at least 200 of 625 other starts.
    """

    steps: Annotated[
        int, Meta(ge=SHORT_TRIAL, le=10_000_000, description="Steps that a solution lasts.")
    ] = 100_000
    generalise: Annotated[
        bool, Meta(description="A solution must also balance from 200 of the 625 starts.")
    ] = True
    damping: Annotated[
        bool,
        Meta(description="Reward calm balancing. If false, fitness is the count of `steps`."),
    ] = True

    def problem(self) -> Problem:
        """Three inputs and one force."""
        return Problem(
            input_scale=classic.INPUT_SCALE[::2],
            actions=(PUSH,),
            horizon=self._horizon,
            bias=classic.BIAS,
            needs_memory=True,
            symmetric=True,
        )

    def evaluate(self, networks: Networks, seed: int) -> Iterator[Results]:
        """Each network's fitness from the one start. The seed is not used."""
        for episodes, deviations in classic.balance(CART, networks, self._horizon):
            steps, deviation = episodes[:, 0], deviations[:, 0]
            fitness = (
                _damping_fitness(steps, deviation) if self.damping else steps.astype(np.float64)
            )
            solved = (steps == self.steps) & (not self._has_test)
            yield Results(fitness, episodes.astype(np.float64), steps, solved)

    def deserves_test(self, best: Results) -> bool:
        """Whether the network lasted its whole trial, if there is a test."""
        return self._has_test and bool(best.steps[0] == self._horizon)

    def test(self, network: Networks, seed: int) -> Results:
        """It keeps the ordinary fitness. The episodes are the long one, then those of the 625."""
        ordinary = next(self.evaluate(network, seed))
        steps = ordinary.steps
        if self.damping:
            [([steps], _)] = classic.balance(CART, network, self.steps)
        solved = steps == self.steps
        if solved[0] and self.generalise:
            [([others], _)] = classic.balance(CART, network, SHORT_TRIAL, TEST_STARTS)
            solved &= np.count_nonzero(others == SHORT_TRIAL) >= STARTS_TO_PASS
            steps = np.concatenate([steps, others])
        return Results(ordinary.fitness, steps[None].astype(np.float64), steps.sum()[None], solved)

    def play(self, network: Networks, seed: int, episode: int) -> Iterator[Scene]:
        """Episode 0 is from the usual start, and the others are from the test's 625."""
        if episode:
            return CART.play(network, TEST_STARTS[episode - 1], SHORT_TRIAL)
        return CART.play(network, classic.START[0], self.steps)

    @property
    def _horizon(self) -> int:
        return SHORT_TRIAL if self.damping else self.steps

    @property
    def _has_test(self) -> bool:
        return self.damping or self.generalise


def _damping_fitness(steps: Ints, deviation: Floats) -> Floats:
    calm = np.divide(0.75, deviation, out=np.zeros(len(steps)), where=steps > CART.damping_steps)
    fitness: Floats = 0.1 * (steps / SHORT_TRIAL) + 0.9 * calm
    return fitness


TASK = Dpnv
