"""Starting, resuming, scoring and forking runs."""

import os
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from evodb.config import overrides, user_code
from evodb.config.configure import (
    DEFAULT_TASK,
    AlgoLike,
    TaskLike,
    check_budget,
    check_whole,
    configure,
)
from evodb.core.budget import Budget
from evodb.core.checkpoint import Checkpoint
from evodb.core.names import check_name
from evodb.core.run import Run
from evodb.errors import BadInput, Damaged, Divergence, RunFailed
from evodb.parallel.workers import task_maker
from evodb.runner import lifecycle
from evodb.runner.code_groups import GroupFinder
from evodb.runner.directory import keeping_directory
from evodb.runner.drive import Progress, drive
from evodb.runner.fork import config_of_fork, inheritance, start_of_fork
from evodb.runner.limits import changed_limits, refuse_overspent
from evodb.runner.provenance import Survey
from evodb.runner.scoring import score_champion
from evodb.runner.signals import stoppable
from evodb.store import copying, summaries
from evodb.store.database import Database
from evodb.store.location import Location, locate
from evodb.store.log import RunLog
from evodb.store.writer import RunWriter

MAX_WORKERS = 1024


@stoppable()
@keeping_directory()
@user_code.from_this_folder()
def run(
    algo: AlgoLike,
    task: TaskLike = DEFAULT_TASK,
    *,
    seed: int | None = None,
    budget: int | None = None,
    max_steps: int | None = None,
    max_seconds: float | None = None,
    keep_going: bool = False,
    name: str | None = None,
    settings: Mapping[str, Any] | None = None,
    preset: str | None = None,
    config: str | os.PathLike[str] | None = None,
    workers: int = 1,
    db: Location = None,
    progress: Progress | None = None,
) -> Run:
    """Run an algorithm on a task, recording everything, until it is solved or a budget is spent.

    `algo` is a name or a subclass of `Algorithm`. `task` is a name, a subclass of `Task`, a
    Gymnasium environment's class or a function that makes one, or a fitness function.
    `settings` has keys such as "algo.hidden", and wins over the TOML file `config`. A seed is
    drawn if none is given. Returns the run's summary.

    `budget` is in evaluations, `max_steps` in simulated steps and `max_seconds` in CPU time. The
    trial that reaches the first of them is the last. With none, the task's default budget applies.
    """
    db = locate(db)  # before users' code is imported, as that may change the working directory
    survey = Survey()
    given = overrides.combined(config, settings)
    with task_maker(check_workers(workers)) as make_task:
        complete = configure(
            algo,
            task,
            seed=seed,
            budget=Budget(budget, max_steps, max_seconds),
            keep_going=keep_going,
            preset=preset,
            overrides=given,
            make_task=make_task,
        )
        built = make_task(complete)
        started = lifecycle.starting(complete, name, task=built, survey=survey)
        with Database(db, "create") as database:
            started, _ = GroupFinder(database).place(started, built)
            with RunWriter.start(database, started) as writer:
                checkpoint = Checkpoint.at_start(started)
                return drive(writer, checkpoint, progress=progress, task=built)


@stoppable()
@keeping_directory()
@user_code.from_this_folder()
def resume(
    run: int | str | None = None,
    *,
    budget: int | None = None,
    max_steps: int | None = None,
    max_seconds: float | None = None,
    keep_going: bool = False,
    workers: int = 1,
    db: Location = None,
    progress: Progress | None = None,
) -> Run:
    """Carry on a run, by default the latest interrupted one, as if it had never stopped.

    `budget`, `max_steps` and `max_seconds` replace the run's own, and count from its start. A new
    one also lifts a limit that has ended the run, and the task's default budget. Other limits
    stay. A run with nothing left to do is returned unchanged.
    """
    workers = check_workers(workers)
    given = check_budget(Budget(budget, max_steps, max_seconds))
    with Database(db, "write") as database:
        found = _latest_interrupted(database) if run is None else summaries.find_run(database, run)
        with RunWriter.claim(database, found.run) as writer:
            log = RunLog(database, found.run)
            lifecycle.require_executable(log)
            refuse_overspent(log.run, given)
            checkpoint = lifecycle.reopen(writer, changed_limits(log, given), keep_going or None)
            if checkpoint is None:
                return writer.run
            return drive(writer, checkpoint, workers=workers, progress=progress)


