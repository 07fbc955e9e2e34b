"""`evodb tag`."""

from typing import Annotated

from cyclopts import Parameter

import evodb
from evodb.cli import options, output


def tag(
    run: options.RunRef,
    /,
    *tags: Annotated[str, Parameter(help="One tag or more. Letter case is ignored.")],
    remove: Annotated[bool, Parameter(help="Take these tags away.", show_default=False)] = False,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """Tag a run, so that --tag finds it in `runs`, `compare` and `sql`.

    Example: evodb tag 1 baseline paper
    """
    tagged = evodb.tag(run, tags, remove=remove, db=db)
    if json:
        output.print_json(tagged)
    else:
        held = f"is tagged {', '.join(tagged.tags)}" if tagged.tags else "has no tags"
        output.tell(f"Run {tagged.run} {held}.")
