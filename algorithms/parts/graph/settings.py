"""The settings of the methods that evolve graphs, and their published values."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from evodb.algorithms.parts.graph.mating_pool import MatingPool
from evodb.core.algorithm import Algorithm, Generation
from evodb.core.dense import Activation
from evodb.core.graph import FIRST_HIDDEN, FIRST_OUTPUT, NODE_MASK, Graph
from evodb.core.population import Population
from evodb.core.problem import Problem
from evodb.core.settings import MAX_HIDDEN, MAX_POPULATION, Racing, ShortEpisodes, check_weights
from evodb.errors import BadInput

MAX_MEMBERS = 64
MAX_SPECIES = 200
_MAX_NETWORKS = 500_000
_MAX_OUTPUTS = NODE_MASK - FIRST_OUTPUT


def _fraction(description: str) -> Meta:
    return Meta(ge=0, le=1, description=description)


# Settings to which some method gives a default of its own.
AddLink = Annotated[float, _fraction("Probability that a child gains a link.")]
AddNode = Annotated[float, _fraction("Probability that a child gains a node.")]
ToggleLink = Annotated[float, _fraction("Probability that a child switches a link off or on.")]
Blend = Annotated[float, _fraction("Share of crossovers that blend the parents' weights.")]
BreedingShare = Annotated[float, _fraction("The share of a species that breeds.")]
IndividualCount = Annotated[
    int, Meta(ge=2, le=MAX_POPULATION, description="Individuals in a generation.")
]
SpeciesCount = Annotated[
    int, Meta(ge=0, le=MAX_SPECIES, description="Steer the threshold to this many; 0 fixes it.")
]

# For neat and bagging.
NominateAverage = Annotated[
    bool, Meta(description="On a noisy task, the breeders' average is the candidate for champion.")
]

# ALF's three traits.
BehaviourWeight = Annotated[
    float, Meta(ge=0, le=1e3, description="What the mean difference in outputs adds to a distance.")
]
PopulationGrowth = Annotated[
    float, Meta(ge=0, le=10, description="Extra places for each individual of a species that dies.")
]
FitnessWeighting = Annotated[
    float, _fraction("How much more the fitter parent passes on, and how much less it mutates.")
]

# For bagging and output-distribution.
EnsembleSize = Annotated[int, Meta(ge=2, le=MAX_MEMBERS, description="Networks in an ensemble.")]
VaryMember = Annotated[
    float, _fraction("Probability that each of a child's members varies. One always does.")
]
Accord = Annotated[
    float, _fraction("How far the members' weights start and mutate alike: their correlation.")
]

# For interleaving and relay.
BaseMethod = Annotated[
    Literal["neat", "alf"],
    Meta(description="How each population evolves. Only alf uses behaviour, growth, weighting."),
]


def for_noisy_control(problem: Problem) -> dict[str, Any]:
    """The defaults of neat and bagging on such a task, or none on another.

    Small steps suit standardised inputs, and blends average out luck.
    """
    if not problem.is_noisy_control:
        return {}
    values: dict[str, Any] = {
        "short_episodes": True,
        "racing": True,
        "nominate_average": True,
        "weight_scale": 0.2,
        "mutate_weights": 0.93,
        "crossover": 0.95,
        "blend": 1.0,
        "population": 40,
        "species": 1,
        "patience": 0,
    }
    if problem.makes_only_choices:
        rough = {"power": 0.4, "octaves": 1, "blend_reach": 0.0}
        return values | rough | {"add_node": 0.012, "toggle_link": 0.01}
    # A continuous action needs finer weights, and suffers more from a lost link.
    fine = {"power": 0.3, "octaves": 2, "blend_reach": 0.33}
    return values | fine | {"add_node": 0.005, "toggle_link": 0.0, "revive_links": True}


NEAT_PAPER: Mapping[str, Any] = {
    # Section 4.1.
    "population": 150,
    "activation": "logistic",
    "slope": 4.9,
    "mutate_weights": 0.8,
    "replace_weight": 0.1,
    "add_link": 0.05,
    "add_node": 0.03,
    "crossover": 0.75,
    "interspecies": 0.001,
    "threshold": 3.0,
    "weight_distance": 0.4,
    "stagnation": 15,
    "elite_from": 6,
    # The method as section 3 describes it, without evodb's additions.
    "recurrent": True,
    "first_inputs": FIRST_HIDDEN,  # more than any task has, so all of them
    "first_hidden": 0,
    "first_loops": False,
    "weight_rate": 1.0,
    "octaves": 0,
    "toggle_link": 0.0,
    "effective_only": False,
    "blend_reach": 0.0,
    "species": 0,
    "sharing": "fitness",
    "patience": 0,
    "short_episodes": False,
    "racing": False,
    "revive_links": False,
    # Own choices.
    "weight_scale": 0.6,
    "weight_limit": 8.0,
    "power": 1.0,
    "blend": 0.4,
    "survival": 0.2,
}
ENSEMBLE_PAPER: Mapping[str, Any] = {**NEAT_PAPER, "population": 200, "crossover": 0.7}
"""NEAT's settings with the changes of the ensemble paper's section 4.1."""
ENSEMBLE_PAPER_SLOTS: Mapping[str, Any] = {
    **ENSEMBLE_PAPER,
    "vary_member": 1.0,
    "blend": 0.0,
    "accord": 0.0,
}
"""Those, with nothing added to the slot-by-slot recombination of its section 3.1."""


class NeatSettings(Algorithm, frozen=True, kw_only=True):
    """The settings that NEAT shares with the methods built on it, and the networks they imply."""

    later_settings: ClassVar[tuple[str, ...]] = ("short_episodes", "racing", "revive_links")

    # The networks.
    activation: Annotated[Activation, Meta(description="What every node computes.")] = "tanh"
    slope: Annotated[float, Meta(gt=0, le=100, description="Multiplies every node's sum.")] = 1.0
    recurrent: Annotated[
        bool, Meta(description="Allow recurrent links. On by default where a task needs memory.")
    ] = False
    first_inputs: Annotated[
        int, Meta(ge=0, description="The most inputs that a node of a first network reads.")
    ] = 16
    first_hidden: Annotated[
        int, Meta(ge=0, le=MAX_HIDDEN, description="Hidden nodes of a first network.")
    ] = 0
    first_loops: Annotated[
        bool, Meta(description="If recurrent, each node of a first network reads itself.")
    ] = True
    max_growth: Annotated[
        int, Meta(ge=0, le=100_000, description="The most genes that a network may gain.")
    ] = 100
    weight_scale: Annotated[
        float, Meta(gt=0, le=1e3, description="Standard deviation of a fresh weight.")
    ] = 1.0
    weight_limit: Annotated[float, Meta(gt=0, le=1e6, description="The largest weight.")] = 30.0

    # Mutation and crossover.
    mutate_weights: Annotated[float, _fraction("Probability that a child's weights mutate.")] = 0.8
    weight_rate: Annotated[float, _fraction("Share of its weights that then change.")] = 1.0
    replace_weight: Annotated[
        float, _fraction("Probability that a changing weight is drawn afresh.")
    ] = 0.0
    power: Annotated[
        float, Meta(ge=0, le=1e3, description="Standard deviation of a weight's change.")
    ] = 3.0
    octaves: Annotated[
        int, Meta(ge=0, le=30, description="Each child halves the power up to this many times.")
    ] = 3
    add_link: AddLink = 0.2
    add_node: AddNode = 0.02
    toggle_link: ToggleLink = 0.05
    effective_only: Annotated[
        bool, Meta(description="Mutation avoids links that have no effect on the outputs.")
    ] = False
    revive_links: Annotated[
        bool, Meta(description="A link that is off in one parent is on in 3 children of 4, not 1.")
    ] = False
    blend: Blend = 0.6
    blend_reach: Annotated[
        float,
        Meta(
            ge=0,
            le=10,
            description="How far from the parents' mean a blend may lie, over their distance.",
        ),
    ] = 1.5

    # Species and selection.
    population: IndividualCount = 60
    threshold: Annotated[
        float, Meta(gt=0, le=1e6, description="The distance at which a new species begins.")
    ] = 3.0
    species: SpeciesCount = 3
    weight_distance: Annotated[
        float,
        Meta(ge=0, le=1e3, description="What the mean weight difference adds to a distance (c3)."),
    ] = 1.0
    sharing: Annotated[
        Literal["fitness", "rank"],
        Meta(description="A species earns children by its mean fitness, or by its leader's rank."),
    ] = "rank"
    survival: BreedingShare = 0.2
    stagnation: Annotated[
        int, Meta(ge=1, description="Generations without a new best after which a species dies.")
    ] = 12
    crossover: Annotated[float, _fraction("Probability that a child has two parents.")] = 0.75
    interspecies: Annotated[float, _fraction("Probability that a mate is of any species.")] = 0.001
    elite_from: Annotated[
        int, Meta(ge=1, description="A species with this many places keeps its best unchanged.")
    ] = 3
    patience: Annotated[
        int,
        Meta(
            ge=0, description="Start afresh after this many generations with no new best; 0 never."
        ),
    ] = 20
    short_episodes: ShortEpisodes = False
    racing: Racing = False

    @classmethod
    def defaults(cls, problem: Problem) -> Mapping[str, Any]:
        """Recurrent links are allowed where the task needs memory."""
        return {"recurrent": problem.needs_memory}

    def shortens_episodes(self) -> bool:
        """The setting."""
        return self.short_episodes

    def races(self) -> bool:
        """The setting."""
        return self.racing

    def is_stuck(self, population: Population, generation: int, problem: Problem) -> bool:
        """Own choice: start afresh when `patience` runs out, or no trial has been valid."""
        # Of several populations the first speaks for all, as the best team has a member in each.
        return MatingPool.load(population).is_stagnant(self.patience, generation)

    def on_task_change(self, generation: Generation) -> Population:
        """The survivors, tried again and with their species' records reset."""
        # Imported here, because the operators import these settings.
        from evodb.algorithms.parts.graph.selection import population_after, reevaluate

        return population_after(generation, reevaluate(generation, self).to_selection())

    def check(self, problem: Problem, budget: int) -> None:
        """Raise `BadInput` if the nodes can't be numbered, or a generation would need gigabytes."""
        if problem.inputs >= FIRST_HIDDEN or problem.outputs > _MAX_OUTPUTS:
            raise BadInput(
                f"A graph has fewer than {FIRST_HIDDEN:,} inputs and at most {_MAX_OUTPUTS:,} "
                f"outputs, and this task has {problem.inputs:,} and {problem.outputs:,}."
            )
        graph = self.encoding(problem)
        networks = self.population * graph.members
        if networks > _MAX_NETWORKS:
            raise BadInput(
                f"One generation would hold {networks:,} networks, and the limit is "
                f"{_MAX_NETWORKS:,}. Use a smaller population or fewer members."
            )
        check_weights(networks * self.max_genes(graph))

    def encoding(self, problem: Problem) -> Graph:
        """A single network with the problem's inputs and actions."""
        return Graph(
            input_scale=problem.input_scale,
            actions=problem.actions,
            bias=problem.bias,
            activation=self.activation,
            slope=self.slope,
        )

    def max_genes(self, graph: Graph) -> int:
        """The most genes that a network may have: those of a first network, and `max_growth`."""
        outputs = len(graph.outputs_of(0))
        links_per_node = min(self.first_inputs, graph.inputs) + 1  # and one from the bias
        if self.recurrent and self.first_loops:
            links_per_node += 1
        first_genes = (outputs + self.first_hidden) * links_per_node + outputs * self.first_hidden
        return first_genes + self.max_growth
