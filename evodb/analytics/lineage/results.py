"""The plain data that describes a run's individuals. A missing or invalid number is None."""

from typing import Literal, TypeAlias

from msgspec import Struct

from evodb.core.text import counted

Kind: TypeAlias = Literal["genotype", "blueprint"]
Inheritance: TypeAlias = Literal["both", "a", "b", "changed", "new"]
"""Where a gene or member comes from: unaltered from a parent or both, altered, or from neither."""


class Relative(Struct, gc=False):
    """A genotype or blueprint, with the generation of its birth.

    fitness: a blueprint's best trial, leaving out tests and validation, or the best fitness that
        the algorithm ranked a genotype with. A genotype that was never ranked has its best credit.
    depth: in a `Family`, the fewest steps from the root.
    shared: in a `Family`, it is reached from more than one other member.
    from_credit: it is a genotype that was never ranked, so `fitness` is its best credit.
    horizon: the step at which the episodes of `fitness` were cut, if it had no longer ones.
    """

    kind: Kind
    id: int
    generation: int
    operator: str
    parent_a: int | None
    parent_b: int | None
    fitness: float | None
    depth: int = 0
    shared: bool = False
    from_credit: bool = False
    horizon: int | None = None

    @property
    def horizon_text(self) -> str:
        """Words to follow its fitness, if the episodes were cut short."""
        if self.horizon is None or self.fitness is None:
            return ""
        return f" in {counted(self.horizon, 'step')}"

    @property
    def parents(self) -> list[int]:
        """The ids of its parents, each once."""
        return [parent for parent in dict.fromkeys((self.parent_a, self.parent_b)) if parent]


class Branch(Struct):
    """A line of `Family.outline`. A `repeated` relative has its own branches on another line."""

    level: int
    relative: Relative
    repeated: bool


class Family(Struct):
    """Ancestors from newest to oldest, or descendants from oldest to newest, each listed once.

    `truncated` says that there are more beyond the depth or the limit.
    """

    root: Relative
    direction: Literal["ancestors", "descendants"]
    relatives: list[Relative]
    truncated: bool

    def outline(self) -> list[Branch]:
        """The family as the lines of a tree. Each relative branches once, nearest to the root."""
        below = self._below()
        lines = []
        seen = set()
        waiting = [(0, self.root)]
        while waiting:
            level, relative = waiting.pop()
            repeated = relative.id in seen or level > relative.depth
            lines.append(Branch(level, relative, repeated))
            if not repeated:
                seen.add(relative.id)
                waiting += [(level + 1, each) for each in reversed(below[relative.id])]
        return lines

    def _below(self) -> dict[int, list[Relative]]:
        everyone = {each.id: each for each in [self.root, *self.relatives]}
        below: dict[int, list[Relative]] = {number: [] for number in everyone}
        for child in everyone.values():
            for parent in filter(everyone.__contains__, child.parents):
                if self.direction == "ancestors":
                    below[child.id].append(everyone[parent])
                else:
                    below[parent].append(child)
        return below


class Gene(Struct):
    """`before` is the parent's weight, for a gene that changed."""

    name: str
    weight: float
    enabled: bool = True
    origin: Inheritance = "new"
    before: float | None = None


class Edit(Struct, gc=False):
    """A difference from the parent at one `place` of a genome that is text, a list or a dict.

    `before` is None for something that was added, and `after` for something that was removed.
    """

    place: str
    before: str | None
    after: str | None


class Member(Struct):
    """A genotype in a team. One that `changed` is a child of `replaces`, a parent's member.

    credit: its best credit in the generation in which the team was formed.
    """

    genotype: Relative
    origin: Inheritance = "new"
    replaces: int | None = None
    credit: float | None = None


class Individual(Struct):
    """A genotype with its `genes`, or a blueprint with its `members`.

    change: how it differs from its parents, in words.
    dropped: the first parent's genes (by name) or members (by id) that it lacks.
    data: a genome that is no vector of numbers, as its text or as JSON.
    edits: what turns the `data` of the parent that it is most like into its own.
    is_tree: it is a decision tree, and `data` has a line for each of its nodes.
    """

    relative: Relative
    parents: list[Relative]
    change: str
    dropped: list[str]
    genes: list[Gene] = []
    members: list[Member] = []
    data: str | None = None
    edits: list[Edit] = []
    is_tree: bool = False


