"""What a loop has told since the last commit, and the rows that it comes to.

A loop may tell one trial at a time, so an entry is small, and the columns of many generations
are built together. The rows are those that the runner's journal would make of the same calls.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import Struct

from evodb.core.arrays import ID, Floats, Ints, Ragged, offsets_of
from evodb.core.genomes import GENE_FIELDS, Genomes
from evodb.core.metrics import metric_columns, one_nan
from evodb.core.population import NO_SPECIES, Closing, Genotypes, Selection
from evodb.core.rows import STREAMS, Column, Rows, Stream, Table
from evodb.recorders.told import Births, Ranked, Scores
from evodb.runner.journal import count_species, metric_rows, operator_column

_MAX_ID = np.iinfo(ID).max
_NOBODY = np.empty(0, ID)
_NO_MEMORY = Closing.of(Selection([], [], [])).memory


class _Generation(Struct, gc=False):
    """`born` counts the genotypes up to its close. `genomes` are given if just they are ranked."""

    ids: Ints
    scores: Scores
    ranked: Ranked | None
    genomes: Genomes | None
    born: int


class Backlog:
    """`genotypes` and `generations` count all of the run's, and `size` is roughly what waits here.

    sign: −1 where less is better. threshold: the fitness that solves, with that sign applied.
    read_genomes: gives those of earlier commits by their ids.
    survivors: the ids that survived the last close, and those born since.
    """

    def __init__(
        self,
        totals: Mapping[Stream, int],
        sign: float,
        threshold: float,
        read_genomes: Callable[[Ints], Genomes],
        survivors: Ints,
    ) -> None:
        self.genotypes = totals["genotypes"]
        self.generations = totals["generations"]
        self.size = 0
        self._flushed = dict(totals)
        self._sign, self._threshold = sign, threshold
        self._read_genomes = read_genomes
        self._births: list[Births] = []
        self._birth_generations: list[int] = []
        self._settled = 0  # the births that came before the last close
        self._closed: list[_Generation] = []
        self._logs: list[tuple[int, Mapping[str, float]]] = []
        self._survivors = survivors
        self._born_at_close = self.genotypes
        self._at_hand = Genotypes.none()  # the survivors' genomes, which spares reading them back

    def add_births(self, births: Births) -> Ints:
        """Add solutions, and return their ids."""
        count, before = births.count, self.genotypes
        if before + count >= _MAX_ID:
            raise ValueError(f"a run holds at most {_MAX_ID:,} solutions")
        if count:
            self._births.append(births)
            self._birth_generations.append(self.generations)
            self.genotypes += count
            self.size += births.solutions.size
        return np.arange(before + 1, before + count + 1, dtype=ID)

    def add_generation(
        self, ids: Ints, scores: Scores, ranked: Ranked | None, genomes: Genomes | None
    ) -> None:
        """Add a trial of each id, and the close. Without `ranked`, nobody survives."""
        if genomes is None and self._births:
            latest, members = self._births[-1], ranked.ids if ranked else ids
            born = np.arange(self.genotypes - latest.count, self.genotypes) + 1
            genomes = latest.solutions.genomes if np.array_equal(members, born) else None
        self._closed.append(_Generation(ids, scores, ranked, genomes, self.genotypes))
        self._settled = len(self._births)
        self.generations += 1
        self.size += scores.values.nbytes

    def add_metrics(self, generation: int, metrics: Mapping[str, float]) -> None:
        """Add numbers that describe a generation that has been added."""
        self._logs.append((generation, metrics))

    def flush(self, *, settled_only: bool) -> list[Rows]:
        """Hand over the new rows. `settled_only` keeps back the births after the last close."""
        taken = self._settled if settled_only else len(self._births)
        tables: dict[Stream, dict[str, Column]] = {}
        newborn = Genotypes.none()
        if taken:
            genomes = Genomes.join([each.solutions.genomes for each in self._births[:taken]])
            first = self._flushed["genotypes"] + 1
            newborn = Genotypes(np.arange(first, first + len(genomes), dtype=ID), genomes)
            tables |= _offspring(self._births[:taken], self._birth_generations[:taken], newborn)
        if self._closed:
            tables |= self._generations(newborn)
        if self._logs:
            numbers, metrics = zip(*self._logs, strict=True)
            generations = np.array(numbers, ID).repeat(list(map(len, metrics)))
            tables["metrics"] = {"generation": generations, **metric_rows(None, metrics)}
        batch = [Rows(s, self._flushed[s] + 1, Table(tables[s])) for s in STREAMS if s in tables]
        self._flushed.update({rows.stream: rows.last for rows in batch})
        del self._births[:taken], self._birth_generations[:taken]
        self._closed, self._logs, self._settled, self.size = [], [], 0, 0
        return batch

    def _generations(self, newborn: Genotypes) -> dict[Stream, dict[str, Column]]:
        tried, scores, ranked, born = _fields(self._closed, "ids", "scores", "ranked", "born")
        count = len(tried)
        numbers = np.arange(self.generations - count, self.generations, dtype=ID)
        counts = np.array(list(map(len, tried)))
        trials = self._trials(np.concatenate(tried), counts, scores, ranked)
        sizes, selections = self._selections(tried, scores, ranked)
        species = [count_species(each.species) if each else 0 for each in ranked]
        nothing = np.zeros(count, np.int32)
        closes: dict[str, Column] = {
            "generation": numbers,
            "genotypes": np.array(born, np.int64),
            "blueprints": np.array(born, np.int64),
            "trials": self._flushed["trials"] + counts.cumsum(dtype=np.int64),
            "selections": self._flushed["selections"] + sizes.cumsum(dtype=np.int64),
            "began": np.zeros(count, np.int64),
            "diversity": self._diversity(newborn),
            "species": np.array(species, ID),
            "kept": Ragged(nothing, np.empty(0, ID)),
            "kept_fitness": Ragged(nothing, np.empty(0)),
            "memory": _repeated(_NO_MEMORY, count),
        }
        return {
            "trials": {"generation": numbers.repeat(counts), **trials},
            "selections": {"generation": numbers.repeat(sizes), **selections},
            "generations": closes,
        }

    def signed(self, values: Floats) -> Floats:
        """The loop's values as fitness, of which more is better."""
        return one_nan(self._sign * values + 0.0)  # never -0.0

    def _trials(
        self, ids: Ints, counts: Ints, scores: Sequence[Scores], ranked: Sequence[Ranked | None]
    ) -> dict[str, Column]:
        told, steps, episodes, names, values = _fields(scores, *Scores.__struct_fields__)
        fitness = self.signed(np.concatenate(told))
        valid = np.isfinite(fitness)
        solved = fitness >= self._threshold
        for start, each in zip(offsets_of(counts).tolist(), ranked, strict=False):
            if each and each.solved is not None:
                solved[start : start + len(each.solved)] = each.solved
        returns = Ragged(np.ones(len(ids), np.int32), fitness)
        if any(episodes):
            pairs = zip(episodes, told, strict=True)
            given = Ragged.join([e or Ragged.of_blocks([f[:, np.newaxis]]) for e, f in pairs])
            returns = Ragged(given.lengths, self.signed(given.values))
        return {
            "blueprint": ids,
            "fitness": fitness,
            "steps": _steps(steps, counts),
            "solved": solved & valid,
            "test": np.zeros(len(ids), np.bool_),
            "credits": valid.astype(np.int32),
            "episodes": returns,
            "credited": Ragged(valid.astype(np.int32), ids[valid]),
            **_metrics(names, values, counts.tolist()),
        }

    def _selections(
        self, tried: Sequence[Ints], scores: Sequence[Scores], ranked: Sequence[Ranked | None]
    ) -> tuple[Ints, dict[str, Column]]:
        """The number of rows in each generation, and the columns."""
        ids = [each.ids if each else own for each, own in zip(ranked, tried, strict=True)]
        told = [(each or own).fitness for each, own in zip(ranked, scores, strict=True)]
        sizes = np.array(list(map(len, ids)))
        fitness = self.signed(np.concatenate(told))
        survived, species = np.zeros(len(fitness), np.bool_), np.full(len(fitness), NO_SPECIES, ID)
        for start, each in zip(offsets_of(sizes).tolist(), ranked, strict=False):
            if each:
                rows = slice(start, start + len(each.ids))
                survived[rows], species[rows] = each.survived, each.species
        return sizes, {
            "genotype": np.concatenate(ids),
            "fitness": np.where(np.isfinite(fitness), fitness, -np.inf),
            "survived": survived,
            "species": species,
        }

    def _diversity(self, newborn: Genotypes) -> Floats:
        """That of each closed generation. It also notes who is alive after the last."""
        pool = self._pool(newborn)
        # One vector is no distance from itself, unless its weights overflow when they are squared.
        weights = newborn.genomes.weights
        any_alone = any(len(each.ids) == 1 for each in self._closed)
        alone_is_zero = (
            any_alone and len(newborn.genomes.genes) == 1 and np.all(np.abs(weights) < 1e100)
        )
        found = []
        for each in self._closed:
            ids, ranked, genomes, born = each.ids, each.ranked, each.genomes, each.born
            if genomes is None:
                members = self._in_order(ranked.ids if ranked else ids, born)
                genomes = pool.genomes[pool.ids.searchsorted(members)]
            if not len(genomes.weights):
                found.append(np.nan)
            elif alone_is_zero and len(genomes.lengths) == 1 and each.genomes is not None:
                found.append(0.0)
            else:
                found.append(genomes.diversity())
            self._survivors = np.unique(ranked.ids[ranked.survived]) if ranked else _NOBODY
            self._born_at_close = born
        self._at_hand = pool[np.isin(pool.ids, self._survivors)]
        return np.array(found, np.float64)

    def _in_order(self, members: Ints, born: int) -> Ints:
        """The order in which a sum takes the members, which the digest's last bits rest on."""
        by_id = np.sort(members)
        living = np.append(self._survivors, np.arange(self._born_at_close + 1, born + 1))
        return by_id if np.array_equal(by_id, living) else members

    def _pool(self, newborn: Genotypes) -> Genotypes:
        """The genotypes that the closed generations rank without having their genomes, by id."""
        lists = [(each.ranked or each).ids for each in self._closed if each.genomes is None]
        if not lists and not self._closed[-1].ranked:
            return Genotypes.none()
        pool = Genotypes.join([self._at_hand, newborn]) if len(self._at_hand) else newborn
        older = np.setdiff1d(np.concatenate([_NOBODY, *lists]), pool.ids)
        if not len(older):
            return pool
        pool = Genotypes.join([Genotypes(older, self._read_genomes(older)), pool])
        return pool[pool.ids.argsort(kind="stable")]


