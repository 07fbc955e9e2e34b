"""What the trials of one batch play under, beyond their generation's seed."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from evodb.core.arrays import Floats, Ints
from evodb.core.seeds import draw_seed

EPISODES_KEY = "evodb.episodes"  # in a close's memory
HORIZON_KEY = "evodb.horizon"
_FIRST_SHARE = 6  # the first of short episodes last a sixth of the horizon
_SHORTEST = 100  # steps


def first_horizon(full: int) -> int:
    """The step at which the first of a run's short episodes are cut, if whole ones last `full`."""
    return min(max(-(-full // _FIRST_SHARE), _SHORTEST), full)


class Conditions(NamedTuple):
    """Each is logged with the trials. A task may ignore all but `draws`.

    draws: for each network, which of the generation's sets of episodes it plays. Empty: all 0.
    episodes: how many a trial has, if the task leaves that open.
    horizon: the step at which episodes are cut short, or 0 for none.
    observed: how many of the first networks report the moments of their inputs.
    """

    draws: tuple[int, ...] = ()
    episodes: int = 1
    horizon: int = 0
    observed: int = 0

    def part(self, start: int, stop: int) -> "Conditions":
        """Those of the networks from `start` up to `stop`."""
        observed = max(min(self.observed, stop) - start, 0)
        return Conditions(self.draws[start:stop], self.episodes, self.horizon, observed)

    def seeds(self, count: int, seed: int) -> list[int]:
        """The seed of each of the `count` networks, where `seed` is their generation's."""
        return [draw_seed(seed, draw) for draw in self.draws] or [seed] * count

    def groups(self, count: int, seed: int) -> Iterator[tuple[int, int, int]]:
        """The `count` networks as stretches (start, stop, seed) that share a seed."""
        start = 0
        for own_seed, alike in groupby(self.seeds(count, seed)):
            stop = start + len(list(alike))
            yield start, stop, own_seed
            start = stop


class Played(NamedTuple):
    """What `Generation.play` returns. Each is (blueprints).

    fitness: -inf for an invalid trial.
    halfway: the fitness after half of the horizon, or NaN if the task doesn't tell it.
    steps: those simulated.
    """

    fitness: Floats
    halfway: Floats
    steps: Ints
