"""The task of docking.py as a Simulation, which evodb compiles.

evodb run --algo auto --task examples/docking_simulation.py:Docking --set task.drag=0.05
"""

import evodb


def clip(value, limit):
    return max(-limit, min(value, limit))


class Docking(evodb.Simulation, frozen=True, kw_only=True):
    """Bring a drifting craft to rest at the origin. Each step costs its distance from there."""

    drag: float = 0.02
    threshold: float | None = -8.0

    def problem(self):
        thrust = evodb.Continuous(centre=0.0, span=0.1)
        return evodb.Problem(input_scale=(1, 1, 0.2, 0.2), actions=(thrust, thrust), horizon=60)

    def start(self, rng):
        return rng.uniform(-1, 1), rng.uniform(-1, 1), 0.0, 0.0

    def observe(self, state):
        return state

    def step(self, state, action):
        x, y, vx, vy = state
        vx = clip((1 - self.drag) * vx + action[0], 0.5)
        vy = clip((1 - self.drag) * vy + action[1], 0.5)
        x, y = clip(x + vx, 2), clip(y + vy, 2)
        return (x, y, vx, vy), -abs(x) - abs(y), False

    def draw(self, state):
        return evodb.Drawing((-2, 2, -2, 2), circles=[(state[0], state[1], 0.1), (0, 0, 0.2)])
