import subprocess
import sys
from statistics import fmean

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import evodb
from evodb.core.seeds import episode_seed
from evodb.core.spaces import reset_seeds
from evodb.envs.gym.spaces import actions_of
from evodb.runner.recorded_trial import recorded_trial
from evodb.store.database import Database
from evodb.store.log import RunLog

QUICK = {"task.episodes": 2, "task.unseen_episodes": 2}


def setting(run, trial):
    with Database(None) as database:
        recorded = recorded_trial(RunLog(database, run.run), trial)
    return recorded.network, recorded.logged


def plain_return(env, network, seed, decode):
    """The loop that a user would write, on the environment with all its wrappers."""
    controller, total, over = evodb.Controller(network), 0.0, False
    observation, _ = env.reset(seed=seed)
    while not over:
        outputs = controller(spaces.flatten(env.observation_space, observation))
        observation, reward, terminated, truncated, _ = env.step(decode(outputs))
        total, over = total + float(reward), terminated or truncated
    return total


def choose(outputs):
    return int(outputs.argmax())


@pytest.mark.parametrize(
    ("name", "decode"),
    [
        ("CartPole-v1", choose),
        ("Acrobot-v1", choose),
        ("Taxi", choose),
        ("FrozenLake-v1", choose),
        ("Blackjack-v1", choose),
        ("Pendulum-v1", lambda outputs: (4 * (outputs - 0.5)).astype(np.float32)),
    ],
)
def test_recorded_returns_are_those_of_a_plain_loop(db, name, decode):
    run = evodb.run("sane", f"gym:{name}", seed=1, budget=8, settings=QUICK)
    env = gymnasium.make(run.task.removeprefix("gym:"))
    for trial in (1, run.champion_trial):
        network, logged = setting(run, trial)
        seeds = reset_seeds(episode_seed(1, 0), 2)
        expected = [plain_return(env, network, seed, decode) for seed in seeds]
        assert logged.table.lists("episodes").values.tolist() == expected
    assert run.unseen["episodes"] == [plain_return(env, network, seed, decode) for seed in (0, 1)]


@pytest.mark.parametrize("algo", ["sane", "eusane", "neat", "bagging"])
def test_cartpole_is_solved_on_unseen_episodes(db, algo):
    run = evodb.run(algo, "gym:CartPole-v1", seed=0)
    assert run.status == "solved"
    assert len(run.unseen["episodes"]) == 100
    assert fmean(run.unseen["episodes"]) >= 475


def test_a_recurrent_network_is_not_read_from_a_table(db):
    settings = {"task.needs_memory": True, "task.is_slippery": False, "algo.weight_range": 3}
    run = evodb.run(
        "sane",
        "gym:CliffWalking-v1",
        seed=1,
        budget=8,
        settings=QUICK | settings | {"task.max_episode_steps": 30},
    )
    env = gymnasium.make("CliffWalking-v1", max_episode_steps=30)
    for trial in range(1, 9):
        network, logged = setting(run, trial)
        assert logged.table["fitness"][0] == plain_return(env, network, 0, choose)


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("task", ["gym:Pendulum-v1", "examples/docking.py:Docking"])
def test_playing_a_test_shows_its_own_episodes(db, task, share):
    settings = {
        "task.episodes": 5,
        "task.threshold": -1e4,
        "task.test_episodes": 6,
        "task.unseen_episodes": 0,
        "task.max_episode_steps": 9,
        "task.validation_share": share,
        "algo.blueprints": 4,
    }
    run = evodb.run("sane", task, seed=1, budget=30, settings=settings)
    tests = evodb.sql("select trial, episodes[5] from trials where test").fetchall()
    assert len({score for _, score in tests}) == len(tests) >= (5 if share else 1)
    for trial, score in tests:
        scenes = list(evodb.play(run.run, trial, 4))
        assert (len(scenes), scenes[-1].score) == (10, score)


class Lucky(gymnasium.Env):
    """Pays 0 or 2 by a coin, so that five episodes often average 1.2 and a hundred seldom do."""

    observation_space = action_space = spaces.Discrete(2)
    reward_threshold = 1.05

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, 2 * self.np_random.integers(2), True, False, {}


def test_luck_solves_nothing(db):
    small = {"algo.blueprints": 2}
    run = evodb.run("sane", Lucky, seed=1, budget=100, settings=small)
    assert (run.status, run.best_fitness > 1.05) == ("exhausted", True)
    credulous = small | {"task.margin": 0, "task.validation_share": 0}
    assert evodb.run("sane", Lucky, seed=1, budget=100, settings=credulous).status == "solved"


def test_without_validation_a_solution_passes_one_fixed_test(db):
    settings = {"task.validation_share": 0, "task.threshold": 0.5, "task.test_episodes": 70}
    run = evodb.run("sane", Lucky, seed=1, budget=100, settings=settings | {"algo.blueprints": 2})
    tests = evodb.sql("select trial, len(episodes) from trials where test").fetchall()
    assert (tests, run.validated_fitness) == ([(run.solved_at, 70)], None)


def test_negative_rewards_improve_under_the_eugenic_algorithm(db):
    task = "examples/docking.py:Docking"
    first, last = (
        evodb.run(
            "eusane",
            task,
            seed=1,
            budget=n,
            settings={"task.episodes": 2, "task.unseen_episodes": 10},
        )
        for n in (20, 300)
    )
    assert fmean(first.unseen["episodes"]) < fmean(last.unseen["episodes"]) < 0


