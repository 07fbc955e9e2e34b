"""The options that choose which runs an analysis looks at."""

from typing import Annotated

from cyclopts import Parameter

RunFilter = Annotated[str, Parameter(help="Only these runs, by id or name. Default: all.")]
TaskFilter = Annotated[
    list[str] | None, Parameter(help="Only these tasks, as A,B.", json_list=False)
]
AlgoFilter = Annotated[list[str] | None, Parameter(help="Only these algorithms.", json_list=False)]
SeedFilter = Annotated[str | None, Parameter(help="Only these seeds, as 0..99 or 1,2,3.")]
TagFilter = Annotated[
    list[str] | None,
    Parameter(help="Only runs that have this tag. Repeat it to need several.", json_list=False),
]
