"""How an event holds its trials' metrics, so that one of them can be read without the others.

Each is a block at the end of the event's `lists`. A directory at the end of the payload says where
the blocks are, and has a checksum for each.
"""

import zlib
from collections.abc import Collection, Mapping
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from evodb.core.arrays import Array, Floats

ZSTD = pa.Codec("zstd", 1)


class Block(NamedTuple):
    """Where in `lists` one column is, and the CRC-32 of those bytes."""

    start: int
    stop: int
    checksum: int


_DIRECTORY = msgspec.json.Decoder(dict[str, Block])


def append(payload: bytes, lists: bytes, columns: Mapping[str, Array]) -> tuple[bytes, bytes]:
    """The payload and the lists of an event, with these columns added."""
    if not columns:
        return payload, lists
    parts, blocks = [lists], {}
    start = len(lists)
    for name, values in columns.items():
        part = ZSTD.compress(np.ascontiguousarray(values, "<f8").data.cast("B"), asbytes=True)
        parts.append(part)
        blocks[name] = Block(start, start + len(part), zlib.crc32(part))
        start += len(part)
    directory = msgspec.json.encode(blocks)
    return payload + directory + len(directory).to_bytes(4, "little"), b"".join(parts)


def blocks_in(payload: bytes, columns: Collection[str] | None) -> dict[str, Block]:
    """The blocks of these columns, or of all, that an event of rows has."""
    size = int.from_bytes(payload[-4:], "little")  # an Arrow stream ends with four zeros
    blocks = _DIRECTORY.decode(payload[-4 - size : -4]) if size else {}
    return {name: block for name, block in blocks.items() if columns is None or name in columns}


def values_in(block: bytes | memoryview, count: int) -> Floats:
    """The column of `count` rows that a block holds."""
    return np.frombuffer(ZSTD.decompress(block, 8 * count), "<f8")
