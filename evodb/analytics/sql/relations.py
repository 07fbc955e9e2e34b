"""The relations that SQL sees, and what each column means."""

from collections.abc import Iterator

from msgspec import Struct

from evodb.core.run import GenerationSummary, Run, fields_of


class RelationColumn(Struct, frozen=True):
    """A column, with its type in SQL."""

    name: str
    type: str
    meaning: str


class Relation(Struct, frozen=True):
    """A table that queries can read."""

    name: str
    meaning: str
    columns: tuple[RelationColumn, ...]


def _relation(name: str, meaning: str, *columns: tuple[str, str, str]) -> Relation:
    run = ("run", "BIGINT", "The run's id.")
    return Relation(name, meaning, tuple(RelationColumn(*column) for column in (run, *columns)))


def _lineage_columns(kind: str) -> list[tuple[str, str, str]]:
    return [
        (kind, "INTEGER", "Its id within the run, from 1."),
        ("generation", "INTEGER", "The generation that made it."),
        ("parent_a", "INTEGER", f"The {kind} that it came from, or NULL."),
        ("parent_b", "INTEGER", "Its second parent, or NULL."),
        ("operator", "VARCHAR", "What made it, such as mutation or crossover."),
    ]


def _summary_columns(summary: type) -> Iterator[tuple[str, str, str]]:
    for field in fields_of(summary):
        if field.name not in ("run", "unseen"):  # `unseen` is a relation of its own
            meaning = "When it started, in UTC." if field.name == "started" else field.meaning
            yield field.name, _SPECIAL_TYPES.get(field.name, _TYPES[field.kind]), meaning
        if field.name == "config":
            yield "settings", "STRUCT", "The same with SQL types, as in settings.algo.hidden."


_TYPES = {
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE",
    str: "VARCHAR",
    dict: "JSON",
    list: "VARCHAR[]",
}
_SPECIAL_TYPES = {
    "seed": "UBIGINT",
    "started": "TIMESTAMP",
    "generation": "INTEGER",
    "species": "INTEGER",
}

_RUNS = _relation(
    "runs",
    "One row for each run.",
    *_summary_columns(Run),
    ("db", "VARCHAR", "The path of its database."),
    ("db_run", "BIGINT", "Its id in that database. With one database it equals run."),
)

_GENERATIONS = _relation(
    "generations",
    "One row for each generation, the unfinished last one included.",
    *_summary_columns(GenerationSummary),
)

_GENOTYPES = _relation(
    "genotypes",
    "One row for each heritable unit: a neuron in SANE, a whole network in NEAT.",
    *_lineage_columns("genotype"),
    ("weights", "DOUBLE[]", "Each gene's weight."),
    ("labels", "INTEGER[]", "Each gene's label, or NULL if the encoding has none."),
    ("sources", "INTEGER[]", "The node at which each link starts, or NULL likewise."),
    ("targets", "INTEGER[]", "The node at which each link ends, or NULL likewise."),
    ("enabled", "BOOLEAN[]", "Whether each gene is expressed, or NULL likewise."),
    ("data", "VARCHAR", "A genome that is no vector of numbers: its text, or JSON. Else NULL."),
)

_BLUEPRINTS = _relation(
    "blueprints",
    "One row for each team of genotypes: a hidden layer, an ensemble, or a team of one.",
    *_lineage_columns("blueprint"),
    ("members", "INTEGER[]", "Its genotypes, in order. One may appear twice."),
)

_TRIALS = _relation(
    "trials",
    "One row for each evaluation of a blueprint.",
    ("trial", "BIGINT", "Its id within the run, from 1."),
    ("generation", "INTEGER", "The generation in which it ran."),
    ("blueprint", "INTEGER", "The team that was tried."),
    ("fitness", "DOUBLE", "Its fitness, or NULL if that was NaN or infinite."),
    ("steps", "BIGINT", "Steps simulated, over all its episodes."),
    ("solved", "BOOLEAN", "Whether it met the task's criterion."),
    ("episodes", "DOUBLE[]", "Each episode's return, with NULL for NaN or infinity."),
    ("valid", "BOOLEAN", "Whether its fitness was finite."),
    ("test", "BOOLEAN", "Whether it was a validation or a task's test, which earn no credit."),
    (
        "horizon",
        "INTEGER",
        "The step at which its episodes were cut, or NULL for whole ones.",
    ),
)

_CREDITS = _relation(
    "credits",
    "One row for each place in the team of each valid trial that wasn't a test.",
    ("trial", "BIGINT", "The trial that gave it."),
    ("genotype", "INTEGER", "The member that received it."),
    ("credit", "DOUBLE", "The trial's fitness."),
)

_SELECTIONS = _relation(
    "selections",
    "One row for each genotype that was ranked at the close of each generation.",
    ("generation", "INTEGER", "The generation that closed."),
    ("genotype", "INTEGER", "The genotype."),
    ("fitness", "DOUBLE", "Its fitness as the algorithm ranked it, or NULL if it had none."),
    ("survived", "BOOLEAN", "Whether it went on to the next generation."),
    ("species", "INTEGER", "Its species, or NULL if the algorithm has none."),
)

_UNSEEN = _relation(
    "unseen",
    "One row for each unseen episode that the champion of a stopped run played.",
    ("suite", "VARCHAR", "The name of the set of episodes."),
    ("episode", "INTEGER", "Its place in that set, from 0."),
    ("score", "DOUBLE", "Its return, or NULL if that was NaN or infinite."),
)

_METRICS = _relation(
    "metrics",
    "One row for each named number that was recorded for a trial or a generation.",
    ("generation", "INTEGER", "The generation that it describes, or in which its trial ran."),
    ("trial", "BIGINT", "The trial that it describes, or NULL for a generation's."),
    ("name", "VARCHAR", "Its name. Objectives and descriptors are metrics too."),
    ("value", "DOUBLE", "The number as it was given, or NULL if that was NaN or infinite."),
)

_PROVENANCE = _relation(
    "provenance",
    "One row for each time that a run was started, resumed or forked.",
    ("event", "VARCHAR", "started, resumed or forked."),
    ("time", "TIMESTAMP", "When that was, in UTC."),
    ("commit", "VARCHAR", "The git commit of the script or the current folder, or NULL."),
    ("dirty", "BOOLEAN", "Whether that tree had changes that weren't committed, or NULL."),
    ("cpu", "VARCHAR", "The processor's model, or NULL."),
    ("packages", "JSON", "The versions of Python and of the installed packages that were loaded."),
)

RELATIONS = {
    relation.name: relation
    for relation in (
        *(_RUNS, _GENERATIONS, _GENOTYPES, _BLUEPRINTS),
        *(_TRIALS, _CREDITS, _SELECTIONS, _UNSEEN, _METRICS, _PROVENANCE),
    )
}