def _fields(entries: Sequence[object], *names: str) -> list[list[Any]]:
    """A list for each field."""
    return [list(map(attrgetter(name), entries)) for name in names]


def _offspring(
    births: list[Births], generations: list[int], newborn: Genotypes
) -> dict[Stream, dict[str, Column]]:
    """The genotypes, and a blueprint of each alone, which has the same id."""
    solutions, counts, operators, parents = _fields(births, *Births.__struct_fields__)
    total, genomes = len(newborn), newborn.genomes
    both = np.zeros((2, total), ID)
    for start, given in zip(offsets_of(np.array(counts)).tolist(), parents, strict=False):
        if given is not None:
            both[:, start : start + len(given)] = given.T
    descent: dict[str, Column] = {
        "generation": np.array(generations, ID).repeat(counts),
        "parent_a": both[0],
        "parent_b": both[1],
        "operator": _operators(operators, counts),
    }
    fields = (name for name in GENE_FIELDS if name in genomes.genes)
    content = {name: Ragged(genomes.lengths, genomes.genes[name]) for name in fields}
    if any(each.data for each in solutions):
        texts = (each.data or [b""] * n for each, n in zip(solutions, counts, strict=True))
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


def _metrics(
    names: Sequence[tuple[str, ...]], values: Sequence[Floats], counts: list[int]
) -> dict[str, Floats]:
    """Generations in a row that have the same names are joined first."""
    parts, sizes = [], []
    start = 0
    for alike, group in groupby(names):
        stop = start + len(list(group))
        block = (
            np.concatenate(values[start:stop], axis=1, dtype=np.float64)
            if alike
            else np.empty((0, 0))
        )
        parts.append(dict(zip(alike, block, strict=True)))
        sizes.append(sum(counts[start:stop]))
        start = stop
    return metric_columns(parts, sizes)
