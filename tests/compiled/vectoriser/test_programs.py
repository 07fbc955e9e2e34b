"""Compiled functions against the same functions in Python, with other values in each lane."""

import inspect
import random

import numpy as np
import pytest
from scipy import stats

from evodb.compiled.draws import Draws
from evodb.compiled.dynamics import Dynamics, SimulationFault
from evodb.compiled.dynamics_code import CompileError
from evodb.compiled.episode import Episode
from evodb.core.problem import Button
from tests.compiled.vectoriser import programs
from tests.compiled.vectoriser.lanes_support import InLanes, random_cases

CASES = random_cases(200)


def named(entry):
    return getattr(entry, "__name__", "")


def marked_line(function):
    lines, first = inspect.getsourcelines(function)
    [offset] = [n for n, line in enumerate(lines) if "# here" in line]
    return f"programs.py, line {first + offset}: {lines[offset].strip()}"


def both(function, cases=CASES):
    expected = [tuple(map(float, function(*case))) for case in cases]
    return zip(InLanes(function, len(expected[0]))(cases), expected, strict=True)


@pytest.mark.parametrize("function", programs.EXACT, ids=named)
def test_ordinary_python_gives_the_same_values(function):
    for compiled, plain in both(function):
        assert compiled == plain


def test_the_functions_of_math_are_close():
    for compiled, plain in both(programs.of_math):
        assert compiled == pytest.approx(plain, rel=1e-14, abs=1e-15)


def test_the_products_of_matrices_are_close():
    for compiled, plain in both(programs.matrices):
        assert compiled == pytest.approx(plain, abs=1e-12)


def test_counts_and_choices_have_their_distributions():
    rng, options = Draws(np.array([0])), (0.2, 0.0, 0.5, 0.3)
    for draw, probabilities in [
        (lambda: rng.poisson(2.5), stats.poisson.pmf(range(12), 2.5)),
        (lambda: rng.binomial(6, 0.3), stats.binom.pmf(range(7), 6, 0.3)),
        (lambda: rng.choice(4, p=options), options),
    ]:
        counts = np.bincount([draw() for _ in range(3_000)], minlength=len(probabilities))
        assert counts[: len(probabilities)] / 3_000 == pytest.approx(probabilities, abs=0.025)


def test_an_array_of_integers_in_the_state_may_go_on_as_floats():
    def step(state, action):
        return state.T + 0.5, 0.0, False

    start = np.array([[0, 1], [2, 3]])
    dynamics = Dynamics(lambda state: state, step, [start], 4, (Button(),))
    episode = Episode(dynamics, dynamics.starts([start])[0])
    episode.observe()
    episode.step(np.zeros(1))
    assert episode.state.tolist() == [[0.5, 2.5], [1.5, 3.5]]


@pytest.mark.parametrize(("function", "words"), programs.FAULTY, ids=named)
def test_a_lane_has_a_fault_just_where_python_raises(function, words):
    outcomes = set()
    for case, compiled in zip(CASES, InLanes(function, 1)(CASES), strict=True):
        outcomes.add(type(compiled))
        try:
            plain = function(*case)
        except Exception:
            assert words in str(compiled)
            assert marked_line(function) in str(compiled)
        else:
            assert compiled == plain
    assert outcomes == {tuple, SimulationFault}


def test_an_integer_that_outgrows_64_bits_is_a_fault():
    fits, too_large = InLanes(programs.overflows, 1)([(0.0, 0.0, 3), (0.0, 0.0, 4)])
    assert fits == (3 * 2**61,)
    assert "must fit 64 bits" in str(too_large)


def test_a_loop_that_never_ends_is_a_fault_of_its_own_lane():
    ends, endless = InLanes(programs.never_ends, 1)([(0.0, 0.0, 3), (0.0, 0.0, -1)])
    assert ends == (0,)
    assert "this loop didn't end" in str(endless)


@pytest.mark.parametrize(("function", "advice"), programs.REFUSED, ids=named)
def test_code_that_cannot_be_compiled_gets_advice_at_its_line(function, advice):
    with pytest.raises(CompileError) as refusal:
        InLanes(function, 1)
    assert advice in str(refusal.value)
    assert marked_line(function) in str(refusal.value)
    assert "\n" not in str(refusal.value)
    assert not programs.LOG


