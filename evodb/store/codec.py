"""Events as stored: notes as JSON, and rows as Arrow IPC with zstd.

Lists and sparse columns are most of a batch's bytes and most questions don't need them, so they
lie apart.
"""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any, cast

import msgspec
import numpy as np
import pyarrow as pa

from evodb.core.arrays import Array, Ragged
from evodb.core.events import NOTE_KINDS, AnyNote, Event
from evodb.core.metrics import PREFIX
from evodb.core.rows import COLUMNS, STREAMS, Column, Rows, Table, is_sparse
from evodb.core.samples import SampledWeights
from evodb.errors import Damaged, StoreError
from evodb.store import metric_blocks
from evodb.store.metric_blocks import ZSTD
from evodb.store.records import Record, sealed, verify

EVENT_BYTES = 32 << 20
"""A batch whose columns take more than this is split."""

_MAX_LIST_LENGTH = 2**31 - 1  # Arrow's offsets have 32 bits
_RECIPE = frozenset(["centre", "spread", "noise"])  # the columns that may stand for `weights`
_FORMS = {name: column.form for stream in COLUMNS.values() for name, column in stream.items()}
_LISTS = frozenset(name for name, form in _FORMS.items() if form == "list") | _RECIPE
_COMPRESSED = pa.ipc.IpcWriteOptions(compression=ZSTD, use_threads=False)
_UNCOMPRESSED = pa.ipc.IpcWriteOptions(use_threads=False)
_SAMPLE = 1 << 16  # weights; zstd looks no further back than this at that level
_TINY_BYTES = 1024
_WORTH_COMPRESSING = 0.93


def split(event: Event) -> Iterator[Event]:
    """The event, or consecutive parts of a batch that each fit `EVENT_BYTES` or have one row."""
    if not isinstance(event, Rows):
        yield event
        return
    columns = event.table.columns
    if _bytes_in(columns) <= EVENT_BYTES:
        yield event
        return
    sizes = np.zeros(len(event.table), np.int64)
    for column in columns.values():
        if isinstance(column, Ragged):
            sizes += column.lengths.astype(np.int64) * column.values.itemsize
        else:
            sizes += column.itemsize
    ends = sizes.cumsum()
    start = 0
    while start < len(sizes):
        limit = ends[start] - sizes[start] + EVENT_BYTES
        stop = max(int(ends.searchsorted(limit, side="right")), start + 1)
        part = {name: _view(column, start, stop) for name, column in columns.items()}
        yield Rows(event.stream, event.first + start, Table(part))
        start = stop


def encode(run: int, event: Event, seconds: float, note_number: int) -> Record:
    """The row for an event. `seconds` is the run's CPU time, and `note_number` counts from 1."""
    kind: str
    if isinstance(event, Rows):
        kind, first, last = event.stream, event.first, event.last
        columns = dict(event.table.columns)
        weights = columns.get("weights")
        if isinstance(weights, SampledWeights):
            del columns["weights"]
            columns.update(weights.to_columns())
        metrics = {name: event.table[name] for name in columns if name.startswith(PREFIX)}
        columns = {name: column for name, column in columns.items() if name not in metrics}
        payload = _pack({name: columns[name] for name in columns if not lies_apart(name)})
        lists = _pack({name: columns[name] for name in columns if lies_apart(name)})
        payload, lists = metric_blocks.append(payload, lists, metrics)
    else:
        kind = type(event).__name__.lower()
        first = last = note_number
        payload = msgspec.json.encode(event)
        lists = b""
    return sealed(run, kind, first, last, payload, lists, _reach(event), seconds)


def decode(record: Record) -> Event:
    """The event in a row. Raises `Damaged` on a wrong checksum or an unknown version."""
    if record.kind in STREAMS:
        return decode_rows(record)
    verify(record)
    if record.kind not in NOTE_KINDS:
        raise Damaged(f"Run {record.run} has an event of the unknown kind {record.kind!r}.")
    try:
        note: AnyNote = msgspec.json.decode(record.payload, type=AnyNote)
    except msgspec.DecodeError as error:
        raise Damaged(f"Run {record.run} is damaged: in '{record.kind}', {error}.") from error
    return note


