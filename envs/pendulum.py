"""The pendulum of Gymnasium's Pendulum-v1."""

import numpy as np

from evodb import maths
from evodb.core.problem import Continuous, Problem
from evodb.core.scenes import Drawing
from evodb.core.spaces import Space
from evodb.envs.simulation.drawings import hanging_links
from evodb.envs.simulation.task import NormaliseInputs, Simulation

State = tuple[float, float]  # the angle from upright, and its rate
TIME_STEP = 0.05
MAX_RATE, MAX_TORQUE = 8.0, 2.0


class Pendulum(Simulation, frozen=True, kw_only=True):
    """Swing a pendulum up with a weak motor, and hold it there. A compiled Pendulum-v1.

    Each of the 200 steps costs the squared angle from upright, and a little for the rate and the
    torque. It has no threshold.
    """

    normalise_inputs: NormaliseInputs = True

    def problem(self) -> Problem:
        """Three inputs and one torque, which an exported controller gives as an array."""
        return Problem(
            input_scale=(1.0, 1.0, MAX_RATE),
            input_names=("cos angle", "sin angle", "rate"),
            actions=(Continuous(centre=0.0, span=2 * MAX_TORQUE),),
            action_names=("torque",),
            action_space=Space(kind="box", shape=(1,), dtype="float32"),
            horizon=200,
            noisy=True,
        )

    def start(self, rng: np.random.Generator) -> State:
        """Any angle, and a rate within ±1."""
        angle, rate = rng.uniform(-1.0, 1.0, 2).tolist()
        return maths.pi * angle, rate

    def observe(self, state: State) -> tuple[float, ...]:
        """The angle's cosine and sine, and the rate."""
        angle, rate = state
        return maths.cos(angle), maths.sin(angle), rate

    def step(self, state: State, action: float) -> tuple[State, float, bool]:
        """One semi-implicit Euler step of a rod of 1 kg and 1 m, under a gravity of 10."""
        angle, rate = state
        torque = min(max(action, -MAX_TORQUE), MAX_TORQUE)
        from_upright = (angle + maths.pi) % (2 * maths.pi) - maths.pi
        cost = from_upright**2 + 0.1 * rate**2 + 0.001 * torque**2
        rate += TIME_STEP * (15.0 * maths.sin(angle) + 3.0 * torque)
        rate = min(max(rate, -MAX_RATE), MAX_RATE)
        return (angle + TIME_STEP * rate, rate), -cost, False

    def draw(self, state: State) -> Drawing:
        """The rod."""
        return hanging_links(state[0] + maths.pi)


TASK = Pendulum
