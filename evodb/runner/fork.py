"""What a fork inherits from its parent, and whether its changes can work."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from evodb.config.configure import (
    build_algorithm,
    changed_definitions,
    configure,
    found_for,
    problem_of,
    refusing,
)
from evodb.config.overrides import Override
from evodb.config.recorded import off_values
from evodb.core.budget import OPTIONS, Budget, in_words, plain_number
from evodb.core.config import ROLES, Config
from evodb.core.events import Forked, Resumed, Started, now
from evodb.core.problem import Problem
from evodb.core.rows import STREAMS
from evodb.errors import BadInput
from evodb.runner import continuity, lifecycle
from evodb.runner.limits import changed_limits
from evodb.runner.provenance import Survey
from evodb.store import history, spending
from evodb.store.copying import CopiedEvent, copy_of
from evodb.store.log import RunLog


def config_of_fork(
    parent: RunLog,
    generation: int,
    overrides: Sequence[Override],
    *,
    seed: int | None,
    limits: Budget,
    keep_going: bool,
) -> Config:
    """The config that follows `generation`. Raises `BadInput` if the fork couldn't go on.

    Whatever isn't given stays as it was in the parent at that point.
    """
    lifecycle.require_executable(parent)
    _require_closed(parent, generation)
    old = history.config_at(parent, generation + 1)
    new_versions = changed_definitions(old)
    if new_versions:
        raise BadInput(f"Run {parent.run.run} can't be forked: {'; '.join(new_versions)}.")
    continuity.require_same_behaviour(parent, old)
    new = configure(
        old.algo,
        old.task,
        seed=old.seed if seed is None else seed,
        budget=changed_limits(parent, limits),
        keep_going=keep_going or old.keep_going,
        preset=old.preset,
        overrides=[*_as_overrides(old), *overrides],
    )
    # The code has just shown that it behaves as before, so it keeps the parent's fingerprints.
    origins = {
        role: replace(new.code(role), fingerprint=old.code(role).fingerprint) for role in ROLES
    }
    new = replace(
        new, logs_restarts=old.logs_restarts, logs_metrics=old.logs_metrics, origins=origins
    )
    _require_work_left(parent, generation, old, new)
    _require_same_shape(parent, old, new)
    return new


def start_of_fork(parent: RunLog, config: Config, name: str | None) -> Started:
    """The first event of a fork that goes on with `config`. A changed task is checked anew."""
    started = parent.started
    unrepeatable = started.unrepeatable
    if config.task_settings != started.config.task_settings:
        unrepeatable = lifecycle.starting(config).unrepeatable or unrepeatable
    return lifecycle.new_run_event(started.config, name, like=started, unrepeatable=unrepeatable)


def inheritance(parent: RunLog, generation: int, config: Config) -> Iterator[CopiedEvent]:
    """The parent's events up to the close of `generation`, and then the fork's own note."""
    totals = history.totals_before(parent, generation + 1)
    totals["metrics"] = history.metrics_before(parent, generation + 1)
    seconds = 0.0
    for entry in parent.headers[1:]:
        if entry.kind not in STREAMS:
            note = copy_of(parent, entry)
            if isinstance(note.event, Resumed | Forked):
                yield note
        elif entry.first <= totals[entry.kind]:
            rows = copy_of(parent, entry, last=totals[entry.kind])
            yield rows
            seconds = rows.seconds
            if entry.kind == "generations" and entry.last >= totals["generations"]:
                break
    rescore = config.task_settings != history.config_at(parent, generation).task_settings
    forked = Forked(
        time=now(),
        parent=parent.run.uid,
        generation=generation,
        config=config,
        rescore=rescore,
        versions=lifecycle.versions(),
        provenance=Survey().result(),
    )
    yield CopiedEvent(forked, seconds)


def _as_overrides(config: Config) -> list[Override]:
    """The overrides that give this config's settings again."""
    tables = {role: off_values(found_for(config, role).settings) for role in ROLES}
    if not problem_of(config).noisy:  # it gets the default share if the fork adds noise
        tables["task"].pop("validation_share", None)
    return [
        Override(role, key, value)
        for role, off in tables.items()
        for key, value in (off | config.tables()[role]).items()
    ]


def _require_closed(parent: RunLog, generation: int) -> None:
    closed = parent.totals["generations"]
    if not 0 <= generation < closed:
        known = f"Its closed ones run from 0 to {closed - 1}." if closed else "It has closed none."
        raise BadInput(f"Run {parent.run.run} has no closed generation {generation}. {known}")


def _require_work_left(parent: RunLog, generation: int, old: Config, new: Config) -> None:
    """Refuse a fork that would end before its changes took effect."""
    spent = history.totals_before(parent, generation + 1)["trials"]
    steps = spending.steps_at(parent, spent) if new.max_steps else 0
    # The fork inherits the clock of the commit that holds this close.
    closes = spending.commit_times(parent, "generations")
    seconds = next(seconds for last, seconds in closes if last > generation)
    inherited = Budget(spent, steps, seconds)
    changed = bool(_changed_settings(old, new)) or new.seed != old.seed
    for unit in new.limits.reached(inherited):
        amount, limit = getattr(inherited, unit), getattr(new.limits, unit)
        if changed or limit not in (amount, getattr(parent.run.limits, unit)):
            raise BadInput(
                f"Run {parent.run.run} had spent {in_words(amount, unit)} by the end of generation "
                f"{generation}, and the budget of {plain_number(limit)} counts from its start. "
                f"Raise {OPTIONS[unit]}."
            )
    solved = parent.run.solved_at is not None and parent.run.solved_at <= spent
    if changed and solved and not new.keep_going and new.task_settings == old.task_settings:
        raise BadInput(
            f"Run {parent.run.run} was solved by generation {generation}, so the fork would stop "
            "at once. Fork from an earlier generation, or add --keep-going."
        )


def _require_same_shape(parent: RunLog, old: Config, new: Config) -> None:
    """Refuse changes that the inherited population doesn't fit."""
    changes = _changed_settings(old, new)
    problem, before = problem_of(new), parent.started.problem
    if before and _interface(problem) != _interface(before):
        raise _refusal(parent, changes, "the task would take other inputs or actions")
    with refusing(new.algo):
        encoding = build_algorithm(new).encoding(problem)
        fixed = {f"algo.{key}" for key in build_algorithm(old).fixed_settings()}
    if encoding != parent.started.encoding:
        raise _refusal(parent, changes, "its genomes would be read as other networks")
    if fixed.intersection(changes):
        changes = sorted(fixed.intersection(changes))
        raise _refusal(parent, changes, "its population would need another shape")


def _interface(problem: Problem) -> tuple[object, ...]:
    spaces = problem.observation_space, problem.action_space
    return problem.inputs, problem.normalised, problem.actions, *spaces


def _changed_settings(old: Config, new: Config) -> list[str]:
    tables = {
        "algo": (old.algo_settings, new.algo_settings),
        "task": (old.task_settings, new.task_settings),
    }
    return [
        f"{table}.{key}"
        for table, (before, after) in tables.items()
        for key in after | before
        if after.get(key) != before.get(key)
    ]


def _refusal(parent: RunLog, changes: Sequence[str], reason: str) -> BadInput:
    what = ", ".join(changes) or "the installed code"
    return BadInput(
        f"A fork of run {parent.run.run} can't change {what}: {reason}. Start a new run instead."
    )
