"""The setting `patience`: telling that a search has gone too long without a better network.

It is evodb's own rule. The memory holds the record fitness, and the age of the population in
generations when that was found and now.
"""

from dataclasses import replace
from typing import Protocol

import numpy as np

from evodb.core.population import Population, Selection
from evodb.core.problem import Problem

_KEY = "progress"
_NO_PROGRESS = (-np.inf, 0, 0)


class PatienceSettings(Protocol):
    """A method that has the setting."""

    @property
    def patience(self) -> float:
        """The generations that it waits for each weight."""

    def network_size(self, problem: Problem) -> int:
        """How many weights a network has."""


def note_progress(selection: Selection, before: Population) -> Selection:
    """Age the population by a generation, in the memory of `selection`, which is returned.

    The selection must keep its best blueprint. `before` is what its generation started from.
    """
    record, found_at, age = before.memory.get(_KEY, _NO_PROGRESS)
    fitness = np.asarray(selection.blueprint_fitness)
    best = fitness[fitness.argmax()]
    if best > record:
        record, found_at = best, age + 1
    selection.memory = {**selection.memory, _KEY: (record, found_at, age + 1)}
    return selection


def out_of_patience(settings: PatienceSettings, population: Population, problem: Problem) -> bool:
    """Whether the record has stood for `patience` generations for each weight of the network."""
    if not settings.patience or problem.noisy:  # a noisy task's record is luck
        return False
    _, found_at, age = population.memory.get(_KEY, _NO_PROGRESS)
    waited = age - found_at
    if waited < found_at:  # a record that took long to find earns as long again
        return False
    return bool(waited >= settings.patience * settings.network_size(problem))


def forget_progress(population: Population) -> Population:
    """The population without its record, which says nothing about another task."""
    memory = {key: value for key, value in population.memory.items() if key != _KEY}
    return replace(population, memory=memory)
