"""Different experiments are never pooled, and equal ones never split."""

import functools
import itertools
import json
import linecache
import os
import random
import shutil
import subprocess
import sys
import types
import warnings
from pathlib import Path

import pytest

import evodb
from evodb.config import registry
from evodb.config.source import ModuleSource
from evodb.core.identity import task_key
from evodb.runner.code_groups import join_merged_groups
from evodb.store import summaries
from evodb.store.database import Database

ROOT = Path(__file__).parents[2]
TRUNCATION = (ROOT / "examples/truncation.py").read_text()
AIM = """
import os, pathlib

def fitness(network):
    error = abs(network([1.0])[0] - 0.6)
    return -error + (1.0 if error < 0.01 else 0.0)

fitness.inputs = fitness.outputs = 1
"""
THRESHOLD = """
import evodb, numpy as np

class fitness(evodb.Task, frozen=True, kw_only=True):
    def problem(self):
        return evodb.Problem(input_scale=[1], actions=[evodb.Button()], horizon=1)

    def evaluate(self, networks, seed):
        parts = [networks.part(n, n + 1) for n in range(networks.size)]
        scores = np.array([-abs(evodb.Controller(part)([1.0])[0] - 0.6) for part in parts])
        yield evodb.Results(scores, scores[:, None], [1] * len(parts), scores > -0.01)
"""
UNSEEN = """
    def unseen(self, network):
        return {"held out": [1.0]}
"""
SHAPE = {"task.inputs": 1, "task.outputs": 1}
_cells = itertools.count()


def groups(db):
    """The ids of the runs, by the group that a comparison puts them in."""
    with Database(db) as database:
        runs = join_merged_groups(database, summaries.list_runs(database))
    found = {}
    for run in runs:
        found.setdefault((task_key(run), run.config.get("code", {}).get("algo")), []).append(
            run.run
        )
    return list(found.values())


def run(task="mine:fitness", algo="cne", *, seed, **options):
    return evodb.run(algo, task, seed=seed, **{"budget": 150, **options})


@pytest.fixture
def notebook(db, monkeypatch):
    """Executes a cell as IPython does: in `__main__`, with its text known to `linecache`."""
    main = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", main)

    def execute(cell):
        name = f"cell-{next(_cells)}"
        monkeypatch.setitem(linecache.cache, name, (0, None, cell.splitlines(True), name))
        exec(compile(cell, name, "exec"), vars(main))
        return main

    return execute


@pytest.mark.parametrize(
    ("source", "old", "new", "same"),
    [
        (AIM, "    error =", "    '''Aim.'''\n    print('hi')  # a remark\n    error =", True),
        (AIM, "error", "distance", True),
        (AIM, "-error + (1.0 if error < 0.01 else 0.0)", "float(error < 0.01) - error", True),
        (AIM, "0.6", "0.7", False),
        (AIM, "(1.0 if", "(2.0 if", False),
        (THRESHOLD, "> -0.01", "> -0.0001", False),
        (THRESHOLD, "> -0.01", "> -0.04", False),
        (THRESHOLD + UNSEEN, "[1.0]}", "[2.0]}", False),
        (THRESHOLD + UNSEEN, "[1.0]}", "[2 / 2]}", True),
    ],
    ids=[
        "remarks",
        "a name",
        "a formula",
        "the goal",
        "a bonus",
        "stricter",
        "looser",
        "unseen",
        "alike",
    ],
)
def test_an_edit_splits_only_if_it_changes_results(module, db, source, old, new, same):
    module("mine", source)
    run(seed=0), run(seed=1)
    module("mine", source.replace(old, new))
    run(seed=2), run(seed=3)
    module("mine", source)
    run(seed=4)
    assert groups(db) == ([[1, 2, 3, 4, 5]] if same else [[1, 2, 5], [3, 4]])
    assert len(evodb.compare().groups) == len(groups(db))


@pytest.mark.parametrize("constant", ["0.6", "1.0 if"], ids=["the goal", "a bonus"])
@pytest.mark.parametrize(
    "read", ["float(os.environ['VALUE'])", "float(pathlib.Path('value').read_text())"]
)
def test_the_same_source_with_other_data_splits(module, db, monkeypatch, constant, read):
    module("mine", AIM.replace(constant, read + constant[3:]))
    for seed, value in enumerate(["0.6", "0.7", "0.6", "0.7"]):
        monkeypatch.setenv("VALUE", value)
        Path("value").write_text(value)
        run(seed=seed)
    assert groups(db) == [[1, 3], [2, 4]]


