import functools
import math
import random
import sys
import types
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import evodb
from evodb.api.catalog import user_code
from evodb.errors import RunFailed
from tests.subprocesses import run_process

TRUNCATION = (Path(__file__).parents[3] / "examples/truncation.py").read_text()
SHAPE = {"task.inputs": 2, "task.outputs": 1}
FUNCTION = """
def fitness(network, Target=0.3):
    output = network([1.0, -1.0])[0]
    return -abs(output - Target)

fitness.inputs, fitness.outputs = 2, 1
"""
NOISY = {
    "function": """
        import random, numpy as np

        def Noisy(network):
            value = network([random.random(), np.random.rand()])[0]
            random.seed(), np.random.seed()
            return value

        Noisy.inputs, Noisy.outputs = 2, 1
    """,
    "environment": """
        import random, gymnasium, numpy as np

        class Noisy(gymnasium.Env):
            observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))
            max_episode_steps = 3

            def __init__(self):
                self.offset, self.own = random.random(), np.random.default_rng(0)

            def reset(self, *, seed=None, options=None):
                return [np.random.rand()], {}

            def step(self, action):
                noise = random.random() + self.own.random()
                return [noise / 2], action[0] * noise + self.offset, False, False, {}
    """,
    "task": """
        import evodb, numpy as np

        class Noisy(evodb.Task, frozen=True, kw_only=True):
            def problem(self):
                return evodb.Problem(input_scale=[1], actions=[evodb.Button()], horizon=1)

            def evaluate(self, networks, seed):
                parts = [networks.part(n, n + 1) for n in range(networks.size)]
                scores = [evodb.Controller(part)([np.random.rand()])[0] for part in parts]
                yield evodb.Results(scores, np.c_[scores], [1] * len(parts), [False] * len(parts))
    """,
}


@pytest.mark.parametrize("kind", NOISY)
def test_any_trial_replays_alone_whatever_the_task_does_to_global_generators(module, kind):
    module("lab.noisy", NOISY[kind])
    random.seed(5), np.random.seed(5)
    run = evodb.run("sane", "lab.noisy:Noisy", seed=1, budget=45)
    assert random.random() == random.Random(5).random()
    assert np.random.rand() == np.random.RandomState(5).rand()
    assert all(evodb.replay(1, trial=trial).identical for trial in (45, 7, 23))
    assert (
        evodb.resume(evodb.run("sane", run.task, seed=1, budget=13).run, budget=45).digest
        == run.digest
    )
    evodb.check_task(run.task)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_an_invalid_fitness_is_recorded_and_earns_nothing(db, bad):
    def fitness(network):
        output = network([1.0, 1.0])[0]
        return bad if output > 0.5 else output

    run = evodb.run("eusane", fitness, seed=1, budget=80, settings=SHAPE | {"task.threshold": 2})
    assert (run.status, run.best_fitness <= 0.5) == ("exhausted", True)
    invalid = "select trial from trials where not coalesce(isfinite(fitness), false)"
    assert evodb.sql(invalid).fetchall()
    assert not evodb.sql(f"select * from credits where trial in ({invalid})").fetchall()
    assert evodb.replay(run.run).identical


def test_a_function_gets_its_seed_and_keywords_and_may_return_episodes(db):
    def fitness(network, seed, scale=1.0, shift=0.0):
        network([0.0, 0.0]), network([1.0, 0.0])
        return [seed % 7 * scale, shift]

    task = functools.partial(fitness, shift=3.0)
    evodb.run("sane", task, seed=1, budget=60, settings=SHAPE | {"task.scale": 10})
    rows = evodb.sql(
        "select distinct episodes[1], episodes[2], fitness, steps from trials"
    ).fetchall()
    assert len(rows) > 1
    assert all(a % 10 == 0 and (b, mean, n) == (3, (a + 3) / 2, 2) for a, b, mean, n in rows)


def test_functions_that_share_a_name_are_different_tasks(db):
    def aim(network, goal):
        return -abs(network([1.0, 1.0])[0] - goal)

    def aiming(goal):
        return lambda network: aim(network, goal)

    tasks = [aiming(0.1), aiming(0.9), *(functools.partial(aim, goal=g) for g in (0.1, 0.9))]
    names = [evodb.run("sane", task, budget=5, settings=SHAPE).task for task in tasks]
    assert len(set(names)) == 4
    assert evodb.run("sane", aiming(0.1), budget=5, settings=SHAPE).task == names[0]
    assert all(evodb.replay(run).identical for run in range(1, 5))


