"""What it costs to record `pgpe` on a network with two layers of 64 units."""

import time

import evodb
from benchmarks.harness import best_seconds, report, scratch_db
from benchmarks.unrecorded import building_no_rows
from evodb.config.configure import configure
from evodb.config.overrides import from_settings
from evodb.core.checkpoint import Checkpoint
from evodb.runner import lifecycle
from evodb.runner.loop import advance

TASK, TRIALS = "gym:Pendulum-v1", 1_000
SETTINGS = {"algo.hidden": [64, 64], "task.unseen_episodes": 0}


def recorded() -> int:
    """Make the run, and return the bytes by which it grows a database."""
    with scratch_db() as db:
        evodb.run("random", seed=0, budget=1, db=db)
        before = db.stat().st_size
        evodb.run("pgpe", TASK, seed=0, budget=TRIALS, settings=SETTINGS, db=db)
        return db.stat().st_size - before


def unrecorded() -> None:
    """The same run, which builds no rows and has no database."""
    config = configure("pgpe", TASK, seed=0, budget=TRIALS, overrides=from_settings(SETTINGS))
    with building_no_rows():
        advance(Checkpoint.at_start(lifecycle.starting(config)), lambda *_: None)


if __name__ == "__main__":
    report("pgpe, 64 by 64: bytes a trial", recorded() / TRIALS, at_most=1_000)
    turns = [
        [best_seconds(run, 1, time.process_time) for run in (unrecorded, recorded)]
        for _ in range(3)
    ]
    without, with_log = map(min, zip(*turns, strict=True))
    report("pgpe, 64 by 64: recording, % of CPU", 100 * (1 - without / with_log), at_most=10)
