"""The encoding of networks whose topology evolves, alone or in ensembles."""

import math
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from evodb.core.arrays import Bools, Floats, Ints, offsets_of, spans
from evodb.core.dense import Activation
from evodb.core.genomes import Genomes
from evodb.core.networks import ARGMAX, LOGISTIC, POSITIVE, SELECT, SUM, TANH, ZERO, Circuits
from evodb.core.plain import make_fields_plain
from evodb.core.problem import Action, Button, Choice
from evodb.core.trees import ROOT, tree_genes

FIRST_HIDDEN = 1_000_000
FIRST_OUTPUT = 2_000_000
NODE_BITS = 21
NODE_MASK = (1 << NODE_BITS) - 1

_NOWHERE = NODE_MASK
"""No node has this number. A link from it carries nothing, and only makes its target exist."""

Joining = Literal["vote", "split", "relay"]


class Graph(Struct, frozen=True, kw_only=True, dict=True, tag="graph", tag_field="kind"):
    """Each member is a network, and each gene a link from the node `sources` to `targets`.

    Nodes are numbered: the inputs from 0, then the bias, hidden nodes from 1,000,000 and outputs
    from 2,000,000. They are computed in that order, so a link to the same or a lower number is
    recurrent. A node exists if it is an output or some gene leads to it. A member may also
    be a decision tree: see trees.py.

    A team of several is joined into one circuit. `vote` takes the majority on discrete actions
    and the mean of continuous ones. `split` gives each member its own outputs. `relay` gives each
    `stretch` steps of an episode, and the last member the rest.

    Each input is divided by its `input_scale`, `bias` is the value of the constant input, and
    `slope` multiplies a node's sum before its `activation`. A team has up to `members` networks.
    """

    input_scale: tuple[float, ...]
    actions: tuple[Action, ...]
    bias: float = 1.0
    activation: Activation = "tanh"
    slope: float = 1.0
    members: int = 1
    joining: Joining = "vote"
    stretch: int = 0

    def __post_init__(self) -> None:
        make_fields_plain(self)

    @property
    def inputs(self) -> int:
        """How many inputs a network has. It is also the number of the bias node."""
        return len(self.input_scale)

    @property
    def outputs(self) -> int:
        """How many outputs a whole team has."""
        return sum(action.outputs for action in self.actions)

    def outputs_of(self, position: int) -> range:
        """The numbers of the output nodes of the member at this place in a team."""
        if self.joining != "split":
            return range(FIRST_OUTPUT, FIRST_OUTPUT + self.outputs)
        first = math.ceil(position * self.outputs / self.members)
        stop = math.ceil((position + 1) * self.outputs / self.members)
        return range(FIRST_OUTPUT + first, FIRST_OUTPUT + stop)

    def express(self, genomes: Genomes, teams: Ints) -> Circuits:
        """One circuit for each row of `teams`, which holds rows of `genomes` as (teams, size)."""
        count, size = teams.shape
        joint = _joint(self, size)
        # Each team has a block of node numbers for each member, and a last one for its joint.
        team_bases = (np.arange(count) * (size + 1) << NODE_BITS)[:, np.newaxis]
        member_bases = team_bases + (np.arange(size) << NODE_BITS)
        members, bases = genomes[teams.ravel()], member_bases.ravel()
        genes = self._edges(members, bases)
        joints = _Edges(
            (team_bases + joint.edges.targets).ravel(),
            (team_bases + joint.edges.sources).ravel(),
            np.tile(joint.edges.weights, count),
        )
        in_a_tree = tree_genes(members)
        if not in_a_tree.any():
            return self._wire(_joined([genes, joints]), joint, team_bases)
        networks = _Edges._make(field[~in_a_tree] for field in genes)
        trees, steps = self._tree_edges(members, bases, in_a_tree)
        return self._wire(_joined([networks, trees, joints]), joint, team_bases, steps)

    @cached_property
    def _gains(self) -> Floats:
        """What multiplies the weight of a link from each input, the bias, and any other node."""
        gains = (*(1 / scale for scale in self.input_scale), self.bias, 1.0)
        return np.array([gain * self.slope for gain in gains])

    def _edges(self, members: Genomes, bases: Ints) -> "_Edges":
        """The members' genes, with each one's nodes numbered from its base: (members,)."""
        bases = bases.repeat(members.lengths)
        sources = members.genes["sources"]
        return _Edges(
            targets=bases + members.genes["targets"],
            sources=bases + np.where(members.genes["enabled"], sources, _NOWHERE),
            weights=members.weights * self._gains.take(sources, mode="clip"),
        )

    def _tree_edges(self, members: Genomes, bases: Ints, chosen: Bools) -> tuple["_Edges", Ints]:
        """The links that compute the trees, whose genes are `chosen`, and their POSITIVE nodes.

        A position has a node that is 1 if the input reaches it. A test has another for its answer.
        """
        bases = bases.repeat(members.lengths)[chosen]
        sources, targets = (members.genes[end][chosen] for end in ("sources", "targets"))
        weights, is_test = members.weights[chosen], targets < 0
        reached = bases + FIRST_HIDDEN - 2 * np.minimum(sources, targets)
        values = (bases + targets)[~is_test], reached[~is_test], self.slope * weights[~is_test]

        # Trees get empty nodes up to one size, so that the engine can run them side by side.
        trees, genes_of_tree = np.unique(bases, return_inverse=True)
        tests = np.bincount(genes_of_tree, is_test).astype(np.int64)
        missing = 3 * (tests.max() - tests)
        padding = spans(trees + FIRST_OUTPUT - missing, missing)

        bases, inputs, here = bases[is_test], sources[is_test], reached[is_test]
        one, answer = bases + self.inputs, here + 1
        no = here - 2 * targets[is_test]
        yes = no + 2
        links = [
            (trees + FIRST_HIDDEN + 2 * ROOT, trees + self.inputs, 1.0),
            (padding, padding | _NOWHERE, 0.0),
            (answer, bases + inputs, 1 / np.take(self.input_scale, inputs)),
            (answer, one, -weights[is_test]),
            (no, here, 1.0),
            (no, answer, -1.0),
            (yes, here, 1.0),
            (yes, no, -1.0),
        ]
        steps = _joined([_Edges(*np.broadcast_arrays(*each)) for each in links])
        return _joined([steps, _Edges(*values)]), steps.targets

    def _wire(
        self, edges: "_Edges", joint: "_Joint", team_bases: Ints, steps: Ints | None = None
    ) -> Circuits:
        """Turn node numbers into the slots of circuits. `team_bases` is (teams, 1).

        The nodes `steps` are POSITIVE, whatever the activation.
        """
        # The nodes are the distinct targets, in the order of their numbers.
        order = edges.targets.argsort(kind="stable")
        targets, sources = edges.targets[order], edges.sources[order]
        first_edges = np.flatnonzero(np.concatenate([[True], targets[1:] != targets[:-1]]))
        nodes = targets[first_edges]
        node_offsets = np.append(nodes.searchsorted(team_bases[:, 0]), len(nodes))

        # In each circuit, the nodes' slots follow those of the inputs and the bias.
        slot_zero = (node_offsets[:-1] - self.inputs - 1).repeat(np.diff(node_offsets))
        node_slots = (np.arange(len(nodes)) - slot_zero).astype(np.int32)

        # An input's number is its slot. An edge from a node that doesn't exist is dropped.
        source_slots = (sources & NODE_MASK).astype(np.int32)
        kept = source_slots <= self.inputs
        from_node = np.flatnonzero(~kept)
        found = np.minimum(nodes.searchsorted(sources[from_node]), len(nodes) - 1)
        source_slots[from_node] = node_slots[found]
        kept[from_node] = nodes[found] == sources[from_node]

        # The joint's nodes are the last of each circuit.
        operations = np.full(len(nodes), TANH if self.activation == "tanh" else LOGISTIC, np.uint8)
        joint_nodes = node_offsets[1:, np.newaxis] - np.arange(len(joint.operations), 0, -1)
        operations[joint_nodes] = joint.operations
        if steps is not None:
            operations[nodes.searchsorted(steps)] = POSITIVE
        return Circuits(
            inputs=self.inputs,
            node_offsets=node_offsets,
            operations=operations,
            link_offsets=offsets_of(np.add.reduceat(kept, first_edges, dtype=np.int64)),
            sources=source_slots[kept],
            weights=edges.weights[order[kept]],
            output_slots=node_slots[nodes.searchsorted(team_bases + joint.outputs)],
        )


