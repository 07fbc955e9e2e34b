"""How much each setting of a grid matters: an analysis of variance of the runs' ranks.

Ranks put solved and unsolved runs on one scale, and give no weight to one wild score. Every
combination of values weighs the same however many runs it has, as in Yates's weighted squares of
means, which are type III sums of squares.

A share's interval comes from the noncentral F distribution, and is approximate. With 5 seeds, it
held the true value in 91% to 98% of simulations.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from evodb.analytics.compare.grouping import RunGroup, algo_settings
from evodb.analytics.compare.results import TAIL, Grid, Interval, SettingEffect, ValueEffect
from evodb.analytics.compare.significance import holm, mean_ranks
from evodb.core.arrays import Floats, Ints
from evodb.core.identity import plain_name, task_key, value_key

_FEWEST_REPEATS = 4  # runs beyond one for each combination, from which the seeds' part is known


class _Cell(NamedTuple):
    """One combination of values. `keys` has each setting's value in a form that can be hashed."""

    group: RunGroup
    settings: dict[str, Any]
    keys: dict[str, bytes]
    merits: Floats


class _Cells(NamedTuple):
    """Each cell's mean rank and runs, the variance within cells and in all.

    `freedom` is the degrees of freedom of `within`.
    """

    means: Floats
    sizes: Ints
    within: float
    total: float
    freedom: int


def grids_of(groups: Sequence[tuple[RunGroup, Floats]]) -> list[Grid]:
    """A grid for each algorithm whose groups, which are on one task, form one.

    Each group comes with its runs' merits.
    """
    by_algo = defaultdict(list)
    for group, merits in groups:
        run = group.runs[0]
        key = plain_name(run.algo), run.algo_version, run.external, task_key(run)
        by_algo[key].append((group, merits))
    grids = (_analysed(*_complete_grid(_cells_of(each))) for each in by_algo.values())
    return [grid for grid in grids if grid]


def _cells_of(groups: Sequence[tuple[RunGroup, Floats]]) -> list[_Cell]:
    settings = [algo_settings(group.runs[0]) for group, _ in groups]
    names = dict.fromkeys(name for each in settings for name in each)
    return [
        _Cell(group, own, {name: value_key(own.get(name)) for name in names}, merits)
        for (group, merits), own in zip(groups, settings, strict=True)
    ]


def _complete_grid(cells: list[_Cell]) -> tuple[list[_Cell], dict[str, Ints]]:
    """Drop the rarest values until every combination is there, as after a run with the defaults."""
    while len(cells) > 1:
        factors = _factors(cells)
        combinations = set(zip(*(levels.tolist() for levels in factors.values()), strict=True))
        if len(combinations) < len(cells):  # two groups differ only in their code
            break
        if len(cells) == math.prod(int(levels.max()) + 1 for levels in factors.values()):
            return cells, factors
        counts = Counter((name, cell.keys[name]) for name in factors for cell in cells)
        name, key = min(counts, key=counts.__getitem__)
        cells = [cell for cell in cells if cell.keys[name] != key]
    return [], {}


def _factors(cells: list[_Cell]) -> dict[str, Ints]:
    """For each setting that varies, the number of each cell's value, as (cells).

    Of settings that vary together, as where one's default follows another, it keeps the first.
    """
    factors: dict[tuple[int, ...], str] = {}
    for name in cells[0].keys:
        levels = _levels(cells, name)
        if any(levels):
            factors.setdefault(levels, name)
    return {name: np.array(levels) for levels, name in factors.items()}


def _levels(cells: list[_Cell], name: str) -> tuple[int, ...]:
    numbers: dict[bytes, int] = {}
    return tuple(numbers.setdefault(cell.keys[name], len(numbers)) for cell in cells)


def _analysed(cells: list[_Cell], factors: dict[str, Ints]) -> Grid | None:
    sizes = np.array([len(cell.merits) for cell in cells], np.int64)
    freedom = int(sizes.sum()) - len(cells)
    if freedom < _FEWEST_REPEATS:
        return None
    # As the probability of beating a run drawn from the whole grid.
    ranks = (mean_ranks(np.concatenate([cell.merits for cell in cells])) - 0.5) / sizes.sum()
    cell_of_run = np.arange(len(cells)).repeat(sizes)
    means = np.bincount(cell_of_run, ranks) / sizes
    within = float(np.square(ranks - means[cell_of_run]).sum() / freedom)
    between = max(float(means.var() - within * np.mean(1 / sizes) * (1 - 1 / len(cells))), 0.0)
    if within + between < 1e-20:  # all the runs tie
        return None
    summary = _Cells(means, sizes, within, within + between, freedom)
    effects = [_effect(cells, name, levels, summary) for name, levels in factors.items()]
    corrected = holm(np.array([effect.p for effect in effects]), len(effects))
    for effect, p in zip(effects, corrected.tolist(), strict=True):
        effect.p = p
    seeds = within / summary.total
    return Grid(
        task_label=cells[0].group.task_label,
        algo=cells[0].group.runs[0].algo,
        groups=[cell.group.label for cell in cells],
        settings=sorted(effects, key=lambda effect: -effect.share),
        interactions=max(1 - seeds - sum(effect.share for effect in effects), 0.0),
        seeds=seeds,
    )


def _effect(cells: list[_Cell], name: str, levels: Ints, summary: _Cells) -> SettingEffect:
    count = int(levels.max()) + 1
    cells_each = len(cells) / count
    means = np.bincount(levels, summary.means) / cells_each
    runs = cells_each**2 / np.bincount(levels, 1 / summary.sizes)  # what each mean is worth
    squares = float(runs @ np.square(means - np.average(means, weights=runs)))
    share, interval, p = _share(squares, count - 1, float(runs.sum()), summary)
    errors = special.stdtrit(summary.freedom, 1 - TAIL) * np.sqrt(summary.within / runs)
    examples = [cells[int(np.argmax(levels == level))] for level in range(count)]
    values = [
        ValueEffect(cell.settings.get(name), mean, (max(mean - error, 0.0), min(mean + error, 1.0)))
        for cell, mean, error in zip(examples, means.tolist(), errors.tolist(), strict=True)
    ]
    tied = [each for each in cells[0].keys if _levels(cells, each) == tuple(levels.tolist())]
    values.sort(key=lambda value: -value.probability)
    return SettingEffect(name, tied[1:], share, interval, p, values)


def _share(
    squares: float, freedom: int, runs: float, summary: _Cells
) -> tuple[float, Interval, float]:
    """A setting's share of the variance, minus what chance alone would give it, and the F test."""
    share = min(max(squares - freedom * summary.within, 0.0) / runs / summary.total, 1.0)
    if summary.within < 1e-12 * summary.total:  # the seeds make no difference
        return share, (share, share), float(share < 1e-9)
    f = squares / freedom / summary.within
    p = float(special.fdtrc(freedom, summary.freedom, f))
    rest = summary.total - share * summary.total

    def end(probability: float) -> float:
        """The share at which F would fall below the one observed with this probability."""
        if 1 - p <= probability:
            return 0.0
        shift = float(special.ncfdtrinc(freedom, summary.freedom, probability, f))
        variance = shift * summary.within / runs
        return variance / (variance + rest)

    return share, (min(end(1 - TAIL), share), max(end(TAIL), share)), p
