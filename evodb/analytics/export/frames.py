"""Drawing a scene as a picture. Importing this needs Pillow."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from evodb.core.scenes import Cart, Drawing, Picture, Readout, Scene, Tiles
from evodb.core.text import readable, shown
from evodb.errors import BadInput

WIDTH, MOST_HEIGHT = 480, 360
_NARROWEST = 280  # pixels, so that the caption fits
_CAPTION_HEIGHT, _MARGIN = 26, 12
_SMOOTHING = 3  # Pillow's lines are jagged, so shapes are drawn this much larger and then reduced
_FAR = 20  # times the picture's size. Pillow is slow on, or refuses, shapes that reach further.
_SMALL = 28  # pixels across
_MOST_READINGS = 14
_FULL_FORCE = 10.0  # newtons

_PAGE, _BAR, _TEXT, _GREY = "#ffffff", "#e9edf2", "#1f2630", "#7d8590"
_BLUE, _ORANGE, _GREEN, _PURPLE = "#3f8fe8", "#d47a1c", "#2fa052", "#9d6fe8"
_TEAL, _PINK, _RED = "#1b9ca6", "#d65c9e", "#e5534b"
_SERIES = (_BLUE, _ORANGE, _GREEN, _PURPLE, _TEAL, _PINK)
_TILE_COLOURS = {"@": _BLUE, "o": _TEAL, "*": _GREEN, "x": _RED}

_Point = tuple[float, float]


def frame_of(scene: Scene | Picture, step: str, size: tuple[int, int] | None) -> Image.Image:
    """The scene, above a caption with `step` and the score. It has a palette, as a GIF needs.

    `size` is that of the earlier frames, if there are any. A drawing's view may change.
    """
    match scene:
        case Cart():
            body = _cart(scene)
        case Tiles():
            body = _tiles(scene)
        case Drawing():
            body = _drawing(scene)
        case Readout():
            body = _readout(scene)
        case Picture():
            body = Image.fromarray(scene.pixels)
            body.thumbnail((WIDTH, MOST_HEIGHT), Image.Resampling.LANCZOS)
            # A small picture is pixel art, which whole multiples keep sharp.
            times = max(min(WIDTH // body.width, MOST_HEIGHT // body.height), 1)
            body = body.resize((body.width * times, body.height * times), Image.Resampling.NEAREST)
        case _:
            raise BadInput(f"The task's play() must give a Drawing, not {shown(scene)}.")
    width = max(body.width, _NARROWEST)
    if size and size != (width, body.height + _CAPTION_HEIGHT):
        width = size[0]
        body = ImageOps.pad(body, (width, size[1] - _CAPTION_HEIGHT), color=_PAGE)
    frame = Image.new("RGB", (width, body.height + _CAPTION_HEIGHT), _PAGE)
    frame.paste(body, ((width - body.width) // 2, 0))
    pen = ImageDraw.Draw(frame)
    pen.rectangle((0, body.height, width, frame.height), _BAR)
    middle = body.height + _CAPTION_HEIGHT / 2
    pen.text((_MARGIN, middle), step, _TEXT, _font(), anchor="lm")
    if not isinstance(scene, Cart):
        score = f"score {readable(round(float(scene.score), 1))}"
        pen.text((width - _MARGIN, middle), score, _TEXT, _font(), anchor="rm")
    # This method keeps a flat colour the same from frame to frame, so it doesn't flicker.
    return frame.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(14)


class _Plane:
    """A picture of the part (left, right, bottom, top) of a plane, where y grows upwards."""

    def __init__(self, view: tuple[float, float, float, float]) -> None:
        left, right, bottom, top = view
        scale = min(
            (WIDTH - 2 * _MARGIN) / (right - left), (MOST_HEIGHT - 2 * _MARGIN) / (top - bottom)
        )
        size = [round(span * scale) + 2 * _MARGIN for span in (right - left, top - bottom)]
        self._image = Image.new("RGB", (size[0] * _SMOOTHING, size[1] * _SMOOTHING), _PAGE)
        self._pen = ImageDraw.Draw(self._image)
        self._left, self._top, self._scale = left, top, scale * _SMOOTHING

    def line(self, points: Sequence[_Point], colour: str, pixels: int = 3) -> None:
        """A small closed one is filled, as a small circle is."""
        places = self._places(points)
        if len(places) > 3 and places[0] == places[-1] and _is_small(places):
            self._pen.polygon(places, colour)
        if len(places) > 1:
            self._pen.line(places, colour, pixels * _SMOOTHING, joint="curve")
        for end in places[:1] + places[-1:]:
            self._pen.circle(end, (pixels * _SMOOTHING - 1) / 2, colour)

    def polygon(self, points: Sequence[_Point], colour: str) -> None:
        if places := self._places(points):
            self._pen.polygon(places, colour)

    def circle(self, centre: _Point, radius: float, colour: str) -> None:
        """A small one is filled. A large one is a ring, so that it hides nothing."""
        size = max(abs(radius) * self._scale, _SMOOTHING)
        places = self._places([centre])
        if places and size < _FAR * self._image.width:
            fill = colour if 2 * size < _SMALL * _SMOOTHING else None
            self._pen.circle(places[0], size, fill, colour, 3 * _SMOOTHING)

    def image(self) -> Image.Image:
        return self._image.reduce(_SMOOTHING)

    def _places(self, points: Sequence[_Point]) -> list[_Point]:
        """In pixels. There are none if a point is far outside, or isn't a number."""
        margin, far = _MARGIN * _SMOOTHING, _FAR * max(self._image.size)
        places = [
            (margin + (x - self._left) * self._scale, margin + (self._top - y) * self._scale)
            for x, y in points
        ]
        return places if all(abs(x) < far and abs(y) < far for x, y in places) else []


