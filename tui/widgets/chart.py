"""Line charts that fit any size, with a logarithmic axis where the data calls for one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from rich.text import Text
from textual import events
from textual.message import Message

from evodb.analytics.axes import Axis
from evodb.analytics.terminal.plotting import Line as Line
from evodb.analytics.terminal.plotting import Plot
from evodb.core.arrays import Floats
from evodb.core.text import printable
from evodb.tui import theme
from evodb.tui.widgets.canvas import Canvas, CanvasWidget

_SMALLEST = (16, 3)


class Chart(CanvasWidget, can_focus=True):
    """`x_label` names the x axis. `log` says which axes may be logarithmic."""

    @dataclass
    class Picked(Message):
        """A click, at this value of the x axis."""

        x: float

    def __init__(self, x_label: str, *, log: str = "", id: str | None = None, name: str) -> None:
        super().__init__(id=id, name=name)
        self.x_label = x_label
        self._log = log
        self.lines: Sequence[Line] = ()
        self._cursor: float | None = None
        self._x = self._y = Axis(0, 1)
        self._margin = 0

    def plot(self, *lines: Line, x: Axis | None = None, y: Axis | None = None) -> None:
        """Replace the lines. The axes span them, unless they are given."""
        self.lines = lines
        xs = np.array([x for line in lines for x in line.x], float)
        ys = np.array([y for line in lines for y in line.y], float)
        self._x = x or Axis.spanning(xs, may_log="x" in self._log)
        self._y = y or Axis.spanning(ys, may_log="y" in self._log)
        legend = [Text(f"━ {printable(line.label)}", line.colour) for line in lines if line.label]
        caption = f"by {self.x_label}"
        if self._x.log:
            caption += " · log x"
        if self._y.log:
            caption += " · log y"
        self.border_subtitle = Text("  ").join([*legend, Text(caption)])
        self.redraw()

    def point_at(self, x: float | None) -> None:
        """Draw a vertical line at this value, or none for None."""
        self._cursor = x
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        """Post `Picked` for a click inside the axes."""
        offset = event.get_content_offset(self)
        if offset and offset.x >= self._margin:
            fraction = (offset.x - self._margin) / max(self.size.width - self._margin - 1, 1)
            self.post_message(self.Picked(self._x.value(fraction)))

    def draw(self, canvas: Canvas) -> None:
        """The axes, then the lines with the first on top, then the cursor."""
        if canvas.width < _SMALLEST[0] or canvas.height < _SMALLEST[1]:
            return
        if not any(y is not None for line in self.lines for y in line.y):
            canvas.write(0, 0, "Nothing to plot." if self.lines else "", theme.GREY)
            return
        plot = Plot(canvas, self._x, self._y)
        self._margin = plot.margin
        plot.draw_axes(theme.GREY, theme.FAINT)
        plot.draw_lines(self.lines, partial(self.trace, canvas))
        if self._cursor is not None:
            plot.draw_cursor(self._cursor, theme.GREY)

    def trace(self, canvas: Canvas, x: Floats, y: Floats, colour: str) -> None:
        """Draw one line. `x` and `y` are in dots, and have the shape (points,)."""
        canvas.curve(x, y, colour)
