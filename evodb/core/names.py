"""The text that users attach to a run, as it is recorded: its name, its tags and its notes."""

import unicodedata
from collections.abc import Iterable
from typing import TypeAlias

from evodb.core.run import Run
from evodb.core.text import shown
from evodb.errors import BadInput, nearest_choice

Tags: TypeAlias = str | Iterable[str]

MAX_NAME_LENGTH = 200
MAX_TAG_LENGTH = 100
MAX_NOTE_LENGTH = 10_000
MAX_TAGS = 100
MAX_NOTES = 100


def check_name(name: str | None) -> str | None:
    """A run's name as it is recorded. Raises `BadInput` if it can't be one."""
    if name is None:
        return None
    name = _text("name", name, MAX_NAME_LENGTH)
    if name.isdecimal():
        raise BadInput(f"The name {name!r} would be read as a run's id. Add a letter.")
    return name


def check_tags(tags: Tags) -> list[str]:
    """One tag or several, each with single spaces. Raises `BadInput` if one can't be a tag."""
    given = tags if isinstance(tags, Iterable) and not isinstance(tags, str) else [tags]
    checked = [" ".join(_text("tag", tag, MAX_TAG_LENGTH).split()) for tag in given]
    if len(checked) > MAX_TAGS:
        raise BadInput(f"A run has at most {MAX_TAGS} tags, not {len(checked):,}.")
    return checked


def check_note(text: str) -> str:
    """A note with plain line breaks. Raises `BadInput` if it can't be one."""
    return "\n".join(_text("note", text, MAX_NOTE_LENGTH).splitlines())


def tag_key(tag: str) -> str:
    """Equal for tags that differ only in letter case, or in how their accents are encoded."""
    return unicodedata.normalize("NFC", tag).casefold()


def with_tags(runs: list[Run], tag: Tags) -> list[Run]:
    """The runs that have this tag, or all of these tags, in any letter case."""
    wanted = set(map(tag_key, check_tags(tag)))
    return [run for run in runs if wanted.issubset(map(tag_key, run.tags))]


def require_tags(runs: list[Run], tag: Tags) -> list[Run]:
    """The same, but raises `BadInput` if that is none of them."""
    wanted = check_tags(tag)
    found = with_tags(runs, wanted)
    if wanted and not found:
        known = {each for run in runs for each in run.tags}
        unknown = [each for each in wanted if tag_key(each) not in map(tag_key, known)]
        hint = nearest_choice(unknown[0], known) if unknown else ""
        raise BadInput(
            f"No run has {' and '.join(map(repr, wanted))} among its tags. {hint}".strip()
        )
    return found


def _text(what: str, given: object, longest: int) -> str:
    if not isinstance(given, str):
        raise BadInput(f"A {what} must be text, not {shown(given)}.")
    text = given.strip()
    if not 1 <= len(text) <= longest:
        raise BadInput(f"A {what} needs 1 to {longest:,} characters, not {len(text):,}.")
    if text != text.encode(errors="replace").decode():
        raise BadInput(f"The {what} {shown(text)} isn't valid UTF-8.")
    return text
