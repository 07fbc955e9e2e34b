"""Scoring the champions of a run that lacks its scores, without carrying the run on."""

import warnings

from msgspec.structs import replace

from evodb.config.configure import build_task
from evodb.config.user_code import describe_error
from evodb.core.run import no_champion
from evodb.errors import BadInput, EvodbError, EvodbWarning
from evodb.runner import lifecycle
from evodb.runner.champions import champions_of, has_validated
from evodb.runner.signals import shielded
from evodb.store import history
from evodb.store.curve_fold import FRESH
from evodb.store.log import RunLog
from evodb.store.writer import RunWriter


def score_champion(writer: RunWriter) -> None:
    """Record a claimed run's unseen returns and fresh scores, unless it has them.

    They go into one more `Stopped`, so the run's rows, status and error stay as they are.
    """
    curves = writer.summary.curves
    if curves and FRESH in curves.series:
        return
    if not writer.run.unseen:
        _score(writer)
    elif has_validated(writer.summary):  # it ended before format 0004
        try:
            _score(writer)
        except BadInput as error:
            message = f"Run {writer.run.run} gets no fresh scores. {error}"
            warnings.warn(message, EvodbWarning, stacklevel=1)


def _score(writer: RunWriter) -> None:
    run = writer.run
    log = RunLog(writer.database, run.run)
    if run.external:
        raise BadInput(f"Run {run.run} was recorded from another program, so evodb can't score it.")
    if not run.champion_blueprint:
        raise no_champion(run)
    config = history.config_at(log, run.generations)
    lifecycle.require_same_code(log, config)
    scoring = build_task(config), champions_of(writer)
    status = "interrupted" if run.status == "running" else run.status  # its process died
    try:
        event = lifecycle.stop_event(status, run.error, scoring=scoring)
    except (Exception, SystemExit) as error:
        raise EvodbError(
            f"Scoring run {run.run} failed: {describe_error(error)}. Nothing was written."
        ) from error
    if not (event.unseen or event.fresh):
        raise BadInput(f"Run {run.run} can't be scored: {run.task} has no unseen episodes.")
    with shielded():
        writer.append([replace(event, unseen=run.unseen or event.unseen)])
