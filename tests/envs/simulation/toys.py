"""Simulations to test with."""

from typing import NamedTuple

import numpy as np

import evodb
from evodb import maths

MOVES = ((0, 1), (1, 0), (0, -1), (-1, 0))


class Drifter(evodb.Simulation, frozen=True, kw_only=True):
    """Every bit of its actions shows in the return, and its episodes differ in length."""

    wind: float = 0.3

    def problem(self):
        return evodb.Problem(
            input_scale=(1.0,) * 4,
            input_names=("x", 'y """\\', "[b]风", "one"),
            actions=(evodb.Continuous(0.0, 2.0), evodb.Choice(3), evodb.Button()),
            horizon=30,
        )

    def start(self, rng):
        return rng.uniform(-1, 1), 0

    def observe(self, state):
        x, y = state
        return x, y, maths.sin(9 * x), 1

    def step(self, state, action, rng):
        (x, y), (push, lane, brake) = state, action
        x += 0.2 * push + rng.normal(0, self.wind)
        y = 0.5 * y if brake else y + 0.1 * (lane - 1)
        return (x, y), 1.0 - abs(x) + push * y, abs(x) > 1.5


class Field(NamedTuple):
    row: int
    column: int
    food: np.ndarray


class Forager(evodb.Simulation, frozen=True, kw_only=True):
    """Eat the food on a grid whose edges join. Some grows back."""

    size: int = 5

    def problem(self):
        return evodb.Problem(input_scale=(1.0,) * 4, actions=(evodb.Choice(4),), horizon=12)

    def start(self, rng):
        return Field(0, 0, rng.random((self.size, self.size)) < 0.3)

    def observe(self, state):
        return [state.food[self.next_to(state, move)] for move in range(4)]

    def next_to(self, state, move):
        down, right = MOVES[move]
        return (state.row + down) % self.size, (state.column + right) % self.size

    def step(self, state, action, rng):
        row, column = self.next_to(state, action)
        food = state.food.copy()
        found, food[row, column] = food[row, column], False
        if rng.random() < 0.2:
            food[rng.integers(self.size), rng.integers(self.size)] = True
        return Field(row, column, food), found, not food.any()

    def draw(self, state):
        rows = [["*" if cell else " " for cell in row] for row in state.food]
        rows[state.row][state.column] = "@"
        return rows


class Slide(evodb.Simulation, frozen=True, kw_only=True):
    """One start and no noise. A subclass's `reward` can go wrong."""

    threshold: float | None = -2.0

    def problem(self):
        return evodb.Problem(input_scale=(1.0,), actions=(evodb.Continuous(0.0, 1.0),), horizon=10)

    def start(self, rng):
        return (1.0,)

    def observe(self, state):
        return state

    def step(self, state, action):
        return (state[0] + action,), self.reward(state[0], action), False

    def reward(self, x, action):
        return -abs(x)
