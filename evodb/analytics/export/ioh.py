"""Runs in the format of IOHprofiler, which IOHanalyzer and iohinspector read.

Each configuration on each task gets a JSON file that describes its runs, and a file of their
improvements. No `experiment_attributes` are written, since iohinspector runs those as Python.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

import msgspec
import numpy as np

from evodb.analytics.compare.grouping import RunGroup, group_runs
from evodb.analytics.output_files import filling
from evodb.analytics.run_facts import is_minimised
from evodb.core.identity import method_key, short_hash, task_key
from evodb.core.rows import played_whole
from evodb.core.run import Run
from evodb.core.text import counted
from evodb.errors import BadInput
from evodb.store.database import Database
from evodb.store.log import RunLog

_VERSION = "0.3.18"  # of IOHexperimenter, whose layout this follows
_FUNCTION_IDS = 2**16 - 1  # the most that iohinspector's column holds


def write_ioh(database: Database, runs: Sequence[Run], path: Path) -> tuple[list[str], str | None]:
    """Write the runs that `compare` would count into a folder.

    Returns the files, and which runs were left out, if any. One run alone is written in any case.
    """
    groups, set_aside = group_runs(runs)
    if len(runs) == 1 and runs[0].evaluations:
        [run] = runs
        groups, set_aside = groups or [RunGroup([run], run.task, run.algo, run.algo)], []
    if not groups:
        raise BadInput("There is no run to export: none is independent and has an evaluation.")
    ids = _function_ids(groups)
    with filling(path, [database.path]) as folder:
        for group in groups:
            _write_group(database, group, ids[task_key(group.runs[0])], folder)
        names = sorted(file.name for file in folder.iterdir())
    reasons = (f"{counted(len(each.runs), 'run')} left out: {each.reason}" for each in set_aside)
    return [str(path / name) for name in names], "; ".join(reasons) or None


def _function_ids(groups: list[RunGroup]) -> dict[bytes, int]:
    """From each task's settings, so that separate exports agree, unless two tasks collide."""
    ids: dict[bytes, int] = {}
    for key in sorted({task_key(group.runs[0]) for group in groups}):
        first = int(short_hash(key), 16)
        free = ((first + step) % _FUNCTION_IDS + 1 for step in range(_FUNCTION_IDS))
        ids[key] = next(number for number in free if number not in ids.values())
    return ids


def _write_group(database: Database, group: RunGroup, function: int, folder: Path) -> None:
    first = group.runs[0]
    sign = -1.0 if is_minimised(first) else 1.0
    method = short_hash(method_key(first))[:8]
    stem = f"IOHprofiler_f{function}_{method}"
    with (folder / f"{stem}.dat").open("w") as file:
        runs = [_write_run(RunLog(database, run.run), sign, file) for run in group.runs]
    dimension = _dimension(RunLog(database, first.run))
    document = {
        "version": _VERSION,
        "suite": "evodb",
        "function_id": function,
        "function_name": group.task_label,
        "maximization": sign > 0,
        "algorithm": {"name": group.method, "info": method},
        "attributes": ["evaluations", "raw_y"],
        "scenarios": [{"dimension": dimension, "path": f"{stem}.dat", "runs": runs}],
    }
    (folder / f"{stem}.json").write_bytes(msgspec.json.format(msgspec.json.encode(document)))


def _write_run(log: RunLog, sign: float, file: TextIO) -> dict[str, Any]:
    """Write the first trial, each improvement, and the last trial. Returns the run's entry.

    A trial that is invalid, a test, or cut short is written with the best value so far.
    """
    file.write("evaluations raw_y\n")
    best, best_trial, total = -math.inf, 1, log.totals["trials"]
    for rows in log.without_lists().scan("trials"):
        table = rows.table
        counts = np.isfinite(table["fitness"]) & ~table["test"] & played_whole(table)
        fitness = np.where(counts, table["fitness"], -np.inf)
        records = np.maximum.accumulate(np.append(best, fitness))
        trials = np.arange(rows.first, rows.last + 1)
        improves = fitness > records[:-1]
        written = improves | (trials == 1) | (trials == total)
        values = sign * np.where(counts, fitness, records[1:])[written] + 0.0
        file.writelines(map("{} {!r}\n".format, trials[written].tolist(), values.tolist()))
        best, best_trial = float(records[-1]), int(trials[improves].max(initial=best_trial))
    return {
        "instance": 1,
        "evals": total,
        "best": {"evals": best_trial, "y": sign * best + 0.0, "x": []},
    }


def _dimension(log: RunLog) -> int:
    """The size of the task, which is the same for all methods: its parameters or its inputs."""
    problem = log.started.problem
    if problem:
        size = len(problem.parameters) or problem.inputs
    else:
        genotypes = log.holding("genotypes", 1).table
        lengths = genotypes.lists("weights").lengths
        is_vector = lengths.min() == lengths.max() and "sources" not in genotypes.columns
        size = int(lengths[0]) if is_vector else 1
    return min(max(size, 1), _FUNCTION_IDS)
