"""`evodb restart-time`."""

from pathlib import Path
from typing import TYPE_CHECKING

import evodb
from evodb.cli import filters, options, output
from evodb.core.budget import Budget

if TYPE_CHECKING:
    from evodb.analytics.compare.restart_check import RestartCheck


def restart_time(
    *runs: filters.RunFilter,
    task: filters.TaskFilter = None,
    algo: filters.AlgoFilter = None,
    seeds: filters.SeedFilter = None,
    tag: filters.TagFilter = None,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """Work out the best value of algo.restart from runs that had no restart time.

    Example: evodb restart-time --algo eusane
    """
    from evodb.analytics.compare.tables import with_interval

    found = evodb.restart_time(runs or None, task=task, algo=algo, seeds=seeds, tag=tag, db=db)
    if json:
        output.print_json(found)
        return
    rows = (
        [
            each.label,
            f"{each.solved}/{each.runs}",
            *(with_interval(x, None) for x in (each.ert, each.ert_with_restart, each.gain)),
            each.verdict,
        ]
        for each in found
    )
    headers = ["method", "solved", "ERT in evaluations", "predicted", "held-out gain", "verdict"]
    output.print_table(headers, rows)
    for each in found:
        if each.restarts:
            output.tell(
                f"{each.label}: its runs restarted {each.restarts:,} times by themselves, as they "
                "still would beside algo.restart."
            )
        if each.left_out:
            output.tell(
                f"{each.label}: {len(each.left_out):,} of its runs can't be used, as they date "
                "from before restarts were logged. Sweep it again on other seeds."
            )
        if each.check:
            output.tell(
                f"\nThe time for {each.label} was fitted to its runs. Judge it on fresh seeds:"
            )
            output.tell("\n".join(f"  {line}" for line in _commands(each.check, db)))


def _commands(check: "RestartCheck", db: Path | None) -> list[str]:
    from evodb.analytics.toml_values import written_value

    chosen = ["--algo", check.algo, "--task", check.task, "--seeds", check.seeds]
    limits = Budget(check.budget, check.max_steps, check.max_seconds)
    words = limits.to_options()
    for key, value in check.settings.items():
        words += ["--set", f"{key}={written_value(value)}"]
    for key, values in check.grid.items():
        words += ["--grid", f"{key}={','.join(map(str, values))}"]
    return [
        output.command_line("sweep", *chosen, *words, db=db),
        output.command_line("compare", *chosen, *options.measure_option(limits), db=db),
    ]
