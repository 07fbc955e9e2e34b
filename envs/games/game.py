"""Running a game on the rollout engine."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from evodb.compiled.actions import decided
from evodb.compiled.circuits import Controller
from evodb.compiled.dynamics import Dynamics
from evodb.compiled.plans import plans_of
from evodb.compiled.rollouts import Rollouts
from evodb.core.arrays import Floats, Ints
from evodb.core.networks import Networks
from evodb.core.problem import Action
from evodb.core.scenes import Tiles
from evodb.core.task import Results

# Every game's state starts with these two.
SCORE, STEPS = range(2)
_NO_HORIZON = 2**60  # the rules end every episode


class Game:
    """The rules of a game in one world. An episode's state is a row of `size` int64."""

    size: int
    inputs: int
    actions: tuple[Action, ...]

    def observe(self, state: Ints) -> Any:
        """The inputs."""
        raise NotImplementedError

    def act(self, state: Ints, action: Any) -> bool:
        """Make a move, whose step is already counted. Returns whether the episode goes on."""
        raise NotImplementedError

    def draw(self, state: Ints) -> tuple[str, ...]:
        """The rows of the scene."""
        raise NotImplementedError

    def step(self, state: Ints, action: Any) -> tuple[Ints, int, bool]:
        """Make a move in place. Returns the state, the score that it adds, and whether it ends."""
        before = state[SCORE]
        state[STEPS] += 1
        going = self.act(state, action)
        return state, state[SCORE] - before, not going

    def evaluate(self, starts: Ints, networks: Networks, goal: float) -> Iterator[Results]:
        """Fitness is the mean score from `starts` (starts, size). A solution's reaches `goal`."""
        for plan in plans_of(networks):
            rollouts = Rollouts(self._dynamics, plan, len(starts))
            for rows in rollouts.run(starts.view(np.float64), _NO_HORIZON):
                scores = rollouts.returns[rows] + starts[:, SCORE]
                fitness = scores.sum(axis=1) / len(starts)
                steps = rollouts.steps[rows].sum(axis=1).astype(np.int64)
                yield Results(fitness, scores, steps, fitness >= goal)

    def scores(self, starts: Ints, network: Networks) -> Floats:
        """One network's score (starts) from each of the starts."""
        scores: Floats = next(self.evaluate(starts, network, np.inf)).episodes[0]
        return scores

    def play(self, start: Ints, network: Networks) -> Iterator[Tiles]:
        """The board at `start` (size), and after each of the network's moves."""
        controller, state, over = Controller(network), start.copy(), False
        yield Tiles(self.draw(state), float(state[SCORE]))
        while not over:
            action = decided(self.actions, controller(self.observe(state)))
            _, _, over = self.step(state, action if len(action) > 1 else action[0])
            yield Tiles(self.draw(state), float(state[SCORE]))

    @cached_property
    def _dynamics(self) -> Dynamics:
        state = np.zeros(self.size, np.int64)
        return Dynamics(self.observe, self.step, [state], self.inputs, self.actions, checks=False)
