"""Users' environments are read right, or refused with the cause."""

import itertools
import random
import types

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs import toy_text

import evodb
from evodb.config.configure import build_task, configure
from evodb.config.overrides import from_settings
from evodb.envs.gym.instances import SELF_CONTAINED, Instances
from evodb.envs.gym.reading import observation_writer
from evodb.envs.gym.spaces import describe
from evodb.envs.user.probes import trial_networks
from evodb.errors import EvodbWarning, RunFailed
from tests.envs.support import assert_same, evaluated

QUICK = {"task.episodes": 2, "task.unseen_episodes": 2, "algo.blueprints": 4}


class Sign(gymnasium.Env):
    """One point a step for naming the sign of the first input."""

    max_episode_steps = 6

    def __init__(self):
        self.observation_space = spaces.Box(-1, 1, (2,))
        self.action_space = spaces.Discrete(2)

    def draw(self):
        self.x = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self.x

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.draw(), {}

    def step(self, action):
        reward = float(action == (self.x[0] > 0)) + float(self.x[1]) / 100
        return self.draw(), reward, False, False, {}


def run(task, budget=12, **settings):
    given = {f"task.{name}": value for name, value in settings.items()}
    return evodb.run("sane", task, seed=1, budget=budget, settings=QUICK | given)


def built(task, **settings):
    given = from_settings({f"task.{name}": value for name, value in settings.items()})
    return build_task(configure("sane", task, overrides=given))


def variant(*, space=None, observe=None, reset=None, step=None):
    """`Sign`, with these functions applied to its observations and to what its methods return."""

    class Variant(Sign):
        def __init__(self):
            super().__init__()
            self.observation_space = space or self.observation_space

        def draw(self):
            return observe(super().draw()) if observe else super().draw()

        def reset(self, seed=None, options=None):
            returned = super().reset(seed=seed)
            return reset(*returned) if reset else returned

        def step(self, action):
            returned = super().step(action)
            return step(*returned) if step else returned

    return Variant


class NoSeed(Sign):
    def reset(self):
        return self.draw()


