"""The export for IOHprofiler, as iohinspector reads it."""

import math

import pytest

import evodb

HOSTILE = '__import__("os").abort() / ..'


@pytest.mark.filterwarnings("error:Failed to")
def test_iohinspector_reads_the_runs_with_their_own_values(cli, tmp_path):
    from iohinspector import DataManager

    for seed, rate in [(1, 0.1), (2, 0.1), (1, 0.5), (1, 0.5)]:
        options = {"minimise": True, "seed": seed, "settings": {"rate": rate}, "tags": "ioh"}
        with evodb.Recorder(HOSTILE, "bowl", **options) as recorder:
            recorder.tell([[0, 0]] * 3, [math.nan, 5.5, 6])
            recorder.tell([[0, 0]] * 3, [seed * rate * 1e-9, 7, 8])
    own = evodb.run("sane", seed=1, budget=40)
    written = cli("export", "--tag", "ioh", "--format", "ioh", "--output", tmp_path / "ioh")
    assert "1 run left out" in written.err
    evodb.export(own.run, "ioh", output=tmp_path / "ioh")

    manager = DataManager()
    manager.add_folder(str(tmp_path / "ioh"))
    columns = "algorithm_name", "function_name", "dimension", "evals", "best_y"
    assert sorted(manager.overview.select(columns).rows()) == [
        (f"{HOSTILE} rate=0.1", "bowl", 2, 6, 0.1 * 1e-9),
        (f"{HOSTILE} rate=0.1", "bowl", 2, 6, 0.2 * 1e-9),
        (f"{HOSTILE} rate=0.5", "bowl", 2, 6, 0.5 * 1e-9),
        ("sane", "double-pole", 6, 40, own.best_fitness),
    ]
    curve = manager.select(algorithms=[f"{HOSTILE} rate=0.5"]).load(monotonic=True)
    assert curve.select("evaluations", "raw_y").rows() == [(1, math.inf), (2, 5.5), (4, 0.5 * 1e-9)]
    rising = manager.select(algorithms=["sane"]).load(monotonic=True)
    assert rising.select("evaluations", "raw_y").rows()[-1] == (
        own.champion_trial,
        own.best_fitness,
    )


def test_other_formats_take_one_run(cli, tmp_path):
    for _ in range(2):
        evodb.Recorder("a", "b").close()
    assert "one run" in cli("export", 1, 2, "--output", tmp_path / "a.json").err
    assert cli("export", "--format", "ioh", "--output", tmp_path / "ioh").code == 2