def test_a_changed_data_file_stops_a_resume(module):
    module("mine", AIM.replace("0.6", "float(pathlib.Path('value').read_text())"))
    Path("value").write_text("0.6")
    run(seed=0)
    Path("value").write_text("0.7")
    with pytest.raises(evodb.BadInput, match="no longer gives"):
        evodb.resume(1, budget=200)


SCRIPT = """
import argparse, random
args = argparse.Namespace(goal=0.6, bonus=1.0, seeds=0)
stats = {"calls": 0}

def fitness(network):
    stats["calls"] += 1
    error = abs(network([1.0])[0] - args.goal)
    return -error + (args.bonus if error < 0.01 else 0.0)

fitness.inputs = fitness.outputs = 1
"""


@pytest.mark.parametrize("apart", [False, True], ids=["one database", "merged"])
@pytest.mark.parametrize(
    ("cell", "same"),
    [("args.seeds = 5", True), ("args.goal = 5", False), ("args.bonus = 2", False)],
)
def test_a_scripts_arguments_split_and_its_counters_do_not(notebook, db, cell, same, apart):
    other = db.with_name("other.sqlite") if apart else db
    main = notebook(SCRIPT)
    run(main.fitness, seed=0), run(main.fitness, seed=1)
    notebook(cell)
    run(main.fitness, seed=2, db=other), run(main.fitness, seed=3, db=other)
    if apart:
        evodb.merge([other])
    assert groups(db) == ([[1, 2, 3, 4]] if same else [[1, 2], [3, 4]])


def test_a_task_that_does_not_repeat_is_grouped_by_its_source_and_resumes(notebook, db):
    main = notebook(
        SCRIPT.replace("return -error", "return random.SystemRandom().random() - error")
    )
    with warnings.catch_warnings(action="ignore"):
        for seed, cell in enumerate(["", "", "args.goal = 5", "args.goal = 0.6"]):
            run(notebook(cell).fitness, seed=seed, budget=30)
        notebook("stats['calls'] = 0")
        assert evodb.resume(1, budget=60).evaluations == 60
    assert groups(db) == [[1, 2, 4], [3]]
    assert main.stats["calls"] >= 30


def test_closures_and_partials_keep_their_names_and_their_groups(db):
    def aim(network, goal):
        return -abs(network([1.0])[0] - goal)

    def aiming(goal):
        calls = 0

        def fitness(network):
            nonlocal calls
            calls += 1
            return aim(network, goal)

        return fitness

    kept = aiming(0.1)
    tasks = [kept, aiming(0.9), kept, aiming(0.1)]
    tasks += [functools.partial(aim, goal=goal) for goal in (0.1, 0.9, 0.1)]
    names = [run(task, seed=n, budget=9, settings=SHAPE).task for n, task in enumerate(tasks)]
    assert [names.index(name) for name in names] == [0, 1, 0, 0, 4, 5, 4]
    assert groups(db) == [[1, 3, 4], [2], [5, 7], [6]]


def test_an_algorithm_splits_by_what_it_breeds(module, db, monkeypatch):
    late = "copies + noise * (float(os.environ['LATE']) if generation.number > 4 else 1)"
    versions = [
        (TRUNCATION, "1"),
        (TRUNCATION.replace("copies + noise", "noise + copies"), "1"),
        (TRUNCATION.replace("copies + noise", "copies - noise"), "1"),
        (TRUNCATION.replace("copies + noise", late) + "\nimport os", "1"),
        (TRUNCATION.replace("copies + noise", late) + "\nimport os", "2"),
    ]
    for seed, (source, scale) in enumerate(versions):
        module("method", source)
        monkeypatch.setenv("LATE", scale)
        run("double-pole", "method:Truncation", seed=seed, budget=400, keep_going=True)
    assert groups(db) == [[1, 2, 4], [3], [5]]


def test_an_algorithm_that_keeps_state_of_its_own_does_not_split(module, db):
    step = "def step(self, generation: evodb.Generation) -> evodb.Selection:"
    counting = """
        vars(self)["steps"] = vars(self).get("steps", 0) + 1
        generation.rng.random(self.steps)"""
    module("method", TRUNCATION.replace(step, step + counting))
    for seed in (0, 1):
        run("double-pole", "method:Truncation", seed=seed, budget=300, keep_going=True)
    assert groups(db) == [[1, 2]]


def test_a_refactoring_stays_in_its_group_across_a_merge(module, db):
    other = db.with_name("other.sqlite")
    module("mine", AIM)
    run(seed=0)
    module("mine", AIM.replace("error", "distance"))
    run(seed=1), run(seed=2, db=other)
    evodb.merge([other])
    module.forget()
    assert groups(db) == [[1, 2, 3]]
    assert "mine" not in sys.modules


