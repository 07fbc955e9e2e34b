"""Looking up a run's individuals, their relatives and their trials."""

import math
import operator
from typing import Any, NamedTuple, Self

import numpy as np

from evodb.analytics.lineage import data_diff, gene_diff
from evodb.analytics.lineage.diagram import diagram_of
from evodb.analytics.lineage.metrics import metric_series
from evodb.analytics.lineage.names import node_names
from evodb.analytics.lineage.population import ranking_of, species_sizes
from evodb.analytics.lineage.relatives import STREAM, LineageGraph
from evodb.analytics.lineage.results import (
    Diagram,
    Family,
    Individual,
    Kind,
    Lineage,
    Ranking,
    Relative,
    Series,
    Trial,
    TrialHistory,
)
from evodb.analytics.lineage.trials import TrialFinder, finite, trials_in
from evodb.core.arrays import Floats
from evodb.core.graph import Graph
from evodb.core.rows import Table
from evodb.core.run import Run, no_champion
from evodb.core.vector import Vector
from evodb.errors import BadInput
from evodb.store import history, summaries
from evodb.store.database import Database
from evodb.store.log import RunLog


class RunReaders(NamedTuple):
    """The readers of one state of a run, which a refresh replaces together.

    `light` is the log without its columns of lists, which is far quicker to read.
    """

    run: Run
    log: RunLog
    light: RunLog
    trials: TrialFinder
    graph: LineageGraph


