"""Recording a pyribs run."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evodb.core.arrays import ID, Ints
from evodb.errors import BadInput
from evodb.recorders.adapter import (
    Adapter,
    Hook,
    Save,
    StepsOfAll,
    chosen_names,
    require_kind,
    steps_function,
)
from evodb.recorders.elite_ids import EliteIds
from evodb.recorders.plain_settings import settings_held_by

_NOT_SETTINGS = frozenset(
    ["archive", "itrs", "objective_sum", "restarts", "solution_dim", "stats", "store"]
)


class _Asked(NamedTuple):
    """One emitter's batch, with the ids of the elites that it drew, or else of its `origin`."""

    emitter: str
    size: int
    drawn: list[int]
    origin: int


class _Trials(NamedTuple):
    ids: Ints
    objective: Any
    measures: Any
    steps: Any
    metrics: dict[str, Any]


class RibsRecorder(Adapter):
    """Records each `tell` of a pyribs `Scheduler`, with the measures, the cells and the parents.

        with evodb.RibsRecorder(scheduler, "sphere"):
            for _ in range(1000):
                solutions = scheduler.ask()
                scheduler.tell(*evaluate(solutions))

    A solution's parents are the elites that its emitter drew for it. Those of an evolution strategy
    descend from the elite at which it last restarted. The measures are the metrics measure_0,
    measure_1 and so on, unless `names` gives others. Further fields that hold one number for each
    solution are metrics too, and each generation has pyribs' `qd_score` and `coverage`. Elites
    that the archive holds before the first `ask` are the first trials.

    `steps` returns the simulated steps of each solution that is being told. `save` returns the
    state to resume from, given the scheduler. `options` are those of `Recorder`.
    """

    def __init__(
        self,
        scheduler: Any,
        task: str,
        *,
        names: Sequence[str] | None = None,
        steps: StepsOfAll | None = None,
        save: Save | None = None,
        **options: Any,
    ) -> None:
        from ribs.archives import CategoricalArchive, CVTArchive, GridArchive

        require_kind(scheduler, "result_archive", "a pyribs scheduler")
        self._steps = steps_function(steps, "each solution")
        archive = scheduler.result_archive
        if not _holds_elites(archive):
            raise BadInput(
                f"A {type(archive).__name__} holds no elites, so give the scheduler a "
                "`result_archive`."
            )
        defaults = [f"measure_{place}" for place in range(archive.measure_dim)]
        names = chosen_names(names, defaults, "measures")
        descriptors: Any = names
        if isinstance(archive, GridArchive):
            axes = zip(archive.lower_bounds, archive.upper_bounds, archive.dims, strict=True)
            descriptors = dict(zip(names, axes, strict=True))
        # The cells of other archives move as they fill.
        self._has_cells = isinstance(archive, GridArchive | CVTArchive | CategoricalArchive)
        self._categories = archive.categories if isinstance(archive, CategoricalArchive) else None
        found = {
            "algo": "pyribs",
            "task": task,
            "minimise": False,
            "descriptors": descriptors,
            "cells": archive.cells if self._has_cells else None,
            "settings": _settings_of(scheduler),
            "task_settings": {"solution_dim": archive.solution_dim},
            "continues": not archive.empty,
        }
        super().__init__(scheduler, save, found, options)

    def _follow(self, subject: Any, own_state: Any) -> None:
        emitters = _emitters_of(subject)
        saved = own_state or {}
        # The emitters may draw from another archive than the one that ranks their solutions.
        drawn_from = (getattr(emitter, "archive", subject.archive) for emitter in emitters)
        source = next(filter(_holds_elites, drawn_from), subject.result_archive)
        self._ids = EliteIds(source, saved.get("elites"))
        # The elite at which each emitter last restarted.
        self._origins: list[int] = list(saved.get("origins", [0] * len(emitters)))
        self._drawn: list[int] = []
        self._asked: list[_Asked] = []
        self._solutions: Any = None
        # A loop that has generations, and saves no state here, brings back elites that it recorded.
        self._is_new = own_state is None and bool(self._save or not self.run.generations)
        self._initial: tuple[Ints, Any] | None = None  # elites' ids and data, until the next `tell`
        self._indexed: tuple[Any, Any] = (None, None)  # the latest measures, and their cells
        self._hooks.append(Hook(source, "sample_elites", self._sample_elites))
        if self._has_cells:
            self._hooks.append(Hook(subject.result_archive, "index_of", self._index_of))
        for ask, tell in (("ask", "tell"), ("ask_dqd", "tell_dqd")):
            self._hooks += [Hook(subject, ask, self._ask), Hook(subject, tell, self._tell)]
            for place, emitter in enumerate(emitters):
                self._hooks.append(Hook(emitter, ask, partial(self._ask_emitter, place)))
                self._hooks.append(Hook(emitter, tell, partial(self._tell_emitter, place)))

    def _sample_elites(self, _: Any, sample: Callable[..., Any], *given: Any, **named: Any) -> Any:
        elites = sample(*given, **named)
        self._drawn += self._ids.find(elites["solution"])
        return elites

    def _index_of(self, _: Any, index_of: Callable[[Any], Any], measures: Any) -> Any:
        cells = index_of(measures)
        self._indexed = np.array(measures), cells.copy()
        return cells

    def _ask(self, scheduler: Any, ask: Callable[[], Any]) -> Any:
        self._require_attached()
        if self._is_new and not scheduler.result_archive.empty:
            elites = scheduler.result_archive.data()
            ids = self._recorder.bear(elites["solution"], operator="initial")
            self._ids.add(elites["solution"], ids)
            self._initial = ids, elites
        self._is_new = False
        asked, self._asked = self._asked, []
        try:
            self._solutions = ask()
        except RuntimeError:  # asked twice, so the earlier batch is still to be told
            self._asked = asked
            raise
        return self._solutions

    def _ask_emitter(self, place: int, emitter: Any, ask: Callable[[], Any]) -> Any:
        self._drawn = []
        solutions = ask()
        origin = 0 if self._drawn else self._origins[place]
        self._asked.append(_Asked(type(emitter).__name__, len(solutions), self._drawn, origin))
        self._drawn = []
        return solutions

    def _tell_emitter(
        self, place: int, _: Any, tell: Callable[..., Any], *given: Any, **named: Any
    ) -> Any:
        self._drawn = []
        result = tell(*given, **named)
        if self._drawn:
            self._origins[place] = self._drawn[-1]
        return result

    def _tell(
        self,
        scheduler: Any,
        tell: Callable[..., Any],
        objective: Any,
        measures: Any,
        *rest: Any,
        **fields: Any,
    ) -> Any:
        if self._asked:  # they need their ids first, since an emitter may restart at one of them
            self._bear()
        result = tell(objective, measures, *rest, **fields)
        if self._solutions is None or not len(self._solutions):
            return result
        archive, count = scheduler.result_archive, len(self._solutions)
        stats = archive.stats
        state = self._state_of(scheduler, self._own_state)
        # Before their generation, so that they are committed as one.
        self._recorder.log(qd_score=float(stats.qd_score), coverage=float(stats.coverage))
        objective = np.zeros(count) if objective is None else objective
        metrics = {name: each for name, each in fields.items() if _is_metric(each, count)}
        trials = _Trials(self._born, objective, measures, self._steps(), metrics)
        if self._initial:
            trials, self._initial = _after_elites(*self._initial, trials), None
        self._recorder.score(
            trials.ids,
            trials.objective,
            survived=False,
            steps=trials.steps,
            descriptors=self._as_numbers(trials.measures),
            cells=self._cells_of(archive, trials.measures) if self._has_cells else None,
            metrics=trials.metrics,
            state=state,
        )
        return result

    def _bear(self) -> None:
        asked, self._asked = self._asked, []
        names, counts = [each.emitter for each in asked], [each.size for each in asked]
        if sum(counts):
            operator = names[0] if len(set(names)) == 1 else np.repeat(names, counts).tolist()
            parents = _parents_of(asked)
            self._born = self._recorder.bear(self._solutions, parents=parents, operator=operator)
            self._ids.add(self._solutions, self._born)

    def _own_state(self) -> dict[str, Any]:
        return {"elites": self._ids.to_state(), "origins": self._origins}

    def _cells_of(self, archive: Any, measures: Any) -> Any:
        """The archive has usually just worked them out, which takes longer than recording them."""
        held = np.asarray(measures, archive.dtypes["measures"])  # rounding may change a cell
        known, cells = self._indexed
        return cells if np.array_equal(held, known) else archive.index_of(held)

    def _as_numbers(self, measures: Any) -> Any:
        """A category counts as its place among those of its measure."""
        if self._categories is None:
            return measures
        lists = list(map(list, self._categories))
        return [
            [known.index(each) for known, each in zip(lists, row, strict=True)] for row in measures
        ]


