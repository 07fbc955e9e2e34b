"""A database of any released format opens whole, answers queries, resumes and replays."""

import json
import shutil
from itertools import compress

import pytest

import evodb
from evodb.store.schema import REVISION
from tests.store.freeze import DATA, is_executable, observe

FROZEN = sorted(DATA.glob("format-*.sqlite"))


def test_the_current_format_is_frozen():
    assert FROZEN[-1].stem == f"format-{REVISION}"


@pytest.mark.parametrize("frozen", FROZEN, ids=lambda path: path.stem)
def test_a_frozen_database_still_works(db, frozen):
    shutil.copy(frozen, db)
    assert evodb.check().problems == []
    expected = json.loads(frozen.with_suffix(".json").read_text())
    driven = [run for run in evodb.runs() if not run.external]
    expected["resumed"] = list(compress(expected["resumed"], map(is_executable, driven)))
    assert observe(db) == expected
    executable = [run.run for run in driven if is_executable(run)]
    assert [evodb.replay(run).divergence for run in executable] == [None] * len(executable)


def test_a_run_of_the_first_auto_can_be_read_and_exported_but_not_resumed(db):
    shutil.copy(DATA / "format-0002.sqlite", db)
    [old] = [run for run in evodb.runs() if not (run.external or is_executable(run))]
    assert (old.algo, old.algo_version) == ("auto", 1)
    evodb.export(old.run, output=db.with_name("champion.py"))
    assert "def act(" in db.with_name("champion.py").read_text()
    with pytest.raises(evodb.BadInput, match="version"):
        evodb.resume(old.run, budget=100)
