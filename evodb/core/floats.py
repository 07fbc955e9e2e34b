"""The operations on floats that `evodb.maths` needs beyond + − × ÷. Each has one exact result.

The vectoriser turns each into an instruction or two.
"""

import math
import struct
from collections.abc import Callable

_AS_FLOAT, _AS_INTEGER = struct.Struct("d"), struct.Struct("q")


def bits_of(x: float) -> int:
    """The 64 bits of a float, as a signed integer."""
    return int(_AS_INTEGER.unpack(_AS_FLOAT.pack(x))[0])


def float_of(bits: int) -> float:
    """The float with these bits."""
    return float(_AS_FLOAT.unpack(_AS_INTEGER.pack(bits))[0])


def nearest(x: float) -> float:
    """The nearest whole number, and the even one of two."""
    return math.copysign(round(x), x) if math.isfinite(x) else x


def root(x: float) -> float:
    """The square root, or NaN for a negative number."""
    return math.sqrt(x) if x >= 0.0 else math.nan


def seldom(needed: bool, usual: float, function: Callable[..., float], *arguments: float) -> float:
    """`function(*arguments) if needed else usual`. Lanes skip the call if none needs it."""
    return function(*arguments) if needed else usual
