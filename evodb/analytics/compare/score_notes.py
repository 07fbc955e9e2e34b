"""What a reader must know of a comparison's scores, learning curves and ranking."""

from collections.abc import Sequence

from evodb.analytics.compare.results import Comparison, Group, Scoring
from evodb.core.budget import in_words
from evodb.core.text import counted

_LISTED_RUNS = 8


def score_notes(comparison: Comparison, scoring: Scoring) -> list[str]:
    """The notes on the scores and the learning curves of one task."""
    task, cost = scoring.task_label, in_words(scoring.cost, comparison.by)
    groups, curves = comparison.tasks().get(task, []), comparison.curves_of(task)
    lines = _notes_on_kind(scoring, with_loops=any(group.external for group in groups))
    if scoring.cut_by:
        lines.append(
            f"Scores on {task} are at {cost}, where run {scoring.cut_by} ended. "
            "--at chooses another cost."
        )
    held = sum(group.score.held for group in groups if group.score)
    if held:
        tested = any(pair.cost and pair.task_label == task for pair in comparison.pairs)
        ties = " Tests count solved runs as tied." if tested and scoring.kind != "metric" else ""
        lines.append(
            f"On {task}, {counted(held, 'run')} stopped at a solution before {cost}, and the last "
            f"score stands from there on.{ties} --keep-going spends the whole budget."
        )
    solves_later = any(_solves_after(group, scoring.cost) for group in groups)
    if comparison.by_score and scoring.uses_solutions and solves_later:
        lines.append(f"On {task}, the column `solved` also counts solutions after {cost}.")
    lines += [note for group in groups for note in _notes_on_missing_scores(group, cost)]
    lines += [
        f"The curve of {curve.label} ends where its shortest run does: run {curve.cut_by}."
        for curve in curves
        if curve.cut_by not in (None, scoring.cut_by)
    ]
    return lines


def ranking_notes(comparison: Comparison) -> list[str]:
    """What the ranking and the grids leave out: late solutions, and whole groups."""
    lines = [note for each in comparison.scorings for note in _notes_on_cut(comparison, each)]
    ranking, groups = comparison.ranking, len(comparison.groups)
    left_out = groups - len(ranking.tasks) * len(ranking.standings) if ranking else 0
    if left_out:
        lines.append(
            f"The ranking leaves out {left_out:,} of {groups:,} groups: a method needs "
            "a score for all its runs on every task that is ranked."
        )
    return lines


def listed(runs: Sequence[int]) -> str:
    """Such as "run 3", or "runs 1, 2, 3, 4, 5, 6, 7, 8 and 12 more"."""
    more = f" and {len(runs) - _LISTED_RUNS:,} more" if len(runs) > _LISTED_RUNS else ""
    noun = "run" if len(runs) == 1 else "runs"
    return f"{noun} {', '.join(map(str, runs[:_LISTED_RUNS]))}{more}"


def _notes_on_cut(comparison: Comparison, scoring: Scoring) -> list[str]:
    """One short run limits these for all runs on its task, although the pairs' tests go on."""
    task = scoring.task_label
    parts = []
    if comparison.ranking and task in comparison.ranking.tasks:
        parts.append("the ranking")
    if comparison.grids_of(task):
        parts.append("the table of settings")
    if not parts or not scoring.cut_by or comparison.by_score:
        return []
    return [
        f"On {task}, nothing after {in_words(scoring.cost, comparison.by)} counts in "
        f"{' or '.join(parts)}, because run {scoring.cut_by} ended there. Resume it, "
        "or leave it out."
    ]


def _solves_after(group: Group, cost: float) -> bool:
    by_then = max(probability for spent, probability in group.curve if spent <= cost)
    return group.curve[-1][1] > by_then


def _notes_on_kind(scoring: Scoring, *, with_loops: bool) -> list[str]:
    task = scoring.task_label
    if scoring.fresh_share:
        whose = "evodb's own champions" if with_loops else f"The champions on {task}"
        return [
            f"{whose} played their fresh episodes after the runs had ended. That "
            f"added {scoring.fresh_share:.1%} to the work, and isn't counted as cost."
        ]
    if scoring.kind == "validated":
        return [
            f"Scores on {task} come from the validation that chose the champions, so they are "
            f"somewhat too high. Fresh ones are missing for {listed(scoring.unscored)}: "
            "`evodb score RUN` adds them to a run that has stopped."
        ]
    if scoring.noisy and scoring.kind == "mean":
        return [f"{task} is noisy, and its scores are those of whole generations, not champions."]
    if scoring.noisy and scoring.kind == "best":
        return [f"{task} is noisy, so its best trials are partly luck."]
    return []


def _notes_on_missing_scores(group: Group, cost: str) -> list[str]:
    values = group.score.values if group.score else [None] * group.runs
    missing = [run for run, value in zip(group.run_ids, values, strict=True) if value is None]
    if not missing:
        return []
    if not group.score:
        return [
            f"{group.label} has no score at {cost}: its runs had ended, or had recorded none. "
            "Episodes that were cut short don't count."
        ]
    return [
        f"{group.label} has no score at {cost} for {listed(sorted(missing))}. Its IQM is that of "
        "the others, and a verdict must hold whatever the missing scores are."
    ]
