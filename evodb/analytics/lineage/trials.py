"""The trials, credits and teammates of genotypes and blueprints."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evodb.analytics.lineage.best_scores import BestScores
from evodb.analytics.lineage.results import Kind, Teammate, Trial, TrialHistory
from evodb.core.arrays import Array, Bools, Floats, Ints, Ragged, ranking
from evodb.core.metrics import PREFIX, present
from evodb.core.numbers import finite_or_none
from evodb.core.rows import Rows, Stream, Table, horizons_in, played_whole
from evodb.store.history import totals_before
from evodb.store.log import RunLog


class TrialFinder:
    """Finds the trials of individuals, reading only the events that can refer to them.

    `light` is `log.without_lists()`.
    """

    def __init__(self, log: RunLog, light: RunLog) -> None:
        self._log = log
        self._light = light

    def best_of(self, kind: Kind, ids: Ints, born: Ints) -> tuple[Floats, Ints, Bools]:
        """For each id, the fitness of its `Relative` or -inf, its horizon, and if it is a credit.

        `born` holds the generations of their births.
        """
        best = BestScores(ids)
        if kind == "blueprint":
            for rows in self._mentions("trials", int(ids.max()), int(born.min())):
                best.add_trials(rows.table)
            return best.scores(), best.horizons(), np.zeros(len(ids), np.bool_)
        for rows in self._mentions("selections", int(ids.max()), int(born.min())):
            table = rows.table
            near = np.flatnonzero(best.within_range(table["genotype"]))
            if len(near):
                horizons = self.horizons_of(table["generation"][near])
                best.add(table["genotype"][near], table["fitness"][near], horizons)
        scores, horizons, unranked = best.scores(), best.horizons(), ~best.seen()
        if unranked.any():
            first, last = int(born[unranked].min()), int(born[unranked].max())
            credits = self.best_credits(ids[unranked], first, last)
            scores[unranked], horizons[unranked] = credits.scores(), credits.horizons()
        return scores, horizons, unranked

    def best_credits(self, genotypes: Ints, first: int, last: int) -> BestScores:
        """The genotypes' best credits within a stretch of generations."""
        best = BestScores(genotypes)
        for rows in during(self._log, "trials", first, last):
            credited = rows.table.lists("credited")
            fitness = rows.table["fitness"].repeat(credited.lengths)
            best.add(credited.values, fitness, horizons_in(rows.table).repeat(credited.lengths))
        return best

    def horizons_of(self, generations: Ints) -> Ints:
        """For each of some rising generations, the horizon of its longest training trial."""
        longest = BestScores(np.arange(generations[0], generations[-1] + 1))
        for rows in during(self._light, "trials", int(generations[0]), int(generations[-1])):
            if "horizon" not in rows.table.columns:
                return np.zeros(len(generations), np.int32)
            longest.add_trials(rows.table, by="generation")
        horizons: Ints = longest.horizons()[generations - generations[0]]
        return horizons

    def history(self, kind: Kind, id: int, born: int, limit: int | None) -> TrialHistory:
        """The trials of one individual, which was born in generation `born`.

        An elite may have millions of trials, so each event is summarised as it is read.
        """
        find = self._trials_of_genotype if kind == "genotype" else self._trials_of_blueprint
        count = valid = 0
        any_whole = False
        total = 0.0
        listed: Ints = np.empty(0, np.int64)
        listed_scores = np.empty(0)
        teammates = _Teammates.none()
        for rows, chosen in find(id, born):
            fitness = rows.table["fitness"][chosen]
            scored = np.isfinite(fitness) & ~rows.table["test"][chosen]
            whole = scored & played_whole(rows.table)[chosen]
            if whole.any() and not any_whole:  # from here on, trials that were cut don't count
                any_whole, valid, total, teammates = True, 0, 0.0, _Teammates.none()
                listed_scores = np.full(len(listed), -np.inf)
            scored = whole if any_whole else scored
            count += len(chosen)
            valid += int(scored.sum())
            total += float(fitness[scored].sum())
            scores = np.concatenate([listed_scores, np.where(scored, fitness, -np.inf)])
            best = ranking(scores)[: None if limit is None else max(limit, 1)]
            listed = np.concatenate([listed, chosen + rows.first])[best]
            listed_scores = scores[best]
            if kind == "genotype" and scored.any():
                teams = rows.table.lists("credited")[chosen[scored]]
                teammates = teammates.with_trials(teams, fitness[scored])
        shown = listed[:limit]
        return TrialHistory(
            count=count,
            mean=total / valid if valid else None,
            best=float(listed_scores[0]) if valid else None,
            trials=trials_in(shown, self._log.take("trials", shown)) if len(shown) else [],
            teammates=teammates.of(id, limit),
        )

    def _trials_of_blueprint(self, blueprint: int, born: int) -> Iterator[tuple[Rows, Ints]]:
        for rows in self._mentions("trials", blueprint, born):
            yield rows, np.flatnonzero(rows.table["blueprint"] == blueprint)

    def _trials_of_genotype(self, genotype: int, born: int) -> Iterator[tuple[Rows, Ints]]:
        last = born
        for rows in self._mentions("selections", genotype, born):
            ranked = rows.table["generation"][rows.table["genotype"] == genotype]
            last = int(ranked.max(initial=last))
        for rows in during(self._log, "trials", born, last + 1):
            credited = rows.table.lists("credited")
            places = np.flatnonzero(credited.values == genotype)
            chosen = credited.offsets.searchsorted(places, "right") - 1
            if len(chosen):
                yield rows, chosen[_firsts(chosen)]

    def _mentions(self, stream: Stream, newest: int, born: int) -> Iterator[Rows]:
        first = totals_before(self._light, born)[stream] + 1
        return self._light.scan_referring(stream, first, lambda: newest)