def _is_small(places: list[_Point]) -> bool:
    return any(max(each) - min(each) < _SMALL * _SMOOTHING for each in zip(*places, strict=True))


def _drawing(drawing: Drawing) -> Image.Image:
    """Each shape has its colour by its place, as in the TUI. Circles, then first lines, on top."""
    plane = _Plane(drawing.view)
    for index, line in reversed(list(enumerate(drawing.lines))):
        plane.line(line, _SERIES[index % len(_SERIES)])
    for index, (x, y, radius) in reversed(list(enumerate(drawing.circles, len(drawing.lines)))):
        plane.circle((x, y), radius, _SERIES[index % len(_SERIES)])
    return plane.image()


@np.errstate(invalid="ignore")  # the plane drops what isn't a number
def _cart(cart: Cart) -> Image.Image:
    half, height, wheel = 0.25, 0.18, 0.05  # of the cart, in metres
    x, end, top = cart.position, cart.half_track + half, wheel + height
    plane = _Plane((-end, end, -0.25, top + max(cart.lengths) + 0.05))
    plane.line([(-end, 0.15), (-end, -0.01), (end, -0.01), (end, 0.15)], _GREY, 2)
    for index, (angle, length) in enumerate(zip(cart.angles, cart.lengths, strict=True)):
        foot = x + (2 * index - len(cart.angles) + 1) * half / len(cart.angles)
        tip = foot + length * np.sin(angle), top + length * np.cos(angle)
        plane.line([(foot, top), tip], _SERIES[index % len(_SERIES)], 5)
    plane.polygon([(x - half, wheel), (x + half, wheel), (x + half, top), (x - half, top)], _PURPLE)
    for side in -0.6, 0.6:
        plane.circle((x + side * half, wheel), wheel, _TEXT)
    push = max(min(cart.force / _FULL_FORCE, 1.0), -1.0) * 0.6
    if abs(push) > 0.02:
        neck, point = x + push, x + push + math.copysign(0.08, push)
        plane.line([(x, -0.15), (neck, -0.15)], _PINK)
        plane.polygon([(neck, -0.1), (neck, -0.2), (point, -0.15)], _PINK)
    return plane.image()


def _tiles(tiles: Tiles) -> Image.Image:
    """Walls join up, a goal is round, and other tiles are rounded squares."""
    rows, columns = max(len(tiles.rows), 1), max(map(len, tiles.rows), default=0) or 1
    size = max(min(WIDTH // columns, MOST_HEIGHT // rows), 1) * _SMOOTHING
    image = Image.new("RGB", (columns * size, rows * size), _PAGE)
    pen, gap = ImageDraw.Draw(image), size // 16
    for y, row in enumerate(tiles.rows):
        for x, tile in enumerate(row):
            left, top, right, bottom = x * size, y * size, (x + 1) * size - 1, (y + 1) * size - 1
            if tile == "#":
                pen.rectangle((left, top, right, bottom), _GREY)
            elif tile != " ":
                inside = left + gap, top + gap, right - gap, bottom - gap
                radius = size // (2 if tile == "*" else 5)
                pen.rounded_rectangle(inside, radius, _TILE_COLOURS.get(tile, _PURPLE))
    image = image.reduce(_SMOOTHING)
    image.thumbnail((WIDTH, MOST_HEIGHT))
    return image


def _readout(readout: Readout) -> Image.Image:
    """A bar for each action, and for as many observations as fit."""
    readings = [*readout.named_actions(), *readout.named_observations()][:_MOST_READINGS]
    pitch, middle, reach = 24, 360, 105  # in pixels
    image = Image.new("RGB", (WIDTH, pitch * len(readings) + 2 * _MARGIN), _PAGE)
    pen = ImageDraw.Draw(image)
    for row, (name, value) in enumerate(readings):
        y = _MARGIN + (row + 0.5) * pitch
        pen.text((_MARGIN, y), name[:18], _GREY, _font(), anchor="lm")
        pen.text((middle - reach - _MARGIN, y), f"{value:.3f}"[:10], _TEXT, _font(), anchor="rm")
        if not math.isnan(value):
            left, right = sorted([middle, middle + reach * math.tanh(value)])
            pen.rectangle((left, y - 7, right, y + 7), _BLUE if value >= 0 else _ORANGE)
    pen.line((middle, _MARGIN, middle, image.height - _MARGIN), _GREY)
    return image
