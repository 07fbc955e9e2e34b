"""`evodb note`."""

from typing import Annotated

from cyclopts import Parameter

import evodb
from evodb.cli import options, output
from evodb.core.text import counted


def note(
    run: options.RunRef,
    /,
    *text: Annotated[str, Parameter(help="The note. Put -- before one that starts with a hyphen.")],
    remove: Annotated[
        int | None, Parameter(help="Remove the note that has this number in `evodb show`.")
    ] = None,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """Add a note to a run. `evodb show` prints its notes.

    Example: evodb note 1 "Stalls once the pole is up."
    """
    noted = evodb.note(run, " ".join(text) if text else None, remove=remove, db=db)
    if json:
        output.print_json(noted)
    else:
        output.tell(f"Run {noted.run} has {counted(len(noted.notes), 'note')}.")
