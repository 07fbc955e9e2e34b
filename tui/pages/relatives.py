"""The columns of the tables that list individuals and their trials."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from rich.text import Text

from evodb.analytics.lineage.results import (
    Branch,
    Edit,
    Gene,
    Member,
    RankedIndividual,
    Relative,
    Teammate,
    Trial,
)
from evodb.tui import theme
from evodb.tui.widgets import cells
from evodb.tui.widgets.table import TableColumn

_EPISODES_SHOWN = 20
_INHERITANCE = {
    "both": ("both", theme.GREY),
    "a": ("parent a", theme.TEAL),
    "b": ("parent b", theme.PURPLE),
    "changed": ("changed", theme.PINK),
    "new": ("new", theme.GREEN),
}
PARENT_COLOURS = (theme.TEAL, theme.PURPLE)


class TreeLine(NamedTuple):
    """A line of the family tree, with the drawn branches that lead to it."""

    prefix: str
    branch: Branch


def _name(relative: Relative) -> str:
    return cells.short_id(relative.kind, relative.id)


def _parents(relative: Relative) -> str:
    return " × ".join(cells.short_id(relative.kind, parent) for parent in relative.parents)


def _birth(of: Callable[[Any], Relative]) -> list[TableColumn[Any]]:
    return [
        TableColumn("born", lambda row: of(row).generation, drop_order=2),
        TableColumn("operator", lambda row: of(row).operator, drop_order=1, limit=20),
    ]


def _id(title: str, of: Callable[[Any], Relative]) -> TableColumn[Any]:
    return TableColumn(title, lambda row: (of(row).id,), lambda row: _name(of(row)))


def _fitness(of: Callable[[Any], Relative]) -> TableColumn[Any]:
    """The figure that heads the individual's own page, in every table that lists it."""
    return TableColumn("best fitness", lambda row: of(row).fitness, lambda row: _best(of(row)))


def fitness_text(relative: Relative) -> str:
    """Its fitness, and the length of the episodes if they were cut short."""
    return cells.plain(relative.fitness) + relative.horizon_text


def _best(relative: Relative) -> Text:
    """A credit doesn't compare with what the algorithm ranks by, so it is marked."""
    fitness = fitness_text(relative)
    if relative.from_credit and fitness:
        return Text(f"credit {fitness}", theme.GREY)
    return Text(fitness)


def _origin(row: Gene | Member) -> Text:
    return Text.assemble(_INHERITANCE[row.origin])


def ranked_columns(
    kind: str, rows: Sequence[RankedIndividual], colour_of: Callable[[int], str], *, closed: bool
) -> list[TableColumn[RankedIndividual]]:
    """For a generation's genotypes or blueprints. `colour_of` gives a species' colour."""
    of = attrgetter("relative")
    score = "fitness" if closed or kind == "blueprint" else "best credit"
    columns: list[TableColumn[RankedIndividual]] = [
        _id(kind, of),
        TableColumn(score, attrgetter("fitness")),
    ]
    if any(row.survived is not None for row in rows):
        columns.append(TableColumn("kept", attrgetter("survived"), _kept))
    if any(row.species is not None for row in rows):
        columns.append(TableColumn("species", attrgetter("species"), partial(_species, colour_of)))
    parents: TableColumn[RankedIndividual] = TableColumn(
        "parents",
        lambda row: row.relative.parents,
        lambda row: _parents(row.relative),
        drop_order=3,
    )
    return [*columns, *_birth(of), parents]


def _kept(row: RankedIndividual) -> Text:
    return Text("✔", theme.GREEN) if row.survived else Text()


def _species(colour_of: Callable[[int], str], row: RankedIndividual) -> Text:
    return Text() if row.species is None else Text(f"{row.species} ■", colour_of(row.species))


def _member_origin(member: Member) -> Text:
    if member.replaces:
        return Text(
            f"was {cells.short_id('genotype', member.replaces)}", _INHERITANCE["changed"][1]
        )
    return _origin(member)


MEMBERS: list[TableColumn[Member]] = [
    _id("member", attrgetter("genotype")),
    TableColumn("from", attrgetter("origin"), _member_origin),
    _fitness(attrgetter("genotype")),
    *_birth(attrgetter("genotype")),
]
CHILDREN: list[TableColumn[Relative]] = [
    _id("child", lambda child: child),
    _fitness(lambda child: child),
    *_birth(lambda child: child),
    TableColumn("parents", attrgetter("parents"), _parents, drop_order=3),
]
TEAMMATES: list[TableColumn[Teammate]] = [
    TableColumn(
        "teammate",
        lambda mate: (mate.genotype,),
        lambda mate: cells.short_id("genotype", mate.genotype),
    ),
    TableColumn("trials", attrgetter("trials")),
    TableColumn("mean credit", attrgetter("mean")),
    TableColumn("best credit", attrgetter("best")),
]


