"""The cart-pole of Barto, Sutton and Anderson 1983, as Gymnasium's CartPole-v1 has it."""

import numpy as np

from evodb import maths
from evodb.core.problem import Choice, Problem
from evodb.core.scenes import Drawing
from evodb.envs.simulation.drawings import cart_with_pole
from evodb.envs.simulation.task import NormaliseInputs, Simulation, Threshold

State = tuple[float, float, float, float]  # x, its speed, the angle from upright, its rate
GRAVITY = 9.8
POLE_MASS, WHOLE_MASS = 0.1, 1.1
HALF_LENGTH = 0.5
TIME_STEP = 0.02
HALF_TRACK, MAX_ANGLE = 2.4, maths.pi / 15


class CartPole(Simulation, frozen=True, kw_only=True):
    """Keep a pole upright by pushing its cart left or right. A compiled CartPole-v1.

    Each step earns 1, for up to 500 steps. An episode ends when the pole leans by more than 12°,
    or the cart is more than 2.4 m from the middle.
    """

    threshold: Threshold = 475.0
    normalise_inputs: NormaliseInputs = True

    def problem(self) -> Problem:
        """Four inputs and a choice of two pushes."""
        return Problem(
            input_scale=(HALF_TRACK, 2.0, MAX_ANGLE, 2.0),
            input_names=("x", "speed", "angle", "rate"),
            actions=(Choice(2),),
            action_names=("push",),
            horizon=500,
            noisy=True,
        )

    def start(self, rng: np.random.Generator) -> State:
        """Each variable is within ±0.05."""
        return tuple(rng.uniform(-0.05, 0.05, 4).tolist())

    def observe(self, state: State) -> State:
        """The whole state."""
        return state

    def step(self, state: State, action: int) -> tuple[State, float, bool]:
        """One explicit Euler step, with 10 N to the left (0) or to the right (1)."""
        x, speed, angle, rate = state
        sin, cos = maths.sin(angle), maths.cos(angle)
        force = 10.0 if action == 1 else -10.0
        lever = POLE_MASS * HALF_LENGTH / WHOLE_MASS
        push = force * (1 / WHOLE_MASS) + lever * rate * rate * sin
        turning = (GRAVITY * sin - cos * push) / (4 / 3 * HALF_LENGTH - lever * cos * cos)
        acceleration = push - lever * turning * cos
        x, speed = x + TIME_STEP * speed, speed + TIME_STEP * acceleration
        angle, rate = angle + TIME_STEP * rate, rate + TIME_STEP * turning
        return (x, speed, angle, rate), 1.0, abs(x) > HALF_TRACK or abs(angle) > MAX_ANGLE

    def draw(self, state: State) -> Drawing:
        """The track, the cart and the pole."""
        return cart_with_pole(state[0], state[2], HALF_TRACK, 2 * HALF_LENGTH)


TASK = CartPole