NOTEBOOK = """
import numpy as np
GOAL, DATA, calls, seen = 0.3, np.ones(2), 0, []

def error(network):
    return abs(network(DATA)[0] - GOAL)

def fitness(network):
    global calls
    calls += 1
    seen.append(calls)
    return -error(network)
"""


@pytest.mark.parametrize(
    ("cell", "groups"),
    [
        ("\n\n" + NOTEBOOK, 1),
        ("GOAL = 0.6", 2),
        ("DATA[0] = 2", 2),
        ("def error(network): return abs(network(DATA)[0] + GOAL)", 2),
    ],
    ids=["run again", "a constant", "data", "a helper"],
)
def test_a_notebook_edit_makes_another_task(db, monkeypatch, cell, groups):
    notebook = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    for seed, source in enumerate([NOTEBOOK, "", cell]):
        exec(source, vars(notebook))
        evodb.run("sane", notebook.fitness, seed=seed, budget=5, settings=SHAPE)
    assert len(evodb.compare().groups) == groups
    with pytest.raises(evodb.BadInput, match="no longer") if groups == 2 else nullcontext():
        evodb.resume(1, budget=9)


def test_an_own_algorithm_gets_everything(module, cli):
    module("mine", TRUNCATION)
    start = ("run", "--algo", "mine:Truncation", "--seed", 1, "--set", "algo.sigma=0.2", "--json")
    whole = cli(*start, "--budget", 200).json
    cli(*start, "--budget", 70)
    assert cli("resume", 2, "--budget", 200, "--json").json["digest"] == whole["digest"]
    assert cli("replay", 2).code == cli("lineage", 2).code == 0
    query = "select count(*) as n from genotypes where operator = 'mutation' and parent_a > 0"
    assert cli("sql", query, "--run", 2, "--json").json == [{"n": 135}]
    assert "algo.sigma" in cli("algos", "mine:Truncation").out


def test_entry_points_name_algorithms_and_tasks(module, cli):
    module("plug", TRUNCATION + FUNCTION)
    info = Path("plug-1.0.dist-info").resolve()
    info.mkdir()
    (info / "METADATA").write_text("Name: plug\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[evodb.algorithms]\nMy_Algo = plug:Truncation\nbroken = plug:Gone\nsane = plug:Gone\n"
        "[evodb.tasks]\naim = plug:fitness\n"
    )
    sys.path.append(str(info.parent))
    summaries = {entry.name: entry.summary for entry in evodb.algos()}
    assert summaries["my-algo"].startswith("Keeps the best few")
    assert [name for name, text in summaries.items() if "Unusable" in text] == ["broken"]
    run = evodb.run("my-algo", "aim", budget=60)
    assert (run.algo, run.task, run.evaluations) == ("my-algo", "aim", 60)
    assert user_code(run) == ["my-algo", "aim"]


def test_a_module_can_register_a_gymnasium_id(module):
    module(
        "short",
        """
        import gymnasium
        entry = "gymnasium.envs.classic_control:PendulumEnv"
        gymnasium.register("Short-v3", entry, max_episode_steps=4, kwargs={"g": 1.0})
    """,
    )
    run = evodb.run("sane", "gym:short:Short", budget=3)
    steps = (100 + 3 * 2) * 4  # the first sample's episodes, and two for each trial
    assert (run.task, run.steps, user_code(run)) == ("gym:short:Short-v3", steps, [run.task])


@pytest.mark.parametrize(
    ("option", "name", "words"),
    [
        ("--task", "nowhere:f", "PYTHONPATH"),
        ("--task", "nowhere.py:f", "no file nowhere.py"),
        ("--task", "mine:fitnes", "Did you mean fitness?"),
        ("--task", "mine:NUMBER", "A task is"),
        ("--task", "mine:shapeless", "task.inputs"),
        ("--task", "mine:needy", "'data'"),
        ("--task", "mine:maker", "has no observation_space"),
        ("--task", "broken:f", "broken.py, line 1"),
        ("--task", "os:system", "Python's own"),
        ("--task", "a b:c", "pkg.mod:Name"),
        ("--algo", "mine:fitness", "subclass of evodb.Algorithm"),
        ("--algo", "mine:Empty", "must define encoding"),
    ],
)
def test_a_wrong_name_is_explained_before_any_write(module, cli, db, option, name, words):
    module("broken", "1 / 0")
    module(
        "mine",
        FUNCTION
        + """
import evodb
NUMBER = 3
def shapeless(network): ...
def needy(network, data): ...
needy.inputs = needy.outputs = 1
def maker(): return 3
class Empty(evodb.Algorithm): ...
""",
    )
    options = {"--algo": "sane", "--task": "double-pole", option: name}
    result = cli("run", *(part for pair in options.items() for part in pair))
    assert result.code == 2
    assert words in " ".join(result.err.split())
    assert not db.exists()


