"""The rules of the platformer, in whole pixels and steps. x grows to the right and y downwards."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from evodb.core.arrays import Floats, Ints
from evodb.core.problem import Button
from evodb.envs.games.game import SCORE, STEPS, Game

TILE = 16
HALF_BODY = 6  # the player is a square, and its position is the centre
WALK, RUN, ACCELERATION = 4, 6, 2
JUMP, FLOAT, GRAVITY, FASTEST_FALL = 14, 2, 4, 12
HAZARD_PERIOD, HAZARD_REACH = 48, 10
TIME_LIMIT, PATIENCE = 1_000, 60

BEHIND, AHEAD, ABOVE = 1, 5, 3  # the window's tiles; it reaches as far below as above
WINDOW_COLUMNS, WINDOW_ROWS = BEHIND + 1 + AHEAD, 2 * ABOVE + 1
WINDOW = WINDOW_COLUMNS * WINDOW_ROWS

LEFT_BUTTON, RIGHT_BUTTON, JUMP_BUTTON, RUN_BUTTON = range(4)
X, Y, SPEED_X, SPEED_Y, HELD, ADVANCED_AT = range(2, 8)

_MARGIN = 8  # tiles around a level, so that neither a jump nor the window leaves the array
_VIEW = 32
_HAZARD_SPEEDS = {"-": (2, 0), "|": (0, -3)}


class Level(NamedTuple):
    """What no move changes."""

    solid: Ints  # uint8 (rows, columns), with the margin
    hazards: Ints  # (hazards, 5): x and y at the start of a swing, speeds in x and y, phase
    goal: int  # the x that finishes the level


def parse_level(text: str) -> tuple[Level, Ints]:
    """Tiles: "#" solid, "@" start, "*" goal, and hazards that swing right "-" or up "|"."""
    lines = text.splitlines()
    width = max(map(len, lines))
    tiles = np.pad([list(line.ljust(width)) for line in lines], _MARGIN, constant_values=" ")
    solid = tiles == "#"
    solid[:, :_MARGIN] = True

    def centres(symbol: str) -> list[list[int]]:
        found: list[list[int]] = (np.argwhere(tiles == symbol) * TILE + TILE // 2).tolist()
        return found

    hazards = [
        (x, y, *speeds, x // TILE * 7 % HAZARD_PERIOD)
        for symbol, speeds in _HAZARD_SPEEDS.items()
        for y, x in centres(symbol)
    ]
    start = np.zeros((1, ADVANCED_AT + 1), np.int64)
    [(y, x)] = centres("@")
    [(_, goal)] = centres("*")
    start[0, [SCORE, X, Y]] = x - _MARGIN * TILE, x, y + TILE // 2 - HALF_BODY
    swings = np.array(hazards, np.int64).reshape(-1, 5)
    return Level(solid.astype(np.uint8), swings, goal - _MARGIN * TILE), start


def _hazard_at(hazards: Ints, hazard: int, step: int) -> tuple[int, int]:
    phase = (step + hazards[hazard, 4]) % HAZARD_PERIOD
    swing = min(phase, HAZARD_PERIOD - phase)
    x = hazards[hazard, 0] + swing * hazards[hazard, 2]
    return x, hazards[hazard, 1] + swing * hazards[hazard, 3]


def _blocked(solid: Ints, x: int, y: int) -> bool:
    left, right = (x - HALF_BODY) // TILE, (x + HALF_BODY - 1) // TILE
    top, bottom = (y - HALF_BODY) // TILE, (y + HALF_BODY - 1) // TILE
    return bool(solid[top, left] | solid[top, right] | solid[bottom, left] | solid[bottom, right])


def _flush_with_tile(position: int, speed: int) -> int:
    """Where the body touches the tile that it would have entered at `position`."""
    if speed > 0:
        return (position + HALF_BODY - 1) // TILE * TILE - HALF_BODY
    return ((position - HALF_BODY) // TILE + 1) * TILE + HALF_BODY


def _accelerate(solid: Ints, state: Ints, pressed: Sequence[bool]) -> None:
    direction = int(pressed[RIGHT_BUTTON]) - int(pressed[LEFT_BUTTON])
    wanted = direction * (RUN if pressed[RUN_BUTTON] else WALK)
    state[SPEED_X] += min(max(wanted - state[SPEED_X], -ACCELERATION), ACCELERATION)
    jump = pressed[JUMP_BUTTON]
    if jump and not state[HELD] and _blocked(solid, state[X], state[Y] + 1):
        state[SPEED_Y] = -JUMP
    else:
        state[SPEED_Y] = min(state[SPEED_Y] + (FLOAT if jump else GRAVITY), FASTEST_FALL)
    state[HELD] = jump


def _move(solid: Ints, state: Ints) -> None:
    for axis, speed in ((X, SPEED_X), (Y, SPEED_Y)):
        state[axis] += state[speed]
        if _blocked(solid, state[X], state[Y]):
            state[axis] = _flush_with_tile(state[axis], state[speed])
            state[speed] = 0


def _dead(level: Level, state: Ints) -> bool:
    for hazard in range(len(level.hazards)):
        x, y = _hazard_at(level.hazards, hazard, state[STEPS])
        if abs(x - state[X]) < HAZARD_REACH and abs(y - state[Y]) < HAZARD_REACH:
            return True
    return bool(state[Y] >= (len(level.solid) - _MARGIN) * TILE)


class PlatformGame(Game):
    """The platformer in one level. `starts` (1, size) has the one start of its episodes."""

    size, inputs, actions = ADVANCED_AT + 1, WINDOW + 4, (Button(),) * 4

    def __init__(self, text: str) -> None:
        """See `parse_level` for the text."""
        self.level, self.starts = parse_level(text)

    def observe(self, state: Ints) -> Floats:
        """The window row by row (1 solid, -1 hazard), both speeds, on the ground, and jump held."""
        level, inputs = self.level, np.zeros(self.inputs)
        top, left = state[Y] // TILE - ABOVE, state[X] // TILE - BEHIND
        for row in range(WINDOW_ROWS):
            for column in range(WINDOW_COLUMNS):
                inputs[row * WINDOW_COLUMNS + column] = level.solid[top + row, left + column]
        for hazard in range(len(level.hazards)):
            x, y = _hazard_at(level.hazards, hazard, state[STEPS])
            row, column = y // TILE - top, x // TILE - left
            if 0 <= column < WINDOW_COLUMNS and 0 <= row < WINDOW_ROWS:
                inputs[row * WINDOW_COLUMNS + column] = -1.0
        inputs[WINDOW], inputs[WINDOW + 1] = state[SPEED_X], state[SPEED_Y]
        inputs[WINDOW + 2] = _blocked(level.solid, state[X], state[Y] + 1)
        inputs[WINDOW + 3] = state[HELD]
        return inputs

    def act(self, state: Ints, action: Sequence[bool]) -> bool:
        """Take one step with these four buttons. Returns whether the episode goes on."""
        level = self.level
        _accelerate(level.solid, state, action)
        _move(level.solid, state)
        reached = min(state[X] - _MARGIN * TILE, level.goal)
        if reached > state[SCORE]:
            state[SCORE], state[ADVANCED_AT] = reached, state[STEPS]
        in_time = state[STEPS] < min(TIME_LIMIT, state[ADVANCED_AT] + PATIENCE)
        return bool(in_time and reached < level.goal and not _dead(level, state))

    def draw(self, state: Ints) -> tuple[str, ...]:
        """The part of the level around the player. Above or below it, the player is at the edge."""
        level = self.level
        tiles = np.where(level.solid, "#", " ")
        goal_column = _MARGIN + level.goal // TILE
        tiles[level.solid[:, goal_column] == 0, goal_column] = "*"
        for hazard in range(len(level.hazards)):
            x, y = _hazard_at(level.hazards, hazard, state[STEPS])
            tiles[y // TILE, x // TILE] = "x"
        tiles = tiles[_MARGIN:-_MARGIN]
        row, column = state[Y] // TILE - _MARGIN, state[X] // TILE
        tiles[min(max(row, 0), len(tiles) - 1), column] = "@"
        left = max(min(column - _VIEW // 4, tiles.shape[1] - _MARGIN - _VIEW), _MARGIN)
        return tuple(map("".join, tiles[:, left : left + _VIEW].tolist()))


@cache
def load_game(level: str) -> PlatformGame:
    """The game in a level of this package."""
    return PlatformGame(files(__package__).joinpath(f"level_{level}.txt").read_text("ascii"))
