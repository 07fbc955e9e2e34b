"""Playing a batch of networks' episodes on the engine, a little at a time."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from evodb.compiled import threads
from evodb.compiled.dynamics import Dynamics
from evodb.compiled.engine import (
    DONE,
    FAULT,
    HALFWAY,
    OUTCOMES,
    RETURN,
    STEPS,
    Job,
    advance,
    new_memory,
)
from evodb.compiled.lanes import LANES, NO_FAULT
from evodb.compiled.plans import MOST_NETWORKS, Plan
from evodb.core.arrays import Floats, Ints

# Python sees Ctrl-C and commits only between calls of the engine, so each should take about this.
_CALL_SECONDS = 0.02
_LINKS_IN_FIRST_CALL, _LINKS_AS_COSTLY_AS_A_STEP = 2_000_000, 200
_NOTHING, _FROM_ZERO = np.zeros((0, 0, 0)), np.zeros(MOST_NETWORKS, np.int64)


class Rollouts:
    """The episodes of a plan's networks. Each array is (networks, episodes), and `run` fills it.

    returns: the sums of the rewards. `halfway` has them after half of the horizon, if asked for.
    steps: how many were simulated.
    done: 1 if the simulator ended the episode, and 0 if the horizon did.
    ends: if asked for, the rows from which the episodes that aren't `done` can go on.
    moments: those of all inputs in each episode of the first `observed` networks, on a third axis.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        plan: Plan,
        episodes: int,
        *,
        observed: int = 0,
        keep_ends: bool = False,
    ) -> None:
        sizes = plan.inputs, len(plan.shared_sources) - plan.weights.shape[1]
        if sizes != dynamics.sizes:  # compiled code would read and write beyond its rows
            raise ValueError(f"expected (inputs, outputs) of {dynamics.sizes}, and got {sizes}")
        self._dynamics, self._plan, self._observed = dynamics, plan, observed
        shape = (len(plan.weights), episodes)
        outcomes = self._outcomes = np.zeros((OUTCOMES, *shape))
        self.returns: Floats = outcomes[RETURN]
        self.halfway: Floats = outcomes[HALFWAY]
        self.steps: Floats = outcomes[STEPS]
        self.done: Floats = outcomes[DONE]
        self.ends = np.empty((*shape, plan.slots + dynamics.width)) if keep_ends else _NOTHING
        self.moments = np.zeros((observed, episodes, 1 + 4 * plan.inputs)) if observed else _NOTHING

    def run(
        self,
        starts: Floats,
        horizon: int,
        first_starts: Ints = _FROM_ZERO,
        *,
        only: int | None = None,
        halfway: int = 0,
        window: int = 0,
        together: bool = False,
    ) -> Iterator[slice]:
        """Play all networks, or `only` one, and give their rows in order as they finish.

        A network's episodes begin from the rows of `starts`, from its place in `first_starts`
        (networks) on, or from 0. See `Job` for the rest. The first faulty network raises.
        """
        dynamics, plan = self._dynamics, self._plan
        first, count = (0, len(plan.weights)) if only is None else (only, 1)
        starts = np.ascontiguousarray(starts)  # another layout would compile the engine again
        arrays = (starts, first_starts, self._outcomes, self.ends, self.moments)
        rules = (
            dynamics.width,
            dynamics.rows,
            int(horizon),
            halfway,
            window,
            int(together),
            self._observed,
        )
        jobs, calls = [], []
        for share in self._shares(first, count, 1 if together else threads.available()):
            numbers = dynamics.addresses_for(share[2] * share[4]) + rules + share
            jobs.append(Job._make(numbers))
            calls.append(
                partial(advance, tuple(plan), numbers, arrays, *new_memory(plan, jobs[-1]))
            )
        ticks = _LINKS_IN_FIRST_CALL // (plan.weights.shape[1] + _LINKS_AS_COSTLY_AS_A_STEP) + 1
        ticks = min(ticks, dynamics.ticks)
        reported, any_fault = 0, False
        while reported < count:
            began, finished = time.perf_counter(), count
            for job, (own, faulted) in zip(jobs, threads.side_by_side(calls, ticks), strict=True):
                finished = min(finished, job.first - first + own * job.stride)
                any_fault |= faulted
            seconds = time.perf_counter() - began
            ticks = dynamics.ticks = int(ticks * min(_CALL_SECONDS / (seconds + 1e-9), 2.0)) + 1
            if finished > reported:
                rows = slice(first + reported, first + finished)
                yield from self._before_fault(rows) if any_fault else (rows,)
                reported = finished

    def _shares(self, first: int, count: int, most: int) -> list[tuple[int, ...]]:
        """For each of up to `most` threads, the last five fields of its `Job`.

        Networks are dealt out in turn. One network's episodes are divided if there are enough to
        fill the lanes, or if its wide layers run an episode at a time anyway.
        """
        episodes = self.steps.shape[1]
        if most == 1:
            return [(first, 1, count, 0, episodes)]
        if count > 1:
            sets = min(most, count)
            return [(first + n, sets, len(range(n, count, sets)), 0, episodes) for n in range(sets)]
        fewest = 1 if len(self._plan.wide_weights) else LANES
        sets = max(min(most, episodes // fewest), 1)
        edges = [episodes * n // sets for n in range(sets + 1)]
        return [(first, 1, 1, start, stop - start) for start, stop in pairwise(edges)]

    def _before_fault(self, rows: slice) -> Iterator[slice]:
        faults = self._outcomes[FAULT, rows]
        faulty = np.argwhere(faults != NO_FAULT)
        if not len(faulty):
            yield rows
            return
        network, episode = faulty[0].tolist()
        if network:
            yield slice(rows.start, rows.start + network)
        raise self._dynamics.fault(faults[network, episode])
