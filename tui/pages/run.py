"""The page of one run."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from evodb.core.run import Run
from evodb.core.text import counted, printable
from evodb.tui import background, theme
from evodb.tui.pages import relatives, run_details
from evodb.tui.pages.resuming import offer_resume
from evodb.tui.pages.run_base import ExploringPage
from evodb.tui.widgets import cells, curves
from evodb.tui.widgets.chart import Chart, Line
from evodb.tui.widgets.elites import ArchiveMap, FrontChart
from evodb.tui.widgets.explanation import ExplanationPanel
from evodb.tui.widgets.facts import RunFacts
from evodb.tui.widgets.panels import PanelGroup
from evodb.tui.widgets.slider import Slider
from evodb.tui.widgets.species import SpeciesChart
from evodb.tui.widgets.table import LazyTable

if TYPE_CHECKING:
    from evodb.analytics.elites import Archive, Elite, Front
    from evodb.analytics.explain.explanation import Explanation
    from evodb.analytics.lineage.results import RankedIndividual, Ranking, Series
    from evodb.core.run import GenerationSummary

_RETRY_SECONDS = 0.2
_LISTED = 2_000
_SPECIES_POINTS = 150
_SERIES_COLOURS = {
    "value": theme.TEAL,
    "mean": theme.ORANGE,
    "highest": theme.BLUE,
    "lowest": theme.GREY,
}
_PLAIN = run_details.Outline(closed=0, metrics=[], front=None, has_archive=False)
_STEP = Binding.Group("Generation")


class RunPage(ExploringPage):
    """One run's curves and settings, and its population as it was in any generation.

    Move through the generations with the keys, the slider or a click on a curve. At the last one,
    the page follows a live run. Enter opens an individual's lineage; g12 is genotype 12, and b12 is
    blueprint 12. A front or an archive moves with the generation too.
    """

    AUTO_FOCUS = "#genotypes"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "left",
            "step(-1)",
            "Earlier",
            tooltip="One generation earlier",
            priority=True,
            group=_STEP,
        ),
        Binding(
            "right", "step(1)", "Later", tooltip="One generation later", priority=True, group=_STEP
        ),
        Binding("left_square_bracket", "jump(-1)", "A tenth of the run earlier", show=False),
        Binding("right_square_bracket", "jump(1)", "A tenth of the run later", show=False),
        Binding("g", "ask", "Go to", tooltip="Go to a generation"),
        Binding("x", "explain", "Explain", tooltip="Show or hide why the run went as it did"),
        Binding("m", "metric(1)", "Metric", tooltip="Plot the next metric"),
        Binding("M", "metric(-1)", "Plot the previous metric", show=False),
        Binding("c", "app.trace", "Champion", tooltip="Open the champion's lineage"),
        Binding("p", "app.play", "Play", tooltip="Watch the champion's trial"),
        Binding("r", "resume", "Resume or extend the run in the background", show=False),
    ]

    def compose_body(self) -> ComposeResult:
        """The charts, a slider over the generations, and the population's tables."""
        self.fitness = Chart("generation", log="y", id="fitness", name="Fitness")
        self.diversity = Chart("generation", id="diversity", name="Diversity")
        self.species = SpeciesChart()
        self.metrics = Chart("generation", log="y", id="metrics", name="Metrics")
        self.front, self.archive = FrontChart(), ArchiveMap()
        charts = self.fitness, self.diversity, self.species, self.metrics, self.front, self.archive
        self.charts = PanelGroup(*charts, id="charts", panel_width=38)
        self.slider = Slider()
        self.genotypes: LazyTable[RankedIndividual] = LazyTable(id="genotypes", name="Genotypes")
        self.blueprints: LazyTable[RankedIndividual] = LazyTable(id="blueprints", name="Blueprints")
        self.front_table: LazyTable[Elite] = LazyTable(id="on-front", name="On the front")
        self.archive_table: LazyTable[Elite] = LazyTable(id="in-archive", name="In the archive")
        self.facts = Static()
        settings = VerticalScroll(self.facts, id="settings", name="Outcome and settings")
        self._tables = self.genotypes, self.blueprints, self.front_table, self.archive_table
        self.population = PanelGroup(*self._tables, settings, id="population", panel_width=50)
        self.explanation = ExplanationPanel()
        self.generation = 0
        self._at_end = True
        self._shown: Run | None = None
        self._explained: Run | None = None
        self._metric = ""
        self._fit_panels(_PLAIN)
        yield self.charts
        yield self.slider
        yield self.population
        yield self.explanation

    @property
    def _curves(self) -> tuple[Chart, ...]:
        return self.fitness, self.diversity, self.species, self.metrics

    def follow(self) -> None:
        """Show the chosen run's latest state. At its last generation, stay at the last."""
        if self.lacks_runs():
            return
        if self.adopt():
            self._clear()
        run = self.subject
        if run == self._shown:
            return
        if self.busy:  # a live run must not keep replacing a request that is slow
            self.set_timer(_RETRY_SECONDS, self.follow)
            return
        self._shown = run
        self.show_notice(None)
        self.headline.set_text(_headline(run))
        self.facts.update(RunFacts(run))
        history = partial(curves.read, self.browser.db, run.run)
        self.fetch(history, self._plot, self.fail, group="curves")
        self.explore(run_details.outline_of, self._open_run, group="outline")

    def _clear(self) -> None:
        self._shown = self._explained = None
        self._at_end = True
        self._outline = _PLAIN
        self._show_explanation(False)
        self.species.colours = {}
        for table in self._tables:
            table.fill([], [])
            table.border_subtitle = ""
        for chart in (*self._curves, self.front):
            chart.plot()
        self.archive.show(None)

    def _open_run(self, outline: run_details.Outline) -> None:
        first_look = self._outline is _PLAIN
        self._fit_panels(outline)
        if first_look and (outline.front or outline.has_archive):
            self.charts.bring_forward(self.front if outline.front else self.archive)
        self._plot_metric()
        if self._at_end:
            self.go(self._end)
        else:
            self._point_at(self.generation)
            self._look_up_elites()

    @property
    def _end(self) -> int:
        """The last whole generation of a run that has stopped, and the very last of a live one."""
        if self.subject.status == "running" or not self._outline.closed:
            return self.subject.generations - 1
        return self._outline.closed - 1

    def _fit_panels(self, outline: run_details.Outline) -> None:
        self._outline = outline
        has_front = outline.front is not None
        self.charts.include(self.metrics, bool(outline.metrics))
        self.charts.include(self.front, has_front)
        self.charts.include(self.archive, outline.has_archive)
        self.population.include(self.front_table, has_front)
        self.population.include(self.archive_table, outline.has_archive)
        # Only recorded loops have these, and there each blueprint just repeats a genotype.
        self.population.include(self.blueprints, not (has_front or outline.has_archive))
        self.refresh_bindings()

    def _plot(self, found: "tuple[list[GenerationSummary], list[Line]]") -> None:
        rows, fitness = found
        self.fitness.plot(*fitness)
        self.diversity.plot(curves.line(rows, "diversity", "", theme.PURPLE))
        speciated = any(row.species for row in rows)
        self.charts.include(self.species, speciated)
        if speciated:
            self.explore(
                lambda run: run.species(points=_SPECIES_POINTS), self._stack, group="curves"
            )

    def _plot_metric(self) -> None:
        names = self._outline.metrics
        if not names:
            return
        name = self._metric = self._metric if self._metric in names else names[0]

        def plot(found: "list[Series]") -> None:
            lines = [
                Line(s.label, s.generations, s.values, _SERIES_COLOURS[s.label]) for s in found
            ]
            first = lines[0].label
            lines[0] = lines[0]._replace(label=name if first == "value" else f"{name}: {first}")
            self.metrics.plot(*lines)

        self.explore(lambda run: run.metric(name, points=curves.POINTS), plot, group="metric")

    def _stack(self, sizes: Mapping[int, Mapping[int, int]]) -> None:
        known = len(self.species.colours)
        self.species.stack(sizes)
        if len(self.species.colours) > known:
            self.go(self.generation)  # the tables take their colours from the chart

    def go(self, generation: int) -> None:
        """Move to a generation, and read its population."""
        self._point_at(generation)
        generation = self.generation
        self._at_end = generation >= self._end
        if self.subject.generations:
            self.explore(lambda run: run.population(generation, limit=_LISTED), self._list)
            self._look_up_elites()

    def _point_at(self, generation: int) -> None:
        last = max(self.subject.generations - 1, 0)
        generation = self.generation = min(max(generation, 0), last)
        label = Text.assemble("generation ", (f"{generation:,}", "bold"), f" of {last:,}")
        self.slider.place(generation, last, label)
        for chart in self._curves:
            chart.point_at(generation if generation < self._end else None)

    def _look_up_elites(self) -> None:
        at = self.generation
        if self._outline.front:
            self.explore(lambda run: run_details.front_at(run, at), self._show_front, group="front")
        if self._outline.has_archive:
            work = partial(run_details.archive_at, generation=at)
            self.explore(work, self._show_archive, group="archive")

    def _show_front(self, front: "Front") -> None:
        self.front.show(front, self._outline.front or front)
        columns = run_details.elite_columns(list(front.objectives), archive=False)
        self.front_table.fill(columns, front.members)
        members = counted(len(front.members), "member")
        self.front_table.border_subtitle = f"{members} after generation {front.generation:,}"

    def _show_archive(self, archive: "Archive") -> None:
        self.archive.show(archive)
        columns = run_details.elite_columns(list(archive.descriptors), archive=True)
        self.archive_table.fill(columns, archive.members)
        self.archive_table.border_subtitle = (
            f"{len(archive.members):,} of {counted(archive.cells, 'cell')} after generation "
            f"{archive.generation:,}"
        )

    def _list(self, ranking: "Ranking") -> None:
        for table, kind, rows, count in (
            (self.genotypes, "genotype", ranking.genotypes, ranking.genotype_count),
            (self.blueprints, "blueprint", ranking.blueprints, ranking.blueprint_count),
        ):
            columns = relatives.ranked_columns(
                kind, rows, self.species.colour_of, closed=ranking.closed
            )
            rank = table.cursor
            table.fill(columns, rows)
            table.move_to(rank)
            listed = cells.share(len(rows), count, kind, "the fittest")
            caption = f"{listed} in generation {ranking.generation:,}"
            if ranking.horizon:
                caption += f", cut at step {ranking.horizon:,}"
            if not ranking.closed:
                caption += ", unfinished"
            elif ranking.restart:
                caption += ", then a restart"
            table.border_subtitle = caption

    def action_step(self, generations: int) -> None:
        """Move this many generations."""
        self.go(self.generation + generations)

    def action_jump(self, tenths: int) -> None:
        """Move this many tenths of the run."""
        self.action_step(tenths * max(self.subject.generations // 10, 1))

    def action_ask(self) -> None:
        """Ask for a generation, and go there."""
        self.ask_number(f"Go to generation (0 to {self.subject.generations - 1}):", self.go)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Only a run with metrics has their keys."""
        return super().check_action(action, parameters) and (
            action != "metric" or bool(self._outline.metrics)
        )

    def action_metric(self, change: int) -> None:
        """Plot the next metric for 1, or the previous for -1. A hidden chart is first shown."""
        names = self._outline.metrics
        if self.metrics.display:
            self._metric = names[(names.index(self._metric) + change) % len(names)]
            self._plot_metric()
        self.charts.bring_forward(self.metrics)

    def action_explain(self) -> None:
        """Show the explanation in place of the population, or the population again."""
        self._show_explanation(not self.has_class("-explaining"))
        run = self.subject
        if not self.has_class("-explaining") or self._explained == run:
            return
        self._explain(run)
        if not self.browser.trusts(run):  # only a team needs the task's code
            self.explore(
                run_details.champion_is_team, partial(self._ask_to_simulate, run), group="team"
            )

    def _show_explanation(self, shown: bool) -> None:
        if shown != self.has_class("-explaining"):
            self.set_class(shown, "-explaining")
            self.set_focus(self.explanation if shown else self.population.front)

    def _explain(self, run: Run) -> None:
        def show(explanation: "Explanation") -> None:
            self._explained = run if trusted else None
            self.explanation.show(explanation)
            self.release()
            if run.status == "running":
                self.explanation.border_subtitle = "as the run stood when this was opened"

        trusted = self.browser.trusts(run)
        self.explanation.say("Reading the run…")
        work = partial(background.explanation, self.browser.db, run.run, trusted)
        self.offload(work, show, partial(self.explanation.say, colour=theme.RED), group="explain")

    def _ask_to_simulate(self, run: Run, is_team: bool) -> None:
        if is_team and self.is_current:
            self.browser.with_consent(run, partial(self._explain, run))

    def action_resume(self) -> None:
        """Resume or extend the run."""
        offer_resume(self, self.subject)

    @on(Slider.Dragged)
    def _drag(self, event: Slider.Dragged) -> None:
        self.go(event.position)

    @on(Chart.Picked)
    def _pick(self, event: Chart.Picked) -> None:
        self.go(round(event.x))

    @on(LazyTable.Chosen)
    def _open(self, event: LazyTable.Chosen) -> None:
        if event.table in (self.front_table, self.archive_table):
            self.browser.action_trace("blueprint", event.row.blueprint)
        else:
            self.browser.action_trace(event.row.relative.kind, event.row.relative.id)


def _headline(run: Run) -> Text:
    parts: list[Text | str] = [
        cells.title(run),
        cells.status(run),
        f"{run.evaluations:,} evaluations",
    ]
    if run.validated_fitness is not None:
        parts.append(f"validated {cells.plain(run.validated_fitness)}")
    if run.restarts:
        parts.append(counted(run.restarts, "restart"))
    if run.unrepeatable:
        parts.append(Text("unrepeatable", theme.ORANGE))
    if run.tags:
        parts.append(Text(printable(", ".join(run.tags)), theme.TEAL))
    if run.notes:
        parts.append(Text(printable(" ".join(run.notes[-1].split())), theme.GREY))
    return cells.dotted(*parts)


PAGE = RunPage
