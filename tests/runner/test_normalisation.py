"""Runs that standardise their inputs stay exact, and don't depend on their sensors' units."""

import json
import sqlite3
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict

import evodb
from evodb.core import normalisation
from evodb.errors import BadInput, RunFailed
from evodb.runner import continuity
from evodb.store import history
from evodb.store.database import Database
from evodb.store.log import RunLog
from tests.analytics.lineage.samples import ALGORITHMS, LEARNERS
from tests.runner.sensors import Glider, glide
from tests.subprocesses import started, wait_for_trials

GLIDER = "tests.runner.sensors:Glider"
QUICK = {"task.unseen_episodes": 2, "task.max_episode_steps": 4, "task.reuse": True}


def run(algo="ars", task=Glider, budget=60, *, workers=1, **task_settings):
    settings = {f"task.{key}": value for key, value in task_settings.items()}
    if isinstance(task, type):
        settings = QUICK | settings
    return evodb.run(algo, task, seed=1, budget=budget, settings=settings, workers=workers)


def trials_of(run):
    query = "select blueprint, episodes, steps from trials where run = ? order by trial"
    return evodb.sql(query, [run.run]).fetchall()


def statistics_of(run):
    with Database(None) as database:
        log = RunLog(database, run.run)
        return history.input_statistics(log, log.totals["generations"])


@pytest.mark.parametrize("algo", [algo for algo in ALGORITHMS if algo not in LEARNERS])
def test_every_algorithm_resumes_and_replays_in_any_units(db, monkeypatch, algo):
    monkeypatch.setattr(normalisation, "_MORE_OBSERVATIONS", 1.0)  # so that a short run updates
    first = run(algo, budget=260 if algo == "random" else 125, episodes=1)
    assert statistics_of(first).updates
    other = run(algo, budget=first.budget - 9, episodes=1, scale=2.0**30)
    other = evodb.resume(other.run, budget=first.budget)
    assert (trials_of(other), other.unseen) == (trials_of(first), first.unseen)
    assert evodb.replay(first.run, trial=first.budget).identical


@pytest.mark.parametrize(("algo", "task"), [("cma-es", Glider), ("auto", glide)])
def test_a_run_that_is_resumed_after_any_trial_has_the_same_digest(db, monkeypatch, algo, task):
    monkeypatch.setattr(normalisation, "_MORE_OBSERVATIONS", 1.0)
    whole = run(algo, task, 45)
    part = run(algo, task, 1)
    with monkeypatch.context() as patch:  # the check of the code takes far longer than a trial
        patch.setattr(continuity, "require_same_behaviour", lambda *_: None)
        for budget in range(2, 24):
            evodb.resume(part.run, budget=budget)
    part = evodb.resume(part.run, budget=45)
    assert part.digest == whole.digest
    assert evodb.replay(part.run).identical
    assert all(evodb.replay(part.run, trial=trial).identical for trial in range(1, 46, 4))


def test_a_kill_workers_a_sweep_a_fork_and_a_merge_change_nothing(db, tmp_path):
    options = ["--algo", "cma-es", "--task", GLIDER, "--seed", 1, "--budget", 10**8]
    with started("run", *options, "--set", "task.unseen_episodes=0"):
        wait_for_trials(db, 20)
    budget = evodb.show(1).evaluations + 30
    resumed = evodb.resume(1, budget=budget, workers=2)
    settings = {"task.unseen_episodes": 0}
    other = tmp_path / "other.sqlite"
    evodb.sweep("cma-es", GLIDER, seeds=[1], budget=budget, settings=settings, db=other)
    evodb.merge(other)
    evodb.fork(2, 1)
    assert [each.digest for each in evodb.runs()] == [resumed.digest] * 3
    assert evodb.check().problems == []


@pytest.mark.parametrize("more", [{}, {"nested": True}, {"needs_memory": True}])
def test_an_exported_champion_takes_raw_observations(db, tmp_path, more):
    sensors = {"scale": 1e3, "offset": 50.0, "nested": more.get("nested", False)}
    champion_run = run("pgpe", **sensors | more)
    evodb.export(champion_run.run, output=tmp_path / "champion.py")
    champion, env = {}, Glider(**sensors)
    exec((tmp_path / "champion.py").read_text(), champion)
    returns = []
    for seed in champion["EPISODE_SEEDS"]:
        (observation, _), total = env.reset(seed=seed), 0.0
        champion["reset"]()
        for _ in range(4):
            observation, reward, *_ = env.step(champion["act"](observation))
            total += reward
        returns.append(total)
    assert returns == champion["EPISODE_RETURNS"] != []
    assert statistics_of(champion_run).inputs.tolist() == (
        [5, 6, 7] if "nested" in more else [0, 1, 2]
    )


def test_a_function_gives_the_same_trials_in_other_units(db):
    assert trials_of(run("cma-es", glide, scale=2.0**-40)) == trials_of(run("cma-es", glide))


@pytest.mark.parametrize(
    "units",
    [
        {"scale": 1e-6},
        {"scale": 1e6, "bounded": True},
        {"offset": 1e4},
        {"scale": 1e6, "offset": 1e4, "bounded": True},
    ],
    ids=str,
)
def test_other_scales_offsets_and_bounds_give_the_same_results_but_for_rounding(db, units):
    plain, other = (trials_of(run("pgpe", **each)) for each in ({}, units))
    returns = [np.concatenate([episodes for _, episodes, _ in each]) for each in (plain, other)]
    np.testing.assert_allclose(*returns, rtol=1e-3)


