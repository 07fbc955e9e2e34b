"""Cellular encoding, after Gruau, Whitley and Pyeatt 1996: genetic programming of cell divisions.

The selection and the mutation of weights are own choices, and are those of `cne`.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from evodb.algorithms.parts import layered
from evodb.algorithms.parts.cells import (
    DIVISIONS,
    NEURON,
    Development,
    Node,
    Tree,
    cells_in,
    end_of,
)
from evodb.algorithms.parts.patience import forget_progress, note_progress, out_of_patience
from evodb.algorithms.parts.variation import add_noise, refill_pairs, share_of, uniform_weights
from evodb.core.algorithm import Algorithm, Generation
from evodb.core.arrays import Floats, ranking
from evodb.core.graph import Graph
from evodb.core.population import Blueprints, Population, Selection
from evodb.core.problem import Problem
from evodb.core.scored import parentage
from evodb.core.settings import MAX_HIDDEN, MAX_POPULATION, check_weights

# The authors' scheme: a large population, mostly crossover, biases, and no restarts. The numbers
# are own choices.
_PAPER = {
    "population": 1024,
    "survival": 0.5,
    "breeders": 0.25,
    "crossover": 0.9,
    "tree_mutation": 0.05,
    "mutation_rate": 0.1,
    "mutation_scale": 0.3,
    "weight_range": 2.0,
    "first_cells": 4,
    "max_cells": 20,
    "bias": True,
    "faint_bias": False,
    "patience": 0.0,
}


class CellularEncoding(Algorithm, frozen=True, kw_only=True):
    """Evolves trees of cell divisions, each of which grows a network from one cell."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": _PAPER}
    later_settings: ClassVar[tuple[str, ...]] = ("faint_bias",)

    population: Annotated[
        int, Meta(ge=2, le=MAX_POPULATION, description="Trees in a generation.")
    ] = 33
    survival: layered.Survival = 0.27
    breeders: layered.Breeders = 0.096
    crossover: Annotated[
        float, Meta(ge=0, le=1, description="Probability that a child takes a subtree of a mate.")
    ] = 0.23
    tree_mutation: Annotated[
        float, Meta(ge=0, le=1, description="Probability that a child gains or loses a division.")
    ] = 0.078
    mutation_rate: layered.MutationRate = 0.59
    mutation_scale: layered.MutationScale = 0.59
    weight_range: layered.WeightRange = 2.4
    first_cells: Annotated[
        int, Meta(ge=1, le=MAX_HIDDEN, description="A first tree makes up to this many neurons.")
    ] = 2
    max_cells: Annotated[
        int, Meta(ge=1, le=MAX_HIDDEN, description="No tree makes more neurons than this.")
    ] = 20
    bias: Annotated[bool, Meta(description="Each neuron has a link from a constant.")] = True
    faint_bias: layered.FaintBias = False
    recurrent: Annotated[bool, Meta(description="Each neuron has a link from itself.")] = False
    patience: layered.Patience = 3.0

    def __post_init__(self) -> None:
        if self.first_cells > self.max_cells:
            raise ValueError("first_cells can't be more than max_cells")

    def step(self, generation: Generation) -> Selection:
        """Fill the population with the children of the best trees, and keep the best of all."""
        rng, kept = generation.rng, generation.population
        development = self._development(generation.problem)
        if kept.empty:
            sizes = rng.integers(1, self.first_cells + 1, self.population).tolist()
            trees = [self._random_tree(rng, development, cells) for cells in sizes]
            born = generation.bear(development.genomes(trees), "random")
            children = generation.form(born.ids[:, np.newaxis], "random")
        else:
            a, b = refill_pairs(rng, self.population, self.breeders, len(kept.fitness))
            b = np.where(rng.random(len(a)) < self.crossover, b, a)
            parents = development.trees(kept.genotypes.genomes)
            trees = [
                parents[own] if own == mate else self._crossed(rng, parents[own], parents[mate])
                for own, mate in zip(a.tolist(), b.tolist(), strict=True)
            ]
            trees = self._with_noise(rng, [self._mutated(rng, development, t) for t in trees])
            born = generation.bear(development.genomes(trees), *parentage(kept.genotypes.ids, a, b))
            children = generation.form(
                born.ids[:, np.newaxis], *parentage(kept.blueprints.ids, a, b)
            )
        fitness = generation.evaluate(children)
        noisy = generation.problem.noisy
        earlier = generation.evaluate(kept.blueprints) if noisy else kept.blueprint_fitness
        # Children come first and so win ties, which lets the search drift over a plateau.
        everyone = Blueprints.join([children, kept.blueprints])
        return note_progress(self._select(everyone, np.concatenate([fitness, earlier])), kept)

    def encoding(self, problem: Problem) -> Graph:
        """That of the developed networks, whose nodes are tanh."""
        bias = problem.bias * layered.FAINT_BIAS if self.faint_bias else problem.bias
        return Graph(input_scale=problem.input_scale, actions=problem.actions, bias=bias)

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task. One that hides state has its own tuned values."""
        values: dict[str, Any] = {"faint_bias": layered.is_like_balancing(problem)}
        if problem.needs_memory:
            values |= {
                "recurrent": True,
                "mutation_scale": 0.46,
                "survival": 0.39,
                "breeders": 0.12,
                "population": 32,
                "weight_range": 1.8,
                "crossover": 0.5,
                "tree_mutation": 0.15,
            }
        return values

    def fixed_settings(self) -> tuple[str, ...]:
        """They say what each weight of a leaf is for."""
        return ("bias", "recurrent")

    def network_size(self, problem: Problem) -> int:
        """The weights of the largest first tree, by which `patience` is measured."""
        return self.first_cells * self._development(problem).leaf_size

    def is_stuck(self, population: Population, generation: int, problem: Problem) -> bool:
        """Own choice: start afresh when `patience` runs out."""
        return out_of_patience(self, population, problem)

    def on_task_change(self, generation: Generation) -> Population:
        """Forget the record, and rank the survivors by new trials."""
        generation.population = forget_progress(generation.population)
        return super().on_task_change(generation)

    def check(self, problem: Problem, budget: int) -> None:
        """Refuse a generation that would need gigabytes."""
        check_weights(2 * self.population * self.max_cells * self._development(problem).leaf_size)

    def _development(self, problem: Problem) -> Development:
        return Development(problem.inputs, problem.outputs, self.bias, self.recurrent)

    def _random_tree(self, rng: np.random.Generator, development: Development, cells: int) -> Tree:
        if cells == 1:
            [weights] = uniform_weights(rng, 1, development.leaf_size, self.weight_range)
            return [Node(NEURON, tuple(weights.tolist()))]
        first = int(rng.integers(1, cells))
        halves = [self._random_tree(rng, development, size) for size in (first, cells - first)]
        return _divided(rng, *halves)

    def _crossed(self, rng: np.random.Generator, tree: Tree, mate: Tree) -> Tree:
        """The tree with a subtree of its mate in place of one of its own, unless that is too large.

        A leaf's weights are a subtree too: where two leaves meet, only their tails are exchanged.
        """
        root, other = int(rng.integers(len(tree))), int(rng.integers(len(mate)))
        subtree = mate[other : end_of(mate, other)]
        if tree[root].symbol == mate[other].symbol == NEURON:
            cut = int(rng.integers(len(tree[root].weights)))
            subtree = [Node(NEURON, tree[root].weights[:cut] + mate[other].weights[cut:])]
        child = tree[:root] + subtree + tree[end_of(tree, root) :]
        return child if cells_in(child) <= self.max_cells else tree

    def _mutated(self, rng: np.random.Generator, development: Development, tree: Tree) -> Tree:
        """Perhaps a leaf divides from a new neuron, or a division gives way to one child."""
        if rng.random() >= self.tree_mutation:
            return tree
        root = int(rng.integers(len(tree)))
        if tree[root].symbol != NEURON:
            child = root + 1 if rng.random() < 0.5 else end_of(tree, root + 1)
            subtree = tree[child : end_of(tree, child)]
        elif cells_in(tree) < self.max_cells:
            subtree = _divided(rng, [tree[root]], self._random_tree(rng, development, 1))
        else:
            return tree
        return tree[:root] + subtree + tree[end_of(tree, root) :]

    def _with_noise(self, rng: np.random.Generator, trees: list[Tree]) -> list[Tree]:
        """The trees with Cauchy noise on their weights."""
        weights = np.array([node.weights for tree in trees for node in tree if node.weights])
        mutated = add_noise(rng, weights, self.mutation_rate, self.mutation_scale, normal=False)
        rows = iter(mutated.tolist())
        return [
            [Node(NEURON, tuple(next(rows))) if node.weights else node for node in tree]
            for tree in trees
        ]

    def _select(self, blueprints: Blueprints, fitness: Floats) -> Selection:
        order, count = ranking(fitness), share_of(self.population, self.survival)
        return Selection(
            blueprints.members[order, 0],
            fitness[order],
            survived=np.arange(len(order)) < count,
            blueprints=blueprints[order[:count]],
            blueprint_fitness=fitness[order[:count]],
        )


def _divided(rng: np.random.Generator, first: Tree, second: Tree) -> Tree:
    """A random division, whose children read these trees."""
    return [Node(DIVISIONS[rng.integers(len(DIVISIONS))]), *first, *second]


ALGORITHM = CellularEncoding
