"""Where a loop stands in its run: which ids it knows, and which generation a `log` describes."""

import math
from collections.abc import Mapping

from evodb.core.arrays import Ints
from evodb.core.genomes import GENE_FIELDS
from evodb.core.metrics import with_names
from evodb.recorders.catch_up import CatchUp
from evodb.recorders.open_run import OpenRun
from evodb.recorders.row_builder import signed
from evodb.recorders.told import Births, Ranked, Scores
from evodb.store import history
from evodb.store.log import RunLog
from evodb.store.states import SavedState


class Progress:
    """Checks what is told against the run so far, and adds it. Call it inside `with output`.

    A method that raises ValueError has changed nothing.

    waiting: the metrics that were logged for the generation to come.
    """

    def __init__(self, output: OpenRun, sign: float) -> None:
        self.waiting: dict[str, float] = {}
        self._output, self._backlog = output, output.backlog
        self._sign = sign
        self._names = output.writer.summary.state.metric_names
        # Names among those, which the next call usually repeats.
        self._checked: tuple[str, ...] = ()
        self._fields: frozenset[str] | None = None  # of the run's genes
        self._catch_up: CatchUp | None = None
        self._latest: int | None = None  # the generation that was last told to this recorder
        self._logged_before: frozenset[str] = frozenset()  # the names that precede their generation
        # The calls of `log` after it, and after the one before. Any number may follow the first.
        self._logs = self._usual_logs = math.inf
        self._recorded = (-1, frozenset[str]())  # a resumed run's last generation and its metrics
        if output.resumed:
            self._take_over(output.resumed, output.saved)

    def tell(self, births: Births, scores: Scores, state: bytes | None) -> Ints:
        """Add solutions with a trial each, and close their generation. Returns their ids."""
        names = self._names if scores.names is self._checked else self._names_with(scores.names)
        ids = self.bear(births)
        self._names, self._checked = names, scores.names
        # The caller gets `ids`, and only those of solutions that the log had already are kept.
        self._close(ids.copy() if self._catch_up else None, scores, None, state)
        return ids

    def score(self, ids: Ints, scores: Scores, ranked: Ranked | None, state: bytes | None) -> None:
        """Add a trial of each id, and close the generation."""
        self._check_ids("solution", ranked.ids if ranked else ids, 1)
        self._names = self._names_with(scores.names)
        self._close(ids, scores, ranked, state)

    def bear(self, births: Births) -> Ints:
        """Add solutions, and return their ids."""
        if births.parents is not None:
            self._check_ids("the parent", births.parents, 0)
        fields = births.solutions.fields
        if fields != self._fields and births.solutions.count:
            if self._fields is not None:
                raise ValueError("all of a run's genomes need the same fields")
            self._fields = fields
        if self._catch_up:
            ids = self._catch_up.match_births(births)
            if ids is not None:
                return ids
            self._catch_up = None
        return self._backlog.add_births(births)

    def log(self, metrics: dict[str, float]) -> bool:
        """Add metrics to the latest generation, or keep for the next those that come before it.

        Returns whether any were added.
        """
        self._names = self._names_with(tuple(metrics))
        if self._latest is None:
            self.waiting |= metrics
            return False
        for name in [name for name in metrics if name in self._logged_before]:
            self.waiting[name] = metrics.pop(name)
        if metrics:
            self._add_metrics(self._latest, metrics)
            self._logs += 1
            self._output.awaits_log &= self._logs < self._usual_logs
        return bool(metrics)

    def _names_with(self, names: tuple[str, ...]) -> frozenset[str]:
        """The run's metric names as they would be with these."""
        known = self._names
        return known if known.issuperset(names) else with_names(known, names)

    def _check_ids(self, what: str, ids: Ints, lowest: int) -> None:
        """Raise unless each is from `lowest` up to the last id that was given out."""
        born = self._backlog.genotypes
        if ids.size and (ids.min() < lowest or ids.max() > born):
            wrong = ids[(ids < lowest) | (ids > born)][0]
            known = f"run from 1 to {born}" if born else "come from `tell` and `bear`"
            raise ValueError(f"{what} {wrong} doesn't exist: the ids {known}")

    def _close(
        self, ids: Ints | None, scores: Scores, ranked: Ranked | None, state: bytes | None
    ) -> None:
        """Add the trials and the close, with the metrics that wait, and the state after it."""
        catch_up, backlog = self._catch_up, self._backlog
        if catch_up and catch_up.match_trials(ids, signed(scores.fitness, self._sign)):
            self._latest = catch_up.generations - 1
            self._catch_up = None if catch_up.done else catch_up
        else:
            self._latest, self._catch_up = backlog.generations, None
            backlog.add_generation(ids, scores, ranked)
        if self.waiting:
            self._add_metrics(self._latest, self.waiting)
            self._logged_before, self.waiting = self._logged_before.union(self.waiting), {}
        if state is not None:
            self._output.state = SavedState(self._latest + 1, state)
        self._usual_logs, self._logs = self._logs, 0
        self._output.awaits_log = state is not None and self._usual_logs > 0

    def _add_metrics(self, generation: int, metrics: Mapping[str, float]) -> None:
        """A generation that is told again keeps the metrics that it has."""
        last, names = self._recorded
        if generation == last:
            metrics = {name: value for name, value in metrics.items() if name not in names}
        if metrics and generation >= last:
            self._backlog.add_metrics(generation, metrics)

    def _take_over(self, log: RunLog, saved: SavedState | None) -> None:
        if log.totals["genotypes"]:
            first = log.take("genotypes", [1])
            self._fields = frozenset(first.columns.keys() & GENE_FIELDS.keys())
        closed = log.totals["generations"]
        rows = log.rows("metrics", history.metrics_before(log, closed - 1) + 1)
        self._recorded = closed - 1, frozenset(rows.table.lists("name").texts() if rows else ())
        # A loop that was stopped before its first state starts again. One that ended goes on.
        begins = saved.generations if saved else closed if log.run.finished else 0
        if begins < closed:
            self._catch_up = CatchUp(log, begins)
