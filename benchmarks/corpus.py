"""Databases of real runs for the benchmarks that read, built once and kept in the temp folder.

`python -m benchmarks.corpus [RUNS]` builds one and prints its path.
"""

import fcntl
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import evodb
from evodb.errors import NoDatabase
from evodb.store.records import VERSION
from evodb.store.schema import REVISION

FULL, TENTH = 1000, 100
TRIALS = 10_000
# Short episodes keep the build to minutes. Teams have ten members, so a trial makes ten credits.
SETTINGS = {"task.steps": 300, "task.screen": 300, "algo.neurons": 100, "algo.blueprints": 100}
MUTATION_RATES = (0.05, 0.1, 0.3, 0.6)


def corpus(runs: int = FULL, trials: int = TRIALS) -> Path:
    """A database of this many runs of SANE, each of `trials` trials. Copy it before changing it.

    The runs take turns among four mutation rates. A build that was stopped carries on.
    """
    folder = Path(tempfile.gettempdir(), f"evodb-corpus-{REVISION}-{VERSION}")
    folder.mkdir(exist_ok=True)
    db = folder / (f"{runs}-runs.sqlite" if trials == TRIALS else f"{runs}-runs-of-{trials}.sqlite")
    with db.with_suffix(".building").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for number in range(_finish_begun_runs(db), runs):
            _add_run(db, number, trials)
            if number % 100 == 0:
                print(f"Building {db}: run {number + 1} of {runs}", file=sys.stderr)
    return db


def _finish_begun_runs(db: Path) -> int:
    with suppress(NoDatabase):
        begun = evodb.runs(db=db)
        if not all(run.finished for run in begun):
            evodb.resume_all(db=db)
        return len(begun)
    return 0


def _add_run(db: Path, number: int, trials: int) -> None:
    seed, turn = divmod(number, len(MUTATION_RATES))
    settings = {**SETTINGS, "algo.mutation_rate": MUTATION_RATES[turn]}
    evodb.run("sane", seed=seed, budget=trials, keep_going=True, settings=settings, db=db)


if __name__ == "__main__":
    print(corpus(*map(int, sys.argv[1:])))
