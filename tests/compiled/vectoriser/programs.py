"""Ordinary Python for the vectoriser. It is no test module, so pytest leaves its bytecode alone."""

import bisect
import collections
import enum
import functools
import itertools
import math
import random
import sys
from typing import NamedTuple

import numba
import numpy as np

from evodb import maths
from evodb.compiled.draws import Draws

TABLE = np.arange(12).reshape(3, 4) ** 2
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29)
MOVES = {0: (1, 0), 1: (0, 1), 2: (-1, 0.5)}
POSTS = [np.array([1.0, 2.0]), np.array([3.0, 5.0])]
CELLS = [tuple(each) for each in np.argwhere(TABLE > 60)]
BONUS = collections.defaultdict(lambda: -1, {2: 0.5})
PRODUCTS = [[row * column for column in range(10)] for row in range(10)]
LONG = np.arange(500_000.0)
LOG = []
EXACT, CLOSE, FAULTY, REFUSED = [], [], [], []


def among(group, *words):
    def add(function):
        group.append((function, *words) if words else function)
        return function

    return add


class Point(NamedTuple):
    x: float
    y: float

    @property
    def size(self):
        return abs(self.x) + abs(self.y)

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Point(factor * self.x, factor * self.y)

    def __abs__(self):
        return maths.sqrt(self.x * self.x + self.y * self.y)

    def moved(self, by=1):
        return self._replace(x=self.x + by)


class Job(NamedTuple):
    cost: float
    due: float

    def __lt__(self, other):
        return self.due < other.due


class Side(enum.IntEnum):
    LEFT = 1


class Zone(enum.Enum):
    COLD = 1
    HOT = 2


TRACK = [Point(n % 3, n / 2) for n in range(10)]


class Base:
    gain = 3

    def scaled(self, x):
        return self.gain * x


class Derived(Base):
    def __call__(self, x):
        return self.scaled(x) / 2

    def scaled(self, x):
        return Base.scaled(self, x) + 1

    def by_super(self, x):
        return super().scaled(x)


DERIVED = Derived()


def clamp(value, low=-1, *, high=1.0):
    if value < low:
        return low
    if value > high:
        return high
    return value


@numba.njit
def doubled(x):
    return 2 * x


@functools.cache
def halved(x):
    return x / 2


@among(EXACT)
def branches(x, y, n):
    total = 0
    if x > 0 and (y < 1 or not n):
        total += x
    elif -1 < y <= 2:
        total = n
        if n & 1:
            return total, 1, x or y
    else:
        total -= 0.5
    if n % 3 == 0:
        side = 1
    elif n % 3 == 1:
        side = -1.5
    elif n % 3 == 2:
        side = True
    match n:
        case 0 | 1:
            total += 10
        case 5:
            total *= 2
    return total, side, x and y


@among(EXACT)
def integers(x, y, n):
    m = int(x * 3) or 7
    bits = (n << 3 ^ m) & 255 | n >> 1, ~n, 1 << abs(n), m >> abs(n)
    chance = (n * 1103515245 + 12345) % 2**31
    flags = (x > 0) + (y > 0), (x > 0) * (n > 0), -(x < y), (x > 0) ^ (n > 0)
    powers = n**3, m ** abs(n)
    return *divmod(n, m), n // 4, n % 4, n // -3, n % 5, n / m, *bits, chance, *flags, *powers


@among(EXACT)
def floats(x, y, n):
    y = y or 0.1
    rounded = round(x + 0.5), int(x), math.floor(x), math.ceil(x), math.trunc(x), np.floor(x)
    rests = x % y, x // y, x * 1e12 % y, math.fmod(x, y), n % 2.5, x % math.tau
    limits = min(x, y, n), max(x, 0), np.clip(x, -1, y + 5), np.sign(x), np.maximum(x, n), abs(n)
    return *rounded, *rests, *limits, math.copysign(n, x), math.isnan(x), math.isfinite(y)


