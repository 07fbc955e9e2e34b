"""One generation of `auto` on a noisy task: mirrored samples, and a step along their ranks.

The constants were tuned together, on tasks from balancing to running, at equal steps.
"""

from typing import Any, NamedTuple

import numpy as np

from evodb.algorithms.parts.first_sigma import try_sigmas
from evodb.algorithms.parts.matrix_adaptation import recombination_shares
from evodb.algorithms.parts.stages import Stage, advantages_of, starting_horizon
from evodb.algorithms.parts.strategy import (
    Centre,
    Samples,
    pairs_within_limit,
    try_samples,
    weighted_sum,
)
from evodb.algorithms.parts.survival import Survival
from evodb.core.algorithm import Generation
from evodb.core.arrays import Floats
from evodb.core.conditions import Played
from evodb.core.problem import Continuous, Problem

_PAIRS_A_DRAW, _NETWORK_PAIRS_A_DRAW = 4, 2
_NETWORK_POPULATION = 1.3  # times that of a linear policy with as many weights
_DROPPED = 0.4  # the share of the samples that the step ignores
_STRIDE = 1.25  # times the way to the weighted mean of the others
_STRIDE_OF_CHOICES = 0.7  # their returns are rougher, so the step must average more generations
_LATE_WEIGHT = 2.0
_BOLDER = 3.0  # what multiplies sigma without the bonus, as a fall then costs little


class GradientStep(NamedTuple):
    """What a generation found.

    step: (weights), to add to the centre.
    stage: that of the next generation.
    standing: whether the policy has settled for the bonus for surviving.
    """

    samples: Samples
    step: Floats
    stage: Stage
    standing: bool
    memory: dict[str, Any]


def makes_only_choices(problem: Problem) -> bool:
    """Whether the task has actions, and none of them is continuous."""
    continuous = [isinstance(action, Continuous) for action in problem.actions]
    return bool(continuous) and not any(continuous)


def follow_gradient(
    generation: Generation, centre: Centre, sigma: float | None, pairs: int, linear: bool
) -> GradientStep:
    """Try samples around the centre. `sigma` and `pairs` are those that the search starts with.

    If `sigma` is None, the search's first generation chooses it.
    """
    before, full = generation.population.memory, generation.problem.horizon
    survival = Survival.of(generation, centre)
    if "stage" in before:
        stage = Stage.of(before)
        stage.first_sigma = sigma or stage.first_sigma  # a fork may have changed the setting
        samples, sharing = _try_stage(generation, centre, stage, pairs, linear)
    else:
        horizon = starting_horizon(generation)
        if sigma is None:
            sigma, samples = try_sigmas(generation, centre, horizon)
            sharing = 2
        else:
            samples, sharing = _try_stage(generation, centre, Stage(sigma, horizon), pairs, linear)
        stage = Stage(sigma, horizon, widening=_BOLDER if survival.subtracted else 1.0)

    generation.log(sigma=stage.sigma)
    played = samples.played._replace(fitness=samples.fitness)
    lengths = survival.lengths(played)
    survival.take_note(played, stage.horizon)
    standing = stage.horizon == full and survival.is_standing(played, full)
    if survival.subtracted and not stage.refinements:  # a refinement goes by the true return
        played = played._replace(fitness=played.fitness - survival.bonus * lengths)
        generation.log(subtracted_bonus=survival.bonus)
    survival.subtracted |= standing

    reached = lengths >= stage.horizon
    merit = played.fitness
    if stage.horizon < full:
        merit = merit + _LATE_WEIGHT * _late_rewards(played) * reached
    shares = recombination_shares(advantages_of(merit, sharing), _DROPPED)
    stride = _STRIDE_OF_CHOICES if makes_only_choices(generation.problem) else _STRIDE
    step = stride * weighted_sum(shares, samples.offsets)

    stage = stage.after(generation, played, sharing, len(step), float(reached.mean()))
    if survival.tempting and stage.horizon < full:  # a short episode would hide the fall
        stage = stage.with_horizon(full)
    return GradientStep(samples, step, stage, standing, stage.to_memory() | survival.to_memory())


def _late_rewards(played: Played) -> Floats:
    """What each trial earned in the second half of a short episode, or 0 if that isn't known.

    It foretells the part that was cut off. One good push at the start would otherwise beat a gait.
    """
    late = played.fitness - played.halfway
    return np.where(np.isfinite(late), late, 0.0)


def _try_stage(
    generation: Generation, centre: Centre, stage: Stage, pairs: int, linear: bool
) -> tuple[Samples, int]:
    """A generation's samples, and how many of them in a row have played the same episode.

    Samples that share an episode can be ranked without its luck. Several episodes in a generation
    keep the policy from fitting one start, which a network does more readily.
    """
    grown = pairs * stage.growth * (1.0 if linear else _NETWORK_POPULATION)
    wanted = pairs_within_limit(round(grown), len(centre.weights))
    draws = max(round(wanted / (_PAIRS_A_DRAW if linear else _NETWORK_PAIRS_A_DRAW)), 1)
    pairs_a_draw = wanted // draws
    born = generation.sample(
        centre.weights, stage.sigma, draws * pairs_a_draw, "sample", centre.genotype
    )
    sharing = 2 * pairs_a_draw
    return try_samples(generation, centre, born, horizon=stage.horizon, sharing=sharing), sharing
