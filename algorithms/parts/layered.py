"""The settings of the methods whose networks have one hidden layer.

`Layered` has those of the network. The aliases give each further setting its range and help once,
and each method declares the ones that it has, with its own defaults.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from msgspec import Meta

from evodb.algorithms.parts.patience import out_of_patience
from evodb.core.algorithm import Algorithm
from evodb.core.dense import Activation, Dense
from evodb.core.population import Population
from evodb.core.problem import Continuous, Problem
from evodb.core.settings import MAX_HIDDEN, MAX_POPULATION, Racing, ShortEpisodes

# The network.
_ONE_LAYER_ONLY = {
    "advice": "This method evolves the neurons of one layer of tanh or logistic units. For linear "
    "policies, several layers, relu or abs, use auto, ars, pgpe, cma-es, cne, cosyne or random."
}
Hidden: TypeAlias = Annotated[
    int,
    Meta(
        ge=1,
        le=MAX_HIDDEN,
        description="Hidden units. The default depends on the task.",
        extra=_ONE_LAYER_ONLY,
    ),
]
Growing: TypeAlias = Annotated[
    bool, Meta(description="Every third restart adds a hidden unit, until there are ten.")
]
WeightRange: TypeAlias = Annotated[
    float, Meta(gt=0, le=1e6, description="First weights are drawn within ± this.")
]

# Breeding.
PopulationSize: TypeAlias = Annotated[
    int, Meta(ge=4, le=MAX_POPULATION, description="Networks in the population.")
]
Survival: TypeAlias = Annotated[
    float, Meta(gt=0, lt=1, description="Share of a population that is kept.")
]
Breeders: TypeAlias = Annotated[
    float, Meta(gt=0, lt=1, description="Share that breeds, at most those that are kept.")
]
MutationRate: TypeAlias = Annotated[
    float, Meta(ge=0, le=1, description="Probability that a child's gene mutates.")
]
MutationScale: TypeAlias = Annotated[
    float, Meta(ge=0, le=1e6, description="Scale of the noise on a real weight.")
]
NormalNoise: TypeAlias = Annotated[
    bool, Meta(description="That noise is normal. Otherwise it is Cauchy noise.")
]

# Neurons.
NeuronCount: TypeAlias = Annotated[
    int, Meta(ge=4, le=MAX_POPULATION, description="Neurons in each population of neurons.")
]
Copies: TypeAlias = Annotated[
    bool, Meta(description="Of each two children, one is a copy rather than a cross.")
]
MutatedWeights: TypeAlias = Annotated[
    Literal["each", "one"],
    Meta(description="Whether each real weight of a child may mutate, or just one."),
]
BestTrials: TypeAlias = Annotated[
    int,
    Meta(
        ge=0, description="A neuron scores the mean of this many of its best trials; 0 takes all."
    ),
]
NeuronGenome: TypeAlias = Annotated[
    Literal["weights", "bits"],
    Meta(description="A real weight for every link, or a bit string of label/weight pairs."),
]
ConnectionCount: TypeAlias = Annotated[
    int, Meta(ge=2, le=1024, description="Label/weight pairs in a bit-string neuron.")
]

# Blueprints.
BlueprintCount: TypeAlias = Annotated[
    int, Meta(ge=2, le=MAX_POPULATION, description="Size of the blueprint population.")
]
OffspringPointer: TypeAlias = Annotated[
    float,
    Meta(ge=0, le=1, description="Probability that a new blueprint swaps a breeder for its child."),
]
Rescore: TypeAlias = Annotated[
    Literal["changed", "all"],
    Meta(description="Which kept blueprints are tried again. A noisy task always tries all."),
]
SkipRepeats: TypeAlias = Annotated[
    bool, Meta(description="Drop a new blueprint whose team this generation already has.")
]

# The Eugenic Algorithm.
EuaSteps: TypeAlias = Annotated[
    int, Meta(ge=1, le=MAX_POPULATION, description="New blueprints in each generation of neurons.")
]
AlleleNoise: TypeAlias = Annotated[
    float, Meta(ge=0, le=1, description="Probability that a chosen allele is flipped.")
]
Restriction: TypeAlias = Annotated[
    float,
    Meta(ge=0, le=100, description="The probability of restricting is this times the epistasis."),
]
RestrictionFloor: TypeAlias = Annotated[
    int, Meta(ge=1, le=MAX_POPULATION, description="The fewest blueprints that restriction leaves.")
]
LoneAllele: TypeAlias = Annotated[
    Literal["keep", "random"],
    Meta(description="What a gene does when the blueprints left all have the same allele."),
]
GeneSignificance: TypeAlias = Annotated[
    Literal["means", "information"],
    Meta(description="Judge genes by their alleles' mean fitness, or by mutual information."),
]

# The rest of the network's settings, and restarts.
_LONG_EPISODE = 1_000
FAINT_BIAS = 0.03
"""The scale of a bias that the search may ignore at first, and can still grow."""
Bias: TypeAlias = Annotated[bool, Meta(description="Give the hidden units a constant input.")]
FaintBias: TypeAlias = Annotated[
    bool, Meta(description=f"Multiply that input by {FAINT_BIAS}, so that biases grow slowly.")
]
BiasScale: TypeAlias = Annotated[
    float, Meta(gt=0, le=1e3, description="Multiplies that input. Below 1, biases grow slowly.")
]
Recurrent: TypeAlias = Annotated[
    bool, Meta(description="Feed the hidden layer back. On where the task hides state.")
]
ScaleInputs: TypeAlias = Annotated[bool, Meta(description="Divide inputs by their usual range.")]
Patience: TypeAlias = Annotated[
    float,
    Meta(
        ge=0,
        description="Start afresh after this many generations for each weight of the network "
        "without a better one. 0 never does, nor does a noisy task.",
    ),
]

SANE_PAPER: Mapping[str, Any] = {
    # From Polani and Miikkulainen.
    "hidden": 10,
    "growing": False,
    "scale_inputs": False,
    "genome": "bits",
    "breeders": 0.25,
    "survival": 0.5,
    "best_trials": 0,
    # From Moriarty's SANE 2.0.
    "activation": "logistic",
    "bias": False,
    "copies": True,
    "offspring_pointer": 0.5,
    # Own choices. These sizes give the paper's ten trials a neuron.
    "neurons": 100,
    "blueprints": 100,
    "connections": 12,
    "weight_range": 20.0,
    "mutation_rate": 0.005,
    "restart": 0,
    "patience": 0.0,
    "short_episodes": False,
    "racing": False,
    "skip_repeats": False,
    # Without effect on bit strings that have no bias.
    "bias_scale": 1.0,
    "mutation": "each",
    "normal_noise": False,
    "mutation_scale": 0.3,
}
"""What the presets `paper` of sane and eusane have in common."""


class Layered(Algorithm, frozen=True, kw_only=True):
    """The settings of a network with one hidden layer, and the encoding and sizes that follow."""

    later_settings: ClassVar[tuple[str, ...]] = (
        "short_episodes",
        "racing",
        "normal_noise",
    )

    hidden: Hidden = 2
    activation: Annotated[
        Activation, Meta(description="Of the hidden units.", extra=_ONE_LAYER_ONLY)
    ] = "tanh"
    bias: Bias = True
    bias_scale: BiasScale = 1.0
    recurrent: Recurrent = False
    scale_inputs: ScaleInputs = True
    weight_range: WeightRange = 1.0
    patience: Patience = 3.0
    short_episodes: ShortEpisodes = False
    racing: Racing = False
    normal_noise: NormalNoise = False

    def shortens_episodes(self) -> bool:
        """The setting."""
        return self.short_episodes

    def races(self) -> bool:
        """The setting."""
        return self.racing

    def is_stuck(self, population: Population, generation: int, problem: Problem) -> bool:
        """Own choice: start afresh when `patience` runs out."""
        return out_of_patience(self, population, problem)

    def encoding(self, problem: Problem) -> Dense:
        """One layer of `hidden` units, each with a real weight for every link."""
        return Dense.fitting(
            problem,
            self.hidden,
            bias=self.bias_scale if self.bias else 0.0,
            recurrent=self.recurrent,
            activation=self.activation,
            scaled=self.scale_inputs,
        )

    def unit_size(self, problem: Problem) -> int:
        """The weights of one hidden unit, to and from it."""
        return self.encoding(problem).columns(self.hidden)

    def network_size(self, problem: Problem) -> int:
        """The weights of the whole network."""
        return self.hidden * self.unit_size(problem)


def is_like_balancing(problem: Problem) -> bool:
    """Whether it has inputs of a known scale, long episodes, and one push to either side.

    The shape is narrow on purpose: a faint bias harms a task whose action needs an offset.
    """
    if len(problem.actions) != 1 or problem.outputs > 2 or problem.normalised:
        return False
    [push] = problem.actions
    centred = not isinstance(push, Continuous) or push.centre == 0
    return problem.symmetric or (centred and problem.horizon >= _LONG_EPISODE)


def is_like_poles(problem: Problem) -> bool:
    """Whether it has the shape of the tasks with two poles, on which the defaults were tuned."""
    return is_like_balancing(problem) and not (problem.noisy or problem.makes_only_choices)


def usual_bias_scale(problem: Problem) -> float:
    """The default `bias_scale`. A faint bias speeds up balancing, but slows tasks such as XOR."""
    return FAINT_BIAS if is_like_balancing(problem) else 1.0


def usual_noise(problem: Problem) -> dict[str, Any]:
    """The mutation that suits all genetic methods on the poles without velocities, else nothing."""
    if is_like_poles(problem) and problem.needs_memory:
        return {"normal_noise": True, "mutation_rate": 0.9, "mutation_scale": 0.5}
    return {}


def usual_network(problem: Problem, tuned: int, with_memory: int) -> dict[str, Any]:
    """The default network. The two sizes were tuned on the poles, without and with memory."""
    return {
        "bias_scale": usual_bias_scale(problem),
        "hidden": _hidden_units(problem, with_memory if problem.needs_memory else tuned),
        "recurrent": problem.needs_memory,
    }


def _hidden_units(problem: Problem, tuned: int) -> int:
    """The default size of the hidden layer, given the size that was tuned on the poles.

    A linear controller can balance those. Other tasks get at least twice their outputs, taken as
    no fewer than 5 and no more than 10. A task that takes parameters gets none.
    """
    if problem.parameters:
        return 0
    if is_like_poles(problem):
        return tuned
    return max(tuned, min(max(2 * problem.outputs, 5), 10))
