"""Simulators as a user would write them. Nothing in evodb was tuned on `Hopper`."""

import math

import gymnasium
import numpy as np

import evodb
from evodb import maths


class SwingUp(evodb.Simulation, frozen=True, kw_only=True):
    """The easy swing-up, straight from its equations."""

    dt: float = 0.01

    def problem(self):
        push = evodb.Continuous(centre=0.0, span=2.0)
        return evodb.Problem(input_scale=(2.4, 4, 1, 1, 8), actions=(push,), horizon=1_000)

    def start(self, rng):
        x, v, t, w = rng.normal(0, 0.2, 4).tolist()
        return x, v, t + math.pi, w

    def observe(self, state):
        x, v, t, w = state
        return x, v, maths.cos(t), maths.sin(t), w

    def step(self, state, action):
        x, v, t, w = state
        s, c, f = maths.sin(t), maths.cos(t), 10 * action
        dv = (14.73 * s * c - 0.6 * w * w * s + 4 * f - 0.4 * v) / (4 - 1.5 * c * c)
        dw = (58.92 * s - 0.9 * w * w * s * c + 6 * (f - 0.1 * v) * c) / (2.4 - 0.9 * c * c)
        x, v, t, w = x + self.dt * v, v + self.dt * dv, t + self.dt * w, w + self.dt * dw
        reward = (maths.cos(t) + 1) / 2 * maths.cos(math.pi / 4.8 * x)
        return (x, v, t, w), reward, abs(x) > 2.4


STEPS, SUBSTEPS = 400, 4
GAPS = ((4.0, 4.6), (9.0, 9.8), (15.0, 16.0))


def ground_at(x):
    """The ground's height, with three trenches."""
    for left, right in GAPS:
        if left < x < right:
            return -1.0
    return 0.05 * math.sin(2 * x)


def first_hop(rng):
    """x, height, their speeds, the leg's angle, and the hops so far."""
    return 0.0, rng.uniform(1.1, 1.4), rng.uniform(0.0, 0.5), 0.0, 0.0, 0


def seen_hop(state):
    """The height, the speeds, the leg's angle, and the ground ahead."""
    x, y, vx, vy, angle, _ = state
    return y, vx, vy, angle, ground_at(x + 1.0)


def next_hop(state, swing, thrust):
    """A body on a springy leg, which can swing only in the air and push only on the ground."""
    x, y, vx, vy, angle, hops = state
    before = x
    for _ in range(SUBSTEPS):
        squeeze = ground_at(x + math.sin(angle)) - (y - math.cos(angle))
        rising = vy > 0
        if squeeze > 0:
            force = 300 * squeeze + (8.0 if thrust and rising else 0.0)
            vx -= 0.005 * force * math.sin(angle)
            vy += 0.005 * force * math.cos(angle)
            angle -= 0.005 * vx
        else:
            angle = max(-0.7, min(0.7, angle + 0.015 * swing))
        vy -= 0.005 * 9.8
        if vy > 0 and not rising:
            hops += 1
        x, y = x + 0.005 * vx, y + 0.005 * vy
    if y < 0.3:
        return (x, y, vx, vy, angle, hops), -1.0, True
    return (x, y, vx, vy, angle, hops), x - before + 0.01, False


class Hopper(evodb.Simulation, frozen=True, kw_only=True):
    """Hop to the right, over trenches."""

    def problem(self):
        actions = evodb.Continuous(centre=0.0, span=2.0), evodb.Button()
        return evodb.Problem(input_scale=(1, 3, 3, 0.7, 1), actions=actions, horizon=STEPS)

    def start(self, rng):
        return first_hop(rng)

    def observe(self, state):
        return seen_hop(state)

    def step(self, state, action):
        return next_hop(state, *action)


class HopperEnv(gymnasium.Env):
    """The same functions as a Gymnasium class."""

    max_episode_steps = STEPS
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (5,), np.float64)
    action_space = gymnasium.spaces.Box(-1.0, 1.0, (2,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = first_hop(self.np_random)
        return np.array(seen_hop(self.state)), {}

    def step(self, action):
        swing, thrust = action.tolist()
        self.state, reward, done = next_hop(self.state, swing, thrust > 0)
        return np.array(seen_hop(self.state)), reward, done, False, {}
