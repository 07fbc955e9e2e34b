import shlex

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evodb
from evodb.analytics.compare.attempts import Attempt, RestartModel, held_out_gain
from evodb.analytics.compare.restart_check import check_of
from evodb.config.configure import configure, problem_of
from evodb.config.overrides import from_settings
from tests.analytics.compare.samples import summary
from tests.analytics.sql.scripted import Script
from tests.sweeps.toys import LOTTERY, Climber


def trace(cost, solved=True, generation=100):
    return Attempt(
        np.append(np.arange(generation, cost, generation), cost), "solved" if solved else "censored"
    )


def test_an_attempt_runs_to_the_end_of_its_generation():
    attempts = RestartModel([trace(30), trace(150), trace(190), trace(1000, solved=False)])
    assert attempts.at(1) == attempts.at(100) == (pytest.approx(330 / 4), 0.25)
    assert attempts.at(101) == attempts.at(200) == pytest.approx((570 / 4, 0.75))
    assert attempts.ert(0) == pytest.approx(1370 / 3)


def test_a_run_cut_short_is_censored_not_counted_as_a_failure():
    attempts = RestartModel([trace(100, solved=False), trace(150), trace(1000, solved=False)])
    assert attempts.at(200) == pytest.approx((100 + 75, 0.5))


GENERATIONS = st.lists(st.integers(1, 9), min_size=1)


@given(
    st.lists(st.tuples(GENERATIONS, st.sampled_from(["solved", "stuck"])), min_size=1),
    st.integers(1, 60),
)
def test_generations_of_any_size_agree_with_playing_the_runs_out(runs, restart):
    def attempt(run):
        lengths, ending = run
        spent = 0
        for length in lengths:
            if restart <= spent:  # the runner's rule
                return spent, False
            spent += length
        return spent, ending == "solved"

    attempts = RestartModel([Attempt(np.cumsum(lengths), ending) for lengths, ending in runs])
    assert attempts.at(restart) == pytest.approx(np.mean(list(map(attempt, runs)), axis=0))


def test_restarts_are_found_where_runs_get_stuck():
    rng = np.random.default_rng(0)
    traces = [
        trace(rng.integers(300, 500)) if rng.random() < 0.5 else trace(10_000, solved=False)
        for _ in range(60)
    ]
    assert RestartModel(traces).best() == 500
    assert held_out_gain([[each] for each in traces]) > 5


def test_the_gain_is_over_the_ert_of_the_runs_as_their_budget_cut_them():
    stuck = trace(900)._replace(ending="stuck")
    runs = [[trace(100)]] * 10 + [[stuck, trace(200, solved=False)]] * 10
    assert held_out_gain(runs) == pytest.approx((100 + 900 + 200) / (3 * 100))


def test_one_lucky_run_does_not_set_the_time():
    traces = [trace(1, generation=1), *(trace(cost, generation=1) for cost in range(900, 920))]
    assert RestartModel(traces).best() == 0
    assert held_out_gain([[each] for each in traces]) == pytest.approx(1, abs=0.06)


def test_the_advice_holds_on_fresh_seeds(cli):
    settings = {"task.stuck": 0.6}
    task = "tests.sweeps.toys:Lottery"
    evodb.sweep("tests.sweeps.toys:Climber", task, seeds="0..39", budget=300, settings=settings)
    (advice,) = evodb.restart_time()
    assert advice.restart > 0
    printed = [line for line in cli("restart-time").err.splitlines() if "  evodb " in line]
    sweep, compare = (shlex.split(line)[1:] for line in printed)
    assert cli(*sweep).code == 0
    restarted, plain = cli(*compare, "--json").json["groups"]
    assert restarted["config"]["algo"]["restart"] == advice.restart
    assert restarted["config"]["task"] == plain["config"]["task"] == evodb.show(1).config["task"]
    assert restarted["runs"] == plain["runs"] == 100
    assert restarted["ert"] == pytest.approx(advice.ert_with_restart, rel=0.35)
    assert restarted["ert"] < plain["ert"] / 2


def test_the_check_has_the_runs_own_kind_of_budget(cli):
    for seed in range(20):
        task = "tests.sweeps.toys:Lottery"
        evodb.run(Climber, task, seed=seed, max_steps=300, settings={"task.stuck": 0.5})
    sweep, compare = (line for line in cli("restart-time").err.splitlines() if "  evodb " in line)
    assert ("--max-steps 300 " in sweep, "--budget" in sweep) == (True, False)
    assert compare.endswith("--by steps")


@pytest.mark.parametrize(
    ("algo", "task", "settings"),
    [
        ("auto", "swing-up", {}),
        ("auto", "swing-up", {"algo.thorough": False}),
        ("neat", "cart-pole", {"algo.racing": False, "algo.short_episodes": False}),
        ("cne", "cart-pole", {"task.normalise_inputs": False}),
    ],
)
def test_the_check_keeps_off_what_is_on_by_default(algo, task, settings):
    config = configure(algo, task, overrides=from_settings(settings))
    run = summary(algo=algo, task=task, settings=config.algo_settings, rig=config.task_settings)
    check = check_of([run], problem_of(config), 100, "0..99")
    assert (
        configure(algo, task, overrides=from_settings(check.settings)).tables() == config.tables()
    )


class Impatient(Climber, frozen=True, kw_only=True):
    """Gives up by itself, but far later than it should."""

    patience: int = 12

    def is_stuck(self, population, generation, problem):
        return generation % self.patience == 0


def test_the_advice_holds_beside_the_algorithms_own_restarts(cli):
    chosen = {"settings": {"task.stuck": 0.7}, "budget": 2000}
    evodb.sweep(Impatient, LOTTERY, seeds="0..29", **chosen)
    (advice,) = evodb.restart_time()
    assert advice.restarts == sum(run.restarts for run in evodb.runs()) > 30
    assert "by themselves" in cli("restart-time").err
    chosen["settings"]["algo.restart"] = advice.restart
    evodb.sweep(Impatient, LOTTERY, seeds="100..149", **chosen)
    restarted, plain = evodb.compare().groups
    assert plain.ert == advice.ert > 1.5 * restarted.ert
    assert restarted.ert == pytest.approx(advice.ert_with_restart, rel=0.35)


def test_runs_that_may_hide_restarts_get_no_advice(db, cli):
    for seed in range(12):
        with Script(db, seed, settings={"algo_settings": {"patience": 3.0 * (seed > 0)}}) as script:
            script.generation()
            script.stop()
    never, hidden = sorted(evodb.restart_time(), key=lambda advice: advice.runs)
    assert (never.left_out, hidden.left_out) == ([], list(range(2, 13)))
    assert (hidden.restart, hidden.verdict[:10]) == (0, "can't tell")
    assert "11 of its runs can't be used" in cli("restart-time").err


def test_too_few_runs_get_no_advice(cli):
    evodb.run("sane", seed=0, budget=100, settings={"algo.restart": 50})
    assert cli("restart-time").code == 2
    evodb.run("sane", seed=0, budget=100)
    (advice,) = cli("restart-time", "--json").json
    assert (advice["runs"], advice["restart"]) == (1, 0)
    assert advice["verdict"].startswith("too few runs")
