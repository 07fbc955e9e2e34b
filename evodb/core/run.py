"""The summaries of a run and of a generation.

These fields are the one list of them. The SQLite tables and the SQL relations follow from it.
"""

from typing import Annotated, Any, NamedTuple, get_args, get_type_hints

from msgspec import Struct

from evodb.core.budget import Budget
from evodb.core.events import Status
from evodb.errors import BadInput


class Run(Struct, kw_only=True):
    """What is known of a run at one commit."""

    run: Annotated[int, "The run's id."]
    name: Annotated[str | None, "The name that it was given, or NULL."]
    algo: Annotated[str, "The algorithm."]
    task: Annotated[str, "The task."]
    seed: Annotated[int | None, "The seed, or NULL if another program didn't tell it."]
    status: Annotated[Status, "running, interrupted, solved, exhausted or failed."] = "running"
    evaluations: Annotated[int, "Trials so far."] = 0
    solved_at: Annotated[int | None, "The first trial that solved the task, or NULL."] = None
    generations: Annotated[int, "Generations begun."] = 0
    best_fitness: Annotated[
        float | None, "The highest valid fitness of a trial that wasn't cut short."
    ] = None
    digest: Annotated[str, "A hash of all its content."] = ""
    budget: Annotated[int, "The most evaluations that it may spend."]
    keep_going: Annotated[bool, "Whether it goes on after a solution."]
    preset: Annotated[str | None, "The preset, or NULL."]
    config: Annotated[dict[str, dict[str, Any]], "Every setting, in the objects algo and task."]
    algo_version: Annotated[int, "The version of the algorithm's definition."]
    task_version: Annotated[int, "The version of the task's definition."]
    champion_trial: Annotated[
        int | None,
        "The fittest solving trial, else the fittest valid one. On a noisy task, the latest "
        "validation of the champion.",
    ] = None
    champion_blueprint: Annotated[int | None, "That trial's blueprint."] = None
    steps: Annotated[int, "Steps simulated."] = 0
    seconds: Annotated[float, "CPU time, without importing and compiling."] = 0.0
    solved_steps: Annotated[int | None, "Steps up to the first solution."] = None
    solved_seconds: Annotated[float | None, "CPU time up to the commit of the first solution."] = (
        None
    )
    unseen: Annotated[dict[str, list[float | None]], "The champion's returns, by suite."] = {}
    error: Annotated[str | None, "Why it failed, or NULL."] = None
    external: Annotated[bool, "Whether another program drove it."] = False
    forked_from: Annotated[str | None, "The uid of the run that it was forked from, or NULL."] = (
        None
    )
    forked_at: Annotated[int | None, "The last generation that it inherited."] = None
    uid: Annotated[str, "An id that stays the same in every database that holds the run."]
    started: Annotated[str, "When it started."]
    validated_fitness: Annotated[
        float | None, "The champion's mean fitness in validation, which luck raises, or NULL."
    ] = None
    restarts: Annotated[
        int | None, "How often it started afresh, or NULL if its log doesn't tell."
    ] = None
    unrepeatable: Annotated[
        str | None, "Why its task's trials don't repeat, or NULL if no such thing was found."
    ] = None
    max_steps: Annotated[int | None, "The steps after which it ends, or NULL."] = None
    max_seconds: Annotated[float | None, "The CPU time after which it ends, or NULL."] = None
    tags: Annotated[list[str], "Its tags, in alphabetical order."] = []
    notes: Annotated[list[str], "Its notes, oldest first."] = []

    @property
    def limits(self) -> Budget:
        """`budget`, `max_steps` and `max_seconds` as one value."""
        return Budget.from_fields(self.budget, self.max_steps, self.max_seconds)

    @property
    def spent(self) -> Budget:
        """`evaluations`, `steps` and `seconds` as one value."""
        return Budget(self.evaluations, self.steps, self.seconds)

    @property
    def finished(self) -> bool:
        """Whether it ended by a solution or by its budget."""
        return self.status in ("solved", "exhausted")


def no_champion(run: Run) -> BadInput:
    """The error for asking for the champion of a run that has none."""
    return BadInput(f"Run {run.run} has no champion: it has no valid trial.")


class GenerationSummary(NamedTuple):
    """One generation of a run. Its diversity, species and restart are known once it closes."""

    generation: Annotated[int, "Its number, from 0."]
    evaluations: Annotated[int, "Trials from the run's start to this generation's end."]
    best_fitness: Annotated[float | None, "The best of its valid trials, without validation."]
    mean_fitness: Annotated[float | None, "The mean of its valid trials, without validation."]
    diversity: Annotated[
        float | None, "The RMS distance of the ranked genomes from their mean, once closed."
    ]
    species: Annotated[int | None, "How many species it had, or NULL if the algorithm has none."]
    restart: Annotated[bool, "Whether the run started afresh after it."] = False


class SummaryField(NamedTuple):
    """A field of a summary. `kind` is bool, int, float, str, list or dict."""

    name: str
    kind: type
    optional: bool
    meaning: str


def fields_of(summary: type) -> list[SummaryField]:
    """The fields of `Run` or of `GenerationSummary`, in their order."""
    fields = []
    for name, hint in get_type_hints(summary, include_extras=True).items():
        if not hasattr(hint, "__metadata__"):  # one of msgspec's own
            continue
        declared, meaning = get_args(hint)
        optional = type(None) in get_args(declared)
        kind = get_args(declared)[0] if optional else declared
        kind = str if kind == Status else getattr(kind, "__origin__", kind)
        fields.append(SummaryField(name, kind, optional, meaning))
    return fields
