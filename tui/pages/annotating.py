"""Tagging, noting and renaming a run from a page."""

from collections.abc import Callable
from functools import partial

import evodb
from evodb.core.names import MAX_NAME_LENGTH, MAX_NOTE_LENGTH, MAX_TAG_LENGTH, with_tags
from evodb.core.run import Run
from evodb.core.text import counted
from evodb.tui.pages.base import Page
from evodb.tui.widgets.dialogs import InputDialog


def ask_tag(page: Page, runs: list[Run]) -> None:
    """Ask for a tag, and give it to the runs, or take it away if they all have it."""

    def toggle(tag: str) -> list[Run]:
        remove = len(with_tags(runs, tag)) == len(runs)
        return [evodb.tag(run.run, tag, remove=remove, db=page.browser.db) for run in runs]

    whom = f"run {runs[0].run}" if len(runs) == 1 else counted(len(runs), "marked run")
    _ask(page, f"Tag {whom}, or name a tag to remove:", "", MAX_TAG_LENGTH, toggle)


def ask_note(page: Page, run: Run) -> None:
    """Ask for a note, and add it to the run."""

    def add(text: str) -> list[Run]:
        return [evodb.note(run.run, text, db=page.browser.db)]

    _ask(page, f"A note on run {run.run}:", "", MAX_NOTE_LENGTH, add)


def ask_name(page: Page, run: Run) -> None:
    """Ask for a name, and give it to the run."""

    def rename(name: str) -> list[Run]:
        return [evodb.rename(run.run, name, db=page.browser.db)]

    _ask(page, f"The name of run {run.run}:", run.name or "", MAX_NAME_LENGTH, rename)


def _ask(
    page: Page, question: str, answer: str, longest: int, change: Callable[[str], list[Run]]
) -> None:
    def answered(text: str | None) -> None:
        if text:
            # A group of its own, since a later change must not take this one's place.
            group = f"{question} {text}"
            browser = page.browser
            page.fetch(partial(change, text), browser.take_in, browser.notify_error, group=group)

    page.app.push_screen(InputDialog(question, answer, longest), answered)
