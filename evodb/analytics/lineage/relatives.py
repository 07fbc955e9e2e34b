"""Walking between parents and children. A parent's id is always lower than its child's."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from itertools import repeat

import numpy as np

from evodb.analytics.lineage.results import Family, Kind, Relative
from evodb.analytics.lineage.trials import TrialFinder, finite
from evodb.core.arrays import Ints
from evodb.core.rows import Stream
from evodb.store.log import RunLog

STREAM: dict[Kind, Stream] = {"genotype": "genotypes", "blueprint": "blueprints"}


class LineageGraph:
    """The parents and children of a run's individuals. `depth` and `limit` may be infinite."""

    def __init__(self, log: RunLog, trials: TrialFinder) -> None:
        self._log = log
        self._trials = trials

    def relatives(self, kind: Kind, ids: Ints | Sequence[int]) -> list[Relative]:
        """These individuals, in the order given."""
        if not len(ids):
            return []
        wanted = np.asarray(ids)
        rows = self._log.take(STREAM[kind], wanted)
        born = rows["generation"]
        fitness, horizons, from_credit = self._trials.best_of(kind, wanted, born)
        parents = ([p or None for p in rows[name].tolist()] for name in ("parent_a", "parent_b"))
        operators = rows.lists("operator").texts()
        columns = wanted.tolist(), born.tolist(), operators, *parents, finite(fitness)
        unplaced = repeat(0), repeat(False)  # depth and shared
        source = from_credit.tolist(), [horizon or None for horizon in horizons.tolist()]
        return list(map(Relative, repeat(kind), *columns, *unplaced, *source))

    def ancestors(self, kind: Kind, root: int, depth: float, limit: float) -> Family:
        """The `limit` newest ancestors of `root` within `depth` steps."""
        found = self._placed(kind, self._ascend(kind, root, depth, limit))
        children = Counter(parent for relative in found for parent in relative.parents)
        for relative in found:
            relative.shared = children.pop(relative.id, 0) > 1
        return Family(found[0], "ancestors", found[1:], truncated=bool(children))

    def descendants(self, kind: Kind, root: int, depth: float, limit: float) -> Family:
        """The `limit` oldest descendants of `root` within `depth` steps."""
        depths, truncated = self._descend(kind, root, depth, limit)
        root_relative, *others = self._placed(kind, depths)
        for relative in others:
            relative.shared = sum(parent in depths for parent in relative.parents) > 1
        return Family(root_relative, "descendants", others, truncated)

    def line(self, kind: Kind, last: int, points: int | None) -> list[Relative]:
        """From the founder to `last`, through first parents, thinned to at most `points`."""
        line = [last]
        while True:
            rows = self._log.holding(STREAM[kind], line[-1])
            a, b = rows.table["parent_a"].data, rows.table["parent_b"].data
            while line[-1] >= rows.first:
                row = line[-1] - rows.first
                parent = a[row] or b[row]
                if not 0 < parent < line[-1]:
                    return self.relatives(kind, np.array(line)[evenly(len(line), points)][::-1])
                line.append(parent)

    def _ascend(self, kind: Kind, root: int, depth: float, limit: float) -> dict[int, int]:
        """The depth of each ancestor, by id."""
        found: dict[int, int] = {}
        depths = {root: 0}  # of those who wait
        waiting = [-root]
        first = math.inf  # the first id of the event that is open
        # Newest first: each event is read once, and a depth is final when its turn comes.
        while waiting and len(found) <= limit:
            child = -heapq.heappop(waiting)
            found[child] = depths.pop(child)
            further = found[child] + 1
            if further > depth:
                continue
            if child < first:
                rows = self._log.holding(STREAM[kind], child)
                first = rows.first
                a, b = rows.table["parent_a"].data, rows.table["parent_b"].data
            for parent in a[child - rows.first], b[child - rows.first]:
                if parent in depths:
                    depths[parent] = min(depths[parent], further)
                elif 0 < parent < child:
                    depths[parent] = further
                    heapq.heappush(waiting, -parent)
        return found

    def _descend(
        self, kind: Kind, root: int, depth: float, limit: float
    ) -> tuple[dict[int, int], bool]:
        """The depth of each descendant, by id, and whether there are more."""
        depths = {root: 0}
        truncated = False
        # Events that refer only to ids after the newest descendant so far are skipped.
        for rows in self._log.scan_referring(
            STREAM[kind], root + 1, lambda: next(reversed(depths))
        ):
            start = max(root + 1 - rows.first, 0)
            pairs = (rows.table[name][start:].tolist() for name in ("parent_a", "parent_b"))
            for child, (a, b) in enumerate(zip(*pairs, strict=True), rows.first + start):
                if a not in depths and b not in depths:
                    continue
                further = min(depths[parent] for parent in (a, b) if parent in depths) + 1
                if further > depth:
                    truncated = True
                elif len(depths) > limit:
                    return depths, True
                else:
                    depths[child] = further
        return depths, truncated

    def _placed(self, kind: Kind, depths: dict[int, int]) -> list[Relative]:
        relatives = self.relatives(kind, list(depths))
        for relative in relatives:
            relative.depth = depths[relative.id]
        return relatives


def evenly(count: int, points: int | None) -> Ints:
    """At most `points` of the positions below `count`, with the first and the last."""
    return np.linspace(0, count - 1, min(points or count, count)).round().astype(np.int64)
