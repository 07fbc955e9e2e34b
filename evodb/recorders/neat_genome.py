"""Between neat-python's genomes and evodb's. Links and biases are genes, and the rest is data."""

import struct
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from evodb.config.configure import check_whole
from evodb.core.arrays import ID, Ints
from evodb.core.genomes import Genomes
from evodb.core.graph import FIRST_HIDDEN, FIRST_OUTPUT
from evodb.core.run import no_champion
from evodb.errors import BadInput
from evodb.recorders.adapter import require_kind
from evodb.recorders.solutions import Solutions, as_json
from evodb.store import history, summaries
from evodb.store.database import Database
from evodb.store.location import Location
from evodb.store.log import RunLog

_join = chain.from_iterable
_FIELDS = frozenset(["weights", "sources", "targets", "enabled"])


class _Packed(NamedTuple):
    """Some genomes' links, followed by their biases. `keys` are all sources, then all targets."""

    counts: bytes
    keys: bytes
    weights: bytes
    enabled: bytes


def solutions_of(genomes: list[Any], config: Any) -> Solutions:
    """Each genome's links and then its biases, with its nodes' other attributes as its data.

    `config` is their `genome_config`.
    """
    links, nodes = [each.connections for each in genomes], [each.nodes for each in genomes]
    genes, units = list(_join(map(dict.values, links))), list(_join(map(dict.values, nodes)))
    pairs, node_keys = list(_join(links)), list(map(tuple, nodes))
    bias_input = -1 - config.num_inputs  # inputs count down from -1
    starts = [pair[0] for pair in pairs] + [bias_input] * len(units)
    packed = _Packed(
        _pack("i", [*map(len, links), *map(len, nodes)]),
        _pack("q", [*starts, *[pair[1] for pair in pairs], *_join(node_keys)]),
        _pack("d", [gene.weight for gene in genes] + [unit.bias for unit in units]),
        _pack("?", [gene.enabled for gene in genes] + [True] * len(units)),
    )
    data = _data_of(node_keys, units, config)
    size = sum(map(len, [*packed, *data]))
    # numpy's part is quicker in a commit, which does it for many generations in a row.
    return Solutions(len(genomes), size, partial(_genomes_of, packed, config), data, _FIELDS)


def neat_genome(
    run: int | str, config: Any, genotype: int | None = None, *, db: Location = None
) -> Any:
    """A genome that `NeatReporter` recorded, by default the champion, as neat-python's own.

    `config` is the run's `neat.Config`. The genome's network gives the outputs that it gave then.
    Its links get new innovation numbers, so it isn't fit to breed with other genomes.
    """
    require_kind(config, "genome_config", "the run's neat.Config")
    if genotype is not None:
        genotype = check_whole("The genotype", genotype, 1, np.iinfo(ID).max)
    with Database(db) as database:
        log = RunLog(database, summaries.find_id(database, run))
        chosen = log.run.champion_blueprint if genotype is None else genotype
        if chosen is None:
            raise no_champion(log.run)
        row = log.take("genotypes", [chosen])
    [data] = history.data_in(row)
    if "sources" not in row.columns or not isinstance(data, dict) or "nodes" not in data:
        raise BadInput(f"Run {log.run.run} didn't record the nodes of a neat-python genome.")
    genes, kinds = history.genomes_in(row).genes, config.genome_config
    link_count = len(genes["weights"]) - len(data["nodes"])
    genome = config.genome_type(chosen)
    biases = genes["weights"][link_count:].tolist()
    for (key, attributes), bias in zip(data["nodes"].items(), biases, strict=True):
        node = genome.nodes[int(key)] = kinds.node_gene_type(int(key))
        vars(node).update(attributes, bias=bias)
    keys = [*kinds.input_keys, *genome.nodes]
    key_of = dict(zip(_numbers_of(np.array(keys), kinds).tolist(), keys, strict=True))
    columns = (
        genes[name][:link_count].tolist() for name in ("sources", "targets", "weights", "enabled")
    )
    for number, (source, target, weight, enabled) in enumerate(zip(*columns, strict=True), 1):
        if source not in key_of or target not in key_of:
            raise BadInput(f"This config has other inputs or outputs than run {log.run.run} had.")
        ends = key_of[source], key_of[target]
        link = genome.connections[ends] = kinds.connection_gene_type(ends, innovation=number)
        link.weight, link.enabled = weight, enabled
    return genome


def _numbers_of(keys: Ints, config: Any) -> Ints:
    """The numbers that evodb's own NEAT would give the nodes with these keys."""
    first = np.where(keys < config.num_outputs, FIRST_OUTPUT, FIRST_HIDDEN)
    numbers = np.where(keys < 0, -1 - keys, first + keys % (FIRST_OUTPUT - FIRST_HIDDEN))
    return numbers.astype(np.int32)


def _pack(code: str, values: list[Any]) -> bytes:
    return struct.pack(f"{len(values)}{code}", *values)


def _genomes_of(packed: _Packed, config: Any) -> Genomes:
    counts = np.frombuffer(packed.counts, "i").reshape(2, -1)
    owners = np.tile(np.arange(counts.shape[1]), 2).repeat(counts.ravel())
    order = owners.argsort(kind="stable")
    sources, targets = _numbers_of(np.frombuffer(packed.keys, "q"), config).reshape(2, -1)
    genes = {
        "weights": np.frombuffer(packed.weights)[order],
        "sources": sources[order],
        "targets": targets[order],
        "enabled": np.frombuffer(packed.enabled, np.bool_)[order],
    }
    return Genomes(counts[0] + counts[1], genes)


def _data_of(node_keys: list[tuple[int, ...]], units: list[Any], config: Any) -> list[bytes]:
    """Each genome's JSON. `units` are all their nodes, which usually have the same attributes."""
    names = tuple(a.name for a in config.node_gene_type._gene_attributes if a.name != "bias")
    columns = [list(map(attrgetter(name), units)) for name in names]
    if units and all(values.count(values[0]) == len(units) for values in columns):
        alike = _attributes_json(names, tuple(values[0] for values in columns))
        return list(map(_alike_nodes_json, node_keys, repeat(alike)))
    attributes = map(_attributes_json, repeat(names), zip(*columns, strict=True))
    return [_nodes_json(keys, attributes) for keys in node_keys]


@lru_cache(maxsize=256)
def _alike_nodes_json(keys: tuple[int, ...], attributes: bytes) -> bytes:
    """Most genomes have the same nodes as a parent."""
    return _nodes_json(keys, repeat(attributes))


def _nodes_json(keys: tuple[int, ...], attributes: Iterator[bytes]) -> bytes:
    """Takes one of `attributes` for each key."""
    nodes = [b'"%d":%b' % each for each in zip(keys, attributes, strict=False)]
    return b'{"nodes":{%b}}' % b",".join(nodes)


@lru_cache(maxsize=4096)
def _attributes_json(names: tuple[str, ...], values: tuple[Any, ...]) -> bytes:
    return as_json(dict(zip(names, values, strict=True)))
