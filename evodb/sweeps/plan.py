"""From a request to every run of a sweep. All is checked here, before anything is written."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import NamedTuple

from evodb.config import fields, keywords, registry
from evodb.config.configure import DEFAULT_TASK, TaskMaker, build_algorithm, build_task, configure
from evodb.config.lists import parse_seeds, split_names
from evodb.config.overrides import Override
from evodb.core.budget import Budget
from evodb.core.config import ROLES, Config, Role
from evodb.core.events import Started
from evodb.core.identity import value_key
from evodb.core.names import check_name
from evodb.core.settings import Settings
from evodb.core.text import readable
from evodb.errors import BadInput
from evodb.parallel.send_code import SentCode
from evodb.runner import lifecycle
from evodb.runner.provenance import Survey
from evodb.sweeps.request import MAX_CONFIGURATIONS, SweepRequest

DEFAULT_SEEDS = "0..9"
MAX_RUNS = 100_000


class SweepPlan(NamedTuple):
    """Each start is a configuration's first event, waiting for a seed. `notes` are for the user."""

    starts: list[Started]
    code: dict[tuple[Role, str], SentCode]  # by role and name
    seeds: list[int]
    name: str | None
    notes: list[str]


class _Grid(NamedTuple):
    """The part of a request that applies to one algorithm on one task."""

    algo: str
    task: str
    preset: str | None
    settings: list[Override]
    axes: list[Override]


def plan_sweep(request: SweepRequest, make_task: TaskMaker = build_task) -> SweepPlan:
    """Check a request and list its configurations. Tasks are called through `make_task`."""
    options = request.options
    seeds = parse_seeds(options.get("seeds", DEFAULT_SEEDS))
    name = check_name(options.get("name"))
    if name:
        check_name(f"{name}-{MAX_RUNS}")
    grids, notes = _grids(request)
    _check_size(sum(math.prod(len(axis.value) for axis in grid.axes) for grid in grids), len(seeds))
    distinct: dict[bytes, Config] = {}
    code: dict[tuple[Role, str], SentCode] = {}
    for grid in grids:
        for config in _configs(grid, request, make_task):
            distinct[value_key([config.algo, config.task, config.tables()])] = config
            for role in ROLES:
                if (role, config.name_of(role)) not in code:
                    code[role, config.name_of(role)] = SentCode.of(config, role)
    return SweepPlan(list(_starts(distinct.values(), make_task)), code, seeds, name, notes)


def _starts(configs: Iterable[Config], make_task: TaskMaker) -> Iterator[Started]:
    """The first event of each. A task is verified once, however many algorithms meet it."""
    verified: dict[bytes, Started] = {}
    survey = Survey()
    for config in configs:
        key = value_key([config.task, config.task_settings])
        if key not in verified:
            verified[key] = lifecycle.starting(config, task=make_task(config), survey=survey)
        like = verified[key]
        assert like.problem
        encoding = build_algorithm(config).encoding(like.problem)
        yield lifecycle.new_run_event(config, like=like, encoding=encoding)


def _grids(request: SweepRequest) -> tuple[list[_Grid], list[str]]:
    """A setting or a preset applies to those that have it. If none does, `configure` says so."""
    algos = {name: registry.algorithm_class(name) for name in _names(request, "algo", "")}
    tasks = {name: registry.task_class(name) for name in _names(request, "task", DEFAULT_TASK)}
    classes: dict[str, Mapping[str, type[Settings]]] = {"algo": algos, "task": tasks}
    lacking = {}
    for each in request.settings + request.grid:
        lacks = {name: not _has(cls, each) for name, cls in classes.get(each.table, {}).items()}
        lacking[f"{each.table}.{each.key}"] = _some(lacks)
    preset = request.options.get("preset")
    preset_name = registry.canonical(preset or "")
    no_preset = _some({name: preset_name not in cls.presets for name, cls in algos.items()})

    def applying(overrides: list[Override], **names: str) -> list[Override]:
        return [o for o in overrides if names.get(o.table) not in lacking[f"{o.table}.{o.key}"]]

    grids = [
        _Grid(
            algo,
            task,
            None if algo in no_preset else preset,
            applying(request.settings, algo=algo, task=task),
            applying(request.grid, algo=algo, task=task),
        )
        for task, algo in product(tasks, algos)
    ]
    skipped = {**lacking, f"The preset {preset}": no_preset}
    return grids, [f"{what} doesn't apply to {', '.join(n)}." for what, n in skipped.items() if n]


def _names(request: SweepRequest, role: Role, default: str) -> list[str]:
    given = request.options.get(role, default)
    items: list[object] = []
    for item in given if isinstance(given, list | tuple | set) else [given]:
        items += split_names(item) if isinstance(item, str) else [item]
    if not items:
        raise BadInput(f"A sweep needs --{role}, or {role} in its file's table [sweep].")
    return [registry.name_of(role, item, items[:place]) for place, item in enumerate(items)]


def _has(settings: type[Settings], override: Override) -> bool:
    keys = {key.lower() for key in (*fields.keys_of(settings), *keywords.named_by(settings))}
    return override.key.partition(".")[0] in keys


def _some(lacks: dict[str, bool]) -> list[str]:
    """The names that lack something, unless all do."""
    return [] if all(lacks.values()) else [name for name, lacking in lacks.items() if lacking]


def _check_size(configurations: int, seeds: int) -> None:
    if configurations > MAX_CONFIGURATIONS or configurations * seeds > MAX_RUNS:
        raise BadInput(
            f"That makes {configurations:,} configurations and {configurations * seeds:,} runs. "
            f"A sweep may have {MAX_CONFIGURATIONS:,} and {MAX_RUNS:,}: split it into several."
        )


def _configs(grid: _Grid, request: SweepRequest, make_task: TaskMaker) -> Iterator[Config]:
    options = request.options
    limits = Budget(options.get("budget"), options.get("max_steps"), options.get("max_seconds"))
    for values in product(*(axis.value for axis in grid.axes)):
        point = [axis._replace(value=v) for axis, v in zip(grid.axes, values, strict=True)]
        try:
            yield configure(
                grid.algo,
                grid.task,
                seed=0,
                budget=limits,
                keep_going=options.get("keep_going", False),
                preset=grid.preset,
                overrides=grid.settings + point,
                make_task=make_task,
            )
        except BadInput as error:
            known = (each for each in point if each.table)
            at = "".join(f", {each.table}.{each.key}={readable(each.value)}" for each in known)
            raise BadInput(f"For {grid.algo} on {grid.task}{at}: {error}") from error
