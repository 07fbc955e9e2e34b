"""Compiled functions against the same functions in Python, with other values in each lane."""

import inspect
import random

import pytest

from evodb.compiled.dynamics import Dynamics, SimulationFault
from evodb.compiled.dynamics_code import CompileError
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


def test_a_dict_that_is_read_in_order_must_keep_its_order():
    def step(state, action):
        return {"ill": state["ill"], "well": state["well"]}, 0.0, False

    rest = step, [{"well": 0.9, "ill": 0.1}], 2, (Button(),)
    Dynamics(lambda state: (state["well"], state["ill"]), *rest)
    with pytest.raises(CompileError, match=r"the order that start\(\) has: well, ill"):
        Dynamics(lambda state: tuple(state.values()), *rest)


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
    names = {}
    exec("\n    ".join(["def function(x, y, n):", *lines]), names)
    for compiled, plain in both(names["function"], CASES[:48]):
        assert compiled == plain, "\n".join(lines)
