import shutil
import signal
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import numpy as np
import psutil
import pytest

import evodb
from evodb.analytics.sql.statements import QueryInterrupted
from evodb.errors import BadInput, Damaged, EvodbError
from tests import subprocesses, tampering
from tests.analytics.sql.scripted import Script

ENDLESS = "select count(*) from range(10_000_000_000_000) t(i) where hash(i) = 9"
AGREEMENT = """
    select (select sum(evaluations) from runs), (select count(fitness) from trials),
           (select max(evaluations) from generations), (select max(trial) from credits)"""


def everything(session):
    return {each.name: session.sql(f"from {each.name}").fetchall() for each in evodb.schema()}


def test_a_session_keeps_its_view_while_runs_go_on(db):
    with Script(db, 1) as script:
        script.generation()
        script.generation(close=False)
        with evodb.connect() as early, evodb.connect() as unread:
            before = everything(early)
            assert before["runs"][0][5] == "running"
            script.generation()
            script.stop("solved", {"near": [1.0]})
            with Script(db, 2) as other:
                other.generation()
            assert everything(early) == everything(unread) == before
    assert len(evodb.sql("from trials").fetchall()) > len(before["trials"])


def test_relations_agree_beside_a_live_writer(db):
    arguments = ("--algo", "sane", "--seed", 1, "--budget", 10**8, "--keep-going")
    with subprocesses.started("run", *arguments, "--set", "task.steps=20"):
        subprocesses.wait_for_trials(db)
        seen = set()
        while len(seen) < 3:
            ((*counts, credited),) = evodb.sql(AGREEMENT).fetchall()
            assert len(set(counts)) == 1
            assert counts[0] - 1 <= credited <= counts[0]  # the last may be a test
            seen.add(counts[0])


def test_an_open_result_holds_no_transaction(db):
    with Script(db, 1) as script:
        script.generation()
        with evodb.connect() as session, session.query("from trials, range(1e9::int)") as result:
            result.fetch(5)
            script.generation()
            with closing(sqlite3.connect(db, timeout=5)) as outsider:
                assert outsider.execute("pragma wal_checkpoint(truncate)").fetchone() == (0, 0, 0)


def test_results_are_fetched_page_by_page(session, sample):
    with session.query("from credits") as first, session.query("select 1 a, 2 a, 3 a_1") as second:
        assert first.columns == ["run", "trial", "genotype", "credit"]
        assert first.fetch(7) == sample.rows["credits"][:7]
        assert (second.columns, second.fetch(9)) == (["a", "a_2", "a_1"], [(1, 2, 3)])
        assert list(first) == sample.rows["credits"][7:]


def test_interrupt_stops_a_query_and_leaves_the_session_usable(session):
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(lambda: session.query(ENDLESS).fetch(1))
        while not wait([answer], 0.05).done:
            session.interrupt()
    assert isinstance(answer.exception(), QueryInterrupted)
    assert session.query("select count(*) from runs").fetch(1) == [(5,)]


def test_closing_stops_a_query_and_frees_the_file(filled):
    session = evodb.connect()
    unfinished = session.query("from credits, range(1e9::int)")
    unfinished.fetch(1)
    closer = threading.Timer(0.2, session.close)
    closer.start()
    with pytest.raises(EvodbError):
        session.query(ENDLESS).fetch(1)
    closer.join()
    assert not [file for file in psutil.Process().open_files() if str(filled) in file.path]
    with pytest.raises(EvodbError, match="closed"):
        session.query("select 1")
    unfinished.close()


def test_a_dropped_relation_frees_the_file(filled):
    assert evodb.sql("select count(fitness) > 0 from trials").fetchall() == [(True,)]
    assert [each.name for each in filled.parent.iterdir()] == [filled.name]


def test_ctrl_c_exits_130_and_leaves_no_file(filled):
    with subprocesses.started("sql", ENDLESS, "--output", filled.with_name("out.csv")) as process:
        subprocesses.wait_until(lambda: list(filled.parent.glob("*.partial")))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "Traceback" not in process.stderr.read()
    assert [each.name for each in filled.parent.iterdir()] == [filled.name]