def test_a_run_resumes_from_another_folder_or_says_where_it_looked(module, tmp_path):
    path = module("mine", FUNCTION)
    (path.parent / "zlib_ng.py").write_text("raise SystemExit('shadowed')")
    whole = evodb.run("sane", "mine:fitness", seed=1, budget=90, settings={"task.target": 0.6})
    evodb.run("sane", "mine.py:fitness", seed=1, budget=30, settings={"task.target": 0.6})
    assert sys.path[-1] == str(path.parent)  # last, where it shadows nothing
    result = run_process("resume", 2, "--budget", 90, "--workers", 2, cwd=tmp_path)
    assert evodb.show(2).digest == whole.digest, result.stderr
    path.unlink()
    module.forget()
    with pytest.raises(evodb.BadInput, match=f"The run found it in {path.parent}"):
        evodb.resume(2, budget=100)


def test_a_fixed_task_resumes_to_the_digest_that_it_would_have_had(module):
    module(
        "mine", FUNCTION.replace("    return", "    assert output > 0.25, 'too low'\n    return")
    )
    with pytest.raises(RunFailed, match=r"AssertionError: too low \(at .*mine.py, line 4\)"):
        evodb.run("sane", "mine:fitness", seed=1, budget=200)
    failed = evodb.show(1)
    assert (failed.status, "too low" in failed.error, failed.evaluations > 0) == (
        "failed",
        True,
        True,
    )
    module("mine", FUNCTION)
    assert evodb.resume(1).digest == evodb.run("sane", "mine:fitness", seed=1, budget=200).digest


def test_an_unchanged_task_simulates_no_trial_twice(module):
    module("mine", FUNCTION.replace("    return", "    CALLS.append(1)\n    return") + "CALLS = []")
    evodb.run("sane", "mine:fitness", seed=1, budget=30)
    calls = sys.modules["mine"].CALLS
    assert 30 < len(calls) <= 30 + 20  # with the checks at the start
    calls.clear()
    evodb.resume(1, budget=50)
    assert len(calls) == 20 + 4  # with the probe of its behaviour


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("mine", "-abs", "abs", "no longer gives the recorded results"),
        ("constants", "0.3", "0.4", "no longer gives the recorded results"),
        ("mine", "= 2, 1", "= 2, 1\nfitness.version = 2", "was version 1 and is now 2"),
        ("method", "copies + noise", "copies - noise", "no longer gives the recorded results"),
        ("method", "bias=True", "bias=True, activation='logistic'", "encoding differs"),
    ],
)
def test_two_definitions_are_never_mixed(module, name, old, new, words):
    sources = {
        "constants": "GOAL = 0.3",
        "mine": "from constants import GOAL" + FUNCTION.replace("- Target", "- GOAL"),
        "method": TRUNCATION,
    }
    for each in sources.items():
        module(*each)
    before = evodb.run("method:Truncation", "mine:fitness", seed=1, budget=150)
    module(name, sources[name].replace(old, new))
    with pytest.raises(evodb.BadInput, match=words):
        evodb.resume(1, budget=200)
    assert evodb.show(1) == before
    module(name, sources[name] + "\n# a harmless edit")
    assert evodb.resume(1, budget=200).evaluations == 200


def test_looking_at_a_database_never_imports_what_it_names(module, cli, tmp_path):
    module("theirs", TRUNCATION + FUNCTION + "\nopen('imported', 'w').close()")
    run = evodb.run("theirs:Truncation", "theirs:fitness", seed=1, budget=120)
    assert user_code(run) == ["theirs:Truncation", "theirs:fitness"]
    module.forget()
    Path("imported").unlink()
    formats = ("python", "json", "parquet", "alife", "dot")
    commands = [
        ("runs",), ("show", 1), ("lineage", 1), ("check",), ("compare",), ("algos",), ("tasks",),
        ("compare", "--task", "theirs:fitness"),
        ("sql", "select * from runs join trials using (run) join genotypes using (run) limit 3"),
        *(("export", 1, "--format", each, "--output", tmp_path / each) for each in formats),
        ("merge", tmp_path / "evodb.sqlite", "--db", tmp_path / "merged.sqlite"),
    ]  # fmt: skip
    for command in commands:
        result = cli(*command)
        assert result.code == 0, (command, result.err)
        assert not Path("imported").exists(), command
    assert cli("replay", 1, "--trial", 1).code == 0
    assert Path("imported").exists()
