"""Testing each pair of groups on one task, and putting the outcome in words."""

import math
from itertools import combinations
from typing import NamedTuple, cast

import numpy as np

from evodb.analytics.compare import improvement, significance
from evodb.analytics.compare.costs import Sample, cost_of
from evodb.analytics.compare.equal_cost import merits
from evodb.analytics.compare.group_figures import GroupFigures
from evodb.analytics.compare.results import ALPHA, MIN_RUNS, Group, Interval, Measure, Pair
from evodb.analytics.compare.run_curves import Quantity
from evodb.analytics.compare.significance import Significance
from evodb.core.arrays import Floats
from evodb.core.budget import in_words, shared_unit
from evodb.core.run import Run
from evodb.core.text import printable

MAX_GROUPS_IN_ALL_PAIRS = 64


class _Test(NamedTuple):
    """A test of costs, or else of scores.

    where: what the verdict is limited to, such as " at 500 steps".
    lead: what the better group does, such as "scores higher". None if costs were compared.
    incomplete: some runs have no score, and were counted against the leading group.
    """

    outcome: Significance
    effect: float
    fewest_runs: int
    where: str = ""
    lead: str | None = None
    effect_interval: Interval | None = None
    cost: float | None = None
    incomplete: bool = False


def compare_pairs(groups: list[GroupFigures], by: Measure, *, by_score: bool) -> list[Pair]:
    """The pairs among the groups of one task, which come with the best first.

    With `by_score`, their scores at equal cost decide, however many runs were solved.
    """
    if len(groups) <= MAX_GROUPS_IN_ALL_PAIRS:
        chosen = list(combinations(groups, 2))
    else:
        chosen = [(groups[0], other) for other in groups[1:]]
    family = math.comb(len(groups), 2)
    tests = [_test_scores(a, b, by) if by_score else _test(a, b, by) for a, b in chosen]
    uncorrected = np.array([test.outcome.p if test else 1.0 for test in tests])
    corrected = significance.holm(uncorrected, family).tolist()
    pairs = []
    for (a, b), test, p in zip(chosen, tests, corrected, strict=True):
        pair = _untested_pair(a, b)
        if test:
            pair.test = "log-rank" if test.lead is None else "rank-sum"
            pair.p = p
            pair.p_uncorrected = test.outcome.p
            pair.effect, pair.effect_interval = test.effect, test.effect_interval
            pair.cost = test.cost
            pair.better, pair.verdict = _verdict(a.group, b.group, test, p, family)
        elif by_score:
            pair.verdict = f"not compared: {_who_lacks_scores(a, b, by)}"
        else:
            pair.verdict = f"not compared: {_why_not_compared(a, b, by)}"
        pairs.append(pair)
    return pairs


def _untested_pair(a: GroupFigures, b: GroupFigures) -> Pair:
    return Pair(
        a=a.group.label,
        b=b.group.label,
        task_label=a.group.task_label,
        test=None,
        p=None,
        p_uncorrected=None,
        effect=None,
        ert_ratio=b.group.ert / a.group.ert if a.group.solved else None,
        ert_ratio_interval=b.erts.ratio_interval(a.erts) if a.erts and b.erts else None,
        better=None,
        verdict="",
    )


def _test(a: GroupFigures, b: GroupFigures, by: Measure) -> _Test | None:
    """Costs decide, unless there are too few solutions for that, as in most games.

    The choice looks only at the pooled runs, not at their groups, so it doesn't bias the test.
    """
    on_costs = _test_costs(a, b, by)
    if on_costs and (on_costs.outcome.smallest_p < ALPHA or on_costs.fewest_runs < MIN_RUNS):
        return on_costs
    return _test_unseen(a, b) or _test_scores(a, b, by) or on_costs


def _test_costs(a: GroupFigures, b: GroupFigures, by: Measure) -> _Test | None:
    ours, theirs, horizon = a.sample, b.sample, math.inf
    same_budgets = len(a.limits | b.limits) == 1
    in_own_unit = shared_unit(a.limits | b.limits) == by
    if not same_budgets and in_own_unit:
        horizon = _horizon(a, b, by)
        ours, theirs = ours.until(horizon), theirs.until(horizon)
    if not len(ours.solutions) and not len(theirs.solutions):
        return None
    outcome = significance.log_rank(ours, theirs, same_budgets=same_budgets)
    if not same_budgets and not in_own_unit:
        outcome = _allowing_for_early_stops(a, b, by, outcome)
    effect = significance.probability_sooner(a.sample, b.sample)
    is_cut = horizon < max(a.sample.costs[-1], b.sample.costs[-1])
    where = f" within {in_words(horizon, by)}" if is_cut else ""
    return _Test(outcome, effect, min(len(ours), len(theirs)), where)


def _horizon(a: GroupFigures, b: GroupFigures, unit: str) -> float:
    """The lower of the two groups' largest limits."""
    return float(min(max(getattr(each, unit) for each in group.limits) for group in (a, b)))


def _allowing_for_early_stops(
    a: GroupFigures, b: GroupFigures, by: Measure, outcome: Significance
) -> Significance:
    """Test again, with the leading group's runs that stopped early counted as never solved.

    It is for budgets in another unit than the costs. If a poor network takes few steps, a small
    budget in evaluations removes just the poor runs after few steps, which flatters their group.
    Where the budgets share no unit, any unsolved run may have stopped early.
    """
    leader, other = (a, b) if outcome.favours_a else (b, a)
    unit = shared_unit(a.limits | b.limits)
    longest = max(_spent_within_limit(run, unit) for run in a.runs + b.runs) if unit else math.inf

    def stopped_early(run: Run) -> bool:
        return run.solved_at is None and (unit is None or _spent_within_limit(run, unit) < longest)

    costs = [math.inf if stopped_early(run) else cost_of(run, by) for run in leader.runs]
    worst_case = Sample(
        np.array(costs), np.array([run.solved_at is not None for run in leader.runs])
    )
    again = significance.log_rank(worst_case, other.sample, same_budgets=False)
    return outcome._replace(p=max(outcome.p, again.p) if again.favours_a else 1.0)


