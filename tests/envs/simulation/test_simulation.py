"""A user's simulation, from a file to an exported champion."""

import math
import random
import runpy
from functools import cached_property, partial

import numpy as np
import pytest
from msgspec.structs import replace

import evodb
from evodb.compiled import threads
from evodb.core.scenes import Drawing, Readout, Tiles
from evodb.errors import RunFailed
from evodb.parallel import workers
from tests.envs.simulation.toys import Drifter, Forager, Slide
from tests.envs.support import evaluated, random_layers

SOURCE = """
import evodb
from helpers import cost

LIMIT = {limit}


class Slide(evodb.Simulation, frozen=True, kw_only=True):
    gain: float = 1.0

    def problem(self):
        return evodb.Problem(input_scale=(1,), actions=(evodb.Button(),), horizon=4)

    def start(self, rng):
        return (0,)

    def observe(self, state):
        return state

    def step(self, state, action):
        x = {move}
        return (x,), self.gain * cost(x), x >= LIMIT
"""


@pytest.fixture
def slide(module):
    """Writes the simulator and its helper, and returns the arguments that run it."""

    def write(limit=9, move="state[0] + 0.5", cost="x"):
        module("helpers", f"def cost(x):\n    return {cost}\n")
        module("slide", SOURCE.format(limit=limit, move=move))
        return "run", "--algo", "random", "--task", "slide:Slide", "--budget", 3, "--json"

    return write


def test_no_edit_is_hidden_by_the_cache(slide, cli):
    def fitness(*more, **edits):
        return cli(*slide(**edits), *more).json["best_fitness"]

    changes = [fitness(), fitness(cost="-x"), fitness(limit=1), fitness("--set", "task.gain=2")]
    assert [*changes, fitness()] == [5, -5, 1.5, 10, 5]


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"cost": "open(x)"}, ["open() can't be compiled", "helpers.py, line 2: return open(x)"]),
        ({"cost": "1 / (x - 1)"}, ["ZeroDivisionError", "helpers.py, line 2"]),
        ({"move": "state[1]"}, ["index out of range", "slide.py, line 21"]),
        ({"move": "(1, 2)", "cost": "0"}, ["slide.py, line 22"]),
    ],
)
def test_a_mistake_is_refused_with_its_line(slide, cli, db, edits, words):
    result = cli(*slide(**edits))
    assert result.code == 2
    assert [each for each in words if each not in " ".join(result.err.split())] == []
    assert "Traceback" not in result.err
    assert not db.exists() or not evodb.runs()


def variant(**methods):
    return type(Slide)("Variant", (Slide,), {"__module__": __name__, **methods}, frozen=True)


@pytest.mark.parametrize(
    ("methods", "words"),
    [
        ({"observe": lambda self, state: (1, 2)}, "returns 2 numbers, and the problem's"),
        ({"observe": lambda self, state: None}, "observe.. must return numbers"),
        ({"observe": lambda self, state: (math.nan,)}, "NaN or infinite"),
        ({"observe": evodb.Simulation.observe}, "must define observe"),
        ({"step": lambda self, state, action: (state, 0.0)}, "must return three values"),
        ({"step": lambda self, state, action: ((1, 2), 0, False)}, "2 values where start.. has 1"),
        ({"step": lambda self, state, action: (1.0, 0, False)}, "of the form that start"),
        ({"step": lambda self, state: (state, 0, False)}, "the call of .* is wrong"),
        ({"start": lambda self, rng: ("left",)}, "a state holds numbers"),
        ({"start": lambda self, rng: (1.0,) * rng.integers(1, 3)}, "must have one form"),
        ({"start": lambda self, rng: (np.zeros(100_001),)}, "1 to 100,000 numbers"),
        ({"start": lambda self, rng: (random.random(),)}, "two states for one seed"),
        ({"draw": lambda self, state: 3}, "draw.. must return"),
        ({"problem": lambda self: replace(Slide.problem(self), horizon=0)}, "horizon must be"),
        ({"problem": lambda self: replace(Slide.problem(self), input_names=("a", "b"))}, "names"),
        (
            {
                "luck": property(lambda self: random.random()),
                "reward": lambda self, x, a: self.luck,
            },
            "the reward is .* when compiled, and .* in plain Python",
        ),
    ],
)
def test_a_broken_contract_is_refused(db, methods, words):
    with pytest.raises(evodb.BadInput, match=words):
        evodb.run("random", variant(**methods), budget=3)


def test_a_start_that_sets_a_table_is_refused(db):
    goal = np.zeros(1)

    def start(self, rng):
        goal[0] = rng.random()
        return (0.0,)

    def step(self, state, action):
        return (state[0] + 1,), goal[0] if state[0] > 99 else 0.0, False

    with pytest.raises(evodb.BadInput, match="reads a global or a table that changes"):
        evodb.run("random", variant(start=start, step=step), budget=3)


