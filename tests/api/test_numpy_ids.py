"""Ids often come from a query's numpy array, and SQLite would take them for blobs."""

import numpy as np

import evodb


def test_numpy_ids_act_as_plain_ones(db):
    evodb.run("cne", seed=1, budget=30)
    one, two = np.int64(1), np.int64(2)
    assert np.array_equal(evodb.genome(one, two), evodb.genome(1, 2))
    assert evodb.lineage(one, genotype=two) == evodb.lineage(1, genotype=2)
    for format in ("json", "py"):
        files = [db.with_name(f"{name}.{format}") for name in "ab"]
        evodb.export(one, output=files[0], blueprint=two)
        evodb.export(1, output=files[1], blueprint=2)
        assert files[0].read_text() == files[1].read_text()
    assert evodb.compare(one).groups[0].runs == 1
    evodb.delete(one)
    assert evodb.runs() == []
