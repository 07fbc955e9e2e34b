"""The rows that a batch comes to. The runner's journal would make the same of the same calls."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, groupby

import numpy as np

from evodb.core.arrays import ID, Floats, Ints, Ragged, offsets_of, spans
from evodb.core.columns import count_species, gene_columns, metric_rows, operator_column
from evodb.core.metrics import metric_columns, one_nan
from evodb.core.population import NO_SPECIES, Closing, Genotypes, Selection
from evodb.core.rows import STREAMS, Column, Rows, Stream, Table
from evodb.recorders.backlog import Batch, Close
from evodb.recorders.diversity import DiversityMeter
from evodb.recorders.solutions import joined_genomes
from evodb.recorders.told import Births, Scores

_NO_MEMORY = Closing.of(Selection([], [], [])).memory

Columns = dict[str, Column]


def signed(values: Floats, sign: float) -> Floats:
    """The loop's values as fitness, of which more is better. `sign` is −1 where less is better."""
    return one_nan(sign * values + 0.0)  # never -0.0


class RowBuilder:
    """Takes a run's batches in order. `totals` are the lengths of its streams before the first.

    sign: −1 where less is better. threshold: the fitness that solves, with that sign applied.
    """

    def __init__(
        self, totals: Mapping[Stream, int], sign: float, threshold: float, meter: DiversityMeter
    ) -> None:
        self._totals = dict(totals)
        self._sign, self._threshold = sign, threshold
        self._meter = meter

    def build(self, batch: Batch) -> list[Rows]:
        """The batch's rows. If reading earlier genomes fails, it can be given again."""
        tables: dict[Stream, Columns] = {}
        newborn = Genotypes.none()
        if batch.births:
            genomes = joined_genomes([each.solutions for each in batch.births])
            first = self._totals["genotypes"] + 1
            newborn = Genotypes(np.arange(first, first + len(genomes), dtype=ID), genomes)
            tables |= _offspring(batch.births, batch.birth_generations, newborn)
        if batch.closes:
            tables |= self._generations(batch.closes, newborn)
        if batch.logs:
            numbers, metrics = zip(*batch.logs, strict=True)
            generations = np.array(numbers, ID).repeat(list(map(len, metrics)))
            tables["metrics"] = {"generation": generations, **metric_rows(metrics)}
        built = [Rows(s, self._totals[s] + 1, Table(tables[s])) for s in STREAMS if s in tables]
        self._totals.update({rows.stream: rows.last for rows in built})
        return built

    def _generations(self, closes: list[Close], newborn: Genotypes) -> dict[Stream, Columns]:
        count, first = len(closes), self._totals["generations"]
        numbers = np.arange(first, first + count, dtype=ID)
        born = np.array([each.born for each in closes], np.int64)
        told = [each.scores.fitness for each in closes]
        counts = np.array(list(map(len, told)))
        ids, fitness = _tried(closes, born, counts), signed(np.concatenate(told), self._sign)
        sizes, selections = self._selections(closes, counts, ids, fitness)
        species = [count_species(each.ranked.species) if each.ranked else 0 for each in closes]
        nothing = np.zeros(count, np.int32)
        summaries: Columns = {
            "generation": numbers,
            "genotypes": born,
            "blueprints": born,
            "trials": self._totals["trials"] + counts.cumsum(dtype=np.int64),
            "selections": self._totals["selections"] + sizes.cumsum(dtype=np.int64),
            "began": np.zeros(count, np.int64),
            "diversity": self._meter.measure(Table(selections), sizes, born, newborn),
            "species": np.array(species, ID),
            "kept": Ragged(nothing, np.empty(0, ID)),
            "kept_fitness": Ragged(nothing, np.empty(0)),
            "memory": _repeated(_NO_MEMORY, count),
        }
        trials = self._trials(closes, counts, ids, fitness)
        return {
            "trials": {"generation": numbers.repeat(counts), **trials},
            "selections": {"generation": numbers.repeat(sizes), **selections},
            "generations": summaries,
        }

    def _trials(self, closes: list[Close], counts: Ints, ids: Ints, fitness: Floats) -> Columns:
        scores = [each.scores for each in closes]
        valid = np.isfinite(fitness)
        solved = fitness >= self._threshold
        for start, each in zip(offsets_of(counts).tolist(), closes, strict=False):
            if each.ranked and each.ranked.solved is not None:
                solved[start : start + len(each.ranked.solved)] = each.ranked.solved
        returns = Ragged(np.ones(len(ids), np.int32), fitness)
        if any(each.episodes for each in scores):
            given = Ragged.join(
                [each.episodes or Ragged.of_blocks([each.fitness[:, None]]) for each in scores]
            )
            returns = Ragged(given.lengths, signed(given.values, self._sign))
        return {
            "blueprint": ids,
            "fitness": fitness,
            "steps": _steps([each.steps for each in scores], counts),
            "solved": solved & valid,
            "test": np.zeros(len(ids), np.bool_),
            "credits": valid.astype(np.int32),
            "episodes": returns,
            "credited": Ragged(valid.astype(np.int32), ids[valid]),
            **_metrics(scores, counts.tolist()),
        }

    def _selections(
        self, closes: list[Close], counts: Ints, ids: Ints, fitness: Floats
    ) -> tuple[Ints, Columns]:
        """The number of rows in each generation, and the columns. The arguments are the trials'."""
        ranked = {place: each.ranked for place, each in enumerate(closes) if each.ranked}
        sizes = counts.copy()
        sizes[list(ranked)] = [len(each.ids) for each in ranked.values()]
        starts = offsets_of(sizes)
        total = starts[-1]
        members, values = np.empty(total, ID), np.empty(total)
        survived, species = np.zeros(total, np.bool_), np.full(total, NO_SPECIES, ID)
        tried = spans(starts[:-1], counts)  # they come first in their generation
        members[tried], values[tried] = ids, fitness
        for place, each in ranked.items():
            rows = slice(starts[place], starts[place + 1])
            members[rows], values[rows] = each.ids, signed(each.fitness, self._sign)
            survived[rows], species[rows] = each.survived, each.species
        return sizes, {
            "genotype": members,
            "fitness": np.where(np.isfinite(values), values, -np.inf),
            "survived": survived,
            "species": species,
        }


