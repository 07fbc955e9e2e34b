"""One version of the cart with two poles."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from evodb.compiled.circuits import Controller
from evodb.compiled.dynamics import Dynamics
from evodb.compiled.rollouts import Rollouts
from evodb.core.arrays import Floats
from evodb.core.networks import Networks
from evodb.core.problem import Continuous
from evodb.core.scenes import Cart
from evodb.envs.poles import physics
from evodb.envs.poles.physics import State

PUSH = Continuous(centre=0.0, span=physics.FORCE_SPAN)


class PoleCart(NamedTuple):
    """How the cart is simulated and observed, and when an episode ends.

    half_track, max_angle: the cart fails beyond these, in metres and radians.
    damping_steps: how many of an episode's last steps count towards its deviation, which sums
        |x|, |x'| and the long pole's |angle| and |rate|.
    """

    integrate: Callable[[State, float, float], State]
    observe: Callable[[State], tuple[float, ...]]
    cart_friction: float
    half_track: float
    max_angle: float
    damping_steps: int = 0

    def step(self, state: State, force: float) -> tuple[State, float, bool]:
        """The next state, its term of the deviation, and whether it has fallen."""
        state = self.integrate(state, force, self.cart_friction)
        size = abs(state[0]) + abs(state[1]) + abs(state[2]) + abs(state[3])
        fallen = not physics.standing(state, self.half_track, self.max_angle)
        return state, size if self.damping_steps else 0.0, fallen

    def play(self, network: Networks, start: Floats, steps: int) -> Iterator[Cart]:
        """The episode from `start` (6) as the lanes simulate it, up to and including a fall."""
        controller = Controller(network)
        state: State = tuple(start.tolist())
        yield self._scene(state, 0.0)
        for _ in range(steps):
            force = physics.force_of(float(controller(self.observe(state))[0]))
            state, _, fallen = self.step(state, force)
            yield self._scene(state, force)
            if fallen:
                return

    def _scene(self, state: State, force: float) -> Cart:
        lengths = (2 * physics.LONG_HALF_LENGTH, 2 * physics.SHORT_HALF_LENGTH)
        return Cart(state[0], self.half_track, (state[2], state[4]), lengths, force)


@cache
def dynamics_of(cart: PoleCart) -> Dynamics:
    """The cart, compiled. An episode's return is its deviation."""
    rest = (0.0,) * 6
    return Dynamics(
        cart.observe,
        cart.step,
        [rest],
        len(cart.observe(rest)),
        (PUSH,),
        checks=False,
        narrows=True,
    )


def steps_up(rollouts: Rollouts, rows: slice) -> Floats:
    """How long these networks' episodes stayed up, as (networks, starts). A fall doesn't count."""
    return rollouts.steps[rows] - rollouts.done[rows]
