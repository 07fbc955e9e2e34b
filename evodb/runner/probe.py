"""A short, fixed trial of a user's code, whose hash shows what its source can't.

A script's arguments, a closure's values, data files and the environment all change what the same
source does. Built-in code has no such inputs, so it isn't tried.
"""

import hashlib
import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from evodb.config import registry
from evodb.config.configure import found_for
from evodb.core.arrays import Floats
from evodb.core.budget import Budget
from evodb.core.checkpoint import Checkpoint
from evodb.core.config import Config, Role
from evodb.core.identity import short_hash
from evodb.core.metrics import one_nan
from evodb.core.networks import Layers, Networks
from evodb.core.problem import Problem
from evodb.core.rows import Rows
from evodb.core.seeds import derive
from evodb.core.task import Results, Task
from evodb.envs.user.probes import vectors_near_start

# These, and the hashes below, are part of the format: a change splits new runs from recorded ones.
_WEIGHT_RANGES = (1.0, 2.0, 0.5, 1.0)  # one for each network
_HIDDEN = 3
_ENOUGH_STEPS = 2_000
_GENERATIONS, _MOST_TRIALS = 3, 500
_SIGNIFICANT_BITS = 24  # so that another machine's rounding seldom shows


def behaviour_hash(role: Role, config: Config, problem: Problem, task: Task) -> str:
    """The hash of what the config's algorithm or task does. Empty if it fails or isn't tried.

    `task` is the config's task, or one that stands in for it.
    """
    try:
        seen = (
            _try_task(config, problem, task) if role == "task" else _try_algorithm(config, problem)
        )
    except (Exception, SystemExit):
        return ""  # the run meets the fault too, and records it
    return short_hash(seen) if seen else ""


def _try_task(config: Config, problem: Problem, task: Task) -> list[object]:
    """The results of up to four fixed networks. A task with long trials gets fewer."""
    seen: list[object] = []
    if config.validates:
        seen.append([None if n is None else str(float(n)) for n in task.solution_rule()])
    if registry.is_built_in("task", config.task):
        return seen
    steps = 0
    for number, weight_range in enumerate(_WEIGHT_RANGES):
        network = _fixed_network(problem, number, weight_range)
        [results] = task.evaluate(network, derive(0, number, "probe"))
        seen += [_rounded(results.fitness), _rounded(results.episodes), bool(results.solved[0])]
        steps += int(results.steps[0])
        if steps >= _ENOUGH_STEPS:
            break
    return seen


def _fixed_network(problem: Problem, number: int, weight_range: float) -> Networks:
    if problem.parameters:
        uniform = _fixed_numbers(number, len(problem.parameters))[np.newaxis]
        return vectors_near_start(problem, weight_range * (2 * uniform - 1))
    recurrent = problem.needs_memory
    columns = problem.inputs + 1 + (_HIDDEN if recurrent else 0) + problem.outputs
    uniform = _fixed_numbers(number, _HIDDEN * columns).reshape(1, _HIDDEN, columns)
    weights = weight_range * (2 * uniform - 1)
    weights[:, :, : problem.inputs] /= problem.input_scale
    return Layers(weights, problem.inputs, problem.outputs, True, recurrent, True)


def _try_algorithm(config: Config, problem: Problem) -> list[object]:
    """The genomes and teams of the first generations, on fitness that is made up."""
    if registry.is_built_in("algo", config.algo):
        return []
    from evodb.runner.loop import advance  # it loads numba

    made: list[Rows] = []
    short_run = replace(config, seed=0, task_settings={}, **Budget(_MOST_TRIALS).to_fields())
    advance(
        Checkpoint(short_run),
        lambda batch, _: made.extend(batch),
        task=MadeUpFitness(shape=problem, scored=[]),
        until_generation=_GENERATIONS if found_for(config, "algo").settings.portable else 1,
        commit_seconds=math.inf,
    )
    columns = {"genotypes": "weights", "blueprints": "members"}
    return [
        _rounded(rows.table.lists(columns[rows.stream]).values)
        for rows in made
        if rows.stream in columns
    ]


class MadeUpFitness(Task, frozen=True, kw_only=True):
    """Gives the nth trial a fixed fitness, whatever its network."""

    shape: Problem
    scored: list[int]

    def problem(self) -> Problem:
        """The problem of the task that it stands in for."""
        return self.shape

    def can_shorten(self) -> bool:
        """As an environment can, so that an algorithm asks for the same horizons."""
        return self.shape.observation_space is not None

    def evaluate(self, networks: Networks, seed: int) -> Iterator[Results]:
        """Made-up results, all at once. None solves the task."""
        count = networks.size
        fitness = _fixed_numbers(len(self.scored), count)
        self.scored.append(count)
        yield Results(fitness, fitness[:, None], np.ones(count, int), np.zeros(count, bool))


def _fixed_numbers(index: int, count: int) -> Floats:
    """Numbers from 0 to 1, as (count). numpy's generators may change from release to release."""
    data = hashlib.shake_128(f"probe {index}".encode()).digest(4 * count)
    return np.frombuffer(data, "<u4").astype(np.float64) / 2**32


def _rounded(values: Floats) -> str:
    with np.errstate(invalid="ignore"):
        fractions, exponents = np.frexp(np.asarray(values, np.float64))
        rounded = np.ldexp(np.rint(fractions * 2**_SIGNIFICANT_BITS), exponents)
    return hashlib.sha256((one_nan(rounded) + 0.0).tobytes()).hexdigest()  # adding turns -0 into 0
