import evodb
from evodb.analytics.run_facts import provenance_facts, setting_facts
from evodb.cli import options, output, reports


def show(run: options.RunRef, /, *, db: options.Db = None, json: options.Json = False) -> None:
    """Show one run, with its notes, its provenance and all its settings.

    Example: evodb show 1
    """
    found = evodb.show(run, db=db)
    if json:
        output.print_json(found)
        return
    metrics = evodb.metric_names(found.run, db=db)
    provenance = evodb.provenance(found.run, db=db)
    details = {"metrics": ", ".join(metrics), "started": found.started}
    reports.print_run(found, details | provenance_facts(provenance) | setting_facts(found))
