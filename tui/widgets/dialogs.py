"""Questions, and the help."""

from collections.abc import Mapping
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Input, Static

from evodb.tui import theme


class ConfirmDialog(ModalScreen[bool]):
    """The focus starts on Cancel, so that a stray Enter agrees to nothing."""

    AUTO_FOCUS = "#no"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)"),
        Binding("n,escape,q", "dismiss(False)"),
    ]

    def __init__(self, question: Text, agreement: str) -> None:
        super().__init__()
        self._question = question
        self._agreement = agreement

    def compose(self) -> ComposeResult:
        """The question above its two buttons."""
        with Vertical(classes="dialog"):
            yield Static(self._question)
            with Horizontal(classes="buttons"):
                yield Button(f"{self._agreement} (y)", "warning", id="yes", compact=True)
                yield Button("Cancel (n)", id="no", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        """Close, with whether the user agreed."""
        self.dismiss(event.button.id == "yes")


class InputDialog(ModalScreen[str]):
    """Asks for a line of text, offering `answer`. Cancelling gives an empty text."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss('')")]

    def __init__(self, question: str, answer: str = "", longest: int = 40) -> None:
        super().__init__()
        self._question = question
        self._answer = answer
        self._longest = longest

    def compose(self) -> ComposeResult:
        """The question above its field."""
        with Vertical(classes="dialog") as dialog:
            dialog.border_subtitle = "enter accepts · esc cancels"
            yield Static(Text(self._question))
            yield Input(self._answer, compact=True, max_length=self._longest)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        """Close, with the text."""
        self.dismiss(event.value.strip())


class InfoDialog(ModalScreen[None]):
    """Some text, then labelled values under headings: the help, or a query's row."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,question_mark,f1,q,enter", "dismiss")]

    def __init__(
        self, title: str, about: str, sections: Mapping[str, list[tuple[str, str]]]
    ) -> None:
        super().__init__(name=title)
        self._about = about
        self._sections = sections

    def compose(self) -> ComposeResult:
        """The text above a table, which scroll together."""
        table = Table.grid(padding=(0, 2))
        table.add_column(style=f"bold {theme.BLUE}", no_wrap=True)
        table.add_column(overflow="fold")
        for heading, keys in self._sections.items():
            if heading:
                table.add_row()
                table.add_row(Text(heading, theme.GREY))
            for key, meaning in keys:
                table.add_row(Text(key), Text(meaning))
        with VerticalScroll(classes="dialog") as dialog:
            dialog.border_title = self.name
            dialog.border_subtitle = "↑↓ scroll · esc closes"
            if self._about:
                yield Static(Text(self._about))
            yield Static(table)
