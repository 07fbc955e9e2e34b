"""A comparison as tables of text and notes."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from evodb.analytics.compare.results import (
    ALPHA,
    SLOW_TO_SCAN,
    Comparison,
    Grid,
    Group,
    Interval,
    Pair,
    Ranking,
    Score,
    Scoring,
    Unseen,
)
from evodb.analytics.compare.same_task_notes import same_task_notes
from evodb.analytics.compare.score_notes import listed, ranking_notes, score_notes
from evodb.core.budget import UNIT_NAMES, Budget, in_words, plain_number, shared_unit
from evodb.core.text import printable, readable_setting

_MOST_PAIRS_SHOWN = 15
_FEWEST_DIGITS, _MOST_DIGITS = 3, 6


class TextTable(NamedTuple):
    """A table whose cells are ready to print."""

    headers: list[str]
    rows: list[list[str]]


def figure(value: float, digits: int = _FEWEST_DIGITS) -> str:
    """So many significant digits, or every digit of the whole part unless it is huge."""
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    is_whole = 10 ** (digits - 1) - 0.05 <= abs(value) < 1e15
    return f"{value:,.0f}" if is_whole else f"{value:,.{digits}g}"


def with_interval(
    value: float | None, interval: Interval | None, write: Callable[[float], str] = figure
) -> str:
    """As "12 [9, 15]", or the value alone if it has no interval, or nothing for None."""
    if value is None:
        return ""
    return write(value) + (f" [{write(interval[0])}, {write(interval[1])}]" if interval else "")


def group_table(
    groups: Sequence[Group], scoring: Scoring | None = None, *, by_score: bool = False
) -> TextTable:
    """A row for each of the groups, which are on one task.

    It has their scores if `scoring` decides. Their costs are then left out if none was solved,
    and with `by_score` so are the unseen returns, which are from the runs' ends.
    """
    with_scores = bool(scoring and scoring.decides)
    columns = {"method": [group.method for group in groups]}
    if scoring and not scoring.uses_solutions:
        columns["runs"] = [str(group.runs) for group in groups]
    else:
        columns["solved"] = [f"{group.solved}/{group.runs}" for group in groups]
    if not by_score and (not with_scores or any(group.solved for group in groups)):
        columns |= {
            "success %": [with_interval(g.success, g.success_interval, _percent) for g in groups],
            "ERT": [with_interval(group.ert, group.ert_interval) for group in groups],
            "median": [with_interval(group.median, group.median_interval) for group in groups],
        }
        if with_scores and all(group.median == math.inf for group in groups):
            del columns["median"]
    if with_scores:
        columns["score IQM"] = _iqms([group.score for group in groups], groups)
    for name in () if by_score else dict.fromkeys(name for g in groups for name in g.unseen):
        columns[f"unseen {name} IQM"] = _iqms([g.unseen.get(name) for g in groups], groups)
    return _table_of(columns)


def pair_table(
    pairs: Sequence[Pair], groups: Sequence[Group], *, by_score: bool = False
) -> TextTable:
    """A row for each of the pairs. `groups` holds at least those that they name."""
    method = {group.label: group.method for group in groups}
    columns = {
        "a": [method[pair.a] for pair in pairs],
        "b": [method[pair.b] for pair in pairs],
        "P(a wins)": [with_interval(p.effect, p.effect_interval, _hundredths) for p in pairs],
        "ERT b/a": [with_interval(pair.ert_ratio, pair.ert_ratio_interval) for pair in pairs],
        "p": ["" if pair.p is None else _p_value(pair.p) for pair in pairs],
        "verdict": [pair.verdict for pair in pairs],
    }
    if by_score or not any(columns["ERT b/a"]):
        del columns["ERT b/a"]
    return _table_of(columns)


def ranking_table(ranking: Ranking) -> TextTable:
    """A row for each method, the best first."""
    rows = [
        [
            each.method,
            with_interval(each.mean_rank, each.mean_rank_interval, _hundredths),
            with_interval(each.probability, each.probability_interval, _hundredths),
        ]
        for each in ranking.standings
    ]
    return TextTable(["method", "mean rank", "P(beats another)"], rows)


def grid_table(grid: Grid) -> TextTable:
    """A row for each value of each setting, and then the shares that no one setting explains."""
    rows = []
    for setting in grid.settings:
        name = printable(", ".join([setting.name, *setting.tied_to]))
        lead = [name, with_interval(setting.share, setting.interval, _percent), _p_value(setting.p)]
        for each in setting.values:
            wins = with_interval(each.probability, each.interval, _hundredths)
            rows.append([*lead, readable_setting(each.value) or "none", wins])
            lead = ["", "", ""]
    if len(grid.settings) > 1:
        rows.append(["(interactions)", _percent(grid.interactions), "", "", ""])
    rows.append(["(seeds)", _percent(grid.seeds), "", "", ""])
    return TextTable(["setting", "variance %", "p", "value", "P(beats the grid)"], rows)


def grid_caption(grid: Grid) -> str:
    """Whose settings a grid has."""
    which = f"{printable(grid.algo)} on {grid.task_label}"
    return f"Settings of {which}, in a grid of {len(grid.groups)} groups"


def overview_pairs(comparison: Comparison, task: str) -> list[Pair]:
    """The pairs on a task or, if they are too many to read, those of its best group."""
    pairs = comparison.pairs_of(task)
    if len(pairs) <= _MOST_PAIRS_SHOWN:
        return pairs
    best = comparison.tasks()[task][0]
    return [pair for pair in pairs if pair.a == best.label]


def score_caption(comparison: Comparison, scoring: Scoring) -> str:
    """What the scores on a task are, such as "best fitness so far, at 500 steps"."""
    caption = f"{scoring.name}, at {in_words(scoring.cost, comparison.by)}"
    return f"{caption} (lower is better)" if scoring.lower_is_better else caption


def order_caption(comparison: Comparison) -> str:
    """How the ranking and the grids tell which of two runs is the better."""
    if not comparison.by_score:
        return f"A run wins by a solution in fewer {comparison.unit}, else by its score."
    if any(each.kind == "metric" and not each.lower_is_better for each in comparison.scorings):
        return "A run wins by the higher value at equal cost."
    return "A run wins by its score at equal cost."


def notes(comparison: Comparison, *, all_scores: bool = False) -> list[str]:
    """What a reader must know to trust the figures.

    Those on scores come where scores decide, or everywhere with `all_scores`.
    """
    lines = [f"Left out, {listed(each.runs)}: {each.reason}." for each in comparison.set_aside]
    lines += same_task_notes(comparison)
    for group in comparison.groups:
        if group.unfinished and not comparison.by_score:
            lines.append(
                f"{group.label}: {group.unfinished} of {group.runs} runs are running, interrupted "
                "or failed, and count as unsolved at what they have spent."
            )
        for name, score in group.unseen.items():
            if score.invalid:
                lines.append(
                    f"{group.label}: {score.invalid} of {score.runs} champions had an invalid "
                    f"return on unseen {name}, and rank lowest."
                )
    if not comparison.by_score:
        for task, groups in comparison.tasks().items():
            lines += _notes_on_budgets(task, groups, comparison.by)
    for scoring in comparison.scorings:
        if all_scores or scoring.decides:
            lines += score_notes(comparison, scoring)
    if any(len(grid.groups) == 2 for grid in comparison.grids):
        lines.append("A setting's p is approximate. In a grid of two groups, go by their pair's p.")
    if comparison.scanned >= SLOW_TO_SCAN:
        effect = "and slow to compare"
        if not comparison.scorings:
            effect = "so learning curves, a ranking and grids come only with --only or --plot"
        lines.append(
            f"{comparison.scanned:,} runs are from before format 0004, {effect}. "
            "`evodb merge OLD --db NEW` makes a copy of the database in which they are quick."
        )
    return lines + ranking_notes(comparison)


def _table_of(columns: dict[str, list[str]]) -> TextTable:
    return TextTable(list(columns), list(map(list, zip(*columns.values(), strict=True))))


def _notes_on_budgets(task: str, groups: Sequence[Group], by: str) -> list[str]:
    limits: list[dict[str, Any]] = [each for group in groups for each in group.limits]
    budgets = sorted({Budget(**each) for each in limits}, key=Budget.ceilings)
    unit = shared_unit(budgets)
    some_unsolved = any(group.solved < group.runs for group in groups)
    lines = []
    if len(budgets) > 1 and (some_unsolved or any(group.unseen for group in groups)):
        if unit:
            low, high = (plain_number(getattr(budgets[end], unit)) for end in (0, -1))
            named = "" if unit == "evaluations" else f" {UNIT_NAMES[unit]}"
            how = f"range from {low} to {high}{named}"
        else:
            how = f"differ, from {budgets[0]} to {budgets[-1]}"
        lines.append(
            f"Budgets on {task} {how}. The median, the score and the test allow for that; the "
            "other figures depend on the budget."
        )
        if len({group.external for group in groups}) > 1:
            lines[-1] += " A loop's budget is taken to be the evaluations that it spent."
    if some_unsolved and unit not in (None, "evaluations", by):
        lines.append(
            f"Budgets on {task} are in {unit}, so its unsolved runs had unequal {by}. "
            f"`--by {unit}` compares at equal cost."
        )
    return lines


def _p_value(p: float) -> str:
    """Two digits, unless those would put it on the wrong side of the level."""
    return f"{math.floor(p * 1e4) / 1e4:g}" if 0.99 * ALPHA <= p < ALPHA else f"{p:.2g}"


def _iqms(scores: Sequence[Score | Unseen | None], groups: Sequence[Group]) -> list[str]:
    """With digits enough to tell the groups apart, and each IQM from the ends of its interval."""
    known = [score for score in scores if score]
    sets = [{each.iqm for each in known}, *({each.iqm, *(each.interval or ())} for each in known)]
    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
        write = partial(figure, digits=digits)
        if all(len(set(map(write, values))) == len(values) for values in sets):
            break
    return [_iqm(score, group, write) for score, group in zip(scores, groups, strict=True)]


def _iqm(score: Score | Unseen | None, group: Group, write: Callable[[float], str]) -> str:
    if score is None:
        return ""
    counted = f" ({score.runs} runs)" if score.runs != group.runs else ""
    return with_interval(score.iqm, score.interval, write) + counted


def _percent(share: float) -> str:
    return f"{100 * share:.0f}"


def _hundredths(value: float) -> str:
    return f"{value:.2f}"
