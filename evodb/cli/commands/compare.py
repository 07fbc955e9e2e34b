"""`evodb compare`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import evodb
from evodb.cli import filters, formats, options, output


def compare(
    *runs: filters.RunFilter,
    task: filters.TaskFilter = None,
    algo: filters.AlgoFilter = None,
    seeds: filters.SeedFilter = None,
    tag: filters.TagFilter = None,
    by: filters.CostUnit = None,
    at: filters.AtCost = None,
    metric: filters.Metric = None,
    same_task: filters.SameTask = False,
    plot: Annotated[Path | None, Parameter(help="Draw the curves in a PNG, SVG or PDF.")] = None,
    format: Annotated[formats.Format, Parameter(help="How to print the tables.")] = "table",
    only: Annotated[
        Literal["groups", "pairs", "curves", "ranking", "settings"] | None,
        Parameter(help="Print one part alone. CSV has the groups unless this names another."),
    ] = None,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """Compare configurations: which solves a task sooner or scores higher, and how sure that is.

    Example: evodb compare --task double-pole --plot curves.png

    At equal cost: evodb compare --task snake --by steps --at 1e6
    """
    from evodb.cli.comparison_report import print_comparison

    result = evodb.compare(
        runs or None,
        task=task,
        algo=algo,
        seeds=seeds,
        tag=tag,
        by=by,
        at=at,
        metric=metric,
        same_task=same_task,
        plot=plot,
        curves=only in ("curves", "ranking", "settings"),
        db=db,
    )
    if json or format == "json":
        output.print_json(result)
    else:
        print_comparison(result, format, only, plotted=plot is not None)
    if not result.task_labels():
        output.tell(
            "There are no runs to compare. Make some with `evodb sweep --algo sane,eusane`."
        )