def _tried(closes: list[Close], born: Ints, counts: Ints) -> Ints:
    """The id of each trial's solution."""
    ids = spans(born - counts + 1, counts).astype(ID)
    for start, each in zip(offsets_of(counts).tolist(), closes, strict=False):
        if each.ids is not None:
            ids[start : start + len(each.ids)] = each.ids
    return ids


def _offspring(
    births: list[Births], generations: list[int], newborn: Genotypes
) -> dict[Stream, Columns]:
    """The genotypes, and a blueprint of each alone, which has the same id."""
    solutions = [each.solutions for each in births]
    counts = [each.count for each in solutions]
    total = len(newborn)
    both = np.zeros((2, total), ID)
    for start, each in zip(accumulate(counts, initial=0), births, strict=False):
        if each.parents is not None:
            both[:, start : start + len(each.parents)] = each.parents.T
    descent: Columns = {
        "generation": np.array(generations, ID).repeat(counts),
        "parent_a": both[0],
        "parent_b": both[1],
        "operator": _operators([each.operator for each in births], counts),
    }
    content = gene_columns(newborn.genomes)
    if any(each.data for each in solutions):
        texts = (each.data or [b""] * each.count for each in solutions)
        content["data"] = Ragged.of_bytes(list(chain.from_iterable(texts)))
    members = Ragged(np.ones(total, np.int32), newborn.ids)
    return {"genotypes": descent | content, "blueprints": descent | {"members": members}}


def _operators(operators: Sequence[str | list[str]], counts: list[int]) -> Ragged:
    first = operators[0]
    if isinstance(first, str) and operators.count(first) == len(operators):
        return _repeated(first.encode(), sum(counts))
    return operator_column(operators, counts)


def _repeated(item: bytes, count: int) -> Ragged:
    return Ragged(np.full(count, len(item), np.int32), np.frombuffer(item * count, np.uint8))


def _steps(steps: Sequence[Ints | int], counts: Ints) -> Ints:
    if set(map(type, steps)) == {int}:
        return np.array(steps, np.int64).repeat(counts)
    parts = [np.broadcast_to(each, count) for each, count in zip(steps, counts, strict=True)]
    return np.concatenate(parts, dtype=np.int64)


def _metrics(scores: list[Scores], counts: list[int]) -> dict[str, Floats]:
    """Generations in a row that have the same names and as many trials are joined first."""
    parts, sizes = [], []
    start = 0
    for (names, count), alike in groupby(zip([s.names for s in scores], counts, strict=True)):
        length = len(list(alike))
        joined = b"".join([each.values for each in scores[start : start + length]])
        blocks = np.frombuffer(joined).reshape(length, len(names), count)
        parts.append({name: blocks[:, place].flatten() for place, name in enumerate(names)})
        sizes.append(length * count)
        start += length
    return metric_columns(parts, sizes)
