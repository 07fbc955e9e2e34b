"""Recorded loops beside evodb's own runs, on the user's statement that the task is the same."""

import shutil

import numpy as np
import pytest
from scipy import stats

import evodb
from evodb.analytics.compare.tables import notes

SEEDS = range(5)
GOAL = -0.05


def bowl(x):
    return -float(np.square(x - 1).sum())


def noisy_bowl(x, seed):
    return bowl(x) + np.random.default_rng(seed).normal(0, 0.1)


bowl.parameters = noisy_bowl.parameters = 2
bowl.threshold = GOAL


@pytest.fixture(scope="module")
def own_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    for seed in SEEDS:
        evodb.run("cma-es", bowl, seed=seed, budget=400, db=folder / "plain")
        evodb.run("cma-es", noisy_bowl, seed=seed, budget=60, db=folder / "noisy")
    return folder


@pytest.fixture
def plain(db, own_runs):
    shutil.copy(own_runs / "plain", db)
    assert all(run.solved_at > 2 for run in evodb.runs())
    return evodb.runs()


@pytest.fixture
def noisy(db, own_runs):
    shutil.copy(own_runs / "noisy", db)


def record(losses, *, algo="loop", task="mine", steps=1, fresh=None, seeds=SEEDS, **options):
    """For each seed, a loop with a generation for each of these losses."""
    for seed in seeds:
        with evodb.Recorder(algo, task, seed=seed, **{"minimise": True} | options) as recorder:
            for loss in losses:
                recorder.tell(np.zeros((30, 2)), np.full(30, loss + seed / 1e4), steps=steps)
                if fresh is not None:
                    recorder.log(fresh_fitness=fresh - seed)


def by_label(result):
    return {group.label: group for group in result.groups}


def test_loops_stay_apart_until_the_user_states_the_task(plain, cli, tmp_path):
    record([0.01], threshold=-GOAL)
    assert not evodb.compare().pairs
    assert "`--same-task`" in cli("compare").err
    code, out, err = cli("compare", "--same-task")
    assert (code, "(same task, as stated)" in out, "By your statement" in err) == (0, True, True)
    assert cli("report", "--same-task", "--output", tmp_path / "r.html").code == 0
    page = (tmp_path / "r.html").read_text()
    assert "By your statement" in page
    assert "loop solves sooner" in page


def test_solutions_count_where_all_runs_have_one_threshold(plain):
    record([0.01], threshold=-GOAL)
    result = evodb.compare(same_task=True, by="steps")
    (pair,) = result.pairs
    assert (result.same_task.threshold, pair.test, pair.better) == (GOAL, "log-rank", "loop")
    assert pair.ert_ratio == pytest.approx(np.mean([run.solved_steps for run in plain]))


@pytest.mark.parametrize(
    ("loss", "threshold", "better"),
    [(0.0, None, "loop"), (0.0, -1.0, "loop"), (50.0, 60.0, "cma-es")],
    ids=["none", "stricter", "laxer"],
)
def test_with_another_threshold_only_scores_count(plain, cli, loss, threshold, better):
    record([loss] * 14, threshold=threshold)
    result = evodb.compare(same_task=True)
    (pair,), (scoring,), groups = result.pairs, result.scorings, by_label(result)
    assert (pair.test, pair.better, pair.ert_ratio) == ("rank-sum", better, None)
    assert scoring.cost == min(run.evaluations for run in plain)
    assert not scoring.lower_is_better
    assert groups["loop"].score.values == pytest.approx([-loss - seed / 1e4 for seed in SEEDS])
    assert "solved" not in cli("compare", "--same-task", "--only", "groups").out
    assert any("Only scores count" in note for note in notes(result))


def test_a_run_that_stopped_at_its_solution_is_not_outscored_later(plain):
    record([0.0] * 14)
    (pair,) = evodb.compare(same_task=True, at=420).pairs
    assert pair.verdict == "not compared: cma-es has no score at 420 evaluations"


def test_on_a_noisy_task_a_lucky_trial_never_counts(noisy):
    record([-99.0] * 2, threshold=0.0, fresh=-50.0)
    own = by_label(evodb.compare(algo="cma-es"))["cma-es"].score.values
    result = evodb.compare(same_task=True)
    (pair,), groups = result.pairs, by_label(result)
    assert (result.scorings[0].kind, pair.better) == ("fresh", "cma-es")
    assert groups["cma-es"].score.values == own
    assert groups["loop"].score.values == [-50, -51, -52, -53, -54]
    assert pair.p == pytest.approx(stats.mannwhitneyu(own, groups["loop"].score.values).pvalue)


def test_without_fresh_scores_a_noisy_task_is_refused_or_compared_by_means(noisy):
    record([3.0] * 2, seeds=[0])
    with pytest.raises(evodb.BadInput, match=r"run 6\..*fresh_fitness"):
        evodb.compare(same_task=True)
    with pytest.raises(evodb.BadInput, match="luckiest"):
        evodb.compare(same_task=True, metric="best_fitness")
    result = evodb.compare(same_task=True, metric="mean_fitness")
    assert by_label(result)["loop"].score.values == [-3]


def test_validated_scores_are_not_set_against_a_loops(noisy):
    def stop(run):
        if run.validated_fitness is not None:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evodb.run("cma-es", noisy_bowl, seed=9, budget=10**6, progress=stop)
    record([3.0], fresh=0.0, seeds=[0])
    with pytest.raises(evodb.BadInput, match=r"missing for run 6.*evodb score"):
        evodb.compare(same_task=True)


def test_costs_that_differ_in_meaning_and_tasks_known_to_differ_are_refused(plain, cli):
    record([1.0], steps=0, seeds=[0])
    for by, cause in {"steps": "No steps were recorded for run 6", "seconds": "compiling"}.items():
        code, _, err = cli("compare", "--same-task", "--by", by)
        assert (code, cause in " ".join(err.split())) == (2, True)
    evodb.run("cma-es", noisy_bowl, seed=0, budget=10)
    with pytest.raises(evodb.BadInput, match="own runs are on 2"):
        evodb.compare(same_task=True)
    with pytest.raises(evodb.BadInput, match="True or False"):
        evodb.compare(same_task="bowl")


def test_loops_with_other_task_settings_stay_separate_groups(db):
    for size in (1, 2):
        record([size], task_settings={"size": size}, settings={"rate": size})
    assert any("--same-task" in note for note in notes(evodb.compare()))
    result = evodb.compare(same_task=True)
    assert result.pairs[0].verdict == "loop on mine size=1 has the lower loss at 30 evaluations"
    assert not result.grids  # the rate isn't all that differs


def test_an_objective_with_two_directions_is_refused(db):
    for aim in ("min", "max"):
        with evodb.Recorder(aim, "mine", objectives={"a": "max", "b": aim}) as recorder:
            recorder.tell([[0.0]], [[1.0, 2.0]])
    with pytest.raises(evodb.BadInput, match="others maximise"):
        evodb.compare(same_task=True, metric="b")
