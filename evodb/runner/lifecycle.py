"""The events that start, resume and end a recorded run."""

import platform
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from importlib import metadata
from typing import Any

from msgspec.structs import replace

from evodb.config.configure import (
    build_algorithm,
    build_task,
    changed_definitions,
    problem_of,
    refusing,
    usable_problem,
)
from evodb.config.user_code import describe_error
from evodb.core.budget import Budget
from evodb.core.checkpoint import Checkpoint
from evodb.core.config import Config
from evodb.core.events import Provenance, Resumed, Started, Status, Stopped, now
from evodb.core.names import check_name
from evodb.core.task import Task
from evodb.errors import BadInput, Divergence, EvodbWarning, Interrupted, RunFailed, StoreError
from evodb.runner import continuity
from evodb.runner.champions import (
    Champions,
    champions_of,
    fresh_scores,
    needs_scoring,
    unseen_returns,
)
from evodb.runner.provenance import Survey
from evodb.runner.signals import shielded, stopping
from evodb.store import history
from evodb.store.log import RunLog
from evodb.store.space import require_room
from evodb.store.writer import RunWriter


@cache
def versions() -> dict[str, str]:
    """The installed versions of what a run's results can depend on, by name."""
    libraries = {name: metadata.version(name) for name in ("evodb", "numpy", "numba")}
    return {**libraries, "python": platform.python_version()}


def new_run_event(
    config: Config, name: str | None = None, *, like: Started | None = None, **facts: Any
) -> Started:
    """The first event of a new run, with a new uid and the present time.

    `facts` are further fields of `Started`. Those not given come from `like`, the first event of
    a run on the same task: a fork's parent, or what `starting` made for a sweep.
    """
    own: dict[str, Any] = {
        "time": now(),
        "uid": uuid.uuid4().hex,
        "name": check_name(name),
        "config": config,
    }
    if like is None:
        return Started(versions=versions(), **own, **facts)
    return replace(like, **own, **facts)


def starting(
    config: Config,
    name: str | None = None,
    *,
    task: Task | None = None,
    survey: Survey | None = None,
) -> Started:
    """Check the task, and make the first event of a run that evodb drives. Nothing is written.

    `task` stands in for the configured one, such as one that runs in workers. Without a `survey`,
    the event has no provenance.
    """
    check_name(name)  # before the task's check, which may be slow
    with refusing(config.task):
        task = task or build_task(config)
        problem = usable_problem(task)
        unrepeatable = task.verify()
        moments = tuple(task.sample_inputs().tolist()) if problem.normalised else ()
    if moments and config.max_steps and config.max_steps <= moments[0]:
        raise BadInput(
            f"A budget of {config.max_steps:,} steps leaves none for a trial: {config.task} takes "
            f"{int(moments[0]):,} to measure its inputs first. Raise --max-steps, or set "
            "task.normalise_inputs=false."
        )
    if unrepeatable:
        message = (
            f"{config.task} doesn't repeat: {unrepeatable.rstrip('.')}. The run is marked "
            "`unrepeatable`. It can be resumed, but its trials won't replay."
        )
        warnings.warn(message, EvodbWarning, stacklevel=1)
    encoding = build_algorithm(config).encoding(problem)
    return new_run_event(
        config,
        name,
        problem=problem,
        encoding=encoding,
        unrepeatable=unrepeatable,
        input_moments=moments,
        provenance=survey.result() if survey else None,
    )


def require_executable(log: RunLog) -> None:
    """Raise `BadInput` if another program drove this run."""
    if log.run.external:
        raise BadInput(
            f"Run {log.run.run} was recorded from another program's loop, so evodb can't resume, "
            "replay or fork it. That loop carries it on with `evodb.Recorder(..., resume=True)`."
        )


def require_same_code(log: RunLog, config: Config, *, behaviour_checked: bool = False) -> None:
    """Raise `BadInput` unless the installed algorithm and task are those that recorded the run."""
    run = log.run
    changes = changed_definitions(config)
    if changes:
        raise BadInput(f"Run {run.run} can't go on: {'; '.join(changes)}. Start a new run.")
    if problem_of(config) != log.started.problem and run.forked_from is None:
        raise BadInput(f"Run {run.run} can't go on: {run.task} has changed shape since it began.")
    if not behaviour_checked:
        continuity.require_same_behaviour(log, config)


def reopen(
    writer: RunWriter,
    limits: Budget | None = None,
    keep_going: bool | None = None,
    *,
    code_checked: bool = False,
    provenance: Provenance | None = None,
) -> Checkpoint | None:
    """Record that a claimed run goes on, and return from where. None if it has nothing to do.

    `limits` and `keep_going`, if given, replace the run's own. With `code_checked`, the caller has
    shown that the present code repeats the run. `provenance` is that of this process, if known.
    """
    run = writer.run
    log = RunLog(writer.database, run.run)
    require_executable(log)
    limits = limits or run.limits
    keep_going = run.keep_going if keep_going is None else keep_going
    if run.finished and (limits.reached(run.spent) or (run.solved_at and not keep_going)):
        return None
    require_room(writer.database.path)
    checkpoint = history.latest_checkpoint(log)
    stopping_rule = {**limits.to_fields(), "keep_going": keep_going}
    config = checkpoint.config = replace(checkpoint.config, **stopping_rule)
    require_same_code(log, config, behaviour_checked=code_checked)
    provenance = provenance or Survey().result()
    writer.append(
        [Resumed(time=now(), versions=versions(), provenance=provenance, **stopping_rule)]
    )
    return checkpoint


def stop_event(
    status: Status, error: str | None = None, *, scoring: tuple[Task, Champions] | None = None
) -> Stopped:
    """The event that ends a run. With `scoring`, its champions are first scored on that task."""
    if scoring is None:
        return Stopped(time=now(), status=status, error=error)
    unseen, fresh = unseen_returns(*scoring), fresh_scores(*scoring)
    return Stopped(time=now(), status=status, error=error, unseen=unseen, fresh=fresh)


def end_run(
    writer: RunWriter, status: Status, error: str | None = None, *, task: Task | None = None
) -> None:
    """Record the end of a run. Given its `task`, its champions are scored.

    An interruption or a failure that can't be written raises nothing, so that the first cause is
    the one reported. The run then shows as interrupted.
    """
    scoring = None
    if task and needs_scoring(writer.summary, task):
        scoring = task, champions_of(writer)
    event = stop_event(status, error, scoring=scoring)
    early = status in ("interrupted", "failed")
    with shielded(), suppress(StoreError) if early else nullcontext():
        writer.append([event])


@contextmanager
def recording_failure(writer: RunWriter) -> Iterator[None]:
    """Record why a run ends early, and pass the cause on."""
    try:
        yield
    except (StoreError, Divergence):
        end_run(writer, "interrupted")
        raise
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) or stopping():
            end_run(writer, "interrupted")
            raise Interrupted(writer.run.run, writer.run.evaluations) from error
        cause = describe_error(error)
        end_run(writer, "failed", cause)
        raise RunFailed(
            f"Run {writer.run.run} failed: {cause}. Its trials so far are kept; once the cause is "
            f"fixed, `evodb resume {writer.run.run}` carries on."
        ) from error
