import zlib

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from evodb import Genomes
from evodb.core.arrays import Ragged
from evodb.core.rows import Rows, Table
from evodb.runner.difference import first_difference
from evodb.store import codec, digest

IDS = ("generation", "parent_a", "parent_b")
records = st.lists(
    st.fixed_dictionaries(
        {
            **dict.fromkeys(IDS, st.integers(0, 2**31 - 1)),
            "solved": st.booleans(),
            "operator": st.text(max_size=5),
            "weights": st.lists(st.floats(allow_nan=False), max_size=4),
        }
    ),
    min_size=1,
    max_size=12,
)


def rows_of(items):
    columns = {
        **{name: np.array([item[name] for item in items], np.int32) for name in IDS},
        "solved": np.array([item["solved"] for item in items]),
        "operator": Ragged.of_bytes([item["operator"].encode() for item in items]),
        "weights": Ragged.of_lists([np.array(item["weights"], float) for item in items]),
    }
    return Rows("genotypes", 1, Table(columns))


def items_of(table):
    return codec.read_batch(codec.encode(1, Rows("genotypes", 1, table), 0.0, 0)).to_pylist()


@given(records)
def test_an_event_is_plain_arrow_and_decodes_to_what_went_in(items):
    record = codec.encode(1, rows_of(items), 0.5, 0)
    parts = (pa.ipc.open_stream(part).read_all().to_pylist() for part in record[-2:])
    assert [values | lists for values, lists in zip(*parts, strict=True)] == items
    assert items_of(codec.decode_rows(record).table) == items


@given(records, st.data())
def test_taking_rows_agrees_with_lists(items, data):
    chosen = data.draw(st.lists(st.integers(0, len(items) - 1), min_size=1))
    taken = rows_of(items).table.take(chosen)
    assert items_of(taken) == [items[row] for row in chosen]


@given(records, st.integers(0, 12))
def test_the_digest_ignores_where_a_batch_was_cut(items, cut):
    rows, whole, parts = rows_of(items), {}, {}
    digest.update_checksums(whole, rows)
    digest.update_checksums(parts, rows.between(1, cut))
    digest.update_checksums(parts, rows.between(cut + 1, rows.last))
    assert digest.digest_of(whole) == digest.digest_of(parts)
    text = "".join(item["operator"] for item in items).encode()
    assert whole["genotypes.operator"] == zlib.crc32(text)


@given(records, records)
def test_the_first_differing_row_is_found(shared, tail):
    changed = [{**tail[0], "weights": [*tail[0]["weights"], 1.0]}, *tail[:0:-1]]
    assert first_difference(rows_of(shared + tail), rows_of(shared)) is None
    found = first_difference(rows_of(shared + tail), rows_of(shared + changed))
    assert found.startswith(f"genotype {len(shared) + 1},")


def test_diversity_agrees_with_pairwise_distances():
    weights = np.random.default_rng(0).normal(size=(30, 7))
    expected = np.sqrt(pdist(weights, "sqeuclidean").sum()) / 30
    assert Genomes.of_matrix(weights).diversity() == pytest.approx(expected)


def test_diversity_lines_genes_up_by_link():
    genes = {"weights": [3.0, 4.0, 4.0], "sources": [0, 1, 1], "targets": [2, 2, 2]}
    genomes = Genomes(np.array([2, 1]), {name: np.array(v) for name, v in genes.items()})
    assert genomes.diversity() == 1.5  # (3, 4) and (0, 4)


@pytest.mark.parametrize("shape", [(1, 2), (5000, 2), (20_000, 3), (9, 9000), (540, 100)])
def test_diversity_has_the_same_bits_whether_or_not_the_width_is_known(shape):
    genomes = Genomes.of_matrix(np.random.default_rng(1).normal(5, 1, shape))
    assert genomes.diversity() == Genomes(genomes.lengths, genomes.genes).diversity()
