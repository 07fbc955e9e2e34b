"""Finding a run from the command palette."""

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, cast

from textual.command import Hit, Hits, Provider

from evodb.core.names import tag_key
from evodb.core.run import Run
from evodb.tui.widgets import cells

if TYPE_CHECKING:
    from evodb.tui.app import Browser

_MOST_HITS = 20
_FIELDS = ("run", "name", "algo", "task", "seed", "status", "preset")


def matches(run: Run, query: str) -> bool:
    """Each word is part of a field, tag or note, or is KEY=VALUE for a field, tag or setting."""
    return all(_has(run, word) for word in query.casefold().split())


def _has(run: Run, word: str) -> bool:
    key, exact, wanted = word.partition("=")
    table, _, setting = key.rpartition(".")
    if exact and key == "tag":
        return tag_key(wanted) in map(tag_key, run.tags)
    if exact and key in _FIELDS:
        return str(getattr(run, key)).casefold() == wanted
    if exact and setting in run.config.get(table, ()):
        return str(run.config[table][setting]).casefold() in (wanted, wanted + ".0")
    values = [*(getattr(run, field) for field in _FIELDS), *run.tags, *run.notes]
    return word in " ".join(str(value) for value in values if value is not None).casefold()


class RunSearch(Provider):
    """Offers runs in the command palette."""

    async def search(self, query: str) -> Hits:
        """The newest runs that match the query, which is read like the list's filter."""
        browser = cast("Browser", self.app)
        found = (run for run in reversed(browser.runs.values()) if matches(run, query))
        for run in islice(found, _MOST_HITS):
            label = cells.dotted(cells.title(run), cells.status(run))
            # A run that is asked for by name comes before the commands, and any other after them.
            named = query.strip() == str(run.run) or query.casefold() in (run.name or "").casefold()
            score = 1000 if named else 0.01
            yield Hit(score, label, partial(self._open, browser, run), text=label.plain)

    @staticmethod
    def _open(browser: "Browser", run: Run) -> None:
        browser.choose(run)
        browser.action_page("Run")
