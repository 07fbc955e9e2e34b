"""Metrics from the `info` of a step."""

import gymnasium as gym
import numpy as np
import pytest

import evodb


class Walk(gym.Env):
    observation_space = gym.spaces.Box(-1, 1, (1,), np.float64)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.np_random.uniform(-1, 1, 1), {}

    def step(self, action):
        self.steps += 1
        over = self.steps == 4
        info = {"distance": self.steps, "pay": np.float32(action), "mood": "calm"}
        info |= {"arrived": True} if over else {}
        return self.np_random.uniform(-1, 1, 1), float(action), over, False, info


def run(*names, **options):
    settings = {"task.info_metrics": list(names), "task.episodes": 3, "task.unseen_episodes": 0}
    return evodb.run("cne", Walk, seed=1, budget=20, settings=settings, **options)


def test_the_named_numbers_are_summed_up_for_each_trial(db):
    with pytest.warns(evodb.EvodbWarning, match="no 'crashed'"):
        measured = run("distance", "mean:distance", "sum:pay", "arrived", "crashed")
    query = """select name, count(*), list(distinct if(name = 'sum:pay', value - fitness, value))
        from metrics join trials using (run, trial) group by 1 order by 1"""
    assert evodb.sql(query).fetchall() == [
        ("arrived", 20, [1]),
        ("crashed", 20, [None]),
        ("distance", 20, [4]),
        ("mean:distance", 20, [2.5]),
        ("sum:pay", 20, [0]),
    ]
    plain = run()
    assert "info_metrics" not in plain.config["task"]
    assert evodb.generations(plain.run) == evodb.generations(measured.run)


@pytest.mark.parametrize(
    ("name", "cause"), [("distanse", "Did you mean distance"), ("mood", "'calm'")]
)
def test_a_key_that_gives_no_number_is_refused_before_the_run(db, name, cause):
    with pytest.raises(evodb.BadInput, match=cause):
        run(name)
    assert not db.exists()
