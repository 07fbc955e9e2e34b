"""Users' settings and arguments reach their code as they were meant, or are refused."""

import dataclasses
import enum
import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pytest

import evodb
from evodb.algorithms.cne import ALGORITHM as CNE
from evodb.config.configure import build_task, configure
from evodb.config.overrides import from_settings, parse_assignments


@dataclasses.dataclass(frozen=True)
class Motor:
    k: float = 1.0
    lag: int = 2


class Mode(enum.Enum):
    SLOW = 1
    FAST = 2


class Flat(evodb.Task, frozen=True, kw_only=True):
    def problem(self):
        return evodb.Problem(parameters=np.ones(2), horizon=1)

    def evaluate(self, vectors, seed):
        fitness = vectors.values.sum(axis=1)
        yield evodb.Results(fitness, fitness[:, None], np.ones(vectors.size), fitness > 1e9)


class Varied(Flat, frozen=True, kw_only=True):
    motor: Motor = Motor(k=5.0, lag=7)
    mode: Mode = Mode.SLOW
    cap: float = math.inf
    floor: float | None = -math.inf
    gain: float = np.float64(2)
    walls: tuple = ((1, 2),)
    goal: Any = (1, 2)
    costs: dict = msgspec.field(default_factory=lambda: {1: 0.5})
    tags: frozenset[str] = frozenset("fedcba")
    label: str = "a"
    F: float = 0.5
    rate: float = msgspec.field(default=1.0, name="lambda")


def configured(task, *assignments):
    return configure("cne", task, overrides=from_settings(parse_assignments(assignments)))


def test_defaults_reach_the_task_unchanged():
    config = configured(Varied)
    task, declared = build_task(config), Varied()
    for name in Varied.__struct_fields__:
        assert getattr(task, name) == getattr(declared, name), name
    assert config.task_settings["tags"] == list("abcdef")  # whatever Python's hash seed is


@pytest.mark.parametrize(
    ("assignment", "name", "expected"),
    [
        ('motor={"k":3}', "motor", Motor(k=3.0, lag=7)),
        ("motor={lag=1}", "motor", Motor(k=5.0, lag=1)),
        ("mode=2", "mode", Mode.FAST),
        ("floor=null", "floor", None),
        ("walls=[[3,4],[5,6]]", "walls", ((3, 4), (5, 6))),
        ("costs={2=1.5}", "costs", {2: 1.5}),
        ("F=0.7", "F", 0.7),
        ("lambda=2", "rate", 2.0),
    ],
)
def test_a_given_value_gets_the_type_of_its_default(assignment, name, expected):
    assert getattr(build_task(configured(Varied, f"task.{assignment}")), name) == expected


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("motor={kk=3}", "has no 'kk'. Did you mean k?"),
        ("motor=3", "a table with the keys k, lag"),
        ("costs={2=inf}", "finite"),
        ("mode=3", "1 or 2"),
        ("label=3", "quotes"),
    ],
)
def test_a_wrong_value_is_named(assignment, words):
    with pytest.raises(evodb.BadInput, match=words):
        configured(Varied, f"task.{assignment}")


def test_such_settings_go_through_a_fork(db):
    settings = {"task.motor": Motor(k=3), "task.mode": Mode.FAST, "algo.population": 10}
    whole = evodb.run("cne", Varied, seed=1, budget=30, settings=settings)
    fork = evodb.fork(whole.run, 0)
    assert (fork.config, fork.digest) == (whole.config, whole.digest)


@pytest.mark.parametrize(
    ("fields", "members", "words"),
    [
        ([("test", bool, False)], {}, "test can't be a setting"),
        ([("version", int, 2)], {}, "`version = 2`"),
        ([], {"version": "1.0"}, "version must be a whole number"),
        ([("data", Path, Path("a"))], {}, "its setting data is"),
    ],
)
def test_a_wrong_declaration_is_refused_before_any_write(db, fields, members, words):
    task = msgspec.defstruct("Odd", fields, bases=(Flat,), namespace=members, kw_only=True)
    with pytest.raises(evodb.BadInput, match=words):
        evodb.run("cne", task, budget=5)
    assert not db.exists()


def test_a_misspelt_key_of_a_preset_is_refused():
    class Misspelt(CNE, frozen=True, kw_only=True):
        presets = {"large": {"populaton": 500}}  # noqa: RUF012

    with pytest.raises(evodb.BadInput, match="Did you mean population"):
        configure(Misspelt, preset="large")


COSTS, WEIGHTS = {0: 1.0}, np.ones(2)


def arguments_for(settings):
    """What a function's keyword arguments are in a trial."""
    seen = {}

    def score(x, goal=(0, 0), costs=COSTS, weights=WEIGHTS, mode=Mode.SLOW, N=1, n=2, noisy=False):  # noqa: N803
        seen.update(goal=goal, costs=costs, weights=weights, mode=mode, N=N, n=n, noisy=noisy)
        return 0.0

    score.parameters = 2
    build_task(configure("cne", score, overrides=from_settings({"task": settings}))).verify()
    return seen


def test_arguments_get_the_types_of_their_defaults():
    given = {"goal": (2, 3), "costs": {1: 5.0}, "mode": Mode.FAST, "N": 7}
    seen = arguments_for({**given, "weights": [1, 2]})
    assert (seen.pop("weights") / 2).tolist() == [0.5, 1.0]
    assert seen == {**given, "n": 2, "noisy": False}


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"goal": "(2,3)"}, r"as \[1, 2\]"), ({"n": {1: 2}}, "text as its keys")],
)
def test_an_argument_that_would_arrive_changed_is_refused(settings, words):
    with pytest.raises(evodb.BadInput, match=words):
        arguments_for(settings)


def test_a_setting_with_the_name_of_an_argument_says_so():
    with pytest.warns(evodb.EvodbWarning, match="write task.kwargs.noisy"):
        assert arguments_for({"noisy": True})["noisy"] is False


def test_a_functions_attributes_may_be_lists_and_numpys_numbers():
    def score(network=None):
        return network([1.0])[0]

    score.inputs, score.outputs, score.threshold = np.int64(1), 1, np.float32(0.5)
    score.input_scale = [2]
    task = build_task(configure("cne", score))
    assert (task.problem().input_scale, task.threshold) == ((2.0,), 0.5)
