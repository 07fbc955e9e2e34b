"""A comparison's curves in the terminal. Each ends in a letter, so it reads without colour."""

from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np
from rich.style import Style
from rich.text import Text

from evodb.analytics.axes import Axis
from evodb.analytics.compare.results import Curve, Group, Scoring
from evodb.analytics.compare.scales import cost_range, learning_axes
from evodb.analytics.terminal.comparison_lines import learning_line, solution_line
from evodb.analytics.terminal.dots import Dots
from evodb.analytics.terminal.plotting import Line, Plot

MAX_CURVES = 6
_MOST_BANDS = 2  # more can't be told apart
_COLOURS = ("bright_blue", "bright_red", "green", "magenta", "yellow", "cyan")
_ROWS = 15
_NARROWEST = 30


def draw_solutions(groups: Sequence[Group], unit: str, width: int) -> Text:
    """The probability of a solution against its cost, on a logarithmic axis."""
    shown = groups[:MAX_CURVES]
    low, high = cost_range(shown)
    lines = [
        solution_line(group, low, colour)._replace(label=group.method)
        for group, colour in zip(shown, _COLOURS, strict=False)
    ]
    chart = _chart(lines, Axis(low, high, log=True), Axis(0, 100), unit, width, len(groups))
    return Text.assemble("Probability of a solution, %\n", chart)


def draw_scores(curves: list[Curve], scoring: Scoring, unit: str, width: int) -> Text:
    """The learning curves of one task. Of more than two, only the first has its band."""
    shown = curves[:MAX_CURVES]
    lines = [
        learning_line(curve, colour, band=len(shown) <= _MOST_BANDS or curve is shown[0])._replace(
            label=curve.method
        )
        for curve, colour in zip(shown, _COLOURS, strict=False)
    ]
    x, y = learning_axes(shown)
    title = scoring.name if all(len(c.run_ids) == 1 for c in shown) else f"IQM of {scoring.name}"
    title += " (log scale)" if y.log else ""
    return Text.assemble(f"{title}\n", _chart(lines, x, y, unit, width, len(curves)))


def _chart(lines: list[Line], x: Axis, y: Axis, unit: str, width: int, total: int) -> Text:
    """The drawing, then the unit of cost, then the legend."""
    canvas = Dots(max(width, _NARROWEST) - 1, _ROWS)
    plot = Plot(canvas, x, y)
    plot.draw_axes("", "dim")
    plot.draw_lines(lines)
    _mark_ends(canvas, plot, lines)
    rows = [
        Text.assemble(*((part.text, part.style or "") for part in row))
        for row in canvas.segments(Style())
    ]
    rows.append(Text(f"{unit}{' (log scale)' if x.log else ''}".rjust(canvas.width)))
    indent = " " * plot.margin
    for letter, line in zip(ascii_uppercase, lines, strict=False):
        band = " (dotted: its 95% band)" if line.band else ""
        rows.append(
            Text.assemble(indent, (letter, f"bold {line.colour}"), f" {line.label}", (band, "dim"))
        )
    if total > len(lines):
        rows.append(Text(f"{indent}(the best {len(lines)} of {total:,})"))
    for row in rows:
        row.rstrip()
    return Text("\n").join(rows)


def _mark_ends(canvas: Dots, plot: Plot, lines: list[Line]) -> None:
    """Put each line's letter at its end. Those that end in one place stand side by side."""
    taken = set()
    for letter, line in zip(ascii_uppercase, lines, strict=False):
        down = plot.down(line.y)
        if np.isnan(down[-1]):
            continue
        column, row = round(float(plot.across(line.x[-1]))) // 2, round(down[-1]) // 4
        while (column, row) in taken:
            column -= 1
        taken.add((column, row))
        canvas.write(column, row, letter, f"bold {line.colour}")
