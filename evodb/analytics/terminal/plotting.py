"""Drawing a line chart in dots."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from evodb.analytics.axes import Axis
from evodb.analytics.terminal.dots import Dots
from evodb.core.arrays import Floats

Trace: TypeAlias = Callable[[Floats, Floats, str], None]
"""Draws one line in a colour, from its places across and down in dots, each as (points,)."""

_BAND_DOT_EVERY = 4


class Line(NamedTuple):
    """None leaves a gap. A line without a label stays out of the legend.

    band: the low and the high end at each x, which are drawn as dotted lines.
    """

    label: str
    x: Sequence[float]
    y: Sequence[float | None]
    colour: str
    band: tuple[Sequence[float | None], Sequence[float | None]] | None = None


class Plot:
    """Axes that fill a canvas. `margin` is the columns that the y axis takes, with its labels."""

    def __init__(self, canvas: Dots, x: Axis, y: Axis) -> None:
        self._canvas, self._x, self._y = canvas, x, y
        self._rows = canvas.height - 1
        self._y_ticks = y.ticks(self._rows // 2 + 1)
        self.margin = max(map(len, self._y_ticks.values())) + 1
        self._span = 2 * (canvas.width - self.margin) - 1  # in dots

    def across(self, values: Sequence[float] | float) -> Floats:
        """Where these values of x lie, in dots from the left."""
        return 2 * self.margin + self._x.fraction(values) * self._span

    def down(self, values: Sequence[float | None] | float) -> Floats:
        """Where these values of y lie, in dots from the top, with NaN for None."""
        return (4 * self._rows - 1) * (1 - self._y.fraction(np.array(values, float)))

    def draw_axes(self, label_colour: str, line_colour: str) -> None:
        """Both axes, with their ticks."""
        canvas, edge = self._canvas, self.margin - 1
        for row in range(self._rows):
            canvas.write(edge, row, "│", line_colour)
        for value, label in self._y_ticks.items():
            row = round(float(self.down(value))) // 4
            canvas.write(0, row, label.rjust(edge), label_colour)
            canvas.write(edge, row, "┤", line_colour)
        canvas.write(edge, self._rows, "└".ljust(canvas.width, "─"), line_colour)
        free = 0  # the first column that no label has taken
        whole = self._x.high - self._x.low >= 1
        for value, label in self._x.ticks(self._span // 18, whole=whole).items():
            centred = self._column(value) - len(label) // 2
            column = min(max(centred, self.margin), canvas.width - len(label))
            if column >= free:
                canvas.write(column, self._rows, label, label_colour)
                free = column + len(label) + 1

    def draw_lines(self, lines: Sequence[Line], trace: Trace | None = None) -> None:
        """The bands, and over them the lines, with the first on top."""
        for line in reversed(lines):
            for end in line.band or ():
                self._draw_dotted(self.across(line.x), self.down(end), f"dim {line.colour}")
        for line in reversed(lines):
            (trace or self._canvas.curve)(self.across(line.x), self.down(line.y), line.colour)

    def draw_cursor(self, x: float, colour: str) -> None:
        """A vertical line at this value."""
        for row in range(self._rows):
            self._canvas.write(self._column(x), row, "│", colour)

    def _column(self, x: float) -> int:
        return round(float(self.across(x))) // 2

    def _draw_dotted(self, across: Floats, down: Floats, colour: str) -> None:
        places = np.arange(np.ceil(across[0]), across[-1], _BAND_DOT_EVERY)
        self._canvas.points(places, np.interp(places, across, down), colour)
