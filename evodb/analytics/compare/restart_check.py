"""The sweep that checks an advised restart time."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from evodb.config import fields, registry
from evodb.config.configure import defaults_on
from evodb.config.recorded import known_off_values, off_values
from evodb.core.budget import Budget
from evodb.core.config import Role
from evodb.core.identity import value_key
from evodb.core.problem import Problem
from evodb.core.run import Run

FRESH_SEEDS = 100


class RestartCheck(Struct):
    """The arguments of a sweep that judges a restart time, on seeds that no run has used."""

    algo: str
    task: str
    seeds: str
    budget: int | None
    settings: dict[str, Any]
    grid: dict[str, list[int]]
    max_steps: int | None = None
    max_seconds: float | None = None


def check_of(runs: Sequence[Run], problem: Problem, restart: int, seeds: str) -> RestartCheck:
    """The sweep that runs the configuration of these runs with this restart time and without."""
    limits = max((run.limits for run in runs), key=Budget.ceilings)
    return RestartCheck(
        algo=runs[0].algo,
        task=runs[0].task,
        seeds=seeds,
        budget=limits.evaluations,
        max_steps=limits.steps,
        max_seconds=limits.seconds,
        settings=_algo_settings(runs[0], problem) | _task_settings(runs[0], problem),
        grid={"algo.restart": [0, restart]},
    )


def unused_seeds(used: set[int]) -> str:
    """The first block of seeds that has none of these, such as "100..199"."""
    first = 0
    for seed in sorted(used):
        if seed < first + FRESH_SEEDS:
            first = (seed // FRESH_SEEDS + 1) * FRESH_SEEDS
    return f"{first}..{first + FRESH_SEEDS - 1}"


def _algo_settings(run: Run, problem: Problem) -> dict[str, Any]:
    """Those that the sweep must give. Users' code isn't loaded to ask, so it gets everything."""
    recorded = run.config["algo"]
    if not registry.is_built_in("algo", run.algo):
        return _differing("algo", recorded, {"restart": 0})
    algorithm = registry.algorithm_class(run.algo)
    values = off_values(algorithm) | recorded
    settings: dict[str, Any] = {}
    for cheap_steps in False, True:  # only the task's code could tell which applies
        defaults = defaults_on(algorithm, problem, cheap_steps=cheap_steps)
        settings |= _differing("algo", values, fields.defaults_of(algorithm) | defaults)
    return settings


def _task_settings(run: Run, problem: Problem) -> dict[str, Any]:
    """The same for the task."""
    values = dict(run.config["task"])
    if problem.noisy:  # a user's own `Task` has the setting too
        values.setdefault("validation_share", 0)
    for key, off in known_off_values("task", run.task, values).items():
        if key != "validation_share":  # without noise it has no effect
            values.setdefault(key, off)
    is_built_in = registry.is_built_in("task", run.task)
    defaults = fields.defaults_of(registry.task_class(run.task)) if is_built_in else {}
    return _differing("task", values, defaults)


def _differing(
    role: Role, values: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """The values that aren't the default, under keys such as "algo.hidden"."""
    return {
        f"{role}.{key}": value
        for key, value in values.items()
        if value_key(value) != value_key(defaults.get(key))
    }
