"""Time travel: a run's state at any generation, rebuilt from its log."""

import json
from bisect import bisect_left
from typing import Any

import numpy as np
from msgspec.structs import replace

from evodb.core.arrays import ID, Array, Ints
from evodb.core.checkpoint import Checkpoint, Expressed
from evodb.core.conditions import EPISODES_KEY, HORIZON_KEY
from evodb.core.config import Config
from evodb.core.events import Forked
from evodb.core.genomes import GENE_FIELDS, Genomes
from evodb.core.networks import Networks
from evodb.core.normalisation import MOMENTS_KEY, UPDATES_KEY, InputStatistics
from evodb.core.population import Blueprints, Closing, Population, unpack_memory
from evodb.core.rows import COLUMNS, COUNTED, Stream, Table
from evodb.core.validation import MEMORY_KEY, ValidationState
from evodb.errors import BadInput
from evodb.store.log import RunLog


def eras(log: RunLog) -> dict[int, Config]:
    """The run's configs, by the first generation that each governs. Only forks have several."""
    forks = {note.generation + 1: note.config for note in log.notes if isinstance(note, Forked)}
    return {0: log.started.config, **forks}


def config_at(log: RunLog, generation: int) -> Config:
    """The config that governs a generation, with the run's present budget in evaluations alone."""
    configs = eras(log)
    config = configs[max(first for first in configs if first <= generation)]
    run = log.run
    return replace(
        config, budget=run.budget, keep_going=run.keep_going, max_steps=None, max_seconds=None
    )


def totals_before(log: RunLog, generation: int) -> dict[Stream, int]:
    """How many rows of each stream but `metrics` precede a generation.

    Past the last close, that is all of them.
    """
    if generation == 0:
        return dict.fromkeys((*COUNTED, "generations"), 0)
    if generation > log.totals["generations"]:
        return {stream: total for stream, total in log.totals.items() if stream != "metrics"}
    closed = log.take("generations", [generation])
    return {**{stream: int(closed[stream][0]) for stream in COUNTED}, "generations": generation}


def metrics_before(log: RunLog, generation: int) -> int:
    """How many rows of the stream `metrics` belong to the generations before this one."""
    ids = range(1, log.totals["metrics"] + 1)
    return bisect_left(ids, generation, key=lambda row: log.take("metrics", [row])["generation"][0])


def genomes_in(genotypes: Table) -> Genomes:
    """The genomes in these rows of the stream genotypes."""
    fields = {name: genotypes.lists(name) for name in GENE_FIELDS if name in genotypes.columns}
    genes = {name: column.values for name, column in fields.items()}
    lengths = fields["weights"].lengths
    return Genomes(lengths, genes, int(lengths[0]) if lengths.min() == lengths.max() else 0)


def genomes_of(log: RunLog, genotypes: Ints) -> Genomes:
    """The genomes of the genotypes with these ids, in the order given."""
    return genomes_in(log.take("genotypes", genotypes))


def data_in(genotypes: Table) -> list[Any]:
    """Each row's genome as plain data, or None where it is only a list of genes."""
    texts = genotypes.with_blanks(["data"]).lists("data").texts()
    return [json.loads(text) if text else None for text in texts]


def blueprints_of(log: RunLog, blueprints: Ints) -> Blueprints:
    """The blueprints with these ids, which must have teams of one size."""
    if not len(blueprints):
        return Blueprints.none()
    return Blueprints(blueprints, log.take("blueprints", blueprints).lists("members").matrix())


def network_of(log: RunLog, blueprint: int) -> Networks:
    """A batch that holds the one network of this blueprint."""
    encoding = log.started.encoding
    if encoding is None:
        raise BadInput(f"Run {log.run.run} didn't record how its genomes become networks.")
    row = log.take("blueprints", [blueprint])
    members = row.lists("members").values
    network = encoding.express(genomes_of(log, members), np.arange(len(members))[np.newaxis])
    inputs = input_statistics(log, int(row["generation"][0]), latest_only=True)
    return inputs.apply(network, np.array([blueprint])) if inputs else network


