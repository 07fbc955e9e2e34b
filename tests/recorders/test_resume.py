"""A recorded loop that is stopped in any way resumes, and ends as the unbroken loop does."""

import collections
import os
import random
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evodb
from evodb.recorders import open_run
from evodb.recorders.state import MAX_STATE_BYTES, pack_state, unpack_state
from tests.recorders.loops import climb

GENERATIONS = 8


def recorder(name="mine", **options):
    return evodb.Recorder("climb", "bowl", minimise=True, name=name, resume=True, **options)


def whole(every=1):
    with recorder("whole") as unbroken:
        climb(unbroken, GENERATIONS, every)
    return unbroken.run.digest


def stopping_at(place, stop):
    def at(*now):
        if now == place:
            stop()

    return at


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("every", [1, 3, 100])
def test_a_loop_resumes_from_its_state_however_often_it_saves_one(db, every):
    for place in [(1, "born"), (4, "logged"), (4, "born"), (5, "logged")]:
        with suppress(KeyboardInterrupt), recorder() as stopped:
            climb(stopped, GENERATIONS, every, stopping_at(place, interrupt))
    with recorder() as last:
        climb(last, GENERATIONS, every)
    assert (last.run.run, last.run.status, last.run.digest) == (1, "exhausted", whole(every))
    assert evodb.check().problems == []


# One process forks a child for each kill, which spares the imports.
KILLS = """
import os, signal, sys, time
import evodb
from evodb.recorders import open_run
from tests.recorders.loops import climb
evodb.Recorder("a", "b").close()
for name, place, quiet in eval(sys.argv[1]):
    if not os.fork():
        def at(*now):
            if now == place:
                while quiet and evodb.show("mine").generations <= now[0]:
                    time.sleep(0.02)
                os.kill(os.getpid(), getattr(signal, name))
        with evodb.Recorder("climb", "bowl", minimise=True, name="mine", resume=True) as recorder:
            climb(recorder, 8, 1, at)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    print(status, evodb.show("mine").generations, evodb.show("mine").status, flush=True)
"""


def test_signals_and_kills_lose_nothing_that_the_loop_does_not_redo(db):
    stops = [
        ("SIGTERM", (1, "logged"), False),
        ("SIGHUP", (2, "born"), False),
        ("SIGTERM", (3, "scored"), False),  # it waits for the generation's `log`
        ("SIGKILL", (5, "logged"), True),  # once the quiet loop has been committed
        ("SIGKILL", (7, "born"), False),
    ]
    done = subprocess.run(
        [sys.executable, "-c", KILLS, repr(stops)], capture_output=True, text=True
    )
    assert done.stderr == ""
    ends = ["-15 2", "-1 2", "-15 4", "-9 6"]
    assert done.stdout.splitlines()[:4] == [f"{end} interrupted" for end in ends]
    with recorder() as last:
        assert last.state["generation"] == last.run.generations
        climb(last, GENERATIONS)
    assert last.run.digest == whole()


def test_the_users_own_handler_runs_after_the_commit_and_is_put_back(db, monkeypatch):
    monkeypatch.setattr(open_run, "COMMIT_SECONDS", 100)
    seen = []

    def handler(*_):
        seen.append(evodb.show(1).evaluations)

    previous = signal.signal(signal.SIGTERM, handler)
    try:
        with recorder() as going:
            for n in range(3):
                going.tell([[n]], [n])
            os.kill(os.getpid(), signal.SIGTERM)
            going.tell([[3]], [3])
        assert signal.getsignal(signal.SIGTERM) is handler
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert (seen, going.run.evaluations, going.run.status) == ([3], 4, "exhausted")


def test_a_signal_waits_for_the_log_of_the_first_generation_too(db, monkeypatch):
    monkeypatch.setattr(open_run, "_LOG_SECONDS", 100)
    seen = []
    previous = signal.signal(
        signal.SIGTERM, lambda *_: seen.append(evodb.sql("select name from metrics").fetchall())
    )
    try:
        with recorder() as going:
            going.tell([[0]], [0], state=1)
            os.kill(os.getpid(), signal.SIGTERM)
            going.log(sigma=0.3)
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert seen == [[("sigma",)]]


def test_threads_can_open_a_recorder_and_share_it(db):
    def share():
        with recorder() as shared:

            def tell(worker):
                for n in range(200):
                    shared.tell([[worker, n]], [worker * n], metrics={"worker": [worker]})

            workers = [threading.Thread(target=tell, args=[n]) for n in range(3)]
            for step in ("start", "join"):
                for worker in workers:
                    getattr(worker, step)()

    owner = threading.Thread(target=share)
    owner.start()
    owner.join()
    query = """select count(*) from genotypes
        join trials using (run) join metrics using (run, trial)
        where genotype = blueprint and value = weights[1] and fitness = -value * weights[2]"""
    assert evodb.sql(query).fetchall() == [(600,)]


