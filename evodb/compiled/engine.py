"""The rollout engine: each of 16 lanes runs an episode, and takes the next when that ends.

It is compiled once, for all tasks and networks. A task is two addresses, those of its `Dynamics`.
"""

from typing import Any, NamedTuple

import numpy as np

from evodb.compiled.jit import inline, kernel_in_place
from evodb.compiled.lane_networks import Workspace, load_network, run_networks
from evodb.compiled.lanes import LANES, NO_FAULT, call_at, load, lowest_lane, store
from evodb.compiled.plans import WIDEST, Plan
from evodb.core.arrays import Floats, Ints

RETURN, HALFWAY, STEPS, DONE, FAULT = range(5)
OUTCOMES = 5
_ALL_LANES = (1 << LANES) - 1
_LARGEST = 1e140  # of an input whose moments are taken, so that its squares stay finite

# The integers that last from call to call: three rows for the lanes, the counters, and then for
# each network how many episodes have begun, and how many have ended.
_OWNERS, _EPISODES, _BEGAN, _COUNTERS, _PER_NETWORK = range(0, 5 * LANES, LANES)
_BUSY, _TICK, _OLDEST, _UNTOUCHED, _FINISHED = range(_COUNTERS, _COUNTERS + 5)


class Job(NamedTuple):
    """What a set of lanes is to do. It runs so many `networks`: `first`, `first + stride`, ...

    first_episode, episodes: which of each network's episodes it plays.
    observe, step, width, rows: from the `Dynamics`.
    halfway: the step after which the return is noted as well, or 0.
    window: if not 0, the return counts only so many of the last steps.
    together: whether all running episodes end when one does.
    observed: the networks before this one report the moments of their inputs.
    """

    observe: int
    step: int
    width: int
    rows: int
    horizon: int
    halfway: int
    window: int
    together: int
    observed: int
    first: int
    stride: int
    networks: int
    first_episode: int
    episodes: int


def new_memory(plan: Plan, job: Job) -> tuple[Floats, Ints]:
    """The floats and the integers that `advance` keeps its lanes in."""
    rows = plan.slots + len(plan.shared_sources) + job.rows + job.window + 4 * plan.inputs
    integers = _PER_NETWORK + 2 * job.networks + LANES * plan.sources.shape[1]
    return np.zeros((rows + WIDEST + 5) * LANES + 8), np.zeros(integers, np.int64)


class _Lanes(NamedTuple):
    """The memory, in its parts."""

    kept: Floats  # the slots and then the state: all that an episode needs to go on
    simulator: Floats  # the rows of the `Dynamics`
    recent: Floats  # the rewards of the window, in a ring
    moments: Floats  # as in core/moments.py
    totals: Floats  # the return, and what it was halfway
    integers: Ints


@inline
def _parts(plan: Plan, job: Job, floats: Floats, integers: Ints) -> tuple[_Lanes, Workspace]:
    start = (64 - np.int64(floats.ctypes.data) % 64) % 64 // 8  # so that no load straddles lines
    rows = floats[start : start + len(floats) - 8].reshape(-1, LANES)
    slots = plan.inputs + len(plan.link_offsets)
    recent = slots + job.rows
    moments = recent + job.window
    totals = moments + 1 + 4 * plan.inputs
    weights = totals + 2 + WIDEST + 2
    outputs = weights + plan.weights.shape[1]
    sources = integers[_PER_NETWORK + 2 * job.networks :].reshape(-1, LANES)
    return (
        _Lanes(
            rows[: slots + job.width],
            rows[slots:recent],
            rows[recent:moments],
            rows[moments:totals],
            rows[totals:],
            integers,
        ),
        Workspace(rows[:slots], rows[outputs:], rows[totals + 2 :], rows[weights:outputs], sources),
    )


