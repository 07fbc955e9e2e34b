"""Series of points along a run, packed as bytes and thinned so that long runs stay small.

A point is a row of float64: the evaluations, steps and CPU seconds spent, and then its values.
"""

import numpy as np

from evodb.core.arrays import Floats

COSTS = ("evaluations", "steps", "seconds")
VALUE = len(COSTS)
"""The column of a point's first value."""
EXACT_POINTS = 256
"""A series keeps this many points as they came, and thins those that follow."""

# The edges are 1, 2 … 99, then 100, 102 … 200, 205 … 500, 510 … 990 times each power of ten.
_DECADE = np.r_[100:200:2, 200:500:5, 500:1000:10]
_EDGES = np.concatenate([np.arange(100), *(_DECADE * 10**power for power in range(8))])


def unpack(packed: bytes, width: int = VALUE + 1) -> Floats:
    """The rows in these bytes, as (rows, width)."""
    return np.frombuffer(packed, "<f8").reshape(-1, width)


def pack(rows: Floats) -> bytes:
    """Rows as bytes. Those of later rows can be appended to them."""
    return rows.astype("<f8", copy=False).tobytes()


def extended(packed: bytes, points: Floats) -> bytes:
    """A series with further points, as (points, width). How they are batched makes no difference.

    Past `EXACT_POINTS`, only the last point up to each edge stays. The edges are at most 2.5%
    apart, and every number of evaluations with two significant digits is one.
    """
    series = unpack(packed + pack(points), points.shape[1])
    if len(series) <= EXACT_POINTS:
        return pack(series)
    kept = np.ones(len(series), np.bool_)
    kept[EXACT_POINTS:-1] = np.diff(_EDGES.searchsorted(series[EXACT_POINTS:, 0])) > 0
    return pack(series[kept])
