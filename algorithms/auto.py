"""evodb's general method: one evolution strategy, with one set of rules for every task.

All of it is evodb's own choice. It looks at the problem's shape and at what the run has measured.

- It searches among linear policies first, as they are the quickest to learn. When that search is
  stuck, it starts afresh with a hidden layer, and from then on takes turns between the two.
- On a noisy task it follows the gradient, with one episode a sample and a step size that a first
  generation chooses. Episodes start short and grow to their full length. When progress stalls, the
  population grows while the step size shrinks.
- If the policy settles for a reward that is paid just for surviving, it starts afresh without that.
- Where steps are cheap, as in a compiled simulator, a network's search is thorough: it has more
  samples and episodes, and goes on for longer.
- On any other task, ranks can be trusted, so the step size and the shape of the search adapt.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from evodb.algorithms.parts import strategy
from evodb.algorithms.parts.gradient_search import follow_gradient
from evodb.algorithms.parts.layered import is_like_poles
from evodb.algorithms.parts.matrix_adaptation import Distribution, recombination_shares
from evodb.algorithms.parts.strategy import (
    Centre,
    Samples,
    Strategy,
    first_weights,
    move_centre,
    pairs_within_limit,
    try_samples,
    weighted_sum,
)
from evodb.core.algorithm import Generation
from evodb.core.arrays import Floats
from evodb.core.mlp import Mlp, MlpActivation
from evodb.core.population import Population, Selection
from evodb.core.problem import Problem
from evodb.core.samples import noise
from evodb.core.vector import Vector

_MOST_DOUBLINGS = 3  # of the population, from one attempt to the next of its kind
_REFINEMENTS, _REFINEMENTS_OF_ONLY_KIND = 2, 8  # with and without another kind to try
_FEW_WEIGHTS = 8  # so small a linear policy has shown what it can do when it first stalls
_BIAS, _BIAS_WITH_NOISE = 0.3, 0.6  # with centred inputs, a policy needs less of it
_HIDDEN_SPREAD = 2.0  # of the first weights of hidden units, on a noisy task
_COVARIANCE_SIGMA = 2.0
_SIGMA_OF_CHOICES = 0.5  # scaling the weights changes no choice, so there is no size to find
# With many actuators, larger steps look harmless at first but lead to clumsy motion.
_MANY_ACTIONS, _SIGMA_OF_MANY_ACTIONS = 5, 0.18


class Auto(Strategy, frozen=True, kw_only=True):
    """The method for a task of your own. It picks its network, steps and episodes as it goes."""

    version: ClassVar[int] = 2
    lasting_memory: ClassVar[tuple[str, ...]] = ("attempt", "survival")
    later_settings: ClassVar[tuple[str, ...]] = (*Strategy.later_settings, "thorough")

    hidden: strategy.HiddenLayers = 8
    activation: Annotated[MlpActivation, Meta(description="Of the hidden units.")] = "abs"
    linear_first: Annotated[
        bool, Meta(description="Take turns with a linear policy, and begin with that.")
    ] = True
    method: Annotated[
        Literal["gradient", "covariance"],
        Meta(description="gradient suits a noisy task, and covariance any other."),
    ] = "gradient"
    pairs: strategy.Pairs = None
    sigma: Annotated[
        Annotated[float, Meta(gt=0, le=1e6)] | None,
        Meta(description="The first deviation of the noise on each weight. Unset: it tries four."),
    ] = None
    thorough: Annotated[
        bool,
        Meta(description="Spend many more episodes on each attempt. On where steps are cheap."),
    ] = False

    def step(self, generation: Generation) -> Selection:
        """Try mirrored samples around the centre, and move it towards the better ones."""
        attempt = int(generation.population.memory.get("attempt", 0))
        encoding = self.encoding(generation.problem)
        if isinstance(encoding, Vector):
            linear, size, operator = True, encoding.size, "centre"
        else:
            linear = not encoding.hidden or (self.linear_first and attempt % 2 == 0)
            size = encoding.linear_size if linear else encoding.size
            operator = "linear centre" if linear else "network centre"
        centre = Centre.surviving(generation)
        if centre is None:
            weights = first_weights(generation.rng, encoding, size)
            if self.method == "gradient" and not linear:
                weights *= _HIDDEN_SPREAD
            centre = Centre.born(generation, weights, operator)
        pairs = self.pair_count(size) << min(attempt // 2, _MOST_DOUBLINGS)
        if self.method == "gradient":
            samples, step, memory = self._follow_gradient(generation, centre, pairs, linear)
        else:
            samples, step, memory = self._adapt_covariance(generation, centre, pairs)
        memory["attempt"] = attempt + memory.pop("exhausted")
        return move_centre(generation, centre, samples, step, memory, operator)

    def _follow_gradient(
        self, generation: Generation, centre: Centre, pairs: int, linear: bool
    ) -> tuple[Samples, Floats, dict[str, Any]]:
        takes_turns = bool(self.linear_first and self.hidden)
        thorough = self.thorough and not (takes_turns and linear)
        found = follow_gradient(generation, centre, self.sigma, pairs, linear, thorough)
        if thorough or not takes_turns:
            most_refinements = _REFINEMENTS_OF_ONLY_KIND
        else:
            most_refinements = _REFINEMENTS if len(centre.weights) > _FEW_WEIGHTS else 0
        exhausted = found.stage.refinements > most_refinements
        ends = {"stuck": exhausted or found.standing, "exhausted": exhausted}
        return found.samples, found.step, found.memory | ends

    def _adapt_covariance(
        self, generation: Generation, centre: Centre, pairs: int
    ) -> tuple[Samples, Floats, dict[str, Any]]:
        before, size = generation.population.memory, len(centre.weights)
        pairs, first_sigma = pairs_within_limit(pairs, size), self.sigma or _COVARIANCE_SIGMA
        if "path" in before:
            search = Distribution(float(before["sigma"]), before["path"], before["matrix"])
        else:
            search = Distribution.starting(first_sigma, size)
        if search.matrix.size:
            normal = noise(int(generation.rng.integers(2**63)), pairs * size).reshape(pairs, size)
            normal = np.stack([normal, -normal], axis=1).reshape(-1, size)
            weights = centre.weights + search.offsets(normal)
            born = generation.bear(weights, "sample", [centre.genotype] * len(weights))
        else:
            born = generation.sample(centre.weights, search.sigma, pairs, "sample", centre.genotype)
            normal = (born.genomes.matrix() - centre.weights) / search.sigma
        samples = try_samples(generation, centre, born)
        shares = recombination_shares(samples.played.fitness)
        generation.log(sigma=search.sigma)
        search = search.adapted(normal, shares)

        record, found_at, age = before.get("progress", (-np.inf, 0, 0))
        best = samples.played.fitness.max()
        if best > -np.inf and best > record + 1e-9 * abs(best):
            record, found_at = best, age
        patience = 10 + 15 * min(size, 100) / pairs
        stuck = age - found_at >= patience or not 1e-12 < search.sigma / first_sigma < 1e9
        memory = {**search._asdict(), "progress": (record, found_at, age + 1)}
        memory |= {"stuck": stuck, "exhausted": stuck}
        return samples, weighted_sum(shares, samples.offsets), memory

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Those that depend on the task."""
        values: dict[str, Any] = {"faint_bias": is_like_poles(problem)}
        if not problem.noisy:
            values |= {"method": "covariance", "hidden": 4, "activation": "tanh"}
            values["sigma"] = 1.0 if problem.needs_memory else _COVARIANCE_SIGMA
        elif problem.makes_only_choices:
            values["sigma"] = _SIGMA_OF_CHOICES
        elif len(problem.actions) >= _MANY_ACTIONS:
            values["sigma"] = _SIGMA_OF_MANY_ACTIONS
        if problem.needs_memory:
            values |= {"recurrent": True, "hidden": 2, "activation": "tanh", "linear_first": False}
        if problem.parameters:
            values |= strategy.network_defaults(problem)
        return values

    @classmethod
    def defaults_for_cheap_steps(cls, problem: Problem) -> Mapping[str, Any]:
        """Units of tanh need more episodes than those of abs, and then get further."""
        return {"thorough": True, "activation": "tanh"} if problem.noisy else {}

    def encoding(self, problem: Problem) -> Mlp | Vector:
        """A network with direct links too, so that a shorter genome is a linear policy."""
        plain = super().encoding(problem)
        if isinstance(plain, Vector):
            return plain
        bias = plain.bias * (_BIAS_WITH_NOISE if problem.noisy else _BIAS)
        return replace(plain, direct=True, bias=bias)

    def is_stuck(self, population: Population, generation: int, problem: Problem) -> bool:
        """Whether the last step found that this attempt has nothing left to try."""
        return bool(population.memory["stuck"])

    def on_task_change(self, generation: Generation) -> Population:
        """Keep the centre, and forget all that was measured on the old task."""
        population = generation.population
        population.memory = {"attempt": population.memory["attempt"]}
        return population

    def fixed_settings(self) -> list[str]:
        """It decides how long the centre's genome is."""
        return ["linear_first"]

    def pair_count(self, size: int) -> int:
        """`pairs`, filled in if it is unset."""
        return self.pairs or 2 + size.bit_length()  # as CMA-ES's 4 + 3 ln n samples


ALGORITHM = Auto
