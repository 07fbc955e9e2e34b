"""From run summaries and their curves to a comparison."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from evodb.analytics.compare import equal_cost
from evodb.analytics.compare.costs import cost_of
from evodb.analytics.compare.group_figures import GroupFigures, figures_of
from evodb.analytics.compare.grouping import RunGroup, forks_alone, group_runs
from evodb.analytics.compare.importance import grids_of
from evodb.analytics.compare.learning_curves import any_goes_well_past, end_of, learning_curve
from evodb.analytics.compare.pairs import compare_pairs
from evodb.analytics.compare.ranking import rank_methods
from evodb.analytics.compare.results import Comparison, Group, Measure, Pair, Scoring, SetAside
from evodb.analytics.compare.run_curves import (
    Recorded,
    RunCurve,
    curve_of,
    lacks_fresh_scores,
    quantity_of,
)
from evodb.analytics.compare.same_task import (
    join_tasks,
    require_costs,
    shared_threshold,
    with_shared_scores,
)
from evodb.core.arrays import Floats
from evodb.core.run import Run


def compare_runs(
    runs: Sequence[Run],
    by: Measure = "evaluations",
    recorded: Recorded | None = None,
    *,
    at: float | None = None,
    by_score: bool = False,
    named: Collection[int] = (),
    same_task: bool = False,
) -> Comparison:
    """Group the runs by task and configuration, and test each pair of groups on one task.

    Without their `recorded` curves, it has only what the summaries tell. Scores are taken `at`
    that cost, and with `by_score` they decide every pair. Forks that are `named` get a curve each,
    and count in nothing else. With `same_task`, which needs the curves, all groups have one task.
    """
    unmeasured = {run.run for run in runs if run.evaluations and cost_of(run, by) <= 0}
    measured = [run for run in runs if run.run not in unmeasured]
    groups, set_aside = group_runs(measured)
    if unmeasured:
        set_aside.append(SetAside(f"no {by} were recorded", sorted(unmeasured)))
    same = None
    if same_task:
        require_costs(runs, measured, by)
        groups, same = join_tasks(groups)
    by_task = defaultdict(list)
    for group in groups + forks_alone([run for run in measured if run.run in named], groups):
        by_task[group.task_label].append(group)
    if same:
        assert recorded
        joined = [run for group in by_task[same.task_label] for run in group.runs]
        same.threshold = shared_threshold(joined, recorded)
        recorded = with_shared_scores(joined, recorded)
        by_score = by_score or same.threshold is None
    comparison = Comparison(by, [], [], set_aside, by_score=by_score, same_task=same)
    tasks = [_Task(on_task, comparison, recorded, at) for on_task in by_task.values()]
    if at is not None:
        curves = [each for task in tasks for group in task.curves.values() for each in group]
        equal_cost.require_reached(curves, at, by)
    merits = {label: task.add_results() for label, task in zip(by_task, tasks, strict=True)}
    comparison.ranking = rank_methods(merits)
    return comparison


def solutions_settle(groups: Sequence[Group], pairs: Sequence[Pair]) -> bool:
    """Whether the costs to a solution are enough to compare these groups of one task."""
    some_median = any(group.median < math.inf for group in groups)
    return some_median and all(pair.test == "log-rank" for pair in pairs)


class _Task:
    """Adds one task's part to a comparison. `curves` has those of its runs, by group."""

    def __init__(
        self,
        groups: list[RunGroup],
        comparison: Comparison,
        recorded: Recorded | None,
        at: float | None,
    ) -> None:
        self._groups = {group.label: group for group in groups}
        self._comparison, self._recorded = comparison, recorded
        self.curves: dict[str, list[RunCurve]] = {}
        same = comparison.same_task
        self._uses_solutions = same is None or same.threshold is not None
        if recorded is None:
            return
        by = comparison.by
        self._quantity = quantity_of([run for group in groups for run in group.runs], recorded)
        for group in groups:
            curves = [curve_of(run, recorded, self._quantity, by) for run in group.runs]
            if not self._uses_solutions:
                curves = [each._replace(holds=False, solved=math.inf) for each in curves]
            self.curves[group.label] = curves
        counted = [group for group in groups if not group.is_fork] or groups
        self._counted = [each for group in counted for each in self.curves[group.label]]
        self._cost = equal_cost.common_cost(self._counted, by) if at is None else at
        self._cost_was_given = at is not None

    def add_results(self) -> dict[str, Floats]:
        """Add them, and return the merits of each method's runs, if all of those have one."""
        comparison = self._comparison
        groups = [group for group in self._groups.values() if not group.is_fork]
        ranked = sorted(map(self._figures, groups), key=self._place)
        pairs = compare_pairs(ranked, comparison.by, by_score=comparison.by_score)
        if not self._uses_solutions:
            for pair in pairs:
                pair.ert_ratio = pair.ert_ratio_interval = None
        comparison.groups += [figures.group for figures in ranked]
        comparison.pairs += pairs
        if self._recorded is None:
            return {}
        scoring = self._scoring(self._recorded, ranked, pairs)
        comparison.scorings.append(scoring)
        self._add_curves(scoring, [figures.group.label for figures in ranked])
        merits = self._merits(ranked)
        comparison.grids += grids_of(merits)
        return {group.method: each for group, each in merits}

    def _figures(self, group: RunGroup) -> GroupFigures:
        curves = self.curves.get(group.label)
        scores = equal_cost.scores_at(curves, self._quantity, self._cost) if curves else None
        return figures_of(group, self._comparison.by, scores)

    def _place(self, figures: GroupFigures) -> tuple[object, ...]:
        """The lowest ERT comes first, then the best unseen scores, then the best score."""
        group, score = figures.group, math.inf
        if group.score:
            score = group.score.iqm if self._quantity.lower_is_better else -group.score.iqm
        if self._comparison.by_score:
            return score, group.ert
        return group.ert, [-unseen.iqm for unseen in group.unseen.values()], score

    def _scoring(
        self, recorded: Recorded, ranked: list[GroupFigures], pairs: list[Pair]
    ) -> Scoring:
        runs = [run for group in self._groups.values() for run in group.runs]
        folds = [recorded.folds[run.run] for run in runs]
        kind = self._quantity.kind
        unscored = [run.run for run in runs if lacks_fresh_scores(recorded.folds[run.run])]
        trials, steps = np.sum([fold.fresh_cost for fold in folds], axis=0).tolist()
        spent = sum(run.steps if steps else run.evaluations for run in runs if not run.external)
        shortest = min(self._counted, key=lambda each: (each.holds, each.spent))
        is_cut = not shortest.holds and any_goes_well_past(self._counted, self._cost)
        return Scoring(
            task_label=next(iter(self._groups.values())).task_label,
            kind=kind,
            name=self._quantity.name,
            lower_is_better=self._quantity.lower_is_better,
            noisy=any(fold.noisy or fold.validates for fold in folds),
            cost=self._cost,
            cut_by=shortest.run.run if is_cut and not self._cost_was_given else None,
            decides=self._comparison.by_score
            or not solutions_settle([figures.group for figures in ranked], pairs),
            fresh_share=(steps or trials) / spent if kind == "fresh" else None,
            unscored=sorted(unscored) if kind == "validated" else [],
            uses_solutions=self._uses_solutions,
        )

    def _add_curves(self, scoring: Scoring, ranked: list[str]) -> None:
        longest = max(
            end_of(runs, max(each.spent for each in runs)) for runs in self.curves.values()
        )
        forks = [label for label, group in self._groups.items() if group.is_fork]
        for label in ranked + forks:
            group, runs = self._groups[label], self.curves[label]
            curve = learning_curve(group, runs, scoring, self._comparison.by, longest)
            if curve:
                self._comparison.curves.append(curve)

    def _merits(self, ranked: list[GroupFigures]) -> list[tuple[RunGroup, Floats]]:
        scores = [figures.scores for figures in ranked if figures.scores]
        if not scores:
            return []
        merits = equal_cost.merits(scores, sooner_wins=not self._comparison.by_score)
        return [
            (self._groups[figures.group.label], each)
            for figures, each in zip(ranked, merits, strict=True)
            if not np.isnan(each).any()
        ]
