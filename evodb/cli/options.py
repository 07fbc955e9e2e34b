"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evodb.core.budget import Budget

Db = Annotated[
    Path | None, Parameter(help="The database. Default: $EVODB_DB, else ./evodb.sqlite.")
]
UnusedDb = Annotated[Path | None, Parameter(show=False)]  # scripts give --db to every command
Json = Annotated[bool, Parameter(name="--json", help="Print JSON.", show_default=False)]
RunRef = Annotated[str, Parameter(help="A run's id or name.")]
TaskName = Annotated[str, Parameter(help="The task. `evodb tasks` lists them.")]
MaxEvaluations = Annotated[
    int | None, Parameter(help="The most evaluations that a run may spend in all.")
]
MaxSteps = Annotated[
    int | None, Parameter(help="End a run at the trial that reaches this many steps in all.")
]
MaxSeconds = Annotated[
    float | None, Parameter(help="End a run once it has taken this many CPU seconds in all.")
]
KeepGoing = Annotated[
    bool, Parameter(help="Spend the whole budget, even after a solution.", show_default=False)
]
Assignments = Annotated[
    list[str] | None,
    Parameter(
        name="--set", help="algo.KEY=VALUE or task.KEY=VALUE. Repeat it for more.", json_list=False
    ),
]
Preset = Annotated[str | None, Parameter(help="A named set of settings, such as paper.")]
ConfigFile = Annotated[Path | None, Parameter(help="A TOML file with [algo] and [task] tables.")]
Workers = Annotated[int, Parameter(help="Cores that evaluate. The results don't depend on it.")]


def measure_option(limits: Budget) -> list[str]:
    """The words that make `compare` count costs in the unit of this budget, if it needs any."""
    return [] if limits.unit in (None, "evaluations") else ["--by", str(limits.unit)]