def _spent_within_limit(run: Run, unit: str) -> float:
    """The run's cost in the unit of its limit, without what its last trial took beyond that."""
    cost = cost_of(run, cast(Measure, unit))
    return min(cost, getattr(run.limits, unit) or cost)


def _test_unseen(a: GroupFigures, b: GroupFigures) -> _Test | None:
    name = _shared_unseen(a, b)
    if name is None or a.unseen_rule != b.unseen_rule:
        return None
    ranks = significance.mean_ranks(np.append(a.unseen[name], b.unseen[name]))
    ours, theirs = (
        np.append(known, np.full(each.group.runs - len(known), np.nan))
        for each, known in zip((a, b), np.split(ranks, [len(a.unseen[name])]), strict=True)
    )
    return _rank_sum(ours, theirs, f" on unseen {printable(name)}", "scores higher")


def _test_scores(a: GroupFigures, b: GroupFigures, by: Measure) -> _Test | None:
    if not (a.scores and b.scores and a.group.score and b.group.score):
        return None
    ours, theirs = merits([a.scores, b.scores])
    where, lead = f" at {in_words(a.scores.cost, by)}", _lead(a.scores.quantity)
    if a.scores.held or b.scores.held:  # then the test isn't one of the values at that cost alone
        if a.scores.quantity.kind == "metric":
            where += " or an earlier solution"
        elif a.scores.quantity.kind == "mean":
            lead = f"solves more often or {lead}"
    return _rank_sum(ours, theirs, where, lead)._replace(cost=a.scores.cost)


def _rank_sum(ours: Floats, theirs: Floats, where: str, lead: str) -> _Test:
    """Test the runs' ranks, which are above 0, or NaN for a run that has no score."""
    known = ours[~np.isnan(ours)], theirs[~np.isnan(theirs)]
    fewest, outcome = min(map(len, known)), significance.rank_sum(*known)
    effect = improvement.probability_higher(*known)
    interval = improvement.pair_interval(*known) if fewest >= MIN_RUNS else None
    test = _Test(outcome, effect, fewest, where, lead, interval)
    if not np.isnan(np.append(ours, theirs)).any():
        return test
    # Runs may be missing because they were poor, so the lead must hold whatever they'd score.
    leader, other = (ours, theirs) if outcome.favours_a else (theirs, ours)
    again = significance.rank_sum(np.nan_to_num(leader, nan=0), np.nan_to_num(other, nan=np.inf))
    p = max(outcome.p, again.p) if again.favours_a else 1.0
    return test._replace(outcome=outcome._replace(p=p), incomplete=True)


def _lead(quantity: Quantity) -> str:
    if quantity.kind == "validated":
        return "scores higher in validation"
    if quantity.kind in ("best", "fresh"):
        return "has the lower loss" if quantity.lower_is_better else "scores higher"
    name = quantity.name.removeprefix("generation's ")
    return f"has the {'lower' if quantity.lower_is_better else 'higher'} {name}"


def _who_lacks_scores(a: GroupFigures, b: GroupFigures, by: Measure) -> str:
    assert a.scores
    lacking = [each.group.method for each in (a, b) if not each.group.score]
    who = f"{lacking[0]} has no" if len(lacking) == 1 else "neither has a"
    return f"{who} score at {in_words(a.scores.cost, by)}"


def _shared_unseen(a: GroupFigures, b: GroupFigures) -> str | None:
    return next((name for name in a.unseen if name in b.unseen), None)


def _why_not_compared(a: GroupFigures, b: GroupFigures, by: Measure) -> str:
    reason = "neither solved the task"
    if a.group.solved or b.group.solved:
        reason += f" within the {in_words(_horizon(a, b, by), by)} that both had"
    if a.scores:
        return f"{reason}, and {_who_lacks_scores(a, b, by)}"
    if _shared_unseen(a, b) is not None:
        return f"{reason}, and their unseen scores come from different budgets or stopping rules"
    if a.unseen or b.unseen:
        return f"{reason}, and they share no unseen scores"
    return f"{reason}, and there are no unseen scores"


def _verdict(a: Group, b: Group, test: _Test, p: float, family: int) -> tuple[str | None, str]:
    """The label of the better group, if the test finds one, and the verdict."""
    if test.fewest_runs < MIN_RUNS:
        return None, f"too few runs to tell: each needs {MIN_RUNS}"
    where = test.where
    if p >= ALPHA:
        if test.incomplete:
            return None, f"too few runs have a score{where} to tell"
        if test.lead is None and test.outcome.smallest_p >= ALPHA:
            return None, f"too few solutions to tell{where}"
        if test.outcome.smallest_p < ALPHA <= test.outcome.smallest_p * family:
            return None, f"too few runs to tell among {family:,} pairs"
        return None, f"no detectable difference{where}"
    better, worse = (a, b) if test.outcome.favours_a else (b, a)
    if test.lead is not None:
        return better.label, f"{better.method} {test.lead}{where}"
    verdict = f"{better.method} solves sooner{where}"
    wins = test.effect if better is a else 1 - test.effect
    if wins < 0.5:
        verdict = f"{better.method} solves sooner in the long run, but {worse.method} at first"
    elif worse.ert < better.ert:
        verdict += f", but {worse.method} has the lower ERT"
    return better.label, verdict