def decode_rows(record: Record, columns: Collection[str] | None = None) -> Rows:
    """The rows in a stream's event, with all columns or those named."""
    arrays, samples = _read_columns(record, columns)
    table = {name: _from_arrow(array) for name, array in arrays.items()}
    if samples:
        table["weights"] = samples
    if record.lists:
        for name, block in metric_blocks.blocks_in(record.payload, columns).items():
            stored = memoryview(record.lists)[block.start : block.stop]
            table[name] = metric_blocks.values_in(stored, record.last - record.first + 1)
    return Rows(cast(Any, record.kind), record.first, Table(table))


def lies_apart(column: str) -> bool:
    """Whether a column is stored in a record's `lists`."""
    return column in _LISTS or is_sparse(column)


def needs_lists(columns: Collection[str] | None) -> bool:
    """Whether these columns, or all for None, need a record that was read with its `lists`."""
    return columns is None or any(map(lies_apart, columns))


def read_batch(record: Record, columns: Collection[str] | None = None) -> pa.RecordBatch:
    """The rows as Arrow, without metrics. Naming `columns` saves decompressing the others."""
    arrays, samples = _read_columns(record, columns)
    if samples:
        arrays["weights"] = to_arrow("weights", samples)
    return pa.RecordBatch.from_arrays(list(map(_with_offsets, arrays.values())), names=list(arrays))


def _read_columns(
    record: Record, columns: Collection[str] | None
) -> tuple[dict[str, pa.Array], SampledWeights | None]:
    """The stored columns but any recipes, and then the weights that those stand for."""
    verify(record)
    batch = _unpack(record.payload, columns)
    arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
    if needs_lists(columns) and record.lists != b"":
        wanted = [*columns, *_RECIPE] if columns and "weights" in columns else columns
        lists = _unpack(cast(bytes, record.lists), wanted)
        arrays.update(zip(lists.schema.names, lists.columns, strict=True))
    if not arrays.keys() >= _RECIPE:
        return arrays, None
    recipes = {name: cast(Ragged, _from_arrow(arrays.pop(name))) for name in _RECIPE}
    return arrays, SampledWeights.from_columns(**recipes)


def _bytes_in(columns: dict[str, Column]) -> int:
    arrays = (each.values if isinstance(each, Ragged) else each for each in columns.values())
    return sum(array.nbytes for array in arrays)


def _view(column: Column, start: int, stop: int) -> Column:
    """A range of rows, without a copy."""
    if not isinstance(column, Ragged):
        return column[start:stop]
    values = column.values[column.offsets[start] : column.offsets[stop]]
    if isinstance(column, SampledWeights):
        return SampledWeights(column.recipes[start:stop], values)
    return Ragged(column.lengths[start:stop], values)


def _pack(columns: dict[str, Column]) -> bytes:
    if not columns:
        return b""
    arrays = [_compact(name, column) for name, column in columns.items()]
    batch = pa.RecordBatch.from_arrays(arrays, names=list(columns))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema, options=_options_for(columns)) as writer:
        writer.write_batch(batch)
    return cast(bytes, sink.getvalue().to_pybytes())


def _options_for(columns: dict[str, Column]) -> pa.ipc.IpcWriteOptions:
    """Tiny batches and random weights hardly compress, and trying doubles the time to store."""
    if _bytes_in(columns) <= _TINY_BYTES:
        return _UNCOMPRESSED
    weights = columns.get("weights")
    if isinstance(weights, Ragged) and len(columns) == 1 and len(weights.values) > 8 * _SAMPLE:
        sample = weights.values[-_SAMPLE:].tobytes()
        if len(ZSTD.compress(sample)) > _WORTH_COMPRESSING * len(sample):
            return _UNCOMPRESSED
    return _COMPRESSED


