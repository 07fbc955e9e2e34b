"""The cart-pole swing-up of EvoJAX (Tang, Tian and Ha 2022)."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from evodb import maths
from evodb.core.problem import Continuous, Problem
from evodb.core.scenes import Drawing
from evodb.core.task import SolutionRule
from evodb.envs.simulation.drawings import cart_with_pole
from evodb.envs.simulation.task import Simulation

State = tuple[float, float, float, float]  # x, its speed, the angle from upright, its rate
HALF_TRACK = 2.4
TIME_STEP = 0.01
POLE_LENGTH = 0.6
PASS_MARKS = {False: 900.0, True: 600.0}  # by `hard`


class SwingUp(Simulation, frozen=True, kw_only=True):
    """Swing a hanging pole up from a cart, and hold it upright in the middle of the track.

    A step of 0.01 s earns up to 1. An episode ends after 1,000 steps, or when the cart is more than
    2.4 m from the middle. Without a `threshold`, a mean return of 900 solves it, or 600 if `hard`.
    """

    hard: Annotated[
        bool, Meta(description="Start anywhere on the track, at up to 10 m/s and 10 rad/s.")
    ] = False

    def problem(self) -> Problem:
        """Five inputs and one force."""
        return Problem(
            input_scale=(HALF_TRACK, 4.0, 1.0, 1.0, 8.0),
            input_names=("x", "speed", "cos angle", "sin angle", "rate"),
            actions=(Continuous(centre=0.0, span=2.0),),
            action_names=("push",),
            horizon=1_000,
            noisy=True,
        )

    def solution_rule(self) -> SolutionRule:
        """The pass mark, unless `threshold` is set."""
        return SolutionRule(PASS_MARKS[self.hard] if self.threshold is None else self.threshold)

    def start(self, rng: np.random.Generator) -> State:
        """The pole hangs down, with noise on all four variables."""
        if self.hard:
            a, b, c, d = rng.uniform(-1.0, 1.0, 4).tolist()
            return HALF_TRACK * a, 10.0 * b, maths.pi + maths.pi / 2 * c, 10.0 * d
        a, b, c, d = rng.standard_normal(4).tolist()
        return 0.2 * a, 0.2 * b, maths.pi + 0.2 * c, 0.2 * d

    def observe(self, state: State) -> tuple[float, ...]:
        """The state, with the angle as its cosine and sine."""
        x, speed, angle, rate = state
        return x, speed, maths.cos(angle), maths.sin(angle), rate

    def step(self, state: State, action: float) -> tuple[State, float, bool]:
        """One explicit Euler step, with a force of up to 10 N."""
        x, speed, angle, rate = state
        sin, cos = maths.sin(angle), maths.cos(angle)
        push = 10.0 * min(max(action, -1.0), 1.0) - 0.1 * speed
        swing = rate * rate * sin
        acceleration = (14.73 * sin * cos - 0.6 * swing + 4.0 * push) / (4.0 - 1.5 * cos * cos)
        turning = (58.92 * sin - 0.9 * swing * cos + 6.0 * push * cos) / (2.4 - 0.9 * cos * cos)
        x, speed = x + TIME_STEP * speed, speed + TIME_STEP * acceleration
        angle, rate = angle + TIME_STEP * rate, rate + TIME_STEP * turning
        reward = 0.5 * (maths.cos(angle) + 1.0) * maths.cos(x * (maths.pi / (2 * HALF_TRACK)))
        return (x, speed, angle, rate), reward, abs(x) > HALF_TRACK

    def draw(self, state: State) -> Drawing:
        """The track, the cart and the pole. A positive angle leans to the left."""
        return cart_with_pole(state[0], -state[2], HALF_TRACK, POLE_LENGTH)


TASK = SwingUp
