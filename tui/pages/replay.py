"""The page that plays a recorded trial."""

import time
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from evodb.core.scenes import Cart, Readout, Scene, Tiles
from evodb.core.text import counted
from evodb.tui import background, theme
from evodb.tui.frames import SceneBuffer
from evodb.tui.pages.run_base import ExploringPage
from evodb.tui.widgets import cells, scene
from evodb.tui.widgets.chart import Chart, Line
from evodb.tui.widgets.slider import Slider

if TYPE_CHECKING:
    from evodb.analytics.lineage.results import Trial

_SPEEDS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000)  # steps a second
_CART_SPEED, _OTHER_SPEED = _SPEEDS.index(50), _SPEEDS.index(10)
_FRAME_SECONDS = 1 / 25
_LONGEST_FRAME_SECONDS = 0.25  # after a stall, play on rather than jump
_TRACED_STEPS = 300
_STEP, _SPEED = Binding.Group("Step"), Binding.Group("Speed")


class ReplayPage(ExploringPage):
    """A recorded trial, simulated again from its blueprint and its seed. Nothing is written.

    It starts with the champion's trial. For any other, give its number, or choose it among an
    individual's trials in Lineage.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "pause", "Pause", tooltip="Pause or play"),
        Binding("left", "step(-1)", "Back", tooltip="Go one step back", group=_STEP),
        Binding("right", "step(1)", "On", tooltip="Go one step on", group=_STEP),
        Binding("minus", "speed(-1)", "Slower", tooltip="Play slower", group=_SPEED),
        Binding("plus,equals_sign", "speed(1)", "Faster", tooltip="Play faster", group=_SPEED),
        Binding("home", "rewind", "Go to the first step", show=False),
        Binding("e", "episode(1)", "Episode", tooltip="Play the next episode"),
        Binding("E", "episode(-1)", "Play the previous episode", show=False),
        Binding("g", "ask", "Trial", tooltip="Play another trial"),
        Binding("p", "retry", "Play the champion's trial", show=False),
        Binding("l", "lineage", "Open the lineage of this trial's blueprint", show=False),
    ]

    def compose_body(self) -> ComposeResult:
        """The scene, a chart of its readings, and a slider over the steps."""
        self.trial: Trial | None = None
        self.buffer: SceneBuffer | None = None
        self.episode = self.step = 0
        self.playing = True
        self.speed: int | None = None
        self._ticked = self._step_fraction = 0.0
        self.view = scene.SceneView(id="scene", classes="panel")
        self.readings = Chart("step", id="readings", name="").add_class("panel")
        self.readings.can_focus = False
        self.slider = Slider()
        self._clock = self.set_interval(_FRAME_SECONDS, self._tick, pause=True)
        yield self.view
        yield self.readings
        yield self.slider

    def on_screen_suspend(self) -> None:
        """Stop the clock while another page is in front."""
        self._clock.pause()

    def on_screen_resume(self) -> None:
        """Start the clock again."""
        self._ticked = time.monotonic()
        self._clock.resume()

    def follow(self) -> None:
        """Load the trial that another page asked for, or a new run's champion's."""
        if self.lacks_runs():
            return
        if self.adopt():
            self.speed = None
            self.request = self.request or 0  # 0 asks for the champion's trial
        if self.request is not None:
            self._prepare(self.request or self.subject.champion_trial)

    def _prepare(self, trial: int | None) -> None:
        """Without a trial the request stays, for a live run may yet have one."""
        run = self.subject
        self.trial = None
        self.buffer = None
        self.drop()
        self.headline.set_text(cells.title(run))
        if trial is None:
            self.show_notice(Text(f"Run {run.run} has no valid trial yet."))
            return
        self.request = None
        if not self.browser.trusts(run):
            self.show_notice(
                Text("This run needs code from outside evodb. Press p to be asked again.")
            )
        self.browser.with_consent(run, partial(self._load, trial, 0))

    def _load(self, number: int, episode: int) -> None:
        self.show_notice(None)
        if self.buffer is None:
            self.view.show(None)
        failed = self.browser.notify_error if self.buffer else self.fail
        self.explore(lambda run: run.trial(number), partial(self._begin, episode), failed)

    def _begin(self, episode: int, trial: "Trial") -> None:
        self.drop("scenes")
        run = self.subject
        self.trial = trial
        self.buffer = SceneBuffer(
            background.EpisodeId(self.browser.db, run.run, run.uid, trial.trial, episode)
        )
        self.episode = episode
        self.step = 0
        self.playing = True
        fitness = "invalid" if trial.fitness is None else f"fitness {cells.plain(trial.fitness)}"
        if trial.horizon:
            fitness += f" in {counted(trial.horizon, 'step')}"
        self.headline.set_text(
            cells.dotted(
                cells.title(self.subject),
                Text(f"trial {trial.trial}", f"bold {theme.BLUE}"),
                fitness,
                Text("✔ solved", theme.GREEN) if trial.solved else None,
            )
        )
        self.view.border_title = cells.dotted(
            Text(f"Episode {episode + 1} of {len(trial.episodes)}", "bold"),
            f"recorded return {cells.plain(trial.episodes[episode]) or 'invalid'}",
        )
        self._simulate_ahead()

    def _simulate_ahead(self) -> None:
        buffer = self.buffer
        if buffer is None or buffer.ended or self.fetching("scenes"):
            return
        if buffer.last < self.step + background.BATCH_SCENES:
            work = partial(background.scenes, buffer.episode, buffer.last + 1)
            self.offload(work, partial(self._add, buffer), self._fail_episode, group="scenes")

    def _add(self, buffer: SceneBuffer, batch: list[Scene]) -> None:
        buffer.add(batch)
        if self.speed is None and batch:
            self.speed = _CART_SPEED if isinstance(batch[0], Cart) else _OTHER_SPEED
        if batch:
            self.readings.set_class(isinstance(batch[0], Readout), "-needed")
            self.readings.set_class(isinstance(batch[0], Tiles), "-spare")
        self.seek(self.step)

    def _fail_episode(self, cause: str) -> None:
        self.buffer = None
        self.fail(cause)

    def _tick(self) -> None:
        now = time.monotonic()
        elapsed = min(now - self._ticked, _LONGEST_FRAME_SECONDS)
        self._ticked = now
        self._simulate_ahead()
        if self.playing and self.buffer and self.speed is not None:
            steps, self._step_fraction = divmod(
                self._step_fraction + elapsed * _SPEEDS[self.speed], 1
            )
            if steps:
                self.seek(self.step + int(steps))

    def seek(self, step: int) -> None:
        """Show this step, or the nearest one that has been simulated and is still kept."""
        buffer = self.buffer
        if buffer is None or buffer.last < 0 or self.speed is None:
            return
        step = min(max(step, buffer.first), buffer.last)
        self.step = step
        over = buffer.ended and step == buffer.last
        if over:
            self.playing = False
        self.view.show(buffer[step])
        self.view.border_subtitle = scene.caption(buffer[step])
        if over:
            state = "■ ended"
        elif self.playing:
            state = "▶ playing"
        else:
            state = "‖ paused"
        label = cells.dotted(
            Text(state, theme.GREEN if self.playing else theme.ORANGE),
            f"step {step:,} of {buffer.last:,}" if buffer.ended else f"step {step:,}",
            f"{_SPEEDS[self.speed]:,}/s",
        )
        self.slider.place(step, buffer.last, label)
        if self.readings.display:
            self._trace(buffer)

    def _trace(self, buffer: SceneBuffer) -> None:
        first = max(self.step - _TRACED_STEPS // 2, buffer.first)
        steps = range(first, min(first + _TRACED_STEPS, buffer.last) + 1)
        rows = [scene.readings(buffer[step]) for step in steps]
        lines = [
            Line(name, steps, [row[name] for row in rows], theme.series(index))
            for index, name in enumerate(rows[0])
        ]
        self.readings.plot(*lines)
        self.readings.point_at(self.step)

    def action_retry(self) -> None:
        """Play the champion's trial, asking again for consent if that is needed."""
        self.browser.action_play()

    def action_pause(self) -> None:
        """Pause or play. At the end of the episode, play it again."""
        self.playing = not self.playing
        if self.buffer and self.buffer.ended and self.step == self.buffer.last:
            self.action_rewind()
        self.seek(self.step)

    def action_step(self, steps: int) -> None:
        """Pause, and move this many steps."""
        self.playing = False
        self.seek(self.step + steps)

    def action_speed(self, change: int) -> None:
        """Play at the next higher speed for 1, or the next lower for -1."""
        if self.speed is not None:
            self.speed = min(max(self.speed + change, 0), len(_SPEEDS) - 1)
            self.seek(self.step)

    def action_rewind(self) -> None:
        """Go to the first step, simulating it again if it has left the buffer."""
        if self.buffer and self.buffer.first:
            self.action_episode(0)
        else:
            self.seek(0)

    def action_episode(self, change: int) -> None:
        """Play the next episode for 1, the previous for -1, or this one afresh for 0."""
        if self.trial:
            self._load(self.trial.trial, (self.episode + change) % len(self.trial.episodes))

    def action_ask(self) -> None:
        """Ask for a trial's number, and play it."""
        question = f"Play trial (1 to {self.subject.evaluations}):"
        self.ask_number(question, partial(self._load, episode=0))

    def action_lineage(self) -> None:
        """Open the lineage of this trial's blueprint."""
        if self.trial:
            self.browser.action_trace("blueprint", self.trial.blueprint)

    @on(Slider.Dragged)
    def _drag(self, event: Slider.Dragged) -> None:
        self.seek(event.position)

    @on(Chart.Picked)
    def _pick(self, event: Chart.Picked) -> None:
        self.seek(round(event.x))


PAGE = ReplayPage
