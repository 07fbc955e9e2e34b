"""Plain Python for the functions of Python, `math` and numpy that a simulator may call.

They are compiled with the simulator. Those of `math` rest on `evodb.maths`, and not on the C
library, whose last bits vary between machines.
"""

import bisect
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from evodb import maths
from evodb.core.floats import bits_of, float_of, nearest, seldom

_DOMAIN = "math domain error"
_LOW_BITS = 2**27 - 1


def total(items: Iterable[Any], start: Any = 0) -> Any:
    """`sum`. Here and below, None is an item that a generator's `if` has dropped."""
    for item in items:
        if item is not None:
            start = start + item
    return start


def some(items: Iterable[Any]) -> bool:
    """`any`."""
    found = False
    for item in items:
        found |= bool(item)
    return found


def every(items: Iterable[Any], is_filtered: bool) -> bool:
    """`all`. Where no `if` has dropped items, None is the user's own, and is false."""
    holds = True
    for item in items:
        holds &= (is_filtered and item is None) or bool(item)
    return holds


def extreme(
    items: Iterable[Any], largest: bool, key: Callable[[Any], Any] | None, *default: Any
) -> Any:
    """`min` or `max`: the first of equals. There may be one `default`."""
    best = record = None
    for item in items:
        if item is not None:
            size = item if key is None else key(item)
            if record is None or (size > record if largest else size < record):
                best, record = item, size
    if record is None:
        if not default:
            raise ValueError("min() or max() got no items")
        return default[0]
    return best


def contains(items: Iterable[Any], wanted: Any) -> bool:
    """`wanted in items`."""
    found = False
    for item in items:
        found |= item == wanted
    return found


def count(items: Iterable[Any], wanted: Any) -> int:
    """`items.count(wanted)`."""
    found = 0
    for item in items:
        found += item == wanted
    return found


def index(items: Iterable[Any], wanted: Any) -> int:
    """`items.index(wanted)`."""
    for place, item in enumerate(items):
        if item == wanted:
            return place
    raise ValueError("index() didn't find the value")


def get(mapping: dict[Any, Any], key: Any, default: Any = None) -> Any:
    """`mapping.get(key, default)`."""
    return mapping[key] if key in mapping else default  # noqa: SIM401


def compare_items(compare: Callable[[Any, Any], bool], a: Sequence[Any], b: Sequence[Any]) -> bool:
    """`<`, `<=`, `>` or `>=` of two tuples or lists."""
    for first, second in zip(a, b, strict=False):
        if first != second:
            return compare(first, second)
    return compare(len(a), len(b))


def for_each_index(length: int, function: Callable[..., None], *arguments: Any) -> None:
    """`function(*arguments, index)` for each index. If that is much code, it is a real loop."""
    for place in range(length):
        function(*arguments, place)


def cells_of(value: Any) -> Any:
    """The numbers of an array or of nested tuples, in order."""
    return np.ravel(value)


def inner_product(a: Iterable[Any], b: Iterable[Any]) -> Any:
    """`a @ b` of two vectors."""
    result = 0
    for first, second in zip(a, b, strict=True):
        result += first * second
    return result


def multiply_rows(target: Any, matrix: Any, other: Any) -> None:
    """`target[:] = matrix @ other`."""
    for row in range(len(matrix)):
        if other.ndim == 1:
            target[row] = inner_product(matrix[row], other)
        else:
            multiply_rows(target[row], other.T, matrix[row])


def float_remainder(a: float, b: float) -> float:
    """`a % b`."""
    if b == 0.0:
        raise ZeroDivisionError("float modulo")
    rest = _fmod(a, b)
    if rest == 0.0:
        return math.copysign(0.0, b)
    return rest + b if (rest < 0.0) != (b < 0.0) else rest


def float_quotient(a: float, b: float) -> float:
    """`a // b`."""
    return nearest((a - float_remainder(a, b)) / b)


def _fmod(a: float, b: float) -> float:
    size, unit = abs(float(a)), abs(float(b))
    times = nearest(size / unit)
    # Both products are exact while `times` has few bits, and so is the result.
    high = float_of(bits_of(unit) & ~_LOW_BITS)
    rest = size - times * high - times * (unit - high)
    if rest < 0.0:
        rest += unit
    unusual = times > 2.0**25 or not 1e-290 < unit < 1e290
    return seldom(unusual, math.copysign(rest, a), math.fmod, float(a), float(b))


