import gc
import importlib
import json
import os
import signal
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from evodb.cli.main import execute
from evodb.runner import provenance

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

os.environ.pop("EVODB_DB", None)
# A shell's background job ignores Ctrl-C, and so would each process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True, scope="session")
def outside_git():
    """Thousands of runs would each ask git about evodb's own repository."""
    with pytest.MonkeyPatch.context() as patch:
        real = provenance.repository_of
        own = Path(__file__).parents[1]
        patch.setattr(provenance, "repository_of", lambda at: None if at == own else real(at))
        yield


@pytest.fixture(autouse=True, scope="module")
def quick_collections():
    """A resume collects garbage, which would scan all that earlier tests imported and compiled."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def uncompiled_ribs():
    """Loads pyribs to run as plain Python, since compiling it takes 15 seconds in each process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("numba.config.DISABLE_JIT", True)
        groupies = importlib.import_module("numpy_groupies")
        patch.setattr(groupies, "aggregate_nb", groupies.aggregate_np)
        importlib.import_module("ribs")


@pytest.fixture
def db(tmp_path, monkeypatch):
    """The path of a database that doesn't exist yet. The API and the CLI use it by default."""
    path = tmp_path / "evodb.sqlite"
    monkeypatch.setenv("EVODB_DB", str(path))
    return path


@pytest.fixture
def cli(db, capsys):
    """Runs a command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        code = execute(list(map(str, arguments)))
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def module(tmp_path, db, monkeypatch):
    """Writes a module into the current folder. Writing it again is an edit and a fresh import."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    written = set()

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] in written]:
            del sys.modules[name]
        importlib.invalidate_caches()

    def write(name, source):
        path = folder.joinpath(*name.split(".")).with_suffix(".py")
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(source))
        written.add(name.partition(".")[0])
        forget()
        return path

    write.forget = forget
    yield write
    forget()


@pytest.fixture
def eager_workers(monkeypatch):
    """`map_on_cores` gives all but its first item to two workers, however quick they are."""
    monkeypatch.setattr("evodb.processes.mapping._WORTH_WORKERS", -1.0)
    monkeypatch.setattr("evodb.processes.mapping.usable_cores", lambda: 2)
