"""`evodb lineage`."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import evodb
from evodb.analytics.run_facts import validated_text
from evodb.cli import options, output
from evodb.core.text import readable

if TYPE_CHECKING:
    from evodb.analytics.lineage.results import Edit, Family, Lineage

_SHOWN = 25
_LONGEST_TEXT = 400


def lineage(
    run: options.RunRef,
    /,
    *,
    genotype: Annotated[int | None, Parameter(help="Trace this genotype.")] = None,
    blueprint: Annotated[int | None, Parameter(help="Trace this blueprint.")] = None,
    depth: Annotated[int | None, Parameter(help="The most steps in each direction.")] = None,
    limit: Annotated[
        int | None,
        Parameter(help="The most relatives in each direction. Default: 25 on a terminal, or all."),
    ] = None,
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """List the ancestors and descendants of the champion, a genotype or a blueprint.

    Example: evodb lineage 1 --genotype 42
    """
    if limit is None and depth is None and not json and output.console().is_terminal:
        limit = _SHOWN
    found = evodb.lineage(
        run, genotype=genotype, blueprint=blueprint, depth=depth, limit=limit, db=db
    )
    if json:
        output.print_json(found)
        return
    _print_individual(found)
    for family in (found.ancestors, found.descendants):
        _print_family(family)


def _print_individual(found: "Lineage") -> None:
    individual, relative = found.individual, found.individual.relative
    validated = found.validated_fitness is not None
    fitness = readable(relative.fitness) + relative.horizon_text
    role = ""
    if found.champion:
        member = f", of the champion (blueprint {found.champion})"
        role = ", the champion" if relative.kind == "blueprint" else member
    output.print_fields(
        [
            (relative.kind, f"{relative.id}{role}"),
            ("born", f"in generation {relative.generation:,}, by {relative.operator}"),
            ("parents", _ids(relative.parents)),
            ("best in training" if validated else "fitness", fitness),
            ("validated", validated_text(found.validated_fitness)),
            ("members", _ids([member.genotype.id for member in individual.members])),
            ("made of", individual.change),
            ("genome", None if individual.is_tree else _clipped(individual.data)),
        ]
    )
    if individual.is_tree and individual.data:
        print(f"\n{individual.data}")
    if individual.edits:
        _print_edits(individual.edits)


def _print_edits(edits: "list[Edit]") -> None:
    more = f", of which {_SHOWN} are shown; --json has all" if len(edits) > _SHOWN else ""
    print(f"\nEdits ({len(edits):,}{more})")
    rows = ([each.place, _clipped(each.before), _clipped(each.after)] for each in edits[:_SHOWN])
    output.print_table(["place", "before", "after"], rows)


def _clipped(text: str | None) -> str | None:
    return text if text is None or len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def _print_family(family: "Family") -> None:
    count = len(family.relatives)
    if not count and not family.truncated:
        print(f"\nNo {family.direction}.")
        return
    more = " shown; raise --limit or --depth for more" if family.truncated else ""
    print(f"\n{family.direction.capitalize()} ({count:,}{more})")
    headers = [family.root.kind, "depth", "generation", "operator", "parents", "fitness", "shared"]
    rows: list[list[object]] = [
        [
            each.id,
            each.depth,
            each.generation,
            each.operator,
            _ids(each.parents),
            each.fitness,
            "yes" if each.shared else "",
        ]
        for each in family.relatives
    ]
    if any(each.horizon for each in family.relatives):
        headers.insert(-1, "cut at step")
        for row, each in zip(rows, family.relatives, strict=True):
            row.insert(-1, each.horizon)
    output.print_table(headers, rows)


def _ids(ids: list[int]) -> str:
    return ", ".join(map(str, ids))