@pytest.mark.parametrize("task", [Glider, glide])
def test_a_given_scale_or_a_switch_turns_it_off(db, task):
    ones = [1.0] * (3 if task is Glider else 2)
    scaled, off = run(task=task, input_scale=ones), run(task=task, normalise_inputs=False)
    assert statistics_of(scaled) is statistics_of(off) is None
    assert scaled.digest == off.digest == evodb.fork(off.run, 0).digest != run(task=task).digest
    with pytest.raises(BadInput, match="give only one"):
        run(task=task, input_scale=ones, normalise_inputs=True)
    with pytest.raises(BadInput, match=r"can't change task\.normalise_inputs"):
        evodb.fork(off.run, 0, settings={"task.normalise_inputs": True})


@pytest.mark.parametrize("default", [True, False])
def test_a_functions_attribute_is_the_default_of_the_switch(db, default):
    def switched(network, seed):
        return glide(network, seed)

    vars(switched).update(vars(glide), normalise_inputs=default)
    assert bool(statistics_of(run(task=switched, budget=2))) is default
    given = run(task=switched, budget=2, normalise_inputs=not default)
    assert bool(statistics_of(given)) is not default


def test_the_first_sample_gives_a_function_a_real_controller(db):
    seen = set()

    def strict(network):
        seen.add(isinstance(network, evodb.Controller))
        network.reset()
        return network(np.array([[3.0, 5.0]]))[0] + network([5, 5])[0]

    strict.inputs, strict.outputs = 2, 1
    statistics = statistics_of(run(task=strict, budget=1))
    assert (seen, statistics.moments.tolist()) == ({True}, [2, 4, 5, 2, 0, 3, 5, 5, 5])


def test_inputs_of_zero_and_one_are_left_as_they_are(db):
    on, off = (
        run("neat", "examples/xor.py:fitness", 400, normalise_inputs=x) for x in (True, False)
    )
    assert trials_of(on) == trials_of(off)


class BlowsUp(Glider):
    """Full throttle makes the simulation diverge."""

    def step(self, action):
        observation, *rest = super().step(action)
        if abs(action[0]) == 1:
            return observation + 1e30, np.nan, *rest[1:]
        return observation, *rest


def test_invalid_trials_leave_the_statistics_alone(db):
    settings = QUICK | {"algo.sigma": 1.0}
    blown = evodb.run("pgpe", BlowsUp, seed=1, budget=200, settings=settings)
    assert evodb.sql("select count(*) from trials where not valid").fetchall()[0][0] > 20
    assert np.abs(statistics_of(blown).moments).max() < 1e6


@pytest.mark.parametrize("fault", ["raises", "returns nonsense", "hangs"])
def test_a_fault_in_the_first_sample_ends_it_and_is_the_runs_to_record(db, fault):
    class Breaks(Glider):
        """Fails for good in its 50th episode."""

        resets = 0

        def reset(self, *, seed=None, options=None):
            Breaks.resets += 1
            return super().reset(seed=seed)

        def step(self, action):
            while fault == "hangs" and Breaks.resets >= 50:
                pass
            if fault == "raises" and Breaks.resets >= 50:
                raise OSError("unplugged")
            return super().step(action) if Breaks.resets < 50 else None

    with pytest.raises(RunFailed):
        run(task=Breaks, timeout=0.2 if fault == "hangs" else 0)
    failed = evodb.show(1)
    assert (failed.status, failed.evaluations) == ("failed", 0)
    assert 0 < failed.steps == statistics_of(failed).moments[0] < 200


class Camera(gymnasium.Env):
    """Sees noise, as pixels of this type, beside one real number."""

    max_episode_steps = 2
    action_space = Box(-1, 1, (1,))

    def __init__(self, pixels="uint8"):
        self.observation_space = Dict(image=Box(0, 255, (32, 32), pixels), speed=Box(-9, 9, (1,)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        return self.observe(), float(action[0]), False, False, {}

    def observe(self):
        image = self.np_random.integers(256, size=(32, 32))
        return {"image": image, "speed": self.np_random.random(1)}


def test_an_image_keeps_its_true_scale(db, tmp_path):
    camera = run(task=Camera, budget=1)
    assert statistics_of(camera).inputs.tolist() == [1024]
    evodb.export(camera.run, blueprint=1, output=tmp_path / "network.json")
    problem = json.loads((tmp_path / "network.json").read_text())["problem"]
    assert problem["input_scale"] == [255] * 1024 + [1]


def test_wide_inputs_are_observed_less_often_and_stay_exact(db):
    settings = QUICK | {"task.pixels": "float32", "algo.pairs": 2, "task.validation_share": 0}
    whole = evodb.run("ars", Camera, seed=1, budget=100, settings=settings)
    part = evodb.run("ars", Camera, seed=1, budget=42, settings=settings)
    assert evodb.resume(part.run, budget=100).digest == whole.digest
    query = "select sum(length(lists)) from events where run = 1 and kind != 'genotypes'"
    with closing(sqlite3.connect(db)) as connection:
        [(size,)] = connection.execute(query)
    assert size < 21_000 * whole.generations  # observing each would take nine times that
