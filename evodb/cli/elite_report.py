"""What `evodb front` and `evodb archive` share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from evodb.cli import output
from evodb.errors import BadInput

if TYPE_CHECKING:
    from evodb.analytics.elites import Elite

Generation = Annotated[
    int | None, Parameter(help="As it stood at the end of this one, from 0. Default: the last.")
]
_SHOWN = 25


def assignments(option: str, given: Sequence[str] | None) -> dict[str, str] | None:
    """The values of a repeated option of the form NAME=VALUE, by name. None if it isn't given."""
    values = {}
    for each in given or ():
        name, equals, value = each.rpartition("=")
        if not equals:
            raise BadInput(f"{option} takes NAME=VALUE, not {each!r}.")
        values[name.strip()] = value
    return values or None


def numbers(option: str, given: str) -> list[float]:
    """The numbers in a list such as 1.5,2."""
    try:
        return [float(part) for part in given.split(",")]
    except ValueError:
        raise BadInput(f"{option} takes numbers with commas between them, not {given!r}.") from None


def print_members(members: "Sequence[Elite]", names: list[str]) -> None:
    """A row for each, or on a terminal for the first few. `names` are those of their values."""
    if not members:
        return
    shown = members[:_SHOWN] if output.console().is_terminal else members
    placed = ["cell", "fitness"] if members[0].cell is not None else []
    rows = (
        [
            *(getattr(each, field) for field in placed),
            *each.values,
            each.trial,
            each.blueprint,
            each.born,
            each.operator,
            ", ".join(map(str, each.parents)),
        ]
        for each in shown
    )
    output.print_text("")
    output.print_table([*placed, *names, "trial", "id", "born", "operator", "parents"], rows)
    if len(shown) < len(members):
        output.tell(f"{len(members) - len(shown):,} more; --json or a pipe gets them all.")