PAIR = spaces.Tuple([spaces.Discrete(2)] * 2)
FOUR_VALUES = variant(step=lambda seen, reward, *_: (seen, reward, False, {}))
OLD_ENV = type("Env", (), {"__module__": "gym.core", "reset": None, "step": None})
MISTAKES = {
    r"reset\(\) must return \(observation, info\).*array": variant(reset=lambda seen, _: seen),
    r"it returned \(1, 0\)": variant(space=PAIR, reset=lambda *_: (1, 0)),
    r"reset\(\) must take a seed": NoSeed,
    r"reset\(\) returned .* 2 values, not 1": variant(observe=lambda x: x[:1]),
    r"step\(\) returned .* 2 values, not 1": variant(step=lambda _, *rest: (0.5, *rest)),
    "only values of int32": variant(space=spaces.Box(-1, 1, (2,), np.int32)),
    "only values of uint8": variant(
        space=spaces.Box(0, 9, (1,), np.uint8), observe=lambda _: [300]
    ),
    r"reset\(\) returned .*nan.* finite": variant(observe=lambda x: x * np.float32([1, np.nan])),
    r"step\(\) returned .*inf.* finite": variant(step=lambda _, *rest: ([0, np.inf], *rest)),
    "-1, but its space holds 0 to 2": variant(space=spaces.Discrete(3), observe=lambda _: -1),
    "0.5, but": variant(space=spaces.Discrete(3), observe=lambda _: 0.5),
    r"\[2, 0\], but": variant(space=spaces.MultiDiscrete([2, 2]), observe=lambda _: [2, 0]),
    "a tuple of 2": variant(space=PAIR, observe=lambda _: (0, 1, 1)),
    r"the keys \['a'\]": variant(space=spaces.Dict(a=PAIR), observe=lambda _: {"b": (0, 1)}),
    "real numbers": variant(observe=lambda _: ["1", "2"]),
    r"step\(\) must return \(observation.*old gym": FOUR_VALUES,
    r"step\(\) must return .*done, False, info": lambda: wrappers.FlattenObservation(FOUR_VALUES()),
    r"one number as the reward.*\[ 1, -1\]": variant(
        step=lambda seen, _, *rest: (seen, np.array([1, -1]), *rest)
    ),
    "the reward, and it returned None": variant(step=lambda seen, _, *rest: (seen, None, *rest)),
    "as `truncated`": variant(step=lambda seen, reward, *_: (seen, reward, False, {}, False)),
    "import gymnasium as gym": type("Old", (OLD_ENV,), {}),
    "gymnasium.spaces": variant(space=type("Box", (), {"__module__": "gym.spaces.box"})()),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_named_before_any_write(db, words):
    with pytest.raises(evodb.BadInput, match=words):
        run(MISTAKES[words])
    assert not db.exists()


@pytest.mark.parametrize(
    "task",
    [
        variant(step=lambda seen, reward, *rest: (seen, np.array([reward]), *rest)),
        variant(step=lambda seen, reward, *_: [seen, [reward], np.array([False]), 0, None]),
        variant(observe=lambda x: x.tolist()),
        variant(observe=lambda x: x.astype(np.float64).reshape(2, 1)),
    ],
)
def test_other_forms_of_the_same_values_give_the_same_results(task):
    plain = built(Sign)
    networks = trial_networks(plain.problem(), 3)
    assert built(task).verify() is None
    assert_same(evaluated(built(task), networks), evaluated(plain, networks))


def late(change):
    """An environment whose 70th step, which no check at the start reaches, goes wrong."""

    class Late(Sign):
        max_episode_steps, steps = 72, 0

        def reset(self, seed=None, options=None):
            self.steps = 0
            return super().reset(seed=seed)

        def step(self, action):
            self.steps += 1
            returned = super().step(action)
            return change(*returned) if self.steps == 70 else returned

    return Late


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda seen, *rest: (seen[:1], *rest), r"step\(\) returned .* 2 values, not 1"),
        (lambda seen, *rest: (seen * np.nan, *rest), r"step\(\) returned .*nan"),
        (lambda seen, reward, *_: (seen, reward, True, {}), r"step\(\) must return"),
    ],
)
def test_a_late_mistake_fails_the_run_with_its_cause(db, change, words):
    with pytest.raises(RunFailed, match=words):
        run(late(change))
    assert evodb.show(1).evaluations == 0


def test_a_simulation_that_blows_up_gives_invalid_trials(db):
    done = run(late(lambda seen, _, *rest: (seen * np.nan, np.nan, *rest)), budget=3)
    assert (done.status, done.best_fitness) == ("exhausted", None)


@pytest.mark.parametrize("seed", range(3))
def test_observations_are_read_as_gymnasium_flattens_them(seed):
    space = spaces.Dict(
        grid=spaces.Box(0, 255, (2, 3), np.uint8),
        half=spaces.Box(-1, 1, (), np.float16),
        one=spaces.Discrete(3, start=-1),
        rest=spaces.Tuple([spaces.MultiDiscrete([2, 4], start=[5, -2]), spaces.MultiBinary(3)]),
        seed=seed,
    )
    inputs, observation = np.full(spaces.flatdim(space), 7.0), space.sample()
    observation_writer(describe(space, "observation"), inputs)(observation)
    assert inputs.tolist() == spaces.flatten(space, observation).tolist()


class Slips(Sign):
    def step(self, action):
        return super().step(self.action_space.sample())


class SamplesASharedSpace(Sign):
    shared = spaces.Box(-1, 1, (2,), seed=4)

    def __init__(self):
        super().__init__()
        self.observation_space = self.shared

    def draw(self):
        self.x = self.observation_space.sample()
        return self.x


