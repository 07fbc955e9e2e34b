"""The manual says what the code does."""

import re
from pathlib import Path

import evodb
from evodb.core.rows import Rows
from evodb.store import codec
from evodb.store.database import Database
from evodb.store.log import RunLog
from evodb.store.schema import metadata

DOCS = Path(__file__).parents[3] / "docs"


def test_the_sql_page_has_every_column_of_every_relation():
    page = (DOCS / "sql.md").read_text()
    for relation in evodb.schema():
        first, *others = relation.columns
        assert (first.name, first.type) == ("run", "BIGINT")  # the page says this once for all
        rows = [f"| `{each.name}` | `{each.type}` | {each.meaning} |" for each in others]
        assert "\n".join(rows) in page, relation.name


def test_the_manual_names_all_that_is_stored(sample):
    _, relations = (DOCS / "sql.md").read_text().split("## Relations")
    _, file_format = (DOCS / "developing.md").read_text().split("## The file format")
    page = relations + file_format
    names = {column.name for table in metadata.tables.values() for column in table.c}
    with Database(sample.path) as database:
        for record in RunLog(database, 2).records():
            event = codec.decode(record)
            fields = event.table.columns if isinstance(event, Rows) else event.__struct_fields__
            names |= {record.kind, *(re.sub(":.*", ":NAME", field) for field in fields)}
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_sql_page_has_every_recipe():
    _, after_heading = (DOCS / "sql.md").read_text().split("## Cookbook")
    section = after_heading.split("\n## ")[0]
    assert [each.name for each in evodb.cookbook() if f"`{each.name}`" not in section] == []
