import math

import numpy as np
import pytest

from evodb.compiled.plans import plans_of
from evodb.compiled.rollouts import Rollouts
from evodb.core.networks import ARGMAX, LOGISTIC, POSITIVE, SELECT, SUM, TANH, ZERO
from evodb.envs import double_pole, dpnv
from evodb.envs.double_pole import STARTS, DoublePole
from evodb.envs.double_pole_classic import DoublePoleClassic
from evodb.envs.dpnv import TEST_STARTS, Dpnv
from evodb.envs.poles import classic
from evodb.envs.poles.cart import dynamics_of
from tests.envs import support
from tests.envs.support import (
    assert_same,
    circuits_of,
    differencing_circuit,
    evaluated,
    linear_layers,
    random_circuits,
    random_layers,
)

EULER_GAINS = support.regulator(lambda state, force: support.euler(state, force, friction=0))
CLASSIC_GAINS = support.regulator(support.runge_kutta)
CLASSIC_START = np.array([0, 0, 0.07, 0, 0, 0])
EVERYTHING, POSITIONS = slice(None), slice(None, None, 2)
SETTINGS = {
    "double-pole": (DoublePole(), STARTS, support.euler, EVERYTHING, 1.5, math.radians(15)),
    "classic": (
        DoublePoleClassic(),
        [CLASSIC_START],
        support.runge_kutta,
        EVERYTHING,
        2.4,
        0.628329,
    ),
    "dpnv": (Dpnv(), [CLASSIC_START], support.runge_kutta, POSITIONS, 2.4, 0.628329),
}
SHAPES = [
    {},
    {"tanh": False},
    {"bias": True},
    {"recurrent": True},
    {"bias": True, "recurrent": True, "tanh": False},
]


def trajectory(policy, state, step, seen, half_track, max_angle, limit=1_000):
    """The states after each action, the fall included."""
    states = []
    while (
        len(states) < limit and abs(state[0]) <= half_track and max(abs(state[2::2])) <= max_angle
    ):
        state = step(state, 20 * (policy(state[seen])[0] - 0.5))
        states.append(state)
    return np.array(states)


def balanced(networks, limit, starts):
    """The steps and the deviations on dpnv's cart, as (networks, starts)."""
    return map(
        np.concatenate, zip(*classic.balance(dpnv.CART, networks, limit, starts), strict=True)
    )


def near(gains, count, spread):
    return gains * np.random.default_rng(0).normal(1, spread, (count, 6))