@among(EXACT)
def loops(x, y, n):
    steps, value = 0, abs(n) + 1
    while value != 1:
        value = value // 2 if value % 2 == 0 else 3 * value + 1
        steps += 1
    total = 0
    for i in range(n, 5):
        if i == 2:
            continue
        for j in range(i, -3, -2):
            total += x * j
            if total > 9:
                break
        else:
            total -= 1
    while True:
        y += 0.75
        if y > 2:
            break
    for k in range(3_000):
        x = 0.5 * x + k
        if x > 5_000 + 100 * n:
            return steps, total, y, k
    return steps, total, y, x


@among(EXACT)
def swaps_in_loops(x, y, n):
    a, b, last = 0, 1, None
    pair, items = (x, y), [0, 0.0]
    for i in range(abs(n)):
        a, b = b, a + b
        pair = pair[1], pair[0] + i
        items[i % 2] += x
        if pair[0] > 0:
            last = pair
    return a, b, *pair, *items, -1 if last is None else last[1]


@among(EXACT)
def lists(x, y, n):
    items = [x, y, n]
    alias = items
    if x > 0:
        alias[0] = 7
    items[n % 3] *= 2
    items += [1]
    items.append(items[-n % 4])
    grid = [[0] * 2 for _ in range(2)]
    grid[1][n & 1] = x
    squares = [each * each for each in items]
    for place, (a, b) in enumerate(zip(items, reversed(squares), strict=True), 1):
        y += place * a - b
    return *alias, *grid[0], *grid[1], *sorted(squares[:3]), y, len(items), items.pop()


@among(EXACT)
def generators(x, y, n):
    items = x, y, n, 0.5
    positive = sum(1 for each in items if each > 0)
    signs = tuple(1 if each > 0 and n else -1 for each in items)
    nearest = min(range(4), key=lambda place: abs(items[place] - 1))
    lowest = min((each for each in items if each > 1), default=9)
    pairs = sum(a > b for a, b in itertools.combinations(items, 2))
    tests = any(each > 3 for each in items), all(each < 3 for each in items if each != n)
    return positive, *signs, nearest, lowest, pairs, *tests, *map(abs, items)


@among(EXACT)
def none_among_the_items(x, y, n):
    target = x if n > 0 else None
    lowest = min((each for each in (x, y) if each > 0), default=None)
    kept = all(each for each in (target, y) if n % 2)
    return all((target, y)), kept, -1 if lowest is None else lowest


@among(EXACT)
def none_or_text(x, y, n):
    failure = "left" if x < 0 else "right"
    if y > 0:
        failure = None
    event = None
    for step in range(n):
        event = "early" if x > step else "late"
    return failure is None, event is not None


@among(EXACT)
def skips_itself_in_a_long_loop(x, y, n):
    flock, crowding = [Point(x * place, y) for place in range(6)], 0
    for bird in flock:
        for other in flock:
            if other is not bird:
                crowding += maths.exp(-abs(bird.x - other.x))
    return (crowding,)


@among(EXACT)
def changes_what_it_loops_over(x, y, n):
    stock, belt, total = {"shop": x, "depot": y}, [x, y, n], 0
    for _, amount in stock.items():
        stock["depot"] += amount
    for load in reversed(belt):
        belt[0] += load
        total += load
    belt[:2] = [n, x]
    return *stock.values(), total, *belt


@among(EXACT)
def rows_of_tables(x, y, n):
    point = TRACK[n]
    return (x, y, n)[point.x], point.y, point == (0, 0), *CELLS[n % 4], BONUS[n], POSTS[n % 2].sum()


@among(EXACT)
def chooses_lists_between_changes(x, y, n):
    agents, best = [[x, 0], [y, 1]], None
    before = agents[n % 2][0]
    for agent in agents:
        agent[0] += 1
    nearest = min(agents, key=lambda agent: agent[0])
    for step in range(n):
        candidate = {"place": x}
        candidate["place"] += step
        if best is None or candidate["place"] < y:
            best = candidate
    return before, *nearest, nearest.copy().pop(), best["place"] if n > 0 else 0


