import evodb
from evodb.cli import filters, options, output, reports


def runs(
    *, tag: filters.TagFilter = None, db: options.Db = None, json: options.Json = False
) -> None:
    """List the runs.

    Example: evodb runs --json
    """
    found = evodb.runs(tag=tag, db=db)
    if json:
        output.print_json(found)
    elif found:
        reports.print_runs(found)
    elif tag:
        output.tell("No run has that tag." if len(tag) == 1 else "No run has all those tags.")
    else:
        output.tell("There are no runs yet. Start one with `evodb run --algo eusane`.")
