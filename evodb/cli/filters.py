"""The options that choose which runs an analysis looks at, and what it compares them by."""

from typing import Annotated, Literal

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
CostUnit = Annotated[
    Literal["evaluations", "steps", "seconds"] | None,
    Parameter(help="The unit of cost. Default: that of the runs' budgets, else evaluations."),
]
AtCost = Annotated[
    float | None,
    Parameter(help="Compare scores at this cost. Default: the largest that all runs reached."),
]
Metric = Annotated[
    str | None, Parameter(help="Compare and draw this metric, or fitness, at equal cost.")
]
SameTask = Annotated[
    bool, Parameter(help="State that the recorded loops ran on the same task as the other runs.")
]