@stoppable()
def resume_all(
    *,
    budget: int | None = None,
    max_steps: int | None = None,
    max_seconds: float | None = None,
    keep_going: bool = False,
    workers: int = 1,
    db: Location = None,
    progress: Progress | None = None,
) -> list[Run]:
    """Resume every interrupted run, oldest first. One that fails doesn't stop the others."""
    check_budget(Budget(budget, max_steps, max_seconds))
    check_workers(workers)
    db = locate(db)
    with Database(db) as database:
        waiting = _interrupted(database)
    resumed = []
    for each in waiting:
        try:
            resumed.append(
                resume(
                    each.run,
                    budget=budget,
                    max_steps=max_steps,
                    max_seconds=max_seconds,
                    keep_going=keep_going,
                    workers=workers,
                    db=db,
                    progress=progress,
                )
            )
        except (BadInput, Damaged, Divergence, RunFailed) as error:
            with Database(db) as database:
                [latest] = summaries.list_runs(database, [each.run]) or [each]  # or it was deleted
            resumed.append(replace(latest, error=str(error)))
    return resumed


@stoppable()
@keeping_directory()
@user_code.from_this_folder()
def score(run: int | str, *, db: Location = None) -> Run:
    """Record how the champion of an interrupted or failed run does on the unseen episodes.

    The run keeps its status and digest, and can still be resumed, which discards these scores.
    A run with validation also gets the fresh scores for its learning curve, if it lacks them. One
    that has all its scores is returned unchanged. Raises `BadInput` if the run is live or has no
    champion, or has neither validation nor unseen episodes.
    """
    with Database(db, "write") as database:
        with RunWriter.claim(database, summaries.find_id(database, run)) as writer:
            score_champion(writer)
        return summaries.find_run(database, writer.run.run)


def check_workers(workers: int) -> int:
    """The number of workers as an int. Raises `BadInput` if it can't be one."""
    return check_whole("The number of workers", workers, 1, MAX_WORKERS)


def _interrupted(database: Database) -> list[Run]:
    runs = summaries.list_runs(database)
    return [run for run in runs if run.status == "interrupted" and not run.external]


def _latest_interrupted(database: Database) -> Run:
    waiting = _interrupted(database)
    if waiting:
        return waiting[-1]
    raise BadInput(
        f"No run in {database.path} is interrupted. To extend or retry one, name it: "
        "`evodb resume RUN --budget N`."
    )


@stoppable()
@keeping_directory()
@user_code.from_this_folder()
def fork(
    run: int | str,
    generation: int,
    *,
    seed: int | None = None,
    budget: int | None = None,
    max_steps: int | None = None,
    max_seconds: float | None = None,
    keep_going: bool = False,
    name: str | None = None,
    settings: Mapping[str, Any] | None = None,
    config: str | os.PathLike[str] | None = None,
    workers: int = 1,
    db: Location = None,
    progress: Progress | None = None,
) -> Run:
    """Copy a run up to the end of a generation, and run the copy on from there with changes.

    `run` is the parent's id or name, and `generation` the last one to inherit. What isn't given
    stays as it was in the parent, and the budgets count from the parent's start, and change as in
    `evodb.resume`. The other arguments are those of `evodb.run`. Returns the fork's summary.
    Raises `BadInput`, before anything is written, if the inherited population doesn't fit the
    changes.
    """
    given = overrides.combined(config, settings)
    name = check_name(name)
    workers = check_workers(workers)
    limits = check_budget(Budget(budget, max_steps, max_seconds))
    generation = check_whole("The generation", generation, 0, 2**31 - 1)
    with Database(db, "write") as database:
        parent = RunLog(database, summaries.find_id(database, run))
        complete = config_of_fork(
            parent, generation, given, seed=seed, limits=limits, keep_going=keep_going
        )
        started = start_of_fork(parent, complete, name)
        with copying.exclusively(database):
            number = copying.add_copied_run(
                database, started, inheritance(parent, generation, complete)
            )
        with RunWriter.claim(database, number) as writer:
            checkpoint = lifecycle.reopen(writer)
            if checkpoint is None:
                return writer.run
            return drive(writer, checkpoint, workers=workers, progress=progress)
