"""The check of an environment before a run: what it returns, and whether a trial repeats."""

import inspect
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from evodb.core.contract import ContractError
from evodb.core.problem import Problem
from evodb.core.scenes import Readout
from evodb.core.spaces import reset_seeds
from evodb.envs.gym.episodes import Episodes
from evodb.envs.gym.instances import Instances, layers_of
from evodb.envs.gym.reading import observation_of_reset, parts_of_step
from evodb.envs.user import probes
from evodb.envs.user.adapter import signature_of
from evodb.envs.user.timeouts import TimedOut, time_limit

_INTERFACE = ("observation_space", "action_space", "reset", "step", "close")
_EPISODES = 2
_EPISODES_OF_A_SERIES = 10
_MOST_STEPS = 50  # in an episode


def require_interface(env: Any) -> None:
    """Raise `ContractError` unless this object has the attributes of a Gymnasium environment."""
    if any(kind.__module__.startswith("gym.") for kind in type(env).__mro__):
        raise ContractError(
            "it is an environment of the old package `gym`. Use `import gymnasium as gym`, and "
            "have reset(seed=None, options=None) return (observation, info) and step() return "
            "(observation, reward, terminated, truncated, info). The package shimmy can wrap it "
            "instead"
        )
    for name in _INTERFACE:
        if not hasattr(env, name):
            raise ContractError(f"it makes a {type(env).__name__}, which has no {name}")
    parameters = signature_of(env.reset).parameters
    takes_any = any(each.kind is inspect.Parameter.VAR_KEYWORD for each in parameters.values())
    if "seed" not in parameters and not takes_any:
        raise ContractError(
            "reset() must take a seed. Define it as reset(self, *, seed=None, options=None), and "
            "begin it with super().reset(seed=seed)"
        )


def why_unrepeatable(instances: Instances, episodes: Episodes, problem: Problem) -> str | None:
    """Play a short trial, another one, and the first again, each on the instance a run would use.

    Returns how the first trial differed, or None. Raises `ContractError` for what can't be read.
    """
    trial = partial(_short_trial, instances, episodes, problem)
    with probes.probing():
        try:
            first = trial(0, probes.SEED)
        except (ContractError, TimedOut):
            raise
        except Exception:
            _check_unwrapped(instances, episodes)
            raise
        trial(1, probes.OTHER_SEED)
        difference = _difference(first, trial(0, probes.SEED))
        if difference is None:
            return None
        if instances.reuse:
            cause = "Its `reset` leaves state behind, so set task.reuse=false"
        else:
            cause = "Its instances share state, or it draws from a generator that evodb can't seed"
        return f"with one network and one seed, {difference}. {cause}"
    return None


def require_new_episodes(instances: Instances, episodes: Episodes, problem: Problem) -> None:
    """Raise `ContractError` if an instance's episodes vary, but always in the same order.

    Every trial would then play the first few, and validation would confirm a network on them.
    """
    trial = partial(_short_trial, instances, episodes, problem, 0)
    with probes.probing():
        first = trial(probes.SEED, 1)
        if _difference(first, trial(probes.OTHER_SEED, 1)):
            return
        series = trial(probes.SEED, _EPISODES_OF_A_SERIES)
        if not any(_difference(first, [episode]) for episode in series):
            return  # it has only one episode
        others = (trial(n * probes.OTHER_SEED, _EPISODES_OF_A_SERIES) for n in (1, 2, 3))
        if not any(_difference(series, other) for other in others):
            raise ContractError(
                "its episodes vary, but not with the seed that reset() gets, so every trial would "
                "play the same first few. Call super().reset(seed=seed), and draw from "
                "self.np_random in place of a counter or a generator with a fixed seed. If you "
                "want a fixed series of episodes, give its length as task.episodes"
            )


def _short_trial(
    instances: Instances,
    episodes: Episodes,
    problem: Problem,
    row: int,
    seed: int,
    count: int = _EPISODES,
) -> list[list[Readout]]:
    """The first steps of `count` episodes, played by one of two fixed networks."""
    network = probes.trial_networks(problem, 2).part(row, row + 1)
    seeds = reset_seeds(seed, count)
    with instances.for_trial(seeds[0]) as env:
        return episodes.trace(env, network, seeds, min(problem.horizon, _MOST_STEPS))


def _check_unwrapped(instances: Instances, episodes: Episodes) -> None:
    """A wrapper may raise on a wrong return value before evodb sees it, so look inside."""
    with closing(instances.new(probes.SEED)) as env, time_limit(episodes.timeout):
        *wrappers, inner = layers_of(env)
        if wrappers:
            require_interface(inner)
            observation_of_reset(instances.reset(inner, probes.SEED))
            parts_of_step(inner.step(inner.action_space.sample()))


def _difference(first: list[list[Readout]], second: list[list[Readout]]) -> str | None:
    for episode, (one, other) in enumerate(zip(first, second, strict=True), 1):
        for step, (a, b) in enumerate(zip(one, other, strict=False)):
            where = f"step {step}" if step else "the start"
            if not np.array_equal(a.observation, b.observation, equal_nan=True):
                return f"it gave two different observations at {where} of episode {episode}"
            if not np.array_equal(a.score, b.score, equal_nan=True):
                return f"it gave two different rewards at {where} of episode {episode}"
        if len(one) != len(other):
            return f"episode {episode} took {len(one) - 1} steps and then {len(other) - 1}"
    return None
