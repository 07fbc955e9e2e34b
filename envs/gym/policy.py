"""Networks that decode their own outputs, for environments that are stepped from Python.

Each array that crosses into compiled code costs about as much as a small network's step. So a
batch of circuits, its actions and its working memory travel in two arrays: `layout`, which holds
the integers, and `values`, which holds the floats.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from evodb.compiled.actions import action_codes, decode
from evodb.compiled.circuits import activate, inputs_are_finite
from evodb.compiled.jit import inline, kernel
from evodb.compiled.lanes import borrowed
from evodb.core.arrays import Array, Floats, Ints, offsets_of, spans
from evodb.core.networks import Circuits, Networks
from evodb.core.problem import Action

# `layout` starts with where each of its parts starts, then the same for `values`.
_NODES, _OPERATIONS, _LINKS, _SOURCES, _OUTPUTS, _KINDS, _SIZES = range(7)
_SLOTS, _DECISIONS, _RANGES, _WEIGHTS = range(8, 12)
_HEADER = 13


class Policies:
    """A batch of networks, with the working memory for one of them at a time.

    slots (the most that a circuit needs): zeros at the start of an episode.
    inputs (inputs): the head of `slots`, where the caller writes each observation.
    decisions (actions): a step's decoded outputs.
    """

    def __init__(self, networks: Networks, actions: Sequence[Action]) -> None:
        circuits = self._circuits = networks.circuits()
        kinds, ranges = action_codes(actions)
        integers: list[Ints] = [
            circuits.node_offsets,
            circuits.operations,
            circuits.link_offsets,
            circuits.sources,
            circuits.output_slots.ravel(),
            np.array(kinds),
            np.array([circuits.inputs, circuits.output_slots.shape[1]]),
        ]
        floats = [
            np.zeros(circuits.slots),
            np.zeros(len(kinds)),
            np.array(ranges),
            circuits.weights,
        ]
        header = [_starts_of(integers) + _HEADER, _starts_of(floats)]
        self._layout = np.concatenate([*header, *integers], dtype=np.int64)
        self._values = np.concatenate(floats, dtype=np.float64)
        self.slots = _part(self._layout, self._values, _SLOTS)
        self.inputs = self.slots[: circuits.inputs]
        self.decisions = _part(self._layout, self._values, _DECISIONS)

    @cached_property
    def memoryless(self) -> bool:
        """Whether no link is recurrent, so that an observation always gets the same action."""
        circuits = self._circuits
        sizes = np.diff(circuits.node_offsets)
        slots = spans(np.full(len(sizes), circuits.inputs + 1), sizes)
        return bool((circuits.sources < slots.repeat(np.diff(circuits.link_offsets))).all())

    def stepper(self, network: int) -> Callable[[], bool]:
        """A compiled function that takes this network from `inputs` to `decisions`.

        It returns whether the inputs were finite.
        """
        step = partial(_step_one, self._layout, self._values, network)
        step()
        return step


def _starts_of(parts: Sequence[Array]) -> Ints:
    return offsets_of(np.array([len(part) for part in parts]))


@inline
def _part(layout: Ints, array: Array, part: int) -> Array:
    return array[layout[part] : layout[part + 1]]


@inline
def _step(layout: Ints, values: Floats, network: int, slots: Floats, decisions: Floats) -> bool:
    inputs, outputs = layout[layout[_SIZES]], layout[layout[_SIZES] + 1]
    circuits = Circuits(
        inputs,
        _part(layout, layout, _NODES),
        _part(layout, layout, _OPERATIONS),
        _part(layout, layout, _LINKS),
        _part(layout, layout, _SOURCES),
        _part(layout, values, _WEIGHTS),
        _part(layout, layout, _OUTPUTS),
    )
    activate(circuits, network, slots)
    kinds, ranges = _part(layout, layout, _KINDS), _part(layout, values, _RANGES)
    decode(kinds, ranges, circuits.output_slots[network * outputs :], slots, decisions)
    return inputs_are_finite(slots, inputs)


@partial(kernel, nogil=False)  # a step is too short to be worth releasing the GIL
def _step_one(layout: Ints, values: Floats, network: int) -> bool:
    layout, values = borrowed(layout), borrowed(values)
    slots, decisions = _part(layout, values, _SLOTS), _part(layout, values, _DECISIONS)
    return _step(layout, values, network, slots, decisions)
