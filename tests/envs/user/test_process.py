"""Users' code shares a process with evodb: its generators, its threads and its clock."""

import random
import signal
import subprocess
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evodb
from evodb.compiled.clock import working_seconds
from evodb.envs.user.generators import borrowed_globals, seed_globals
from evodb.envs.user.timeouts import TimedOut, time_limit

SHAPE = {"task.inputs": 1, "task.outputs": 1}


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


@pytest.mark.parametrize("kind", [np.random.MT19937, np.random.PCG64])
@pytest.mark.filterwarnings("ignore:get_state and legacy")
def test_numpys_generator_goes_on_as_if_it_had_not_been_borrowed(kind):
    usual = np.random.get_bit_generator()
    np.random.set_bit_generator(kind(7))
    try:
        drawn = [np.random.normal()]  # it keeps a second number for the next call
        with borrowed_globals():
            np.random.normal(size=4)
        drawn += np.random.normal(size=3).tolist()
    finally:
        np.random.set_bit_generator(usual)
    assert drawn == np.random.RandomState(kind(7)).normal(size=4).tolist()


def test_runs_in_threads_get_their_solo_digests(db):
    def fitness(network):
        time.sleep(0.001)
        return network([np.random.rand()])[0] + random.random()

    def start(seed):
        return evodb.run("cne", fitness, seed=seed, budget=60, settings=SHAPE)

    alone = [start(1), start(2)]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(start, (1, 2)))
    assert [run.digest for run in together] == [run.digest for run in alone]


def test_only_the_borrower_gets_seeded_entropy():
    def draw():
        return np.random.default_rng().random()

    def draws():
        with borrowed_globals(), ThreadPoolExecutor(1) as pool:
            seed_globals(1)
            return draw(), draw(), pool.submit(draw).result()

    first, second = draws(), draws()
    assert first[:2] == second[:2]
    assert len({*first, second[2], draw(), draw()}) == 6


def test_torchs_generator_is_seeded_and_given_back(monkeypatch):
    generator = types.SimpleNamespace(state="the caller's")
    generator.get_state = lambda: generator.state
    generator.set_state = generator.manual_seed = lambda state: setattr(generator, "state", state)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(default_generator=generator))
    with borrowed_globals():
        seed_globals(7)
        assert generator.state == 7
    assert generator.state == "the caller's"


def test_a_hang_in_another_thread_times_out():
    def hang():
        with time_limit(0.1):
            while True:
                time.sleep(0.01)

    with ThreadPoolExecutor(1) as pool, pytest.raises(TimedOut, match=r"test_process.py, line"):
        pool.submit(hang).result()


def test_a_tasks_own_alarm_leaves_the_limit_alone():
    outer = signal.getitimer(signal.ITIMER_REAL)
    with pytest.raises(TimedOut), time_limit(0.1):
        signal.alarm(0)
        time.sleep(60)
    signal.setitimer(signal.ITIMER_REAL, *outer)


def test_suspended_time_does_not_count():
    script = """
import os, signal, time
from evodb.envs.user.timeouts import time_limit
with time_limit(1.5):
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
    time.sleep(0.2)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(2)
        while process.poll() is None:
            process.send_signal(signal.SIGCONT)
            time.sleep(0.05)
    assert process.returncode == 0


def test_importing_is_not_charged(module):
    module(
        "heavy", "import time\nend = time.thread_time() + 0.1\nwhile time.thread_time() < end: 0"
    )
    sys.path.append("")
    before = working_seconds()
    __import__("heavy")
    assert 0 <= working_seconds() - before < 0.05


def test_work_that_a_task_hands_on_is_charged():
    script = "import time\nwhile time.process_time() < 0.1: pass"
    before = working_seconds()
    with borrowed_globals():
        thread = threading.Thread(target=burn, args=[0.1])
        thread.start()
        thread.join()
        subprocess.run([sys.executable, "-c", script], check=True)
    assert working_seconds() - before >= 0.19
