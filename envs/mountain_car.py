"""Moore's mountain car, as Gymnasium's MountainCar-v0 has it."""

import numpy as np

from evodb import maths
from evodb.core.problem import Choice, Problem
from evodb.core.scenes import Drawing
from evodb.envs.simulation.drawings import car_in_valley
from evodb.envs.simulation.task import NormaliseInputs, Simulation, Threshold

State = tuple[float, float]  # x, and its speed
LEFT_END, RIGHT_END, MAX_SPEED = -1.2, 0.6, 0.07
GOAL = 0.5


class MountainCar(Simulation, frozen=True, kw_only=True):
    """Rock a weak car out of a valley. A compiled MountainCar-v0.

    Each step costs 1, until the car is on top of the right hill, or for 200 steps.
    """

    threshold: Threshold = -110.0
    normalise_inputs: NormaliseInputs = True

    def problem(self) -> Problem:
        """Two inputs and a choice of three pushes."""
        return Problem(
            input_scale=(-LEFT_END, MAX_SPEED),
            input_names=("x", "speed"),
            actions=(Choice(3),),
            action_names=("push",),
            horizon=200,
            noisy=True,
        )

    def start(self, rng: np.random.Generator) -> State:
        """At rest near the bottom."""
        return -0.6 + 0.2 * rng.random(), 0.0

    def observe(self, state: State) -> State:
        """The whole state."""
        return state

    def step(self, state: State, action: int) -> tuple[State, float, bool]:
        """Push to the left (0), not at all (1) or to the right (2)."""
        x, speed = rolled(state, 0.001 * (action - 1))
        return (x, speed), -1.0, x >= GOAL and speed >= 0.0

    def draw(self, state: State) -> Drawing:
        """The valley, the flag and the car."""
        return car_in_valley(state[0], GOAL)


def rolled(state: State, push: float) -> State:
    """The state after one step. The left end is a wall."""
    x, speed = state
    speed = min(max(speed + (push - 0.0025 * maths.cos(3 * x)), -MAX_SPEED), MAX_SPEED)
    x = min(max(x + speed, LEFT_END), RIGHT_END)
    if x == LEFT_END and speed < 0.0:
        speed = 0.0
    return x, speed


TASK = MountainCar
