"""Comparing a compiled simulation with its own plain Python, step by step."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evodb.compiled.actions import decided
from evodb.compiled.draws import Draws
from evodb.compiled.dynamics import Dynamics
from evodb.compiled.episode import Episode
from evodb.compiled.states import State
from evodb.compiled.vectoriser.merging import like
from evodb.core.arrays import Array, Floats
from evodb.core.contract import ContractError
from evodb.core.text import shown
from evodb.envs.simulation.stepping import scene_of
from evodb.envs.simulation.task import Simulation
from evodb.envs.user.probes import SEED

# `math`, `**` and sums differ in their last bits, which one step may magnify.
_TOLERANCE = 1e-7
_CHANGE_OF_ACTION = 0.3  # a held action takes the state further than one that changes each step


def difference_from_python(simulation: Simulation, episodes: int, steps: int) -> str | None:
    """The first difference in episodes of random actions, or None.

    Both forms take each step from the compiled one's state, so that rounding can't add up.
    """
    simulator, rng = simulation._simulator, np.random.default_rng(SEED)
    problem = simulator.problem
    states, positions = simulator.plain_starts([SEED], episodes)
    for model, start in zip(states, simulator.dynamics.starts(states, positions), strict=True):
        episode = Episode(simulator.dynamics, start)
        scene_of(simulation.draw(episode.state), 0.0)
        outputs = rng.random(problem.outputs)
        for step in range(min(steps, problem.horizon)):
            if rng.random() < _CHANGE_OF_ACTION:
                outputs = rng.random(problem.outputs)
            before, state = episode.row, episode.state
            inputs = episode.observe()
            reward, done = episode.step(outputs)
            if not (step or np.isfinite(inputs).all()):
                raise ContractError(f"an input is NaN or infinite at the start: {shown(inputs)}")
            compiled = {
                "the observation": inputs,
                "the next state": episode.state,
                "the reward": reward,
            }
            if not np.isfinite(_flat(compiled)).all():
                break  # Python may raise where a float overflows
            plain = list(_plain_step(simulator.dynamics, before, outputs, model))
            model = plain[1]
            for (what, ours), theirs in zip(
                (compiled | {"done": done}).items(), plain, strict=True
            ):
                if not _close(_flat(ours), _flat(theirs)):
                    return (
                        f"from the state {shown(state)}, {what} is {shown(ours)} when compiled, "
                        f"and {shown(theirs)} in plain Python"
                    )
            if done:
                break
    return None


def _plain_step(dynamics: Dynamics, row: Floats, outputs: Floats, model: State) -> Iterator[Any]:
    """The observation, the next state, the reward and whether it is done.

    `model` is the state that plain Python gave last.
    """
    state = _shared_as_in(model, dynamics.layout.unpack(row), {})
    rng = Draws(row[-1:].view(np.int64).copy())
    seen = dynamics.observe(state, rng) if dynamics.observe_draws else dynamics.observe(state)
    yield _flat(seen)  # a copy, as `step` may change an array in it
    action: Any = decided(dynamics.actions, outputs)
    arguments = state, action if len(action) > 1 else action[0]
    state, reward, done = dynamics.step(*arguments, *([rng] if dynamics.step_draws else []))
    yield from (state, reward, bool(done))


def _shared_as_in(model: State, state: State, seen: dict[object, Any]) -> State:
    """The state, with one object or one piece of memory wherever the model's parts share one."""
    if isinstance(model, dict):
        state = {key: _shared_as_in(model[key], state[key], seen) for key in model}
    elif isinstance(model, tuple | list) and isinstance(state, tuple | list):
        state = like(state, [_shared_as_in(*pair, seen) for pair in zip(model, state, strict=True)])
    elif isinstance(model, np.ndarray) and isinstance(state, np.ndarray):
        state = _view_as_in(model, state, seen)
    if isinstance(model, tuple):  # by its text too, as one (0, 0) may have become (0.0, 0.0)
        return seen.setdefault((id(model), repr(state)), state)
    is_changeable = isinstance(model, list | dict | np.ndarray)
    return seen.setdefault(id(model), state) if is_changeable else state


def _view_as_in(model: Array, cells: Array, seen: dict[object, Any]) -> Array:
    """The cells, placed in new memory just as the model is in that of the array that it views."""
    base = model.base if isinstance(model.base, np.ndarray) else model
    if not (model.size and model.dtype == cells.dtype and base.flags.forc):
        return cells
    memory = seen.setdefault(("memory", id(base)), np.empty(base.nbytes, np.uint8))
    offset = model.ctypes.data - base.ctypes.data
    view: Array = np.ndarray(model.shape, model.dtype, memory, offset, model.strides)
    view[...] = cells
    return view


def _flat(value: Any) -> Floats:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, tuple | list):
        return np.concatenate([np.empty(0), *map(_flat, value)])
    return np.array(value, np.float64).ravel()


def _close(a: Floats, b: Floats) -> bool:
    return a.shape == b.shape and bool(np.all(np.abs(a - b) <= _TOLERANCE * (1.0 + np.abs(a))))