def test_a_loop_that_goes_another_way_after_its_state_keeps_both_ways(db):
    with suppress(KeyboardInterrupt), recorder() as first:
        first.tell([[1]], [1], state="one")
        first.tell([[2]], [2])
        first.tell([[3]], [3])
        interrupt()
    with recorder() as second:
        assert second.state == "one"
        told = [second.tell([[n]], [n]).item() for n in (2, 30, 3)]
    assert (told, second.run.evaluations) == ([2, 4, 5], 5)


def test_only_the_same_loop_resumes_a_run_and_only_one_at_a_time(db):
    evodb.run("sane", seed=1, budget=5, name="own")
    with recorder(seed=1, settings={"rate": 0.1}) as live:
        with pytest.raises(evodb.BadInput, match="still running"):
            recorder(seed=1, settings={"rate": 0.1})
        live.tell([[1]], [1], state=1)
    for options, cause in [
        ({"seed": 2, "settings": {"rate": 0.1}}, "seed is 1, not 2"),
        ({"seed": 1, "settings": {"rate": 0.2}}, "setting rate is 0.1, not 0.2"),
        ({"seed": 1, "settings": {"rate": 0.1}, "threshold": 0}, "threshold"),
        ({"name": "own"}, "evodb's own"),
        ({"name": None}, "`name`"),
    ]:
        with pytest.raises(evodb.BadInput, match=cause):
            recorder(**options)
    assert [entry.event for entry in evodb.provenance("mine")] == ["started"]


def test_a_state_moves_with_its_run_and_only_the_latest_is_kept(db, tmp_path, monkeypatch):
    monkeypatch.setattr(open_run, "COMMIT_SECONDS", 0)
    other = tmp_path / "other.sqlite"
    with recorder() as first:
        climb(first, 3)
    evodb.merge([db], db=other)
    with recorder(db=other) as second:
        climb(second, GENERATIONS)
    assert [each.outcome for each in evodb.merge([other])] == ["updated"]
    with recorder() as third:
        assert (third.state["generation"], third.run.digest) == (GENERATIONS, whole())
        for n in range(20):
            third.tell([[n]], [n], state=random.Random(n).randbytes(1_000_000))
    assert db.stat().st_size < 4_000_000


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"rng": np.random.default_rng(1)}, r"state\['rng'\] .* Generator"),
        ([1, {"a": np.array([None])}], r"state\[1\]\['a'\] .* object"),
        ({"big": np.broadcast_to(0.0, MAX_STATE_BYTES)}, r"state\['big'\] takes 800,000,000"),
        ((lambda loop: loop.append(loop) or loop)([]), "holds itself"),
        ("\ud800", "state can't"),
    ],
)
def test_a_state_that_cannot_be_stored_is_refused_by_name(db, state, cause):
    with recorder() as going:
        with pytest.raises(evodb.BadInput, match=cause):
            going.tell([[1]], [1], state=state)
        kept = {"weights": np.zeros(2)}
        going.tell([[1]], [1], state=kept)
        kept["weights"] += 1
    assert (going.run.evaluations, going.state["weights"].tolist()) == (1, [0, 0])


keys = st.text() | st.integers(-(2**63), 2**63) | st.tuples(st.integers(0, 9), st.text())
plain = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.binary(),
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(keys, inner)
        | st.sets(st.integers(0, 7))
    ),
    max_leaves=12,
)


@given(plain)
def test_plain_data_comes_back_as_it_was(state):
    assert unpack_state(pack_state(state)) == state


def test_a_set_of_frozen_sets_comes_back():
    state = {frozenset([1, frozenset([2])]), (3, frozenset([4]))}
    assert unpack_state(pack_state(state)) == state


def test_generators_and_arrays_come_back_as_they_were():
    arrays = [
        np.arange(6, dtype=">i2").reshape(2, 3).T,
        np.array(1.5),
        np.float32(2),
        np.empty((0, 2)),
    ]
    state = random.Random(1).getstate(), np.random.default_rng(1).bit_generator.state
    generators, restored, ordered = unpack_state(
        pack_state([state, arrays, collections.OrderedDict(a=1)])
    )
    assert (generators, ordered) == (state, {"a": 1})
    assert list(map(repr, restored)) == list(map(repr, arrays))


def test_a_kill_before_the_tags_are_written_leaves_no_run_without_them(db):
    program = (
        "import os, evodb, evodb.store.annotations as annotations;"
        "annotations.annotate = lambda *_: os.kill(os.getpid(), 9);"
        "evodb.Recorder('climb', 'bowl', minimise=True, name='mine', tags='paper',"
        f"db={str(db)!r})"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert evodb.runs() == []
    with recorder(tags="paper") as again:
        assert again.run.tags == evodb.show("mine").tags == ["paper"]