class Lineage(Struct):
    """An individual with its ancestors and descendants.

    champion: the champion's blueprint, if the individual was chosen to stand for it.
    validated_fitness: the champion's mean in validation, if this is the champion's lineage.
    """

    run: int
    champion: int | None
    individual: Individual
    ancestors: Family
    descendants: Family
    validated_fitness: float | None = None


class Trial(Struct):
    """Each genotype in `credited` got the fitness as its credit. A test credits nobody.

    metrics: those that it was given, by name.
    horizon: the steps at which its episodes were cut, if that is before the task's own limit.
    """

    trial: int
    generation: int
    blueprint: int
    fitness: float | None
    steps: int
    solved: bool
    test: bool
    episodes: list[float | None]
    credited: list[int]
    metrics: dict[str, float | None] = {}
    horizon: int | None = None


class Teammate(Struct):
    """Another genotype, and the trials that the two had together."""

    genotype: int
    trials: int
    mean: float
    best: float


class TrialHistory(Struct):
    """An individual's trials: a blueprint's own, or those that gave a genotype a credit.

    `count` covers all of them. `mean` and `best` leave out tests and validation, which come last
    in `trials`; otherwise the fittest come first. Trials that were cut short are left out in the
    same way, unless there is no other.
    `teammates` (the most frequent first) is empty for a blueprint.
    """

    count: int
    mean: float | None
    best: float | None
    trials: list[Trial]
    teammates: list[Teammate]


class RankedIndividual(Struct, gc=False):
    """An individual with the fitness that it had in one generation."""

    relative: Relative
    fitness: float | None
    survived: bool | None = None
    species: int | None = None


class Species(Struct):
    """One species in one generation, with the best and the mean of its members' fitness."""

    species: int
    size: int
    survivors: int
    best: float | None
    mean: float | None


class Ranking(Struct):
    """A generation's genotypes and the blueprints that it tried or kept, each fittest first.

    A generation that isn't `closed` has no survivors yet, and a genotype has its best credit.
    The counts cover everyone, also where the lists are cut short. `restart` says that the run
    started afresh after this generation, so that nobody survived it. `horizon` is the step at
    which its episodes were cut, if they were.
    """

    generation: int
    closed: bool
    genotype_count: int
    blueprint_count: int
    genotypes: list[RankedIndividual]
    blueprints: list[RankedIndividual]
    species: list[Species]
    restart: bool = False
    horizon: int | None = None


class Series(Struct):
    """A value for each of some generations."""

    label: str
    generations: list[int]
    values: list[float]


class Node(Struct):
    """`layer` is 0 for the inputs, and highest for the outputs. `genotype` owns a hidden node."""

    id: int
    role: Literal["input", "bias", "hidden", "output"]
    label: str
    layer: int
    genotype: int | None = None


class Link(Struct):
    """A recurrent link carries the previous step's value."""

    source: int
    target: int
    weight: float
    recurrent: bool


class Decision(Struct):
    """A branch of a decision tree: a test with its `branches` for yes and for no, or an action."""

    label: str
    branches: "list[Decision]" = []

    def outline(self) -> list[str]:
        """The branch as lines of text."""
        lines = [self.label]
        joints = ("├ yes: ", "│ "), ("└ no: ", "  ")
        for branch, (joint, indent) in zip(self.branches, joints, strict=False):
            first, *rest = branch.outline()
            lines += [joint + first, *(indent + line for line in rest)]
        return lines


class Diagram(Struct):
    """A network with the weights of its genes, so before any scaling of the inputs.

    trees: the members that are decision trees, by genotype. Each is one of the hidden nodes.
    only_trees: no member is a network.
    """

    nodes: list[Node]
    links: list[Link]
    trees: dict[int, Decision] = {}
    only_trees: bool = False
