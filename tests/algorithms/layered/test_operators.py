"""The parts that the methods share, on hand-worked cases."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evodb import Controller, Dense, Genomes
from evodb.algorithms.parts.neuron_coding import decode_bits, encode_bits
from evodb.algorithms.parts.neurons import Neurons, deal_teams, follow_offspring, replace_dead
from evodb.algorithms.parts.resizing import with_unit_added, without_unit
from evodb.algorithms.parts.variation import add_noise, add_noise_to_one, one_point, rank_pairs
from evodb.core.credit import mean_credit


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("best", "first"), [(0, 4), (1, 8), (2, 5)])
def test_credit_is_the_mean_of_a_members_best_valid_trials(best, first):
    teams = np.array([[0, 1], [0, 2], [0, 2], [0, 3]])
    credit = mean_credit(teams, np.array([8, 2, 2, -np.inf]), 5, best)
    assert credit.tolist() == [first, 8, 2, -np.inf, -np.inf]


def test_a_cross_has_a_head_and_a_tail_from_each_cut(rng):
    children = one_point(rng, np.zeros((50, 3), int), np.ones((50, 3), int))
    assert set(map(tuple, children.tolist())) == {(0, 1, 1), (0, 0, 1)}


@pytest.mark.parametrize(("normal", "distribution"), [(False, stats.cauchy), (True, stats.norm)])
def test_mutation_has_its_distribution_at_its_rate(rng, normal, distribution):
    noise = add_noise(rng, np.zeros((2000, 5)), 0.3, 0.5, normal=normal)
    assert np.mean(noise != 0) == pytest.approx(0.3, abs=0.02)
    assert stats.kstest(noise[noise != 0], distribution(0, 0.5).cdf).pvalue > 0.01
    on_one = add_noise_to_one(rng, np.zeros((2000, 5)), 0.4, 0.5, normal=normal)
    changed = np.count_nonzero(on_one, axis=1)
    assert (changed.max(), changed.mean()) == (1, pytest.approx(0.4, abs=0.03))


@given(breeders=st.integers(1, 9), children=st.integers(1, 20), groups=st.integers(1, 4))
def test_breeders_mate_upwards_within_their_group(breeders, children, groups):
    a, b = rank_pairs(np.random.default_rng(0), breeders, children, groups)
    assert (a % groups).tolist() == (b % groups).tolist() == list(range(groups)) * children
    own, mate = ((parents // groups).reshape(-1, groups)[::2] for parents in (a, b))
    assert np.all((mate < own) | (own == 0)) and max(own.max(), mate.max()) < breeders


def test_a_pointer_moves_only_to_its_neurons_children(rng):
    neurons = Neurons(np.arange(1, 6), np.array([[0, 1], [0, 0]]))
    moved = follow_offspring(rng, neurons, np.tile(np.arange(5), (2000, 1)), 0.5)
    assert [set(column) for column in moved.T.tolist()] == [{0, 3, 4}, {1, 3}, {2}, {3}, {4}]
    assert np.mean(moved[:, 1] == 3) == pytest.approx(0.5, abs=0.04)


def test_the_dead_are_replaced_by_children_of_their_own_subpopulation(rng):
    neurons = Neurons(np.array([7, 3, 20, 21, 22, 23]), np.array([[0, 0], [1, 1]] * 2), groups=2)
    (a, b), (c, d), (e, f) = replace_dead(rng, neurons, np.array([[7, 9], [8, 3], [8, 9]]))
    assert (a, d, c, b) == (0, 1, e, f)
    assert e in (2, 4) and f in (3, 5)


def test_random_teams_use_each_neuron_equally_and_never_twice(rng):
    teams = deal_teams(rng, Neurons.childless(np.arange(12), 1), 9, 4)
    assert np.bincount(teams.ravel()).tolist() == [3] * 12
    assert {len(set(team)) for team in teams.tolist()} == {4}
    assert np.all(deal_teams(rng, Neurons.childless(np.arange(12), 3), 9, 3) % 3 == [0, 1, 2])


def test_a_bit_string_neuron_by_hand():
    # To input 1 (4 % 3) twice, with +4 and -1, and to the output with +2.
    bits = np.unpackbits(np.array([[4, 0xC0, 0, 1, 0x70, 0, 200, 0xA0, 0]], np.uint8), axis=1) > 0
    neuron = decode_bits(bits, 8.0)
    dense = Dense(input_scale=(1.0, 1.0, 1.0), outputs=1, labelled=True)
    assert dense.express(neuron, np.array([[0]])).weights.tolist() == [[[0, 3, 0, 2]]]
    assert np.array_equal(encode_bits(neuron, 8.0), bits)


def test_neurons_whole_networks_and_single_weights_give_the_same_layer(rng):
    weights, dense = rng.random(6), Dense(input_scale=(2.0, 4.0), outputs=1, hidden=2)
    for members in (1, 2, 6):
        genomes = Genomes.of_matrix(weights.reshape(members, -1))
        layer = dense.express(genomes, np.arange(members)[np.newaxis]).weights[0]
        assert np.array_equal(layer, weights.reshape(2, 3) / [2, 4, 1])


@pytest.mark.parametrize("recurrent", [False, True])
def test_resizing_keeps_what_the_other_units_do(rng, recurrent):
    dense = Dense(input_scale=(1.0, 1.0), outputs=2, recurrent=recurrent, activation="tanh")

    def behaviour(layer):
        act = Controller(dense.express(Genomes.of_matrix(layer), np.arange(len(layer))[np.newaxis]))
        return [act([step, -1.0]).tolist() for step in range(4)]

    layer = rng.normal(size=(3, dense.columns(3)))
    assert behaviour(with_unit_added(layer, 2, recurrent)) == behaviour(layer)
    layer[1, :-2] = 0.0
    assert behaviour(without_unit(layer, 1, 2, recurrent)) == behaviour(layer)
