"""Looking at a run's individuals, and exporting them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evodb.analytics.export.files import Exported, choose_format, trial_to_film, write_export
from evodb.analytics.lineage.explorer import Explorer
from evodb.analytics.lineage.results import Lineage
from evodb.analytics.output_files import replacing
from evodb.core.arrays import Floats
from evodb.core.lists import as_list
from evodb.core.names import Tags
from evodb.errors import BadInput
from evodb.store.database import Database
from evodb.store.location import Location, locate


def explore(run: int | str, *, db: Location = None) -> Explorer:
    """Open a run to look at its individuals. Close the explorer, or use it in a `with`."""
    database = Database(db)
    try:
        return Explorer(database, run)
    except BaseException:
        database.close()
        raise


def lineage(
    run: int | str,
    *,
    genotype: int | None = None,
    blueprint: int | None = None,
    depth: int | None = None,
    limit: int | None = None,
    db: Location = None,
) -> Lineage:
    """The ancestors and descendants of a genotype or blueprint, by default of the champion.

    `depth` bounds the steps in each direction, and `limit` the relatives.
    """
    with explore(run, db=db) as explorer:
        return explorer.lineage(genotype, blueprint, depth, limit)


def parameters(run: int | str, *, blueprint: int | None = None, db: Location = None) -> Floats:
    """The champion's vector, or that of `blueprint`, in a run whose task takes parameters."""
    with explore(run, db=db) as explorer:
        return explorer.parameters(blueprint)


def genome(run: int | str, genotype: int | None = None, *, db: Location = None) -> Any:
    """A genome as it was recorded, by default the champion's: a vector, text, a list or a dict."""
    with explore(run, db=db) as explorer:
        return explorer.genome(genotype)


def export(
    run: int | str | Sequence[int | str] | None,
    format: str | None = None,
    *,
    output: str | os.PathLike[str],
    blueprint: int | None = None,
    genotype: int | None = None,
    depth: int | None = None,
    trial: int | None = None,
    episode: int | None = None,
    steps: int | None = None,
    tag: Tags | None = None,
    db: Location = None,
) -> Exported:
    """Write a part of a run to `output`, whose suffix gives the format if none is named.

    python, json: the champion, or `blueprint`.
    npy: their vector, if the task takes parameters.
    parquet: a folder with a file for each SQL relation.
    alife: a CSV of all genotypes, or of the ancestors of `genotype` or `blueprint`.
    dot: the nearest ancestors of the champion, `genotype` or `blueprint`, or all within `depth`.
    gif: an animation of `trial`, or of the best trial of the champion or of `blueprint`. It shows
        the first `steps` steps, by default 2,000, of `episode`, which counts from 0.
    ioh: a folder for IOHprofiler's tools. Only it takes several runs, None for all, or a `tag`.
    """
    path = Path(output).expanduser()
    options = {"blueprint": blueprint, "genotype": genotype, "depth": depth}
    film = {"trial": trial, "episode": episode, "steps": steps}
    format = choose_format(format, path, options | film)
    chosen = None if run is None else as_list(run)
    if format == "ioh":
        return _export_ioh(chosen, tag, path, db)
    if chosen is None or len(chosen) != 1 or tag is not None:
        raise BadInput(f"The format {format} takes one run. Only ioh takes several, or a tag.")
    with explore(chosen[0], db=db) as explorer:
        if format == "gif":
            filmed = trial_to_film(explorer, blueprint, trial)
            return _export_gif(explorer, filmed, episode or 0, steps, path, locate(db))
        return write_export(explorer, format, path, locate(db), **options)


def _export_gif(
    explorer: Explorer, trial: int, episode: int, steps: int | None, path: Path, db: Path
) -> Exported:
    from evodb.api.filming import write_gif  # it loads the run's task, and no other format does

    with replacing(path, [db]) as file:
        left_out = write_gif(explorer.readers.log, trial, episode, steps, file)
    return Exported(explorer.run.run, "gif", [str(path)], left_out)


def _export_ioh(
    runs: Sequence[int | str] | None, tag: Tags | None, path: Path, db: Location
) -> Exported:
    # These load the registry of tasks, which the other formats don't need.
    from evodb.analytics.export.ioh import write_ioh
    from evodb.analytics.selection import select_runs
    from evodb.runner.code_groups import join_merged_groups

    with Database(db) as database:
        chosen = join_merged_groups(database, select_runs(database, runs, tag=tag))
        files, left_out = write_ioh(database, chosen, path)
    return Exported(chosen[0].run, "ioh", files, left_out)