def test_a_reader_that_stops_early_ends_the_command_quietly(filled):
    with subprocesses.started("sql", "from credits, range(1e9::int)", "--format", "csv") as process:
        assert process.stdout.readline().startswith('"run"')
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_memory_is_bounded(filled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with evodb.connect(megabytes=50) as session:
        spills = "select count(*) from (select distinct hash(i) from range(4_000_000) t(i))"
        assert session.query(spills).fetch(1) == [(4_000_000,)]
        assert not (tmp_path / ".tmp").exists()
        with pytest.raises(EvodbError, match="50 MB"):
            session.query("select list(i) from range(100_000_000) t(i)").fetch(1)


def test_a_query_loads_neither_numba_nor_pandas(filled):
    program = """
import sys
from evodb.cli.main import execute
for query in ("from runs", "from generations", "from credits where trial = 2", "from genotypes"):
    assert execute(["sql", query, "--json"]) == 0
assert not {"numba", "pandas"} & set(sys.modules)"""
    done = subprocess.run(
        [subprocesses.command()[0], "-c", program], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


class TestSeveralDatabases:
    @pytest.fixture
    def both(self, filled):
        other = filled.with_name("other.sqlite")
        with Script(other, 8) as one, Script(other, 9, name="linked") as two:
            one.generation()
            two.generation()
        return [filled, other], two.rows

    def test_ids_stay_apart(self, both):
        dbs, rows = both
        found = evodb.sql("select run, db, db_run from runs where run > 4", db=dbs).fetchall()
        first, second = map(str, dbs)
        assert found == [(5, first, 5), (1_000_001, second, 1), (1_000_002, second, 2)]
        credits = evodb.sql("from credits where run = 1000002", db=dbs).fetchall()
        assert credits == [(1_000_002, *row[1:]) for row in rows["credits"]]

    @pytest.mark.parametrize(
        ("chosen", "runs"),
        [("1", [1]), ("1000001", [1_000_001]), ("linked", [2, 1_000_002]), ("=first", [1])],
    )
    def test_run_takes_an_id_or_a_name(self, both, cli, chosen, runs):
        (first, second), _ = both
        query = "select distinct run from trials order by run"
        found = cli("sql", query, "--db", first, "--db", second, "--run", chosen, "--json").json
        assert [row["run"] for row in found] == runs

    def test_one_file_under_two_names_counts_once(self, filled):
        link = filled.with_name("link.sqlite")
        link.symlink_to(filled)
        assert len(evodb.sql("from runs", db=[filled, link]).fetchall()) == 5

    def test_ids_that_would_collide_are_refused(self, both):
        dbs, _ = both
        tampering.execute(dbs[0], "update sqlite_sequence set seq = 1000000 where name = 'runs'")
        with Script(dbs[0], 1), pytest.raises(BadInput, match="can only be the last"):
            evodb.connect(db=dbs)


class TestDamage:
    @pytest.mark.parametrize("query", ["select max(fitness) from trials", "from credits"])
    @pytest.mark.parametrize("at", [0, 0.5, 0.99])
    def test_a_flipped_bit(self, filled, cli, query, at):
        tampering.flip_a_bit(filled, 2, "trials", at)
        for options in ([], ["--output", filled.with_name("out.parquet")]):
            result = cli("sql", query, *options)
            assert (result.code, result.out) == (1, "")
            assert "Run 2 is damaged: wrong checksum at trials 1 to" in result.err
            assert "Traceback" not in result.err
        assert not filled.with_name("out.parquet").exists()
        assert cli("sql", f"{query} where run != 2").code == 0

    def test_a_relation_raises_too(self, filled):
        tampering.flip_a_bit(filled, 2, "trials")
        with pytest.raises(Exception, match="Run 2 is damaged"):
            evodb.sql("select count(*) from credits").fetchall()

    @pytest.mark.parametrize("which", ["min", "max"])
    def test_a_missing_event(self, filled, which):
        chosen = f"select {which}(position) from events where run = 3 and kind = 'trials'"
        tampering.execute(filled, f"delete from events where position = ({chosen})")
        with evodb.connect() as session, pytest.raises(Damaged, match=r"trial \d+ is missing"):
            session.query("select count(*) from trials").fetch(1)

    @pytest.mark.parametrize(
        ("change", "relation"),
        [
            ("delete from generations where run = 1 and generation = 2", "generations"),
            ("update generations set diversity = 'x'", "generations"),
            ("update runs set tally = x'00'", "trials"),
            ("update runs set config = '{'", "runs"),
            ("update runs set unseen = '[1'", "unseen"),
            ("update runs set evaluations = 'many'", "runs"),
            ("update runs set seed = 'x'", "runs"),
            ("update events set payload = 'text'", "trials"),
        ],
    )
    def test_a_spoilt_table(self, filled, cli, change, relation):
        tampering.execute(filled, change)
        result = cli("sql", f"from {relation}")
        assert (result.code, result.out) == (1, "")
        assert "damaged" in result.err

    def test_a_file_cut_short(self, filled, cli):
        short = filled.with_name("short.sqlite")
        shutil.copy(filled, short)
        short.write_bytes(short.read_bytes()[: short.stat().st_size // 2])
        result = cli("sql", "select sum(fitness) from trials", "--db", short)
        assert (result.code, result.out) == (1, "")
        assert "damaged" in result.err

    @pytest.mark.parametrize("relation", ["trials", "generations"])
    def test_a_run_deleted_meanwhile_is_no_damage(self, filled, relation):
        with evodb.connect() as session:
            evodb.delete(2)
            with pytest.raises(BadInput, match="Run 2 was deleted"):
                list(session.query(f"from {relation}"))


def test_an_empty_choice_is_not_taken_for_everything(filled):
    assert evodb.sql("select run from runs", runs=[]).fetchall() == []
    assert evodb.sql("select count(*) from trials", runs=[]).fetchall() == [(0,)]
    assert evodb.sql("select run from runs", runs=np.int64(1)).fetchall() == [(1,)]
    with pytest.raises(BadInput, match="list of databases is empty"):
        evodb.connect(db=[])
