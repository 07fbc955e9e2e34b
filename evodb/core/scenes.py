"""One moment of an episode, described so that a screen can draw it without knowing the task."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias


class Cart(NamedTuple):
    """A cart with poles. Metres, radians from upright, and newtons."""

    position: float
    half_track: float
    angles: tuple[float, ...]
    lengths: tuple[float, ...]
    force: float


class Tiles(NamedTuple):
    """A grid, top row first: " " empty, "#" solid, "@" player, "o" body, "*" goal, "x" hazard."""

    rows: tuple[str, ...]
    score: float


class Readout(NamedTuple):
    """The bare numbers, for a task that has no picture."""

    observation: tuple[float, ...]
    action: tuple[float, ...]
    score: float
    input_names: tuple[str, ...] = ()
    action_names: tuple[str, ...] = ()


class Drawing(NamedTuple):
    """Lines and circles in a plane, where y grows upwards.

    view: the part to show, as (left, right, bottom, top).
    lines: each is a sequence of points (x, y), which are joined in their order.
    circles: each is (x, y, radius).
    score: the return so far, which evodb fills in.
    """

    view: tuple[float, float, float, float]
    lines: Sequence[Sequence[tuple[float, float]]] = ()
    circles: Sequence[tuple[float, float, float]] = ()
    score: float = 0.0


Scene: TypeAlias = Cart | Tiles | Readout | Drawing
