import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import evodb
from tests.subprocesses import run_process

PRELUDE = """
import multiprocessing, os, signal, sys, time
from signal import SIGHUP, SIGINT, SIGTERM, raise_signal
from evodb.runner.signals import raise_if_stopping, shielded, stoppable
signal.signal(SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
"""
TASK = """
import os, signal
calls = 0
def fitness(network):
    global calls
    calls += 1
    if calls >= 60:
        {action}
    return 0.0
fitness.inputs = fitness.outputs = 1
"""


def script(source):
    command = [sys.executable, "-u", "-c", PRELUDE + textwrap.dedent(source)]
    options = {"capture_output": True, "text": True, "start_new_session": True, "timeout": 100}
    return subprocess.run(command, **options)


def whole_without_its_log(db):
    """The runs in a copy of the main file alone."""
    return evodb.runs(db=shutil.copy(db, db.with_name("copy.sqlite")))


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_the_signal_has_its_usual_effect_after_the_outermost_block(name):
    ended = script(f"""
        try:
            with stoppable():
                try:
                    with stoppable():
                        raise_signal({name})
                finally:
                    raise_signal({name})  # as a closing terminal does
                    print("closed")
        except KeyboardInterrupt:
            print("survived")
    """)
    assert (ended.returncode, ended.stdout) == (-getattr(signal, name), "closed\n")


def test_a_scripts_own_handler_runs_once_afterwards_and_an_ignored_signal_stays_ignored():
    ended = script("""
        signal.signal(SIGHUP, signal.SIG_IGN)
        signal.signal(SIGTERM, lambda *_: print("handler"))
        try:
            with stoppable():
                raise_signal(SIGHUP)
                with shielded():
                    raise_signal(SIGTERM)
                    print("committed")
        except KeyboardInterrupt:
            print("stopped")
        with stoppable():
            raise_if_stopping()
        raise_signal(SIGTERM)
    """)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert ended.stdout.split() == ["committed", "handler", "stopped", "handler"]


@pytest.mark.parametrize("handler", ["lambda *_: None", "lambda *_: sys.exit(3)"])
def test_a_handler_that_a_task_installs_does_not_hide_the_signal(handler):
    ended = script(f"""
        with stoppable():
            signal.signal(SIGTERM, {handler})
            raise_signal(SIGTERM)
            with shielded():
                pass
            raise_if_stopping()
            print("went on")
    """)
    assert (ended.returncode, ended.stdout) == (-signal.SIGTERM, "")


def test_a_pool_that_a_task_terminates_prints_nothing_and_stops_no_run():
    ended = script("""
        with stoppable():
            for _ in range(10):
                with multiprocessing.get_context("fork").Pool(2) as pool:
                    pool.apply_async(time.sleep, [100])
            print("went on")
    """)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "went on\n", "")


@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_a_terminals_signal_ends_a_tasks_pool_quietly(name):
    ended = script(f"""
        signal.signal(SIGINT, signal.default_int_handler)
        try:
            with stoppable(pass_on=False), multiprocessing.get_context("fork").Pool(1) as pool:
                pool.apply(abs, [1])
                os.killpg(0, {name})
                time.sleep(100)
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "stopped\n", "")


def test_kill_ends_a_script_and_leaves_a_whole_file(db, module):
    module("world", TASK.format(action="signal.raise_signal(signal.SIGTERM)"))
    ended = script("""
        import evodb
        try:
            evodb.run("cne", "world.py:fitness")
        except KeyboardInterrupt:
            print("survived")
    """)
    assert (ended.returncode, ended.stdout, ended.stderr) == (-signal.SIGTERM, "", "")
    (run,) = whole_without_its_log(db)
    assert (run.status, run.evaluations > 0) == ("interrupted", True)


def test_a_hangup_stops_the_command_cleanly(db, module):
    module("world", TASK.format(action="signal.raise_signal(signal.SIGHUP)"))
    ended = run_process(
        *("run", "--algo", "cne", "--task", "world.py:fitness"),
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    assert ended.returncode == 130
    assert "Carry on with: evodb resume 1" in ended.stderr
    assert whole_without_its_log(db)[0].evaluations > 0


def test_a_task_that_changes_directory_does_not_move_the_database(module):
    folder = Path.cwd()
    (folder / "assets").mkdir()
    module("world", "import os; os.chdir('assets')" + TASK.format(action="pass"))
    for _ in range(2):
        evodb.run("cne", "world.py:fitness", budget=3, db="here.sqlite")
    assert (Path.cwd(), list(folder.glob("assets/*"))) == (folder, [])
    assert len(evodb.runs(db=folder / "here.sqlite")) == 2
