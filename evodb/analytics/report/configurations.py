"""What a report says of each configuration: its runs, settings, provenance and champion."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from evodb.analytics.compare.results import Comparison
from evodb.analytics.compare.score_notes import listed
from evodb.analytics.explain.explanation import Explanation, explanation_of
from evodb.analytics.lineage.explorer import Explorer
from evodb.analytics.report.folders import FolderHider
from evodb.analytics.report.logs import logs_of, read_each
from evodb.analytics.report.network import Picture, picture_of
from evodb.analytics.report.repeating import Repetition, repetition_of
from evodb.analytics.run_facts import outcome_facts, provenance_facts, setting_facts
from evodb.core.identity import value_key
from evodb.core.run import Run
from evodb.core.text import printable
from evodb.store.database import Database
from evodb.store.provenance import provenance_of

MOST_CHAMPIONS = 12
"""On each task. Explaining a champion reads its run's whole log."""
_TOLD_ELSEWHERE = ("tags", "recorded")


class Champion(NamedTuple):
    """The best run of a configuration. `network` is None if it recorded none."""

    run: int
    facts: dict[str, str]
    network: Picture | None
    explanation: Explanation


class Configuration(NamedTuple):
    """A group of the comparison, or one run that it `left_out` for this reason.

    provenance: facts, under the runs that share them.
    """

    title: str
    left_out: str
    runs: list[Run]
    settings: dict[str, str]
    provenance: dict[str, dict[str, str]]
    repetition: Repetition
    champion: Champion | None


def configurations_of(
    database: Database, runs: Sequence[Run], comparison: Comparison, hider: FolderHider
) -> list[Configuration]:
    """The comparison's groups, then the runs that it left out. `hider` has been over the `runs`."""
    by_id = {run.run: run for run in runs}
    entries = [
        (f"{group.method} on {group.task_label}", "", group.task_label, group.run_ids)
        for group in comparison.groups
    ]
    entries += [
        (printable(f"Run {id}, {by_id[id].algo} on {by_id[id].task}"), each.reason, "", [id])
        for each in comparison.set_aside
        for id in each.runs
    ]
    places = Counter[str]()
    configurations = []
    for title, left_out, task, ids in entries:
        members = [by_id[id] for id in ids]
        places[task] += 1
        configurations.append(
            Configuration(
                title,
                left_out,
                members,
                setting_facts(members[0]),
                _provenance(database, ids),
                repetition_of(logs_of(database, ids), hider),
                _champion(database, members) if places[task] <= MOST_CHAMPIONS else None,
            )
        )
    return configurations


def _provenance(database: Database, runs: list[int]) -> dict[str, dict[str, str]]:
    alike = defaultdict(list)
    known: dict[bytes, tuple[tuple[str, str], ...]] = {}  # most runs differ only in their times
    runs = sorted(runs)
    for run, entries in zip(runs, read_each(database, runs, provenance_of), strict=True):
        key = value_key([replace(entry, time="") for entry in entries])
        if key not in known:
            known[key] = tuple(provenance_facts(entries).items())
        alike[known[key]].append(run)
    return {listed(ids).capitalize(): dict(facts) for facts, ids in alike.items()}


def _champion(database: Database, runs: list[Run]) -> Champion | None:
    best = max((run for run in runs if run.champion_blueprint), key=_merit, default=None)
    if best is None:
        return None
    explorer = Explorer(database, best.run)  # not closed, as that would close the database
    diagram = explorer.network("blueprint", best.champion_blueprint or 0)
    facts = {
        label: fact
        for label, fact in outcome_facts(best).items()
        if label not in _TOLD_ELSEWHERE and not label.startswith("note ")
    }
    picture = picture_of(diagram) if diagram else None
    return Champion(best.run, facts, picture, explanation_of(explorer, None))


def _merit(run: Run) -> tuple[bool, float, int]:
    """A solution, then the champion's fitness, then the sooner solution. Never unseen scores."""
    fitness = run.best_fitness if run.validated_fitness is None else run.validated_fitness
    return bool(run.solved_at), -math.inf if fitness is None else fitness, -(run.solved_at or 0)
