"""Which files evodb opens, and what it does to them."""

import os
import resource
import shutil
import signal
from types import SimpleNamespace

import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import evodb
from evodb.store import location, schema
from evodb.store.database import Database
from evodb.store.migrate import upgrade
from tests import tampering
from tests.analytics.lineage.by_hand import by_hand, small_family
from tests.subprocesses import run_process

RUN = ("run", "--algo", "sane", "--budget", 20)
READING = [
    ("runs",),
    ("show", 1),
    ("replay", 1),
    ("check",),
    ("sql", "from trials"),
    ("lineage", 1),
]


def foreign(db):
    tampering.execute(db, "create table runs (run integer)")


def foreign_wal(db):
    tampering.execute(db, "pragma journal_mode = wal")
    foreign(db)


def newer(db):
    evodb.run("sane", budget=1)
    tampering.execute(db, "update alembic_version set version_num = '9999'")


def text(db):
    db.write_text("seed,fitness\n" * 100)


@pytest.mark.parametrize("command", [RUN, ("resume",), *READING])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (foreign, "another program's"),
        (foreign_wal, "another program's"),
        (newer, "newer evodb"),
        (text, "isn't an SQLite file"),
    ],
)
def test_other_files_are_refused_by_name_and_left_alone(db, cli, make, cause, command):
    make(db)
    before, neighbours = db.read_bytes(), sorted(db.parent.iterdir())
    result = cli(*command)
    assert result.code == 2
    assert str(db) in result.err
    assert cause in result.err
    assert (db.read_bytes(), sorted(db.parent.iterdir())) == (before, neighbours)


@pytest.mark.parametrize("command", [("resume",), *READING])
def test_only_a_new_run_creates_a_database(db, cli, command):
    result = cli(*command)
    assert (result.code, "no database" in result.err) == (2, True)
    assert not list(db.parent.iterdir())


def test_an_empty_file_becomes_a_database(db):
    db.touch()
    assert evodb.run("sane", budget=5).run == 1


@pytest.mark.parametrize(
    "name", ["with space/é ü.sqlite", "100%25/a#b?mode=ro.db", "it's/[x]$HOME"]
)
def test_awkward_paths(tmp_path, cli, name):
    path = tmp_path / name
    path.parent.mkdir()
    for command in (RUN, *READING):
        assert cli(*command, "--db", path).code == 0
    assert sorted(each.name for each in path.parent.iterdir()) == [path.name, f"{path.name}-locks"]


def test_a_missing_folder_and_a_folder_as_file_are_named(tmp_path, cli):
    assert "doesn't exist" in cli(*RUN, "--db", tmp_path / "no/x.sqlite").err
    assert "is a folder" in cli(*RUN, "--db", tmp_path).err


def test_a_network_file_system_is_refused_with_the_way_out(db, cli, monkeypatch):
    mount = SimpleNamespace(mountpoint=str(db.parent), fstype="nfs4")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [mount])
    result = cli(*RUN)
    assert (result.code, db.exists()) == (2, False)
    assert "nfs4" in result.err
    assert "evodb merge" in result.err


@pytest.mark.parametrize("kind", ["virtiofs", "fuse.grpcfuse", "vboxsf", "drvfs", "9p"])
def test_a_shared_folder_gets_a_rollback_journal(db, monkeypatch, tmp_path_factory, kind):
    small_family(db)
    location._file_system.cache_clear()
    mount = SimpleNamespace(mountpoint=str(db.parent), fstype=kind)
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [mount])
    with by_hand(db):
        assert [run.status for run in evodb.runs()] == ["exhausted", "running"]
        assert sorted(each.name for each in db.parent.iterdir()) == [db.name, f"{db.name}-locks"]
    assert tampering.execute(db, "pragma journal_mode") == [("delete",)]
    small_family(local := tmp_path_factory.mktemp("local") / "evodb.sqlite")
    evodb.restore(local)
    assert tampering.execute(db, "pragma journal_mode") == [("delete",)]
    assert evodb.check().ok