EVERY_KIND = spaces.Dict(
    box=spaces.Box(-2, 3, (2, 2)),
    one=spaces.Discrete(3, start=-1),
    rest=spaces.Tuple(
        [
            spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[0, 5], [-2, 1]]),
            spaces.MultiBinary([2, 2]),
        ]
    ),
)


def environment(observations, actions):
    class Strict(gymnasium.Env):
        observation_space, action_space, max_episode_steps = observations, actions, 4

        def reset(self, *, seed=None, options=None):
            observations.seed(seed)
            return observations.sample(), {}

        def step(self, action):
            assert actions.contains(action), action
            reward = spaces.flatten(actions, action) @ np.arange(1, 1 + spaces.flatdim(actions))
            return observations.sample(), reward, False, False, {}

    return Strict


@pytest.mark.parametrize("space", [EVERY_KIND, *EVERY_KIND.values(), *EVERY_KIND["rest"]], ids=str)
def test_every_supported_space_observes_acts_and_exports(db, tmp_path, space):
    task = environment(space, space)
    run = evodb.run("sane", task, seed=1, budget=6, settings=QUICK)
    sampled = 100 * 4 if space in (EVERY_KIND, EVERY_KIND["box"]) else 0  # to normalise the box
    assert (run.status, run.steps) == ("exhausted", sampled + 6 * 2 * 4)
    evodb.export(run.run, "python", output=tmp_path / "champion.py")
    champion, env, total = {}, task(), 0.0
    exec((tmp_path / "champion.py").read_text(), champion)
    observation, _ = env.reset(seed=0)
    champion["reset"]()
    for _ in range(4):
        observation, reward, *_ = env.step(champion["act"](observation))
        total += float(reward)
    assert total == run.unseen["episodes"][0]


@pytest.mark.parametrize(
    ("observations", "actions", "words"),
    [
        (spaces.Text(5), spaces.Discrete(2), "Text"),
        (spaces.Tuple([spaces.Sequence(spaces.Discrete(2))]), spaces.Discrete(2), "Sequence"),
        (spaces.Discrete(2), spaces.OneOf([spaces.Discrete(2)]), "OneOf"),
        (spaces.Discrete(10**12), spaces.Discrete(2), "1,000,000,000,000 values"),
        (spaces.Discrete(2), spaces.Box(0, 5, (1,), int), "MultiDiscrete"),
        (spaces.Discrete(2), spaces.Box(-np.inf, np.inf, (1,)), "task.action_limit"),
    ],
)
def test_an_unsupported_space_is_refused_before_any_write(db, observations, actions, words):
    with pytest.raises(evodb.BadInput, match=words):
        evodb.run("sane", environment(observations, actions))
    assert not db.exists()


@given(st.floats(-1e9, 1e9), st.floats(0, 1e9))
def test_saturated_outputs_stay_inside_the_bounds(low, width):
    [action] = actions_of(spaces.Box(low, low + width, (1,), np.float64), None)
    assert low <= action.centre - action.span / 2 <= action.centre + action.span / 2 <= low + width
    assert action.span == pytest.approx(width, abs=1e-5)


def test_keyword_arguments_reach_the_environment(cli):
    sets = ["task.is_slippery=False", 'task.kwargs.desc=["SG", "FF"]', "task.unseen_episodes=3"]
    run = cli(
        "run",
        "--algo",
        "sane",
        "--task",
        " GYM:frozenlake ",
        "--seed",
        1,
        "--json",
        *(f"--set={each}" for each in sets),
    ).json
    assert run["task"] == "gym:FrozenLake-v1"
    assert run["config"]["task"]["kwargs"] == {"desc": ["SG", "FF"], "is_slippery": False}
    assert (run["status"], run["unseen"]) == ("solved", {"episodes": [1, 1, 1]})


@pytest.mark.parametrize(
    ("task", "assignment", "words"),
    [
        ("gym:CartPol-v1", "task.episodes=1", "Did you mean CartPole-v1?"),
        ("gym:", "task.episodes=1", "no environment ''"),
        ("gym:FrozenLake-v1", "task.is_slipery=false", "Did you mean task.is_slippery?"),
        ("gym:FrozenLake-v1", "task.is_slippery=no", "true or false"),
        ("gym:FrozenLake-v1", "task.map_name=9x9", "KeyError"),
        ("gym:FrozenLake-v1", "task.kwargs.depth=1", "depth"),
        ("gym:Pendulum-v1", "task.g=nan", "finite"),
        ("gym:Pendulum-v1", "task.input_scale=[1, 2]", "needs 3 numbers"),
    ],
)
def test_mistakes_are_named_before_any_write(cli, db, task, assignment, words):
    result = cli("run", "--algo", "sane", "--task", task, "--set", assignment)
    assert result.code == 2
    assert words in " ".join(result.err.split())
    assert not db.exists()


def test_without_the_extras_the_catalog_lists_and_a_run_says_what_is_missing(db):
    script = """
import sys
sys.modules.update(gymnasium=None, cmaes=None, gym_super_mario_bros=None)
from evodb.cli.main import execute
runs = (["run", "--algo", "sane", "--task", task] for task in ("gym:CartPole-v1", "mario"))
print([execute(command) for command in (["algos"], ["tasks"], *runs)])
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.endswith("[0, 0, 2, 2]\n"), result.stderr
    assert "Unusable" not in result.stdout
    assert "extra `gym`" in result.stderr
    assert "gym-super-mario-bros" in result.stderr
    assert not db.exists()
