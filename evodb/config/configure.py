"""From what a user asks for to a complete, checked config, and back to objects."""

import numbers
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias, cast

from evodb.config import declarations, fields, registry, user_code
from evodb.config.assigning import sort_by_role
from evodb.config.hints import own_hints
from evodb.config.overrides import Override, refuse_inexact_integer
from evodb.config.recorded import off_values, plain_values, recorded_values
from evodb.core.algorithm import Algorithm
from evodb.core.budget import MAX_EVALUATIONS, Budget
from evodb.core.config import ROLES, Config, Role
from evodb.core.encoding import check_encoding
from evodb.core.learning import Learner, LearningTask
from evodb.core.problem import Problem
from evodb.core.seeds import MAX_SEED
from evodb.core.task import Task
from evodb.core.text import shown
from evodb.errors import BadInput, nearest_choice

DEFAULT_TASK = "double-pole"
MAX_STEPS = 10**15
MAX_SECONDS = 10**9
_DRAWN_SEED_BITS = 31  # short enough to type, and exact in every JSON reader

AlgoLike: TypeAlias = str | type[Algorithm]
TaskLike: TypeAlias = str | Callable[..., Any]
"""A name, a subclass of `Task`, an environment's class or maker, or a fitness function."""
TaskMaker: TypeAlias = Callable[[Config], Task]
"""`build_task`, or a function that gives a stand-in which runs the task in workers."""


def configure(
    algo: AlgoLike,
    task: TaskLike = DEFAULT_TASK,
    *,
    seed: int | None = None,
    budget: Budget | int | None = None,
    keep_going: bool = False,
    preset: str | None = None,
    overrides: Sequence[Override] = (),
    make_task: TaskMaker | None = None,
) -> Config:
    """The checked config of a run, with every default filled in. Raises `BadInput`.

    A number as `budget` is of evaluations. The task's default applies only if no limit is given.
    Later overrides win over earlier ones, those over the preset, and that over the defaults.
    The task is called through `make_task`, if that is given, to detect its settings. The code is
    identified by its source alone, until runner/code_groups.py has looked at its behaviour.
    """
    seed = check_seed(seed)
    limits = check_budget(budget if isinstance(budget, Budget) else Budget(budget))
    algo = registry.name_of("algo", algo)
    task = registry.name_of("task", task)
    algo_class = registry.algorithm_class(algo)
    task_class = registry.task_class(task)
    declarations.check(algo_class)
    declarations.check(task_class)
    with refusing(task):
        given = sort_by_role(overrides, {"algo": algo_class, "task": task_class})
        built_task = task_with_detected(task, task_class, given["task"], make_task)
        problem = usable_problem(built_task)
        task_settings = recorded_values(built_task)
    preset = None if preset is None else registry.canonical(preset)
    if not any(limits):
        limits = check_budget(Budget(built_task.default_budget))
    with refusing(algo):
        if issubclass(algo_class, Learner) and not isinstance(built_task, LearningTask):
            raise BadInput(
                f"{algo} learns within an episode, and {task} only scores networks that stay as "
                "they are. Use --task single-pole."
            )
        algo_class.check_kind(algo, problem)
        values = defaults_on(algo_class, problem, cheap_steps=task_class.cheap_steps)
        values |= _preset(algo, algo_class, preset)
        declarations.check_keys(algo_class, values)
        algorithm: Algorithm = fields.instantiate(algo_class, values | given["algo"], algo)
        algorithm.check(problem, limits.evaluations or MAX_EVALUATIONS)
        check_encoding(algorithm.encoding(problem), problem)
        algo_settings = recorded_values(algorithm)
    return Config(
        algo=algo,
        task=task,
        seed=seed,
        **limits.to_fields(),
        keep_going=bool(keep_going),
        preset=preset,
        algo_settings=algo_settings,
        task_settings=task_settings,
        algo_version=algo_class.version,
        task_version=task_class.version,
        origins={
            "algo": registry.identify_source("algo", algo),
            "task": registry.identify_source("task", task),
        },
        logs_restarts=True,
        logs_metrics=True,
    )


def task_with_detected(
    name: str, task_class: type[Task], given: Mapping[str, Any], make_task: TaskMaker | None = None
) -> Task:
    """The task as a run gets it: with the settings that it detects, unless they are `given`."""
    task: Task = fields.instantiate(task_class, given, name)
    examined = task
    if make_task:
        as_given = Config(algo="", task=name, seed=0, budget=0, task_settings=plain_values(task))
        examined = make_task(as_given)
    detected = examined.detect_settings()
    if detected:
        task = fields.instantiate(task_class, {**detected, **given}, name)
    return task