def _after_elites(ids: Ints, elites: dict[str, Any], told: _Trials) -> _Trials:
    """A trial of no steps for each elite in an archive's `data`, and then those that were told."""
    absent = np.full(len(ids), np.nan)
    return _Trials(
        np.append(ids, told.ids),
        np.append(elites["objective"], told.objective),
        [*elites["measures"], *told.measures],
        np.append(np.zeros(len(ids)), np.broadcast_to(told.steps, len(told.ids))),
        {name: np.append(elites.get(name, absent), each) for name, each in told.metrics.items()},
    )


def _parents_of(asked: list[_Asked]) -> Ints | None:
    """The parents of all batches' solutions, as (solutions, 2), or None if they have none."""
    if not any(each.drawn or each.origin for each in asked):
        return None
    parents = np.zeros((sum(each.size for each in asked), 2), ID)
    start = 0
    for _, size, drawn, origin in asked:
        batch = parents[start : start + size]
        if size and len(drawn) in (size, 2 * size):
            batch[:, : len(drawn) // size] = np.reshape(drawn, (-1, size)).T
        else:
            batch[:, 0] = origin
        start += size
    parents[parents[:, 0] == parents[:, 1], 1] = 0
    return parents


def _holds_elites(archive: Any) -> bool:
    """A `DensityArchive`, for one, only ranks solutions."""
    try:
        len(archive)
    except NotImplementedError:
        return False
    return True


def _is_metric(field: Any, count: int) -> bool:
    values = np.asarray(field)
    return values.shape == (count,) and values.dtype.kind in "biuf"


def _emitters_of(scheduler: Any) -> list[Any]:
    """A `BanditScheduler` draws its emitters from a pool."""
    has_pool = hasattr(scheduler, "emitter_pool")
    return list(scheduler.emitter_pool if has_pool else scheduler.emitters)


def _settings_of(scheduler: Any) -> dict[str, Any]:
    """Those of the archive, and of each kind of emitter with how many there are of it."""
    described = [
        settings_held_by(each, "ribs", _NOT_SETTINGS, 0) for each in _emitters_of(scheduler)
    ]
    for emitter, settings in zip(_emitters_of(scheduler), described, strict=True):
        parts = {key.lstrip("_"): value for key, value in vars(emitter).items()}
        settings |= {key: type(parts[key]).__name__ for key in ("opt", "ranker") if key in parts}
        if "operator" in parts:  # it holds the step sizes of a `GeneticAlgorithmEmitter`
            own = settings_held_by(parts["operator"], "ribs", _NOT_SETTINGS, 0)
            settings |= {f"operator.{key}": value for key, value in own.items()}
        sigma = parts.get("sigma", getattr(parts.get("operator"), "_sigma", 0))
        if np.ndim(sigma):
            settings["sigma"] = np.asarray(sigma).tolist()
    kinds = [each for place, each in enumerate(described) if each not in described[:place]]
    groups = {"archive": settings_held_by(scheduler.archive, "ribs", _NOT_SETTINGS, 0)}
    offset = getattr(scheduler.result_archive, "qd_score_offset", 0)
    if offset != groups["archive"].get("qd_score_offset", 0):
        groups["result_archive"] = {"qd_score_offset": offset}
    for number, kind in enumerate(kinds, 1):
        groups[f"emitter{number}"] = {**kind, "count": described.count(kind)}
    flat = {f"{name}.{key}": value for name, each in groups.items() for key, value in each.items()}
    return {"scheduler": type(scheduler).__name__, **flat}