@pytest.mark.parametrize("first", [([0.0],) * 2, ([0.0], [0.0])])
def test_a_list_that_changes_in_two_parts_of_the_state_is_refused(db, first):
    def step(self, state, action):
        place, before = state
        place[0] += 1
        return (place, place), place[0] - before[0], False

    methods = {"start": lambda self, rng: first, "observe": lambda self, state: state[0]}
    with pytest.raises(evodb.BadInput, match="in two parts of the state"):
        evodb.run("random", variant(step=step, **methods), budget=3)


def test_a_slice_of_an_array_that_changes_in_the_state_is_refused(db):
    def step(self, state, action):
        place, before = state
        place += 1
        return (place, place[:]), place[0] - before[0], False

    methods = {"start": lambda self, rng: tuple(np.zeros((2, 1))), "observe": lambda self, s: s[0]}
    with pytest.raises(evodb.BadInput, match="slice of an array in two parts of the state"):
        evodb.run("random", variant(step=step, **methods), budget=3)


def test_is_among_agents_that_start_as_one_tuple_is_refused(db):
    def step(self, state, action):
        return state, sum(other is not state[0] for other in state), False

    methods = {"start": lambda self, rng: [(0.0,)] * 2, "observe": lambda self, state: state[0]}
    with pytest.raises(evodb.BadInput, match="Use == in place of `is`"):
        evodb.run("random", variant(step=step, **methods), budget=3)


def test_parts_that_only_some_starts_share_are_no_difference():
    posts = [np.array([0.0]), np.array([1.0])]

    def start(self, rng):  # the first two draws from the seed 0 are equal
        return posts[rng.integers(2)], posts[rng.integers(2)]

    methods = {"observe": lambda self, s: s[1], "step": lambda self, s, action: (s, s[1][0], False)}
    evodb.check_task(variant(start=start, **methods))


def test_check_task_finds_a_difference_that_only_late_steps_show():
    calls = iter(range(10**6))

    class Late(Slide, frozen=True):
        @property
        def count(self):
            return next(calls)

        def problem(self):
            return replace(super().problem(), horizon=50)

        def step(self, state, action):
            return (state[0] + 1,), self.count if state[0] > 40 else 0, False

    with pytest.raises(evodb.NonConforming, match=r"same compiled as in plain Python.*41"):
        evodb.check_task(Late)


def test_a_late_fault_fails_the_run_after_the_trials_before_it(db):
    class Fragile(Slide, frozen=True):
        def reward(self, x, action):
            assert_within(x)
            return x

    def assert_within(x):
        if x > 4.5:
            raise ValueError("off the table")

    with pytest.raises(RunFailed, match=r"ValueError: off the table \(at .*test_simulation.py"):
        evodb.run("cne", Fragile, seed=0, budget=2_000, keep_going=True)
    [run] = evodb.runs()
    assert run.evaluations > 0
    assert evodb.replay(run.run, trial=run.evaluations).identical


def test_a_state_that_blows_up_makes_only_that_trial_invalid():
    task = variant(step=lambda self, state, action: ((1e308 * max(action, 0) * 9,), 1.0, False))()
    networks = random_layers(2, 1)
    networks.weights[1] = networks.weights[0] * [1, -1]
    networks.weights[:, :, -1] *= 50
    results = evaluated(task, networks)
    assert sorted(map(str, results.fitness)) == ["10.0", "nan"]
    assert sorted(results.steps) == [2, 10]


def test_a_simulation_without_chance_is_solved_by_one_trial(db):
    run = evodb.run("auto", Slide, seed=0)
    assert (run.status, run.unseen, run.validated_fitness) == ("solved", {}, None)
    assert run.best_fitness >= -2
    assert run.steps == 10 * run.evaluations


def test_without_validation_a_noisy_one_needs_a_test(db):
    settings = {"task.validation_share": 0, "task.threshold": 4}
    run = evodb.run("auto", Forager, seed=0, settings=settings)
    solving = evodb.sql(f"select test, len(episodes) from trials where trial = {run.solved_at}")
    assert solving.fetchall() == [(True, 100)]


def test_a_grid_and_random_numbers_keep_the_contract():
    evodb.check_task(Forager)


def test_a_run_resumes_and_replays_under_all_conditions(db):
    start = partial(evodb.run, "auto", Forager, seed=0, settings={"task.normalise_inputs": True})
    whole, broken = start(budget=250), start(budget=90)
    assert evodb.resume(broken.run, budget=250).digest == whole.digest
    assert evodb.replay(whole.run).identical


