import csv
import json
import resource
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from pyarrow import parquet

import evodb
from tests.analytics.lineage.by_hand import small_family
from tests.subprocesses import run_process
from tests.tampering import flip_a_bit

HOSTILE = '=x" ]; 9 -> 9 \\N &lt; <b>\x1b\\'


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def listing(db):
    return {path.name for path in db.parent.iterdir()} - {db.name, db.name + "-locks"}


def test_the_phylogeny_has_every_genotype(db):
    small_family(db, operator=HOSTILE)
    evodb.export(1, "alife", output=db.with_name("tree.csv"))
    head, *rows = read_csv(db.with_name("tree.csv"))
    assert (
        ",".join(head) == "id,ancestor_list,origin_time,destruction_time,operator,fitness,horizon"
    )
    assert [row.pop() for row in rows] == [""] * 6
    assert rows == [
        ["1", "[]", "0", "1", "made", "30"],
        ["2", "[]", "0", "1", "made", "9"],
        ["3", "[1,2]", "1", "2", "'" + HOSTILE, "40"],
        ["4", "[1]", "1", "2", "made", "20"],
        ["5", "[3,4]", "2", "", "'" + HOSTILE, "50"],
        ["6", "[2]", "3", "", "made", "5"],
    ]


def test_the_phylogeny_of_one_blueprint_has_only_its_ancestors(db):
    small_family(db)
    evodb.export(1, output=db.with_name("tree.csv"), blueprint=3)
    rows = [row[:4] for row in read_csv(db.with_name("tree.csv"))[1:]]
    assert rows == [["1", "[]", "0", "0"], ["3", "[1]", "1", "1"]]


def test_dot_keeps_users_text_inside_its_labels(db):
    small_family(db, HOSTILE, operator=HOSTILE)
    evodb.export(1, output=db.with_name("tree.dot"), genotype=5, depth=1)
    lines = db.with_name("tree.dot").read_text().splitlines()
    assert lines[1] == (
        r'  label="=x\" ]; 9 -> 9 \\N &amp;lt; <b>\\x1b\\: the ancestors of genotype 5'
        r'\nancestors beyond depth 1 are left out";'
    )
    assert lines[-3:] == ["  3 -> 5;", "  4 -> 5 [style=dashed];", "}"]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_reads_the_dot_file(db):
    small_family(db, HOSTILE, operator=HOSTILE)
    evodb.export(1, output=db.with_name("tree.dot"), genotype=5)
    graph = json.loads(subprocess.check_output(["dot", "-Tjson", db.with_name("tree.dot")]))
    assert (len(graph["objects"]), len(graph["edges"])) == (5, 5)
    picture = subprocess.check_output(["dot", "-Tsvg", db.with_name("tree.dot")])
    drawn = ElementTree.fromstring(picture).itertext()
    assert HOSTILE.replace("\x1b", "\\x1b") + ", generation 1" in drawn


def test_parquet_holds_the_rows_of_that_run_alone(db, cli):
    small_family(db)
    small_family(db)
    folder = db.with_name("tables")
    for _ in range(2):
        result = cli("export", 2, "--format", "parquet", "--output", folder, "--json").json
    assert sorted(result["files"]) == sorted(map(str, folder.iterdir()))
    trials = parquet.read_table(folder / "trials.parquet").to_pydict()
    assert (trials["run"], trials["fitness"]) == ([2] * 6, [10, 20, 30, None, 50, 5])
    assert parquet.read_table(folder / "credits.parquet").num_rows == 10


@pytest.mark.parametrize("format", ["json", "parquet"])
def test_no_database_is_ever_overwritten(db, cli, format):
    small_family(db)
    shutil.copy(db, db.with_name("copy.db"))
    db.with_name("soft").symlink_to(db)
    db.with_name("hard").hardlink_to(db)
    before = db.read_bytes()
    sides = [db.name + side for side in ("", "-wal", "-shm", "-locks", "-locks/write.lock")]
    for name in [*sides, "copy.db", "soft", "hard"]:
        result = cli("export", 1, "--format", format, "--output", db.parent / name)
        assert (result.code, "Won't write" in result.err) == (2, True), name
    assert db.read_bytes() == db.with_name("copy.db").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--output", "out.txt"], "Name a format"),
        (["--output", "out", "--format", "pyton"], "Did you mean python"),
        (["--output", "absent/out.json"], "No such file or directory"),
        (["--output", ".", "--format", "json"], "isn't an ordinary file"),
        (["--output", "out.json", "--blueprint", 99], "no blueprint 99"),
        (["--output", "out.py", "--genotype", 1], "--genotype doesn't apply"),
    ],
)
def test_a_bad_request_writes_nothing(db, cli, monkeypatch, arguments, message):
    small_family(db)
    monkeypatch.chdir(db.parent)
    result = cli("export", 1, *arguments)
    assert (result.code, message in result.err, listing(db)) == (2, True, set())


def test_a_failed_export_keeps_the_old_file(db, cli):
    small_family(db)
    db.with_name("tree.csv").write_text("old")
    flip_a_bit(db, 1, "selections")
    assert cli("export", 1, "--output", db.with_name("tree.csv")).code == 1
    assert cli("export", 1, "--format", "parquet", "--output", db.with_name("tables")).code == 1
    assert (db.with_name("tree.csv").read_text(), listing(db)) == ("old", {"tree.csv"})


def test_a_full_disk_leaves_no_half_file(db):
    small_family(db, operator="x" * 100_000)
    result = run_process(
        *("export", 1, "--output", db.with_name("tree.csv")),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert (result.returncode, "File too large" in result.stderr, listing(db)) == (1, True, set())


def test_an_export_replaces_an_earlier_one_but_not_the_users_code(db, cli):
    evodb.run("cne", seed=1, budget=20)
    path = db.with_name("walk.py")
    for _ in range(2):
        assert cli("export", 1, "-o", path).code == 0
    path.write_text("class Walk: ...\n")
    for format in ("python", "json"):
        result = cli("export", 1, "-o", path, "--format", format)
        assert (result.code, "code that evodb didn't export" in result.err) == (2, True)
    assert path.read_text() == "class Walk: ...\n"
    assert not list(db.parent.glob("*.partial"))
