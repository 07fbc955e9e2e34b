"""What a reader must know where recorded loops stand beside other runs."""

from evodb.analytics.compare.results import Comparison, SameTask, Scoring
from evodb.core.text import readable


def same_task_notes(comparison: Comparison) -> list[str]:
    """What the user's statement of one task means, or that they could make one."""
    same = comparison.same_task
    if same is None:
        return _offer(comparison)
    statement = (
        f"By your statement, these are the same task: {'; '.join(same.tasks)}. evodb can't check "
        "that their fitness and their costs measure the same."
    )
    scoring = comparison.scoring_of(same.task_label)
    assert scoring
    return [statement, *_on_scores(comparison, same, scoring), *_on_solutions(comparison, same)]


def _offer(comparison: Comparison) -> list[str]:
    """Recorded tasks with different names are seldom the same, so alone they get no note."""
    examples = [groups[0] for groups in comparison.tasks().values()]
    recorded = [group.task.casefold() for group in examples if group.external]
    if 0 < len(recorded) < len(examples) or len(set(recorded)) < len(recorded):
        return [
            "A recorded loop is tested only against loops with its task and task settings. If "
            "other runs had the same task, choose them, and state that with `--same-task`."
        ]
    return []


def _on_scores(comparison: Comparison, same: SameTask, scoring: Scoring) -> list[str]:
    lines = []
    if scoring.kind == "fresh":
        lines.append("A loop's score is the `fresh_fitness` that it logged last.")
    elif same.negated and scoring.kind != "metric":
        lines.append(f"The fitness of {', '.join(same.negated)} is the negated loss.")
    if scoring.noisy and scoring.kind == "mean":
        lines.append(
            "A generation's mean includes the search's random changes. It doesn't say which "
            "method finds the better champion."
        )
    if scoring.noisy and comparison.by == "evaluations":
        lines.append(
            "Evaluations may differ in their number of episodes. `--by steps` is fairer, if the "
            "loops recorded `steps=`."
        )
    return lines


def _on_solutions(comparison: Comparison, same: SameTask) -> list[str]:
    if same.threshold is not None:
        return [f"In all these runs, solved means a fitness of {readable(same.threshold)} or more."]
    if not any(group.solved for group in comparison.groups):
        return []
    note = (
        'Only scores count, because "solved" may mean different things in these runs. To compare '
        "solutions, the task must have no noise, and all runs the same `threshold`."
    )
    if any(group.solved and not group.external for group in comparison.groups):
        note += " Without --keep-going, evodb's runs have no scores after their solutions."
    return [note]
