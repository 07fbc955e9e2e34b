import math

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from evodb.compiled.lanes import LANES, choose, lane_rows, load, store
from evodb.compiled.maths import logistic, sin_cos, tanh


@pytest.mark.parametrize(("ours", "libm"), [(logistic, expit), (tanh, math.tanh)])
def test_activations_are_close_to_libm(ours, libm):
    for x in np.linspace(-50, 50, 20_001).tolist():
        assert abs(ours(x) - libm(x)) < 1e-12


def test_sin_and_cos_are_close_to_libm_while_a_pole_stands():
    for x in np.linspace(-0.7, 0.7, 5_001).tolist():
        assert sin_cos(x) == pytest.approx((math.sin(x), math.cos(x)), abs=1e-14, rel=0)


@given(st.floats(allow_nan=False))
def test_activations_keep_to_their_range_and_symmetry(x):
    assert 0 <= logistic(x) <= 1
    assert -1 <= tanh(x) == -tanh(-x) <= 1


def test_an_undecided_output_is_exactly_one_half():
    assert (logistic(0.0), tanh(0.0), logistic(math.inf), tanh(math.inf)) == (0.5, 0, 1, 1)


def functions_of(a, b):
    sin, cos = sin_cos(a)
    return logistic(a), tanh(b), sin, cos, abs(a), choose(a >= b, a, 2.0), choose(a == b, 1.0, b)


compiled_functions_of = numba.njit(functions_of)


@numba.njit
def in_lanes(rows, a, b):
    for lane in range(LANES):
        rows[0, lane], rows[1, lane] = a[lane], b[lane]
    for row, value in enumerate(compiled_functions_of(load(rows, 0), load(rows, 1))):
        store(rows, row, value)


numbers = st.lists(st.floats(-100, 100) | st.just(0.0), min_size=LANES, max_size=LANES)


@given(numbers, numbers)
def test_lanes_give_the_same_bits_as_python(a, b):
    rows = lane_rows(7)
    in_lanes(rows, np.array(a), np.array(b))
    assert list(map(tuple, rows.T.tolist())) == list(map(functions_of, a, b))
    assert rows.ctypes.data % 64 == 0