def _unpack(stream: bytes, columns: Collection[str] | None) -> pa.RecordBatch:
    schema = stream[: 8 + int.from_bytes(stream[4:8], "little")]  # the stream's first message
    options = _read_options(schema, None if columns is None else frozenset(columns))
    return pa.ipc.open_stream(pa.BufferReader(stream), options=options).read_next_batch()


@lru_cache(maxsize=256)
def _read_options(schema: bytes, columns: frozenset[str] | None) -> pa.ipc.IpcReadOptions:
    """A scan meets the same few schemas thousands of times."""
    wanted = None
    if columns is not None:
        names = pa.ipc.read_schema(pa.py_buffer(schema)).names
        wanted = [index for index, name in enumerate(names) if name in columns] or [0]
    return pa.ipc.IpcReadOptions(use_threads=False, included_fields=wanted)


def _reach(event: Event) -> int:
    if not isinstance(event, Rows):
        return 0
    references = [
        event.table[name]
        for name, column in COLUMNS[event.stream].items()
        if column.refers_to and column.form == "value"
    ]
    if not references:
        return 0
    ids = np.concatenate(references)
    return int(ids[ids > 0].min(initial=2**31 - 1))


def _compact(name: str, column: Column) -> pa.Array:
    """Lists of one length need no offsets, which compress slowly and badly."""
    if name in _LISTS and isinstance(column, Ragged):
        if len(column.values) > _MAX_LIST_LENGTH:
            raise StoreError(f"Can't store {len(column.values):,} numbers in one list of {name}.")
        width = int(column.lengths[0])
        if width and (column.lengths == width).all():
            return pa.FixedSizeListArray.from_arrays(to_array(column.values), width)
    return to_arrow(name, column)


def _with_offsets(lists: pa.Array) -> pa.Array:
    if not isinstance(lists, pa.FixedSizeListArray):
        return lists
    offsets = np.arange(len(lists) + 1, dtype=np.int32) * np.int32(lists.type.list_size)
    return pa.ListArray.from_arrays(to_array(offsets), lists.values)


# pyarrow's own conversions import pandas wherever it is installed, which costs more than a run.


def to_array(values: Array) -> pa.Array:
    """A numpy array of shape (n,) as an Arrow array."""
    data = np.packbits(values, bitorder="little") if values.dtype == np.bool_ else values
    buffers = [None, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_arrow(name: str, column: Column) -> pa.Array:
    """A column of the streams as an Arrow array. Its name tells whether it is text."""
    if not isinstance(column, Ragged):
        return to_array(column)
    offsets = to_array(column.offsets.astype(np.int32))
    if _FORMS.get(name) == "text":
        buffers = [None, offsets.buffers()[1], pa.py_buffer(column.values)]
        return pa.Array.from_buffers(pa.string(), len(column), buffers)
    return pa.ListArray.from_arrays(offsets, to_array(column.values))


def _from_arrow(array: pa.Array) -> Column:
    if isinstance(array, pa.FixedSizeListArray):
        return Ragged(np.full(len(array), array.type.list_size, np.int32), to_numpy(array.values))
    if isinstance(array, pa.StringArray):
        offsets = np.frombuffer(array.buffers()[1], np.int32, len(array) + 1)
        values = np.frombuffer(array.buffers()[2], np.uint8, offsets[-1])
    elif isinstance(array, pa.ListArray):
        offsets, values = to_numpy(array.offsets), to_numpy(array.values)
    else:
        return to_numpy(array)
    return Ragged(offsets[1:] - offsets[:-1], values)


def to_numpy(array: pa.Array) -> Array:
    """An Arrow array of single values without nulls, as a numpy array."""
    if isinstance(array, pa.BooleanArray):
        bits = np.frombuffer(array.buffers()[1], np.uint8)
        return np.unpackbits(bits, count=len(array), bitorder="little").view(np.bool_)
    return np.from_dlpack(array)
