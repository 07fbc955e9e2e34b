"""Perceptrons against a forward pass in plain numpy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from evodb import Button, Choice, Continuous, Controller, Genomes, Mlp

FUNCTIONS = {"tanh": np.tanh, "logistic": expit, "relu": lambda x: np.maximum(x, 0), "abs": np.abs}

perceptrons = st.builds(
    Mlp,
    input_scale=st.lists(st.floats(0.1, 10), min_size=1, max_size=4).map(tuple),
    actions=st.lists(
        st.sampled_from([Continuous(0, 2), Choice(3), Button()]), min_size=1, max_size=3
    ).map(tuple),
    hidden=st.lists(st.integers(1, 5), max_size=3).map(tuple),
    activation=st.sampled_from(list(FUNCTIONS)),
    bias=st.sampled_from([0.0, 0.5, 1.0]),
    recurrent=st.booleans(),
    direct=st.booleans(),
    fan_in_scaled=st.booleans(),
)


def forward(mlp, hidden, weights, observation, state):
    """The outputs. `state` has each hidden layer's values, and is updated."""
    unread = list(weights)

    def matrix(rows, columns):
        taken = np.reshape([unread.pop(0) for _ in range(rows * columns)], (rows, columns))
        return taken / np.sqrt(columns) if mlp.fan_in_scaled else taken

    bias = [mlp.bias] if mlp.bias else []
    x = np.append(observation / mlp.input_scale, bias)
    sums = matrix(mlp.outputs, len(x)) @ x if mlp.direct and hidden else 0.0
    function = FUNCTIONS[mlp.activation]
    for width, units in zip(hidden, state, strict=True):
        if mlp.recurrent:
            for unit, row in enumerate(matrix(width, len(x) + width)):
                units[unit] = function(row @ np.append(x, units))
        else:
            units[:] = function(matrix(width, len(x)) @ x)
        x = np.append(units, bias)
    sums = sums + matrix(mlp.outputs, len(x)) @ x
    assert not unread
    clipped = [isinstance(each, Continuous) for each in mlp.actions for _ in range(each.outputs)]
    return np.where(clipped, (np.clip(sums, -1, 1) + 1) / 2, expit(sums))


@given(perceptrons, st.booleans(), st.integers(0, 2**32))
def test_a_perceptron_computes_what_numpy_does(mlp, short, seed):
    rng = np.random.default_rng(seed)
    hidden, size = ((), mlp.linear_size) if short and mlp.direct else (mlp.hidden, mlp.size)
    weights = rng.normal(0, 0.7, (3, size))
    networks = mlp.express(Genomes.of_matrix(weights), np.array([[2], [0]]))
    for place, row in enumerate([2, 0]):
        controller = Controller(networks.part(place, place + 1))
        state = [np.zeros(width) for width in hidden]
        for observation in rng.normal(size=(3, len(mlp.input_scale))):
            expected = forward(mlp, hidden, weights[row], observation, state)
            assert controller(observation) == pytest.approx(expected, abs=1e-8)


def test_a_genome_of_another_length_is_refused():
    mlp = Mlp(input_scale=(1.0, 1.0), actions=(Button(),), hidden=(3,))
    with pytest.raises(ValueError, match="expected 13 weights a network, got 3"):
        mlp.express(Genomes.of_matrix(np.zeros((1, 3))), np.array([[0]]))
