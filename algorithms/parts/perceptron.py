"""The network that a learner trains: logistic hidden units, and direct links past them.

Its genes are the links of a `Graph`: first those into the hidden units and then those into the
outputs, row by row. Its `units` are its features, followed by its hidden units.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from evodb.compiled.jit import inline
from evodb.compiled.maths import logistic
from evodb.core.arrays import Floats
from evodb.core.genomes import Genomes
from evodb.core.metrics import one_nan


class Perceptron(NamedTuple):
    """The weights, which learning changes in place."""

    hidden: Floats  # (hidden units, features)
    outputs: Floats  # (outputs, features + hidden units)


class Wiring(NamedTuple):
    """The numbers of a perceptron's nodes in a `Graph`. Links that don't `act` are disabled."""

    features: range
    hidden: range
    outputs: range
    act: bool = True

    @property
    def size(self) -> int:
        """How many weights it has."""
        return len(_links(self)["sources"])

    def read(self, weights: Floats) -> Perceptron:
        """A perceptron that shares these weights (size)."""
        shape = len(self.hidden), len(self.features)
        cut = shape[0] * shape[1]
        outputs = weights[cut:].reshape(len(self.outputs), -1)
        return Perceptron(weights[:cut].reshape(shape), outputs)

    def genes(self, weights: Floats) -> dict[str, np.ndarray]:
        """The fields of its genes, with these weights (size)."""
        return {"weights": weights, **_links(self)}


@cache
def _links(wiring: Wiring) -> dict[str, np.ndarray]:
    ends = [(source, unit) for unit in wiring.hidden for source in wiring.features]
    units = [*wiring.features, *wiring.hidden]
    ends += [(source, output) for output in wiring.outputs for source in units]
    sources, targets = np.array(ends, np.int32).T
    return {"sources": sources, "targets": targets, "enabled": np.full(len(ends), wiring.act)}


def genome_of(*parts: dict[str, np.ndarray]) -> Genomes:
    """One genome that has the genes of each part, one part after another."""
    genes = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    count = len(genes["weights"])
    return Genomes(np.array([count], np.int32), genes, count)


def with_weights(genome: Genomes, weights: Floats) -> Genomes:
    """The same links with `weights` (genes), which become its own. Learning may have left NaNs."""
    return Genomes(genome.lengths, {**genome.genes, "weights": one_nan(weights)}, genome.width)


@inline
def weighted_sum(weights: Floats, units: Floats) -> float:
    """The sum over the weights, which read the first of the units, in their order."""
    total = 0.0
    for place in range(len(weights)):
        total += weights[place] * units[place]
    return total


@inline
def activate(network: Perceptron, features: Floats, units: Floats) -> None:
    """Fill `units` (features + hidden units) for these features."""
    for place in range(len(features)):
        units[place] = features[place]
    for unit in range(len(network.hidden)):
        units[len(features) + unit] = logistic(weighted_sum(network.hidden[unit], features))


@inline
def adjust(
    network: Perceptron,
    output: int,
    units: Floats,
    shift: float,
    step: float,
    hidden_step: float,
    by_sign: bool,
) -> None:
    """Move the weights along the gradient of one output's sum, by the two steps.

    `by_sign` passes back only the sign of a hidden unit's output weight, as Anderson does. `shift`
    is as in `_add`.
    """
    count, row = network.hidden.shape[1], network.outputs[output]
    for unit in range(len(network.hidden)):
        value, weight = units[count + unit], row[count + unit]
        if by_sign:
            weight = -1.0 if weight < 0.0 else 1.0
        _add(network.hidden[unit], units, count, shift, hidden_step * weight * value * (1 - value))
        row[count + unit] += step * value
    _add(row, units, count, shift, step)


@inline
def _add(weights: Floats, units: Floats, count: int, shift: float, factor: float) -> None:
    """Add `factor` times the first `count` units, of which the last is the bias if `shift` isn't 0.

    A `Graph` can't add `shift` to its inputs. So the weight of the bias also holds what that would
    add to the sum, and the network is the one that shifted inputs would have trained.
    """
    inputs = count - 1 if shift else count
    shifted = 0.0
    for place in range(inputs):
        weights[place] += factor * (units[place] + shift)
        shifted += units[place] + shift
    if shift:
        bias = units[inputs]
        weights[inputs] += factor * (bias + shift / bias * shifted)