def whole_power(base: Any, exponent: int) -> Any:
    """`base ** exponent`, by repeated squaring, for an exponent from 0 up."""
    result = base * 0 + 1 if isinstance(base, int) else 1.0
    while exponent:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent:
            base *= base
    return result


def integer_power(base: int, exponent: int) -> int:
    """`base ** exponent` of two integers."""
    if exponent < 0:
        raise ValueError("an integer to a negative power is no integer. Write the base as a float")
    return int(whole_power(base, exponent))


def float_power(base: float, exponent: float) -> float:
    """`base ** exponent`."""
    if base == 0.0 and exponent < 0.0:
        raise ZeroDivisionError("0.0 cannot be raised to a negative power")
    if base < 0.0 and nearest(float(exponent)) != exponent and exponent == exponent:
        raise ValueError("a negative number to a fractional power is no real number")
    if exponent == 0.0 or base == 1.0:
        return 1.0
    size = maths.exp(exponent * maths.log(abs(base)))
    # Whole numbers have whole powers, which the logarithm would miss by a little.
    if exponent > 0.0 and nearest(float(base)) == base and nearest(float(exponent)) == exponent:
        size = nearest(size)
    return -size if base < 0.0 and nearest(0.5 * exponent) != 0.5 * exponent else size


def _sqrt(x: float) -> float:
    if x < 0.0:
        raise ValueError(_DOMAIN)
    return maths.sqrt(x)


def _log(x: float, base: float | None = None) -> float:
    if x <= 0.0:
        raise ValueError(_DOMAIN)
    return maths.log(x) if base is None else maths.log(x) / _log(base)


def _log2(x: float) -> float:
    estimate = _log(x, 2.0)
    exponent = (bits_of(float(x)) >> 52 & 0x7FF) - 1023
    return float(exponent) if x == float_of(exponent + 1023 << 52) < math.inf else estimate


def _log10(x: float) -> float:
    estimate = _log(x, 10.0)
    # A power of ten has a whole logarithm, and code relies on that to count digits.
    return (
        nearest(estimate) if abs(estimate - nearest(estimate)) < 4e-16 * abs(estimate) else estimate
    )


def _log1p(x: float) -> float:
    rounded = 1.0 + x
    return float(x) if rounded == 1.0 else _log(rounded) * (x / (rounded - 1.0))


def _expm1(x: float) -> float:
    half = maths.tanh(0.5 * x)
    return 2.0 * half / (1.0 - half) if abs(x) < 1.0 else maths.exp(x) - 1.0


def _other_side(x: float) -> float:
    return _sqrt((1.0 - x) * (1.0 + x))


def _hypot(*sides: float) -> float:
    squares = 0.0
    for side in sides:
        squares += float(side) * side
    return maths.sqrt(squares)


def _dist(p: Sequence[float], q: Sequence[float]) -> float:
    return _hypot(*[a - b for a, b in zip(p, q, strict=True)])


def _sign(x: Any) -> Any:
    zero = x - x if isinstance(x, int) else 0.0
    return x if x != x else zero + (x > 0) - (x < 0)


def _floor(x: float) -> float:
    if isinstance(x, int):
        return x
    whole = nearest(float(x))
    return whole - 1.0 if whole > x else whole


def _ceil(x: float) -> float:
    return -_floor(-x)


def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    a = a if a_min is None else np.maximum(a, a_min)
    return a if a_max is None else np.minimum(a, a_max)


def _is_close(a: float, b: float, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    return a == b or abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol) < math.inf


def _bisect(items: Sequence[Any], x: Any, side: str) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        if x < items[middle] if side == "right" else not items[middle] < x:
            high = middle
        else:
            low = middle + 1
    return low


def _search_sorted(items: Sequence[Any], x: Any, side: str = "left") -> int:
    return len(items) if x != x else _bisect(items, x, side)


def _interpolate(x: float, xp: Sequence[float], fp: Sequence[float]) -> float:
    if x < xp[0]:
        return float(fp[0])
    if x >= xp[-1]:
        return float(fp[-1])
    right = min(_bisect(xp, x, "right"), len(xp) - 1)
    slope = (fp[right] - fp[right - 1]) / (xp[right] - xp[right - 1])
    return slope * (x - xp[right - 1]) + fp[right - 1]


def _place_of_extreme(cells: Sequence[Any], *, largest: bool) -> int:
    """As in numpy, the first NaN beats every number."""
    best, record = 0, cells[0]
    for place, cell in enumerate(cells):
        if record == record and not (cell <= record if largest else cell >= record):
            best, record = place, cell
    return best


