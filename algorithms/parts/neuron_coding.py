"""The two kinds of genome that a neuron can have, each with its crossover and mutation."""

from typing import Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from evodb.algorithms.parts.variation import add_noise, add_noise_to_one, one_point, uniform_weights
from evodb.core.arrays import Bools, Ints
from evodb.core.dense import FIRST_OUTPUT_LABEL, Dense
from evodb.core.genomes import Genomes
from evodb.core.problem import Problem
from evodb.core.settings import check_weights
from evodb.errors import BadInput

_BITS_PER_CONNECTION = 24
_HALF_RANGE = 1 << 15


class RealCoding(NamedTuple):
    """A neuron is `size` real weights, one for every link."""

    size: int
    weight_range: float
    mutation: Literal["each", "one"]
    mutation_rate: float
    mutation_scale: float
    normal_noise: bool = False

    def random(self, rng: np.random.Generator, count: int) -> Genomes:
        """`count` neurons with uniform weights."""
        return Genomes.of_matrix(uniform_weights(rng, count, self.size, self.weight_range))

    def offspring(self, rng: np.random.Generator, parents: Genomes, a: Ints, b: Ints) -> Genomes:
        """A mutated one-point cross of each two `parents` at the positions `a` and `b`."""
        weights = parents.matrix()
        crosses = one_point(rng, weights[a], weights[b])
        mutate = add_noise if self.mutation == "each" else add_noise_to_one
        rate, scale = self.mutation_rate, self.mutation_scale
        return Genomes.of_matrix(mutate(rng, crosses, rate, scale, normal=self.normal_noise))


class BitCoding(NamedTuple):
    """SANE's own neuron: a bit string of label/weight pairs. It mutates by bit flips.

    Own choice: a label has 8 bits, and a weight 16 that span ±`weight_range`.
    """

    connections: int
    weight_range: float
    mutation_rate: float

    def random(self, rng: np.random.Generator, count: int) -> Genomes:
        """`count` neurons with random bits."""
        bits = rng.random((count, self.connections * _BITS_PER_CONNECTION)) < 0.5
        return decode_bits(bits, self.weight_range)

    def offspring(self, rng: np.random.Generator, parents: Genomes, a: Ints, b: Ints) -> Genomes:
        """A mutated one-point cross of each two `parents` at the positions `a` and `b`."""
        bits = encode_bits(parents, self.weight_range)
        crosses = one_point(rng, bits[a], bits[b])
        flips = rng.random(crosses.shape) < self.mutation_rate
        return decode_bits(crosses ^ flips, self.weight_range)


NeuronCoding: TypeAlias = RealCoding | BitCoding


class _NeuronSettings(Protocol):
    @property
    def genome(self) -> str: ...
    @property
    def connections(self) -> int: ...
    @property
    def weight_range(self) -> float: ...
    @property
    def mutation(self) -> Literal["each", "one"]: ...
    @property
    def mutation_rate(self) -> float: ...
    @property
    def mutation_scale(self) -> float: ...
    @property
    def normal_noise(self) -> bool: ...
    @property
    def blueprints(self) -> int: ...
    def unit_size(self, problem: Problem) -> int: ...


def coding_of(settings: _NeuronSettings, problem: Problem) -> NeuronCoding:
    """The coding that an algorithm's `genome` setting names, for a hidden unit on `problem`."""
    if settings.genome == "bits":
        return BitCoding(settings.connections, settings.weight_range, settings.mutation_rate)
    return RealCoding(
        settings.unit_size(problem),
        settings.weight_range,
        settings.mutation,
        settings.mutation_rate,
        settings.mutation_scale,
        settings.normal_noise,
    )


def check_neurons(settings: _NeuronSettings, encoding: Dense, neurons: int, units: int) -> None:
    """Raise `BadInput` if a generation needs gigabytes, or labels can't reach a neuron's inputs.

    It has so many `neurons` in all, and teams of up to so many `units`.
    """
    unit_size = encoding.columns(units)
    check_weights((neurons + settings.blueprints * units) * unit_size)
    if settings.genome != "bits":
        return
    check_weights((neurons + settings.blueprints) * settings.connections * _BITS_PER_CONNECTION)
    inputs = unit_size - encoding.outputs
    if inputs > FIRST_OUTPUT_LABEL:
        raise BadInput(
            f"An 8-bit label reaches {FIRST_OUTPUT_LABEL} inputs, and a neuron here has "
            f"{inputs}. Use algo.genome=weights."
        )


def decode_bits(bits: Bools, limit: float) -> Genomes:
    """Bit strings, as (neurons, bits), into labels and weights within ±`limit`."""
    octets = np.packbits(bits, axis=1).reshape(len(bits), -1, 3).astype(np.int32)
    codes = octets[..., 1] << 8 | octets[..., 2]
    return Genomes.of_matrix((codes - _HALF_RANGE) * (limit / _HALF_RANGE), labels=octets[..., 0])


def encode_bits(neurons: Genomes, limit: float) -> Bools:
    """Labels and weights into bit strings, as (neurons, bits). Weights are clipped to ±`limit`."""
    scaled = np.rint(neurons.matrix() * (_HALF_RANGE / limit))
    codes = scaled.clip(-_HALF_RANGE, _HALF_RANGE - 1).astype(np.int32) + _HALF_RANGE
    octets = np.stack([neurons.matrix("labels"), codes >> 8, codes & 0xFF], axis=-1)
    return np.unpackbits(octets.astype(np.uint8).reshape(len(neurons), -1), axis=1).view(np.bool_)
