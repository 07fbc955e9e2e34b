"""The acrobot of Sutton and Barto's book, as Gymnasium's Acrobot-v1 has it."""

import numpy as np

from evodb import maths
from evodb.core.problem import Choice, Problem
from evodb.core.scenes import Drawing
from evodb.envs.simulation.drawings import hanging_links
from evodb.envs.simulation.task import NormaliseInputs, Simulation, Threshold

State = tuple[float, ...]  # the upper link's angle from down, the lower one's from it, their rates
GRAVITY = 9.8
TIME_STEP = 0.2
MAX_RATES = 4 * maths.pi, 9 * maths.pi


class Acrobot(Simulation, frozen=True, kw_only=True):
    """Swing up a chain of two links that has a motor only between them. A compiled Acrobot-v1.

    Each step costs 1, until the tip is one link's length above the pivot, or for 500 steps.
    """

    threshold: Threshold = -100.0
    normalise_inputs: NormaliseInputs = True

    def problem(self) -> Problem:
        """Six inputs and a choice of three torques."""
        return Problem(
            input_scale=(1.0, 1.0, 1.0, 1.0, *MAX_RATES),
            input_names=(
                "cos upper",
                "sin upper",
                "cos lower",
                "sin lower",
                "upper rate",
                "lower rate",
            ),
            actions=(Choice(3),),
            action_names=("torque",),
            horizon=500,
            noisy=True,
        )

    def start(self, rng: np.random.Generator) -> State:
        """Each variable is within ±0.1."""
        return tuple(rng.uniform(-0.1, 0.1, 4).tolist())

    def observe(self, state: State) -> State:
        """The cosine and sine of each angle, and the rates."""
        upper, lower = state[:2]
        return maths.cos(upper), maths.sin(upper), maths.cos(lower), maths.sin(lower), *state[2:]

    def step(self, state: State, action: int) -> tuple[State, float, bool]:
        """One Runge-Kutta step, with a torque of -1, 0 or 1."""
        rates = total = _rates(state, action - 1.0)
        for reach, weight in ((0.5, 2.0), (0.5, 2.0), (1.0, 1.0)):
            rates = _rates(_plus(state, reach * TIME_STEP, rates), action - 1.0)
            total = _plus(total, weight, rates)
        upper, lower, upper_rate, lower_rate = _plus(state, TIME_STEP / 6, total)
        upper, lower = _wrapped(upper), _wrapped(lower)
        upper_rate = min(max(upper_rate, -MAX_RATES[0]), MAX_RATES[0])
        lower_rate = min(max(lower_rate, -MAX_RATES[1]), MAX_RATES[1])
        done = -maths.cos(upper) - maths.cos(upper + lower) > 1.0
        return (upper, lower, upper_rate, lower_rate), 0.0 if done else -1.0, done

    def draw(self, state: State) -> Drawing:
        """The two links."""
        return hanging_links(state[0], state[0] + state[1])


def _rates(state: State, torque: float) -> State:
    """Each link has a mass, a length and a moment of inertia of 1, and its centre halfway."""
    upper, lower, upper_rate, lower_rate = state
    sin, cos = maths.sin(lower), maths.cos(lower)
    inertia, coupling = 3.5 + cos, 1.25 + 0.5 * cos
    lower_weight = 0.5 * GRAVITY * (maths.sin(upper) * cos + maths.cos(upper) * sin)
    spin = sin * lower_rate * (0.5 * lower_rate + upper_rate)
    upper_load = 1.5 * GRAVITY * maths.sin(upper) + lower_weight - spin
    share = coupling / inertia
    drive = torque + share * upper_load - 0.5 * upper_rate**2 * sin - lower_weight
    lower_turning = drive / (1.25 - share * coupling)
    return upper_rate, lower_rate, -(coupling * lower_turning + upper_load) / inertia, lower_turning


def _plus(state: State, factor: float, rates: State) -> State:
    return tuple(value + factor * rate for value, rate in zip(state, rates, strict=True))


def _wrapped(angle: float) -> float:
    return (angle + maths.pi) % (2 * maths.pi) - maths.pi


TASK = Acrobot