@pytest.mark.parametrize("pressed", [True, False])
def test_a_dict_that_is_read_in_order_must_keep_its_order(pressed):
    def step(state, action):
        if action == pressed:
            return {"ill": state["ill"], "well": state["well"]}, 0.0, False
        return {"well": state["well"], "ill": state["ill"]}, 0.0, False

    rest = step, [{"well": 0.9, "ill": 0.1}], 2, (Button(),)
    Dynamics(lambda state: (state["well"], state["ill"]), *rest)
    with pytest.raises(CompileError, match="keys come in several orders"):
        Dynamics(lambda state: tuple(state.values()), *rest)
    with pytest.raises(CompileError, match="keys come in several orders"):
        Dynamics(lambda state: tuple(state.values()), lambda s, _: step(s, pressed), *rest[1:])


def test_a_tuple_of_the_state_may_be_a_constant_so_is_cannot_tell():
    nowhere = (-1, -1)

    def step(state, action):
        return state, float(state is nowhere), False

    with pytest.raises(CompileError, match="Use =="):
        Dynamics(lambda state: state, step, [nowhere], 2, (Button(),))


def assert_same_as_python(lines):
    names = {"np": np}
    exec("\n    ".join(["def function(x, y, n):", *lines]), names)
    for compiled, plain in both(names["function"], CASES[:48]):
        assert compiled == plain, "\n".join(lines)


def random_block(rng, depth, in_loop):
    """Lines that change x, y, n and the list `items`, under branches and in loops."""
    tests = ["x > y", "n % 2", "x < 1 and n > 0", "y > 2 or items[0] < x", "not -1 < x < n"]
    simple = ["x = y - 0.5 * x", "y += n", "n = (n * 3 + 1) % 7", "x, y = y, n", "items[n % 2] = y"]
    for _ in range(rng.randint(1, 3)):
        kind, test = rng.random() if depth else 0, rng.choice(tests)
        if kind < 0.35:
            yield rng.choice(simple)
        elif kind < 0.5:
            jumps = ["break", "continue"] * in_loop + ["return x, y, n, *items"]
            yield from (f"if {test}:", f"    {rng.choice(jumps)}")
        elif kind < 0.75:
            for head in (f"if {test}:", "else:")[: rng.randint(1, 2)]:
                yield from (
                    head,
                    *("    " + line for line in random_block(rng, depth - 1, in_loop)),
                )
        else:
            count = f"c{depth}"
            heads = [
                [f"for {count} in range({rng.choice(['2', 'n % 4'])}):"],
                [f"{count} = 0", f"while {count} < 3 and ({test}):", f"    {count} += 1"],
            ]
            yield from rng.choice(heads)
            yield from ("    " + line for line in random_block(rng, depth - 1, True))


@pytest.mark.parametrize("seed", range(12))
def test_random_control_flow(seed):
    lines = [
        "items = [0, x]",
        *random_block(random.Random(seed), 3, False),
        "return x, y, n, *items",
    ]
    assert_same_as_python(lines)


def random_change(rng):
    """A line that changes part of a 3 by 3 array, from views that may overlap it."""
    rows = ["{}[1]", "{}[:, n % 3]", "{}[n % 3, ::-1]", "{}.T[0]"]
    blocks = ["{}[1:, :2]", "{}.T[::2, 1:]", "{}[n % 2 : n % 2 + 2, ::-2]"]
    views, smaller = rng.choice(
        [(rows, "x"), (blocks, "{}[2, 1:]"), (["{}[:]", "{}.T[:]"], "{}[0]")]
    )
    target = rng.choice(views).format(rng.choice("ab"))
    first, second = (rng.choice([*views, smaller]).format(rng.choice("ab")) for _ in range(2))
    forms = ["{}", "{} - {}", "np.maximum({}, y) * ({} > 0)", "{} % 3 + {} / 4"]
    guard = rng.choice(["", "if x > y: ", "for _ in range(2): "])
    return f"{guard}{target} {rng.choice(['=', '+='])} {rng.choice(forms).format(first, second)}"


@pytest.mark.parametrize("seed", range(4))
def test_random_views_and_arithmetic(seed):
    rng = random.Random(seed)
    lines = [
        "a = np.array([[x, y, n], [1, 2, x], [y, -3, 5]])",
        "b = 1 - 2 * a",
        *(random_change(rng) for _ in range(5)),
        "return *a.ravel(), *b.ravel()",
    ]
    assert_same_as_python(lines)
