"""Stepping a simulation from Python: to show an episode, and to sample its inputs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from evodb.compiled.actions import decided
from evodb.compiled.circuits import Controller
from evodb.compiled.episode import Episode
from evodb.compiled.states import State
from evodb.core.arrays import Floats
from evodb.core.contract import ContractError
from evodb.core.moments import Observer
from evodb.core.networks import Networks
from evodb.core.normalisation import SAMPLED_STEPS
from evodb.core.scenes import Drawing, Readout, Scene, Tiles
from evodb.core.text import shown
from evodb.envs.simulation.simulator import Simulator
from evodb.envs.user.episodes import LONGEST_SAMPLED_EPISODE, MOST_SAMPLED_EPISODES
from evodb.envs.user.probes import SEED


def scenes(
    simulator: Simulator,
    network: Networks,
    start: Floats,
    horizon: int,
    draw: Callable[[State], Any],
) -> Iterator[Scene]:
    """The episode from `start` (width): its first scene, and then one for each step."""
    problem, controller = simulator.problem, Controller(network)
    episode = Episode(simulator.dynamics, start)
    score, over = 0.0, False
    for steps in range(horizon + 1):
        state, inputs = episode.state, episode.observe()
        finite = np.isfinite(inputs).all()
        outputs = controller(inputs) if finite else np.full(problem.outputs, np.nan)
        action = tuple(map(float, decided(problem.actions, outputs)))
        names = problem.input_names, problem.action_names
        yield scene_of(draw(state), score) or Readout(tuple(inputs.tolist()), action, score, *names)
        if over or steps == horizon:
            return
        reward, over = episode.step(outputs)
        score += reward


def scene_of(drawn: Any, score: float) -> Scene | None:
    """What `draw` returned, as a scene with plain values."""
    if drawn is None:
        return None
    try:
        if isinstance(drawn, Drawing):
            left, right, bottom, top = map(float, drawn.view)
            if not (0 < right - left < np.inf and 0 < top - bottom < np.inf):
                raise ValueError("the view is (left, right, bottom, top)")
            lines = tuple(tuple((float(x), float(y)) for x, y in line) for line in drawn.lines)
            circles = tuple((float(x), float(y), float(radius)) for x, y, radius in drawn.circles)
            return Drawing((left, right, bottom, top), lines, circles, score)
        rows = drawn.splitlines() if isinstance(drawn, str) else drawn
        return Tiles(tuple("".join(row) for row in rows), score)
    except (TypeError, ValueError) as error:
        raise ContractError(
            f"draw() must return an evodb.Drawing or rows of text, not {shown(drawn)}: {error}"
        ) from None


def sample_inputs(simulator: Simulator) -> Floats:
    """The moments of the normalised inputs over about `SAMPLED_STEPS` random actions."""
    problem, rng = simulator.problem, np.random.default_rng(SEED)
    observer = Observer(problem.normalised)
    for seed in range(MOST_SAMPLED_EPISODES):
        episode = Episode(simulator.dynamics, simulator.starts([SEED + seed], 1)[0])
        steps = min(problem.horizon, LONGEST_SAMPLED_EPISODE)
        for outputs in rng.random((steps, problem.outputs)):
            observer.add(episode.observe())
            _, over = episode.step(outputs)
            if over:
                break
        if observer.steps >= SAMPLED_STEPS:
            break
    return observer.moments()