def trial_columns(kind: str, rows: Sequence[Trial]) -> list[TableColumn[Trial]]:
    """For these trials of a "genotype" or of a "blueprint", with a column for each metric."""
    columns: list[TableColumn[Trial]] = [
        TableColumn("trial", attrgetter("trial"), lambda trial: str(trial.trial))
    ]
    if kind == "genotype":
        columns.append(TableColumn("team", lambda trial: (trial.blueprint,), _team))
    return [
        *columns,
        TableColumn("credit" if kind == "genotype" else "fitness", attrgetter("fitness"), _score),
        TableColumn("gen", attrgetter("generation"), drop_order=1),
        *map(_metric, sorted({name for trial in rows for name in trial.metrics})),
        TableColumn("episodes", attrgetter("steps"), _returns, limit=90, fills=True),
    ]


def _metric(name: str) -> TableColumn[Trial]:
    return TableColumn(name, lambda trial: trial.metrics.get(name), drop_order=2)


def _team(trial: Trial) -> str:
    return cells.short_id("blueprint", trial.blueprint)


def _score(trial: Trial) -> Text:
    text = Text()
    if trial.solved:
        text.append("✔ ", theme.GREEN)
    if trial.test:
        text.append("test ", theme.GREY)
    if trial.horizon:
        text.append(f"in {trial.horizon:,} steps ", theme.GREY)
    return text.append("invalid" if trial.fitness is None else cells.plain(trial.fitness))


def _returns(trial: Trial) -> str:
    return "  ".join(cells.plain(value) or "-" for value in trial.episodes[:_EPISODES_SHOWN])


def gene_columns(rows: Sequence[Gene]) -> list[TableColumn[Gene]]:
    """For these genes, whose weights set the scale of the bars."""
    scale = cells.bar_scale(gene.weight for gene in rows)

    def bar(gene: Gene) -> Text:
        return cells.signed_bar(gene.weight / scale)

    columns: list[TableColumn[Gene]] = [
        TableColumn("gene", attrgetter("name"), _gene_name, fills=True, least=20),
        TableColumn("weight", attrgetter("weight"), lambda gene: _weight(gene.weight)),
        TableColumn("", attrgetter("name"), bar, drop_order=2),
        TableColumn("from", attrgetter("origin"), _origin),
    ]
    if any(gene.before is not None for gene in rows):
        columns.append(
            TableColumn(
                "was", attrgetter("before"), lambda gene: _weight(gene.before), drop_order=1
            )
        )
    return columns


EDITS: list[TableColumn[Edit]] = [
    TableColumn("place", attrgetter("place"), limit=24),
    TableColumn("before", attrgetter("before"), limit=30),
    TableColumn("after", attrgetter("after"), fills=True),
]


def _gene_name(gene: Gene) -> str:
    return gene.name if gene.enabled else f"{gene.name} (off)"


def _weight(weight: float | None) -> str:
    return "" if weight is None else f"{weight:.3f}"


def tree_lines(branches: Sequence[Branch]) -> list[TreeLine]:
    """The lines of a family's outline, each with its drawn branches."""
    lines = []
    continued: set[int] = set()  # the levels that have a further line below
    for branch in reversed(branches):
        level = branch.level
        prefix = "".join("│ " if above in continued else "  " for above in range(1, level))
        if level > 0:
            prefix += "├╴" if level in continued else "└╴"
        lines.append(TreeLine(prefix, branch))
        continued = {above for above in continued if above < level} | {level}
    return lines[::-1]


def _tree_cell(line: TreeLine) -> Text:
    relative = line.branch.relative
    prefix = (line.prefix, theme.GREY)
    if line.branch.repeated:
        return Text.assemble(prefix, (_name(relative), theme.GREY), (" ↺", theme.PINK))
    if relative.shared:
        return Text.assemble(prefix, _name(relative), (" ◆", theme.PINK))
    return Text.assemble(prefix, _name(relative))


ANCESTORS: list[TableColumn[TreeLine]] = [
    TableColumn("ancestor", attrgetter("prefix"), _tree_cell),
    _fitness(attrgetter("branch.relative")),
    *_birth(attrgetter("branch.relative")),
]