def test_commits_are_synced_past_the_drives_cache(db):
    with Database(db, "create") as database, database.reading() as connection:
        assert connection.exec_driver_sql("pragma fullfsync").scalar() == 1
        assert connection.exec_driver_sql("pragma synchronous").scalar() >= 2


@pytest.mark.parametrize("command", [RUN, ("runs",), ("merge", "x"), ("backup", "x")])
def test_paths_that_lead_nowhere_are_named(tmp_path, cli, command):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "file").touch()
    os.mkfifo(tmp_path / "pipe")
    for path, cause in [
        ("~nouser/x", "no home folder ~nouser"),
        (tmp_path / "loop", "symbolic links"),
        (tmp_path / "loop/x", "symbolic links"),
        (tmp_path / "file/x", "Not a directory"),
        (tmp_path / ("x" * 300), "too long"),
    ]:
        result = cli(*command, "--db", path)
        assert (result.code, cause in result.err) == (2, True), result.err
    assert cli(*command, "--db", tmp_path / "pipe").code == 2


def test_an_output_file_keeps_its_mode(db, cli, tmp_path):
    small_family(db)
    output = tmp_path / "private.csv"
    output.touch(0o600)
    assert cli("sql", "from trials", "--output", output).code == 0
    assert (output.stat().st_mode & 0o777, output.stat().st_size > 0) == (0o600, True)


def test_a_read_only_folder_serves_every_reading_command(db, cli, monkeypatch):
    evodb.run("sane", budget=50)
    shutil.rmtree(f"{db}-locks")
    db.parent.chmod(0o555)
    before = db.parent.stat().st_mtime_ns
    if os.geteuid() == 0:  # modes don't bind root, so check that nothing is made instead
        monkeypatch.setattr(os, "access", lambda _, mode: not mode & os.W_OK)
    assert [cli(*command).code for command in READING] == [0] * len(READING)
    assert "read-only" in cli(*RUN).err
    assert db.parent.stat().st_mtime_ns == before
    db.parent.chmod(0o755)


def test_the_main_file_alone_is_whole_after_a_run_beside_a_reader(db, tmp_path):
    evodb.run("sane", budget=5)
    with Database(db):
        process = run_process(*RUN)
    assert process.returncode == 0
    assert len(evodb.runs(db=shutil.copy(db, tmp_path / "copy.sqlite"))) == 2


def test_a_full_disk_is_named_and_the_run_resumes_to_the_same_digest(db):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    unbroken = evodb.run(
        "sane",
        seed=0,
        budget=30_000,
        keep_going=True,
        settings={"task.steps": 30},
        db=db.with_name("other"),
    )
    options = ("--seed", 0, "--budget", 30_000, "--keep-going", "--set", "task.steps=30")
    process = run_process("run", "--algo", "sane", *options, preexec_fn=limit_file_size)
    assert process.returncode == 1
    assert "Is the disk full" in process.stderr
    assert "Traceback" not in process.stderr
    assert evodb.show(1).status == "interrupted"
    assert evodb.resume().digest == unbroken.digest


def test_the_migrations_make_the_schema_that_the_code_uses(db):
    with Database(db, "create") as database, database.reading() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_a_failed_migration_leaves_no_half_schema(db, monkeypatch):
    def die(connection):
        upgrade(connection)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("evodb.store.migrate.upgrade", die)
        with pytest.raises(KeyboardInterrupt):
            Database(db, "create")
    assert tampering.execute(db, "select name from sqlite_master") == []
    assert evodb.run("sane", budget=5).status == "exhausted"


@pytest.mark.parametrize("given", [5, 0, b"evodb.sqlite"])
@pytest.mark.parametrize("call", [evodb.runs, evodb.connect])
def test_a_database_that_is_no_path_is_refused(call, given):
    with pytest.raises(evodb.BadInput, match="Expected the path of a file"):
        call(db=given)