@among(EXACT)
def tables(x, y, n):
    dx, dy = MOVES[n % 3]
    counts = {"up": 0, "down": 0}
    if x > 0:
        counts["up"] += dy
    else:
        counts = {**counts, "up": clamp(*(y, -2), high=n)}
    dx += {key: 2 * value for key, value in counts.items()}["up"]
    found = n in PRIMES, (n, 0) in ((1, 0), (2, 1)), n not in {1, 2, 3}, (dx, dy) == (0, 1)
    return PRIMES[n], TABLE[n % 3, -1], TABLE[1][n % 4], dx, counts["up"], *found, TABLE.sum()


@among(EXACT)
def arrays(x, y, n):
    cells, flags = np.zeros((3, 40)), np.zeros(4, bool)
    cells[n % 3, n] = x
    cells[1] = 0.25
    if y > 0:
        cells[2, 5:8] = (1, 2, y)
    before = cells.copy()
    for column in range(cells.shape[1]):
        cells[0, column] += column * (column > n)
    flags[n % 4] = n
    small = np.array([x, y, n])
    return before[0, n], cells[0, n], cells[2, 7], cells.max(), flags.sum(), small.argmax(), *small


@among(EXACT)
def whole_arrays(x, y, n):
    place, cells = np.array([x, y]), np.zeros((2, 2))
    cells[:] = x, y
    alias = place
    if n > 0:
        place += 0.5 * POSTS[n % 2] - cells.T[0]
    limited = np.where(abs(place) > 1, np.clip((x, y), -2, a_max=2), -place)
    window = TABLE[n % 2 : n % 2 + 2, ::-2].flatten() // 3
    masks = ~(place > 0) & (place != y), (place > 0) + (place > 1)
    joined = np.concatenate([alias, limited, window, *masks, place.astype(int), POSTS[n % 2] * 2])
    return *joined, *cells[1], np.sum([place, limited]), np.array_equal(place, (x, y))


@among(EXACT)
def searches(x, y, n):
    queues, levels = [x, y, n], (-3, -1, 0, 2.5)
    nearest = min((abs(each), place) for place, each in enumerate(queues))
    found = queues.index(max(queues)), queues.count(1), MOVES.get(n, (7, 7))[1], (x, y) <= (1, n)
    order = sorted(enumerate(queues), key=lambda pair: abs(pair[1]), reverse=True)
    queues.sort(key=abs)
    places = bisect.bisect(levels, x), bisect.bisect_left(levels, x), np.searchsorted(levels, y)
    return *nearest, *found, *order[0], *order[1], *queues, *places


@among(EXACT)
def sorts_by_its_own_order(x, y, n):
    latest = sorted([Job(x, y), Job(y, n), Job(n, x)], reverse=True)[0]
    return *latest, bisect.bisect_left([Job(3, -1), Job(2, 0), Job(1, 1)], Job(x, y))


@among(EXACT)
def meets_nan(x, y, n):
    cells = np.array([x, y, 1.0])
    cells[n % 3] = limit = math.nan if n > 0 else 0.0
    places = np.searchsorted((1, 2), limit), bisect.bisect_left((1, 2), limit)
    return cells.argmax(), cells.argmin(), *places, np.isnan(np.clip(x, limit, 1))


@among(EXACT)
def keeps_the_kinds_of_numpy(x, y, n):
    mask, row = np.array([x, y, n]) > 0, PRODUCTS[n].copy()
    return mask @ mask, *np.floor(np.array([n, 2])), len(row * 2), PRODUCTS[n].count(0)


