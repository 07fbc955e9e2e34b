"""The page that lists the runs."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Static

from evodb.core.run import Run
from evodb.tui import theme
from evodb.tui.pages import annotating
from evodb.tui.pages.base import Page
from evodb.tui.pages.resuming import offer_resume
from evodb.tui.palette import matches
from evodb.tui.widgets import cells, curves
from evodb.tui.widgets.chart import Chart
from evodb.tui.widgets.facts import RunFacts
from evodb.tui.widgets.table import LazyTable, TableColumn


def _spent(run: Run) -> float | None:
    """The share of its nearest limit. A run from another program's loop may have none."""
    return max(run.limits.shares(run.spent).values(), default=None)


def _meter(run: Run) -> Text:
    spent = _spent(run)
    return Text() if spent is None else cells.meter(spent, 10, theme.STATUS[run.status])


def _seed(run: Run) -> str:
    return "unknown" if run.seed is None else str(run.seed)


def _repeats(run: Run) -> Text:
    return Text("no", theme.ORANGE) if run.unrepeatable else Text()


def _started(run: Run) -> str:
    return run.started[:19].replace("T", " ")


# These columns are shown only if they apply to some run.
_APPLIES: dict[str, Callable[[Run], object]] = {
    "name": attrgetter("name"),
    "tags": attrgetter("tags"),
    "preset": attrgetter("preset"),
    "steps": attrgetter("max_steps"),
    "restarts": attrgetter("restarts"),
    "validated": lambda run: run.validated_fitness is not None,
    "repeats": attrgetter("unrepeatable"),
}
_COLUMNS: list[TableColumn[Run]] = [
    TableColumn("run", attrgetter("run"), lambda run: str(run.run)),
    TableColumn("name", attrgetter("name"), fills=True),
    TableColumn("algo", attrgetter("algo"), limit=20),
    TableColumn("task", attrgetter("task"), limit=20),
    TableColumn("tags", lambda run: ", ".join(run.tags), limit=24, drop_order=2),
    TableColumn("preset", attrgetter("preset"), drop_order=7),
    TableColumn("seed", attrgetter("seed"), _seed, drop_order=3),
    TableColumn("status", attrgetter("status"), cells.status),
    TableColumn("evaluations", attrgetter("evaluations")),
    TableColumn("steps", attrgetter("steps"), drop_order=4),
    TableColumn("of budget", _spent, _meter, drop_order=4),
    TableColumn("generations", attrgetter("generations"), drop_order=6),
    TableColumn("restarts", attrgetter("restarts"), drop_order=6),
    TableColumn("validated", attrgetter("validated_fitness"), drop_order=1),
    TableColumn("best", attrgetter("best_fitness"), drop_order=2),
    TableColumn("repeats", lambda run: not run.unrepeatable, _repeats, drop_order=4),
    TableColumn("solved at", attrgetter("solved_at"), drop_order=5),
    TableColumn("CPU s", attrgetter("seconds"), lambda run: f"{run.seconds:,.2f}", drop_order=8),
    TableColumn("started", attrgetter("started"), _started, drop_order=9),
]