def defaults_on(
    algorithm: type[Algorithm], problem: Problem, *, cheap_steps: bool = False
) -> dict[str, Any]:
    """The defaults that differ from those of the algorithm's fields on this problem.

    A default that a user's subclass declares wins over one from an inherited `defaults`.
    """

    def defaults_of(source: type[Algorithm]) -> dict[str, Any]:
        further = source.defaults_for_cheap_steps(problem) if cheap_steps else {}
        return {**source.defaults(problem), **further}

    values = defaults_of(algorithm)
    for subclass in filter(fields.is_users_class, algorithm.__mro__):
        if issubclass(subclass, Algorithm):
            inherited = defaults_of(super(subclass, algorithm))  # type: ignore[arg-type]
            for key in own_hints(subclass):
                if key in values and key in inherited and values[key] == inherited[key]:
                    del values[key]
    return values


@contextmanager
def refusing(name: str) -> Iterator[None]:
    """Code that raises before a run starts is bad input: nothing has been written."""
    try:
        yield
    except BadInput:
        raise
    except Exception as error:
        cause = user_code.describe_error(error, evodb_lines=False)
        raise BadInput(f"Can't set up {name}: {cause}") from error


def check_seed(seed: int | None) -> int:
    """The seed, or one that is drawn if there is none."""
    if seed is None:
        return secrets.randbits(_DRAWN_SEED_BITS)
    return check_whole("The seed", seed, 0, MAX_SEED)


def check_budget(given: Budget) -> Budget:
    """The limits that a user gave, as plain numbers. Raises `BadInput` if one can't be a limit."""
    evaluations, steps, seconds = given
    if evaluations is not None:
        evaluations = check_whole("The budget", evaluations, 1, MAX_EVALUATIONS)
    if steps is not None:
        steps = check_whole("The budget in steps", steps, 1, MAX_STEPS)
    if seconds is not None:
        is_number = isinstance(seconds, numbers.Real) and not isinstance(seconds, bool)
        if not (is_number and 0 < seconds <= MAX_SECONDS):
            raise BadInput(
                f"The budget in seconds must be a number above 0 and up to {MAX_SECONDS:,}, "
                f"not {shown(seconds)}."
            )
        seconds = float(seconds)
    return Budget(evaluations, steps, seconds)


def check_whole(what: str, value: Any, lowest: int, highest: int) -> int:
    """The value as an int, if it is exactly a whole number in the range. A flag is none."""
    whole = isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer())
    if not whole or isinstance(value, bool) or not lowest <= int(value) <= highest:
        raise BadInput(
            f"{what} must be a whole number from {lowest} to {highest:,}, not {shown(value)}."
        )
    refuse_inexact_integer(what, value)
    return int(value)


def found_for(config: Config, role: Role) -> registry.Found:
    """Load the config's algorithm or task."""
    return registry.find(role, config.name_of(role), config.code(role).folder)


def build_algorithm(config: Config) -> Algorithm:
    """The config's algorithm, with its settings."""
    settings = found_for(config, "algo").settings
    return cast(Algorithm, fields.instantiate(settings, config.algo_settings, config.algo))


def build_task(config: Config) -> Task:
    """The config's task, with its settings."""
    settings = found_for(config, "task").settings
    values = off_values(settings) | config.task_settings
    return cast(Task, fields.instantiate(settings, values, config.task))


def problem_of(config: Config) -> Problem:
    """The shape of the config's task. Raises `BadInput` if the task can't tell it."""
    with refusing(config.task):
        return usable_problem(build_task(config))


def changed_definitions(config: Config) -> list[str]:
    """How the installed algorithm and task differ in version from those that were recorded."""
    recorded = {"algo": config.algo_version, "task": config.task_version}
    installed = {role: found_for(config, role).settings.version for role in ROLES}
    return [
        f"{config.name_of(role)} was version {recorded[role]} and is now {version}"
        for role, version in installed.items()
        if version != recorded[role]
    ]


def usable_problem(task: Task) -> Problem:
    """The task's problem, checked, as the log will give it back."""
    usable = task.problem().plain()
    usable.check()
    return usable


def _preset(algo: str, algo_class: type[Algorithm], preset: str | None) -> Mapping[str, Any]:
    if preset is not None and preset not in algo_class.presets:
        hint = nearest_choice(preset, algo_class.presets)
        raise BadInput(f"{algo} has no preset {preset!r}. {hint}")
    return algo_class.presets[preset] if preset else {}
