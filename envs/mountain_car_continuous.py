"""The mountain car with a throttle, as Gymnasium's MountainCarContinuous-v0 has it."""

from msgspec.structs import replace

from evodb.core.problem import Continuous, Problem
from evodb.core.scenes import Drawing
from evodb.core.spaces import Space
from evodb.envs.mountain_car import MountainCar, State, rolled
from evodb.envs.simulation.drawings import car_in_valley
from evodb.envs.simulation.task import Threshold

GOAL = 0.45


class MountainCarContinuous(MountainCar, frozen=True, kw_only=True):
    """Rock a weak car out of a valley, on little fuel. A compiled MountainCarContinuous-v0.

    The top of the right hill earns 100. Each of up to 999 steps costs a tenth of the squared push.
    """

    threshold: Threshold = 90.0

    def problem(self) -> Problem:
        """Two inputs and one push, which an exported controller gives as an array."""
        return replace(
            super().problem(),
            actions=(Continuous(centre=0.0, span=2.0),),
            action_space=Space(kind="box", shape=(1,), dtype="float32"),
            horizon=999,
        )

    def step(self, state: State, action: float) -> tuple[State, float, bool]:
        """Push with a strength from -1 to 1."""
        x, speed = rolled(state, 0.0015 * min(max(action, -1.0), 1.0))
        done = x >= GOAL and speed >= 0.0
        return (x, speed), (100.0 if done else 0.0) - 0.1 * action**2, done

    def draw(self, state: State) -> Drawing:
        """The valley, the flag and the car."""
        return car_in_valley(state[0], GOAL)


TASK = MountainCarContinuous