class RunsPage(Page):
    """Every run in the database, newest first, kept up to date while others write.

    The other pages show the run that has the cursor. A filter is any words that a run must have,
    such as `eusane solved`, or exact values such as `algo=sane tag=paper task.steps=1000`.
    """

    AUTO_FOCUS = "LazyTable"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Open", tooltip="Open the run", priority=True),
        Binding("c", "app.trace", "Champion", tooltip="Open the champion's lineage"),
        Binding("p", "app.play", "Play", tooltip="Watch the champion's trial"),
        Binding("slash", "filter", "Filter", tooltip="Filter the runs"),
        Binding("space", "mark", "Mark", tooltip="Mark the run for Compare"),
        Binding("a", "mark_all", "Mark or unmark all the runs listed", show=False),
        Binding("r", "resume", "Resume", tooltip="Resume or extend the run in the background"),
        Binding("g", "tag", "Tag or untag the run, or the marked runs", show=False),
        Binding("n", "note", "Add a note to the run", show=False),
        Binding("e", "rename", "Rename the run", show=False),
        Binding("escape", "clear", "Clear", tooltip="Clear the filter"),
        Binding("down", "leave_filter", show=False),
    ]

    def compose_body(self) -> ComposeResult:
        """The filter, the table and, on a tall screen, a preview of one run."""
        self.filter = Input(placeholder="words, or KEY=VALUE", compact=True, select_on_focus=False)
        self.table: LazyTable[Run] = LazyTable(
            id="table", name="Runs", empty="No run matches the filter."
        )
        self.chart = Chart("generation", log="y", name="Fitness")
        self.chart.border_title = "Fitness"
        self.chart.can_focus = False
        self.facts = Static()
        self._previewed: Run | None = None
        self.table.moved = self._choose
        with Horizontal(id="filter"):
            yield Static("Filter")
            yield self.filter
        yield self.table.add_class("panel")
        with Horizontal(id="preview"):
            yield self.chart.add_class("panel")
            yield VerticalScroll(self.facts, id="facts", classes="panel", can_focus=False)

    def follow(self) -> None:
        """List the runs that match the filter, with the cursor on the chosen one."""
        if self.lacks_runs():
            return
        self.show_notice(None)
        browser = self.browser
        chosen = browser.chosen
        runs = [run for run in reversed(browser.runs.values()) if matches(run, self.filter.value)]
        self.table.fill(self._columns(), runs, keep=lambda run: run.run == chosen.run)
        self.headline.set_text(self._counts(runs))
        self._choose()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While the filter has the focus, Enter and / belong to it."""
        if action in ("open", "filter") and self.focused is not self.table:
            return False
        if action == "clear":
            return self.is_mounted and self.query_one("#filter").display
        return super().check_action(action, parameters)

    def _columns(self) -> list[TableColumn[Run]]:
        marked = self.browser.marked
        runs = self.browser.runs.values()
        mark: TableColumn[Run] = TableColumn(
            "",
            lambda run: run.run in marked,
            lambda run: Text("◆" if run.run in marked else "", theme.PINK),
        )
        unused = [title for title, applies in _APPLIES.items() if not any(map(applies, runs))]
        return [mark, *(column for column in _COLUMNS if column.title not in unused)]

    def _counts(self, listed: list[Run]) -> Text:
        parts = [Text(cells.share(len(listed), len(self.browser.runs), "run"), "bold")]
        counts = Counter[str](run.status for run in listed)
        for status, colour in theme.STATUS.items():
            if counts[status]:
                parts.append(Text(f"{counts[status]:,} {status}", colour))
        if self.browser.marked:
            parts.append(Text(f"{len(self.browser.marked):,} marked for Compare", theme.PINK))
        return cells.dotted(*parts)

    def _choose(self) -> None:
        run = self.table.current
        if run:
            self.browser.choose(run)
            self._preview()

    def on_resize(self) -> None:
        """Fill the preview, which may just have come into sight."""
        self.call_after_refresh(self._preview)

    def _preview(self) -> None:
        run = self.table.current
        if run is None or run == self._previewed or not self.has_class("-tall"):
            return
        self._previewed = run
        self.facts.update(RunFacts(run))
        self.query_one("#facts").border_title = cells.title(run)
        self.fetch(
            partial(curves.read, self.browser.db, run.run),
            lambda found: self.chart.plot(*found[1]),
            lambda _: self.chart.plot(),
        )

    @on(LazyTable.Chosen)
    def action_open(self) -> None:
        """Open the run under the cursor."""
        self.browser.action_page("Run")

    def action_resume(self) -> None:
        """Resume or extend the run under the cursor."""
        run = self.table.current
        if run:
            offer_resume(self, run)

    def action_tag(self) -> None:
        """Tag the marked runs, or else the one under the cursor."""
        marked = [self.browser.runs[run] for run in sorted(self.browser.marked)]
        if self.table.current:
            annotating.ask_tag(self, marked or [self.table.current])

    def action_note(self) -> None:
        """Add a note to the run under the cursor."""
        if self.table.current:
            annotating.ask_note(self, self.table.current)

    def action_rename(self) -> None:
        """Rename the run under the cursor."""
        if self.table.current:
            annotating.ask_name(self, self.table.current)

    def action_mark(self) -> None:
        """Mark or unmark the run under the cursor, and move down."""
        run = self.table.current
        if run:
            self.browser.marked ^= {run.run}
            self.table.action_move(1)
            self.follow()

    def action_mark_all(self) -> None:
        """Mark all the runs listed, or unmark them if they all are marked."""
        listed = {run.run for run in self.table.rows}
        marked = self.browser.marked
        self.browser.marked = marked - listed if listed <= marked else marked | listed
        self.follow()

    def action_filter(self) -> None:
        """Show the filter, and focus it."""
        self.query_one("#filter").display = True
        self.set_focus(self.filter)

    def action_clear(self) -> None:
        """Empty the filter, and hide it."""
        self.filter.clear()
        self.action_leave_filter()

    @on(Input.Changed)
    def _filter(self) -> None:
        self.follow()

    @on(Input.Submitted)
    def action_leave_filter(self) -> None:
        """Go back to the table. The filter stays in sight unless it is empty."""
        self.set_focus(self.table)
        self.query_one("#filter").display = bool(self.filter.value)


PAGE = RunsPage