@pytest.mark.parametrize("edited", [False, True])
def test_built_in_code_of_two_releases_is_checked_without_the_users_task(
    module, db, monkeypatch, edited
):
    other = db.with_name("other.sqlite")
    noisy = AIM.replace("(network)", "(network, seed)").replace("[1.0]", "[seed % 3 / 9]")
    module("mine", noisy + "fitness.threshold = 0.0")
    run(seed=0, budget=600, keep_going=True)
    with monkeypatch.context() as patch:
        patch.setattr(registry, "built_in_source", lambda role: ModuleSource("", "another"))
        if edited:
            cne = registry.algorithm_class("cne")
            step = cne.step
            patch.setattr(cne, "step", lambda self, g: (g.rng.random(), step(self, g))[1])
        run(seed=1, budget=600, keep_going=True, db=other)
    evodb.merge([other])
    module.forget()
    assert groups(db) == ([[1], [2]] if edited else [[1, 2]])
    assert "mine" not in sys.modules


def test_rounding_on_another_machine_splits_nothing(module, db, monkeypatch):
    module("mine", AIM.replace("return -error", "return -error * float(os.environ['ROUNDING'])"))
    for seed, rounding in enumerate(["1", "1.0000000000000004"]):
        monkeypatch.setenv("ROUNDING", rounding)
        run(seed=seed)
    assert groups(db) == [[1, 2]]


def test_a_group_is_found_behind_many_other_runs(module, db, monkeypatch):
    monkeypatch.setattr("evodb.runner.code_groups._LATEST_RUNS", 1)
    module("mine", AIM)
    run(seed=0), run("double-pole", seed=0, budget=5)
    module("mine", AIM.replace("error", "distance"))
    run(seed=1)
    assert groups(db) == [[1, 3], [2]]


def test_a_task_with_long_trials_is_probed_once(db):
    calls = []

    def fitness(network):
        calls.append(1)
        return sum(network([random.Random(0).random()])[0] for _ in range(steps[0]))

    counts = []
    for length in (1, 2000):
        steps = [length]
        calls.clear()
        run(fitness, seed=0, budget=1, settings=SHAPE, db=db.with_name(f"{length}.sqlite"))
        counts.append(len(calls))
    assert counts[0] - counts[1] == 3


def test_new_runs_join_those_of_the_first_format(db):
    other = db.with_name("other.sqlite")
    shutil.copy(ROOT / "tests/data/format-0001.sqlite", db)
    old = next(r for r in evodb.runs() if (r.algo, r.task) == ("neat", "dpnv"))
    settings = {f"{t}.{key}": v for t in ("algo", "task") for key, v in old.config[t].items()}
    options = {"budget": old.evaluations, "settings": settings}
    swept = evodb.sweep("neat", "dpnv", seeds=old.seed, workers=1, **options)
    assert (swept.skipped, swept.runs[0].run) == (1, old.run)
    here = evodb.run("neat", "dpnv", seed=old.seed + 1, **options)
    elsewhere = evodb.run("neat", "dpnv", seed=old.seed + 2, db=other, **options)
    assert here.config == old.config != elsewhere.config
    evodb.merge([other])
    assert any({old.run, here.run, here.run + 1} <= set(group) for group in groups(db))


EDITING = """
import json, evodb
runs = [evodb.run("random", "double-pole", seed=SEED, budget=40, db="runs.sqlite")]
try:
    resumed = evodb.resume(1, budget=50 + SEED, db="runs.sqlite").evaluations
except evodb.BadInput as error:
    resumed = str(error)
print(json.dumps([runs[0].config["code"], resumed]))
"""


def test_edited_built_in_code_is_noticed(tmp_path):
    """The copy links to every file but one, so that the compiled kernels are still cached."""
    package = tmp_path / "evodb"
    package.mkdir()
    for source in (ROOT / "evodb").iterdir():
        if source.name != "envs":
            (package / source.name).symlink_to(source)
    (package / "envs").mkdir()
    for source in (ROOT / "envs").iterdir():
        if source.name not in ("double_pole.py", "__pycache__"):
            (package / "envs" / source.name).symlink_to(source)
    task = (ROOT / "envs/double_pole.py").read_text()

    def run_with(source, seed):
        (package / "envs/double_pole.py").write_text(source)
        command = [sys.executable, "-B", "-c", EDITING.replace("SEED", str(seed))]
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    first, _ = run_with(task, 0)
    assert run_with(task + "# a remark\n", 1) == [first, 51]
    changed, refusal = run_with(task + "STARTS *= 0.5\n", 2)
    assert changed["task"] != first["task"]
    assert "double-pole no longer gives the recorded results" in refusal
