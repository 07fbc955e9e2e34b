"""How many episodes a trial gets, and how long they are.

There are few where noise is small, and more where it hides the ranking.
All networks of a generation play the same episodes. So an episode that is hard for all of them
hides nothing, and the noise that counts is how much they disagree on which episodes are hard.
"""

from dataclasses import dataclass

import numpy as np

from evodb.core.arrays import Floats

MOST_EPISODES = 10
_MEASURE_EVERY = 5  # generations. One episode can't show its noise, so these have two.
_REMEMBERED = 0.75  # the weight of earlier measurements against the latest
_TOLERATED = 1.5  # the variance of a fitness's noise, in variances of the networks' true fitness
_EPISODES_A_HORIZON = 1_000
FEWEST_SHORT_EPISODES = 2
_TOP_SHARE = 10


@dataclass(slots=True)
class EpisodeCount:
    """`signal` and `noise` are the running shares of the two in the variance of one return."""

    signal: float = 0.0
    noise: float = 0.0

    def of(self, generation: int) -> int:
        """The episodes in each trial of this generation."""
        needed = self.noise / (_TOLERATED * max(self.signal, 1e-9))
        fewest = 1 if generation % _MEASURE_EVERY else 2
        return min(max(round(needed), fewest), MOST_EPISODES)

    def measure(self, returns: Floats) -> None:
        """Take in a generation's (trials, episodes), by a two-way analysis of variance."""
        returns = returns[np.isfinite(returns).all(axis=1)]
        trials, episodes = returns.shape
        if trials < 3 or episodes < 2:
            return
        with np.errstate(over="ignore", invalid="ignore"):
            relative = returns - returns.mean(axis=0)
            means = relative.mean(axis=1, keepdims=True)
            noise = np.square(relative - means).sum() / ((trials - 1) * (episodes - 1))
            signal = np.square(means).sum() / (trials - 1) - noise / episodes
        if 0 < signal + noise < np.inf:
            self.signal = _REMEMBERED * self.signal + float(signal / (signal + noise))
            self.noise = _REMEMBERED * self.noise + float(noise / (signal + noise))


@dataclass(slots=True)
class ShortHorizon:
    """Episodes are cut at the step `horizon`, which doubles as the `steps` of training add up.

    The start of an episode usually ranks poor networks as well as the whole of it does.
    """

    horizon: int
    steps: int = 0

    def measure(self, fitness: Floats, steps: int, full: int) -> None:
        """Take in a generation's fitness (trials) and steps. Whole episodes last `full` steps."""
        self.steps += steps
        best_first = np.sort(fitness)[::-1]
        top = best_first[: max(len(fitness) // _TOP_SHARE, 3)]
        if top[0] == top[-1] or self.steps > _EPISODES_A_HORIZON * self.horizon:
            self.horizon *= 2
        self.horizon = min(self.horizon, full)
