"""Recording a loop that evodb doesn't drive."""

import math
import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from types import TracebackType
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from evodb.config.configure import check_seed, check_whole
from evodb.config.user_code import describe_error
from evodb.core.arrays import ID, Ints, as_int32
from evodb.core.config import Config
from evodb.core.encoding import Encoding
from evodb.core.genomes import Genomes
from evodb.core.goals import CELL, MAX_CELLS, checked_descriptors, checked_objectives
from evodb.core.metrics import single_metrics
from evodb.core.names import MAX_NAME_LENGTH, check_tags
from evodb.core.problem import Problem
from evodb.core.run import Run
from evodb.errors import BadInput, EvodbWarning
from evodb.recorders.open_run import OpenRun
from evodb.recorders.plain_settings import merged_settings, plain_settings
from evodb.recorders.progress import Progress
from evodb.recorders.solutions import Solutions, solutions_in
from evodb.recorders.state import pack_state, unpack_state
from evodb.recorders.told import Births, Ranked, Scores, births_of, ranked_of, scores_of
from evodb.runner import lifecycle
from evodb.runner.provenance import Survey
from evodb.store.location import Location
from evodb.store.space import LowDiskSpace


class Recorder:
    """Records another program's optimiser as a run.

        with evodb.Recorder("cma-es", "sphere", minimise=True) as recorder:
            for _ in range(100):
                solutions = optimiser.ask()
                losses = [loss(each) for each in solutions]
                optimiser.tell(solutions, losses)
                recorder.tell(solutions, losses)

    algo, task: labels. `settings` and `task_settings` describe them.
    minimise: less is better, so the loop's values are recorded negated.
    threshold: a trial that reaches it solves the task.
    objectives: several, as {"NAME": "min" or "max"}. The first also stands as the fitness.
    descriptors: of a behaviour, as {"NAME": (LOW, HIGH, CELLS)} for a grid, or as names.
    cells: how many the loop's own archive has. Each trial then tells its cell.
    seed: the loop's own, if it has one.
    resume: carry on the run that has this `name`, if there is one. See `state`.
    continues: the loop goes on from a checkpoint as a new run, so `compare` leaves it out.
    problem, encoding: with these, solutions can be drawn and exported as networks.

    A call that raises `BadInput` has recorded nothing, and the run can go on.
    """

    def __init__(
        self,
        algo: str,
        task: str,
        *,
        minimise: bool = False,
        threshold: float | None = None,
        objectives: Mapping[str, str] | None = None,
        descriptors: Mapping[str, Sequence[float]] | Sequence[str] | None = None,
        cells: int | None = None,
        seed: int | None = None,
        name: str | None = None,
        tags: str | Iterable[str] = (),
        resume: bool = False,
        settings: Mapping[str, Any] | None = None,
        task_settings: Mapping[str, Any] | None = None,
        problem: Problem | None = None,
        encoding: Encoding | None = None,
        continues: bool = False,
        db: Location = None,
    ) -> None:
        survey = Survey()
        tags = check_tags(tags)
        _require_kinds(problem, encoding)
        goals = _goals(objectives, descriptors, cells)
        minimise = _minimises(minimise, goals["objectives"])
        # What counts as better or as solved is part of the task, so it keeps runs apart.
        goal: dict[str, Any] = {"minimise": True} if minimise else {}
        if threshold is not None:
            goal["threshold"] = _threshold(threshold)
        if goals["objectives"]:
            goal["objectives"] = goals["objectives"]
        config = Config(
            algo=_label(algo),
            task=_label(task),
            seed=0 if seed is None else check_seed(seed),
            budget=0,
            algo_settings=plain_settings(
                merged_settings("settings", _archive_settings(goals), settings)
            ),
            task_settings=plain_settings(merged_settings("task_settings", goal, task_settings)),
        )
        self._started = lifecycle.new_run_event(
            config,
            name,
            problem=problem,
            encoding=encoding,
            external=True,
            seed_known=seed is not None,
            continues=bool(continues),
            **goals,
        )
        self._sign = -1.0 if minimise else 1.0
        self._threshold = math.inf if threshold is None else self._sign * goal["threshold"]
        self._output = OpenRun(
            self._started, survey, db, self._sign, self._threshold, tags=tags, resume=resume
        )
        # A script that never closes its recorder still keeps its last generations.
        self._abandon = weakref.finalize(self, self._output.end, "interrupted")
        self._unpacked: tuple[object, Any] = (None, None)
        with self._output:
            self._progress = Progress(self._output, self._sign)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, _: object, error: BaseException | None, __: TracebackType | None = None
    ) -> None:
        exits = isinstance(error, SystemExit)
        if isinstance(error, KeyboardInterrupt | LowDiskSpace) or (
            exits and self._output.signalled
        ):
            self._abandon()
        elif error is None or (isinstance(error, SystemExit) and not error.code):
            self.close()
        elif self._abandon.detach():
            self._output.end("failed", describe_error(error))

    @property
    def run(self) -> Run:
        """The summary as of the last commit."""
        return self._output.writer.run

    @property
    def state(self) -> Any:
        """The last `state` that was committed, or None. A resumed loop goes on from it."""
        saved = self._output.saved
        if saved and self._unpacked[0] is not saved:
            self._unpacked = saved, unpack_state(saved.data)
        return self._unpacked[1]

    def close(self) -> Run:
        """End the run, and return its summary."""
        if self._abandon.detach():
            self._output.end("exhausted")
            if self._progress.waiting:
                names = ", ".join(self._progress.waiting)
                message = f"{names} was logged for a generation that never came, and is left out."
                warnings.warn(message, EvodbWarning, stacklevel=2)
        return self.run

    def tell(
        self,
        solutions: Iterable[Any] | Genomes,
        fitness: ArrayLike,
        *,
        parents: ArrayLike | None = None,
        operator: str | Sequence[str] = "sample",
        steps: ArrayLike = 0,
        episodes: ArrayLike | None = None,
        metrics: Mapping[str, ArrayLike] | None = None,
        descriptors: ArrayLike | None = None,
        cells: ArrayLike | None = None,
        state: object = None,
    ) -> Ints:
        """Record a generation of new solutions, and return their ids, as (solutions).

        It does `bear`, then `score` with no survivors, and takes their arguments.
        """
        try:
            births = self._births(solutions, operator, parents)
            count = births.solutions.count
            scores = scores_of(
                self._started, count, fitness, steps, episodes, metrics, descriptors, cells
            )
            packed = None if state is None else pack_state(state)
            with self._output:
                self._output.before_adding()
                ids = self._progress.tell(births, scores, packed)
                self._output.after_generation(self._solves_first(scores, None))
        except ValueError as error:
            raise _refusal("this generation", error) from error
        return ids

    def bear(
        self,
        solutions: Iterable[Any] | Genomes | Solutions,
        *,
        parents: ArrayLike | None = None,
        operator: str | Sequence[str] = "sample",
    ) -> Ints:
        """Record new solutions, and return their ids, as (solutions).

        A solution is a vector of numbers, text, or lists and dicts of those and of arrays.
        `parents` is (solutions) or (solutions, 2), and holds any earlier ids, or 0 for none.
        `operator` names what made them, for all or for each.
        """
        try:
            births = self._births(solutions, operator, parents)
            with self._output:
                self._output.before_adding()
                return self._progress.bear(births)
        except ValueError as error:
            raise _refusal("these solutions", error) from error

    def score(
        self,
        ids: ArrayLike,
        fitness: ArrayLike,
        *,
        survived: ArrayLike = True,
        kept: Mapping[int, float] | None = None,
        species: ArrayLike | None = None,
        steps: ArrayLike = 0,
        solved: ArrayLike | None = None,
        episodes: ArrayLike | None = None,
        metrics: Mapping[str, ArrayLike] | None = None,
        descriptors: ArrayLike | None = None,
        cells: ArrayLike | None = None,
        state: object = None,
    ) -> None:
        """Record a trial of each id, which may be any earlier one, and close the generation.

        fitness: (ids), or (ids, objectives) if the recorder has `objectives`.
        survived, species, steps, solved: for each id, or one for all. `solved` takes the place
            of the threshold.
        kept: the fitness, by id, of those that stay in the population without a new trial.
        episodes: a list of returns for each id.
        metrics: by name, a number for each id.
        descriptors, cells: (ids, descriptors) and (ids), if the recorder has them.
        state: what the loop needs to go on after this generation: plain data, arrays or bytes.
        """
        try:
            tried = as_int32(ids, "ids").ravel()
            scores = scores_of(
                self._started, len(tried), fitness, steps, episodes, metrics, descriptors, cells
            )
            ranked = ranked_of(tried, scores.fitness, survived, species, solved, kept)
            packed = None if state is None else pack_state(state)
            with self._output:
                self._output.before_adding()
                self._progress.score(tried, scores, ranked, packed)
                self._output.after_generation(self._solves_first(scores, ranked))
        except ValueError as error:
            raise _refusal("this generation", error) from error

    def log(self, /, **metrics: float) -> None:
        """Record numbers that describe the generation that was just told, such as a step size.

        A name that is logged before the first generation goes on describing the one to come.
        """
        try:
            checked = single_metrics(metrics)
            with self._output:
                self._output.require_open()
                if self._progress.log(checked):
                    self._output.commit_soon()
        except ValueError as error:
            raise _refusal("these metrics", error) from error

    def _births(self, solutions: Any, operator: Any, parents: Any) -> Births:
        births = births_of(solutions_in(solutions), operator, parents)
        encoding = self._started.encoding
        if encoding and births.solutions.count:
            encoding.express(births.solutions.genomes, np.zeros((1, 1), ID))  # checks the size
        return births

    def _solves_first(self, scores: Scores, ranked: Ranked | None) -> bool:
        """Such a generation is committed at once, which records how long the solution took."""
        solved = ranked.solved if ranked else None
        if (solved is None and self._threshold == math.inf) or self.run.solved_at:
            return False
        if solved is None:
            solved = self._sign * scores.fitness >= self._threshold
        return bool(solved.any() and np.isfinite(scores.fitness[solved]).any())


