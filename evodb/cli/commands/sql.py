"""`evodb sql`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import evodb
from evodb.cli import filters, formats, options, output
from evodb.core.text import printable, readable
from evodb.errors import BadInput, nearest_choice

if TYPE_CHECKING:
    from evodb.analytics.sql.session import Session

SHOWN_ROWS = 1000
_FOLDED_WIDTH = 12
_MAX_QUERY_BYTES = 10_000_000
_FLAG = Parameter(show_default=False)


def _refuse_options(_: object, query: str | None) -> None:
    """A query may start with a comment, and so with hyphens, but a mistyped option isn't one."""
    if query is not None and re.fullmatch(r"--?[a-z][\w-]*(=.*)?", query):
        raise BadInput(f"Unknown option: {query}. `evodb sql --help` lists them.")


def sql(
    query: Annotated[
        str | None,
        Parameter(
            help="The query, or - to read it from stdin.",
            allow_leading_hyphen=True,
            validator=_refuse_options,
        ),
    ] = None,
    /,
    *,
    file: Annotated[Path | None, Parameter(help="Read the query from this file.")] = None,
    recipe: Annotated[str | None, Parameter(help="Run this query of the cookbook.")] = None,
    runs: Annotated[
        list[str] | None,
        Parameter(name="--run", help="See only this run. Repeat it for more.", json_list=False),
    ] = None,
    tag: filters.TagFilter = None,
    format: Annotated[formats.Format, Parameter(help="How to print the rows.")] = "table",
    target: Annotated[
        Path | None, Parameter(name="--output", help="Write a .csv or .parquet file instead.")
    ] = None,
    schema: Annotated[bool, _FLAG, Parameter(help="List the relations and columns.")] = False,
    cookbook: Annotated[bool, _FLAG, Parameter(help="List ready-made queries.")] = False,
    memory: Annotated[int, Parameter(help="Megabytes, past which the temp folder is used.")] = 1500,
    db: Annotated[
        list[Path] | None,
        Parameter(
            help="The database. Repeat it for more. Default: $EVODB_DB, else ./evodb.sqlite.",
            json_list=False,
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Query the runs, their genotypes, trials and credits, in DuckDB's SQL.

    Example: evodb sql "select run, max(fitness) from trials group by run"
    """
    if sum([query is not None, file is not None, recipe is not None, schema, cookbook]) > 1:
        raise BadInput("Give only one of a query, --file, --recipe, --schema and --cookbook.")
    if json and format not in ("table", "json"):
        raise BadInput(f"Give --json or --format {format}, not both.")
    if target is not None and format != "table" and target.suffix.lower() != f".{format}":
        raise BadInput(f"--output writes .csv or .parquet, by its name. Drop --format {format}.")
    if target is not None and (schema or cookbook):
        raise BadInput("--output saves the result of a query. Redirect a listing with > instead.")
    if schema or cookbook:
        (_print_schema if schema else _print_cookbook)("json" if json else format)
        return
    text = _recipe(recipe) if recipe is not None else _read(query, file)
    with evodb.connect(runs=runs, tag=tag, db=db, megabytes=memory) as session:
        if target is None:
            _print_result(session, text, "json" if json else format)
            return
        count = session.save(text, target)
    if json:
        output.print_json({"output": str(target), "rows": count})
    else:
        output.tell(f"Wrote {count:,} {'row' if count == 1 else 'rows'} to {target}.")


def _read(query: str | None, file: Path | None) -> str:
    if query is not None and query != "-":
        return query
    if file is None and query is None and sys.stdin.isatty():
        raise BadInput('Give a query, as in: evodb sql "select * from runs". See --cookbook.')
    origin = "stdin" if file is None else str(file)
    try:
        if file is None:
            data = sys.stdin.buffer.read(_MAX_QUERY_BYTES + 1)
        else:
            with file.expanduser().open("rb") as opened:
                data = opened.read(_MAX_QUERY_BYTES + 1)
        if len(data) > _MAX_QUERY_BYTES:
            raise BadInput(f"The query in {origin} is longer than {_MAX_QUERY_BYTES:,} bytes.")
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise BadInput(f"Can't read {origin}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"Can't read {origin}: it isn't text in UTF-8.") from error


def _recipe(name: str) -> str:
    queries = {recipe.name: recipe.sql for recipe in evodb.cookbook()}
    if name.strip().lower() not in queries:
        raise BadInput(f"There is no recipe {name!r}. {nearest_choice(name, queries)}")
    return queries[name.strip().lower()]


def _print_result(session: "Session", query: str, format: formats.Format) -> None:
    if format == "csv":
        with formats.csv_stdout() as file:
            session.write_csv(query, file)
        return
    with session.query(query, shorten=format == "table") as result:
        if format != "table":
            formats.print_rows(result.columns, result, format)
        elif result.columns == ["explain_key", "explain_value"]:
            print(*(printable(line) for _, plan in result for line in plan.split("\n")), sep="\n")
        else:
            _print_table(result.columns, result.fetch(SHOWN_ROWS + 1))


def _print_table(headers: list[str], rows: list[tuple[object, ...]]) -> None:
    """Where the columns wouldn't fit side by side, each row becomes a list of fields."""
    shown = rows[:SHOWN_ROWS]
    widths = (max(map(len, map(readable, column))) for column in zip(headers, *shown, strict=True))
    if shown and sum(min(width, _FOLDED_WIDTH) + 2 for width in widths) > output.console().width:
        for row in shown:
            output.print_fields(zip(headers, row, strict=True))
            print()
    else:
        output.print_table(headers, shown)
    if len(rows) > SHOWN_ROWS:
        output.tell(
            f"These are the first {SHOWN_ROWS:,} rows. For all of them, add --json, "
            "--format csv or --output FILE."
        )
    elif any(_is_shortened(cell) for row in shown for cell in row):
        output.tell("Long cells are shortened. --json, --format csv and --output FILE keep all.")


def _is_shortened(cell: object) -> bool:
    return readable(cell).rstrip("]}'").endswith("…")


def _print_schema(format: formats.Format) -> None:
    def rows() -> Iterator[tuple[str, ...]]:
        for relation in evodb.schema():
            for column in relation.columns:
                yield relation.name, column.name, column.type, column.meaning

    if format != "table":
        formats.print_rows(("relation", "column", "type", "meaning"), rows(), format)
        return
    for relation in evodb.schema():
        print(f"{relation.name}: {relation.meaning}")
        for column in relation.columns:
            print(f"  {column.name:<20}{column.type:<11}{column.meaning}")
        print()


def _print_cookbook(format: formats.Format) -> None:
    recipes = [(recipe.name, recipe.title, recipe.sql) for recipe in evodb.cookbook()]
    if format != "table":
        formats.print_rows(("name", "title", "sql"), recipes, format)
        return
    print(*(f"-- {name}: {title}\n{query}" for name, title, query in recipes), sep="\n\n")
    output.tell("\nRun one by its name: evodb sql --recipe operators")
