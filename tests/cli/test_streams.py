import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

import evodb
from tests.subprocesses import command, run_process

NOISY = """
import atexit, ctypes, os, sys
puts = ctypes.CDLL(None).puts
print("imported")
atexit.register(print, "leaving")
def fitness(network):
    puts(b"from C")
    print("from Python")
    print("a complaint", file=sys.stderr)
    os.system("echo from a child")
    return 0.0
fitness.inputs = fitness.outputs = 1
"""
RUN = ("run", "--algo", "cne", "--task", "world.py:fitness", "--budget", 3)


def test_whatever_a_task_prints_goes_to_stderr(module):
    module("world", NOISY)
    ended = run_process(*RUN, "--json")
    assert json.loads(ended.stdout)["status"] == "exhausted"
    printed = {"imported", "from C", "from Python", "from a child", "leaving"}
    assert printed <= set(ended.stderr.splitlines())


def test_a_task_that_takes_over_the_streams_hides_no_error(module):
    source = """
        import io, sys
        sys.stdout.close()
        sys.stderr = io.StringIO()
    """
    module("world", source)
    ended = run_process(*RUN)
    assert ended.returncode == 2
    assert ended.stderr.startswith("Error: ")
    assert "fitness" in ended.stderr


@pytest.mark.parametrize(("ends", "workers"), [(os.pipe, 2), (pty.openpty, 1)])
def test_a_run_goes_on_when_its_display_is_gone(module, ends, workers):
    module("world", NOISY + "sys.stdin.read()")
    reader, writer = ends()
    streams = {"stdin": subprocess.PIPE, "stdout": writer, "stderr": writer}
    with subprocess.Popen(command(*RUN, "--workers", workers), **streams) as process:
        os.close(writer)
        assert os.read(reader, 8) == b"imported"
        os.close(reader)
    assert (process.returncode, evodb.show(1).status) == (0, "exhausted")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("words", "redirection", "cause"),
    [
        (["--help"], ">/dev/full", "No space left on device"),
        (["runs", "--json"], ">/dev/full", "No space left on device"),
        (["show", 1], "<&- >&-", "Bad file descriptor"),
    ],
)
def test_output_that_is_lost_is_a_failure(db, words, redirection, cause):
    evodb.run("sane", budget=1)
    line = ["sh", "-c", f'"$@" {redirection}', "sh", *command(*words)]
    ended = subprocess.run(line, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (1, f"Error: Can't write to stdout: {cause}.\n")


def test_latin_1_gets_valid_json_and_a_readable_table(db):
    evodb.run("sane", budget=1, name="é漢😀")
    options = {"env": os.environ | {"PYTHONIOENCODING": "latin-1"}}
    (run,) = json.loads(subprocess.check_output(command("runs", "--json"), **options))
    assert run["name"] == "é漢😀"
    table = subprocess.check_output(command("runs"), **options).decode("latin-1")
    assert "-----" in table
    assert r"é\u6f22\U0001f600" in table


def test_an_error_with_a_file_name_that_is_not_utf_8_is_recorded_and_printed(cli, module):
    source = """
        calls = []
        def fitness(network):
            calls.append(1)
            if len(calls) > 60:
                raise OSError("no level in caf\\udce9.txt")
            return 0.0
        fitness.inputs = fitness.outputs = 1
    """
    module("world", source)
    failed = cli(*RUN[:-1], 200)
    assert failed.code == 1
    assert r"no level in caf\udce9.txt" in failed.err
    assert r"no level in caf\udce9.txt" in evodb.show(1).error