@among(EXACT)
def joins_and_flattens(x, y, n):
    cells = np.array([[x, y, n], [1, 2, 3]])
    cells[:1, :2].ravel()[1] = 9
    history = np.concatenate([np.full(30_000, x), cells[0, :0], [n]])
    return *np.concatenate((cells, TABLE[:1, 1:])).T[1], *history[-2:]


@among(EXACT)
def reverses_a_view_that_some_lanes_never_set(x, y, n):
    view = None
    for _ in range(n):
        view = LONG[n : n + 400_000][::-1]
    return (0.0 if view is None else view[-1],)


@among(EXACT)
def keeps_objects_through_a_loop(x, y, n):
    agent, bonus = (np.array([x]), 1), BONUS
    agents = [agent]
    while x > 0:
        x -= 1
    return agents[0] is agent, bonus[n], bool(range(n))


@among(EXACT)
def reads_generators_once(x, y, n):
    pairs, named = zip((x, y), (1, 2), strict=True), {0: x, 1: y} if n > 0 else {1: x, 0: y}
    total = sum(a * b for a, b in pairs) if n % 2 else max(pairs)[1]
    for _ in range(n):
        total += any(each > 1 for each in map(abs, (x, y)) if each < n)
    return total, named.get(n, 5)


@among(EXACT)
def own_operators(x, y, n):
    point = Point(x, 1) + y * Point(n, x)
    return *point, abs(point), DERIVED(x)


@among(EXACT)
def draws(x, y, n):
    rng = Draws(np.array([int(1e9 * x)]))
    counts = rng.poisson(abs(y)), rng.binomial(abs(n), 0.3)
    return *counts, rng.choice(5, p=None), rng.choice((x, y, n), p=[0.2, 0.5, 0.3]), rng.random()


@among(EXACT)
def functions(x, y, n):
    offset = 1

    def shifted(value, by=n):
        return value + by + offset

    first = shifted(x)
    offset = y
    point = Point(x, y=y).moved(by=n)
    if point.size > 4:
        point = Point(0, 0)
    others = DERIVED.scaled(x), doubled(y), halved(y), functools.partial(clamp, high=2)(x)
    if sys.version_info < (3, 12):
        first += DERIVED.by_super(y)
    return first, shifted(x, 0), clamp(y), *point, *others, n == Side.LEFT


@among(EXACT)
def portable(x, y, n):
    angles = maths.sin(x), maths.cos(y * n)
    return *angles, maths.exp(x * n), maths.log(abs(x) + 0.1), maths.atan2(y, n), maths.tanh(x)


@among(CLOSE)
def matrices(x, y, n):
    a, b = np.array([[x, y, 1], [n, 2, x]]), TABLE[:, 1:]
    products = *(a @ b)[1], *(a.T @ POSTS[1]), *(POSTS[0] @ a), np.dot((x, y), a[:, 0])
    return *products, np.linalg.norm(a), *np.exp(a)[0], np.interp(x, (-3, 0, 2), (1, 5, 2.5))


@among(CLOSE)
def of_math(x, y, n):
    size, unit = abs(x) + 0.5, x / 4
    logs = math.log(size), math.log(size, 3), math.log2(size), math.log10(size), math.log1p(size)
    angles = math.tan(x), math.asin(unit), math.acos(unit), math.atan(x), math.atan2(x, y)
    growth = math.exp(x), math.expm1(x), math.sinh(x), math.cosh(x), np.tanh(x), np.sin(x)
    powers = size**y, x**2, size**-3, size**0.5, math.pow(size, n), (-size) ** n, 2.0**n
    return *logs, *angles, *growth, *powers, math.hypot(x, y, n), math.dist((x, y), (1, n))


@among(FAULTY, "ZeroDivisionError")
def divides(x, y, n):
    return (x / n if y > 0 else 1.0,)  # here


@among(FAULTY, "ZeroDivisionError")
def divides_integers(x, y, n):
    return (7 % n,)  # here