def _fold(function: Callable[[Any, Any], Any], items: Sequence[Any]) -> Any:
    result = items[0]
    for item in items:
        result = function(result, item)
    return result


_SHARED: dict[tuple[str, str], Callable[..., Any]] = {  # by their names in `math` and in numpy
    ("sin", "sin"): maths.sin,
    ("cos", "cos"): maths.cos,
    ("tan", "tan"): lambda x: maths.sin(x) / maths.cos(x),
    ("atan", "arctan"): lambda x: maths.atan2(x, 1.0),
    ("atan2", "arctan2"): maths.atan2,
    ("exp", "exp"): maths.exp,
    ("expm1", "expm1"): _expm1,
    ("sinh", "sinh"): lambda x: 0.5 * (_expm1(x) - _expm1(-x)),
    ("cosh", "cosh"): lambda x: 0.5 * (maths.exp(x) + maths.exp(-x)),
    ("tanh", "tanh"): maths.tanh,
    ("hypot", "hypot"): _hypot,
    ("fabs", "fabs"): lambda x: abs(float(x)),
    ("radians", "radians"): lambda x: x * (math.pi / 180.0),
    ("degrees", "degrees"): lambda x: x * (180.0 / math.pi),
    ("isnan", "isnan"): lambda x: x != x,
    ("isinf", "isinf"): lambda x: abs(x) == math.inf,
    ("isfinite", "isfinite"): lambda x: abs(x) < math.inf,
}
ROUTINES: dict[object, Callable[..., Any]] = {
    **{getattr(math, name): routine for (name, _), routine in _SHARED.items()},
    **{getattr(np, name): routine for (_, name), routine in _SHARED.items()},
    math.sqrt: _sqrt,
    math.log: _log,
    math.log2: _log2,
    math.log10: _log10,
    math.log1p: _log1p,
    math.asin: lambda x: maths.atan2(x, _other_side(x)),
    math.acos: lambda x: maths.atan2(_other_side(x), x),
    math.pow: lambda x, y: float(x) ** y,
    math.dist: _dist,
    math.fmod: _fmod,
    math.floor: lambda x: int(_floor(x)),
    math.ceil: lambda x: int(_ceil(x)),
    math.trunc: lambda x: int(x),
    math.isclose: _is_close,
    np.sqrt: maths.sqrt,
    np.log: maths.log,
    np.arcsin: lambda x: maths.atan2(x, maths.sqrt((1.0 - x) * (1.0 + x))),
    np.arccos: lambda x: maths.atan2(maths.sqrt((1.0 - x) * (1.0 + x)), x),
    np.power: lambda x, y: x**y,
    np.square: lambda x: x * x,
    np.abs: lambda x: abs(x),
    np.sign: _sign,
    np.floor: _floor,
    np.ceil: _ceil,
    np.rint: lambda x: nearest(float(x)),
    np.round: lambda x: x if isinstance(x, int) else nearest(x),
    np.clip: _clip,
    np.minimum: lambda a, b: b if b != b else min(a, b),
    np.maximum: lambda a, b: b if b != b else max(a, b),
    np.where: lambda condition, a, b: a if condition else b,
    np.deg2rad: _SHARED["radians", "radians"],
    np.rad2deg: _SHARED["degrees", "degrees"],
    np.sum: lambda cells: sum(cells_of(cells)),
    np.mean: lambda cells: sum(cells_of(cells)) / len(cells_of(cells)),
    np.any: lambda cells: any(cells_of(cells)),
    np.all: lambda cells: all(cells_of(cells)),
    np.min: lambda cells: _fold(np.minimum, cells_of(cells)),
    np.max: lambda cells: _fold(np.maximum, cells_of(cells)),
    np.count_nonzero: lambda cells: len(cells_of(cells)) - count(cells_of(cells), 0),
    np.argmin: lambda cells: _place_of_extreme(cells_of(cells), largest=False),
    np.argmax: lambda cells: _place_of_extreme(cells_of(cells), largest=True),
    np.linalg.norm: lambda cells: maths.sqrt(inner_product(cells_of(cells), cells_of(cells))),
    np.array_equal: lambda a, b: np.shape(a) == np.shape(b) and np.all(np.asarray(a) == b),
    np.interp: _interpolate,
    np.searchsorted: _search_sorted,
    bisect.bisect_left: lambda items, x: _bisect(items, x, "left"),
    bisect.bisect_right: lambda items, x: _bisect(items, x, "right"),
    pow: lambda x, y: x**y,
    divmod: lambda a, b: (a // b, a % b),
}
