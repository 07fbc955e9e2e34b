"""Batches of controllers, ready to run. They take raw observations and give outputs in [0, 1]."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from evodb.core.arrays import Floats, Ints, offsets_of

# What a node gives. SUM, LOGISTIC and TANH: that of the weighted sum of its links. POSITIVE and
# ZERO: 1 if the sum is that, else 0. ARGMAX: the position of its largest weighted link, from 0.
# SELECT: the weighted link, among those after the first, whose position the first one holds.
# RELU: the sum, or 0 if that is negative. CLIP: the sum, cut to ±1 and then mapped to [0, 1].
# ABS: the sum without its sign.
SUM, LOGISTIC, TANH, POSITIVE, ZERO, ARGMAX, SELECT, RELU, CLIP, ABS = range(10)
OPERATIONS = (
    "sum",
    "logistic",
    "tanh",
    "positive",
    "zero",
    "argmax",
    "select",
    "relu",
    "clip",
    "abs",
)


class Circuits(NamedTuple):
    """Any network or ensemble, as nodes that are computed in order.

    A circuit has one slot for each input, then one that holds 1, then one for each node. Slots
    keep their values between steps, so a link from the same or a later node is recurrent.
    The nodes of all circuits are stored end to end, and so are the links of all nodes.
    """

    inputs: int
    node_offsets: Ints  # int64 (circuits + 1): where each circuit's nodes start
    operations: Ints  # uint8 (nodes): one of SUM to ABS
    link_offsets: Ints  # int64 (nodes + 1): where each node's links start
    sources: Ints  # int32 (links): the slot that a link reads
    weights: Floats  # (links)
    output_slots: Ints  # int32 (circuits, outputs): the slot that holds each output

    @property
    def size(self) -> int:
        """How many circuits there are."""
        return len(self.output_slots)

    @property
    def slots(self) -> int:
        """How many slots the largest circuit needs."""
        return self.inputs + 1 + int(np.diff(self.node_offsets).max())

    def part(self, start: int, stop: int) -> "Circuits":
        """The circuits from `start` up to `stop`, which share their weights with these."""
        nodes = self.node_offsets[start : stop + 1]
        links = self.link_offsets[nodes[0] : nodes[-1] + 1]
        return Circuits(
            inputs=self.inputs,
            node_offsets=nodes - nodes[0],
            operations=self.operations[nodes[0] : nodes[-1]],
            link_offsets=links - links[0],
            sources=self.sources[links[0] : links[-1]],
            weights=self.weights[links[0] : links[-1]],
            output_slots=self.output_slots[start:stop],
        )

    def circuits(self) -> "Circuits":
        """Themselves, so that any `Networks` can be asked for circuits."""
        return self


@dataclass(slots=True)
class Layers:
    """Networks with one hidden layer and logistic outputs. Their even shape suits SIMD lanes.

    `weights` is (networks, hidden units, columns). A unit's columns are its inputs, the bias if
    there is one, the previous step's hidden units if recurrent, and its outputs. Hidden units are
    tanh if `tanh`, and otherwise logistic.
    """

    weights: Floats
    inputs: int
    outputs: int
    bias: bool
    recurrent: bool
    tanh: bool

    @property
    def size(self) -> int:
        """How many networks there are."""
        return len(self.weights)

    def part(self, start: int, stop: int) -> "Layers":
        """The networks from `start` up to `stop`, which share their weights with these."""
        weights = self.weights[start:stop]
        return Layers(weights, self.inputs, self.outputs, self.bias, self.recurrent, self.tanh)

    def circuits(self) -> Circuits:
        """The same networks, summing in the same order, so that they give the same bits."""
        count, hidden, columns = self.weights.shape
        fan_in = columns - self.outputs
        sources, operations, links_per_node, outputs = _wiring(
            self.inputs, hidden, self.outputs, self.bias, self.recurrent, self.tanh
        )
        weights = [
            self.weights[:, :, :fan_in].reshape(count, -1),
            self.weights[:, :, fan_in:].transpose(0, 2, 1).reshape(count, -1),
            np.ones((count, hidden if self.recurrent else 0)),
        ]
        return Circuits(
            inputs=self.inputs,
            node_offsets=np.arange(count + 1) * operations.size,
            operations=operations.repeat(count, axis=0).ravel(),
            link_offsets=offsets_of(links_per_node.repeat(count, axis=0).ravel()),
            sources=sources.repeat(count, axis=0).ravel(),
            weights=np.concatenate(weights, axis=1).ravel(),
            output_slots=outputs.repeat(count, axis=0),
        )


@lru_cache(maxsize=8)  # some methods ask for one network at a time
def _wiring(
    inputs: int, hidden: int, outputs: int, bias: bool, recurrent: bool, tanh: bool
) -> tuple[Ints, ...]:
    """One network's sources, operations, links of each node and output slots, each as one row."""
    # The slots of the three kinds of node.
    units = inputs + 1 + np.arange(hidden)
    output_slots = units[-1] + 1 + np.arange(outputs)
    # Delay nodes come last and copy the units, so every unit reads the previous step.
    delays = output_slots[-1] + 1 + np.arange(hidden if recurrent else 0)

    # The links, node by node. The slot after the inputs holds the bias.
    unit_sources = np.concatenate([np.arange(inputs + int(bias)), delays])
    sources = np.concatenate(
        [np.tile(unit_sources, hidden), np.tile(units, outputs), units[: len(delays)]]
    )
    nodes_of_kind = [hidden, outputs, len(delays)]
    operations = np.repeat([TANH if tanh else LOGISTIC, LOGISTIC, SUM], nodes_of_kind)
    links_per_node = np.repeat([len(unit_sources), hidden, 1], nodes_of_kind)
    return (
        np.array([sources], np.int32),
        np.array([operations], np.uint8),
        np.array([links_per_node]),
        np.array([output_slots], np.int32),
    )


@dataclass(slots=True)
class Vectors:
    """What a task with `Problem.parameters` gets. `values` is (vectors, parameters)."""

    values: Floats

    @property
    def size(self) -> int:
        """How many vectors there are."""
        return len(self.values)

    def part(self, start: int, stop: int) -> "Vectors":
        """The vectors from `start` up to `stop`, which share their values with these."""
        return Vectors(self.values[start:stop])

    def circuits(self) -> Circuits:
        """Raises TypeError: only the task knows what its parameters mean."""
        raise TypeError("parameter vectors are no networks: read their `values`")


Networks: TypeAlias = Circuits | Layers | Vectors
"""What a task is given to evaluate. Each kind has `size`, `part` and `circuits`."""
