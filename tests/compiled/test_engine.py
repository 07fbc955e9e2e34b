"""The engine against plain Python, with every kind of network."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import evodb
from evodb.compiled import plans, rollouts, threads
from evodb.compiled.actions import decided
from evodb.compiled.draws import Draws
from evodb.core.conditions import Conditions
from evodb.core.moments import moments_of
from evodb.core.networks import ARGMAX, OPERATIONS, RELU, SELECT, SUM, TANH
from evodb.core.normalisation import standardised
from evodb.envs.simulation.simulator import Simulator
from tests.envs.simulation.toys import Drifter
from tests.envs.support import circuits_of, random_circuits, random_layers

TASK = Drifter()
PROBLEM = replace(TASK.problem(), normalised=(0, 2, 3))
SIMULATOR = Simulator(PROBLEM, TASK.start, TASK.observe, TASK.step)


def perceptrons(count, **shape):
    encoding = evodb.Mlp(input_scale=PROBLEM.input_scale, actions=PROBLEM.actions, **shape)
    weights = np.random.default_rng(0).normal(size=(count, encoding.size))
    return encoding.express(evodb.Genomes.of_matrix(weights), np.arange(count)[:, None])


def voters(count):
    """Circuits of several sizes that end in the same ARGMAX and SELECT nodes."""
    rng = np.random.default_rng(0)

    def node(operation, slots, links):
        sources = rng.choice(slots, links, replace=False)
        return operation, dict(zip(sources, rng.uniform(-1, 1, links), strict=True))

    def network(size):
        hidden = [node(TANH, 5 + size, rng.integers(5)) for _ in range(size)]
        joint = [node(each, 5 + size, 3) for each in (ARGMAX, ARGMAX, SELECT)]
        return [*hidden, *joint, *(node(TANH, 8 + size, 4) for _ in range(5))]

    return circuits_of(4, [network(rng.integers(4)) for _ in range(count)], 5)


def behind_sums(count):
    circuits = random_circuits(count, 4, 5, operations=(TANH,))
    return standardised(
        circuits, np.array([0, 2]), np.random.default_rng(0).normal(size=(count, 4))
    )


KINDS = {
    "linear": perceptrons,
    "layers": partial(perceptrons, hidden=(5, 3), activation="relu"),
    "direct": partial(perceptrons, hidden=(8,), activation="abs", direct=True),
    "wide": partial(perceptrons, hidden=(64, 37)),
    "recurrent layers": partial(perceptrons, hidden=(3, 2), recurrent=True),
    "one layer": partial(random_layers, inputs=4, outputs=5, bias=True),
    "one wide, recurrent layer": partial(
        random_layers, inputs=4, outputs=5, hidden=33, recurrent=True
    ),
    "graphs": partial(random_circuits, inputs=4, outputs=5, operations=(RELU,)),
    "standardised graphs": behind_sums,
    "voters": voters,
    "any operations": partial(
        random_circuits, inputs=4, outputs=5, operations=range(len(OPERATIONS))
    ),
}


def plain_episode(network, start, horizon):
    """The observations and the rewards."""
    controller, state = evodb.Controller(network), tuple(start[:2].tolist())
    rng, seen, rewards, done = Draws(start[2:].view(np.int64).copy()), [], [], False
    while not done and len(rewards) < horizon:
        seen.append(TASK.observe(state))
        state, reward, done = TASK.step(state, decided(PROBLEM.actions, controller(seen[-1])), rng)
        rewards.append(reward)
    return seen, rewards


def trials(networks, seeds, episodes, horizon=0, observed=0):
    batches = SIMULATOR.run(networks, seeds, episodes, np.inf, horizon, observed)
    return [each.part(row, row + 1) for each in batches for row in range(len(each.fitness))]


def as_lists(results):
    return [[np.asarray(value).tolist() for value in each] for each in results]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_network_gives_the_bits_of_plain_python(kind):
    networks = KINDS[kind](19)
    assert (len(list(plans.plans_of(networks))) > 1) == (kind == "any operations")
    for row, trial in enumerate(trials(networks, range(19), 2)):
        played = [
            plain_episode(networks.part(row, row + 1), s, 30) for s in SIMULATOR.starts([row], 2)
        ]
        assert trial.episodes[0].tolist() == [np.cumsum(rewards)[-1] for _, rewards in played]
        assert trial.steps[0] == sum(len(rewards) for _, rewards in played)


def test_a_network_of_another_size_is_refused():
    with pytest.raises(ValueError, match=r"of \(4, 5\), and got \(3, 5\)"):
        trials(random_layers(1, 3, 5), [0], 1)


def test_wide_layers_share_their_weights():
    [plan] = plans.plans_of(KINDS["wide"](2))
    assert plan.stages[:, plans.FORM].tolist().count(plans.WIDE) == 3


@pytest.mark.parametrize("horizon", [1, 2, 9, 30])
def test_short_horizons_halfway_returns_and_moments(horizon):
    networks = KINDS["layers"](8)
    for row, trial in enumerate(trials(networks, [4] * 8, 5, horizon, observed=3)):
        network, starts = networks.part(row, row + 1), SIMULATOR.starts([4], 5)
        seen, rewards = zip(*(plain_episode(network, s, horizon) for s in starts), strict=True)
        assert trial.episodes[0].tolist() == [np.cumsum(each)[-1] for each in rewards]
        halves = [sum(each[: (horizon + 1) // 2]) for each in rewards]
        assert trial.halfway[0] == pytest.approx(np.mean(halves))
        if row >= 3:
            assert trial.moments is None
            continue
        expected = moments_of(np.concatenate(seen)[:, PROBLEM.normalised])
        assert trial.moments[0] == pytest.approx(expected, abs=1e-12)
        assert trial.moments[0, [3, 6]].tolist() == [1, 0], "a constant input must stay exact"


@settings(max_examples=25)
@example("wide", [0], 3, 9, 2, 0)
@example("graphs", [0], 40, 9, 1, 1_000)
@given(
    st.sampled_from(sorted(KINDS)),
    st.lists(st.integers(0, 3), min_size=1, max_size=20),
    st.integers(1, 50),
    st.integers(0, 30),
    st.integers(0, 2),
    st.sampled_from([0, 1_000, 2_000_000]),
)
def test_a_trial_is_the_same_alone_and_in_any_batch(kind, draws, episodes, horizon, helpers, work):
    """`work` decides after how many steps the engine first pauses."""
    networks, seeds = KINDS[kind](len(draws)), Conditions(tuple(draws)).seeds(len(draws), 7)
    alone = [
        trials(networks.part(row, row + 1), [seed], episodes, horizon, int(row < 2))[0]
        for row, seed in enumerate(seeds)
    ]
    with (
        ThreadPoolExecutor(2) as pool,
        threads.helped_by(pool, helpers),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(rollouts, "_LINKS_IN_FIRST_CALL", work)
        assert as_lists(trials(networks, seeds, episodes, horizon, 2)) == as_lists(alone)


def test_a_network_that_overflows_changes_no_other():
    """Its node is infinite, and the other network's padding is at the same place."""
    outputs = [(TANH, {0: 1.0})] * 5
    wild = [(SUM, {4: 1e308, 5: 1e308}), (TANH, {0: 1.0, 5: 1.0}), *outputs[1:]]
    calm = [(SUM, {4: 1e308, 5: 1e308}), *outputs]
    both = circuits_of(4, [wild, calm], 5)
    assert as_lists(trials(both, [0, 0], 3)[1:]) == as_lists(trials(both.part(1, 2), [0], 3))
