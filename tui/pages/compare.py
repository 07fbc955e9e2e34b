"""The page that compares configurations."""

import math
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from evodb.analytics.axes import Axis
from evodb.analytics.compare import tables
from evodb.analytics.compare.costs import default_measure
from evodb.analytics.compare.scales import learning_axes
from evodb.core.budget import plain_number
from evodb.core.metrics import MAX_NAME_LENGTH
from evodb.core.text import counted, printable
from evodb.tui import background, theme
from evodb.tui.pages import compare_tables
from evodb.tui.pages.base import Page
from evodb.tui.pages.compare_tables import GroupRow
from evodb.tui.widgets import cells
from evodb.tui.widgets.chart import Chart
from evodb.tui.widgets.dialogs import InputDialog
from evodb.tui.widgets.panels import PanelGroup
from evodb.tui.widgets.table import LazyTable

if TYPE_CHECKING:
    from evodb.analytics.compare.results import Comparison, Measure, Scoring

_MEASURES: "tuple[Measure, ...]" = ("evaluations", "steps", "seconds")


class _CurveChart(Chart):
    """A chart whose name, which its panel group shows as the title, follows what it draws."""

    shows = "Curves"

    @property
    def name(self) -> str:
        return self.shows


class ComparePage(Page):
    """Each configuration's cost and score: for the runs marked in Runs, or else for all.

    The curves and verdicts are for the task of the row under the cursor. ERT is all that was spent,
    divided by the number of solved runs. Brackets hold 95% intervals. p is corrected for the
    number of pairs. Unsolved runs count, and tasks are never pooled. Where solutions don't settle
    it, scores at equal cost do. The dotted lines are the 95% band of the row under the cursor.
    """

    AUTO_FOCUS = "LazyTable"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "pick", "Pick", tooltip="Put in or leave out the configuration"),
        Binding("b", "measure", "By", tooltip="Compare by evaluations, steps or seconds"),
        Binding("c", "curves", "Curves", tooltip="Show the learning or the solution curves"),
        Binding("a", "cost", "At", tooltip="Compare scores at a cost"),
        Binding("m", "metric", "Metric", tooltip="Compare a metric in place of fitness"),
        Binding("u", "unmark", "All runs", tooltip="Compare all runs, with no cost or metric set"),
    ]

    def compose_body(self) -> ComposeResult:
        """The table of configurations, above their curves and verdicts."""
        self.by: Measure = "evaluations"
        self._chose_measure = False
        self.at: float | None = None
        self.metric: str | None = None
        self.left_out: set[int] = set()
        self.picked: Comparison | None = None
        self._asked: object = None
        self._whole: Comparison | None = None
        self._learning: bool | None = None  # None leaves it to the comparison
        self._needs_curves = False
        self.table: LazyTable[GroupRow] = LazyTable(id="groups", name="", empty="Comparing…")
        self.chart = _CurveChart(self.by, log="x", id="curves", name="")
        self.verdicts = Static()
        self._shows_learning = False
        self._chosen = 0
        self.table.moved = self._show_task
        verdicts = VerticalScroll(self.verdicts, id="verdicts", name="Verdicts")
        yield self.table.add_class("panel")
        self._panels = PanelGroup(self.chart, verdicts, id="results", panel_width=40)
        yield self._panels

    def follow(self) -> None:
        """Compare again if the runs, the measure or the picked configurations have changed."""
        if self.lacks_runs():
            return
        browser = self.browser
        runs = [
            run for run in browser.runs.values() if run.run in browser.marked or not browser.marked
        ]
        if not (self._chose_measure or self.at):
            self.by = default_measure(runs)
        # A live run's progress is no reason to compute it all again, but its end is.
        asked = (
            self.by,
            self.at,
            self.metric,
            self._needs_curves,
            set(self.left_out),
            [(run.uid, run.status, run.status == "running" or run.evaluations) for run in runs],
        )
        self._point_at_chosen()
        if asked != self._asked:
            self._asked = asked
            self.show_notice(None)
            which = counted(len(runs), "marked run" if browser.marked else "run")
            at = f"at {plain_number(self.at)}" if self.at else ""
            metric = printable(self.metric or "")
            self.headline.set_text(cells.dotted(Text(which, "bold"), f"by {self.by}", at, metric))
            chosen = browser.db, sorted(browser.marked), set(self.left_out)
            work = partial(
                background.comparisons,
                *chosen,
                by=self.by,
                at=self.at,
                metric=self.metric,
                curves=self._needs_curves,
            )
            self.offload(work, self._show, self._refused)

    def _refused(self, cause: str) -> None:
        """A cost or a metric that these runs lack is dropped, so that the page stays in use."""
        if self.at is None and self.metric is None:
            self.fail(cause)
            return
        self.browser.notify_error(cause)
        self.at = self.metric = None
        self.follow()

    def _point_at_chosen(self) -> None:
        """Start from the configuration of a run that has just been chosen."""
        run = self.browser.chosen.run
        if run == self._chosen:
            return
        for index, row in enumerate(self.table.rows):
            if run in row.group.run_ids:
                self._chosen = run
                self.table.move_to(index)
                return

    def _show(self, found: "tuple[Comparison, Comparison | None]") -> None:
        self._whole, self.picked = found
        rows = compare_tables.group_rows(self._whole)
        self.table.empty = "None of these runs can be compared yet."
        self.table.fill(compare_tables.columns(rows, self.left_out), rows, keep=attrgetter("key"))
        self._point_at_chosen()
        self._show_task()

    def _show_task(self) -> None:
        current = self.table.current
        task = current.group.task_label if current else ""
        whole = self._whole
        scoring = whole.scoring_of(task) if whole else None
        score = (
            tables.score_caption(whole, scoring) if whole and scoring and scoring.decides else ""
        )
        self.table.border_title = cells.dotted(Text("Configurations", "bold"), task, score)
        picked = [row for row in self.table.rows if row.key not in self.left_out]
        shown = [row for row in picked if row.group.task_label == task]
        shown.sort(key=lambda row: row is not current)  # so that its curve is on top
        self._plot(shown, scoring)
        texts = compare_tables.verdicts(self.picked, shown)
        if self.picked:
            texts += compare_tables.summaries(self.picked, task)
        notes = tables.notes(whole, all_scores=bool(self._learning)) if whole else []
        texts += [cells.paragraphs(note, theme.ORANGE) for note in notes]
        self.verdicts.update(Text("\n\n").join(texts))

    def _plot(self, shown: list[GroupRow], scoring: "Scoring | None") -> None:
        whole = self._whole
        self.chart.x_label = whole.unit if whole else self.by
        self._shows_learning = bool(scoring and scoring.decides)
        if self._learning is not None:
            self._shows_learning = self._learning
        if whole and scoring and self._shows_learning:
            curves, lines = compare_tables.learning_curves(whole, shown)
            x, y = learning_axes(curves) if curves else (None, None)
            self.chart.shows = f"IQM of {scoring.name}"
            self.chart.plot(*lines, x=x, y=y)
        else:
            self.chart.shows = "Runs solved, %"
            self.chart.plot(*compare_tables.success_curves(shown), y=Axis(0, 100))
        self._panels.arrange_panels()

    def action_pick(self) -> None:
        """Leave out the configuration under the cursor, or put it back."""
        row = self.table.current
        if row:
            self.left_out ^= {row.key}
            self.table.fill(self.table.columns, self.table.rows, keep=attrgetter("key"))
            self.follow()

    def action_measure(self) -> None:
        """Compare by the next measure of cost."""
        self.by = _MEASURES[(_MEASURES.index(self.by) + 1) % len(_MEASURES)]
        self._chose_measure = True
        self.at = None  # it was in the other unit
        self.follow()

    def action_curves(self) -> None:
        """Change between the learning curves and the solution curves."""
        self._learning = not self._shows_learning
        if self._whole and not self._whole.scorings:  # old runs' curves are read only on request
            self._needs_curves = True
            self.follow()
        self._show_task()

    def action_cost(self) -> None:
        """Ask for the cost at which to compare scores."""

        def answered(text: str | None) -> None:
            try:
                cost = float((text or "").replace(",", ""))
            except ValueError:
                cost = math.nan
            if 0 < cost < math.inf:
                self.at, self._learning = cost, None
                self.follow()
            elif text:
                self.browser.notify_error(f"{text!r} is not a number above 0.")

        self.app.push_screen(InputDialog(f"Compare scores at how many {self.by}?"), answered)

    def action_metric(self) -> None:
        """Ask for the metric to compare."""

        def answered(name: str | None) -> None:
            if name:
                self.metric, self._learning = name, None
                self.follow()

        question = "Compare which metric, such as fitness or diversity?"
        self.app.push_screen(InputDialog(question, self.metric or "", MAX_NAME_LENGTH), answered)

    def action_unmark(self) -> None:
        """Compare all runs and configurations again, as at first."""
        self.at = self.metric = None
        self.browser.marked.clear()
        self.left_out.clear()
        self.follow()

    @on(LazyTable.Chosen)
    def _choose(self) -> None:
        self.action_pick()


PAGE = ComparePage
