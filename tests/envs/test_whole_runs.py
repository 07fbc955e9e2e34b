import json
import os
import platform
import subprocess
import sys

import pytest

import evodb

TASKS = ["double-pole", "double-pole-classic", "dpnv", "snake", "platformer"]
PAIRS = [
    ("eusane", "double-pole"),
    ("neat", "dpnv"),
    ("bagging", "snake"),
    ("auto", "pendulum"),
]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("algo", ["sane", "eusane"])
def test_the_symbiotic_algorithms_run_on_every_task(db, algo, task):
    run = evodb.run(algo, task, seed=0, budget=150, keep_going=True)
    assert run.evaluations == 150
    assert run.config["algo"]["recurrent"] == (task == "dpnv")
    assert bool(run.unseen) == (task in ("snake", "platformer"))
    assert evodb.replay(run.run).identical


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs x86-64 code")
def test_kernels_for_plain_x86_64_give_the_same_digests(db):
    script = (
        "import evodb, json;"
        f"print(json.dumps([evodb.run(*pair, seed=0, budget=600).digest for pair in {PAIRS}]))"
    )
    plain = os.environ | {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=plain)
    assert json.loads(printed) == [evodb.run(*pair, seed=0, budget=600).digest for pair in PAIRS]
