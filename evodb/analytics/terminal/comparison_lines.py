"""A comparison's curves as the lines and axes of a chart, for the Compare page and the command."""

import math
from itertools import pairwise

from evodb.analytics.compare.results import Curve, Group
from evodb.analytics.terminal.plotting import Line


def solution_line(group: Group, start: float, colour: str) -> Line:
    """The percentage of a group's runs that are solved, in steps, from the cost `start` on."""
    costs, percentages = [start], [0.0]
    for (_, before), (cost, probability) in pairwise(group.curve):
        costs += [cost, cost]
        percentages += [100 * before, 100 * probability]
    return Line("", costs, percentages, colour)


def learning_line(curve: Curve, colour: str, *, band: bool) -> Line:
    """A learning curve, with its `band` if that is wanted and the runs are enough for one."""
    middle = [iqm if math.isfinite(iqm) else None for iqm in curve.iqm]
    has_band = band and any(end is not None for end in curve.low)
    return Line("", curve.costs, middle, colour, (curve.low, curve.high) if has_band else None)
