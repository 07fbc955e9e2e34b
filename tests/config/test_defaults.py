"""What is shown or declared is what runs."""

import pytest
from msgspec.structs import replace

import evodb
from evodb.algorithms.cne import ALGORITHM as CNE
from evodb.algorithms.neat import Neat
from evodb.config.configure import build_algorithm, configure, defaults_on, problem_of
from evodb.config.overrides import from_settings, parse_value
from evodb.config.registry import algorithm_class
from tests.analytics.lineage.samples import LEARNERS


def settings_of(algo, task, **settings):
    overrides = from_settings({"algo": settings})
    return configure(algo, task, overrides=overrides).algo_settings


@pytest.mark.parametrize("task", ["double-pole", "dpnv", "platformer", "single-pole"])
def test_the_catalog_shows_the_defaults_of_a_run(task):
    for entry in evodb.algos(task=task):
        if entry.name in LEARNERS and task != "single-pole":
            continue
        if entry.name != "output-distribution" or task == "platformer":
            shown = {setting.name: setting.default for setting in entry.settings}
            for name in algorithm_class(entry.name).later_settings:
                if not shown[name]:  # it is recorded only when on
                    del shown[name]
            assert shown == settings_of(entry.name, task)


def test_the_catalog_allows_for_the_settings_that_a_task_detects():
    [entry] = evodb.algos("neat", task="gym:CartPole-v1")
    shown = {setting.name: setting.default for setting in entry.settings}
    assert settings_of("neat", "gym:CartPole-v1").items() <= shown.items()


def test_the_command_shows_those_of_the_default_task_or_of_another(cli):
    def bias(*words):
        [entry] = cli("algos", "sane", *words, "--json").json
        return next(each["default"] for each in entry["settings"] if each["name"] == "bias_scale")

    assert (bias(), bias("--task", "snake")) == (0.03, 1)
    assert "Did you mean dpnv?" in cli("algos", "sane", "--task", "dpvn").err


@pytest.mark.parametrize("task", ["double-pole", "dpnv", "single-pole", "snake"])
def test_the_built_in_tasks_need_no_hint_of_symmetry(task):
    problem = problem_of(configure("random", task))
    for entry in evodb.algos():
        hinted, plain = (
            defaults_on(algorithm_class(entry.name), replace(problem, symmetric=hint))
            for hint in (True, False)
        )
        assert hinted == plain, entry.name


@pytest.mark.parametrize("algo", ["eusane", "cma-es", "auto", "pgpe", "cellular-encoding"])
def test_the_bias_is_faint_on_the_poles_and_full_elsewhere(algo):
    def bias(task):
        config = configure(algo, task)
        return build_algorithm(config).encoding(problem_of(config)).bias

    assert 0 < bias("double-pole") <= 0.03
    assert min(bias("pendulum"), bias("snake")) >= 0.25


@pytest.mark.parametrize(
    ("centre", "horizon", "symmetric", "faint"),
    [
        (0, 1000, False, True),
        (0, 200, False, False),
        (10, 1000, False, False),
        (0, 200, True, True),
    ],
)
def test_a_task_that_may_need_an_offset_gets_a_full_bias(centre, horizon, symmetric, faint):
    push = evodb.Continuous(centre=centre, span=20.0)
    shape = {"input_scale": (1.0, 1.0), "actions": (push,), "horizon": horizon}
    defaults = defaults_on(CNE, evodb.Problem(**shape, symmetric=symmetric))
    assert (defaults["bias_scale"] < 1) == faint


class Large(CNE, frozen=True, kw_only=True):
    population: int = 500
    bias_scale: float = 1.0


class Larger(Large, frozen=True, kw_only=True):
    @classmethod
    def defaults(cls, problem):
        return {**super().defaults(problem), "population": 900}


def test_a_declared_default_wins_over_an_inherited_rule():
    large = settings_of(Large, "dpnv")
    assert large == settings_of("cne", "dpnv") | {"population": 500, "bias_scale": 1.0}
    assert settings_of(Large, "dpnv", population=40)["population"] == 40
    assert settings_of(Larger, "dpnv") == large | {"population": 900}


def test_an_attribute_that_hides_a_setting_is_refused():
    class Bare(CNE, frozen=True, kw_only=True):
        population = 500

    with pytest.raises(evodb.BadInput, match="population: int = 500"):
        configure(Bare)


class Racer(Neat, frozen=True, kw_only=True):
    racing: bool = True


def test_a_later_setting_that_a_subclass_turns_on_can_be_turned_off():
    config = configure(Racer, "snake", overrides=from_settings({"algo.racing": False}))
    assert build_algorithm(config).racing is False


class Untupled(evodb.Task, frozen=True, kw_only=True):
    def problem(self):
        return evodb.Problem(input_scale=(1.0,), actions=evodb.Continuous(0, 2), horizon=1)


@pytest.mark.parametrize(
    ("task", "hint"),
    [
        (Untupled, f"actions must be a tuple. For one item, write (item,) (at {__file__}"),
        ("tank.py", "as in FILE.py:Name."),
        ("CartPole-v1", "write gym:cartpole-v1."),
    ],
)
def test_a_common_slip_in_giving_a_task_is_named(task, hint):
    with pytest.raises(evodb.BadInput) as refusal:
        configure("cne", task)
    assert hint in str(refusal.value)


def test_a_number_needs_no_digit_before_or_after_its_point():
    assert [parse_value(text) for text in (".5", "-5.", ".1e2", ".", ".a")] == [
        0.5,
        -5,
        10,
        ".",
        ".a",
    ]


def test_settings_that_are_no_dict_are_refused():
    with pytest.raises(evodb.BadInput, match="Give settings as a dict"):
        from_settings(["algo.hidden=3"])
