"""A user's fitness function as a task."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from evodb.compiled.circuits import Controller
from evodb.core.arrays import Floats
from evodb.core.conditions import Conditions
from evodb.core.contract import ContractError
from evodb.core.metrics import checked_metrics
from evodb.core.moments import Observer
from evodb.core.networks import Networks
from evodb.core.normalisation import SAMPLED_STEPS
from evodb.core.problem import Continuous, Problem
from evodb.core.spaces import Space
from evodb.core.task import Results, SolutionRule
from evodb.core.text import shown
from evodb.envs.user import probes
from evodb.envs.user.adapter import Adapter, floats_of, keywords_of, mean_returns, signature_of
from evodb.envs.user.generators import gathered, seed_globals
from evodb.envs.user.timeouts import time_limit

MAX_VALUES = 100_000
_SAMPLED_CALLS = 8
_OUTPUT = Continuous(centre=0.5, span=1.0)


class _CountingController(Controller):
    """Counts its steps, and rounds its outputs as an exported champion's decoding does."""

    steps = 0
    non_finite = ""  # the first inputs that held NaN or infinity
    observer: Observer | None = None

    def __call__(self, observation: ArrayLike) -> Floats:
        self.steps += 1
        outputs = super().__call__(observation)
        if self.observer:
            self.observer.add(self._slots[: self._inputs])
        return 0.5 + (outputs - 0.5)

    def _on_non_finite(self, observation: ArrayLike) -> None:
        self.non_finite = self.non_finite or shown(observation)


