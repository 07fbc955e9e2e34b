"""A run's digest, built so that it can be continued and doesn't depend on commit boundaries.

Each column keeps a running CRC-32, whose whole state is its value. The digest is the SHA-256 of
them all. It exposes accidents and divergence; it is no signature against a forger.
"""

import hashlib
import zlib

import msgspec
import numpy as np

from evodb.core.arrays import Array, Ragged
from evodb.core.rows import Rows, filled, is_sparse


def update_checksums(checksums: dict[str, int], rows: Rows) -> None:
    """Continue each column's checksum, in place, over these rows."""

    def add(key: str, values: Array) -> None:
        checksums[key] = zlib.crc32(np.ascontiguousarray(values).data, checksums.get(key, 0))

    for name, column in rows.table.columns.items():
        key = f"{rows.stream}.{name}"
        if is_sparse(name):  # only rows that have a value count, wherever the commits fell
            given = np.flatnonzero(filled(column))
            if not len(given):
                continue
            add(f"{rows.stream}.ids of {name}", given.astype(np.int64, copy=False) + rows.first)
            if len(given) < len(column):
                column = column[given]
        if isinstance(column, Ragged):
            add(f"{key}.lengths", column.lengths)
            add(key, column.values)
        else:
            add(key, column)


def digest_of(checksums: dict[str, int]) -> str:
    """The digest of a run whose columns have these checksums, as 32 hex digits."""
    return hashlib.sha256(msgspec.json.encode(checksums, order="sorted")).hexdigest()[:32]