def input_statistics(
    log: RunLog, generation: int, *, latest_only: bool = False
) -> InputStatistics | None:
    """Those with which a generation starts, or None if the task normalises no inputs.

    `latest_only` leaves out of their history what only older blueprints need.
    """
    statistics = Checkpoint.at_start(log.started).inputs
    if statistics is None or not generation:
        return statistics
    updates = _memory_of(log.take("generations", [generation]))[UPDATES_KEY].tolist()
    for update in updates[-1:] if latest_only else updates:
        closed = log.take("generations", [update + 1])
        statistics.moments = _memory_of(closed)[MOMENTS_KEY]
        statistics.update(update, int(closed["blueprints"][0]))
    observed = log.take("generations", [statistics.last_observed(generation - 1) + 1])
    statistics.moments = _memory_of(observed)[MOMENTS_KEY]
    return statistics


def _memory_of(closed: Table) -> dict[str, Array]:
    return unpack_memory(closed.lists("memory").values.tobytes())


def closing_of(log: RunLog, generation: int) -> Closing:
    """The selection that closed a generation."""
    closed = log.take("generations", [generation + 1])
    first = totals_before(log, generation)["selections"] + 1
    rows = log.rows("selections", first, int(closed["selections"][0]))
    if rows:
        ranked = rows.table
    else:
        ranked = Table({name: np.empty(0, c.dtype) for name, c in COLUMNS["selections"].items()})
    return Closing(
        ranked["genotype"],
        ranked["fitness"],
        ranked["survived"],
        ranked["species"],
        blueprints_of(log, closed.lists("kept").values),
        closed.lists("kept_fitness").values,
        closed.lists("memory").values.tobytes(),
    )


def checkpoint_before(log: RunLog, generation: int) -> Checkpoint:
    """The state from which a generation starts."""
    checkpoint = Checkpoint(config_at(log, generation), totals=totals_before(log, generation))
    checkpoint.inputs = input_statistics(log, generation)
    if generation:
        closing = closing_of(log, generation - 1)
        checkpoint.population = Population.after(closing, lambda ids: genomes_of(log, ids))
        checkpoint.began = int(log.take("generations", [generation])["began"][0])
    forks = {note.generation + 1: note for note in log.notes if isinstance(note, Forked)}
    checkpoint.rescore = generation in forks and forks[generation].rescore
    own = checkpoint.population.take_runner_memory()
    if EPISODES_KEY in own:
        checkpoint.episodes = tuple(own[EPISODES_KEY].tolist())
    if HORIZON_KEY in own and not checkpoint.rescore:
        checkpoint.horizon = tuple(own[HORIZON_KEY].tolist())
    if MEMORY_KEY in own and not checkpoint.rescore:
        checkpoint.validation = ValidationState.from_array(own[MEMORY_KEY])
        for each in checkpoint.validation.candidates:
            blueprint = blueprints_of(log, np.array([each.blueprint], ID))
            network = network_of(log, each.blueprint)
            checkpoint.candidates[each.blueprint] = Expressed(blueprint, network)
    return checkpoint


def latest_checkpoint(log: RunLog) -> Checkpoint:
    """Where to resume. It costs one population's worth of reading, however long the run is."""
    checkpoint = checkpoint_before(log, log.totals["generations"])
    run = log.run
    checkpoint.config = replace(
        checkpoint.config, max_steps=run.max_steps, max_seconds=run.max_seconds
    )
    checkpoint.solved_at = run.solved_at
    checkpoint.steps = run.steps
    checkpoint.seconds = run.seconds
    for stream, total in checkpoint.totals.items():
        if rows := log.rows(stream, total + 1):
            checkpoint.logged[stream] = rows
    checkpoint.totals["metrics"] = log.totals["metrics"]  # they are committed with their close
    checkpoint.metric_names = log.summary.state.metric_names
    return checkpoint
