"""The task of Polani and Miikkulainen's EuSANE paper, section 3.1."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from evodb.compiled.plans import plans_of
from evodb.compiled.rollouts import Rollouts
from evodb.compiled.threads import CompiledTask
from evodb.core.arrays import Floats
from evodb.core.networks import Networks
from evodb.core.problem import Problem
from evodb.core.scenes import Scene
from evodb.core.task import Results
from evodb.envs.poles import physics
from evodb.envs.poles.cart import PUSH, PoleCart, dynamics_of, steps_up

CART = PoleCart(physics.euler, physics.whole_state, physics.CART_FRICTION, 1.5, math.radians(15))

# Drawn once, uniformly from ±0.1, and fixed: a random set of ten is often unsolvable.
STARTS = np.array(
    [
        [0.0024, 0.0901, -0.0712, 0.0897, -0.0376, -0.0153],
        [0.0655, -0.0182, 0.0099, -0.0945, 0.0507, 0.0076],
        [-0.0341, 0.0577, -0.0394, -0.0093, -0.0732, -0.0194],
        [-0.0593, -0.0475, 0.0501, -0.0439, -0.003, 0.0961],
        [0.0923, 0.045, 0.0082, -0.0446, -0.0679, 0.094],
        [0.0032, -0.0768, 0.0247, 0.0553, 0.0226, 0.0835],
        [-0.0921, 0.0057, -0.0081, -0.0875, 0.0283, 0.0705],
        [0.0186, -0.048, 0.068, 0.0019, 0.0022, 0.0506],
        [-0.0704, 0.0639, 0.0367, 0.0574, -0.0617, 0.0605],
        [-0.0617, -0.0837, 0.071, 0.0723, 0.0753, -0.0056],
    ]
)
_SCREEN = 2_000


class DoublePole(CompiledTask, frozen=True, kw_only=True):
    """Balance two poles on a cart from ten starts, seeing the whole state.

    Euler steps of 0.01 s with cart friction; the poles must stay within 15° and the cart within
    1.5 m. Fitness is the mean number of steps, and a solution lasts `steps` from every start.
    """

    steps: Annotated[
        int, Meta(ge=1, le=100_000_000, description="Steps that a solution lasts from every start.")
    ] = 120_000
    screen: Annotated[
        int,
        Meta(
            ge=0,
            description="Episodes stop here unless all ten get this far, and then all end at the "
            "first fall. 0 runs each episode in full, as the paper does.",
        ),
    ] = _SCREEN

    def problem(self) -> Problem:
        """Six inputs and one force."""
        scale = (1.5, 2.0, 0.26, 2.0, 0.26, 2.0)
        return Problem(input_scale=scale, actions=(PUSH,), horizon=self._horizon, symmetric=True)

    def evaluate(self, networks: Networks, seed: int) -> Iterator[Results]:
        """Each network's steps from the ten starts. The seed is not used."""
        for plan in plans_of(networks):
            rollouts = Rollouts(dynamics_of(CART), plan, len(STARTS), keep_ends=True)
            for rows in rollouts.run(STARTS, self._horizon):
                yield from self._after_screen(rollouts, rows)

    def play(self, network: Networks, seed: int, episode: int) -> Iterator[Scene]:
        """The episode from start number `episode`."""
        episodes = next(self.evaluate(network, seed)).episodes
        steps = max(self._horizon, int(episodes.max()))
        return CART.play(network, STARTS[episode], steps)

    @cached_property
    def _horizon(self) -> int:
        return min(self.screen or self.steps, self.steps)

    def _after_screen(self, rollouts: Rollouts, rows: slice) -> Iterator[Results]:
        """These networks' results. Those that passed the screen play on, one at a time."""
        steps = steps_up(rollouts, rows)
        reported = 0
        # Most batches have no episode that lasts, which is far quicker to see than each minimum.
        if steps.item(steps.argmax()) == self._horizon < self.steps:
            for place in np.flatnonzero(steps.min(axis=1) == self._horizon).tolist():
                network, rest = rows.start + place, self.steps - self._horizon
                ends = rollouts.ends[network].copy()
                [row] = rollouts.run(ends, rest, only=network, together=True)
                steps[place] += steps_up(rollouts, row)[0]
                yield self._results(steps[reported : place + 1])
                reported = place + 1
        if reported < len(steps):
            yield self._results(steps[reported:])

    def _results(self, steps: Floats) -> Results:
        total = np.add.reduce(steps, axis=1)
        solved = total == self.steps * len(STARTS)
        return Results(total / len(STARTS), steps, total.astype(np.int64), solved)


TASK = DoublePole
