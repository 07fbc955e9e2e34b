"""What the evolution strategies share: their network, and a centre that moves among its samples.

The centre is the one survivor of each generation. It is the parent of the samples, and the child
of the centre before it and of the best sample.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from evodb.algorithms.parts.layered import FAINT_BIAS, FaintBias, is_like_poles
from evodb.core.algorithm import Algorithm, Generation
from evodb.core.arrays import Floats
from evodb.core.conditions import Played
from evodb.core.mlp import Mlp, MlpActivation
from evodb.core.population import Blueprints, Genotypes, Selection
from evodb.core.problem import Problem
from evodb.core.samples import noise
from evodb.core.settings import MAX_HIDDEN, MAX_POPULATION, MAX_WEIGHTS, check_weights
from evodb.core.vector import Vector
from evodb.errors import BadInput

_Width: TypeAlias = Annotated[int, Meta(ge=1, le=MAX_HIDDEN)]
HiddenLayers: TypeAlias = Annotated[
    Annotated[int, Meta(ge=0, le=MAX_HIDDEN)] | Annotated[tuple[_Width, ...], Meta(max_length=8)],
    Meta(description="Hidden units: 0 for a linear policy, or a list such as [64,64] for layers."),
]
Pairs: TypeAlias = Annotated[
    Annotated[int, Meta(ge=1, le=MAX_POPULATION // 2)] | None,
    Meta(description="Mirrored pairs of samples a generation. Unset: by the number of weights."),
]
Sigma: TypeAlias = Annotated[
    float, Meta(gt=0, le=1e6, description="The deviation of the noise on each weight, at first.")
]
SharedEpisodes: TypeAlias = Annotated[
    bool, Meta(description="The two samples of a pair play the same episodes.")
]


class Strategy(Algorithm, frozen=True, kw_only=True):
    """The settings of a strategy's network, and the encoding that follows."""

    takes_parameters: ClassVar[bool] = True
    later_settings: ClassVar[tuple[str, ...]] = ("faint_bias",)

    hidden: HiddenLayers = 0
    activation: Annotated[MlpActivation, Meta(description="Of the hidden units.")] = "tanh"
    bias: Annotated[bool, Meta(description="Give each unit a constant input.")] = True
    faint_bias: FaintBias = False
    recurrent: Annotated[
        bool, Meta(description="Feed each hidden layer back. On where the task hides state.")
    ] = False
    fan_in_scaled: Annotated[
        bool,
        Meta(
            description="Divide a unit's weights by the square root of their number, so that one "
            "step size suits networks of any size."
        ),
    ] = True

    def encoding(self, problem: Problem) -> Mlp | Vector:
        """A perceptron with the layers of `hidden`, or the task's own parameters."""
        if problem.parameters:
            return vector_encoding(problem, self.hidden)
        bias = problem.bias * FAINT_BIAS if self.faint_bias else problem.bias
        return Mlp(
            input_scale=problem.input_scale,
            actions=problem.actions,
            hidden=layers_of(self.hidden),
            activation=self.activation,
            bias=bias if self.bias else 0.0,
            recurrent=self.recurrent,
            fan_in_scaled=self.fan_in_scaled,
        )

    def pair_count(self, size: int) -> int:
        """The mirrored pairs of samples in a first generation, with `size` weights in each."""
        raise NotImplementedError

    def check(self, problem: Problem, budget: int) -> None:
        """Refuse a generation that would need gigabytes."""
        size = self.encoding(problem).size
        check_weights(2 * self.pair_count(size) * size)

    def __post_init__(self) -> None:
        check_feedback(self.hidden, self.recurrent)


def check_feedback(hidden: int | tuple[int, ...], recurrent: bool) -> None:
    """Raise ValueError if the settings ask for a recurrent linear policy."""
    if recurrent and not layers_of(hidden):
        raise ValueError("a linear policy has no hidden layer to feed back: set recurrent=false")


def vector_encoding(problem: Problem, hidden: int | tuple[int, ...]) -> Vector:
    """The encoding of a problem's parameters. Refuses settings that ask for hidden units."""
    if layers_of(hidden):
        raise BadInput(
            "This task takes a vector of parameters, so there is no network: set algo.hidden=0."
        )
    return Vector(start=problem.parameters)


def first_step(problem: Problem) -> float:
    """A deviation for a problem's parameters: 0.3 of the start's root mean square, or 0.5 at 0."""
    start = np.clip(problem.parameters, -1e100, 1e100)  # so that the squares can't overflow
    size = length_of(start) / math.sqrt(len(start))
    return float(f"{min(max(0.3 * size, 1e-6), 1e6):.2g}") if size else 0.5


def layers_of(hidden: int | tuple[int, ...]) -> tuple[int, ...]:
    """The width of each hidden layer that the setting `hidden` asks for."""
    if isinstance(hidden, int):
        return (hidden,) if hidden else ()
    return hidden


