"""A batch of networks as one list of nodes and links, so that any lane can run any of them.

Networks of different shapes are padded to a common one. A padding link adds exactly 0, and each
node sums its links in their own order, so every network gives the bits that it gives alone.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evodb.compiled.jit import inline, kernel_in_place
from evodb.compiled.lanes import LANES, lane_rows
from evodb.core.arrays import Floats, Ints
from evodb.core.networks import ARGMAX, SELECT, SUM, Circuits, Layers, Networks

# A stage is some nodes in a row that have one operation and don't read each other's new values.
# In a DENSE one they all read the same slots. A WIDE one is dense and fills two sets of lanes.
SPARSE, DENSE, WIDE = range(3)
# Its row also has the first link of its first node, and how many that node has.
FIRST_NODE, STOP_NODE, OPERATION, FORM, LINK, FAN_IN = range(6)
WIDEST = 2 * LANES
MIXED = -1  # the source of a link that differs between the networks
_UNSET = -2
MOST_NETWORKS = 1_024


class Plan(NamedTuple):
    """Slots are as in `Circuits`. Each output has a source too, after those of the links.

    remembers: whether any link reads the previous step.
    """

    inputs: int
    remembers: bool
    stages: Ints  # (stages, 6)
    link_offsets: Ints  # (nodes + 1)
    shared_sources: Ints  # (links + outputs): the slot that all networks read, or MIXED
    sources: Ints  # int32 (networks, links + outputs), or (0, 0) if none is MIXED
    weights: Floats  # (networks, links)
    wide_weights: Floats  # (rows, LANES): each network's WIDE stages in turn, two rows a source

    @property
    def size(self) -> int:
        """How many networks there are."""
        return len(self.weights)

    @property
    def slots(self) -> int:
        """How many slots a network needs."""
        return self.inputs + len(self.link_offsets)


_NO_SOURCES, _NO_ROWS = np.zeros((0, 0), np.int32), np.zeros((0, LANES))


def plans_of(networks: Networks, most: int = MOST_NETWORKS) -> Iterator[Plan]:
    """Plans for the networks in turn: up to `most` in each, or one where they don't line up."""
    count, most = networks.size, min(most, MOST_NETWORKS)
    for first in range(0, count, most):
        part = networks if count <= most else networks.part(first, first + most)
        plan = _plan_of_layers(part) if isinstance(part, Layers) else _plan_of(part.circuits())
        yield from plans_of(part, 1) if plan is None else (plan,)


def _plan_of(circuits: Circuits) -> Plan | None:
    inputs, (count, outputs) = circuits.inputs, circuits.output_slots.shape
    nodes = circuits.slots - inputs - 1
    offsets, operations = np.zeros(nodes + 1, np.int64), np.full(nodes, _UNSET)
    head = _line_up(*circuits[1:4], offsets, operations)
    if head < 0:
        return None
    links = offsets.item(nodes)
    weights, sources = np.zeros((count, links)), np.zeros((count, links + outputs), np.int32)
    shared = np.empty(links + outputs, np.int64)
    given = circuits.node_offsets, *circuits[3:]
    mixed = _spread_out(inputs, head, *given, offsets, weights, sources, shared)
    stages = np.empty((nodes, 6), np.int64)
    count, remembers = _find_stages(inputs, offsets, operations, shared, sources, stages)
    kept = sources if mixed else _NO_SOURCES
    plan = Plan(inputs, remembers, stages[:count], offsets, shared, kept, weights, _NO_ROWS)
    return _with_wide_weights(plan) if WIDE in plan.stages[:, FORM].tolist() else plan


def _plan_of_layers(layers: Layers) -> Plan:
    """All have one shape, whose plan is known."""
    shape = layers.weights.shape[1:], layers.inputs, layers.outputs
    model, columns = _model_of_layers(*shape, layers.bias, layers.recurrent, layers.tanh)
    weights = layers.weights.reshape(len(layers.weights), -1).take(columns, axis=1)
    if layers.recurrent:
        weights[:, -layers.weights.shape[1] :] = 1.0  # the links that keep the units' values
    plan = Plan(*model[:6], weights.astype(np.float64, copy=False), _NO_ROWS)
    return _with_wide_weights(plan) if len(model.wide_weights) else plan


@lru_cache(maxsize=64)
def _model_of_layers(
    shape: tuple[int, int], inputs: int, outputs: int, bias: bool, recurrent: bool, tanh: bool
) -> tuple[Plan, Ints]:
    """The plan of one such network, and which of its weights each link has."""
    numbered = np.arange(shape[0] * shape[1], dtype=np.float64).reshape(1, *shape)
    [plan] = plans_of(Layers(numbered, inputs, outputs, bias, recurrent, tanh).circuits())
    return plan, plan.weights[0].astype(np.intp)


