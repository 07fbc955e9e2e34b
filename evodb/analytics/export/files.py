"""Choosing an export's format, and writing its files whole or not at all."""

from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
from msgspec import Struct

from evodb.analytics.export import controller, phylogeny
from evodb.analytics.lineage.explorer import Explorer
from evodb.analytics.lineage.results import Kind, Trial
from evodb.analytics.output_files import filling, replacing
from evodb.core.graph import Graph
from evodb.core.run import no_champion
from evodb.errors import BadInput, nearest_choice
from evodb.store import history

DOT_ANCESTORS = 50
"""How many ancestors a DOT file has unless a depth is given. More don't fit on a page."""

_SUFFIXES = {
    ".py": "python",
    ".json": "json",
    ".npy": "npy",
    ".csv": "alife",
    ".dot": "dot",
    ".gv": "dot",
    ".gif": "gif",
}
_OPTIONS = {
    "python": {"blueprint"},
    "json": {"blueprint"},
    "npy": {"blueprint"},
    "parquet": set(),
    "ioh": set(),
    "alife": {"blueprint", "genotype"},
    "dot": {"blueprint", "genotype", "depth"},
    "gif": {"blueprint", "trial", "episode", "steps"},
}


class Exported(Struct):
    """What an export wrote. `run` is the first of several. `left_out` says what it lacks."""

    run: int
    format: str
    files: list[str]
    left_out: str | None = None


def choose_format(format: str | None, path: Path, options: Mapping[str, int | None]) -> str:
    """The format that is named, or else the path's. Refuses options that don't apply to it."""
    if format is None:
        format = _SUFFIXES.get(path.suffix.lower())
    if format is None:
        raise BadInput(f"Name a format for {path} with --format: {', '.join(_OPTIONS)}.")
    format = format.strip().lower()
    if format not in _OPTIONS:
        raise BadInput(f"There is no format {format!r}. {nearest_choice(format, _OPTIONS)}")
    for name, value in options.items():
        if value is not None and name not in _OPTIONS[format]:
            raise BadInput(f"--{name} doesn't apply to the format {format}.")
    return format


def write_export(
    explorer: Explorer,
    format: str,
    path: Path,
    db: Path,
    *,
    blueprint: int | None,
    genotype: int | None,
    depth: int | None,
) -> Exported:
    """Write the explorer's run, which is in the database `db`, to `path`."""
    run = explorer.run.run
    if format == "parquet":
        return Exported(run, format, _write_tables(run, path, db))
    exported = Exported(run, format, [str(path)])
    with replacing(path, [db]) as file:
        _refuse_users_code(path)
        if format == "dot":
            exported.left_out = _write_dot(explorer, genotype, blueprint, depth, file)
        elif format == "alife":
            _write_alife(explorer, genotype, blueprint, file)
        elif format == "npy":
            np.save(file, explorer.parameters(blueprint))
        else:
            write = controller.as_python if format == "python" else controller.as_json
            file.write(write(explorer.readers.log, *_with_own_trial(explorer, blueprint)))
    return exported


def trial_to_film(explorer: Explorer, blueprint: int | None, trial: int | None) -> int:
    """The trial that is given, or else the blueprint's best, or else the champion's."""
    if trial is not None and blueprint is not None:
        raise BadInput("Give a trial or a blueprint, not both.")
    if trial is not None:
        return trial
    blueprint, best = _with_trial(explorer, blueprint)
    if best is None:
        raise BadInput(f"Blueprint {blueprint} was never tried, so it has no episode to show.")
    return best.trial


def _refuse_users_code(path: Path) -> None:
    """A run is often named as its task's file is, and an export as its run is."""
    if path.suffix.lower() != ".py" or not path.exists():
        return
    with path.open("rb") as file:
        start = file.read(len(controller.SIGNATURE))
    if start and start != controller.SIGNATURE.encode():
        raise BadInput(
            f"Won't replace {path}: it is Python code that evodb didn't export. Choose another "
            "name, or remove that file first."
        )


