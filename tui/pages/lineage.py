"""The page that walks through a run's family tree."""

import re
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.widget import Widget

from evodb.analytics.lineage.results import Edit
from evodb.tui import theme
from evodb.tui.pages import individual_details, relatives
from evodb.tui.pages.base import Caption
from evodb.tui.pages.individual_details import Details, IndividualId, SlowDetails
from evodb.tui.pages.run_base import ExploringPage
from evodb.tui.widgets import cells
from evodb.tui.widgets.chart import Chart, Line
from evodb.tui.widgets.dialogs import InputDialog
from evodb.tui.widgets.network import NetworkView
from evodb.tui.widgets.panels import PanelGroup
from evodb.tui.widgets.table import LazyTable

if TYPE_CHECKING:
    from evodb.analytics.lineage.results import (
        Gene,
        Individual,
        Member,
        Relative,
        Teammate,
        Trial,
        TrialHistory,
    )

_PARENT, _HISTORY = Binding.Group("Parent"), Binding.Group("History")
_LONGEST = 1000  # characters of a genome, which is more than any screen shows in a row


class LineagePage(ExploringPage):
    """One genotype or blueprint: where it came from, how it fared, and what came of it.

    Enter on any row goes to that individual; g12 is genotype 12, and b12 is blueprint 12. Among the
    ancestors, ◆ marks one that is reached along several paths, and ↺ a repeat, whose parents are
    listed on its other line. Descent follows the first parents back to a founder: click the curve
    to go to the ancestor of that time. A neuron is drawn within its best team.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "parent('a')", "Parent a", tooltip="Go to the first parent", group=_PARENT),
        Binding("b", "parent('b')", "Parent b", tooltip="Go to the second parent", group=_PARENT),
        Binding("d", "focus_panel('children')", "Children", tooltip="List the children"),
        Binding("m", "members", "List the members or the genes", show=False),
        Binding(
            "left,backspace",
            "history(-1)",
            "Back",
            tooltip="Go back",
            priority=True,
            group=_HISTORY,
        ),
        Binding(
            "right", "history(1)", "Forward", tooltip="Go forward", priority=True, group=_HISTORY
        ),
        Binding("c", "app.trace", "Champion", tooltip="Go to the champion"),
        Binding("g", "ask", "Go to a genotype or blueprint by its id", show=False),
        Binding("p", "play", "Play", tooltip="Watch the trial under the cursor in Trials"),
    ]

    def compose_headline(self) -> Widget:
        """The run's title, beside the path taken."""
        self.path = Caption(id="path")
        return Horizontal(self.headline, self.path, id="heading")

    def compose_body(self) -> ComposeResult:
        """Two lines on the individual, then its pictures and its tables."""
        self.details: Details | None = None
        self.history: list[IndividualId] = []
        self.at = -1
        self._descent: list[Relative] = []
        self.identity = Caption(id="identity")
        self.origin = Caption(id="origin")
        self.network = NetworkView(id="network", name="Network")
        self.descent = Chart("generation", log="y", id="descent", name="Descent")
        self.ancestor_table: LazyTable[relatives.TreeLine] = LazyTable(
            id="ancestors", name="Ancestors", sorts=False
        )
        self.members: LazyTable[Member] = LazyTable(id="members", name="Members")
        self.genes: LazyTable[Gene] = LazyTable(id="genes", name="Genes", empty="It has no genes.")
        self.edits: LazyTable[Edit] = LazyTable(id="edits", name="Edits", sorts=False)
        self.child_table: LazyTable[Relative] = LazyTable(id="children", name="Children")
        self.trials: LazyTable[Trial] = LazyTable(
            id="trials", name="Trials", empty="It was never tried."
        )
        self.teammates: LazyTable[Teammate] = LazyTable(id="teammates", name="Teammates")
        self.members.moved = self._highlight_member
        tables = (
            self.members,
            self.genes,
            self.edits,
            self.child_table,
            self.trials,
            self.teammates,
        )
        self.tables = PanelGroup(*tables, id="tables", panel_width=44)
        yield self.identity
        yield self.origin
        pictures = PanelGroup(
            self.network, self.descent, self.ancestor_table, id="pictures", panel_width=44
        )
        yield Container(pictures, self.tables, id="panels")

    def follow(self) -> None:
        """Show the individual that another page asked for, or a new run's champion."""
        if self.lacks_runs():
            return
        request = self.request
        self.request = None
        if self.adopt():
            self.history = []
            self.at = -1
            self.details = None
            self.headline.set_text(cells.title(self.subject))
            self.show_notice(Text(f"Reading run {self.subject.run}…", theme.GREY))
        if request or not (self.details or self.fetching()):
            self.go(IndividualId(*request) if request and request[1] else None)

    def go(self, who: IndividualId | None, *, at: int | None = None) -> None:
        """Show an individual, or the champion: as a new step, or as the old step `at`."""
        failed = self.browser.notify_error if self.details else self.fail
        self.explore(
            partial(individual_details.details_of, who=who), partial(self._show, at), failed
        )

    def _show(self, at: int | None, details: Details) -> None:
        individual = details.individual
        who = IndividualId(individual.relative.kind, individual.relative.id)
        if at is None and self.history[self.at : self.at + 1] != [who]:
            self.history[self.at + 1 :] = [who]
            self.at = len(self.history) - 1
        elif at is not None:
            self.at = at
        self.details = details
        self.show_notice(None)
        self.identity.set_text(individual_details.identity(details))
        self.origin.set_text(individual_details.origin(individual))
        self.path.set_text(individual_details.history_line(self.history, self.at))
        self.network.show(details.diagram)
        self._list_ancestors(details)
        self._list_parts(details)
        self._list_trials(who, details.trials)
        self.network.highlight(who.id if who.kind == "genotype" else None)
        self._show_slow_details(None)
        work = partial(individual_details.slow_details_of, who=who, champion=details.champion)
        self.explore(work, self._show_slow_details, group="slow details")

    def _list_ancestors(self, details: Details) -> None:
        family = details.ancestors
        self.ancestor_table.fill(relatives.ANCESTORS, relatives.tree_lines(family.outline()))
        shared = any(relative.shared for relative in family.relatives)
        marks = Text("◆ shared ↺ repeat", theme.PINK) if shared else None
        more = "goes on" if family.truncated else None
        self.ancestor_table.border_subtitle = cells.dotted(marks, more)

    def _list_parts(self, details: Details) -> None:
        individual = details.individual
        team = individual.relative.kind == "blueprint"
        table, other = (self.members, self.genes) if team else (self.genes, self.members)
        takes_focus = self.focused in (None, other, self.edits) or (
            self.focused is self.teammates and team
        )
        self.members.fill(relatives.MEMBERS, individual.members)
        self.genes.fill(relatives.gene_columns(individual.genes), individual.genes)
        dropped = ", ".join(cells.short_id("g", int(x)) if team else x for x in individual.dropped)
        table.border_subtitle = cells.dotted(dropped and f"lost {dropped}")
        self.tables.include(table, True)
        self.tables.include(other, False)
        self._list_edits(individual)
        if takes_focus:
            self.tables.focus_panel(
                self.edits if individual.data and not individual.genes else table
            )

    def _list_edits(self, individual: "Individual") -> None:
        """A genome that is text or a tree: the whole, and then what changed from its parent."""
        whole = [] if individual.data is None else [Edit("all", None, individual.data[:_LONGEST])]
        self.edits.fill(relatives.EDITS, [*whole, *individual.edits[: individual_details.LISTED]])
        self.tables.include(self.edits, bool(whole))

    def _list_trials(self, who: IndividualId, trials: "TrialHistory") -> None:
        self.trials.fill(relatives.trial_columns(who.kind, trials.trials), trials.trials)
        listed = cells.share(len(trials.trials), trials.count, "trial", "best")
        mean = cells.plain(trials.mean)
        self.trials.border_subtitle = cells.dotted(listed, mean and f"mean {mean}")
        self.teammates.fill(relatives.TEAMMATES, trials.teammates)
        if self.focused is self.teammates and not trials.teammates:
            self.action_members()
        self.tables.include(self.teammates, bool(trials.teammates))

    def _show_slow_details(self, found: SlowDetails | None) -> None:
        children, self._descent = found or ([], [])
        self.child_table.empty = "It has no children." if found else "Looking…"
        self.child_table.fill(relatives.CHILDREN, children[: individual_details.LISTED])
        more = len(children) > individual_details.LISTED
        self.child_table.border_subtitle = f"the first {individual_details.LISTED}" if more else ""
        if not self._descent:
            self.descent.plot()
        else:
            born = [each.generation for each in self._descent]
            label = f"{cells.short_id(self._descent[-1].kind, self._descent[-1].id)}'s line"
            whole = [None if each.horizon else each.fitness for each in self._descent]
            lines = [Line(label, born, whole, theme.BLUE)]
            if any(each.horizon for each in self._descent):
                short = [each.fitness if each.horizon else None for each in self._descent]
                lines.append(Line("cut short", born, short, theme.GREY))
            self.descent.plot(*lines)

    def action_parent(self, which: str) -> None:
        """Go to the parent "a" or "b"."""
        parents = self.details.individual.parents if self.details else []
        index = "ab".index(which)
        if index < len(parents):
            self.go(IndividualId(parents[index].kind, parents[index].id))
        else:
            self.browser.notify_text("It has only one parent." if parents else "It has no parents.")

    def action_history(self, steps: int) -> None:
        """Go this many steps forward along the path taken, or back if negative."""
        at = self.at + steps
        if 0 <= at < len(self.history):
            self.go(self.history[at], at=at)

    def action_members(self) -> None:
        """Focus a blueprint's members, or a genotype's genes."""
        self.tables.focus_panel(self.tables.present[0])

    def action_play(self) -> None:
        """Watch the trial under the cursor in Trials."""
        trial = self.trials.current
        if trial:
            self.browser.action_play(trial.trial)
        else:
            self.browser.notify_text("It was never tried, so there is nothing to watch.")

    def action_ask(self) -> None:
        """Ask for an id, and go there."""
        self.app.push_screen(
            InputDialog("Go to a genotype, as in g12, or a blueprint, as in b12:"), self._find
        )

    def _find(self, text: str | None) -> None:
        found = re.fullmatch(r"(?:(g)(?:enotype)?|b(?:lueprint)?) *(\d+)", text or "", re.I)
        if found:
            self.go(IndividualId("genotype" if found[1] else "blueprint", int(found[2])))
        elif text:
            self.browser.notify_error(f"{text!r} is neither like g12 nor like b12.")

    @on(LazyTable.Chosen)
    def _open(self, event: LazyTable.Chosen) -> None:
        row = event.row
        match event.table.id:
            case "ancestors":
                self.go(IndividualId(row.branch.relative.kind, row.branch.relative.id))
            case "members":
                self.go(IndividualId("genotype", row.genotype.id))
            case "children":
                self.go(IndividualId(row.kind, row.id))
            case "teammates":
                self.go(IndividualId("genotype", row.genotype))
            case "trials" if self.history[self.at].kind == "genotype":
                self.go(IndividualId("blueprint", row.blueprint))
            case "trials":
                self.action_play()

    def _highlight_member(self) -> None:
        member = self.members.current
        if member:
            self.network.highlight(member.genotype.id)

    @on(Chart.Picked)
    def _pick(self, event: Chart.Picked) -> None:
        if self._descent:
            nearest = min(self._descent, key=lambda each: abs(each.generation - event.x))
            self.go(IndividualId(nearest.kind, nearest.id))


PAGE = LineagePage