def _refusal(what: str, error: ValueError) -> BadInput:
    if isinstance(error, BadInput):
        return BadInput(*error.args)
    return BadInput(f"Can't record {what}: {error}.")


def _label(text: str) -> str:
    label = text.strip() if isinstance(text, str) else ""
    if not 1 <= len(label) <= MAX_NAME_LENGTH or label != label.encode(errors="ignore").decode():
        raise BadInput(f"Name the algorithm and the task with short text, not {text!r:.80}.")
    return str(label)


def _require_kinds(problem: object, encoding: object) -> None:
    """They go into the run's first event, which nothing could read with any other value."""
    if problem is not None and not isinstance(problem, Problem):
        raise BadInput(f"`problem` must be an evodb.Problem, not {problem!r:.80}.")
    if encoding is not None and not isinstance(encoding, Encoding):
        kinds = ", ".join(kind.__name__ for kind in get_args(Encoding))
        raise BadInput(f"`encoding` must be one of evodb's {kinds}, not {encoding!r:.80}.")


def _threshold(given: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if not math.isnan(float(given)):
            return float(given)
    raise BadInput(f"The threshold must be a number, not {given!r:.80}.")


def _goals(objectives: Any, descriptors: Any, cells: Any) -> dict[str, Any]:
    """Those fields of the event `started`."""
    aims = {} if objectives is None else checked_objectives(objectives)
    axes = {} if descriptors is None else checked_descriptors(descriptors)
    if cells is not None:
        cells = check_whole("The number of cells", cells, 1, MAX_CELLS)
        if not axes:
            raise BadInput("`cells` belong to an archive, so name its `descriptors` too.")
    names = [*aims, *axes, *([CELL] if cells else [])]
    for name in names:
        if names.count(name) > 1:
            raise BadInput(f"{name!r} names two of the objectives, the descriptors and the cell.")
    return {"objectives": aims, "descriptors": axes, "cells": cells}


def _minimises(minimise: bool, objectives: Mapping[str, str]) -> bool:
    first = next(iter(objectives.values()), None)
    if minimise and first == "max":
        raise BadInput("minimise=True contradicts the first objective, which is to be maximised.")
    return bool(minimise) or first == "min"


def _archive_settings(goals: Mapping[str, Any]) -> dict[str, Any]:
    """Runs with another archive are another method."""
    return {key: goals[key] for key in ("descriptors", "cells") if goals[key]}
