import re
import runpy
import shlex
from pathlib import Path

import pytest

import evodb

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_each_example_runs_as_its_first_lines_say(path, cli, tmp_path, monkeypatch, request):
    if "import torch" in path.read_text():
        pytest.importorskip("torch")
    if "from ribs" in path.read_text():
        request.getfixturevalue("uncompiled_ribs")
    (tmp_path / "examples").symlink_to(path.parent)
    monkeypatch.chdir(tmp_path)
    program, *arguments = shlex.split(re.search(r"^ *(evodb|python) .*", path.read_text(), re.M)[0])
    if program == "python":
        runpy.run_path(*arguments, run_name="__main__")
    else:
        result = cli(*arguments, "--seed", 1, "--budget", 300)
        assert result.code == 0, result.err
    assert all(run.finished and run.generations > 1 for run in evodb.runs())
    assert evodb.check().ok
