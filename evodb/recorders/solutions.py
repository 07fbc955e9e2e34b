"""Another program's solutions as genomes. A vector of numbers becomes genes, and the rest JSON."""

import json
from array import array
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from msgspec import Struct

from evodb.core.arrays import Array, Floats, Ragged, nan_where_masked
from evodb.core.genomes import Genomes
from evodb.core.text import shown

MAX_GENOME_BYTES = 100_000_000
_FLOAT = np.dtype(np.float64)
_NO_GENES = np.empty(0)
_LARGEST_EXACT = 2**53  # beyond it, a float doesn't hold every whole number


class Solutions(Struct, gc=False):
    """A copy of `count` solutions, which take about `size` bytes.

    genes: the bytes of a float64 matrix, which is the usual case and much the quickest to keep
        and to join. Or else any genomes, or a function that makes them when they are written.
    data: if any solution is more than genes, each one's JSON or no bytes.
    fields: those of the genes.
    """

    count: int
    size: int
    genes: bytes | Genomes | Callable[[], Genomes]
    data: list[bytes] | None = None
    fields: frozenset[str] = frozenset(["weights"])

    @classmethod
    def of(cls, genomes: Genomes, data: list[bytes] | None = None) -> "Solutions":
        """The solutions that have these genomes, which aren't copied."""
        size = genomes.weights.nbytes + sum(map(len, data or ()))
        return cls(len(genomes), size, genomes, data, frozenset(genomes.genes))

    @property
    def genomes(self) -> Genomes:
        """Each solution's genes."""
        if isinstance(self.genes, bytes):
            return Genomes.of_matrix(np.frombuffer(self.genes).reshape(self.count, -1))
        return self.genes if isinstance(self.genes, Genomes) else self.genes()


def joined_genomes(parts: Sequence[Solutions]) -> Genomes:
    """The genomes of each part, one part after another."""
    matrices = [part.genes for part in parts if isinstance(part.genes, bytes)]
    if len(matrices) < len(parts):
        return Genomes.join([part.genomes for part in parts])
    counts = np.array([part.count for part in parts])
    widths = (np.array(list(map(len, matrices))) // (8 * counts)).astype(np.int32)
    width = int(widths[0]) if np.all(widths == widths[0]) else 0
    return Genomes(widths.repeat(counts), {"weights": np.frombuffer(b"".join(matrices))}, width)


def solutions_in(given: Any) -> Solutions:
    """A copy of what a loop gave as its solutions. Raises ValueError if one can't be stored."""
    is_plain = type(given) is np.ndarray and given.ndim == 2 and given.dtype is _FLOAT
    matrix = given if is_plain and 0 < given.nbytes <= MAX_GENOME_BYTES else _as_matrix(given)
    if matrix is not None:
        return Solutions(len(matrix), matrix.nbytes, matrix.tobytes())
    if isinstance(given, Solutions):
        return given
    if isinstance(given, Genomes):
        _require_size(0, 8 * int(np.max(given.lengths, initial=0)))
        return Solutions.of(given.copy())
    if isinstance(given, str | bytes | Mapping | Set) or not np.iterable(given):
        raise ValueError(f"give a list of solutions, not {shown(given)}")
    if hasattr(given, "to_numpy"):  # a data frame would yield its columns, not its rows
        given = given.to_numpy()
    genes, data = [_NO_GENES], []
    for place, solution in enumerate(given):
        vector = _as_vector(place, solution)
        genes.append(_NO_GENES if vector is None else vector)
        data.append(_as_json(place, solution) if vector is None else b"")
    lists = Ragged.of_lists(genes)
    genomes = Genomes(lists.lengths[1:], {"weights": lists.values})
    return Solutions.of(genomes, data if any(data) else None)


def _as_matrix(given: Any) -> Floats | None:
    """The usual case at once: equally long vectors, as (solutions, genes). None for any other."""
    is_list = isinstance(given, list | tuple)
    if not is_list and not hasattr(given, "__array__"):
        return None
    if is_list and given and isinstance(given[0], str | dict):
        return None  # numpy would pad every text to the longest
    try:
        found = np.asarray(nan_where_masked(given))
    except (TypeError, ValueError, RuntimeError):
        return None
    # Nested lists have a shape that matters, and large whole numbers need their digits.
    if not found.size or not found.ndim or (is_list and found.ndim > 2):
        return None
    if not _is_exact(given, found):
        return None
    width = found.size // len(found)
    _require_size(0, 8 * width)
    return found.astype(np.float64, copy=False).reshape(len(found), width)


def _as_vector(place: int, solution: Any) -> Floats | None:
    """The genes of a number, a flat list of numbers, or an array of any shape."""
    is_list = isinstance(solution, list | tuple | array | range)
    if not (is_list or isinstance(solution, int | float) or hasattr(solution, "__array__")):
        return None
    try:
        found = np.asarray(nan_where_masked(solution))
    except (TypeError, ValueError, RuntimeError):
        return None
    if (is_list and found.ndim > 1) or not _is_exact(solution, found):
        return None
    _require_size(place, 8 * found.size)
    return found.astype(np.float64).ravel()


def _is_exact(given: Any, values: Array) -> bool:
    """Whether what was given are numbers that float64 holds. `values` are numpy's reading of it."""
    kind = values.dtype.kind
    if kind == "f" and isinstance(given, list | tuple):
        # numpy makes floats of a list that mixes types, such as 64-bit seeds beside small ones.
        large = np.abs(values) >= np.float64(_LARGEST_EXACT)
        suspects = np.array(given, object)[large] if large.any() else ()
        return not any(isinstance(each, int | np.integer) for each in suspects)
    if kind in "iu" and values.size:
        return bool(values.min() >= -_LARGEST_EXACT and values.max() <= _LARGEST_EXACT)
    return kind in "bf"


def _listed(value: Any) -> Any:
    if not hasattr(value, "tolist") or isinstance(value, type):
        raise TypeError(f"it holds {shown(value)}, of the type {type(value).__name__}")
    if getattr(value, "nbytes", 0) > MAX_GENOME_BYTES:
        raise ValueError(f"it holds an array of more than {MAX_GENOME_BYTES:,} bytes")
    return value.tolist()


# Python's own encoder, since msgspec writes null for NaN and infinity.
_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_listed)


def as_json(value: object) -> bytes:
    """Lists, dicts, arrays, numbers and text as the log holds them."""
    return _JSON.encode(value).encode()


def _as_json(place: int, solution: object) -> bytes:
    try:
        encoded = as_json(solution)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(
            f"solutions[{place}] can't be stored: {error}. A genome is made of numbers, arrays, "
            "text, lists and dicts; give any other as text"
        ) from error
    _require_size(place, len(encoded))
    return encoded


def _require_size(place: int, size: int) -> None:
    if size > MAX_GENOME_BYTES:
        raise ValueError(
            f"solutions[{place}] takes {size:,} bytes, and a genome may take {MAX_GENOME_BYTES:,}"
        )
