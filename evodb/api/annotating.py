"""Tags, notes and names. They can be given at any time, also to a run that is live."""

from collections.abc import Iterable

from evodb.core.names import check_name, check_note, check_tags, tag_key
from evodb.core.run import Run
from evodb.core.text import counted
from evodb.errors import BadInput, nearest_choice
from evodb.store import annotations, summaries
from evodb.store.database import Database
from evodb.store.location import Location


def tag(
    run: int | str, *tags: str | Iterable[str], remove: bool = False, db: Location = None
) -> Run:
    """Give a run these tags, or `remove` them, and return its summary. Letter case is ignored."""
    given = [each for some in tags for each in check_tags(some)]
    if not given:
        raise BadInput("Name at least one tag.")
    with Database(db, "write") as database:
        found = summaries.find_run(database, run)
        held = set(map(tag_key, found.tags))
        for each in given:
            if remove and tag_key(each) not in held:
                hint = nearest_choice(each, found.tags)
                raise BadInput(f"Run {found.run} has no tag {each!r}. {hint}")
        annotations.annotate(database, found.run, "tag", given, removed=remove)
        return summaries.find_run(database, found.run)


def note(
    run: int | str, text: str | None = None, *, remove: int | None = None, db: Location = None
) -> Run:
    """Add a note to a run, or `remove` the one with that number, from 1. Returns the summary."""
    if (text is None) == (remove is None):
        raise BadInput("Give either the text of a note, or the number of one to remove.")
    checked = None if text is None else check_note(text)
    with Database(db, "write") as database:
        found = summaries.find_run(database, run)
        if checked is None:
            checked = dict(enumerate(found.notes, 1)).get(remove or 0)
        if checked is None:
            held = counted(len(found.notes), "note")
            raise BadInput(f"Run {found.run} has no note {remove}: it has {held}.")
        annotations.annotate(database, found.run, "note", [checked], removed=text is None)
        return summaries.find_run(database, found.run)


def rename(run: int | str, name: str, *, db: Location = None) -> Run:
    """Give a run a name that no other has, and return its summary."""
    checked = check_name(name)
    if checked is None:
        raise BadInput("Give the run's new name.")
    with Database(db, "write") as database:
        found = summaries.find_id(database, run)
        annotations.annotate(database, found, "name", [checked])
        return summaries.find_run(database, found)
