import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import evodb
from evodb.errors import RunFailed
from evodb.parallel import workers
from tests.subprocesses import started, wait_until

FAULTY = """
import os, pathlib, sys, time

def fitness(network):
    output = network([1.0, -1.0])[0]
    if output > 0.8 and pathlib.Path("broken").exists():
        pathlib.Path("reached").touch()
        {fault}
    return output

fitness.inputs, fitness.outputs = 2, 1
"""
SWALLOWING = "while True:\n            try: time.sleep(9)\n            except Exception: pass"


def alive(processes):
    def runs(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(runs, processes))


@pytest.mark.parametrize(
    ("fault", "count", "cause"),
    [
        ("raise KeyError('lost')", 2, r"KeyError: 'lost' \(at .*faulty.py, line 8\)"),
        ("sys.exit(3)", 1, "SystemExit: 3"),
        ("return 'many'", 1, "must return a number"),
        ("os.kill(os.getpid(), 9)", 2, "killed by signal 9"),
        (SWALLOWING, 1, r"hung at .*faulty.py, line \d+, for task.timeout = 0.5 s"),
        ("sum(range(10**15))", 2, "hung"),
    ],
    ids=["raises", "exits", "returns text", "kills its worker", "hangs", "hangs in C"],
)
def test_a_faulty_task_is_recorded_and_resumes_once_fixed(module, fault, count, cause):
    module("faulty", FAULTY.format(fault=fault))
    options = {"seed": 1, "budget": 150, "settings": {"task.timeout": 0.5}}
    whole, before = evodb.run("sane", "faulty:fitness", **options), psutil.Process().children()
    Path("broken").touch()
    with pytest.raises(RunFailed, match=cause) as failure:
        evodb.run("sane", "faulty:fitness", workers=count, **options)
    failed = evodb.show(2)
    assert failed.status == "failed"
    assert failed.error in str(failure.value)
    assert psutil.Process().children() == before
    Path("broken").unlink()
    assert evodb.resume(2).digest == whole.digest


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_workers_hold_no_lock_and_end_with_their_driver(module, how):
    module("faulty", FAULTY.format(fault="time.sleep(600)"))
    Path("broken").touch()
    arguments = ("--algo", "sane", "--task", "faulty:fitness", "--seed", 1, "--budget", 150)
    with started("run", *arguments, "--workers", 2) as driver:
        wait_until(Path("reached").exists)
        children = psutil.Process(driver.pid).children()
        assert children
        # A worker that is being launched has its parent's files until it executes its own program.
        wait_until(
            lambda: not any("sqlite" in f.path for c in children for f in c.open_files()), 30
        )
        driver.send_signal(how)
        assert driver.wait(60) == {signal.SIGKILL: -9, signal.SIGTERM: 130}[how]
        wait_until(lambda: not alive(children), 30)
    assert evodb.show(1).status == "interrupted"
    Path("broken").unlink()
    assert evodb.resume().evaluations == 150


def test_a_built_in_task_has_the_same_digest_with_workers(db, monkeypatch):
    options = {"seed": 3, "budget": 300, "keep_going": True}
    alone = evodb.run("sane", "gym:CartPole-v1", **options)
    monkeypatch.setattr(workers, "_WORTH_SENDING", 0.0)
    seen = set()
    shared = evodb.run(
        "sane",
        "gym:CartPole-v1",
        workers=2,
        progress=lambda _: seen.update(psutil.Process().children()),
        **options,
    )
    assert len(seen) >= 2
    assert (shared.digest, shared.unseen) == (alone.digest, alone.unseen)


def test_an_environment_from_a_script_reaches_workers_and_runs_only_there(db, tmp_path):
    script = tmp_path / "train.py"
    script.write_text("""
import os, evodb, gymnasium

class Steps(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(3)
    max_episode_steps, reward_threshold = 5, 10

    def reset(self, *, seed=None, options=None):
        assert (os.getpid() == driver) == (workers == 1)
        return seed % 3, {}

    def step(self, action):
        return (action + 1) % 3, action, False, False, {}

driver = os.getpid()
for workers in (1, 2):
    evodb.run("sane", Steps, seed=1, workers=workers)

workers = 2
gymnasium.register("Steps-v0", Steps)
evodb.sweep("sane", "gym:Steps-v0", seeds=[1], workers=1)
""")
    subprocess.run([sys.executable, script], check=True)
    alone, shared, swept = evodb.runs()
    assert swept.digest == alone.digest
    assert (shared.status, shared.digest, shared.unseen) == ("solved", alone.digest, alone.unseen)
    with pytest.raises(evodb.BadInput, match="defined in a script"):
        evodb.replay(1)


def test_a_scripts_task_may_use_a_pool_of_its_own(db, tmp_path):
    script = tmp_path / "train.py"
    script.write_text("""
import multiprocessing, evodb

def simulate(output):
    return -abs(output - 0.6)

def fitness(network):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(simulate, [network([1.0])[0]])

fitness.inputs = fitness.outputs = 1
for workers in (1, 2):
    evodb.run("random", fitness, seed=1, budget=3, workers=workers)
""")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    alone, shared = evodb.runs()
    assert (shared.status, shared.digest) == ("exhausted", alone.digest)
