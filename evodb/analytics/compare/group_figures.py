"""One group's figures, and the data behind them that the tests need."""

import math
import zlib
from collections import defaultdict
from typing import NamedTuple, TypeAlias

import numpy as np

from evodb.analytics.compare import estimates
from evodb.analytics.compare.costs import Sample
from evodb.analytics.compare.equal_cost import ScoresAtCost, summary_of
from evodb.analytics.compare.grouping import RunGroup
from evodb.analytics.compare.results import Group, Measure, Unseen
from evodb.core.arrays import Floats
from evodb.core.budget import MAX_EVALUATIONS, Budget
from evodb.core.identity import settings_key
from evodb.core.run import Run

_Rule: TypeAlias = tuple[Budget, bool]


class GroupFigures(NamedTuple):
    """A `Group` with what it was computed from.

    limits: those at which its runs were stopped, or would have been if unsolved.
    unseen: by set of episodes, each champion's mean return, as (runs).
    unseen_rule: the limits and `keep_going` of the runs in `unseen`.
    scores: those at the task's equal cost, if the runs' curves were read.
    """

    group: Group
    runs: list[Run]
    sample: Sample
    erts: estimates.ErtDraws | None
    limits: frozenset[Budget]
    unseen: dict[str, Floats]
    unseen_rule: _Rule | None
    scores: ScoresAtCost | None


def figures_of(members: RunGroup, by: Measure, scores: ScoresAtCost | None) -> GroupFigures:
    """Estimate all that a comparison says of one group."""
    runs = members.runs
    first = runs[0]
    seed = zlib.crc32(settings_key(first, "algo"))
    sample = Sample.of(runs, by)
    curve = estimates.SolutionCurve(sample)
    erts = estimates.draw_erts(sample, seed)
    rule, unseen = _unseen_means(runs)
    solved = len(sample.solutions)
    unfinished = sum(run.solved_at is None and not run.finished for run in runs)
    limits = sorted({run.limits for run in runs}, key=Budget.ceilings)
    budgets = [each.evaluations for each in limits if each.evaluations]
    group = Group(
        label=members.label,
        method=members.method,
        task_label=members.task_label,
        algo=first.algo,
        task=first.task,
        config=first.config,
        run_ids=[run.run for run in runs],
        runs=len(runs),
        solved=solved,
        unfinished=unfinished,
        budgets=(min(budgets), max(budgets)) if budgets else None,
        limits=[each.amounts() for each in limits],
        success=solved / len(runs),
        success_interval=estimates.success_interval(solved, unfinished, len(runs)),
        ert=sample.ert,
        ert_interval=erts.interval() if erts else None,
        median=curve.median,
        median_interval=curve.median_interval(),
        restricted_mean=curve.restricted_mean,
        unseen={name: _summary_of(means) for name, means in unseen.items()},
        curve=[(0.0, 0.0), *zip(curve.costs.tolist(), curve.probabilities.tolist(), strict=True)],
        score=summary_of(scores) if scores else None,
        external=first.external,
    )
    stops = frozenset(map(_limit, runs))
    return GroupFigures(group, runs, sample, erts, stops, unseen, rule, scores)


def _limit(run: Run) -> Budget:
    if run.solved_at is not None:
        # Another program states no budget.
        return Budget(MAX_EVALUATIONS) if run.external else run.limits
    if run.limits.reached(run.spent):
        return run.limits
    return Budget(**{unit: getattr(run.spent, unit) for unit in run.limits.amounts()})


def _unseen_means(runs: list[Run]) -> tuple[_Rule | None, dict[str, Floats]]:
    """A champion depends on when its run was told to stop, so only the commonest rule counts."""
    scored = [run for run in runs if run.unseen and run.finished]
    rules = {(run.limits, run.keep_going) for run in scored}

    def preference(rule: _Rule) -> tuple[object, ...]:
        return sum(_ends_as_under(run, rule) for run in scored), rule[0].ceilings(), rule[1]

    rule = max(rules, key=preference, default=None)
    means = defaultdict(list)
    for run in scored:
        if rule is None or not _ends_as_under(run, rule):
            continue
        for name, returns in run.unseen.items():
            if returns:
                means[name].append(_mean_return(returns))
    return rule, {name: np.array(values) for name, values in means.items()}


def _ends_as_under(run: Run, rule: _Rule) -> bool:
    """A run that stopped at its solution has the same champion under any budget that holds it."""
    limits, keep_going = rule
    if run.keep_going != keep_going:
        return False
    stopped_at_solution = run.solved_at is not None and not keep_going
    return run.limits == limits or (stopped_at_solution and run.spent.within(limits))


def _mean_return(returns: list[float | None]) -> float:
    """Leaving out an invalid episode would reward a champion for failing where it does badly."""
    valid = [value for value in returns if value is not None]
    if len(valid) < len(returns):
        return -math.inf
    return math.fsum(value / len(valid) for value in valid)


def _summary_of(means: Floats) -> Unseen:
    iqm, interval = estimates.interquartile_mean(means)
    return Unseen(iqm, interval, runs=len(means), invalid=int(np.isinf(means).sum()))
