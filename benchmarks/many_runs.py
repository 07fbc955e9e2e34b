"""Whole commands on very many tiny runs: `python -m benchmarks.many_runs [RUNS]`.

Times include start-up. Ratios are of CPU seconds, which count the workers of `check` and `merge`.
The runs are copies of two real ones, under other seeds.
"""

import shlex
import sys
import time
import uuid
from pathlib import Path

from msgspec.structs import replace

import evodb
from benchmarks.harness import Usage, best_seconds, measure_process, report, scratch_db
from evodb.store import copying
from evodb.store.changes import RunList
from evodb.store.database import Database
from evodb.store.log import RunLog
from evodb.store.writer import add_run

RUNS = 20_000
ALGOS = ("sane", "eusane")
TRIALS = 20
# What reads every run has a target in times `evodb runs --json`.
ON_ALL_RUNS = {
    "runs": 2,
    "compare": 4,
    "sql 'select count(*) from runs'": 2,
    "sql 'select avg(fitness) from trials'": 4,
    "report --output {folder}/report.html": 15,
    "check": 20,
    "merge {db} --db {folder}/merged.sqlite": 25,
    "merge {db} --db {folder}/merged.sqlite --json": 10,  # again, with nothing new
}
# What concerns one run has a target in times the same command on a database of two runs.
ON_ONE_RUN = [
    "show 1",
    "tag 1 paper",
    "export 1 --output {folder}/champion.py",
    "sql 'select avg(fitness) from trials' --run 1",
    "fork 1 --generation 0 --budget 200",
    "run --algo sane --seed 0 --budget 20",
    "delete 2 --yes",
]


def fill(db: Path, runs: int) -> None:
    """Make a database of this many runs."""
    for algo in ALGOS:
        evodb.run(algo, seed=0, budget=TRIALS, settings={"task.steps": 1000}, db=db)
    with Database(db, "write") as database:
        models = []
        for run in range(1, len(ALGOS) + 1):
            log = RunLog(database, run)
            events = [copying.copy_of(log, header)[:2] for header in log.headers[1:]]
            models.append((log.started, events))
        for first in range(len(ALGOS), runs, 500):
            with database.writing() as connection:
                for number in range(first, min(first + 500, runs)):
                    seed, turn = divmod(number, len(ALGOS))
                    started, events = models[turn]
                    config = replace(started.config, seed=seed)
                    add_run(
                        connection, replace(started, uid=uuid.uuid4().hex, config=config), events
                    )


def command(words: str, db: Path) -> Usage:
    arguments = shlex.split(words.format(db=db, folder=db.parent))
    return measure_process("-m", "evodb", *arguments, env={"EVODB_DB": str(db)})


def describe(words: str, usage: Usage) -> str:
    seconds, cpu_seconds, megabytes = usage
    return f"{words}: {seconds:.2f} s, {cpu_seconds:.2f} CPU s, {megabytes:.0f} MB"


def following(db: Path) -> float:
    """The TUI's reading of the runs beside a live one, as a share of reading them all."""
    listed = RunList(db)
    with evodb.Recorder("mine", "toy", db=db):
        whole = best_seconds(listed.read, 1, time.process_time)
        return best_seconds(listed.read, 3, time.process_time) / whole


def main(runs: int = RUNS) -> None:
    with scratch_db() as db, scratch_db() as small:
        fill(db, runs)
        fill(small, len(ALGOS))
        report("KB a run", db.stat().st_size / runs / 1e3)
        unit = command("runs --json", db).cpu_seconds
        report(f"runs --json on {runs:,} runs, CPU s", unit)
        for words, target in ON_ALL_RUNS.items():
            usage = command(words, db)
            print(describe(words, usage))
            report("  times runs --json", usage.cpu_seconds / unit, at_most=target)
        for words in ON_ONE_RUN:
            usage = command(words, db)
            print(describe(words, usage))
            ratio = usage.cpu_seconds / command(words, small).cpu_seconds
            report("  times that among two runs", ratio, at_most=1.5)
        report(
            "The TUI's reading beside a live run, % of a whole one", 100 * following(db), at_most=5
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
