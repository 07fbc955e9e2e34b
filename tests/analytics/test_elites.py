"""Fronts and archives against brute force. The recorders' tests set them against libraries."""

import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evodb
from evodb.recorders import open_run

value = st.sampled_from([0.0, 1.0, 2.0, 3.0, math.nan])
generations = st.lists(
    st.lists(st.tuples(value, value), min_size=1, max_size=5), min_size=1, max_size=4
)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(generations)
def test_a_front_and_an_archive_are_what_brute_force_gives(db, monkeypatch, told):
    monkeypatch.setattr(open_run, "COMMIT_SECONDS", 0)
    with evodb.Recorder("a", "b", objectives={"gain": "max", "cost": " Min"}) as recorder:
        for points in told:
            recorder.tell(np.zeros((len(points), 1)), points)
    run, first = recorder.run.run, {}  # the first trial of each point
    for generation, points in enumerate(told):
        for trial, point in enumerate(points, sum(map(len, told[:generation])) + 1):
            if not math.isnan(sum(point)):
                first.setdefault(point, trial)
        best = [
            p for p in first if not any(q != p and q[0] >= p[0] and q[1] <= p[1] for q in first)
        ]
        front = evodb.front(run, generation, reference=[-1, 4])
        assert [m.trial for m in front.members] == [first[p] for p in sorted(best, reverse=True)]
        squares = {(x, y) for g, c in best for x in range(-1, int(g)) for y in range(int(c), 4)}
        assert front.hypervolume == len(squares)

        cells = {int(c > 1): None for _, c in first}
        fittest = [
            max((p for p in first if (p[1] > 1) == cell), key=lambda p: (p[0], -first[p]))
            for cell in sorted(cells)
        ]
        archive = evodb.archive(run, generation, grid={"cost": (1, 2.5, 2)})
        assert [member.trial for member in archive.members] == [first[p] for p in fittest]
        assert (archive.coverage, archive.qd_score) == (len(cells) / 2, sum(p[0] for p in fittest))


def test_the_front_of_the_survivors_has_their_latest_values(db, monkeypatch):
    monkeypatch.setattr(open_run, "COMMIT_SECONDS", 0)
    with evodb.Recorder("a", "b", objectives={"x": "max", "y": "max"}) as recorder:
        ids = recorder.bear(["lucky", "steady", "old"])
        recorder.score(ids, [[5, 5], [1, 1], [3, 0]])
        recorder.score(ids[:2], [[0, 0], [2, 2]], kept={ids[2]: 3})
    assert [each.values for each in evodb.front(1, survivors=True).members] == [[3, 0], [2, 2]]


def test_asking_for_the_least_fitness_of_a_loss_brings_a_warning(db, cli):
    with evodb.Recorder("a", "b", minimise=True) as recorder:
        recorder.tell(["a"], [1], metrics={"size": [1]})
    line = "front", 1, "--objective", "size=min", "--objective"
    assert "negated loss" in cli(*line, "fitness=min").err
    assert not cli(*line, "fitness=max").err


@pytest.fixture
def recorded(db):
    with evodb.Recorder("me", "b", descriptors={"x": (0, 1, 4)}) as recorder:
        first = recorder.tell(["a", "b"], [1, 2], descriptors=[0.1, 0.9], metrics={"size": [1, 5]})
        recorder.tell(
            ["c"],
            [3],
            descriptors=[0.2],
            metrics={"size": [4]},
            parents=first[:1],
            operator="[b]grow",
        )


def test_the_commands_list_the_members_with_their_origins(recorded, cli):
    *_, top, second = cli("archive", 1).out.splitlines()
    assert (top.split(), second.split()[:2]) == (
        ["0", "3", "0.2", "3", "3", "1", "[b]grow", "1"],
        ["3", "2"],
    )
    assert cli("archive", 1, "--generation", 0, "--offset", -1, "--json").json["qd_score"] == 5
    aims = "--objective", "fitness=max", "--objective", "size = MIN"
    front = cli("front", 1, *aims, "--reference", "-1, 6", "--json").json
    assert ([m["blueprint"] for m in front["members"]], front["hypervolume"]) == ([3, 1], 14)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("front 1", "two objectives"),
        ("front 1 --objective sise=min --objective x=max", "Did you mean size?"),
        ("front 1 --objective size=low --objective x=max", '"min" or "max"'),
        ("front 1 --objective size=min --objective x=max --reference 1", "each of size, x"),
        ("front 1 --objective size=min --objective x=max --survivors", "no survivors"),
        ("archive 1 --generation 2", "from 0 to 1"),
        ("archive 1 --grid size", "NAME=VALUE"),
        ("archive 1 --grid size=1,0,4", "a higher one"),
        ("archive 1 --grid size=a,b", "numbers with commas"),
    ],
)
def test_a_question_that_has_no_answer_names_the_cause(recorded, cli, line, cause):
    result = cli(*line.split())
    assert (result.code, cause in result.err) == (2, True), result.err