def _with_trial(explorer: Explorer, blueprint: int | None) -> tuple[int, Trial | None]:
    """The champion with the champion's trial, or another blueprint with its best one."""
    run = explorer.run
    if blueprint in (None, run.champion_blueprint) and run.champion_trial:
        trial = explorer.trial(run.champion_trial)
        return trial.blueprint, trial
    if blueprint is None:
        raise no_champion(run)
    best = explorer.career("blueprint", blueprint, limit=1).trials
    return int(blueprint), best[0] if best else None


def _with_own_trial(explorer: Explorer, blueprint: int | None) -> tuple[int, Trial | None]:
    """As `_with_trial`, but never with an episode of learning, which no one network played.

    In a run without validation, those are the trials that have a horizon.
    """
    blueprint, trial = _with_trial(explorer, blueprint)
    log = explorer.readers.log

    def is_learning(trial: Trial) -> bool:
        return bool(trial.horizon) and not history.config_at(log, trial.generation).validates

    if trial and is_learning(trial):
        trials = explorer.career("blueprint", blueprint).trials
        trial = next((each for each in trials if not is_learning(each)), None)
    return blueprint, trial


def _write_dot(
    explorer: Explorer,
    genotype: int | None,
    blueprint: int | None,
    depth: int | None,
    file: BinaryIO,
) -> str | None:
    """Returns what was left out, which the picture's title says too."""
    kind, root = explorer.root_of(genotype, blueprint)
    family = explorer.ancestors(kind, root, depth=depth)
    left_out = None
    if depth is None and len(family.relatives) > DOT_ANCESTORS:
        count = len(family.relatives)
        deepest = max(relative.depth for relative in family.relatives)
        # Whole steps only, so that nobody is drawn with just one of its two parents.
        depth = sorted(relative.depth for relative in family.relatives)[DOT_ANCESTORS] - 1
        family = explorer.ancestors(kind, root, depth=depth)
        left_out = (
            f"{count - len(family.relatives):,} of {count:,} ancestors are beyond depth {depth} "
            f"and are left out; --depth {deepest} draws all"
        )
    elif family.truncated:
        left_out = f"ancestors beyond depth {depth} are left out"
    run = explorer.run
    name = run.name or f"Run {run.run}"
    title = [f"{name}: the ancestors of {kind} {root}"]
    if left_out:
        title.append(left_out)
    is_champion = genotype is None and blueprint in (None, run.champion_blueprint)
    if is_champion and run.validated_fitness is not None:
        title.append(f"the champion's mean in validation is {run.validated_fitness:.5g}")
    is_graph = isinstance(explorer.readers.log.started.encoding, Graph)
    diagram = explorer.network(kind, root) if is_graph else None
    lines = phylogeny.dot_lines(title, family, diagram.trees if diagram else {})
    file.writelines(line.encode() for line in lines)
    return left_out


def _write_alife(
    explorer: Explorer, genotype: int | None, blueprint: int | None, file: BinaryIO
) -> None:
    readers = explorer.readers
    if genotype is None and blueprint is None:
        kind: Kind = "genotype"
        ids = np.arange(1, readers.log.totals["genotypes"] + 1, dtype=np.int32)
    else:
        kind, root = explorer.root_of(genotype, blueprint)
        ancestors = explorer.ancestors(kind, root).relatives
        ids = np.sort([root, *(ancestor.id for ancestor in ancestors)])
    phylogeny.write_alife(file, readers.log, readers.graph, kind, ids)


def _write_tables(run: int, path: Path, db: Path) -> list[str]:
    # These load DuckDB, which the other formats don't need.
    from evodb.analytics.sql.relations import RELATIONS
    from evodb.analytics.sql.scope import Scope
    from evodb.analytics.sql.session import Session

    with filling(path, [db]) as folder, Session(Scope([db], [run])) as session:
        for name in RELATIONS:
            session.save(f"from {name}", folder / f"{name}.parquet")
    return [str(path / f"{name}.parquet") for name in RELATIONS]
