"""The encoding of linear policies and of networks with several hidden layers."""

import math
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from evodb.core.arrays import Floats, Ints, offsets_of
from evodb.core.genomes import Genomes
from evodb.core.networks import ABS, CLIP, LOGISTIC, RELU, TANH, Circuits
from evodb.core.plain import make_fields_plain
from evodb.core.problem import Action, Continuous

MlpActivation = Literal["logistic", "tanh", "relu", "abs"]
_OPERATIONS = {"logistic": LOGISTIC, "tanh": TANH, "relu": RELU, "abs": ABS}


class Wiring(NamedTuple):
    """The nodes and links of one network, with slots as in `Circuits`. Each weight is one link."""

    operations: Ints  # (nodes): the hidden units, then the outputs
    sources: Ints  # (weights): the slot that each weight's link reads
    targets: Ints  # (weights): the slot of the node that it feeds
    gains: Floats  # (weights): what multiplies each weight


class Mlp(Struct, frozen=True, kw_only=True, dict=True, tag="mlp", tag_field="kind"):
    """A multilayer perceptron. The members' weights, end to end, are its matrices, row by row.

    A row holds one unit's weights from the layer before, then from the bias if there is one, then
    from its own layer if that is hidden and `recurrent`. Without `hidden` layers, the outputs are
    linear in the inputs. A continuous output is clipped to ±1, which spans its action's range.

    recurrent: a layer's units are computed in order. Each reads this step's value of the units
        before it, and the previous step's of itself and the rest.
    direct: the genome starts with a further matrix, from the inputs straight to the outputs. A
        genome that ends there is a linear policy.
    fan_in_scaled: each weight is divided by the square root of its row's length, so that weights
        of one size suit layers of any width.
    """

    input_scale: tuple[float, ...]
    actions: tuple[Action, ...]
    hidden: tuple[int, ...] = ()
    activation: MlpActivation = "tanh"
    bias: float = 1.0
    recurrent: bool = False
    direct: bool = False
    fan_in_scaled: bool = True

    def __post_init__(self) -> None:
        make_fields_plain(self)

    @property
    def outputs(self) -> int:
        """How many outputs the actions take."""
        return sum(action.outputs for action in self.actions)

    @property
    def linear_size(self) -> int:
        """The weights of a matrix from the inputs to the outputs."""
        return self.outputs * (len(self.input_scale) + bool(self.bias))

    @property
    def size(self) -> int:
        """The weights of the whole network."""
        widths = [len(self.input_scale), *self.hidden, self.outputs]
        size = sum((before + bool(self.bias)) * units for before, units in pairwise(widths))
        if self.recurrent:
            size += sum(units * units for units in self.hidden)
        if self.direct and self.hidden:
            size += self.linear_size
        return size

    def hidden_layers(self, size: int) -> tuple[int, ...]:
        """Those of a genome with this many weights. Raises ValueError if none has."""
        if size == self.size:
            return self.hidden
        if self.direct and size == self.linear_size:
            return ()
        raise ValueError(f"expected {self.size} weights a network, got {size}")

    def wiring(self, size: int) -> Wiring:
        """That of a genome with this many weights. Raises ValueError if none has."""
        return self._whole if self.hidden_layers(size) else self._linear

    def express(self, genomes: Genomes, teams: Ints) -> Circuits:
        """One network for each row of `teams`, which is (teams, size) of positions in `genomes`."""
        count = len(teams)
        weights = genomes[teams.ravel()].matrix().reshape(count, -1)
        wiring = self.wiring(weights.shape[1])
        inputs, nodes = len(self.input_scale), len(wiring.operations)
        by_node = np.argsort(wiring.targets, kind="stable")
        links_per_node = np.bincount(wiring.targets - inputs - 1, minlength=nodes)
        outputs = inputs + 1 + np.arange(nodes - self.outputs, nodes, dtype=np.int32)
        return Circuits(
            inputs=inputs,
            node_offsets=np.arange(count + 1) * nodes,
            operations=np.tile(wiring.operations, count),
            link_offsets=offsets_of(np.tile(links_per_node, count)),
            sources=np.tile(wiring.sources[by_node], count),
            weights=(weights * wiring.gains).take(by_node, axis=1).ravel(),
            output_slots=np.tile(outputs, (count, 1)),
        )

    @cached_property
    def _whole(self) -> Wiring:
        return self._wire(self.hidden)

    @cached_property
    def _linear(self) -> Wiring:
        return self._wire(())

    def _wire(self, hidden: tuple[int, ...]) -> Wiring:
        one = len(self.input_scale)  # the slot that holds 1
        ends = one + 1 + offsets_of(np.array([*hidden, self.outputs]))
        layers = [np.arange(one), *(np.arange(start, stop) for start, stop in pairwise(ends))]
        bias = np.array([one] if self.bias else [], np.int64)
        matrices = []  # each as its columns' slots and its rows' slots
        if self.direct and hidden:
            matrices.append((np.append(layers[0], bias), layers[-1]))
        for before, units in pairwise(layers):
            feedback = [units] if self.recurrent and units is not layers[-1] else []
            matrices.append((np.concatenate([before, bias, *feedback]), units))

        sources = np.concatenate([np.tile(columns, len(rows)) for columns, rows in matrices])
        targets = np.concatenate([rows.repeat(len(columns)) for columns, rows in matrices])
        source_gains = np.array([*(1 / scale for scale in self.input_scale), self.bias, 1.0])
        gains = source_gains.take(sources, mode="clip")
        if self.fan_in_scaled:
            gains = gains / np.concatenate(
                [np.full(len(rows) * len(cols), math.sqrt(len(cols))) for cols, rows in matrices]
            )
        operations = [_OPERATIONS[self.activation]] * sum(hidden)
        for action in self.actions:
            # Clipping would make ties among the options of a choice.
            operations += [CLIP if isinstance(action, Continuous) else LOGISTIC] * action.outputs
        return Wiring(np.array(operations, np.uint8), sources.astype(np.int32), targets, gains)
