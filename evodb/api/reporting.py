"""One HTML file of a comparison, to send to a colleague."""

import os
from collections.abc import Sequence
from pathlib import Path

from evodb.analytics.compare.question import Question, answer
from evodb.analytics.compare.results import Measure
from evodb.analytics.output_files import replacing
from evodb.analytics.report.configurations import configurations_of
from evodb.analytics.report.folders import FolderHider
from evodb.analytics.report.pages import report_page
from evodb.analytics.selection import select_runs
from evodb.config.lists import Seeds
from evodb.core.names import Tags
from evodb.errors import BadInput
from evodb.runner.code_groups import join_merged_groups
from evodb.store.database import Database
from evodb.store.location import Location, full_path


def report(
    runs: Sequence[int | str] | None = None,
    *,
    output: str | os.PathLike[str] = "report.html",
    task: str | Sequence[str] | None = None,
    algo: str | Sequence[str] | None = None,
    seeds: Seeds | None = None,
    tag: Tags | None = None,
    by: Measure | None = None,
    at: float | None = None,
    metric: str | None = None,
    same_task: bool = False,
    db: Location = None,
) -> Path:
    """Write the runs' comparison, curves, settings, notes and champions as one HTML file.

    The other arguments are those of `compare`. The file needs no network, and names no folder of
    this machine unless a name, tag or note does. Your own code isn't imported. An existing `output`
    is replaced once the new one is whole. Returns its full path.
    """
    question = Question.checked(by, at, metric, same_task)
    path = full_path(output)
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"Can't write a report to {output}: its name must end in .html.")
    with Database(db) as database:
        chosen = select_runs(database, runs, task=task, algo=algo, seeds=seeds, tag=tag)
        if not chosen:
            raise BadInput("There are no runs to report.")
        with replacing(path, [database.path]) as file:
            hider = FolderHider()
            chosen = [hider.in_run(run) for run in join_merged_groups(database, chosen)]
            comparison = answer(question, database, chosen, named=runs is not None, curves=True)
            page = report_page(comparison, configurations_of(database, chosen, comparison, hider))
            file.write(page.encode())
    return path
