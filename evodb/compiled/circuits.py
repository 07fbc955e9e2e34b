"""Running circuits, one step at a time."""

import math

import numpy as np
from numpy.typing import ArrayLike

from evodb.compiled.jit import inline, kernel
from evodb.compiled.lanes import Real, choose
from evodb.compiled.maths import logistic, tanh
from evodb.core.arrays import Floats
from evodb.core.contract import ContractError
from evodb.core.networks import (
    ABS,
    ARGMAX,
    CLIP,
    LOGISTIC,
    POSITIVE,
    RELU,
    SELECT,
    TANH,
    ZERO,
    Circuits,
    Networks,
)
from evodb.core.text import shown


@inline
def activated(operation: int, total: Real) -> Real:
    """What a node gives for the sum of its links, unless it is TANH or LOGISTIC."""
    if operation == RELU:
        return choose(total > 0.0, total, 0.0)
    if operation == ABS:
        return abs(total)
    if operation == CLIP:
        return 0.5 + 0.5 * min(max(total, -1.0), 1.0)
    if operation == POSITIVE:
        return choose(total > 0.0, 1.0, 0.0)
    if operation == ZERO:
        return choose(total == 0.0, 1.0, 0.0)
    return total


@inline
def activate(circuits: Circuits, circuit: int, slots: Floats) -> None:
    """Compute one step of circuit number `circuit`, in place in `slots` (circuits.slots).

    `slots` starts an episode as zeros, and its head holds the observation.
    """
    weights, sources = circuits.weights, circuits.sources
    slot = circuits.inputs
    slots[slot] = 1.0
    for node in range(circuits.node_offsets[circuit], circuits.node_offsets[circuit + 1]):
        first, stop = circuits.link_offsets[node], circuits.link_offsets[node + 1]
        operation = circuits.operations[node]
        value = 0.0
        if operation != ARGMAX and operation != SELECT:
            for link in range(first, stop):
                value += weights[link] * slots[sources[link]]
            if operation == TANH:
                value = tanh(value)
            elif operation == LOGISTIC:
                value = logistic(value)
            else:
                value = activated(operation, value)
        elif operation == ARGMAX:
            largest = weights[first] * slots[sources[first]]
            for link in range(first + 1, stop):
                term = weights[link] * slots[sources[link]]
                value = choose(term > largest, float(link - first), value)
                largest = choose(term > largest, term, largest)
        else:
            position = weights[first] * slots[sources[first]]
            for link in range(first + 1, stop):
                term = weights[link] * slots[sources[link]]
                value = choose(position >= float(link - first - 1), term, value)
        slot += 1
        slots[slot] = value


@inline
def inputs_are_finite(slots: Floats, inputs: int) -> bool:
    """Whether the observation at the head of `slots` is free of NaN and infinity."""
    finite = True
    for slot in range(inputs):
        finite &= math.isfinite(slots[slot])
    return finite


@kernel
def _step(inputs: int, arrays: tuple[Floats, ...], slots: Floats) -> bool:
    # A plain tuple crosses into compiled code several times faster than a named one.
    activate(Circuits(inputs, *arrays), 0, slots)  # type: ignore[arg-type]
    return inputs_are_finite(slots, inputs)


class Controller:
    """The first network of a batch, for code that steps it from Python."""

    def __init__(self, network: Networks) -> None:
        circuit = network.part(0, 1).circuits()
        self._inputs = circuit.inputs
        self._arrays = tuple(circuit[1:])
        self._outputs = circuit.output_slots[0].astype(np.intp)
        self._slots = np.zeros(circuit.slots)

    def reset(self) -> None:
        """Clear a recurrent network's memory, as at the start of an episode."""
        self._slots[:] = 0.0

    def __call__(self, observation: ArrayLike) -> Floats:
        """Take one step on (inputs) finite numbers, and return (outputs) numbers from 0 to 1."""
        values = np.asarray(observation, np.float64)
        if values.size != self._inputs:
            raise ContractError(
                f"the network takes {self._inputs} inputs, and was given {values.size}: "
                f"{shown(observation)}"
            )
        self._slots[: self._inputs] = values if values.ndim == 1 else values.ravel()
        if not _step(self._inputs, self._arrays, self._slots):  # type: ignore[arg-type]
            self._on_non_finite(observation)
        outputs: Floats = self._slots[self._outputs]
        return outputs

    def _on_non_finite(self, observation: ArrayLike) -> None:
        raise ContractError(f"the network takes finite numbers, and was given {shown(observation)}")