class IgnoresSeed(Sign):
    def reset(self, seed=None, options=None):
        return self.draw(), {}


class OwnGenerator(Sign):
    def __init__(self):
        super().__init__()
        self.parts = types.SimpleNamespace(rng=np.random.default_rng())

    def draw(self):
        self.x = self.parts.rng.uniform(-1, 1, 2)
        return self.x


class Wears(Sign):
    """Like Box2D's world, it keeps something from one episode to the next."""

    wear = 0

    def step(self, action):
        self.wear += 1
        seen, reward, *rest = super().step(action)
        return seen, reward - self.wear / 1000, *rest


def normalised():
    return wrappers.NormalizeObservation(Sign())


@pytest.mark.parametrize(
    "task", [Slips, SamplesASharedSpace, IgnoresSeed, OwnGenerator, Wears, normalised]
)
def test_trials_repeat_and_still_vary_with_the_seed(task):
    first = built(task, episodes=5)
    networks = trial_networks(first.problem(), 3)
    assert first.verify() is None
    whole = evaluated(first, networks, 1)
    assert not np.array_equal(whole.episodes, evaluated(first, networks, 50).episodes)
    assert_same(evaluated(built(task, episodes=5), networks.part(2, 3), 1), whole.part(2, 3))
    assert list(first.play(networks.part(2, 3), 1, 3))[-1].score == whole.episodes[2, 3]


class FixedSeed(OwnGenerator):
    def __init__(self):
        super().__init__()
        self.parts.rng = np.random.default_rng(0)


