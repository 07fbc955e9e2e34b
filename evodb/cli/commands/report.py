"""`evodb report`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import evodb
from evodb.cli import filters, options
from evodb.cli.output import print_json, tell


def report(
    *runs: filters.RunFilter,
    output: Annotated[Path, Parameter(help="The HTML file to write.")] = Path("report.html"),
    task: filters.TaskFilter = None,
    algo: filters.AlgoFilter = None,
    seeds: filters.SeedFilter = None,
    tag: filters.TagFilter = None,
    by: filters.CostUnit = None,
    at: filters.AtCost = None,
    metric: filters.Metric = None,
    same_task: filters.SameTask = False,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """Write one HTML file with the comparison, curves, settings, champions and commands of runs.

    Example: evodb report --task double-pole --output report.html
    """
    path = evodb.report(
        runs or None,
        output=output,
        task=task,
        algo=algo,
        seeds=seeds,
        tag=tag,
        by=by,
        at=at,
        metric=metric,
        same_task=same_task,
        db=db,
    )
    if json:
        print_json({"files": [str(path)]})
    else:
        tell(f"Wrote {output}.")