def _with_wide_weights(plan: Plan) -> Plan:
    blocks = [
        plan.weights[:, link : link + WIDEST * fan_in]
        .reshape(-1, WIDEST, fan_in)
        .transpose(0, 2, 1)
        for *_, form, link, fan_in in plan.stages.tolist()
        if form == WIDE
    ]
    rows = lane_rows(sum(block.size for block in blocks) // LANES)
    np.concatenate(blocks, axis=1, out=rows.reshape(plan.size, -1, WIDEST))
    return plan._replace(wide_weights=rows)


@inline
def _place(node: int, head: int, padding: int) -> int:
    """Leading sums standardise the inputs, and the last nodes are outputs. Padding goes between."""
    return node if node < head else node + padding


@kernel_in_place
def _line_up(
    node_offsets: Ints, operations: Ints, link_offsets: Ints, offsets: Ints, common: Ints
) -> int:
    """Fill in the link `offsets` and the `common` operations of a shape that holds every circuit.

    Returns how many sums lead them all, or -1 if their operations don't line up.
    """
    nodes = head = len(common)
    for network in range(len(node_offsets) - 1):
        first, stop, leading = node_offsets[network], node_offsets[network + 1], 0
        while first + leading < stop and operations[first + leading] == SUM:
            leading += 1
        head = min(head, leading)
    for network in range(len(node_offsets) - 1):
        first, stop = node_offsets[network], node_offsets[network + 1]
        for node in range(first, stop):
            place = _place(node - first, head, nodes - (stop - first))
            operation, fan_in = operations[node], link_offsets[node + 1] - link_offsets[node]
            fits = fan_in == offsets[place + 1] or (operation != ARGMAX and operation != SELECT)
            if common[place] != _UNSET and not (operation == common[place] and fits):
                return -1
            common[place], offsets[place + 1] = operation, max(offsets[place + 1], fan_in)
    for place in range(nodes):
        offsets[place + 1] += offsets[place]
    return head


@kernel_in_place
def _spread_out(
    inputs: int,
    head: int,
    node_offsets: Ints,
    link_offsets: Ints,
    sources: Ints,
    weights: Floats,
    output_slots: Ints,
    offsets: Ints,
    plan_weights: Floats,
    plan_sources: Ints,
    shared: Ints,
) -> bool:
    """Fill in the last three, which are a plan's. Returns whether any source is MIXED."""
    links, head_slot, mixed = plan_weights.shape[1], inputs + 1 + head, False
    for network in range(len(output_slots)):
        first, stop = node_offsets[network], node_offsets[network + 1]
        padding = len(offsets) - 1 - (stop - first)
        for node in range(first, stop):
            shift = offsets[_place(node - first, head, padding)] - link_offsets[node]
            for link in range(link_offsets[node], link_offsets[node + 1]):
                plan_weights[network, link + shift] = weights[link]
                plan_sources[network, link + shift] = _place(sources[link], head_slot, padding)
        for output in range(output_slots.shape[1]):
            slot = _place(output_slots[network, output], head_slot, padding)
            plan_sources[network, links + output] = slot
        for link in range(len(shared)):
            source = plan_sources[network, link]
            shared[link] = source if network == 0 or source == shared[link] else MIXED
            mixed |= shared[link] == MIXED
    return mixed


@kernel_in_place
def _find_stages(
    inputs: int, link_offsets: Ints, operations: Ints, shared: Ints, sources: Ints, stages: Ints
) -> tuple[int, bool]:
    """Fill in `stages`. Returns how many there are, and whether any link reads the last step."""
    count, first = 0, 0
    remembers = False
    for node in range(len(operations)):
        start, fan_in = link_offsets[node], link_offsets[node + 1] - link_offsets[node]
        joins = count > 0 and operations[node] == operations[first] and node - first < WIDEST
        alike = fan_in == link_offsets[first + 1] - link_offsets[first]
        form = (
            DENSE
            if fan_in and operations[node] != ARGMAX and operations[node] != SELECT
            else SPARSE
        )
        for link in range(start, start + fan_in):
            form = SPARSE if shared[link] == MIXED else form
            alike = alike and shared[link] == shared[link_offsets[first] + link - start]
            for network in range(len(sources) if shared[link] == MIXED else 1):
                read = sources[network, link] - inputs - 1
                joins &= not first <= read < node
                remembers |= read >= node
        if not joins:
            count, first = count + 1, node
            stages[count - 1, FIRST_NODE], stages[count - 1, OPERATION] = node, operations[node]
            stages[count - 1, LINK], stages[count - 1, FAN_IN] = start, fan_in
        elif not alike or stages[count - 1, FORM] == SPARSE:
            form = SPARSE
        elif form == DENSE and node + 1 - first == WIDEST:
            form = WIDE
        stages[count - 1, STOP_NODE], stages[count - 1, FORM] = node + 1, form
    return count, remembers
