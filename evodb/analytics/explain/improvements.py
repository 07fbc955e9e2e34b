"""When the run's best fitness rose, and which operators made it rise."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evodb.analytics.explain.results import Improvement, Improvements, Operator
from evodb.analytics.explain.scores import Estimate, Scores
from evodb.analytics.lineage.trials import finite
from evodb.core.arrays import Floats
from evodb.core.text import counted
from evodb.store.closes import validation_at
from evodb.store.log import RunLog


class _Leader(NamedTuple):
    """An individual that led at the end of a generation, and when it got there."""

    generation: int
    evaluations: int
    estimate: Estimate


def improvements_of(scores: Scores) -> Improvements:
    """The generations that ended with a better best. Raises `NotApplicable` if luck hides them."""
    scores.require_comparable()
    leaders = _champions(scores) if scores.validated else _record_trials(scores)
    first = leaders[0]
    kept = [leaders[at] for at in scores.record_setters([each.estimate for each in leaders])]
    history = [
        Improvement(
            generation=new.generation,
            evaluations=new.evaluations,
            id=new.estimate.id,
            operator=scores.pedigree.operator(new.estimate.id),
            fitness=new.estimate.mean,
            gain=new.estimate.mean - old.estimate.mean,
        )
        for old, new in pairwise(kept)
    ]
    ids = [each.estimate.id for each in kept]
    return Improvements(
        kind=scores.pedigree.kind,
        validated=scores.validated,
        generation=first.generation,
        first=first.estimate.mean,
        final=leaders[-1].estimate.mean,
        history=history,
        operators=_operators(scores, history),
        member_operators=_member_operators(scores.log, ids) if scores.has_teams else {},
        notes=_validation_notes(scores, len(leaders) - len(kept)) if scores.validated else [],
    )


def _record_trials(scores: Scores) -> list[_Leader]:
    """Each generation's best trial, if it beat all before. Order within a generation is chance."""
    fitness, generations = (scores.trials[name][scores.whole] for name in ("fitness", "generation"))
    records = np.flatnonzero(fitness > np.append(-np.inf, np.maximum.accumulate(fitness)[:-1]))
    last_of_generation = np.append(np.diff(generations[records]) > 0, True)
    return [
        _Leader(
            int(scores.trials["generation"][row]),
            scores.first_trial + row,
            Estimate(
                scores.individual(scores.trials["blueprint"][row]),
                float(scores.trials["fitness"][row]),
            ),
        )
        for row in scores.whole[records[last_of_generation]].tolist()
    ]


def _champions(scores: Scores) -> list[_Leader]:
    """Validation's champions in their order, each with the record that it had at the end."""
    leaders: list[_Leader] = []
    closes = scores.log.with_columns(["generation", "trials", "memory"])
    for rows in closes.scan("generations", scores.since + 1):
        table = rows.table
        for row in range(len(table)):
            champion = validation_at(table, row).champion
            if champion is None:
                continue
            id = scores.individual(champion.blueprint)
            estimate = Estimate(id, champion.mean, champion.trials, champion.squares)
            if leaders and leaders[-1].estimate.id == id:
                leaders[-1] = leaders[-1]._replace(estimate=estimate)
            else:
                since = int(table["generation"][row]), int(table["trials"][row])
                leaders.append(_Leader(*since, estimate))
    return leaders


def _operators(scores: Scores, history: list[Improvement]) -> list[Operator]:
    names, made_by = scores.pedigree.operators
    tried = scores.individuals(scores.trials["blueprint"][scores.trials["test"] == 0])
    trials = np.bincount(made_by[tried], minlength=len(names)).tolist()
    shares = finite(_shares_beating_parents(scores))
    gains: dict[str, list[float]] = {name: [] for name in names}
    for each in history:
        gains[each.operator].append(each.gain)
    operators = [
        Operator(name, spent, len(gains[name]), sum(gains[name], 0.0), share)
        for number, (name, spent, share) in enumerate(zip(names, trials, shares, strict=True))
        if number in scores.tried_operators
    ]
    return sorted(operators, key=lambda each: (-each.gain, -each.trials))


def _shares_beating_parents(scores: Scores) -> Floats:
    """By operator, or NaN. With noise, parents were chosen for their luck, so nothing is said."""
    pedigree, fitness = scores.pedigree, scores.fitness
    names, made_by = pedigree.operators
    shares = np.full(len(names), np.nan)
    if scores.validated:
        return shares
    a, b = pedigree.parent_a, pedigree.parent_b
    best_parent = np.maximum(fitness[np.where(a, a, b)], fitness[np.where(b, b, a)])
    judged = ~np.isnan(fitness) & ~np.isnan(best_parent)
    counts = np.bincount(made_by[judged], minlength=len(names))
    wins = np.bincount(made_by[fitness > best_parent], minlength=len(names))
    np.divide(wins, counts, out=shares, where=counts > 0)
    return shares


def _member_operators(log: RunLog, blueprints: list[int]) -> dict[str, int]:
    """The operators of the members that each of these teams has and the one before it lacks."""
    members = log.with_columns(["members"]).take("blueprints", blueprints).lists("members")
    teams = [set(members.row(row).tolist()) for row in range(len(blueprints))]
    new = [member for before, after in pairwise(teams) for member in sorted(after - before)]
    if not new:
        return {}
    operators = log.with_columns(["operator"]).take("genotypes", new).lists("operator").texts()
    return dict(Counter(operators).most_common())


def _validation_notes(scores: Scores, unclear: int) -> list[str]:
    notes = [
        "A gain counts for the operator that made the new champion, not for its ancestors'. "
        "The trials here don't include validation."
    ]
    if unclear:
        notes.append(f"Left out: {counted(unclear, 'change')} of champion without a clear gain.")
    names, made_by = scores.pedigree.operators
    validated = set(made_by[~np.isnan(scores.fitness)].tolist())
    never = [names[number] for number in sorted(scores.tried_operators - validated)]
    if never:
        makers = f"{', '.join(never[:-1])} or {never[-1]}" if len(never) > 1 else never[0]
        notes.append(
            f"Nothing made by {makers} was validated, so it couldn't count as an "
            "improvement. Its trials may still have steered the search."
        )
    return notes
