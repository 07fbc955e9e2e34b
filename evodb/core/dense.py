"""The encoding of networks with one hidden layer."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from msgspec import Struct

from evodb.core.arrays import Floats, Ints
from evodb.core.genomes import Genomes
from evodb.core.networks import Layers
from evodb.core.plain import make_fields_plain
from evodb.core.problem import Problem

Activation = Literal["logistic", "tanh"]
FIRST_OUTPUT_LABEL = 128


class Dense(Struct, frozen=True, kw_only=True, dict=True, tag="dense", tag_field="kind"):
    """The members' weights, end to end, are the rows of the hidden layer (see `Layers`).

    A member can thus be a neuron, a whole network or a single weight. With `hidden` unset, each
    member is one unit and teams may differ in size. If genes are `labelled`, each adds its weight
    to the column that its label names: an input below 128, an output from 128 up.
    """

    input_scale: tuple[float, ...]
    outputs: int
    hidden: int | None = None
    bias: float = 0.0
    recurrent: bool = False
    activation: Activation = "logistic"
    labelled: bool = False

    def __post_init__(self) -> None:
        make_fields_plain(self)

    @classmethod
    def fitting(
        cls,
        problem: Problem,
        hidden: int | None = None,
        *,
        bias: float = False,
        recurrent: bool = False,
        activation: Activation = "tanh",
        scaled: bool = True,
    ) -> Self:
        """The encoding for a problem's inputs and outputs.

        `bias` multiplies the problem's constant input, and False leaves it out. `scaled` divides
        each input by its usual range.
        """
        return cls(
            input_scale=problem.input_scale if scaled else (1.0,) * problem.inputs,
            outputs=problem.outputs,
            hidden=hidden,
            bias=problem.bias * bias,
            recurrent=recurrent,
            activation=activation,
        )

    def columns(self, hidden: int) -> int:
        """How many weights each unit has in a layer of this many."""
        inputs = len(self.input_scale) + 1 if self.bias else len(self.input_scale)
        feedback = hidden if self.recurrent else 0
        return inputs + feedback + self.outputs

    def team_size(self, genomes: Genomes) -> int:
        """How many genomes like these make a network, or 0 if their lengths don't tell."""
        if self.labelled:
            return self.hidden or 1
        length = int(genomes.lengths[0])
        if not length or np.any(genomes.lengths != length):
            return 0
        if self.hidden:
            size, left_over = divmod(self.hidden * self.columns(self.hidden), length)
            return 0 if left_over else size
        # Each genome is a unit, which in a recurrent layer has a weight from every unit.
        size = max(length - self.columns(0), 0) if self.recurrent else 1
        return size if length == self.columns(size) else 0

    def express(self, genomes: Genomes, teams: Ints) -> Layers:
        """One network for each row of `teams`, which is (teams, size) of positions in `genomes`."""
        count, size = teams.shape
        hidden = self.hidden or size
        columns = self.columns(hidden)
        if self.labelled:
            weights = self._by_label(genomes[teams.ravel()], columns)
        elif genomes.width:
            weights = genomes.weights.reshape(-1, genomes.width).take(teams, axis=0)
        else:
            weights = genomes[teams.ravel()].weights
            # A team that is too long would lend weights to one that is too short.
            lengths = genomes.lengths[teams].sum(axis=1)
            if np.any(lengths != hidden * columns):
                wrong = lengths[lengths != hidden * columns][0]
                raise ValueError(f"expected {hidden * columns} weights a network, got {wrong}")
        if weights.size != count * hidden * columns:
            raise ValueError(
                f"expected {hidden * columns} weights a network, got {weights.size / count:g}"
            )
        layer = weights.reshape(count, hidden, columns)
        layer[:, :, : len(self._gains)] *= self._gains
        inputs, tanh = len(self.input_scale), self.activation == "tanh"
        return Layers(layer, inputs, self.outputs, bool(self.bias), self.recurrent, tanh)

    @cached_property
    def _gains(self) -> Floats:
        """What multiplies the weight from each input, and from the bias if there is one."""
        gains = [1 / scale for scale in self.input_scale]
        if self.bias:
            gains.append(self.bias)
        return np.array(gains)

    def _by_label(self, units: Genomes, columns: int) -> Floats:
        """The (units, columns) weights that labelled genes add up to, flattened."""
        labels = units.genes["labels"]
        fan_in = columns - self.outputs
        to_output = labels >= FIRST_OUTPUT_LABEL
        column = np.where(to_output, fan_in + labels % self.outputs, labels % fan_in)
        cells = np.repeat(np.arange(len(units)) * columns, units.lengths) + column
        return np.asarray(np.bincount(cells, units.weights, len(units) * columns), np.float64)
