"""The cart of the NEAT and ESP papers, with its one start."""

from collections.abc import Iterator

import numpy as np

from evodb.compiled.plans import plans_of
from evodb.compiled.rollouts import Rollouts
from evodb.core.arrays import Floats, Ints
from evodb.core.networks import Networks
from evodb.envs.poles import physics
from evodb.envs.poles.cart import PoleCart, dynamics_of, steps_up

# The published programs declare a cart friction but never apply it.
CART = PoleCart(physics.runge_kutta, physics.whole_state, 0.0, 2.4, 0.628329)
START = np.array([[0.0, 0.0, 0.07, 0.0, 0.0, 0.0]])
INPUT_SCALE = (4.8, 2.0, 0.52, 2.0, 0.52, 2.0)
BIAS = 0.5


def balance(
    cart: PoleCart, networks: Networks, limit: int, starts: Floats = START
) -> Iterator[tuple[Ints, Floats]]:
    """The networks' steps and deviations, as (networks, starts), a few networks at a time."""
    for plan in plans_of(networks):
        rollouts = Rollouts(dynamics_of(cart), plan, len(starts))
        for rows in rollouts.run(starts, limit, window=cart.damping_steps):
            yield steps_up(rollouts, rows).astype(np.int64), rollouts.returns[rows]
