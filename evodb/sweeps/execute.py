"""A whole sweep: plan it, match it to the database, run what is missing, and report."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct

from evodb.config.user_code import starting_folder
from evodb.core.run import Run
from evodb.parallel.workers import task_maker_on
from evodb.processes.mapping import usable_cores
from evodb.processes.pool import ProcessPool
from evodb.store import summaries
from evodb.store.database import Database
from evodb.sweeps import executors
from evodb.sweeps.driver import SweepDriver
from evodb.sweeps.matching import PlannedRun, RunMatcher, free_names
from evodb.sweeps.plan import plan_sweep
from evodb.sweeps.progress import ProgressMeter, SweepProgress
from evodb.sweeps.request import SweepRequest
from evodb.sweeps.within_budget import within_budget
from evodb.sweeps.worker import warm_up


class Sweep(Struct):
    """`runs` has every run of the sweep, seed by seed. One that went wrong has an `error`.

    A run that has gone further than this sweep would take it is given as it stood at that point.
    `skipped` counts those that had gone far enough, or were running in another process.
    """

    runs: list[Run]
    started: int
    resumed: int
    skipped: int
    failed: int
    notes: list[str]


def execute_sweep(
    request: SweepRequest,
    db: Path,
    workers: int | None,
    scheduler: str | None,
    progress: Callable[[SweepProgress], None] | None,
) -> Sweep:
    """Do what a request asks, in local processes or through the Dask scheduler at an address."""
    with ExitStack() as stack:
        # Users' tasks are tried in this pool first, also for Dask, to spare the driver a crash.
        size = (workers or usable_cores()) if scheduler is None else 1
        pool = stack.enter_context(ProcessPool(size, starting_folder()))
        if scheduler is None:
            pool.submit(warm_up)  # one worker starts while the driver is still planning
        make_task = task_maker_on(pool)
        plan = plan_sweep(request, make_task)
        if scheduler is None:
            executor = executors.local_executor(pool)
        else:
            executor = stack.enter_context(executors.dask_executor(scheduler, workers))
        database = stack.enter_context(Database(db, "create"))
        matcher = RunMatcher(database, plan, make_task)
        items = matcher.match_all()

        to_do = [item for item in items if item.needs_work]
        driver = SweepDriver(database, executor, matcher, to_do, free_names(plan.name, database))
        meter = ProgressMeter(driver, len(items) - len(to_do), plan.notes + _notes_on(items))
        driver.run(lambda: progress(meter.read()) if progress else None)

        turns = ((item, driver.ended[index]) for index, item in enumerate(driver.items))
        runs = []
        for place, planned in enumerate(items):
            item, run = next(turns) if planned.needs_work else (planned, planned.recorded)
            assert run
            if run.status == "running":  # in another process, which may have ended it by now
                [run] = summaries.list_runs(database, [run.run]) or [run]
            items[place] = item
            runs.append(within_budget(database, run, item.start.config))
    started = sum(item.recorded is None for item in items)
    skipped = sum(not item.needs_work for item in items)
    failed = sum(run.error is not None for run in runs)
    resumed = len(items) - started - skipped
    return Sweep(runs, started, resumed, skipped, failed, plan.notes + _notes_on(items))


def _notes_on(items: list[PlannedRun]) -> list[str]:
    count = sum(item.goes_beyond for item in items)
    if not count:
        return []
    return [
        f"Runs that went further than this sweep would take them: {count:,}. It reports them as "
        "they stood at that point, and `evodb compare` takes them whole."
    ]