def without_velocities(*strengths):
    return circuits_of(3, [differencing_circuit(CLASSIC_GAINS * k) for k in strengths])


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("name", SETTINGS)
def test_lanes_agree_with_a_scalar_cart_on_libm(name, shape):
    task, starts, *rules = SETTINGS[name]
    layers = random_layers(40 // len(starts), task.problem().inputs, **shape)
    expected = [
        [len(trajectory(support.layer_policy(layers, row), start, *rules)) - 1 for start in starts]
        for row in range(layers.size)
    ]
    results = evaluated(task, layers)
    assert results.episodes.tolist() == expected
    assert results.steps.tolist() == list(map(sum, expected))
    assert_same(results, evaluated(task, layers.circuits()))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_layers_and_circuits_give_the_same_bits(shape):
    """The deviation sums an episode's states, so it differs if one bit of one of them does."""
    layers = random_layers(50, 3, **shape)
    for starts in (classic.START, TEST_STARTS[::30]):
        (_, mine), (_, theirs) = (
            balanced(each, 100, starts) for each in (layers, layers.circuits())
        )
        assert mine.tolist() == theirs.tolist()
        assert len(np.unique(mine)) == mine.size


@pytest.mark.parametrize("starts", [classic.START, TEST_STARTS[100::30]], ids=["mixed", "shared"])
def test_play_gives_the_same_bits_as_the_lanes(starts):
    seen = []

    def observe(state):
        seen.append(state)
        return state[::2]

    operations = (SUM, LOGISTIC, TANH, POSITIVE, ZERO, ARGMAX, SELECT)
    circuits = random_circuits(30, 3, operations=operations)
    steps, deviations = balanced(circuits, 5, starts)
    assert steps.max() == 5
    for row, start in np.ndindex(steps.shape):
        seen.clear()
        list(
            dpnv.CART._replace(observe=observe).play(circuits.part(row, row + 1), starts[start], 6)
        )
        if len(seen) == 6:
            sizes = [abs(x) + abs(v) + abs(angle) + abs(rate) for x, v, angle, rate, *_ in seen[1:]]
            assert deviations[row, start] == np.cumsum(sizes)[-1]


@pytest.mark.parametrize("as_circuits", [False, True])
def test_episodes_carry_their_memory_from_one_call_to_the_next(as_circuits):
    layers = random_layers(40, 3, recurrent=True)
    networks = layers.circuits() if as_circuits else layers
    starts, [plan] = TEST_STARTS[300:303], plans_of(networks)
    whole, pieces = (Rollouts(dynamics_of(dpnv.CART), plan, 3, keep_ends=True) for _ in range(2))
    list(whole.run(starts, 1_000))
    list(pieces.run(starts, 3))
    going = np.flatnonzero(~pieces.done.any(axis=1)).tolist()
    for network in going:
        list(pieces.run(pieces.ends[network].copy(), 997, only=network))
    assert len(going) > 10
    assert (pieces.steps[going] + 3).tolist() == whole.steps[going].tolist()


class TestScreening:
    SCREEN, STEPS = 110, 400
    NETWORKS = linear_layers(near(EULER_GAINS, 120, 0.35))

    def test_without_it_every_episode_runs_in_full(self):
        full = evaluated(DoublePole(steps=self.STEPS, screen=0), self.NETWORKS)
        row = np.flatnonzero(np.ptp(full.episodes, axis=1) > 100)[0]
        policy = support.layer_policy(self.NETWORKS, row)
        for start, steps in zip(STARTS, full.episodes[row], strict=True):
            states = trajectory(policy, start, *SETTINGS["double-pole"][2:], self.STEPS + 1)
            assert len(states) - 1 == steps

    def test_it_follows_from_the_full_episodes(self):
        full = evaluated(DoublePole(steps=self.STEPS, screen=0), self.NETWORKS)
        first_fall = full.episodes.min(axis=1, keepdims=True)
        passed = first_fall >= self.SCREEN
        # Those still up have completed the step in which the first one fell.
        expected = np.minimum(full.episodes, np.where(passed, first_fall + 1, self.SCREEN))
        screened = evaluated(DoublePole(steps=self.STEPS, screen=self.SCREEN), self.NETWORKS)
        assert screened.episodes.tolist() == expected.tolist()
        assert screened.fitness.tolist() == expected.mean(axis=1).tolist()
        assert screened.solved.tolist() == full.solved.tolist()
        assert len(set(zip(passed.ravel(), full.solved, strict=True))) == 3

    def test_a_screen_beyond_the_steps_does_nothing(self):
        tasks = (DoublePole(steps=self.STEPS, screen=screen) for screen in (0, 10**6))
        assert_same(*(evaluated(task, self.NETWORKS) for task in tasks))


def test_a_regulator_solves_both_tasks_with_velocities():
    paper = evaluated(DoublePole(), linear_layers(EULER_GAINS))
    assert (paper.fitness[0], paper.steps[0], paper.solved[0]) == (120_000, 1_200_000, True)
    classical = evaluated(DoublePoleClassic(), linear_layers(CLASSIC_GAINS))
    assert (classical.fitness[0], classical.solved[0]) == (100_000, True)


@pytest.mark.parametrize(
    ("task", "networks"),
    [
        (DoublePole(steps=300, screen=110), TestScreening.NETWORKS),
        (DoublePole(steps=300, screen=110), TestScreening.NETWORKS.circuits()),
        (DoublePoleClassic(steps=1_500), linear_layers(near(CLASSIC_GAINS, 1_100, 0.3))),
        (Dpnv(), without_velocities(*np.linspace(0.5, 3, 40))),
        (Dpnv(steps=1_500, damping=False), without_velocities(*np.linspace(0.5, 3, 40))),
    ],
)
def test_a_result_does_not_depend_on_the_batch(task, networks):
    together = evaluated(task, networks)
    assert together.steps.max() > 10 * together.steps.min()
    for row in range(networks.size):
        assert_same(together.part(row, row + 1), evaluated(task, networks.part(row, row + 1)))


def test_a_batch_of_long_episodes_reports_as_it_goes():
    networks = linear_layers([CLASSIC_GAINS] * 1_000)
    assert len(next(DoublePoleClassic().evaluate(networks, 0)).fitness) < 100
    assert len(next(DoublePole().evaluate(linear_layers([EULER_GAINS] * 1_000), 0)).fitness) == 1


@pytest.mark.parametrize("name", SETTINGS)
def test_play_shows_the_episode_up_to_its_fall(name):
    task, starts, _, _, half_track, max_angle = SETTINGS[name]
    network = random_layers(1, task.problem().inputs, recurrent=True)
    for episode, steps in enumerate(evaluated(task, network).episodes[0]):
        scenes = list(task.play(network, 0, episode))
        assert (len(scenes), scenes[0].position) == (steps + 2, starts[episode][0])
        assert max(map(abs, scenes[-2].angles)) <= max_angle < max(map(abs, scenes[-1].angles))
        assert scenes[0].half_track == half_track


def test_the_ten_starts_are_small_and_distinct():
    assert double_pole.STARTS.shape == np.unique(STARTS, axis=0).shape == (10, 6)
    assert abs(STARTS).max() <= 0.1


class TestDpnv:
    @pytest.mark.parametrize("strength", [0.6, 0.63, 0.7, 1.0])
    def test_damping_fitness(self, strength):
        gains, last = CLASSIC_GAINS * strength, CLASSIC_START[::2]

        def policy(seen):
            nonlocal last
            total, last = gains[::2] @ seen + gains[1::2] @ (seen - last) / 0.02, seen
            return [1 / (1 + math.exp(-total))]

        states = trajectory(policy, CLASSIC_START, *SETTINGS["dpnv"][2:])
        steps = len(states) - (len(states) < 1_000)
        expected = 0.1 * steps / 1_000 + (steps > 100) * 0.9 * 0.75 / abs(states[-100:, :4]).sum()
        results = evaluated(Dpnv(), without_velocities(strength))
        assert results.steps[0] == steps
        assert results.fitness[0] == pytest.approx(expected, rel=1e-5)
        assert not results.solved[0]
        assert Dpnv().deserves_test(results) == (steps == 1_000)

    def test_the_625_starts(self):
        assert np.unique(TEST_STARTS, axis=0).shape == (625, 6)
        assert np.unique(TEST_STARTS[:, 0]) == pytest.approx([-1.944, -1.08, 0, 1.08, 1.944])
        limits = 0.9 * np.array([2.16, 1.35, math.radians(3.6), math.radians(8.6), 0, 0])
        assert TEST_STARTS.max(axis=0) == pytest.approx(limits, rel=1e-4)

    def test_a_good_controller_passes_the_whole_test(self):
        network = without_velocities(1.0)
        results = Dpnv().test(network, 0)
        assert results.solved[0]
        assert results.episodes.shape == (1, 626)
        assert results.episodes[0, 0] == 100_000
        assert results.steps[0] == results.episodes.sum()
        assert results.fitness[0] == evaluated(Dpnv(), network).fitness[0]
        fallen = int(results.episodes.argmin())
        assert len(list(Dpnv().play(network, 0, fallen))) == results.episodes.min() + 2

    def test_it_takes_200_of_the_starts(self, monkeypatch):
        task, network = Dpnv(steps=1_000), without_velocities(1.0)
        lasted = task.test(network, 0).episodes[0, 1:] == 1_000
        for count in (199, 200):
            starts = np.concatenate([TEST_STARTS[lasted][:count], TEST_STARTS[~lasted]])
            monkeypatch.setattr(dpnv, "TEST_STARTS", starts)
            assert task.test(network, 0).solved[0] == (count == 200)

    def test_a_late_fall_fails_before_the_625(self):
        # The cart is slowly pushed away from the centre.
        network = circuits_of(3, [differencing_circuit(CLASSIC_GAINS * [-0.02, 1, 1, 1, 1, 1])])
        assert Dpnv().deserves_test(evaluated(Dpnv(), network))
        results = Dpnv().test(network, 0)
        assert results.episodes.shape == (1, 1)
        assert 1_000 < results.steps[0] < 100_000
        assert not results.solved[0]

    def test_the_variants(self):
        network = without_velocities(1.0)
        long_only = Dpnv(steps=3_000, generalise=False).test(network, 0)
        assert (long_only.episodes.tolist(), long_only.solved[0]) == ([[3_000]], True)
        for generalise in (False, True):
            task = Dpnv(steps=3_000, damping=False, generalise=generalise)
            results = evaluated(task, network)
            assert (results.fitness[0], results.solved[0]) == (3_000, not generalise)
            assert task.deserves_test(results) == generalise
        assert task.test(network, 0).solved[0]
