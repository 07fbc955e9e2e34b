"""The fold from a run's events to its rows in `runs`, `generations` and `curves`."""

import math
from typing import Any, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evodb.core.arrays import Bools, Floats
from evodb.core.config import Config
from evodb.core.events import AnyNote, Event, Forked, Resumed, Started, Stopped
from evodb.core.metrics import PREFIX
from evodb.core.rows import STREAMS, Rows, Stream, Table, played_whole
from evodb.core.run import Run
from evodb.errors import Damaged
from evodb.store.closes import validation_at
from evodb.store.curve_fold import CurveFold
from evodb.store.digest import digest_of, update_checksums


class FoldState(Struct):
    """The part of the fold that users don't see. `open_*` describe the latest generation."""

    totals: dict[Stream, int]
    notes: int = 0
    checksums: dict[str, int] = {}
    champion: tuple[bool, float] | None = None
    open_valid: int = 0
    open_sum: float = 0.0
    open_best: float | None = None
    trial_metrics: tuple[str, ...] = ()
    generation_metrics: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.totals.setdefault("metrics", 0)  # it came with format 0003

    @property
    def metric_names(self) -> frozenset[str]:
        """The names of the metrics of trials and of generations."""
        return frozenset(self.trial_metrics + self.generation_metrics)


class RunFold:
    """One `apply` serves live runs, forks, merges and `check`.

    `changed` collects what is new for `generations`, as its rows without their `run`. A row with
    0 evaluations brings only its diversity and species. `curves` is None in a fold that was loaded
    only to be read.
    """

    def __init__(self, run: Run, state: FoldState, curves: CurveFold | None = None) -> None:
        self.run = run
        self.state = state
        self.curves = curves
        self.changed: dict[int, list[Any]] = {}

    @classmethod
    def starting(cls, run: int, started: Started) -> Self:
        """The state just before `started` is applied."""
        summary = Run(
            run=run,
            name=started.name,
            external=started.external,
            unrepeatable=started.unrepeatable,
            restarts=0 if started.config.logs_restarts else None,
            uid=started.uid,
            started=started.time,
            digest=digest_of({}),
            **_configured(started.config),
        )
        if started.input_moments:
            summary.steps = int(started.input_moments[0])
        if not started.seed_known:
            summary.seed = None
        if started.continues:
            summary.config["run"] = {"continues": True}
        return cls(summary, FoldState(dict.fromkeys(STREAMS, 0)), CurveFold.starting(started))

    def copy(self) -> "RunFold":
        """One that can take further events without changing this one. Its `changed` is empty."""
        state = replace(
            self.state, totals={**self.state.totals}, checksums={**self.state.checksums}
        )
        return RunFold(replace(self.run), state, self.curves.copy() if self.curves else None)

    def apply(self, event: Event, seconds: float) -> None:
        """Fold in an event. `seconds` is the run's CPU time when it was committed."""
        self.run.seconds = seconds
        if isinstance(event, Rows):
            self._add_rows(event)
        else:
            self._add_note(event)
        if self.curves:
            self.curves.apply(event, seconds)

    def _add_note(self, event: AnyNote) -> None:
        run = self.run
        self.state.notes += 1
        run.status, run.error, run.unseen = "running", None, {}
        match event:
            case Resumed():
                run.budget, run.keep_going = event.budget, event.keep_going
                run.max_steps, run.max_seconds = event.max_steps, event.max_seconds
            case Forked():
                self._fork(event)
            case Stopped():
                run.status, run.error, run.unseen = event.status, event.error, event.unseen

    @property
    def _validates(self) -> bool:
        return not self.run.external and bool(self.run.config["task"].get("validation_share"))

    def _fork(self, forked: Forked) -> None:
        run = self.run
        if forked.config.task_settings != run.config["task"]:
            # What was achieved on the old task says nothing about the new one.
            run.best_fitness = run.solved_at = run.solved_steps = run.solved_seconds = None
            run.champion_trial = run.champion_blueprint = self.state.champion = None
            run.validated_fitness = None
        for field, value in _configured(forked.config).items():
            setattr(run, field, value)
        run.forked_from, run.forked_at = forked.parent, forked.generation

    def _add_rows(self, rows: Rows) -> None:
        expected = self.state.totals[rows.stream] + 1
        if rows.first != expected:
            raise Damaged(
                f"Run {self.run.run} is damaged: its {rows.stream} go on at {rows.first}, "
                f"where {expected} should come next."
            )
        self.state.totals[rows.stream] = rows.last
        update_checksums(self.state.checksums, rows)
        self.run.digest = digest_of(self.state.checksums)
        if rows.stream == "trials":
            valid = np.isfinite(rows.table["fitness"])
            self._find_champion(rows, np.where(valid, rows.table["fitness"], -np.inf))
            # Validation repeats the best networks, which would flatter a generation's figures.
            training = valid & ~rows.table["test"] if self._validates else valid
            self._score_generations(rows, training)
            self.run.evaluations = rows.last
            self.run.budget = max(self.run.budget, rows.last)  # an external run states none
            self.run.steps += int(rows.table["steps"].sum())
            names = [name[len(PREFIX) :] for name in rows.table.columns if name.startswith(PREFIX)]
            self.state.trial_metrics = _union(self.state.trial_metrics, names)
        elif rows.stream == "metrics":
            names = rows.table.lists("name").texts()
            self.state.generation_metrics = _union(self.state.generation_metrics, names)
        elif rows.stream == "generations":
            self._close_generations(rows.table)

    def _find_champion(self, trials: Rows, fitness: Floats) -> None:
        run, solved = self.run, trials.table["solved"]
        if fitness.max() == -np.inf:
            return
        whole = np.where(played_whole(trials.table), fitness, -np.inf)
        top = float(whole.max())
        if run.best_fitness is None and top > -np.inf and run.solved_at is None:
            self.state.champion = None  # any so far was cut short
        if top > (-np.inf if run.best_fitness is None else run.best_fitness):
            run.best_fitness = top
        if solved.any():
            fitness = np.where(solved, fitness, -np.inf)
            if run.solved_at is None:
                first = int(solved.argmax())
                run.solved_at, run.solved_seconds = trials.first + first, run.seconds
                run.solved_steps = run.steps + int(trials.table["steps"][: first + 1].sum())
        elif run.best_fitness is not None:
            fitness = whole  # where rewards are costs, a trial that is cut short looks better
        if run.validated_fitness is not None:
            return
        best = int(fitness.argmax())
        merit = (bool(solved[best]), float(fitness[best]))
        if self.state.champion is None or merit > self.state.champion:
            self.state.champion = merit
            run.champion_trial = trials.first + best
            run.champion_blueprint = int(trials.table["blueprint"][best])

    def _score_generations(self, trials: Rows, valid: Bools) -> None:
        state, numbers, fitness = self.state, trials.table["generation"], trials.table["fitness"]
        first = int(numbers[0])
        if first >= self.run.generations:
            state.open_valid, state.open_sum, state.open_best = 0, 0.0, None
        groups = numbers - first
        ends = np.bincount(groups).cumsum()
        # bincount adds in order, so the mean has the same bits wherever the commits fell.
        addends = np.where(valid, fitness, 0.0)
        addends[0] += state.open_sum
        sums, counts = np.bincount(groups, addends), np.bincount(groups, valid)
        counts[0] += state.open_valid
        bests = np.maximum.reduceat(np.where(valid, fitness, -np.inf), np.append(0, ends[:-1]))
        if state.open_best is not None:
            bests[0] = max(bests[0], state.open_best)
        evaluations = (ends + (trials.first - 1)).tolist()
        scores = zip(evaluations, bests.tolist(), sums.tolist(), counts.tolist(), strict=True)
        for number, (spent, best, total, count) in enumerate(scores, first):
            self.changed[number] = _generation_row(number, spent, best, total, count)
        state.open_valid, state.open_sum = int(count), total
        state.open_best = best if count else None
        self.run.generations = number + 1

    def _close_generations(self, closed: Table) -> None:
        restarts = closed["began"] == closed["trials"]
        columns = [closed["generation"], closed["diversity"], closed["species"], restarts]
        for number, diversity, species, restart in zip(*(c.tolist() for c in columns), strict=True):
            # The generation's trials may have been written by an earlier commit.
            row = self.changed.setdefault(number, [number, 0, None, None, None, None, False])
            # Weights that aren't finite have no diversity, and SQLite would store NaN as NULL.
            row[-3:] = None if math.isnan(diversity) else diversity, species or None, restart
        if self.run.restarts is not None:
            self.run.restarts += int(restarts.sum())
        if self._validates:
            self._take_validated_champion(closed)

    def _take_validated_champion(self, closes: Table) -> None:
        """That of the latest close that has one."""
        for row in reversed(range(len(closes))):
            if champion := validation_at(closes, row).champion:
                run = self.run
                run.champion_trial, run.champion_blueprint = champion.trial, champion.blueprint
                run.validated_fitness, self.state.champion = champion.mean, None
                return


def _union(known: tuple[str, ...], names: list[str]) -> tuple[str, ...]:
    return tuple(sorted({*known, *names})) if names else known


def _generation_row(number: int, spent: int, best: float, total: float, count: float) -> list[Any]:
    if not count:
        return [number, spent, None, None, None, None, False]
    return [number, spent, best, total / count, None, None, False]


def _configured(config: Config) -> dict[str, Any]:
    return {
        "algo": config.algo,
        "task": config.task,
        "seed": config.seed,
        "budget": config.budget,
        "keep_going": config.keep_going,
        "max_steps": config.max_steps,
        "max_seconds": config.max_seconds,
        "preset": config.preset,
        "config": config.tables(),
        "algo_version": config.algo_version,
        "task_version": config.task_version,
    }