@among(FAULTY, "IndexError")
def indexes(x, y, n):
    cells = np.zeros(4)
    if x > 0:
        cells[n] = 1.0  # here
    return (cells[0],)


@among(FAULTY, "IndexError")
def indexes_a_table(x, y, n):
    return (TABLE[0, n],)  # here


@among(FAULTY, "must stay between 0 and 4")
def slides_a_window(x, y, n):
    return (TABLE[0, n % 4 : n % 4 + 2][1],)  # here


@among(FAULTY, "round a normal number")
def draws_too_many_events(x, y, n):
    return (Draws(np.array([n])).poisson(1e9 if x > 0 else 1),)  # here


@among(FAULTY, "round a normal number")
def draws_too_many_tries(x, y, n):
    return (Draws(np.array([n])).binomial(10**7 if x > 0 else 1, 0.5),)  # here


@among(FAULTY, "KeyError")
def looks_up(x, y, n):
    return (MOVES[n][0],)  # here


@among(FAULTY, "math domain error")
def takes_a_root(x, y, n):
    return (math.sqrt(x),)  # here


@among(FAULTY, "ValueError: too far")
def raises(x, y, n):
    while n > 0:
        n -= 2
        if n == 3:
            raise ValueError("too far")  # here
    return (n,)


@among(FAULTY, "AssertionError")
def asserts(x, y, n):
    assert x < 2, f"x is {x}"  # here
    return (x,)


@among(FAULTY, "never set")
def reads_unset(x, y, n):
    if n > 0:
        speed = x
    return (speed + 1,)  # here


def overflows(x, y, n):
    return (n * 2**61,)


def never_ends(x, y, n):
    while n:
        n -= 1
    return (n,)


@among(REFUSED, "draw from that rng")
def uses_random(x, y, n):
    return (x + random.gauss(0, 1),)  # here


@among(REFUSED, "draw from that rng")
def uses_numpy_random(x, y, n):
    return (x + np.random.rand(),)  # here


@among(REFUSED, "Keep what changes in the state")
def keeps_a_log(x, y, n):
    LOG.append(x)  # here
    return (x,)


@among(REFUSED, "Keep what changes in the state")
def sets_an_attribute(x, y, n):
    DERIVED.gain = x  # here
    return (x,)


@among(REFUSED, "Let start() return this one")
def writes_a_table(x, y, n):
    TABLE[0, 0] = n  # here
    return (x,)


@among(REFUSED, "Use int()")
def indexes_with_a_float(x, y, n):
    return (PRIMES[x],)  # here


@among(REFUSED, "Use int()")
def puts_a_float_among_integers(x, y, n):
    cells = np.zeros(2, int)
    cells[0] = x  # here
    return (x,)


@among(REFUSED, "Leave out its options")
def sums_along_an_axis(x, y, n):
    return (TABLE.sum(axis=0)[n],)  # here


@among(REFUSED, "a slice must have a fixed length")
def slices_up_to_the_state(x, y, n):
    return (TABLE[0, :n].sum(),)  # here


@among(REFUSED, "one value a call")
def draws_several(x, y, n):
    return Draws(np.array([n])).normal(size=2)  # here


@among(REFUSED, "Call it for each cell")
def draws_around_an_array(x, y, n):
    return (Draws(np.array([n])).normal(scale=np.ones(2))[0],)  # here


@among(REFUSED, "as a mask")
def indexes_an_array_with_a_bool(x, y, n):
    return (TABLE[0][x > 0].sum(),)  # here


@among(REFUSED, "Use np.where() or a loop")
def indexes_with_an_array(x, y, n):
    return (TABLE[np.array([n, 0]), 1][0],)  # here


@among(REFUSED, "Use the number itself")
def makes_an_array_of_one_number(x, y, n):
    return (np.asarray(x) * 2,)  # here


@among(REFUSED, "Work on its cells")
def gives_math_an_array(x, y, n):
    return (math.exp(np.array([x, y])),)  # here


