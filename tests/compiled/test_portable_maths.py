"""`evodb.maths` against the C library, and compiled against plain."""

import math
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodb import maths
from evodb.compiled.draws import Draws, scrambled
from tests.compiled.vectoriser.lanes_support import InLanes

RNG = np.random.default_rng(0)
SPECIAL = [0.0, -0.0, 1.0, -1.0, 5e-324, -1e-310, sys.float_info.max, math.inf, -math.inf, math.nan]
SPECIAL += [709.7, 709.8, -745.1, -745.2, 1e6, 1e22, math.pi, math.pi / 2]
NUMBERS = [
    *RNG.uniform(-10, 10, 1_500).tolist(),
    *(RNG.choice([-1, 1], 500) * 10 ** RNG.uniform(-8, 7, 500)).tolist(),
    *(RNG.choice([-1, 1], 500) * 10 ** RNG.uniform(-308, 308, 500)).tolist(),
    *SPECIAL,
]
PAIRS = [*zip(NUMBERS, RNG.permutation(NUMBERS).tolist(), strict=True)]
PAIRS += [(y, x) for y in SPECIAL for x in SPECIAL]
UNARY = ["sin", "cos", "exp", "log", "sqrt", "tanh"]


def assert_close(ours, theirs, slack=0.0):
    if math.isfinite(theirs):
        assert abs(ours - theirs) <= 4 * math.ulp(theirs) + slack
    else:
        assert str(ours) == str(theirs)


@pytest.mark.parametrize("name", UNARY)
def test_each_is_within_a_few_bits_for_any_argument(name):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(NUMBERS).tolist()
    for x, theirs in zip(NUMBERS, expected, strict=True):
        assert_close(
            getattr(maths, name)(x), theirs, 2e-15 * (name in ("sin", "cos") and abs(x) > 1e6)
        )


def test_atan2_is_too():
    for y, x in PAIRS:
        assert_close(maths.atan2(y, x), math.atan2(y, x))


def test_round_arguments_give_exact_results():
    exact = maths.sin(0), maths.cos(0), maths.exp(0), maths.log(1), maths.tanh(99), maths.sqrt(9)
    assert exact == (0, 1, 1, 0, 1, 3)
    assert (maths.cos(maths.pi), maths.sin(maths.pi / 2), maths.atan2(0, -1)) == (-1, 1, math.pi)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_ranges_and_symmetries_hold(x):
    assert -1 <= maths.sin(x) == -maths.sin(-x) <= 1
    assert -1 <= maths.cos(x) == maths.cos(-x) <= 1
    assert -1 <= maths.tanh(x) == -maths.tanh(-x) <= 1
    assert maths.exp(x) >= 0


def test_compiled_they_give_the_same_bits():
    def all_of(x, y, _):
        return *[getattr(maths, name)(x) for name in UNARY], maths.atan2(x, y)

    cases = [(x, y, 0) for x, y in PAIRS]
    assert repr(InLanes(all_of, 7)(cases)) == repr([all_of(*case) for case in cases])


def test_the_stream_is_splitmix64():
    """The first outputs of Vigna's reference program from the seed 0."""
    outputs = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert [scrambled(count) for count in (1, 2, 3)] == [each >> 14 for each in outputs]


def test_draws_have_their_distributions_and_the_same_bits_compiled():
    from scipy import stats

    def draws(x, y, position):
        rng = Draws(np.array([position]))
        whole = rng.integers(-2, 3), rng.choice((4, 5))
        return rng.uniform(1, 3), rng.normal(1, 2), rng.exponential(2), *map(float, whole)

    cases = [(0.0, 0.0, 2**61 + 10 * n) for n in range(2_000)]
    compiled = InLanes(draws, 5)(cases)
    assert compiled[:50] == [draws(*case) for case in cases[:50]]
    *continuous, integers, choices = np.transpose(compiled)
    for values, law in zip(
        continuous, [stats.uniform(1, 2), stats.norm(1, 2), stats.expon(0, 2)], strict=True
    ):
        assert stats.kstest(values, law.cdf).pvalue > 0.001
    for values, options in ((integers, [-2, -1, 0, 1, 2]), (choices, [4, 5])):
        found, counts = np.unique(values, return_counts=True)
        assert found.tolist() == options
        assert stats.chisquare(counts).pvalue > 0.001
