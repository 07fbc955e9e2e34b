"""Columns that the runner and the recorders build alike, so that their digests agree."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from evodb.core.arrays import Ints, Ragged
from evodb.core.genomes import GENE_FIELDS, Genomes
from evodb.core.metrics import one_nan
from evodb.core.population import NO_SPECIES
from evodb.core.rows import Column

Operator: TypeAlias = str | Sequence[str]
"""What made some rows: one name for all, or one for each."""


def checked_operator(given: Any, count: int) -> str | list[str]:
    """The operator of `count` rows, safe to keep. Raises ValueError if the log can't hold it."""
    if isinstance(given, str) and given.isascii():
        return given
    try:
        names = given if isinstance(given, str) else list(given)
        "".join(names).encode()
    except (TypeError, UnicodeEncodeError):
        raise ValueError(
            f"an operator must be text, or a list of texts, not {given!a:.80}"
        ) from None
    if isinstance(names, list) and len(names) != count:
        raise ValueError(f"expected {count} operators, got {len(names)}")
    return names


def operator_column(operators: Sequence[Operator], counts: list[int]) -> Ragged:
    """The operator of each row, from one for all or for each in groups of `counts` rows."""
    pairs = zip(operators, counts, strict=True)
    names = list(chain.from_iterable([op] * n if isinstance(op, str) else op for op, n in pairs))
    encoded = {name: name.encode() for name in set(names)}
    return Ragged.of_bytes(list(map(encoded.__getitem__, names)))


def gene_columns(genomes: Genomes) -> dict[str, Column]:
    """A column for each field that the genes have."""
    fields = (name for name in GENE_FIELDS if name in genomes.genes)
    return {name: Ragged(genomes.lengths, genomes.genes[name]) for name in fields}


def metric_rows(metrics: Sequence[Mapping[str, float]]) -> dict[str, Column]:
    """The names and values of some generations' metrics, one generation after another."""
    values = np.array([value for each in metrics for value in each.values()], np.float64)
    names = [name.encode() for each in metrics for name in each]
    return {"name": Ragged.of_bytes(names), "value": one_nan(values)}


def count_species(species: Ints) -> int:
    """How many species a generation's ranked genotypes belong to."""
    return len(set(species.tolist()) - {NO_SPECIES})