def during(log: RunLog, stream: Stream, first: int, last: int) -> Iterator[Rows]:
    """The rows of a stretch of generations, which includes both ends."""
    start, stop = (totals_before(log, generation)[stream] for generation in (first, last + 1))
    return log.scan(stream, start + 1, stop)


def finite(values: Floats) -> list[float | None]:
    """The values as a list, with None for NaN and infinity."""
    return list(map(finite_or_none, values.tolist()))


def trials_in(ids: Ints, table: Table) -> list[Trial]:
    """The trials with these ids, whose rows `table` holds in the same order."""
    fitness, horizons = finite(table["fitness"]), horizons_in(table).tolist()
    metrics = {
        name.removeprefix(PREFIX): (present(table[name]), finite(table[name]))
        for name in table.columns
        if name.startswith(PREFIX)
    }
    return [
        Trial(
            number,
            int(table["generation"][row]),
            int(table["blueprint"][row]),
            fitness[row],
            int(table["steps"][row]),
            bool(table["solved"][row]),
            bool(table["test"][row]),
            finite(table.lists("episodes").row(row)),
            table.lists("credited").row(row).tolist(),
            {name: values[row] for name, (given, values) in metrics.items() if given[row]},
            horizons[row] or None,
        )
        for row, number in enumerate(ids.tolist())
    ]


class _Teammates(NamedTuple):
    """Genotypes in the order of their ids, with the count, sum and best of some trials."""

    ids: Ints
    counts: Ints
    sums: Floats
    bests: Floats

    @classmethod
    def none(cls) -> "_Teammates":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))

    def with_trials(self, teams: Ragged, fitness: Floats) -> "_Teammates":
        rows = np.arange(len(teams)).repeat(teams.lengths)
        pairs = np.sort(teams.values.astype(np.int64) << 32 | rows)
        # A member may fill several places of one team, and that is still one trial together.
        pairs = pairs[_firsts(pairs)]
        scores = fitness[pairs & 0xFFFFFFFF]
        new = _Teammates(pairs >> 32, np.ones(len(pairs), np.int64), scores, scores)._summed()
        both: list[Array] = [np.concatenate(parts) for parts in zip(self, new, strict=True)]
        order = both[0].argsort(kind="stable")
        return _Teammates(*(column[order] for column in both))._summed()

    def of(self, genotype: int, limit: int | None) -> list[Teammate]:
        means = self.sums / self.counts
        order = np.lexsort((-means, -self.counts))
        order = order[self.ids[order] != genotype][:limit]
        columns = (column[order].tolist() for column in (self.ids, self.counts, means, self.bests))
        return list(map(Teammate, *columns))

    def _summed(self) -> "_Teammates":
        starts = _firsts(self.ids)
        counts, sums = np.add.reduceat(self.counts, starts), np.add.reduceat(self.sums, starts)
        return _Teammates(self.ids[starts], counts, sums, np.maximum.reduceat(self.bests, starts))


def _firsts(ordered: Ints) -> Ints:
    """Where each value first occurs. It is far quicker than `np.unique`."""
    return np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
