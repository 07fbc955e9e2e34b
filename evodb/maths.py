"""Functions for simulators. They give the same bits on every CPU, compiled or in plain Python.

Each takes any number and never raises: outside its domain the result is NaN, and an overflow is
infinite. Results are within a few units in the last place of the exact ones.
"""

import math
from math import copysign, inf, nan

from evodb.core.floats import bits_of, float_of, nearest, root, seldom

__all__ = ["atan2", "cos", "exp", "log", "pi", "sin", "sqrt", "tanh"]

pi = math.pi

# Adding it rounds a number below 2**51 to a whole one, which the sum's lowest bits then hold.
_ROUNDER = 1.5 * 2**52
_MANTISSA = 2**52 - 1


def _inverse_tangent(denominator: int, bits: int) -> int:
    """atan(1 / denominator) times 2**bits."""
    odd = range(1, bits // 2, 2)
    return sum((-1) ** (n // 2) * ((1 << bits) // (n * denominator**n)) for n in odd)


def _in_parts(scaled: int, bits: int, count: int) -> tuple[float, ...]:
    """Floats that add up to scaled / 2**bits. A whole number below 2**20 times any of them but the
    last is exact."""
    if count == 1:
        return (scaled / 2**bits,)
    dropped = scaled.bit_length() - 33
    head = scaled >> dropped << dropped
    return (head / 2**bits, *_in_parts(scaled - head, bits, count - 1))


_BITS = 1_300
_SCALED_PI = 16 * _inverse_tangent(5, _BITS) - 4 * _inverse_tangent(239, _BITS)  # Machin's formula
_HALF_PI = _in_parts(_SCALED_PI, _BITS + 1, 3)
_LN_2 = _in_parts(sum((1 << 128 - n) // n for n in range(1, 128)), 128, 2)
_LARGE_ANGLE = 1e6
# 1 / (2 pi) in base 2**26, behind two zeros.
_TURN_DIGITS = tuple(
    float((1 << _BITS + 26 * place) // (2 * _SCALED_PI) % 2**26) for place in range(-1, 47)
)

# Taylor's coefficients, highest first, as far as they show in a float.
_SIN = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(15, 2, -2))
_COS = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(16, 1, -2))
_EXP = tuple(1 / math.factorial(n) for n in range(13, 1, -1))
_LOG = tuple(2 / n for n in range(21, 2, -2))
_ATAN = tuple((-1) ** (n // 2) / n for n in range(41, 2, -2))


def sin(x: float) -> float:
    """The sine of an angle in radians. Beyond a million radians it is within 2e-15."""
    sine, cosine, quadrant = _near_axis(float(x))
    value = cosine if quadrant & 1 else sine
    return -value if quadrant & 2 else value


def cos(x: float) -> float:
    """The cosine of an angle in radians. Beyond a million radians it is within 2e-15."""
    sine, cosine, quadrant = _near_axis(float(x))
    value = -sine if quadrant & 1 else cosine
    return -value if quadrant & 2 else value


def exp(x: float) -> float:
    """e to the power of x."""
    rest, doublings = _exp_in_parts(min(max(float(x), -750.0), 750.0))
    half = nearest(0.5 * doublings)  # in two steps, as 2**doublings itself may not fit a float
    return (1.0 + rest) * _power_of_two(half) * _power_of_two(doublings - half)


def log(x: float) -> float:
    """The natural logarithm. That of 0 is minus infinity."""
    x = float(x)
    tiny = x < 1e-300
    bits = bits_of(x * 2.0**64 if tiny else x)
    exponent = float(bits >> 52 & 0x7FF) - (1087.0 if tiny else 1023.0)
    mantissa = float_of(bits & _MANTISSA | 1023 << 52)
    if mantissa > root(2.0):
        mantissa, exponent = 0.5 * mantissa, exponent + 1.0
    above_one = mantissa - 1.0
    ratio = above_one / (2.0 + above_one)  # the logarithm is 2 atanh(ratio)
    square = ratio * ratio
    rest = above_one - ratio * (above_one - square * _polynomial(_LOG, square))
    if 0.0 < x < inf:
        return exponent * _LN_2[0] + (rest + exponent * _LN_2[1])
    if x == 0.0:
        return -inf
    return inf if x == inf else nan


def sqrt(x: float) -> float:
    """The square root."""
    return root(float(x))


def tanh(x: float) -> float:
    """The hyperbolic tangent."""
    rest, doublings = _exp_in_parts(2.0 * min(abs(float(x)), 25.0))
    scale = _power_of_two(doublings)
    grown = scale * rest + (scale - 1.0)  # exp(2 |x|) - 1, without losing a small x
    return copysign(grown / (grown + 2.0), x)


def atan2(y: float, x: float) -> float:
    """The angle of the point (x, y), from -pi to pi."""
    across, up = abs(float(x)), abs(float(y))
    steep = up > across
    small, large = (across, up) if steep else (up, across)
    if small == large:  # two zeros or two infinities have no ratio
        small, large = (1.0 if small else 0.0), 1.0
    ratio = small / large if large else nan
    past_eighth = ratio > root(2.0) - 1.0
    if past_eighth:
        ratio = (ratio - 1.0) / (ratio + 1.0)
    square = ratio * ratio
    angle = ratio + ratio * square * _polynomial(_ATAN, square)
    if past_eighth:
        angle += pi / 4
    if steep:
        angle = pi / 2 - angle
    if copysign(1.0, x) < 0.0:
        angle = pi - angle
    return copysign(angle, y)


def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


def _near_axis(x: float) -> tuple[float, float, int]:
    """The sine and cosine of x minus the nearest multiple of pi / 2, and that multiple's bits."""
    x = seldom(abs(x) > _LARGE_ANGLE, x, _within_a_turn, x)
    rounded = x * (2 / pi) + _ROUNDER
    quarters = rounded - _ROUNDER
    rest = x - quarters * _HALF_PI[0] - quarters * _HALF_PI[1] - quarters * _HALF_PI[2]
    square = rest * rest
    sine = rest + rest * square * _polynomial(_SIN, square)
    return sine, 1.0 + square * _polynomial(_COS, square), bits_of(rounded)


def _within_a_turn(x: float) -> float:
    """The same angle within ±pi, by Payne and Hanek's method: only a few digits of 1 / (2 pi) add
    anything but whole turns."""
    bits = bits_of(x)
    first_digit, shift = divmod((bits >> 52 & 0x7FF) - 1023, 26)
    scale = _power_of_two(float(shift))
    # Halves of the mantissa, so that each product with a digit is exact.
    high = float((bits & _MANTISSA | 2**52) >> 26 << 26) * scale
    low = float(bits & 2**26 - 1) * scale
    turns = 0.0
    for place in range(6, 0, -1):
        digit = _TURN_DIGITS[first_digit + place - 1] * _power_of_two(-26.0 * place)
        for product in (low * digit, high * digit):
            turns += product - nearest(product)
            turns -= nearest(turns)
    return copysign(2 * pi, x) * turns + (x - x)  # the last term makes NaN of an infinite angle


def _exp_in_parts(x: float) -> tuple[float, float]:
    """The `rest` and `doublings` for which exp(x) is (1 + rest) * 2**doublings."""
    doublings = nearest(x * (1 / (_LN_2[0] + _LN_2[1])))
    small = x - doublings * _LN_2[0] - doublings * _LN_2[1]
    return small + small * small * _polynomial(_EXP, small), doublings


def _power_of_two(exponent: float) -> float:
    return float_of((bits_of(exponent + (_ROUNDER + 1023.0)) & 0x7FF) << 52)
