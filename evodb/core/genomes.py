"""Batches of genomes, in the one form that every algorithm records."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evodb.core.arrays import Array, Floats, Index, Ints, as_int32, offsets_of, spans
from evodb.core.samples import SampleRecipe

GENE_FIELDS: dict[str, type[np.generic]] = {
    "weights": np.float64,
    "labels": np.int32,
    "sources": np.int32,
    "targets": np.int32,
    "enabled": np.bool_,
}
"""What a gene can hold. Every gene has a weight; the encoding says what the others mean."""


class Genomes:
    """Lists of genes, stored end to end: `genes[field]` has `lengths.sum()` entries.

    `width` is the common length of the genomes, or 0 if they aren't known to share one.
    `recipes`, if there are any, make each genome again, and are stored in its place.
    """

    __slots__ = ("genes", "lengths", "recipes", "width")

    def __init__(self, lengths: Ints, genes: dict[str, Array], width: int = 0) -> None:
        self.lengths = lengths
        self.genes = genes
        self.width = width
        self.recipes: list[SampleRecipe] | None = None

    @classmethod
    def of_matrix(cls, weights: ArrayLike, **fields: ArrayLike) -> Self:
        """Genomes of one length, from arrays of shape (genomes, genes)."""
        matrix = np.asarray(weights)
        if matrix.ndim != 2:
            raise ValueError(f"expected weights of shape (genomes, genes), got {matrix.shape}")
        genes = {"weights": matrix.ravel()}
        genes.update((name, np.ravel(values)) for name, values in fields.items())
        count, width = matrix.shape
        return cls(np.array([width], np.int32).repeat(count), genes, width)

    @classmethod
    def join(cls, parts: Sequence["Genomes"]) -> "Genomes":
        """The genomes of each part, one part after another. All must have the same fields."""
        filled = [part for part in parts if len(part.lengths)] or parts[:1]
        first = filled[0]
        return cls(
            np.concatenate([part.lengths for part in filled]),
            {name: np.concatenate([part.genes[name] for part in filled]) for name in first.genes},
            first.width if all(part.width == first.width for part in filled) else 0,
        )

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Index) -> "Genomes":
        lengths, width = self.lengths[rows], self.width
        if width:
            genes = {
                name: values.reshape(-1, width)[rows].ravel() for name, values in self.genes.items()
            }
        else:
            positions = spans(self.offsets()[:-1][rows], lengths)
            genes = {name: values[positions] for name, values in self.genes.items()}
        return Genomes(lengths, genes, width)

    @property
    def weights(self) -> Floats:
        """The weights of all genomes, end to end."""
        return self.genes["weights"]

    def offsets(self) -> Ints:
        """Where each genome starts among the genes, followed by where the last one ends."""
        return offsets_of(self.lengths)

    def matrix(self, field: str = "weights") -> Array:
        """One field as (genomes, genes). The genomes must be equally long."""
        if not self.width and np.any(self.lengths != self.lengths[:1]):
            raise ValueError("genomes of different lengths don't make a matrix")
        return self.genes[field].reshape(len(self), self.lengths[0] if len(self) else self.width)

    def copy(self) -> "Genomes":
        """A copy that has the recorded types. Raises ValueError if the genomes are malformed."""
        if "weights" not in self.genes or not self.genes.keys() <= GENE_FIELDS.keys():
            raise ValueError(
                f"genes need weights, and may have {list(GENE_FIELDS)[1:]}; got {list(self.genes)}"
            )
        lengths = as_int32(self.lengths, "the lengths of genomes")
        wrong = lengths != self.width if self.width else lengths < 0
        if lengths.ndim != 1 or np.count_nonzero(wrong):
            raise ValueError(f"genomes of width {self.width} can't have the lengths {lengths}")
        total = len(lengths) * self.width if self.width else int(lengths.sum())
        genes = {name: _recorded(name, values, total) for name, values in self.genes.items()}
        return Genomes(lengths, genes, self.width)

    def diversity(self) -> float:
        """The root mean square distance of the genomes from their mean.

        Genes line up by link where they have one, else by position. A missing gene counts as 0.
        """
        count = len(self)
        if not count:
            return 0.0
        with np.errstate(over="ignore", invalid="ignore"):  # huge weights give inf or NaN
            if self.width > 1 and "sources" not in self.genes:
                totals = self.matrix().sum(axis=0, dtype=np.float64)  # row by row, as bincount adds
            else:
                totals = np.bincount(self._loci(), self.weights)
            spread = np.square(self.weights).sum() - np.square(totals).sum() / count
        return float(np.sqrt(max(spread, 0.0) / count))

    def _loci(self) -> Ints:
        """For each gene, a number that it shares with its counterparts in the other genomes."""
        if "sources" in self.genes:
            links = (self.genes["sources"].astype(np.int64) << 32) + self.genes["targets"]
            return np.unique(links, return_inverse=True)[1]
        return spans(np.zeros(len(self), np.int64), self.lengths)


def _recorded(field: str, values: ArrayLike, total: int) -> Array:
    """A copy of one field of `total` genes, in its recorded type."""
    given = np.asarray(values)
    if given.shape != (total,):
        raise ValueError(f"expected {total} {field}, one for each gene, got shape {given.shape}")
    if GENE_FIELDS[field] is np.int32:
        return as_int32(given, field)
    if given.dtype.kind not in "biuf":
        raise ValueError(f"{field} must be real numbers, not {given.dtype.name}")
    return given.astype(GENE_FIELDS[field])
