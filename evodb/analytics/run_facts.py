"""A run's outcome and settings as labelled text, for the CLI and the TUI alike."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from statistics import fmean

from evodb.core.budget import Budget, plain_number
from evodb.core.run import Run
from evodb.core.text import counted, printable, readable, readable_setting
from evodb.store.provenance import ProvenanceEntry

_ALL_SHORT = "none: every trial so far was cut short"
_EXTERNAL = "from another program's loop, so it can't be resumed or replayed by evodb"


def run_table(
    runs: Sequence[Run], *, of_one_group: bool = False
) -> tuple[list[str], list[list[object]]]:
    """The headers and a row for each run, without the columns that apply to none of them.

    Runs `of_one_group` have their digests in place of the algorithm and task that they share.
    """
    fields = ["run", "name", "algo", "task", "seed", "status", "evaluations"]
    if not any(run.name for run in runs):
        fields.remove("name")
    if any(run.max_steps for run in runs):
        fields.append("steps")
    if any(run.max_seconds for run in runs):
        fields.append("seconds")
    if any(run.validated_fitness is not None for run in runs):
        fields.append("validated_fitness")
    fields.append("best_fitness")
    if any(run.restarts for run in runs):
        fields.append("restarts")
    if any(run.unrepeatable for run in runs):
        fields.append("unrepeatable")
    if any(run.tags for run in runs):
        fields.append("tags")
    if of_one_group:
        fields = [field for field in fields if field not in ("algo", "task")] + ["digest"]
    return fields, [[_cell(run, field) for field in fields] for run in runs]


def summary_facts(run: Run) -> dict[str, str]:
    """Which run it is, its `outcome_facts` and its digest, by label."""
    named = {"name": printable(run.name)} if run.name else {}
    return {
        "run": str(run.run),
        **named,
        "algo": printable(f"{run.algo} (preset {run.preset})" if run.preset else run.algo),
        "task": printable(run.task),
        **outcome_facts(run),
        "digest": run.digest,
    }


def outcome_facts(run: Run) -> dict[str, str]:
    """What came of a run, by label. Facts that don't apply to it are left out."""
    facts: dict[str, object] = {
        "seed": "unknown" if run.seed is None else run.seed,
        "status": _status(run),
        "error": run.error,
        "unrepeatable": run.unrepeatable,
        "evaluations": spending(run, "evaluations"),
        "generations": f"{run.generations:,}",
        "restarts": f"{run.restarts:,}" if run.restarts else None,
    }
    if run.validated_fitness is None:
        facts["best fitness"] = _ALL_SHORT if only_short_trials(run) else run.best_fitness
        if is_minimised(run) and run.best_fitness is not None:
            facts["lowest loss"] = 0.0 - run.best_fitness
    else:
        facts["validated fitness"] = validated_text(run.validated_fitness)
        facts["luckiest trial"] = run.best_fitness
    if run.champion_trial:
        facts["champion"] = f"blueprint {run.champion_blueprint}, in trial {run.champion_trial}"
    for suite, scores in run.unseen.items():
        facts[f"unseen {suite}"] = _mean(scores)
    facts["cost"] = f"{spending(run, 'steps')} steps, {spending(run, 'seconds')} CPU seconds"
    if run.forked_from:
        facts["forked"] = f"after generation {run.forked_at}"
    if run.external:
        facts["recorded"] = _EXTERNAL
    facts["tags"] = ", ".join(run.tags) or None
    for number, note in enumerate(run.notes, 1):
        facts[f"note {number}"] = " ".join(note.split("\n"))
    return {printable(label): readable(fact) for label, fact in facts.items() if fact is not None}


def validated_text(fitness: float | None) -> str:
    """A validated fitness with what it means, or nothing for None."""
    if fitness is None:
        return ""
    return f"{readable(fitness)}, on the trials that chose the champion, so partly luck"


def setting_facts(run: Run) -> dict[str, str]:
    """Every setting of a run, by a label such as algo.hidden."""
    return {
        printable(f"{table}.{key}"): readable_setting(value)
        for table, settings in run.config.items()
        for key, value in settings.items()
    }


def provenance_facts(entries: Sequence[ProvenanceEntry]) -> dict[str, str]:
    """What a run was made with, by label. Whatever changed as it went on is given in order."""

    def in_order(values: Iterable[str | None]) -> str:
        return ", then ".join(value for value, _ in groupby(filter(None, values)))

    commits = (
        each.commit and each.commit + (" with uncommitted changes" if each.dirty else "")
        for each in entries
    )
    names = sorted({name for each in entries for name in each.packages})
    versions = (f"{name} {in_order(e.packages.get(name) for e in entries)}" for name in names)
    facts = {
        "commit": in_order(commits),
        "cpu": in_order(each.cpu for each in entries),
        "packages": "; ".join(versions),
    }
    return {label: printable(fact) for label, fact in facts.items() if fact}


def spending(run: Run, unit: str) -> str:
    """Such as "120 of 5,000", or only "120" if the run has no limit in this unit."""
    amount, limit = getattr(run.spent, unit), getattr(run.limits, unit)
    spent = f"{amount:.2f}" if unit == "seconds" else f"{amount:,}"
    # A recorded loop's `budget` only follows its evaluations.
    return spent if limit is None or run.external else f"{spent} of {plain_number(limit)}"


def doubled_limits(run: Run) -> Budget:
    """Twice each limit that the run has reached, or twice what it spent if that is too little."""
    doubled = {}
    for unit in run.limits.reached(run.spent):
        limit, spent = getattr(run.limits, unit), getattr(run.spent, unit)
        doubled[unit] = 2 * limit if 2 * limit > spent else math.ceil(2 * spent)
    return Budget(**doubled)


def is_minimised(run: Run) -> bool:
    """Whether the run's fitness is another program's loss, negated."""
    return run.external and run.config["task"].get("minimise") is True


def only_short_trials(run: Run) -> bool:
    """Whether the run has valid trials, and all of them were cut short at a horizon."""
    return run.best_fitness is None and run.champion_trial is not None


def _cell(run: Run, field: str) -> object:
    if field == "unrepeatable":  # the reason is too long for a table, and `show` has it
        return "yes" if run.unrepeatable else None
    return ", ".join(run.tags) if field == "tags" else getattr(run, field)


def _status(run: Run) -> str:
    if not run.solved_at:
        return run.status
    solved = f"solved at evaluation {run.solved_at:,}"
    return solved if run.status == "solved" else f"{run.status}, {solved}"


def _mean(scores: Sequence[float | None]) -> str:
    valid = [score for score in scores if score is not None]
    if not valid:
        return "no valid episode"
    if len(scores) == 1:
        return readable(valid[0])
    mean = f"{readable(fmean(valid))}, the mean of {len(valid)}"
    invalid = len(scores) - len(valid)
    return f"{mean}, without {counted(invalid, 'invalid episode')}" if invalid else mean
