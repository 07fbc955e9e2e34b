"""A comparison as the rows, curves and verdicts of the Compare page."""

from typing import NamedTuple

from rich.text import Text

from evodb.analytics.compare import tables
from evodb.analytics.compare.results import Comparison, Curve, Group
from evodb.analytics.compare.scales import cost_range
from evodb.analytics.terminal.comparison_lines import learning_line, solution_line
from evodb.core.text import printable
from evodb.tui import theme
from evodb.tui.widgets.chart import Line
from evodb.tui.widgets.table import TableColumn

_MOST_PAIRS = 15
_FIELDS = {"success %": "success", "ERT": "ert"}  # the other headers are their fields' names
_DROP_ORDER = {"method": 0, "solved": 0, "ERT": 0, "score IQM": 1, "median": 2, "success %": 4}


class GroupRow(NamedTuple):
    """A group with its figures as text, by header, and the colour of its curve."""

    group: Group
    figures: dict[str, str]
    colour: str

    @property
    def key(self) -> int:
        """What identifies the group from one comparison to the next."""
        return group_key(self.group)


def group_key(group: Group) -> int:
    """Its first run. A label won't do, as it changes with the other groups."""
    return min(group.run_ids)


def group_rows(comparison: Comparison) -> list[GroupRow]:
    """A row for each group, task by task. Colours start afresh with each task."""
    rows = []
    for task, groups in comparison.tasks().items():
        scoring = comparison.scoring_of(task)
        headers, table = tables.group_table(groups, scoring, by_score=comparison.by_score)
        keys = sorted(map(group_key, groups))
        for group, cells in zip(groups, table, strict=True):
            colour = theme.series(keys.index(group_key(group)))
            rows.append(GroupRow(group, _figures(headers, cells), colour))
    return rows


def _figures(headers: list[str], cells: list[str]) -> dict[str, str]:
    """Each task has its own unseen sets, so these share one column."""
    figures, unseen = {}, []
    for header, cell in zip(headers, cells, strict=True):
        if not header.startswith("unseen "):
            figures[header] = cell
        elif cell:
            suite = header.removeprefix("unseen ").removesuffix(" IQM")
            unseen.append(f"{suite} {cell}")
    if unseen:
        figures["unseen IQM"] = " · ".join(unseen)
    return figures


def columns(rows: list[GroupRow], left_out: set[int]) -> list[TableColumn[GroupRow]]:
    """The table's columns. A group whose key is in `left_out` gets an empty swatch."""

    def swatch(row: GroupRow) -> Text:
        return Text("□", theme.GREY) if row.key in left_out else Text("■", row.colour)

    listed: list[TableColumn[GroupRow]] = [TableColumn("", lambda row: row.colour, swatch)]
    if len({row.group.task_label for row in rows}) > 1:
        listed.append(TableColumn("task", lambda row: row.group.task_label, limit=26))
    headers = dict.fromkeys(header for row in rows for header in row.figures)
    # With scores there are so many columns that some must go before the methods are cut short.
    fills = "score IQM" not in headers
    return [*listed, *(_figure_column(each, fills and each == "method") for each in headers)]


def _figure_column(header: str, fills: bool) -> TableColumn[GroupRow]:
    def sort_key(row: GroupRow) -> tuple[object] | None:
        """In a tuple, so that the column isn't set to the right as numbers are."""
        if header == "score IQM":
            return (row.group.score.iqm,) if row.group.score else None
        if header == "unseen IQM":
            return next(((unseen.iqm,) for unseen in row.group.unseen.values()), None)
        return (getattr(row.group, _FIELDS.get(header, header)),)

    return TableColumn(
        header,
        sort_key,
        lambda row: row.figures.get(header, ""),
        drop_order=_DROP_ORDER.get(header, 3),
        limit=36 if header == "method" and not fills else 80,
        fills=fills,
    )


def success_curves(rows: list[GroupRow]) -> list[Line]:
    """For each group, the percentage of its runs that are solved against the cost, in steps."""
    if not rows:
        return []
    start, _ = cost_range([row.group for row in rows])
    return [solution_line(row.group, start, row.colour) for row in rows]


def learning_curves(comparison: Comparison, rows: list[GroupRow]) -> tuple[list[Curve], list[Line]]:
    """The learning curves that these groups have, and their lines. The first group's has a band."""
    by_label = {curve.label: curve for curve in comparison.curves}
    found = [(by_label[row.group.label], row) for row in rows if row.group.label in by_label]
    lines = [learning_line(curve, row.colour, band=row is rows[0]) for curve, row in found]
    return [curve for curve, _ in found], lines


def summaries(comparison: Comparison, task: str) -> list[Text]:
    """What the settings of any grid on this task matter, and the ranking over the tasks."""
    titled = [
        (f"Settings of {printable(grid.algo)}", tables.grid_table(grid))
        for grid in comparison.grids_of(task)
    ]
    if comparison.ranking:
        over = ", ".join(comparison.ranking.tasks)
        titled.append((f"Ranking over {over}", tables.ranking_table(comparison.ranking)))
    return [Text.assemble((title, "bold"), "\n", _as_lines(table)) for title, table in titled]


def _as_lines(table: tables.TextTable) -> Text:
    """The panel is too narrow for columns, so each figure follows its header, two to a line."""
    lines = []
    for name, *figures in table.rows:
        named = [f"{h} {cell}" for h, cell in zip(table.headers[1:], figures, strict=True) if cell]
        if name:
            lines.append(Text(name))
        for start in range(0, len(named), 2):
            lines.append(Text(f"  {' · '.join(named[start : start + 2])}", theme.GREY))
    return Text("\n").join(lines)


def verdicts(picked: Comparison | None, rows: list[GroupRow]) -> list[Text]:
    """Of all pairs among these groups or, if they are many, of the first group's."""
    if picked is None or len(rows) < 2:
        return [Text("A verdict needs two configurations on one task.", theme.GREY)]
    by_key = {row.key: row for row in rows}
    by_label = {
        group.label: by_key[group_key(group)]
        for group in picked.groups
        if group_key(group) in by_key
    }
    pairs = [pair for pair in picked.pairs if pair.a in by_label and pair.b in by_label]
    if len(pairs) > _MOST_PAIRS:
        pairs = [pair for pair in pairs if rows[0] in (by_label[pair.a], by_label[pair.b])]
    headers, table = tables.pair_table(pairs, picked.groups, by_score=picked.by_score)
    texts = []
    for pair, (a, b, *figures, verdict) in zip(pairs, table, strict=True):
        named = zip(headers[2:], figures, strict=False)
        numbers = " · ".join(f"{name} {figure}" for name, figure in named if figure)
        text = Text.assemble(
            (printable(a), by_label[pair.a].colour),
            " vs ",
            (printable(b), by_label[pair.b].colour),
            "\n",
            (printable(verdict), "bold" if pair.better else ""),
        )
        if numbers:
            text.append(f"\n{numbers}", theme.GREY)
        texts.append(text)
    return texts