@among(REFUSED, "cells in all")
def makes_many_large_arrays(x, y, n):
    cells = LONG * x
    for _ in range(10):
        cells = cells + 1  # here
    return (cells[0],)


@among(REFUSED, "Put list() around it")
def reads_a_generator_twice(x, y, n):
    sizes = (abs(each) for each in (x, y))
    total = sum(sizes) if n > 0 else 1
    return (max(sizes) / total,)  # here


@among(REFUSED, "Put list() around it")
def reads_a_zip_in_each_pass(x, y, n):
    pairs = zip((x, y), (1, 2), strict=True)
    for _ in range(n):
        x += min(pairs)[0]  # here
    return (x,)


@among(REFUSED, "in each branch")
def loops_over_keys_in_two_orders(x, y, n):
    sizes = {"a": x, "b": y} if n > 0 else {"b": x, "a": y}
    return ([*sizes.values()][0],)  # here  # noqa: RUF015


@among(REFUSED, "binomial or poisson")
def draws_another_kind(x, y, n):
    return (Draws(np.array([n])).gamma(2),)  # here


@among(REFUSED, "Give it a fixed length")
def filters_a_list(x, y, n):
    kept = [each for each in (x, y) if each > 0]  # here
    return (len(kept),)


@among(REFUSED, "Only numbers")
def chooses_text(x, y, n):
    side = "left" if x < 0 else "right"
    return (side == "left",)  # here


@among(REFUSED, "compare indices")
def asks_which_is_nearest(x, y, n):
    prey = [(x, 0), (y, 1)]
    nearest = min(prey, key=lambda each: abs(each[0]))
    return (prey[0] is nearest,)  # here


@among(REFUSED, "compare indices")
def asks_which_list_it_chose(x, y, n):
    first = [x]
    chosen = first if n > 0 else [y]
    return (chosen is first,)  # here


@among(REFUSED, "use an IntEnum")
def chooses_an_enum(x, y, n):
    zone = Zone.HOT if x > 0 else Zone.COLD
    return (zone is Zone.HOT,)  # here


@among(REFUSED, "use the number itself")
def makes_an_enum(x, y, n):
    return (Side(n) == Side.LEFT,)  # here


@among(REFUSED, "text can't depend on the state")
def makes_a_key_of_text(x, y, n):
    return (f"{n},0" in {"1,0": 5},)  # here


@among(REFUSED, "Use a loop")
def recurses(x, y, n):
    return recurses(x, y, n - 1) if n > 0 else (x,)  # here


@among(REFUSED, "print() can't be compiled")
def prints(x, y, n):
    print(x)  # here
    return (x,)


@among(REFUSED, "'gravity' is not defined")
def misspells(x, y, n):
    return (x * gravity,)  # here  # noqa: F821


@among(REFUSED, "Write it with arithmetic")
def calls_a_library(x, y, n):
    return (np.median((x, y)),)  # here


@among(REFUSED, "Name every value")
def unpacks_with_a_star(x, y, n):
    first, *_ = x, y, n  # here
    return (first,)


@among(REFUSED, "may have changed since")
def changes_a_list_that_an_if_chose(x, y, n):
    first, second = [x], [y]
    chosen = first if n > 0 else second
    second[0] += 1
    return (chosen[0],)  # here


@among(REFUSED, "may have changed since")
def changes_a_dict_that_min_chose(x, y, n):
    agents = [{"place": [x]}, {"place": [y]}]
    place = min(agents, key=lambda agent: agent["place"][0])["place"]
    for agent in agents:
        agent["place"][0] += 1
    return (place[0],)  # here


@among(REFUSED, "may have changed since")
def changes_a_list_that_a_loop_chose(x, y, n):
    items, latest = [x], None
    for _ in range(n):
        latest = items
    items[0] = y
    return (latest[0] if n > 0 else 0,)  # here