class _RandomController(_CountingController):
    """Its outputs are random, so they don't depend on its inputs or on their units."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(probes.trial_networks(problem, 1))
        self._rng = np.random.default_rng(probes.SEED)

    def __call__(self, observation: ArrayLike) -> Floats:
        return self._rng.random(len(super().__call__(observation)))


class FunctionTask(Adapter, frozen=True, kw_only=True):
    """Fitness is what the function returns for a network: a number, or a list to average.

    It may return a dict of metrics as a second value, or one dict with the key "fitness".
    An attribute of the function that has the name of a setting is that setting's default.
    """

    inputs: Annotated[int, Meta(ge=0, le=MAX_VALUES, description="A network's inputs.")] = 0
    outputs: Annotated[int, Meta(ge=0, le=MAX_VALUES, description="A network's outputs.")] = 0
    threshold: Annotated[float | None, Meta(description="The fitness that solves.")] = None
    noisy: Annotated[
        bool,
        Meta(description="Fitness varies by chance. It is set if the function is found random."),
    ] = False

    @classmethod
    def keywords(cls) -> Mapping[str, Any]:
        """The function's parameters but the network and `seed`, with their defaults."""
        named = list(keywords_of(cls.source).items())[1:]
        return {name: default for name, default in named if name != "seed"}

    def problem(self) -> Problem:
        """The declared sizes. It is noisy if that is set, or if the function takes `seed`."""
        if not (self.inputs and self.outputs):
            raise ValueError(
                "a fitness function needs the size of its networks. Set task.inputs and "
                "task.outputs, or give the function the attributes `inputs` and `outputs`"
            )
        signature_of(type(self).source).bind(None, **self._arguments(0))
        return Problem(
            input_scale=self.scale_or((1.0,) * self.inputs),
            actions=(_OUTPUT,) * self.outputs,
            action_space=Space(kind="box", shape=(self.outputs,), dtype="float64"),
            horizon=1,
            noisy=self.noisy or self._takes_seed,
            needs_memory=self.needs_memory,
            normalised=tuple(range(self.inputs)) if self.normalise_inputs else (),
        )

    def detect_settings(self) -> Mapping[str, Any]:
        """`noisy`, if the function is random without saying so."""
        problem = self.problem()
        in_doubt = self.validation_share and not problem.noisy
        if in_doubt and probes.is_random(self._trial, problem, type(self).source):
            return {**super().detect_settings(), "noisy": True}
        return super().detect_settings()

    def sample_inputs(self) -> Floats:
        """The moments of the inputs that the function gives a network whose outputs are random.

        A fault ends the sample early. If the run meets it too, it is recorded there.
        """
        _compile_controller()
        problem = self.problem()
        network = _RandomController(problem)
        observer = network.observer = Observer(problem.normalised)
        with suppress(ContractError), probes.probing():
            for call in range(_SAMPLED_CALLS if problem.noisy else 1):
                self._call(network, probes.SEED + call)
                if observer.steps >= SAMPLED_STEPS:
                    break
        return observer.moments()

    def verify(self) -> str | None:
        """Call the function on a few networks, twice each. Returns how it failed to repeat."""
        return probes.why_unrepeatable(self._trial, self.problem())

    def evaluate(self, networks: Networks, seed: int) -> Iterator[Results]:
        """Call the function on each network. A trial's steps are its calls of the network."""
        return self.evaluate_under(networks, seed, Conditions())

    def evaluate_under(
        self, networks: Networks, seed: int, conditions: Conditions
    ) -> Iterator[Results]:
        """The same, with each network's draw, and with the moments of the observed ones."""
        circuits = networks.circuits()
        trials = (
            self._trial(circuits.part(row, row + 1), own_seed, observed=row < conditions.observed)
            for row, own_seed in enumerate(conditions.seeds(circuits.size, seed))
        )
        return chain.from_iterable(gathered(trials))

    def solution_rule(self) -> SolutionRule:
        """A solution's mean on fresh seeds reaches `threshold`."""
        return SolutionRule(self._threshold)

    def _call(self, network: Controller | Floats, seed: int) -> object:
        seed %= 2**31
        seed_globals(seed)
        with time_limit(self.timeout):
            return type(self).source(network, **self._arguments(seed))

    def _trial(self, circuit: Networks, seed: int, *, observed: bool = False) -> Results:
        _compile_controller()
        network = _CountingController(circuit)
        if observed:
            network.observer = Observer(range(self.inputs))
        returns, metrics = outcome_in(self._call(network, seed))
        fitness = mean_returns(returns)
        # A simulation that blows up gives an invalid trial. Only a valid one would mislead.
        if network.non_finite and math.isfinite(fitness[0]):
            raise ContractError(
                f"the network takes finite numbers, and the function gave it {network.non_finite}"
            )
        results = Results(
            fitness, returns, np.array([network.steps]), fitness >= self._threshold, metrics=metrics
        )
        if network.observer:
            return results._replace(moments=network.observer.moments()[np.newaxis])
        return results

    @property
    def _threshold(self) -> float:
        return math.inf if self.threshold is None else self.threshold

    @cached_property
    def _takes_seed(self) -> bool:
        return "seed" in signature_of(type(self).source).parameters

    def _arguments(self, seed: int) -> dict[str, Any]:
        return {**self.keyword_values, "seed": seed} if self._takes_seed else self.keyword_values


@cache
def _compile_controller() -> None:
    """Take one step of some network, so that compiling doesn't count towards a timeout."""
    problem = Problem(input_scale=(1.0,), actions=(_OUTPUT,), horizon=1)
    Controller(probes.trial_networks(problem, 1))([0.0])


def outcome_in(value: object) -> tuple[Floats, dict[str, Floats] | None]:
    """What the function returned: its returns as (1, episodes), and any metrics, each as (1)."""
    if isinstance(value, dict) and "fitness" in value:
        value = value["fitness"], {name: each for name, each in value.items() if name != "fitness"}
    if not (isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], dict)):
        return _returns_in(value), None
    try:
        metrics = checked_metrics(value[1], 1)
    except ValueError as error:
        raise ContractError(f"in what the fitness function returned, {error}") from None
    return _returns_in(value[0]), metrics


def _returns_in(value: object) -> Floats:
    try:
        returns = np.asanyarray(value)
    except ValueError:  # lists of unequal lengths
        returns = np.array(None)
    if returns.dtype.kind not in "biuf" or not returns.size:
        raise ContractError(
            f"a fitness function must return a number or a list of them, alone or with a dict of "
            f"metrics, not {shown(value)}"
        )
    return floats_of(returns).reshape(1, -1)
