"""Widgets that are drawn in braille dots."""

from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from evodb.analytics.terminal.dots import Dots
from evodb.analytics.terminal.dots import style_of as style_of


class Canvas(Dots):
    """A drawing that a widget can show."""

    def strips(self, base: Style) -> list[Strip]:
        """The drawing as one strip for each row, on the style `base`."""
        return [Strip(segments, self.width) for segments in self.segments(base)]


class CanvasWidget(Widget):
    """A widget that is drawn on a canvas of its own size, when it is seen."""

    ALLOW_SELECT = False
    _strips: list[Strip] | None = None
    _drawn_for: object = None

    def draw(self, canvas: Canvas) -> None:
        """Draw on an empty canvas."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Forget the drawing, so that it is made again when it is next seen."""
        self._strips = None
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        """Draw first if the content, the size or the theme has changed."""
        setting = (self.size, self.rich_style)
        if self._strips is None or setting != self._drawn_for:
            canvas = Canvas(*self.size)
            self.draw(canvas)
            self._strips = canvas.strips(self.rich_style)
            self._drawn_for = setting
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        """One row of the drawing."""
        strips = self._strips or []
        return strips[y] if y < len(strips) else Strip.blank(self.size.width, self.rich_style)