def network_defaults(problem: Problem) -> dict[str, Any]:
    """The network that a strategy gets on this task, or its first step among parameters."""
    if problem.parameters:
        return {"hidden": 0, "sigma": first_step(problem)}
    memory = {"recurrent": True, "hidden": 3} if problem.needs_memory else {}
    return {"faint_bias": is_like_poles(problem), **memory}


def pairs_within_limit(pairs: int, size: int) -> int:
    """As many of these pairs as one generation may hold, with `size` weights in each sample."""
    return max(min(pairs, MAX_WEIGHTS // (2 * size), MAX_POPULATION // 2), 1)


def first_weights(rng: np.random.Generator, encoding: Mlp | Vector, size: int) -> Floats:
    """Where a search starts, as (size). A network has outputs of zero, and random hidden units."""
    if isinstance(encoding, Vector):
        return np.array(encoding.start, np.float64)
    wiring = encoding.wiring(size)
    first_output = len(encoding.input_scale) + 1 + len(wiring.operations) - encoding.outputs
    weights = noise(int(rng.integers(2**63)), size) * (wiring.targets < first_output)
    if not encoding.fan_in_scaled:
        weights /= np.sqrt(np.bincount(wiring.targets)[wiring.targets])
    return weights + 0.0  # never -0.0


class Centre(NamedTuple):
    """The centre's weights (weights), and its ids as a genotype and as a blueprint."""

    weights: Floats
    genotype: int
    blueprint: int

    @classmethod
    def born(
        cls,
        generation: Generation,
        weights: Floats,
        operator: str,
        genotypes: tuple[int, int] = (0, 0),
        blueprints: tuple[int, int] = (0, 0),
    ) -> "Centre":
        """Record a centre, whose two parents have these ids."""
        born = generation.bear(weights[np.newaxis], operator, genotypes[:1], genotypes[1:])
        formed = generation.form([born.ids], operator, blueprints[:1], blueprints[1:])
        return cls(weights, int(born.ids[0]), int(formed.ids[0]))

    @classmethod
    def surviving(cls, generation: Generation) -> "Centre | None":
        """That of the last generation, or None at a start or restart."""
        before = generation.population
        if not len(before.genotypes):
            return None
        weights = before.genotypes.genomes.weights
        return cls(weights, int(before.genotypes.ids[0]), int(before.blueprints.ids[0]))

    def copies(self, count: int) -> Blueprints:
        """Its blueprint, `count` times over."""
        return Blueprints(np.full(count, self.blueprint), np.full((count, 1), self.genotype))


class Samples(NamedTuple):
    """Samples that have been tried. `offsets` (samples, weights) is each one minus the centre."""

    genotypes: Genotypes
    blueprints: Blueprints
    offsets: Floats
    played: Played

    @property
    def fitness(self) -> Floats:
        """As (samples), where an invalid trial counts as the worst valid one."""
        valid = self.played.fitness > -np.inf
        return np.maximum(
            self.played.fitness, self.played.fitness[valid].min() if valid.any() else 0
        )


def try_samples(
    generation: Generation,
    centre: Centre,
    born: Genotypes,
    *,
    sharing: int = 2,
    horizon: int = 0,
    episodes: int = 1,
) -> Samples:
    """Try the samples. Each `sharing` of them in a row play the same episodes."""
    count = len(born)
    blueprints = generation.form(born.ids[:, np.newaxis], "sample", [centre.blueprint] * count)
    draws = np.arange(count) // sharing
    played = generation.play(blueprints, draws, horizon, episodes)
    return Samples(born, blueprints, born.genomes.matrix() - centre.weights, played)


def move_centre(
    generation: Generation,
    centre: Centre,
    samples: Samples,
    step: Floats,
    memory: Mapping[str, ArrayLike],
    operator: str = "centre",
) -> Selection:
    """Record the centre after `step` (weights), and keep it alone as a candidate for champion."""
    best = int(samples.played.fitness.argmax())
    genotypes = centre.genotype, int(samples.genotypes.ids[best])
    blueprints = centre.blueprint, int(samples.blueprints.ids[best])
    moved = Centre.born(generation, centre.weights + step, operator, genotypes, blueprints)
    kept = moved.copies(1)
    # On a noisy task, it is validation that tries the centre.
    fitness = np.array([-np.inf]) if generation.validates else generation.evaluate(kept)
    return Selection(
        genotypes=np.append(moved.genotype, samples.genotypes.ids),
        fitness=np.append(fitness, samples.played.fitness),
        survived=np.arange(1 + len(samples.genotypes)) == 0,
        blueprints=kept,
        blueprint_fitness=fitness,
        memory=memory,
        nominees=kept,
    )


def weighted_sum(weights: Floats, rows: Floats) -> Floats:
    """`weights` (rows) times `rows` (rows, columns), without BLAS, whose rounding varies."""
    total: Floats = (weights[:, np.newaxis] * rows).sum(axis=0)
    return total


def length_of(vector: Floats) -> float:
    """The Euclidean length, without BLAS."""
    return float(np.sqrt(np.square(vector).sum()))


def ranks_of(values: Floats) -> Floats:
    """Each value's rank from 0 for the lowest. Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    ranks: Floats = (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - 1) / 2
    return ranks
