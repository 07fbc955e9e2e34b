import csv
import io
import json
import os
import subprocess
import sys

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evodb
from evodb.cli import formats
from tests import subprocesses
from tests.analytics.sql.scripted import Script

COUNT = "select count(*) as n from runs where name != 'é'"


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_json_is_a_list_of_objects(filled, cli):
    query = """select seed, config.algo as algo, sum(run) as total, 1.5 as exact, run, run,
               'nan'::double as nan, histogram(keep_going) as counts from runs where run = 1
               group by all"""
    algo = {"hidden": 5, "rate": 1, "kind": "a"}
    numbers = {"total": 1, "exact": 1.5, "run": 1, "run_1": 1, "nan": None}
    expected = {"seed": 2**64 - 1, "algo": algo, **numbers, "counts": {"false": 1}}
    assert cli("sql", query, "--json").json == [expected]
    assert cli("sql", "from runs where false", "--json").json == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_query_from_a_file_or_stdin(filled, cli, monkeypatch, encoding):
    saved = f"-- how many?\r\n{COUNT};\r\n\r\n".encode(encoding)
    filled.with_name("q.sql").write_bytes(saved)
    assert cli("sql", "--file", filled.with_name("q.sql"), "--json").json == [{"n": 3}]
    for dash in (["-"], []):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(saved)))
        assert cli("sql", *dash, "--json").json == [{"n": 3}]


@pytest.mark.parametrize(
    "query",
    [
        f"-- a comment\n{COUNT}",
        "create temp table t as from runs limit 3; select count(*) as n from t",
        "create macro next(x) as x + 1; set variable v = 2; select next(getvariable('v')) as n",
        "pivot (select 'n' as k, 3 as v) on k using max(v)",
    ],
)
def test_a_query_may_have_a_preamble(filled, cli, query):
    assert cli("sql", query, "--json").json == [{"n": 3}]
    assert cells(cli("sql", query, "--format", "csv").out) == [["n"], ["3"]]


def test_a_table_says_when_it_is_cut_short(filled, cli):
    result = cli("sql", "from range(1_000_000_000_000)")
    assert result.out.split()[-1] == "999"
    assert "first 1,000 rows" in result.err
    assert cli("sql", "from range(1000)").err == ""


def test_text_in_a_table_stays_text(filled, cli):
    out = cli("sql", "select '[red]' || chr(27) || '[2J' as \"[b]\"").out
    assert "[b]" in out
    assert r"[red]\x1b[2J" in out


def test_wide_rows_become_fields(filled, cli, monkeypatch):
    monkeypatch.setattr("evodb.cli.output._UNLIMITED_WIDTH", 80)
    lines = [line.split() for line in cli("sql", "from runs limit 1").out.splitlines()]
    assert ["seed", str(2**64 - 1)] in lines


def test_listings_need_no_database(cli, db):
    columns = cli("sql", "--schema", "--json").json
    assert ("credits", "credit", "DOUBLE") in [tuple(each.values())[:3] for each in columns]
    assert "unseen: " in cli("sql", "--schema").out
    assert [each["sql"] for each in cli("sql", "--cookbook", "--json").json] == [
        recipe.sql for recipe in evodb.cookbook()
    ]
    assert cli("sql", "select 1").code == 2
    assert not list(db.parent.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["selec 1"], 'syntax error at or near "selec"'),
        (["select fitnes from trials"], '"fitness"'),
        (["from trial"], "The relations are runs, generations"),
        (["select 'a'::int"], "Could not convert"),
        (["select ?"], "parameters"),
        ([" -- nothing\n"], "empty"),
        (["select '\udcff'"], "UTF-8"),
        (["select 1; select 2"], "one query at a time"),
        (["from sqlite_scan('x', 'y')"], "loads no extensions"),
        (["--jsn"], "Unknown option"),
        (["--file", "missing.sql"], "missing.sql"),
        (["--file", "/dev/zero"], "longer than"),
        (["--recipe", "operator"], "Did you mean operators?"),
        (["select 1", "--schema"], "only one of"),
        (["select 1", "--json", "--format", "csv"], "not both"),
        (["select 1", "--run", "linkd"], "Did you mean linked?"),
        (["select 1", "--memory", "0"], "memory"),
        (["select 1", "--output", "out.xlsx"], ".csv or .parquet"),
        (["select 1", "--output", "missing/out.csv"], "No such file"),
        (["select 1", "--output", "out.csv", "--format", "latex"], "--format latex"),
        (["select interval 1 day", "--output", "out.parquet"], "Parquet can't hold"),
    ],
)
def test_bad_input_names_its_cause(filled, cli, monkeypatch, arguments, cause):
    monkeypatch.chdir(filled.parent)
    result = cli("sql", *arguments)
    assert (result.code, result.out) == (2, "")
    assert cause in result.err
    assert os.listdir() == [filled.name]  # noqa: PTH208


@pytest.mark.parametrize(
    "query",
    [
        "delete from trials",
        "update runs set name = 'x'",
        "insert into runs (run) values (9)",
        "drop view trials; select 1",
        "create table t (x int)",
        "copy runs to '{db}'",
        "explain analyze copy runs to '{db}'",
        "explain analyze delete from trials",
        "export database '{db}'",
        "attach '{db}'; select 1",
        "from read_blob('{db}')",
        "from read_csv('{db}')",
        "from glob('{db}*')",
        "install sqlite; select 1",
        "set enable_external_access = true; from read_blob('{db}')",
        "set temp_directory = '{db}'; select 1",
        "create persistent secret s (type http); select 1",
    ],
)
def test_a_query_changes_nothing_and_opens_no_file(filled, cli, monkeypatch, query):
    monkeypatch.setenv("HOME", str(filled.parent))
    before = filled.read_bytes()
    assert cli("sql", query.format(db=filled)).code == 2
    assert filled.read_bytes() == before
    assert list(filled.parent.iterdir()) == [filled]