class _Edges(NamedTuple):
    """Links, each array as (links,). An end is a node's number, and its block in the bits above."""

    targets: Ints
    sources: Ints
    weights: Floats


def _joined(parts: list[_Edges]) -> _Edges:
    return _Edges._make(np.concatenate(field) for field in zip(*parts, strict=True))


class _Joint(NamedTuple):
    """The nodes that turn the members' outputs into the team's. Teams of one size share them.

    edges: the links into these nodes, and an empty one that makes each member's output exist.
    operations: what each of the nodes computes, as (nodes,).
    outputs: the nodes that give the team's outputs, as (outputs,).
    """

    edges: _Edges
    operations: Ints
    outputs: Ints


class _JointBuilder:
    """Builds the joint of a team of `size`, node by node. Its methods return node numbers."""

    def __init__(self, graph: Graph, size: int) -> None:
        self._graph = graph
        self._size = size
        self._one = graph.inputs  # the slot that holds 1
        self._tanh = graph.activation == "tanh"
        self._operations: list[int] = []
        self._edges: list[tuple[int, int, float]] = []  # target, source, weight
        # For each of the team's outputs, the members' nodes that give it.
        self._member_outputs: list[list[int]] = [[] for _ in range(graph.outputs)]
        for position in range(size):
            for output in graph.outputs_of(position):
                node = position << NODE_BITS | output
                self._member_outputs[output - FIRST_OUTPUT].append(node)
                self._edges.append((node, _NOWHERE, 0.0))

    def build(self) -> _Joint:
        if self._size == 1 or self._graph.joining == "split":
            outputs = [self._mean_output(nodes) for nodes in self._member_outputs]
        elif self._graph.joining == "relay":
            outputs = self._relay()
        else:
            outputs = []
            for action in self._graph.actions:
                first = len(outputs)
                outputs += self._vote(action, self._member_outputs[first : first + action.outputs])
        targets, sources, weights = zip(*self._edges, strict=True)
        edges = _Edges(np.array(targets), np.array(sources), np.array(weights))
        return _Joint(edges, np.array(self._operations, np.uint8), np.array(outputs))

    @property
    def _next_node(self) -> int:
        return (self._size << NODE_BITS) + self._one + 1 + len(self._operations)

    def _node(self, operation: int, links: list[tuple[int, float]]) -> int:
        """Add a node, with a link for each source and weight."""
        node = self._next_node
        self._operations.append(operation)
        self._edges += [(node, source, weight) for source, weight in links]
        return node

    def _mean(self, nodes: list[int]) -> int:
        return self._node(SUM, _links_from(nodes, 1 / len(nodes)))

    def _mean_output(self, nodes: list[int]) -> int:
        """The mean of members' outputs, mapped to [0, 1]."""
        if self._tanh:
            return self._node(SUM, [(self._one, 0.5), *_links_from(nodes, 0.5 / len(nodes))])
        return nodes[0] if len(nodes) == 1 else self._mean(nodes)

    def _vote(self, action: Action, member_outputs: list[list[int]]) -> list[int]:
        """The team's outputs for an action. `member_outputs` is (its outputs, members)."""
        if isinstance(action, Choice):
            # An option's output is the share of the members that prefer it.
            by_member = zip(*member_outputs, strict=True)
            picks = [self._node(ARGMAX, _links_from(list(nodes))) for nodes in by_member]
            shares = []
            for option in range(action.options):
                votes = [self._node(ZERO, [(pick, 1.0), (self._one, -option)]) for pick in picks]
                shares.append(self._mean(votes))
            return shares
        if isinstance(action, Button):
            # It is pressed if more than half of the members are above the middle of their range.
            middle = [] if self._tanh else [(self._one, -0.5)]
            votes = [self._node(POSITIVE, [(node, 1.0), *middle]) for node in member_outputs[0]]
            return [self._node(POSITIVE, [*_links_from(votes), (self._one, -self._size / 2)])]
        return [self._mean_output(member_outputs[0])]

    def _relay(self) -> list[int]:
        """The team's outputs, which are those of the member whose turn it is."""
        # The clock reads itself, and so counts the steps.
        clock = self._node(SUM, _links_from([self._next_node, self._one]))
        # Half a step back from the count, so that rounding never moves a hand-over.
        pace = 1 / self._graph.stretch
        turn = self._node(SUM, [(clock, pace), (self._one, -0.5 * pace)])
        return [
            self._mean_output([self._node(SELECT, _links_from([turn, *nodes]))])
            for nodes in self._member_outputs
        ]


def _links_from(nodes: list[int], weight: float = 1.0) -> list[tuple[int, float]]:
    return [(node, weight) for node in nodes]


@cache
def _joint(graph: Graph, size: int) -> _Joint:
    return _JointBuilder(graph, size).build()
