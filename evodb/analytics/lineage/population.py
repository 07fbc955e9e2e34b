"""A run's population as it was in one generation."""

from itertools import repeat

import numpy as np

from evodb.analytics.lineage.best_scores import BestScores
from evodb.analytics.lineage.relatives import LineageGraph, evenly
from evodb.analytics.lineage.results import Kind, RankedIndividual, Ranking, Species
from evodb.analytics.lineage.trials import TrialFinder, during, finite
from evodb.analytics.species import has_false_species
from evodb.core.arrays import ID, Array, Floats, Ints, ranking
from evodb.core.population import NO_SPECIES, Closing
from evodb.store import history
from evodb.store.log import RunLog


def ranking_of(
    log: RunLog, graph: LineageGraph, trials: TrialFinder, generation: int, limit: int | None
) -> Ranking:
    """A generation's genotypes and blueprints. `limit` keeps that many of the fittest of each."""

    def ranked(
        kind: Kind, ids: Ints, fitness: Floats, survived: Array | None, species: Array | None
    ) -> list[RankedIndividual]:
        order = ranking(np.where(np.isfinite(fitness), fitness, -np.inf))[:limit]
        numbers = [] if species is None else species[order].tolist()
        known = [None if number == NO_SPECIES else number for number in numbers]
        return list(
            map(
                RankedIndividual,
                graph.relatives(kind, ids[order]),
                finite(fitness[order]),
                repeat(None) if survived is None else survived[order].tolist(),
                repeat(None) if species is None else known,
            )
        )

    closed = generation < log.totals["generations"]
    closing = history.closing_of(log, generation) if closed else None
    restart = closed and _restarts_after(log, generation)

    horizon = int(trials.horizons_of(np.array([generation]))[0])
    teams, team_fitness = _teams(log, generation, closing, horizon)
    kept = None  # for an algorithm that keeps no blueprints
    if closing and (restart or len(closing.blueprints)):
        kept = np.isin(teams, closing.blueprints.ids)
    blueprints = ranked("blueprint", teams, team_fitness, kept, None)

    species: list[Species] = []
    if closing and len(closing.genotypes):
        ids = closing.genotypes
        if not has_false_species(log.run.algo, log.run.restarts):
            species = _species(closing)
        numbers = closing.species if species else None
        genotypes = ranked("genotype", ids, closing.fitness, closing.survived, numbers)
    else:
        ids = _living(log, generation)
        credits = np.empty(0)
        if len(ids):
            credits = trials.best_credits(ids, generation, generation).scores()
        genotypes = ranked("genotype", ids, credits, None, None)
    counts = len(ids), len(teams)
    cut = horizon or None
    return Ranking(generation, closed, *counts, genotypes, blueprints, species, restart, cut)


def species_sizes(log: RunLog, points: int | None) -> dict[int, dict[int, int]]:
    """The size of each species, by closed generation: all of those, or at most `points`."""
    if has_false_species(log.run.algo, log.run.restarts):
        return {}
    sizes = {}
    for generation in evenly(log.totals["generations"], points).tolist():
        ranked = [
            rows.table["species"] for rows in during(log, "selections", generation, generation)
        ]
        species, counts = np.unique(np.concatenate([np.empty(0, ID), *ranked]), return_counts=True)
        known = species != NO_SPECIES
        if not known.any():
            break
        sizes[generation] = dict(zip(species[known].tolist(), counts[known].tolist(), strict=True))
    return sizes


def _restarts_after(log: RunLog, generation: int) -> bool:
    close = log.take("generations", [generation + 1])
    return bool(close["began"][0] == close["trials"][0] > 0)


def _living(log: RunLog, generation: int) -> Ints:
    """Those born in a generation, and those that survived into it."""
    born = during(log, "genotypes", generation, generation)
    parts: list[Ints] = [np.arange(rows.first, rows.last + 1, dtype=ID) for rows in born]
    if generation:
        before = history.closing_of(log, generation - 1)
        parts.insert(0, before.genotypes[before.survived])
    return np.concatenate([np.empty(0, ID), *parts])


def _teams(
    log: RunLog, generation: int, closing: Closing | None, horizon: int
) -> tuple[Ints, Floats]:
    """The blueprints tried or kept, each with its best fitness there."""
    trials = [rows.table for rows in during(log, "trials", generation, generation)]
    kept = closing.blueprints.ids if closing else np.empty(0, ID)
    ids = np.unique(np.concatenate([kept, *(each["blueprint"][~each["test"]] for each in trials)]))
    if not len(ids):
        return ids, np.empty(0)
    best = BestScores(ids)
    if closing:
        best.add(kept, closing.blueprint_fitness, np.full(len(kept), horizon))
    for each in trials:
        best.add_trials(each)
    return ids, best.scores()


def _species(closing: Closing) -> list[Species]:
    found = []
    for species in np.unique(closing.species[closing.species != NO_SPECIES]).tolist():
        inside = closing.species == species
        scores = closing.fitness[inside & np.isfinite(closing.fitness)]
        best, mean = (float(scores.max()), float(scores.mean())) if len(scores) else (None, None)
        survivors = int(closing.survived[inside].sum())
        found.append(Species(species, int(inside.sum()), survivors, best, mean))
    return found
