"""`evodb front`."""

from typing import Annotated

from cyclopts import Parameter

import evodb
from evodb.cli import elite_report, options, output


def front(
    run: options.RunRef,
    /,
    *,
    generation: elite_report.Generation = None,
    objective: Annotated[
        list[str] | None,
        Parameter(
            help="METRIC=min or METRIC=max; repeat it for each. Default: the run's own.",
            json_list=False,
        ),
    ] = None,
    reference: Annotated[
        str | None,
        Parameter(
            help="The worst point that counts, as A,B, for the hypervolume.",
            allow_leading_hyphen=True,
        ),
    ] = None,
    survivors: Annotated[
        bool, Parameter(help="Only those that outlived the generation.", show_default=False)
    ] = False,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """List a run's Pareto front at any generation, and where each member came from.

    Example: evodb front 1 --generation 20 --reference 1.1,1.1
    """
    found = evodb.front(
        run,
        generation,
        objectives=elite_report.assignments("--objective", objective),
        reference=None if reference is None else elite_report.numbers("--reference", reference),
        survivors=survivors,
        db=db,
    )
    if json:
        output.print_json(found)
        return
    aims = ", ".join(f"{name} ({aim})" for name, aim in found.objectives.items())
    output.print_fields(
        [
            ("generation", found.generation),
            ("objectives", aims),
            ("members", f"{len(found.members):,}"),
            ("hypervolume", found.hypervolume),
        ]
    )
    elite_report.print_members(found.members, list(found.objectives))
