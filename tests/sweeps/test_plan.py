import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodb.config.lists import parse_seeds
from evodb.sweeps.plan import plan_sweep
from evodb.sweeps.request import parse_grid, read_request

FILE = """
[sweep]
algo = ["sane", "eusane"]
seeds = "0..4"
budget = 500
[algo]
restart = 200
[grid]
algo.hidden = [3, 5]
"""


def plan(file=None, settings=None, grid=None, **options):
    return plan_sweep(read_request(options, settings or {}, grid or {}, file))


def values(planned, key):
    return [(s.config.algo, s.config.algo_settings.get(key)) for s in planned.starts]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "sweep.toml"
    path.write_text(FILE)
    return path


@given(st.integers(0, 2**64 - 51), st.integers(0, 50))
def test_a_range_includes_both_ends(first, more):
    assert parse_seeds(f" {first} .. {first + more},{first},") == [*range(first, first + more + 1)]


def test_seeds_from_python():
    assert parse_seeds(np.arange(3)) == parse_seeds([0, "1..2"]) == [0, 1, 2]
    assert parse_seeds(7) == [7]


def test_grid_values_as_typed():
    typed = ["algo.a=1, 2", "algo.b=tanh,logistic,", "task.c=[1,2],[3]", "ALGO.a=3", 'task.d="x,y"']
    assert parse_grid(typed) == {
        "algo.a": [1, 2, 3],
        "algo.b": ["tanh", "logistic"],
        "task.c": [[1, 2], [3]],
        "task.d": ["x,y"],
    }


def test_grid_values_in_brackets_are_not_taken_for_one_list_of_layers(cli, db):
    refused = cli("sweep", "--algo", "cne", "--grid", "algo.hidden=[3,5]")
    assert (refused.code, db.exists()) == (2, False)
    assert "algo.hidden=[3, 5] is ambiguous" in refused.err
    assert parse_grid(["algo.hidden=[3,5]", "algo.hidden=4"]) == {"algo.hidden": [[3, 5], 4]}


def test_a_key_or_preset_applies_to_the_algorithms_that_have_it():
    planned = plan(algo="sane,neat", grid={"algo.hidden": [3, 5]})
    assert values(planned, "hidden") == [("sane", 3), ("sane", 5), ("neat", None)]
    assert planned.notes == ["algo.hidden doesn't apply to neat."]
    planned = plan(algo="sane,random", preset="paper")
    assert [start.config.preset for start in planned.starts] == ["paper", None]
    assert planned.notes == ["The preset paper doesn't apply to random."]


def test_a_configuration_given_twice_runs_once():
    assert len(plan(algo=["sane", " SANE"], grid={"algo.hidden": [3, "3", 3.0]}).starts) == 1


def test_arguments_win_over_the_file(file):
    assert len(plan(file).starts) == 4
    planned = plan(file, {"algo.hidden": 4}, {"algo.restart": range(2)}, algo="sane", seeds=9)
    assert values(planned, "hidden") == [("sane", 4)] * 2
    assert values(planned, "restart") == [("sane", 0), ("sane", 1)]
    assert (planned.seeds, planned.starts[0].config.budget) == ([9], 500)


def test_a_file_as_people_save_it(file):
    clean = plan(file)
    text = FILE.replace("[sweep]\nalgo", "[Sweep]\nAlgos").replace("seeds", "seed")
    text = text.replace("algo.hidden", '"Algo.Hidden "').replace("500", '"500"')
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert [s.config for s in plan(file).starts] == [s.config for s in clean.starts]
    assert plan(file).seeds == clean.seeds


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "needs --algo"),
        ("--algo sane,eusan", "Did you mean eusane?"),
        ("--algo sane --seeds 4x2", "'4x2'"),
        ("--algo sane --seeds 9..0", "Write 0..9"),
        ("--algo sane --seeds 0..99999999999999", "limit"),
        ("--algo sane --seeds 18446744073709551616", "A seed must be"),
        ("--algo sane,eusane --seeds 1..60000", "120,000 runs"),
        ("--algo sane --grid algo.hidden=3,0", "algo.hidden=0"),
        ("--algo sane,eusane --grid algo.hiden=3,5", "Did you mean algo.hidden?"),
        ("--algo sane --grid hidden=3,5", "did you mean algo.hidden?"),
        ("--algo sane --grid algo.hidden", "KEY=V1,V2"),
        ("--algo sane --grid algo.hidden=", "no values"),
        ("--algo sane --grid algo.hidden=3,5 --set algo.hidden=4", "twice"),
        ("--algo sane --preset nope", "no preset"),
        ("--algo sane --workers 0", "workers"),
        ("--algo sane --budget 0", "budget"),
        ("--algo sane --name 12", "id"),
        ("--algo sane --scheduler nonsense://127.0.0.1:1", "Dask scheduler"),
    ],
)
def test_bad_input_writes_nothing(cli, db, words, message):
    code, out, err = cli("sweep", *words.split())
    assert (code, out) == (2, "")
    assert message in err
    assert not db.exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[grid]", "[gird]", "Did you mean grid?"),
        ("budget", "bugdet", "Did you mean budget?"),
        ("[sweep]\n", "name = 'x'\n[sweep]\n", "belongs in the table [sweep]"),
        ('"0..4"', "0.4", "seeds"),
        ("restart = 200", "hidden = 2", "twice"),
        ("algo.hidden", "algo.hiden", "Did you mean algo.hidden?"),
    ],
)
def test_a_bad_file_is_named(cli, db, file, old, new, message):
    file.write_text(FILE.replace(old, new))
    code, _, err = cli("sweep", "--config", file)
    assert code == 2
    assert message in err and "sweep.toml" in err
    assert not db.exists()