@pytest.mark.parametrize("algo", ["pgpe", "bagging"])
def test_workers_share_a_run_and_change_no_bit(db, monkeypatch, algo):
    shared, side_by_side = [], threads.side_by_side
    monkeypatch.setattr(workers, "_WORTH_A_THREAD", 1e-12)
    monkeypatch.setattr(
        threads, "side_by_side", lambda *a: shared.append(len(a[0])) or side_by_side(*a)
    )
    one, three = (evodb.run(algo, Drifter, seed=1, budget=300, workers=count) for count in (1, 3))
    assert (one.digest, one.unseen) == (three.digest, three.unseen)
    assert max(shared) == 3


@pytest.mark.parametrize(
    ("task", "kind"), [(Drifter, Readout), (Forager, Tiles), ("pendulum", Drawing)]
)
def test_a_replay_shows_the_recorded_episodes(db, task, kind):
    run = evodb.run("auto", task, seed=0, budget=200)
    assert len(run.unseen["episodes"]) == 100
    query = "select trial, episodes, steps from trials"
    query += " qualify row_number() over (partition by test) = 1"
    for trial, returns, steps in evodb.sql(query).fetchall():
        episodes = [list(evodb.play(run.run, trial, n)) for n in range(len(returns))[-2:]]
        assert [scenes[-1].score for scenes in episodes] == returns[-2:]
        assert len(returns) > 2 or sum(len(scenes) - 1 for scenes in episodes) == steps
        assert {type(scene) for scene in episodes[0]} == {kind}


def test_an_exported_champion_takes_the_replayed_actions(db, tmp_path):
    run = evodb.run("neat", Drifter, seed=0, budget=300, settings={"task.normalise_inputs": True})
    evodb.export(run.run, output=tmp_path / "champion.py")
    champion = runpy.run_path(tmp_path / "champion.py")
    assert champion["INPUT_NAMES"] == list(Drifter().problem().input_names)
    for scene in evodb.play(run.run, run.champion_trial):
        action = champion["act"](scene.observation)
        assert (action, list(map(type, action))) == (scene.action, [float, int, bool])


def test_a_closure_reaches_the_processes_of_a_sweep(db):
    def make(goal):
        class Aim(Slide, frozen=True):
            @cached_property
            def table(self):
                return np.array([goal, 0.0])

            def reward(self, x, action):
                return -abs(x - self.table[int(x > 9)])

        return Aim

    task = make(0.25)
    evodb.sweep("random", task, seeds=[0, 1], budget=20, workers=2)
    swept = {run.seed: run.digest for run in evodb.runs()}
    assert swept == {n: evodb.run("random", task, seed=n, budget=20).digest for n in (0, 1)}


def test_a_problem_may_hold_lists_and_numpys_numbers(db):
    def problem(self):
        actions = [evodb.Continuous(0, 1)]
        return evodb.Problem(input_scale=np.ones(1), actions=actions, horizon=np.int32(10))

    assert evodb.run("bagging", variant(problem=problem), budget=5, keep_going=True).steps == 50


def test_states_of_every_form():
    class Mixed(Slide, frozen=True):
        def start(self, rng):
            return {
                "on": True,
                "pair": [0, rng.random()],
                "a": np.arange(3),
                "b": np.zeros(3, np.uint8),
            }

        def observe(self, state):
            return state["a"][:1]

        def step(self, state, action):
            state["pair"][0] += action
            state["a"][1] += 300
            after = {"b": state["a"], "a": state["b"], "on": not state["on"], "pair": state["pair"]}
            return after, state["a"].sum() + state["on"], False

    evodb.check_task(Mixed)
    expected = sum(300 * (n // 2 + 1) + 4 * (n % 2 == 0) for n in range(10))
    assert evaluated(Mixed(), random_layers(1, 1)).fitness[0] == expected


def test_a_start_that_turns_from_int_to_float_is_not_rounded():
    starts = iter([(0,)] * 8 + [(0.5,)])
    task = variant(
        start=lambda self, rng: next(starts), step=lambda self, state, _: (state, 0, 1)
    )()
    with pytest.raises(ValueError, match=r"write 0\.0 and not 0"):
        evaluated(task, random_layers(1, 1))


@pytest.mark.parametrize("normalise", [False, True])
def test_the_methods_can_read_their_own_problem(db, normalise):
    class Scaled(Slide, frozen=True):
        def problem(self):
            return evodb.Problem(input_scale=(7.0,), actions=(evodb.Button(),), horizon=1)

        def start(self, rng):
            return self.problem().input_scale

        def step(self, state, action):
            return state, state[0] + self.problem().input_scale[0], False

    settings = {"task.normalise_inputs": normalise}
    assert evodb.run("random", Scaled, budget=1, settings=settings).best_fitness == 14
