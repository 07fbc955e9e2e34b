"""Comparing recorded loops with other runs, once the user has stated that their task is the same.

The statement is about fitness alone. What else the runs record may still differ in meaning, so
each such thing is checked here, and then used, ignored or refused.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from evodb.analytics.compare.grouping import RunGroup
from evodb.analytics.compare.results import Measure, SameTask
from evodb.analytics.compare.run_curves import LOGGED_FRESH, Recorded, lacks_fresh_scores
from evodb.analytics.compare.score_notes import listed
from evodb.analytics.run_facts import is_minimised
from evodb.core.run import Run
from evodb.errors import BadInput
from evodb.store import points
from evodb.store.curve_fold import BEST, FRESH, CurveFold


def require_costs(runs: Sequence[Run], measured: Sequence[Run], by: Measure) -> None:
    """Raise `BadInput` unless the loops among the runs have costs that mean the same as others'."""
    loops = sorted(run.run for run in runs if run.external and run.evaluations)
    if loops and by == "seconds" and not all(run.external for run in runs):
        raise BadInput(
            "A recorded loop's CPU seconds aren't those of evodb's runs: they include compiling, "
            "and leave out other processes. Use `--by steps` or `--by evaluations`."
        )
    if loops and not any(run.external and run.evaluations for run in measured):
        raise BadInput(
            f"No {by} were recorded for {listed(loops)}. Give the recorder `steps=`, or use "
            "`--by evaluations`."
        )


def join_tasks(groups: Sequence[RunGroup]) -> tuple[list[RunGroup], SameTask | None]:
    """The groups under one task label, and what was joined. None if they had one task already.

    Raises `BadInput` if evodb itself ran several tasks, since it knows that those differ.
    """
    own = _task_labels([group for group in groups if not group.runs[0].external])
    if len(own) > 1:
        raise BadInput(
            f"--same-task joins recorded loops to one task, but evodb's own runs are on "
            f"{len(own)}: {'; '.join(own)}. Choose the runs with --task, --tag or their ids."
        )
    tasks = list(dict.fromkeys(own + _task_labels(groups)))
    if len(tasks) < 2:
        return list(groups), None
    task_label = f"{tasks[0]} (same task, as stated)"
    namesakes = Counter(group.method for group in groups)
    names = [group.method if namesakes[group.method] == 1 else group.label for group in groups]
    joined = [
        RunGroup(group.runs, task_label, name, name)
        for group, name in zip(groups, names, strict=True)
    ]
    negated = [group.method for group in joined if is_minimised(group.runs[0])]
    return joined, SameTask(task_label, tasks, negated if len(negated) < len(joined) else [])


def shared_threshold(runs: Sequence[Run], recorded: Recorded) -> float | None:
    """The fitness at which each of the runs was solved, if the loops name one and all runs agree.

    On a noisy task there is none: validation confirms evodb's solutions, but not a loop's.
    """
    thresholds = {_threshold_of(run) for run in runs if run.external}
    if len(thresholds) != 1 or any(_is_noisy(recorded.folds[run.run]) for run in runs):
        return None
    [threshold] = thresholds
    if threshold is None:
        return None
    agree = all(_solved_at_threshold(run, recorded.folds[run.run], threshold) for run in runs)
    return threshold if agree else None


def with_shared_scores(runs: Sequence[Run], recorded: Recorded) -> Recorded:
    """The curves, with the loops' logged fresh scores in the place of evodb's where those count.

    Raises `BadInput` if the task is noisy, and some of the runs lack the score that is needed.
    """
    folds = recorded.folds
    if recorded.series == BEST and any(_is_noisy(folds[run.run]) for run in runs):
        raise BadInput(
            "The task is noisy, so a run's best trial is its luckiest, and luck depends on the "
            "episodes in a trial. With --same-task, leave out `--metric best_fitness`."
        )
    if recorded.series or not any(folds[run.run].validates for run in runs):
        return recorded
    loops = sorted(run.run for run in runs if run.external)
    unlogged = [run for run in loops if LOGGED_FRESH not in folds[run].series]
    if unlogged:
        raise BadInput(
            "The task is noisy, so evodb scores its champions on fresh episodes. A loop's best "
            f"trial is partly luck, and there is no fresh score for {listed(unlogged)}. Let the "
            "loop play its champion on new episodes, and give the mean return, not a loss, to "
            "`recorder.log(fresh_fitness=...)`. Or compare whole generations with "
            "`--metric mean_fitness`."
        )
    unscored = sorted(run.run for run in runs if lacks_fresh_scores(folds[run.run]))
    if unscored:
        raise BadInput(
            f"Fresh scores are missing for {listed(unscored)}, and scores from validation are too "
            "high to set against a loop's. `evodb score RUN` adds them to a run that has stopped."
        )
    fresh = {
        run: replace(folds[run], validates=True, series={FRESH: folds[run].series[LOGGED_FRESH]})
        for run in loops
    }
    return recorded._replace(folds=folds | fresh)


def _task_labels(groups: Sequence[RunGroup]) -> list[str]:
    return list(dict.fromkeys(group.task_label for group in groups))


def _is_noisy(fold: CurveFold) -> bool:
    return fold.noisy or fold.validates


def _threshold_of(run: Run) -> float | None:
    """A loop's threshold, as a fitness."""
    given: Any = run.config["task"].get("threshold")
    if not isinstance(given, int | float):
        return None
    return 0.0 - given if is_minimised(run) else float(given)


def _solved_at_threshold(run: Run, fold: CurveFold, threshold: float) -> bool:
    """Whether the run was solved when its best fitness reached the threshold, and only then."""
    best = points.unpack(fold.series.get(BEST, b""))
    reached = best[:, points.VALUE] >= threshold
    if run.solved_at is None:
        return not reached.any()
    from_solution = best[:, points.COSTS.index("evaluations")] >= run.solved_at
    return bool(reached.any() and (reached == from_solution).all())
