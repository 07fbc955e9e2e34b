"""A simulation's methods, compiled, and its trials."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from evodb.compiled.dynamics import Dynamics
from evodb.compiled.plans import plans_of
from evodb.compiled.rollouts import Rollouts
from evodb.compiled.states import State
from evodb.core.arrays import Floats
from evodb.core.contract import ContractError
from evodb.core.metrics import one_nan
from evodb.core.moments import MOST_OBSERVED_STEPS
from evodb.core.networks import Networks
from evodb.core.problem import Problem
from evodb.core.task import Results
from evodb.envs.user.adapter import mean_returns

_SAMPLED_STARTS = 8
_NUMBERS_IN_A_BATCH, _MOST_NUMBERS_IN_A_TRIAL = 4_000_000, 100_000_000
_NUMBERS_FOR_AN_EPISODE = 8  # for its results, beside those of its start
_SPREAD = 0x9E3779B97F4A7C15F39CC0605CEDC835  # the golden ratio, to take seeds far apart


class Simulator:
    """Compiles `observe` and `step`. Raises `ContractError` if it can't."""

    def __init__(
        self,
        problem: Problem,
        start: Callable[[np.random.Generator], State],
        observe: Callable[..., Any],
        step: Callable[..., Any],
    ) -> None:
        self.problem, self._start = problem, start
        rng = np.random.default_rng(0)
        samples = [start(rng) for _ in range(_SAMPLED_STARTS)]
        self.dynamics = Dynamics(observe, step, samples, problem.inputs, problem.actions)

    def starts(self, seeds: Sequence[int], count: int) -> Floats:
        """The first `count` starts of each seed in turn, as (seeds * count, width)."""
        return self.dynamics.starts(*self.plain_starts(seeds, count))

    def plain_starts(self, seeds: Sequence[int], count: int) -> tuple[list[State], list[int]]:
        """The same as the states that `start` gave, and their places among the random numbers."""
        width = self.dynamics.width
        if count * width > _MOST_NUMBERS_IN_A_TRIAL:
            raise ContractError(
                f"{count:,} episodes of {width:,} numbers each are more than the limit of "
                f"{_MOST_NUMBERS_IN_A_TRIAL:,} numbers. Use fewer episodes, or a smaller state"
            )
        rng = _generator(threading.get_ident())
        bits, start, draws = rng.bit_generator, self._start, self.dynamics.draws
        states, positions = [], []
        for seed in seeds:
            # This takes a tenth of the time that a new generator does.
            state = {"state": (seed + 1) * _SPREAD % 2**128, "inc": _SPREAD}
            bits.state = {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}
            for _ in range(count):
                states.append(start(rng))
                if draws:
                    positions.append(bits.random_raw() >> 2)
        return states, positions

    def run(
        self,
        networks: Networks,
        seeds: Sequence[int],
        episodes: int,
        goal: float,
        horizon: int = 0,
        observed: int = 0,
    ) -> Iterator[Results]:
        """The trials of the networks, each on its own seed. One whose mean reaches `goal` solves.

        `horizon` cuts the episodes short. The first `observed` also give their inputs' moments.
        """
        numbers = episodes * (self.dynamics.width + _NUMBERS_FOR_AN_EPISODE)
        done = 0
        for plan in plans_of(networks, _NUMBERS_IN_A_BATCH // numbers + 1):
            own_seeds = seeds[done : done + plan.size]
            places = {seed: place * episodes for place, seed in enumerate(dict.fromkeys(own_seeds))}
            watched = min(max(observed - done, 0), plan.size)
            rollouts = Rollouts(self.dynamics, plan, episodes, observed=watched)
            for finished in rollouts.run(
                self.starts(list(places), episodes),
                horizon or self.problem.horizon,
                np.array([places[seed] for seed in own_seeds]),
                halfway=(horizon + 1) // 2,
            ):
                middle = min(max(watched, finished.start), finished.stop)
                if middle > finished.start:
                    rows = slice(finished.start, middle)
                    moments = _pooled(rollouts.moments[rows], self.problem.normalised)
                    yield _results(rollouts, rows, goal, horizon)._replace(moments=moments)
                if middle < finished.stop:
                    yield _results(rollouts, slice(middle, finished.stop), goal, horizon)
            done += plan.size


@lru_cache(maxsize=8)
def _generator(_thread: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(0))


def _results(rollouts: Rollouts, rows: slice, goal: float, horizon: int) -> Results:
    returns = one_nan(rollouts.returns[rows])
    fitness = one_nan(mean_returns(returns))
    halfway = one_nan(mean_returns(rollouts.halfway[rows])) if horizon else None
    steps = rollouts.steps[rows].sum(axis=1).astype(np.int64)
    solved = (fitness >= goal) & np.isfinite(fitness)
    return Results(fitness, returns, steps, solved, halfway=halfway)


def _pooled(moments: Floats, positions: Sequence[int]) -> Floats:
    """Each trial's moments of the inputs at `positions`, from (trials, episodes, moments)."""
    trials, episodes, _ = moments.shape
    counts = moments[:, :, :1]
    parts = moments[:, :, 1:].reshape(trials, episodes, 4, -1).take(positions, axis=3)
    means, squares, lowest, highest = parts.transpose(2, 0, 1, 3)
    count = counts.sum(axis=1)
    # cumsum adds in order. Starting from the first episode keeps a constant input exact.
    mean = means[:, 0] + (counts * (means - means[:, :1])).cumsum(axis=1)[:, -1] / count
    spread = (squares + counts * np.square(means - mean[:, np.newaxis])).cumsum(axis=1)[:, -1]
    counted = np.minimum(count, MOST_OBSERVED_STEPS)
    # Adding turns -0 into 0, as CPUs differ in which of the two is the lowest.
    extremes = lowest.min(axis=1) + 0.0, highest.max(axis=1) + 0.0
    return one_nan(np.hstack([counted, mean, spread * (counted / count), *extremes]))