class TakesTurns(Sign):
    turn = 0

    def reset(self, seed=None, options=None):
        self.turn += 1
        return super().reset(seed=self.turn // 3)


class OneEpisode(Sign):
    def reset(self, seed=None, options=None):
        return super().reset(seed=42)


class TwoStarts(Sign):
    def reset(self, seed=None, options=None):
        return super().reset(seed=int(np.random.default_rng().random() < 0.2))


@pytest.mark.parametrize("task", [FixedSeed, TakesTurns])
def test_episodes_that_every_trial_would_repeat_are_refused(db, task):
    with pytest.raises(evodb.BadInput, match="not with the seed"):
        run(task, episodes=None)
    assert not db.exists()
    assert built(task, episodes=5).verify() is None


@pytest.mark.parametrize("task", [OneEpisode, TwoStarts, OwnGenerator, Wears])
def test_other_environments_pass_that_check(task):
    assert built(task).verify() is None


def test_gymnasiums_own_environments_get_a_new_instance_too(db, monkeypatch):
    monkeypatch.setattr(toy_text, "Wears", Wears, raising=False)
    spec = gymnasium.envs.registration.EnvSpec("Wears-v0", "gymnasium.envs.toy_text:Wears")
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    whole = run("gym:Wears-v0")
    assert evodb.resume(run("gym:Wears-v0", budget=5).run, budget=12).digest == whole.digest
    assert whole.unrepeatable is None


def test_a_random_lake_is_one_lake(db):
    settings = {"map_name": "none", "max_episode_steps": 20}
    whole = run("gym:FrozenLake-v1", **settings)
    part = run("gym:FrozenLake-v1", budget=5, reuse=False, **settings)
    assert evodb.resume(part.run, budget=12).digest == whole.digest
    assert evodb.replay(whole.run).identical


@pytest.mark.parametrize("entry", sorted(SELF_CONTAINED))
def test_an_environment_that_is_reused_by_default_needs_nothing_but_its_reset(
    entry, tmp_path, monkeypatch
):
    if ".mujoco." in entry:
        pytest.importorskip("mujoco")
        monkeypatch.chdir(tmp_path)  # it writes its warnings to a file
    name = next(spec.id for spec in gymnasium.registry.values() if spec.entry_point == entry)
    settings = {"episodes": 2, "max_episode_steps": 20, "vectorise": False}
    kept = built(f"gym:{name}", **settings)
    seeded_and_new = built(lambda: gymnasium.make(name), **settings)
    networks = trial_networks(kept.problem(), 3)
    assert_same(evaluated(kept, networks), evaluated(seeded_and_new, networks))


def test_the_kept_instance_is_reset_as_gymnasium_would_seed_it():
    instances = Instances(gymnasium.spec("CartPole-v1"), {}, None, None)
    plain = gymnasium.make("CartPole-v1")
    with instances.for_trial(0) as kept:
        for seed in (3, 4, 3, 3, 2**31 - 1):
            assert np.array_equal(instances.reset(kept, seed)[0], plain.reset(seed=seed)[0])
            assert kept.np_random.random() == plain.np_random.random()


class Unreachable(Sign):
    def draw(self):
        self.x = np.float32([random.SystemRandom().random(), 0])
        return self.x


class Counts(Sign):
    made = itertools.count()

    def step(self, action):
        return self.draw(), next(self.made), False, False, {}


@pytest.mark.parametrize(
    ("task", "settings", "words"),
    [
        (normalised, {"reuse": True}, "observations at the start of episode 1.*task.reuse=false"),
        (Wears, {"reuse": True}, "rewards at step 1"),
        (Unreachable, {}, "can't seed"),
        (Counts, {}, "share state"),
    ],
)
def test_a_run_whose_trials_cannot_repeat_is_marked(db, task, settings, words):
    with pytest.warns(EvodbWarning, match=words) as caught:
        marked = run(task, budget=2, **settings)
    assert marked.unrepeatable in str(caught[0].message)


def test_an_export_earns_its_recorded_returns_behind_a_normaliser(db, tmp_path):
    evodb.export(run(normalised).run, "python", output=tmp_path / "champion.py")
    champion, env, returns = {}, normalised(), []
    exec((tmp_path / "champion.py").read_text(), champion)
    for seed in champion["EPISODE_SEEDS"]:
        observation, total = env.reset(seed=seed)[0], 0.0
        for _ in range(Sign.max_episode_steps):
            observation, reward, *_ = env.step(champion["act"](observation))
            total += reward
        returns.append(total)
    assert returns == champion["EPISODE_RETURNS"]


def test_the_check_takes_few_steps_of_an_endless_environment():
    steps = []
    task = built(variant(step=lambda *all: steps.append(1) or all), max_episode_steps=10**9)
    steps.clear()
    assert task.verify() is None
    assert 0 < len(steps) <= 400


def test_an_argument_with_the_name_of_a_setting_reaches_the_constructor(db, monkeypatch):
    class Timed(Sign):
        def __init__(self, max_episode_steps=10):
            super().__init__()
            self.max_episode_steps = max_episode_steps

    spec = gymnasium.envs.registration.EnvSpec("Timed-v0", Timed)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    run("gym:Timed-v0", budget=1, **{"kwargs.max_episode_steps": 3})
    assert evodb.sql("select steps from trials").fetchall() == [(2 * 3,)]


class Declares(Sign):
    reward_threshold = 4.5


@pytest.mark.parametrize(
    ("maker", "settings", "limit", "threshold"),
    [
        (Declares, {}, 6, 4.5),
        (lambda: wrappers.FlattenObservation(wrappers.ClipReward(Declares(), 0, 9)), {}, 6, 4.5),
        (lambda: wrappers.TimeLimit(Declares(), 20_000), {}, 20_000, 4.5),
        (lambda: wrappers.FlattenObservation(gymnasium.make("CartPole-v1")), {}, 500, 475),
        (lambda: wrappers.TimeLimit(Declares(), 9), {"max_episode_steps": 3, "threshold": 0}, 3, 0),
    ],
)
def test_the_limit_and_the_threshold_are_found_through_wrappers(maker, settings, limit, threshold):
    task = built(maker, **settings)
    assert (task.problem().horizon, task.solution_rule().threshold) == (limit, threshold)
