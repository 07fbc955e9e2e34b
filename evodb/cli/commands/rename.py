"""`evodb rename`."""

from typing import Annotated

from cyclopts import Parameter

import evodb
from evodb.cli import options, output


def rename(
    run: options.RunRef,
    name: Annotated[str, Parameter(help="Its new name, which no other run has.")],
    /,
    *,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """Give a run a new name.

    Example: evodb rename 1 baseline
    """
    renamed = evodb.rename(run, name, db=db)
    if json:
        output.print_json(renamed)
    else:
        output.tell(f"Run {renamed.run} is called {renamed.name}.")