def test_querying_in_a_writing_process_keeps_its_locks(db):
    with Script(db, 1) as script:
        script.generation()
        with evodb.connect() as session:
            assert session.sql("from trials").fetchall()
            with pytest.raises(evodb.BadInput):
                session.sql(f"from read_blob('{db}')").fetchall()
            with pytest.raises(duckdb.PermissionException):
                session.sql("from runs").to_csv(str(db))
        # Were the locks gone, this reader would take itself for the last one and remove the WAL.
        assert subprocesses.run_process("sql", "from runs").returncode == 0
        assert db.with_name(db.name + "-wal").exists()


@pytest.mark.parametrize("relation", [each.name for each in evodb.schema()])
def test_parquet_holds_the_rows(filled, cli, session, relation):
    path, query = (
        filled.with_name("OUT.Parquet"),
        f"select columns(lambda c: c != 'db') from {relation}",
    )
    expected = session.sql(query).fetchall()
    assert cli("sql", query, "--output", path, "--json").json["rows"] == len(expected)
    assert duckdb.read_parquet(str(path)).fetchall() == expected


def test_csv_keeps_numbers_and_text_apart(filled, cli):
    query = """select name as "=name", seed, -1 as n, '-1' as text, 0.1::double + 0.2 as sum,
               [1, null] as list, null as nothing, 'a,"b' || chr(10) as odd from runs limit 1"""
    assert cli("sql", query, "--output", filled.with_name("out.csv")).code == 0
    assert cli("sql", query, "--format", "csv").out == filled.with_name("out.csv").read_text()
    assert cells(filled.with_name("out.csv").read_text()) == [
        ["'=name", "seed", "n", "text", "sum", "list", "nothing", "odd"],
        ["'=first", str(2**64 - 1), "-1", "'-1", "0.30000000000000004", "[1,null]", "", 'a,"b\n'],
    ]


@given(st.text("=+-@\t\r\n '\",a1\\é", min_size=1))
def test_csv_has_no_cell_that_starts_a_formula(session, text):
    file = io.BytesIO()
    session.write_csv("select ? as a", file, [text])
    [_, [cell]] = cells(file.getvalue().decode())
    assert cell in (text, f"'{text}")
    assert not cell.strip().startswith(tuple("=+-@"))


def test_a_table_shortens_long_cells_and_says_so(filled, cli):
    query = "select range(100000) as a, [{'b': range(30)}] as c, repeat('x', 9999) as d, [7] as e"
    shown = cli("sql", query)
    assert len(shown.out) < 7500
    assert all(part in shown.out for part in ("22, 23, …]", "23, '…']}]", "xx…", "[7]"))
    assert "shortened" in shown.err
    assert cli("sql", "select [7]").err == ""
    assert len(cli("sql", query, "--json").json[0]["a"]) == 100_000


@pytest.mark.parametrize("format", ["table", "csv"])
def test_a_query_may_end_in_a_comment(filled, cli, format):
    assert "é;" in cli("sql", "select 'é;' as a; -- why", "--format", format).out


def test_a_table_computes_only_the_rows_that_it_shows(filled, cli):
    assert "first 1,000 rows" in cli("sql", "select [i] from range(1e15::bigint) t(i)").err


def test_a_new_run_is_recent_in_any_time_zone(db):
    evodb.run("random", seed=1, budget=1)
    query = "from runs where started between now() - interval 30 minute and now()"
    program = f"import evodb; assert len(evodb.sql({query!r}).fetchall()) == 1"
    subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"TZ": "Asia/Tokyo"}, check=True
    )


def test_a_failed_query_leaves_the_old_file(filled, cli):
    path = filled.with_name("out.csv")
    path.write_text("old")
    late = "select if(i < 900_000, i, error('late')) from range(1_000_000) t(i)"
    result = cli("sql", late, "--output", path)
    assert (result.code, path.read_text()) == (2, "old")
    assert "late" in result.err
    assert sorted(filled.parent.iterdir()) == [filled, path]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_output_is_never_the_database(filled, cli, link):
    link(filled, filled.with_name("out.csv"))
    before = filled.read_bytes()
    assert cli("sql", "from runs", "--output", filled.with_name("out.csv")).code == 2
    assert filled.read_bytes() == before


@pytest.mark.parametrize(
    ("form", "line"),
    [
        ("markdown", r"| \<b\>\|a_b\_ 5% | 0.33333 |"),
        ("latex", r"\textless{}b\textgreater{}\textbar{}a\_b\_ 5\% & 0.33333 \\"),
        ("csv", '"<b>|a_b_ 5%",0.3333333333333333'),
        ("json", json.dumps([{"a": "<b>|a_b_ 5%", "b": 1 / 3}], separators=(",", ":"))),
    ],
)
def test_formats_escape_their_own_markup(capsys, form, line):
    formats.print_rows(["a", "b"], iter([("<b>|a_b_ 5%", 1 / 3)]), form)
    assert line in capsys.readouterr().out.splitlines()
