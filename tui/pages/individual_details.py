"""Everything that the Lineage page shows of one individual, and the words for it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from evodb.analytics.lineage.results import (
    Diagram,
    Family,
    Individual,
    Kind,
    Relative,
    TrialHistory,
)
from evodb.core.run import no_champion
from evodb.core.text import printable
from evodb.tui import theme
from evodb.tui.pages import relatives
from evodb.tui.widgets import cells, curves

if TYPE_CHECKING:
    from evodb.analytics.lineage.explorer import Explorer

LISTED = 500
_ANCESTOR_DEPTH = 5


class IndividualId(NamedTuple):
    """A genotype or a blueprint of a run."""

    kind: Kind
    id: int


class Details(NamedTuple):
    """What is quick to look up. Only a champion can have a `validated_fitness`."""

    individual: Individual
    champion: bool
    validated_fitness: float | None
    trials: TrialHistory
    diagram: Diagram | None
    ancestors: Family


class SlowDetails(NamedTuple):
    """What may take a walk through the whole run."""

    children: list[Relative]
    descent: list[Relative]


def champion_of(explorer: "Explorer") -> IndividualId:
    """The champion's blueprint, or the member if it is a team of one."""
    champion = explorer.champion()
    if champion is None:
        raise no_champion(explorer.run)
    relative = champion.members[0].genotype if len(champion.members) == 1 else champion.relative
    return IndividualId(relative.kind, relative.id)


def details_of(explorer: "Explorer", who: IndividualId | None) -> Details:
    """Look up an individual, or the champion for None."""
    run = explorer.run
    who = who or champion_of(explorer)
    champion = bool(run.champion_blueprint) and who == champion_of(explorer)
    trials = explorer.career(*who, limit=LISTED)
    diagram = explorer.network(*who)
    if who.kind == "genotype" and diagram and _is_neuron(diagram) and trials.trials:
        diagram = explorer.network("blueprint", trials.trials[0].blueprint)
    validated = champion or who == ("blueprint", run.champion_blueprint)
    return Details(
        individual=explorer.individual(*who),
        champion=champion,
        validated_fitness=run.validated_fitness if validated else None,
        trials=trials,
        diagram=diagram,
        ancestors=explorer.ancestors(*who, depth=_ANCESTOR_DEPTH),
    )


def _is_neuron(diagram: Diagram) -> bool:
    """Whether it has one hidden node, and no link that passes it by."""
    hidden = [node.id for node in diagram.nodes if node.role == "hidden"]
    if len(hidden) != 1:
        return False
    return all(hidden[0] in (link.source, link.target) for link in diagram.links)


def slow_details_of(explorer: "Explorer", who: IndividualId, champion: bool) -> SlowDetails:
    """Look up the children, one more than are listed, and the line of descent."""
    children = explorer.children(*who, limit=LISTED + 1)
    if champion:
        return SlowDetails(children, explorer.champion_descent(points=curves.POINTS))
    return SlowDetails(children, explorer.descent(*who, points=curves.POINTS))


def identity(details: Details) -> Text:
    """One line with its id, its fitness and its generation."""
    relative = details.individual.relative
    parts: list[Text | str] = [
        Text(f"{relative.kind.capitalize()} {relative.id}", f"bold {theme.BLUE}")
    ]
    if details.champion:
        parts.append(Text("★ champion", theme.ORANGE))
    if details.validated_fitness is not None:
        parts.append(f"validated fitness {cells.plain(details.validated_fitness)}")
    elif relative.fitness is None:
        parts.append("no valid trial in training" if details.trials.count else "never tried")
    elif relative.from_credit:
        parts += ["never ranked", f"best credit {relatives.fitness_text(relative)}"]
    else:
        parts.append(f"best fitness {relatives.fitness_text(relative)}")
        if relative.kind == "genotype" and details.trials.best not in (None, relative.fitness):
            parts.append(f"best credit {cells.plain(details.trials.best)}")
    return cells.dotted(*parts, f"generation {relative.generation:,}")


def origin(individual: Individual) -> Text:
    """The operator and the parents, which can be clicked, and then what changed."""
    line = Text.assemble((printable(individual.relative.operator), "bold"))
    for index, parent in enumerate(individual.parents):
        key = "ab"[index]
        name = Text(cells.short_id(parent.kind, parent.id))
        name.apply_meta({"@click": f"screen.parent({key!r})"})
        line.append(" and " if index else " of ")
        line.append(f"{key} ", relatives.PARENT_COLOURS[index])
        line.append(name)
        if parent.fitness is not None:
            credit = "credit " if parent.from_credit else ""
            line.append(f" ({credit}{relatives.fitness_text(parent)})", theme.GREY)
    return cells.dotted(line, individual.change)


def history_line(history: Sequence[IndividualId], at: int) -> Text:
    """The step `at` of the path taken, between the one before and the one after."""
    first, stop = max(at - 1, 0), at + 2
    steps = [
        Text(cells.short_id(*who), "bold" if index == at else theme.GREY)
        for index, who in enumerate(history[first:stop], first)
    ]
    if first > 0:
        steps.insert(0, Text("…", theme.GREY))
    if stop < len(history):
        steps.append(Text("…", theme.GREY))
    return Text.assemble((" › ", theme.GREY)).join(steps)