@kernel_in_place
def advance(
    given: tuple[Any, ...],
    numbers: tuple[int, ...],
    arrays: tuple[Any, ...],
    floats: Floats,
    integers: Ints,
    ticks: int,
) -> tuple[int, bool]:
    """Run for `ticks` steps or to a fault. Returns how many of the job's first networks are done,
    and whether there was a fault.

    `given` is a `Plan` and `numbers` a `Job`, as plain tuples, which cross over much faster.
    `arrays` are `starts`, `first_starts`, `outcomes`, `ends` and `moments`, as in `Rollouts`.
    """
    plan, job = Plan(*given), Job(*numbers)
    starts, first_starts, outcomes, ends, moments = arrays
    lanes, work = _parts(plan, job, floats, integers)
    busy, tick = integers[_BUSY], integers[_TICK]
    last_tick = tick + ticks
    deadline, watched, faulted = tick, 0, False
    store(work.slots, plan.inputs, 1.0)
    for lane in range(LANES):
        if not tick:
            integers[_OWNERS + lane] = -1
        watched |= (integers[_OWNERS + lane] < job.observed) << lane

    while tick < last_tick and not faulted:
        idle = ~busy & _ALL_LANES
        while idle:
            lane = lowest_lane(idle)
            idle &= idle - 1
            own = integers[_OWNERS + lane]
            turn = _next_turn(integers, job, own, len(plan.wide_weights) == 0)
            if turn == job.networks:
                break
            network = job.first + turn * job.stride
            episode = job.first_episode + integers[_PER_NETWORK + turn]
            integers[_PER_NETWORK + turn] += 1
            if network != own:
                load_network(plan, work, lane, network)
            integers[_OWNERS + lane], integers[_EPISODES + lane] = network, episode
            integers[_BEGAN + lane] = tick
            _begin(plan, lanes, lane, starts, first_starts[network] + episode)
            busy |= 1 << lane
            watched &= ~(1 << lane)
            if network < job.observed:
                watched |= 1 << lane
                _clear_moments(lanes.moments, lane, plan.inputs)
            deadline = min(deadline, tick + (job.halfway or job.horizon))
        if not busy:
            break
        if tick == deadline:
            deadline = _next_deadline(integers, job, busy, tick, last_tick)

        done = 0
        while not done and tick < deadline:
            call_at(job.observe, lanes.simulator, work.slots, busy)
            if watched & busy:
                _add_to_moments(lanes.moments, work.slots, plan.inputs)
            run_networks(plan, work, busy, integers)
            done = call_at(job.step, lanes.simulator, work.outputs, busy) & busy
            reward = load(lanes.simulator, job.width)
            store(lanes.totals, 0, load(lanes.totals, 0) + reward)
            if job.window:
                store(lanes.recent, tick % job.window, reward)
            tick += 1

        halted = job.together and done != 0
        due = busy if halted or tick == deadline else done
        while due:
            lane = lowest_lane(due)
            due &= due - 1
            steps, is_done = tick - integers[_BEGAN + lane], done >> lane & 1
            if steps <= job.halfway:
                lanes.totals[1, lane] = lanes.totals[0, lane]
            if not (is_done or halted or steps == job.horizon):
                continue
            busy &= ~(1 << lane)
            network, episode = integers[_OWNERS + lane], integers[_EPISODES + lane]
            fault = lanes.simulator[job.width + 1, lane]
            faulted |= fault != NO_FAULT
            outcomes[RETURN, network, episode] = _return_of(lanes, job, lane, tick, steps)
            outcomes[HALFWAY, network, episode] = lanes.totals[1, lane]
            outcomes[STEPS, network, episode] = steps
            outcomes[DONE, network, episode] = is_done
            outcomes[FAULT, network, episode] = fault
            for row in range(0 if is_done else ends.shape[2]):
                ends[network, episode, row] = lanes.kept[row, lane]
            for row in range(moments.shape[2] if network < job.observed else 0):
                moments[network, episode, row] = lanes.moments[row, lane]
            integers[_PER_NETWORK + job.networks + (network - job.first) // job.stride] += 1

    integers[_BUSY], integers[_TICK] = busy, tick
    ended = _PER_NETWORK + job.networks
    while (
        integers[_FINISHED] < job.networks and integers[ended + integers[_FINISHED]] == job.episodes
    ):
        integers[_FINISHED] += 1
    return int(integers[_FINISHED]), faulted


@inline
def _next_turn(integers: Ints, job: Job, own: int, spread: bool) -> int:
    """Which of the job's networks a lane serves next, or their count if no episode is left.

    With `spread`, a lane keeps its `own` network, whose weights it holds, and then takes an
    untouched one. Otherwise, and at the end, it helps with the oldest.
    """
    if spread and own >= 0:
        turn = (own - job.first) // job.stride
        if integers[_PER_NETWORK + turn] < job.episodes:
            return turn
    if spread and integers[_UNTOUCHED] < job.networks:
        integers[_UNTOUCHED] += 1
        return int(integers[_UNTOUCHED] - 1)
    while (
        integers[_OLDEST] < job.networks
        and integers[_PER_NETWORK + integers[_OLDEST]] == job.episodes
    ):
        integers[_OLDEST] += 1
    return int(integers[_OLDEST])


@inline
def _begin(plan: Plan, lanes: _Lanes, lane: int, starts: Floats, start: int) -> None:
    """A start is a state, or an earlier episode's end with the network's memory in front."""
    first = len(lanes.kept) - starts.shape[1]
    for row in range(plan.inputs + 1, first if plan.remembers else 0):
        lanes.kept[row, lane] = 0.0
    for column in range(starts.shape[1]):
        lanes.kept[first + column, lane] = starts[start, column]
    lanes.totals[0, lane] = 0.0


@inline
def _next_deadline(integers: Ints, job: Job, busy: int, tick: int, latest: int) -> int:
    """The next tick at which an episode is halfway or at the horizon."""
    for lane in range(LANES):
        if busy >> lane & 1:
            began = integers[_BEGAN + lane]
            latest = min(
                latest, began + (job.halfway if tick < began + job.halfway else job.horizon)
            )
    return latest


@inline
def _return_of(lanes: _Lanes, job: Job, lane: int, tick: int, steps: int) -> float:
    total = 0.0 if job.window else float(lanes.totals[0, lane])
    for earlier in range(tick - min(job.window, steps), tick):
        total += lanes.recent[earlier % job.window, lane]
    return total


@inline
def _clear_moments(moments: Floats, lane: int, inputs: int) -> None:
    for row in range(1 + 2 * inputs):
        moments[row, lane] = 0.0
    for row in range(1 + 2 * inputs, 1 + 3 * inputs):
        moments[row, lane], moments[row + inputs, lane] = np.inf, -np.inf


@inline
def _add_to_moments(moments: Floats, slots: Floats, inputs: int) -> None:
    """By Welford's method, which keeps a constant input exact."""
    count = load(moments, 0) + 1.0
    store(moments, 0, count)
    share = 1.0 / count
    for slot in range(inputs):
        means, squares, lowest, highest = 1, 1 + inputs, 1 + 2 * inputs, 1 + 3 * inputs
        value = min(max(load(slots, slot), -_LARGEST), _LARGEST)
        difference = value - load(moments, means + slot)
        mean = load(moments, means + slot) + difference * share
        store(moments, means + slot, mean)
        store(moments, squares + slot, load(moments, squares + slot) + difference * (value - mean))
        store(moments, lowest + slot, min(load(moments, lowest + slot), value))
        store(moments, highest + slot, max(load(moments, highest + slot), value))
