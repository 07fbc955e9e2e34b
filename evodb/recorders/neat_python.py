"""Recording a neat-python run."""

import weakref
from dataclasses import dataclass
from importlib import metadata
from itertools import count
from typing import Any, Self

import numpy as np

from evodb.core.arrays import ID, Ints
from evodb.core.names import Tags
from evodb.core.run import Run
from evodb.recorders.adapter import StepsOfOne, require_kind, steps_function
from evodb.recorders.neat_genome import solutions_of
from evodb.recorders.recorder import Recorder
from evodb.recorders.solutions import Solutions
from evodb.store.location import Location

_OPERATORS = np.array(["random", "mutation", "crossover"], object)  # by the number of parents
_GOAL = ("fitness_criterion", "fitness_threshold", "no_fitness_termination")
_NOT_SETTINGS = {*_GOAL, "seed", "config_information", "input_keys", "output_keys"}


class NeatReporter:
    """Adds itself to a `neat.Population`, and records each genome with its parents and species.

        with evodb.NeatReporter(population, "xor"):
            population.run(evaluate, 300)

    Nodes are numbered as in evodb's own NEAT, and a node's bias is a link from the bias input.
    A node's other attributes are the genotype's `data`, and `neat_genome` rebuilds the whole.
    neat-python forgets a seed that is given to `Population`, so give it here too. `steps` returns
    the simulated steps of an evaluated genome.
    """

    def __init__(
        self,
        population: Any,
        task: str,
        *,
        algo: str = "neat-python",
        seed: int | None = None,
        name: str | None = None,
        tags: Tags = (),
        steps: StepsOfOne | None = None,
        db: Location = None,
    ) -> None:
        require_kind(population, "reproduction", "a neat.Population")
        steps_of = steps_function(steps, "a genome")
        config = population.config
        task_settings = {key: getattr(config, key) for key in _GOAL}
        self._recorder = Recorder(
            algo,
            task,
            seed=getattr(config, "seed", None) if seed is None else seed,
            name=name,
            tags=tags,
            settings=_settings_of(config),
            task_settings=task_settings,
            continues=population.generation > 0,
            db=db,
        )
        self._population = population
        self._observer = _Observer(self._recorder, population, steps_of)
        # For a script that never closes it. At exit, this comes before the recorder's own.
        self._record_rest = weakref.finalize(self, self._observer.record)
        population.add_reporter(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        while self in self._population.reporters.reporters:
            self._population.remove_reporter(self)
        self._record_rest()
        self._recorder.__exit__(kind, error)

    def __reduce__(self) -> tuple[Any, ...]:
        """neat-python's checkpoints hold its reporters, and an open database can't go in one."""
        from neat.reporting import BaseReporter

        return BaseReporter, ()

    @property
    def run(self) -> Run:
        """The summary as of the last commit."""
        return self._recorder.run

    def close(self) -> Run:
        """End the run, and return its summary."""
        self.__exit__(None, None, None)
        return self.run

    def start_generation(self, generation: int) -> None:
        """neat-python's hook before it evaluates a generation."""
        self._observer.record()

    def post_evaluate(
        self, config: Any, population: dict[int, Any], species: Any, best: Any
    ) -> None:
        """neat-python's hook once every genome has its fitness."""
        self._observer.open_generation(population, species.genome_to_species, best)

    def end_generation(self, config: Any, population: dict[int, Any], species: Any) -> None:
        """neat-python's hook once the next generation is bred."""
        self._observer.record()

    def found_solution(self, config: Any, generation: int, best: Any) -> None:
        """neat-python's hook at its threshold, or at the end of a run that has none."""
        if not config.no_fitness_termination:
            self._observer.mark_solved()
        self._observer.record()

    def _ignore(self, *_: object) -> None:
        """neat-python calls every hook of a reporter."""

    post_reproduction = complete_extinction = species_stagnant = info = _ignore


@dataclass(slots=True)
class _Generation:
    """`parents` are ids, two for each newborn."""

    newborn: Solutions
    parents: list[int]
    ids: list[int]
    fitness: list[float]
    species: list[int]
    steps: list[int]
    solved: bool = False


class _Observer:
    """Holds a generation from its evaluation until its survivors are known, and then records it."""

    def __init__(self, recorder: Recorder, population: Any, steps_of: StepsOfOne) -> None:
        self._recorder, self._steps_of = recorder, steps_of
        self._config = population.config
        self._sign = 0.0  # -1 where less is better, once the first generation has shown which
        self._population = population
        self._open: _Generation | None = None
        self._ids: dict[int, int] = {}
        self._born = count(1)

    def open_generation(self, genomes: dict[int, Any], species: dict[int, int], best: Any) -> None:
        if self._open:
            return  # by habit, users call `add_reporter` as well
        steps = list(map(self._steps_of, genomes.values()))
        known = self._ids
        ancestors = getattr(self._population.reproduction, "ancestors", {})
        new = [key for key in genomes if key not in known]
        parents = [known.get(k, 0) for key in new for k in ancestors.get(key) or (-1, -1)]
        self._ids = {key: known.get(key) or next(self._born) for key in genomes}
        fitness = [genome.fitness for genome in genomes.values()]
        if not self._sign:
            self._sign = -1.0 if _minimises(self._config, fitness, best.fitness) else 1.0
        newborn = solutions_of([genomes[key] for key in new], self._config.genome_config)
        kinds = [species[key] for key in genomes]
        ids = list(self._ids.values())
        self._open = _Generation(newborn, parents, ids, fitness, kinds, steps)

    def mark_solved(self) -> None:
        if self._open:  # it has been recorded already if the reporter was added twice
            self._open.solved = True

    def record(self) -> None:
        each, self._open = self._open, None
        if each:
            parents = np.array(each.parents, ID).reshape(-1, 2)
            parents[parents[:, 0] == parents[:, 1], 1] = 0
            operators = _OPERATORS[np.sign(parents[:, 0]) + np.sign(parents[:, 1])].tolist()
            self._recorder.bear(each.newborn, parents=parents, operator=operators)
            self._score(each)

    def _score(self, generation: _Generation) -> None:
        fitness = self._sign * np.array(generation.fitness, np.float64)
        order: slice | Ints = slice(None)
        solved = None
        if generation.solved and (self._config.fitness_criterion == "max" or self._sign < 0):
            solved = fitness >= self._sign * self._config.fitness_threshold
        elif generation.solved:
            # It took the whole generation to meet the criterion, so the winner's trial ends it.
            winner = int(np.nanargmax(fitness))
            order = np.append(np.delete(np.arange(len(fitness)), winner), winner)
            solved = order == winner
        alive = self._population.population
        self._recorder.score(
            np.array(generation.ids, ID)[order],
            fitness[order],
            survived=np.array([key in alive for key in self._ids])[order],
            species=np.array(generation.species, ID)[order],
            steps=np.array(generation.steps)[order],
            solved=solved,
        )


def _minimises(config: Any, fitness: list[float], best: float) -> bool:
    """From neat-python 2.1 on, "min" means that less is better. Before, it judged the worst."""
    if config.fitness_criterion != "min":
        return False
    if min(fitness) < max(fitness):
        return best < max(fitness)
    major, minor, *_ = metadata.version("neat-python").split(".")
    return (int(major), int(minor)) >= (2, 1)


def _settings_of(config: Any) -> dict[str, Any]:
    """The options of the config file, and the classes where they aren't neat-python's own."""
    parts = ("genome_config", "species_set_config", "stagnation_config", "reproduction_config")
    return {
        key: value
        for part in (config, *(getattr(config, name) for name in parts))
        for key, value in vars(part).items()
        if _is_setting(key, value)
    }


def _is_setting(key: str, value: object) -> bool:
    if key in _NOT_SETTINGS or key.startswith("_"):
        return False
    if isinstance(value, type):
        return not value.__name__.startswith("Default") or not value.__module__.startswith("neat.")
    return isinstance(value, bool | int | float | str | list)