class Explorer:
    """One run as it stood when this was made or last refreshed. Any thread may call it.

    `kind` is "genotype" or "blueprint". An id that the run lacks raises `BadInput`.
    """

    def __init__(self, database: Database, run: int | str) -> None:
        self._database = database
        self.readers = self._open(run)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Lookups that are still going end with `BadInput`."""
        self._database.close()

    @property
    def run(self) -> Run:
        """The run's summary, at the commit that this shows."""
        return self.readers.run

    def refresh(self) -> bool:
        """Take in what a live run has committed since, and say whether there was anything."""
        changed = summaries.find_run(self._database, self.run.run) != self.run
        if changed:
            self.readers = self._open(self.run.run)
        return changed

    def champion(self) -> Individual | None:
        """The champion's blueprint, or None if the run has no valid trial."""
        blueprint = self.run.champion_blueprint
        return self.individual("blueprint", blueprint) if blueprint else None

    def champion_root(self) -> Relative | None:
        """The individual whose lineage stands for the champion's, or None without a champion.

        That is its blueprint if it is a team with parents, and else its fittest member.
        """
        champion = self.champion()
        if champion is None:
            return None
        if champion.parents and len(champion.members) > 1:
            return champion.relative
        members = (member.genotype for member in champion.members)
        return max(members, key=lambda each: -math.inf if each.fitness is None else each.fitness)

    def root_of(self, genotype: int | None, blueprint: int | None) -> tuple[Kind, int]:
        """The kind and id of the individual that is given, or else of `champion_root`."""
        if genotype is not None and blueprint is not None:
            raise BadInput("Give a genotype or a blueprint, not both.")
        if genotype is not None:
            return "genotype", genotype
        if blueprint is not None:
            return "blueprint", blueprint
        root = self.champion_root()
        if root is None:
            raise no_champion(self.run)
        return root.kind, root.id

    def lineage(
        self, genotype: int | None, blueprint: int | None, depth: int | None, limit: int | None
    ) -> Lineage:
        """The individual that `root_of` chooses, with its ancestors and descendants."""
        kind, root = self.root_of(genotype, blueprint)
        run = self.run
        by_default = genotype is None and blueprint is None
        of_champion = by_default or (kind, root) == ("blueprint", run.champion_blueprint)
        return Lineage(
            run=run.run,
            champion=run.champion_blueprint if by_default else None,
            individual=self.individual(kind, root),
            ancestors=self.ancestors(kind, root, depth=depth, limit=limit),
            descendants=self.descendants(kind, root, depth=depth, limit=limit),
            validated_fitness=run.validated_fitness if of_champion else None,
        )

    def individual(self, kind: Kind, id: int) -> Individual:
        """A genotype with its genes or a blueprint with its members, set against its parents."""
        readers = self.readers
        (relative,) = readers.graph.relatives(kind, [self._known(kind, id)])
        parents = readers.graph.relatives(kind, relative.parents)
        ids = np.array([id, *relative.parents])
        if kind == "genotype":
            rows = readers.log.take("genotypes", ids)
            genomes, started = history.genomes_in(rows), readers.log.started
            names = node_names(started)
            own, *others = (
                gene_diff.genes_of(genomes[[row]], started.encoding, names)
                for row in range(len(ids))
            )
            genotype = gene_diff.genotype_from(relative, parents, own, others)
            if history.data_in(rows.take([0])) != [None]:
                data_diff.add_edits(genotype, _as_recorded(rows))
            elif isinstance(started.encoding, Graph):
                gene_diff.add_tree(genotype, genomes, started.encoding, names)
            return genotype
        members = readers.log.take("blueprints", ids).lists("members")
        team, *teams = (members.row(row).tolist() for row in range(len(ids)))
        genotypes = readers.graph.relatives("genotype", team)
        blueprint = gene_diff.blueprint_from(relative, parents, genotypes, teams)
        formed = relative.generation
        credits = finite(readers.trials.best_credits(np.array(team), formed, formed).scores())
        for member, credit in zip(blueprint.members, credits, strict=True):
            member.credit = credit
        return blueprint

    def children(self, kind: Kind, id: int, *, limit: int | None = None) -> list[Relative]:
        """Its children, oldest first. `limit` keeps that many."""
        return self.descendants(kind, id, depth=1, limit=limit).relatives

    def career(self, kind: Kind, id: int, *, limit: int | None = None) -> TrialHistory:
        """Its trials, credits and teammates. `limit` shortens the lists."""
        id = self._known(kind, id)
        born = self.readers.light.take(STREAM[kind], [id])["generation"]
        return self.readers.trials.history(kind, id, int(born[0]), _count("limit", limit))

    def ancestors(
        self, kind: Kind, id: int, *, depth: int | None = None, limit: int | None = None
    ) -> Family:
        """Its ancestors: all, or those within `depth` steps. `limit` keeps the newest."""
        return self.readers.graph.ancestors(kind, self._known(kind, id), *_bounds(depth, limit))

    def descendants(
        self, kind: Kind, id: int, *, depth: int | None = None, limit: int | None = None
    ) -> Family:
        """Its descendants: all, or those within `depth` steps. `limit` keeps the oldest."""
        return self.readers.graph.descendants(kind, self._known(kind, id), *_bounds(depth, limit))

    def descent(self, kind: Kind, id: int, *, points: int | None = None) -> list[Relative]:
        """The line from a founder down to it, through first parents. `points` thins it evenly.

        On a noisy task a strategy's centres have no fitness. In a line of those, each but the last
        gives way to its second parent, the best sample of the generation that made it.
        """
        graph = self.readers.graph
        line = graph.line(kind, self._known(kind, id), _count("points", points))
        *earlier, last = line
        if any(each.fitness is not None for each in earlier):
            return line
        return [*graph.relatives(kind, [each.parent_b or each.id for each in earlier]), last]

    def champion_descent(self, *, points: int | None = None) -> list[Relative]:
        """The `descent` of `champion_root`, to plot as fitness against generation."""
        root = self.champion_root()
        return self.descent(root.kind, root.id, points=points) if root else []

    def population(self, generation: int, *, limit: int | None = None) -> Ranking:
        """A generation, counted from 0. `limit` keeps that many of the fittest."""
        readers = self.readers
        count = readers.log.run.generations
        if not 0 <= generation < count:
            known = f"They run from 0 to {count - 1}." if count else "It has none yet."
            raise BadInput(f"Run {readers.run.run} has no generation {generation}. {known}")
        limit = _count("limit", limit)
        return ranking_of(readers.log, readers.graph, readers.trials, generation, limit)

    def species(self, *, points: int | None = None) -> dict[int, dict[int, int]]:
        """The size of each species, by closed generation. Empty for a run without species."""
        return species_sizes(self.readers.light, _count("points", points))

    def metric(self, name: str, *, points: int | None = None) -> list[Series]:
        """A metric by generation: its "value", or its trials' "mean", "highest" and "lowest"."""
        return metric_series(self.readers.log, name, _count("points", points))

    def trial(self, id: int) -> Trial:
        """One trial, with its episodes' returns and the genotypes that it credited."""
        rows = self.readers.log.holding("trials", id).between(id, id)
        return trials_in(np.array([id]), rows.table)[0]

    def network(self, kind: Kind, id: int) -> Diagram | None:
        """Its nodes and links, to draw, or None if the run recorded no network.

        A genotype that is no network by itself is drawn in its best team, or not at all.
        """
        id = self._known(kind, id)
        log = self.readers.log
        encoding = log.started.encoding
        if encoding is None or isinstance(encoding, Vector):
            return None
        if kind == "blueprint":
            members = log.take("blueprints", [id]).lists("members").values
        else:
            members = np.array([id])
        names = node_names(log.started)
        try:
            return diagram_of(encoding, history.genomes_of(log, members), members.tolist(), names)
        except ValueError:
            if kind == "blueprint":
                raise
        trials = self.career(kind, id, limit=1).trials
        return self.network("blueprint", trials[0].blueprint) if trials else None

    def parameters(self, blueprint: int | None = None) -> Floats:
        """The vector that a blueprint gave the task, as (parameters). By default the champion's."""
        run, log = self.run, self.readers.log
        if not isinstance(log.started.encoding, Vector):
            raise BadInput(
                f"The task of run {run.run} takes no vector of parameters. A network's weights "
                "mean little alone: export it as python or json."
            )
        chosen = (run.champion_blueprint or None) if blueprint is None else blueprint
        if chosen is None:
            raise no_champion(run)
        members = log.take("blueprints", [self._known("blueprint", chosen)]).lists("members")
        return np.array(history.genomes_of(log, members.values).weights)

    def genome(self, genotype: int | None = None) -> Any:
        """A genotype's text, list or dict, or else its weights. By default the champion's."""
        if genotype is None:
            champion = self.champion()
            if champion is None:
                raise no_champion(self.run)
            if len(champion.members) > 1:
                members = ", ".join(str(member.genotype.id) for member in champion.members)
                raise BadInput(f"The champion is a team. Name one of its genotypes: {members}.")
            genotype = champion.members[0].genotype.id
        rows = self.readers.log.take("genotypes", [self._known("genotype", genotype)])
        [data] = history.data_in(rows)
        return np.array(rows.lists("weights").values) if data is None else data

    def _open(self, run: int | str) -> RunReaders:
        found = summaries.find_run(self._database, run)
        log = RunLog(self._database, found.run)
        light = log.without_lists()
        trials = TrialFinder(log, light)
        return RunReaders(found, log, light, trials, LineageGraph(light, trials))

    def _known(self, kind: Kind, id: int) -> int:
        if kind not in STREAM:
            raise BadInput(f"The kind must be 'genotype' or 'blueprint', not {kind!r}.")
        self.readers.light.holding(STREAM[kind], id)
        return operator.index(id)


def _as_recorded(genotypes: Table) -> list[Any]:
    """Each genome as plain data. One that is only numbers is a list of them."""
    weights = genotypes.lists("weights")
    data = history.data_in(genotypes)
    return [weights.row(row).tolist() if each is None else each for row, each in enumerate(data)]


def _count(name: str, value: int | None) -> int | None:
    if value is not None and value < 0:
        raise BadInput(f"The {name} can't be negative, and is {value}.")
    return value


def _bounds(depth: int | None, limit: int | None) -> list[float]:
    counts = _count("depth", depth), _count("limit", limit)
    return [math.inf if count is None else count for count in counts]
