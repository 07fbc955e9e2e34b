"""Drawing with braille dots, two across and four down in each cell."""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from rich.segment import Segment
from rich.style import Style

_BRAILLE = 0x2800
_DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]], np.uint32)


class Dots:
    """Lines are placed in dots and text in cells, from the top left. Text covers dots."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._dots = np.zeros((height, width), np.uint32)
        self._letters = np.zeros((height, width), np.uint32)
        self._colour = np.zeros((height, width), np.int32)
        self._colours = {"": 0}

    def points(self, x: ArrayLike, y: ArrayLike, colour: str) -> None:
        """Single dots. `x` and `y` have the shape (dots,), and those outside are left out."""
        across, down = np.rint(np.atleast_1d(x)), np.rint(np.atleast_1d(y))
        inside = (across >= 0) & (across < 2 * self.width) & (down >= 0) & (down < 4 * self.height)
        columns, dx = np.divmod(across[inside].astype(int), 2)
        rows, dy = np.divmod(down[inside].astype(int), 4)
        np.bitwise_or.at(self._dots, (rows, columns), _DOT_BITS[dy, dx])
        bare = self._letters[rows, columns] == 0
        self._colour[rows[bare], columns[bare]] = self._number(colour)

    def lines(
        self, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, colour: str
    ) -> None:
        """Separate lines. Each coordinate is one number, or an array of shape (lines,)."""
        ends = np.array(np.broadcast_arrays(x0, y0, x1, y1), float).reshape(4, -1)
        left, top, right, bottom = ends[:, np.isfinite(ends).all(axis=0)]
        longest = 4 * (self.width + self.height)
        steps = np.ceil(np.maximum(abs(right - left), abs(bottom - top))).clip(1, longest)
        counts = steps.astype(int) + 1
        # For every dot of every line: which line it is on, and how far along, from 0 to 1.
        line = np.repeat(np.arange(len(counts)), counts)
        along = (np.arange(len(line)) - (counts.cumsum() - counts)[line]) / steps[line]
        self.points(
            left[line] + along * (right - left)[line],
            top[line] + along * (bottom - top)[line],
            colour,
        )

    def curve(self, x: ArrayLike, y: ArrayLike, colour: str) -> None:
        """Lines through the points. `x` and `y` have the shape (points,); NaN is a gap."""
        across, down = np.asarray(x), np.asarray(y)
        self.points(across, down, colour)
        self.lines(across[:-1], down[:-1], across[1:], down[1:], colour)

    def write(self, column: int, row: int, text: str, colour: str = "") -> None:
        """Text from a cell rightwards. Each character must be one cell wide."""
        text = text[max(-column, 0) : max(self.width - column, 0)]
        column = max(column, 0)
        if 0 <= row < self.height:
            self._letters[row, column : column + len(text)] = list(map(ord, text))
            self._colour[row, column : column + len(text)] = self._number(colour)

    def segments(self, base: Style) -> list[list[Segment]]:
        """The drawing as a list of segments for each row, on the style `base`."""
        styles = [base + style_of(colour) for colour in self._colours]
        dots = np.where(self._dots, _BRAILLE + self._dots, ord(" "))
        codes = np.where(self._letters, self._letters, dots).astype("<u4")
        rows = []
        for row, colours in zip(codes, self._colour, strict=True):
            text = row.tobytes().decode("utf-32-le")
            edges = [0, *(np.flatnonzero(np.diff(colours)) + 1).tolist(), self.width]
            segments = [Segment(text[a:b], styles[colours[a]]) for a, b in pairwise(edges) if b > a]
            rows.append(segments)
        return rows

    def _number(self, colour: str) -> int:
        return self._colours.setdefault(colour, len(self._colours))


@cache
def style_of(colour: str) -> Style:
    """The style for a colour, which may follow a word such as "bold" or "dim"."""
    return Style.parse(colour or "none")
