"""`evodb archive`."""

from typing import Annotated

from cyclopts import Parameter

import evodb
from evodb.cli import elite_report, options, output


def archive(
    run: options.RunRef,
    /,
    *,
    generation: elite_report.Generation = None,
    grid: Annotated[
        list[str] | None,
        Parameter(
            help="METRIC=LOW,HIGH,CELLS; repeat it for each axis. Default: the run's own cells.",
            json_list=False,
        ),
    ] = None,
    offset: Annotated[
        float | None,
        Parameter(
            help="What is taken from each member's fitness for the QD score. Default: pyribs' own, "
            "or 0."
        ),
    ] = None,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """List a run's archive at any generation: the fittest trial of each cell, and its origin.

    Example: evodb archive 1 --generation 20
    """
    axes = elite_report.assignments("--grid", grid) or {}
    cuts = {name: elite_report.numbers("--grid", axis) for name, axis in axes.items()}
    found = evodb.archive(run, generation, grid=cuts or None, offset=offset, db=db)
    if json:
        output.print_json(found)
        return
    filled = f"{found.coverage:.2%}, or {len(found.members):,} of {found.cells:,} cells"
    output.print_fields(
        [("generation", found.generation), ("coverage", filled), ("QD score", found.qd_score)]
    )
    fittest_first = sorted(found.members, key=lambda member: -member.fitness)
    elite_report.print_members(fittest_first, list(found.descriptors))
