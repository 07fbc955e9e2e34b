"""Double-pole balancing as in Stanley and Miikkulainen 2002 and Gomez et al. 2008."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from msgspec import Meta

from evodb.compiled.threads import CompiledTask
from evodb.core.networks import Networks
from evodb.core.problem import Problem
from evodb.core.scenes import Scene
from evodb.core.task import Results
from evodb.envs.poles.cart import PUSH
from evodb.envs.poles.classic import BIAS, CART, INPUT_SCALE, START, balance


class DoublePoleClassic(CompiledTask, frozen=True, kw_only=True):
    """Balance two poles on a cart from one start, as most of the literature does.

    An action lasts two Runge-Kutta steps of 0.01 s, without cart friction. The long pole starts at
    0.07 rad; the poles must stay within 36° and the cart within 2.4 m. Fitness is the step count.
    """

    steps: Annotated[int, Meta(ge=1, le=10_000_000, description="Steps that a solution lasts.")] = (
        100_000
    )

    def problem(self) -> Problem:
        """Six inputs and one force."""
        return Problem(
            input_scale=INPUT_SCALE, actions=(PUSH,), horizon=self.steps, bias=BIAS, symmetric=True
        )

    def evaluate(self, networks: Networks, seed: int) -> Iterator[Results]:
        """Each network's steps from the one start. The seed is not used."""
        for steps, _ in balance(CART, networks, self.steps):
            total = steps[:, 0]
            yield Results(
                total.astype(np.float64), steps.astype(np.float64), total, total == self.steps
            )

    def play(self, network: Networks, seed: int, episode: int) -> Iterator[Scene]:
        """The trial's one episode."""
        return CART.play(network, START[episode], self.steps)


TASK = DoublePoleClassic
