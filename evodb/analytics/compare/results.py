"""The result of comparing runs. An infinite figure is one not reached, and is null in JSON."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

ALPHA = 0.05
"""The level of the tests, and the share of the intervals that may miss."""
TAIL = ALPHA / 2
"""The share of the intervals that may miss at one end."""
MIN_RUNS = 5
"""A verdict needs this many runs on each side."""
SLOW_TO_SCAN = 50
"""Runs from before format 0004 whose curves take a noticeable time to read."""

Measure: TypeAlias = Literal["evaluations", "steps", "seconds"]
Interval: TypeAlias = tuple[float, float]
ScoreKind: TypeAlias = Literal["best", "fresh", "validated", "mean", "metric"]


class SetAside(Struct):
    """Runs that count in no figure."""

    reason: str
    runs: list[int]


class SameTask(Struct):
    """The `tasks` that the user stated to be the same, which count as the one in `task_label`.

    negated: the methods that minimised where others didn't, so their scores are negated losses.
    threshold: the fitness that solved the task in every run, if there is one. Without it, each
        group's figures on solutions follow its own rule, and scores alone decide.
    """

    task_label: str
    tasks: list[str]
    negated: list[str]
    threshold: float | None = None


class Unseen(Struct):
    """The interquartile mean of `runs` champions' mean returns on one set of unseen episodes.

    `invalid` champions had a return of NaN or infinity. They rank lowest, with a mean of -inf.
    """

    iqm: float
    interval: Interval | None
    runs: int
    invalid: int = 0


class Score(Struct):
    """The interquartile mean of `runs` runs' scores, at the cost and of the kind in `Scoring`.

    held: how many had stopped before, at their solution, and keep their last score.
    values: each run's score, in the order of the group's `run_ids`, or None if it has none.
    """

    iqm: float
    interval: Interval | None
    runs: int
    held: int
    values: list[float | None]


class Group(Struct, kw_only=True):
    """Independent runs of one configuration on one task. Intervals are at 95%.

    `method` tells it from the other groups on its task, and `label` from all others.
    `unfinished` counts unsolved runs that haven't spent their budget. `curve` has the corners of a
    staircase, as (cost, probability of a solution), from (0, 0) to the longest run's cost.
    `limits` has each different budget of its runs, by unit, and `budgets` the range of those in
    evaluations, if there are any. `score` is None if no run has one at the task's equal cost.
    `external` runs were recorded from another program's loop.
    """

    label: str
    method: str
    task_label: str
    algo: str
    task: str
    config: dict[str, dict[str, Any]]
    run_ids: list[int]
    runs: int
    solved: int
    unfinished: int
    budgets: Interval | None
    limits: list[dict[str, float]]
    success: float
    success_interval: Interval
    ert: float
    ert_interval: Interval | None
    median: float
    median_interval: Interval | None
    restricted_mean: float
    unseen: dict[str, Unseen]
    curve: list[tuple[float, float]]
    score: Score | None = None
    external: bool = False


class Pair(Struct, kw_only=True):
    """Two groups on one task, by label. `a` is the one that comes first in `groups`.

    test: on costs (log-rank) or on scores (rank-sum). It is None, like `p` and `effect`, if
        nothing could be compared; `verdict` says why.
    cost: that at which scores were compared. None for costs and for unseen scores.
    p: corrected for all pairs on the task.
    effect: the probability that a run of `a` beats one of `b`. For scores it has an interval.
    ert_ratio: b's ERT over a's.
    better: the label of the group that the test favours, if it detects a difference.
    """

    a: str
    b: str
    task_label: str
    test: Literal["log-rank", "rank-sum"] | None
    p: float | None
    p_uncorrected: float | None
    effect: float | None
    ert_ratio: float | None
    ert_ratio_interval: Interval | None
    better: str | None
    verdict: str
    effect_interval: Interval | None = None
    cost: float | None = None


class Scoring(Struct, kw_only=True):
    """What the scores and the learning curves of one task are.

    kind: the best trial so far; the champion on fresh episodes; its mean in the validation that
        chose it; a generation's mean fitness; or a metric. `name` says it in words.
    lower_is_better: the scores are losses or a minimised objective, in the user's own sign.
    cost: that at which the groups are scored.
    cut_by: the run that sets a default cost well below what others spent.
    decides: solutions don't settle the comparison, so the scores are what to show.
    fresh_share: what the fresh episodes cost, as a share of the runs' steps, or else their trials.
    unscored: the runs whose lack of fresh scores made the kind "validated".
    uses_solutions: false where a solution doesn't mean the same in all runs. See `SameTask`.
    """

    task_label: str
    kind: ScoreKind
    name: str
    lower_is_better: bool
    noisy: bool
    cost: float
    cut_by: int | None
    decides: bool
    fresh_share: float | None
    unscored: list[int]
    uses_solutions: bool = True


class Curve(Struct, kw_only=True):
    """The learning curve of a group, or of one fork: the IQM of its runs' scores at each cost.

    low, high: the 95% interval at each cost, or None where the runs are too few for one.
    cut_by: the run that ends the curve well before others of its group end.
    """

    label: str
    method: str
    task_label: str
    run_ids: list[int]
    costs: list[float]
    iqm: list[float]
    low: list[float | None]
    high: list[float | None]
    cut_by: int | None


class Standing(Struct, kw_only=True):
    """One method in a ranking. The intervals need 5 runs of each method on each task.

    probability: that one of its runs beats one of another method, on a task drawn at random.
    mean_rank: its expected place, from 1, among one run of each method on such a task.
    """

    method: str
    probability: float
    probability_interval: Interval | None
    mean_rank: float
    mean_rank_interval: Interval | None


class Ranking(Struct):
    """The methods that ran on all these tasks, the best first."""

    tasks: list[str]
    standings: list[Standing]


class ValueEffect(Struct):
    """The probability that a run with this value beats one drawn from the whole grid."""

    value: Any
    probability: float
    interval: Interval


class SettingEffect(Struct):
    """How much one setting of a grid matters.

    tied_to: other settings that change only together with it, so their effects are in its own.
    share: of the variance of the runs' ranks, that which this setting explains by itself.
    p: of the F test that it has no such effect, corrected for the grid's other settings.
    values: the best first.
    """

    name: str
    tied_to: list[str]
    share: float
    interval: Interval
    p: float
    values: list[ValueEffect]


class Grid(Struct, kw_only=True):
    """The groups of one algorithm on one task that have every combination of some values.

    settings: that which matters most comes first.
    interactions, seeds: the shares of the variance that are left to combinations, and to chance.
    """

    task_label: str
    algo: str
    groups: list[str]
    settings: list[SettingEffect]
    interactions: float
    seeds: float


class Comparison(Struct):
    """Groups and curves come task by task, with the lowest ERT first, or the best score.

    by_score: scores decide every pair and the order, as when a cost or a metric was asked for.
    scorings: one for each task, unless the runs' curves weren't read.
    ranking: None unless two methods ran on two tasks.
    scanned: how many runs are from before format 0004, whose curves take a scan of their trials.
    same_task: what the user's statement joined, or None.
    """

    by: Measure
    groups: list[Group]
    pairs: list[Pair]
    set_aside: list[SetAside]
    by_score: bool = False
    scorings: list[Scoring] = []
    curves: list[Curve] = []
    ranking: Ranking | None = None
    grids: list[Grid] = []
    scanned: int = 0
    same_task: SameTask | None = None

    def scoring_of(self, task_label: str) -> Scoring | None:
        """What the scores on this task are."""
        return next((each for each in self.scorings if each.task_label == task_label), None)

    def curves_of(self, task_label: str) -> list[Curve]:
        """The learning curves on this task."""
        return [curve for curve in self.curves if curve.task_label == task_label]

    def grids_of(self, task_label: str) -> list[Grid]:
        """The grids on this task."""
        return [grid for grid in self.grids if grid.task_label == task_label]

    def pairs_of(self, task_label: str) -> list[Pair]:
        """The pairs on this task."""
        return [pair for pair in self.pairs if pair.task_label == task_label]

    def task_labels(self) -> list[str]:
        """Every task in order, also one that has only forks and so no group."""
        return [each.task_label for each in self.scorings] or list(self.tasks())

    def tasks(self) -> dict[str, list[Group]]:
        """The groups by the label of their task."""
        tasks: dict[str, list[Group]] = {}
        for group in self.groups:
            tasks.setdefault(group.task_label, []).append(group)
        return tasks

    @property
    def unit(self) -> str:
        """What the costs are counted in, in words."""
        return {"steps": "simulated steps", "seconds": "CPU seconds"}.get(self.by, self.by)
