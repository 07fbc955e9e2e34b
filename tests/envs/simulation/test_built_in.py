"""The built-in simulations, compiled, against the programs that they stand for."""

import json
import runpy
from pathlib import Path
from statistics import fmean

import gymnasium
import numpy as np
import pytest

import evodb
from evodb.compiled.episode import Episode
from evodb.config.configure import build_task, configure
from evodb.config.overrides import from_settings
from evodb.core.problem import Choice

REFERENCE = json.loads((Path(__file__).parents[2] / "data/swing-up-reference.json").read_text())
ORIGINALS = {
    "cart-pole": "CartPole-v1",
    "acrobot": "Acrobot-v1",
    "pendulum": "Pendulum-v1",
    "mountain-car": "MountainCar-v0",
    "mountain-car-continuous": "MountainCarContinuous-v0",
}


def built(name, **settings):
    overrides = from_settings({f"task.{key}": value for key, value in settings.items()})
    return build_task(configure("auto", name, overrides=overrides))


def episode_from(task, state):
    dynamics = task._simulator.dynamics
    return Episode(dynamics, dynamics.starts([tuple(map(float, state))])[0])


@pytest.mark.parametrize("case", REFERENCE["cases"])
def test_swing_up_follows_evojax(case):
    episode, total = episode_from(built("swing-up"), case["start"]), 0.0
    for action in case["actions"]:
        episode.observe()
        reward, _ = episode.step(np.array([0.5 + action / 2]))
        total += reward
    assert episode.state == pytest.approx(case["end"], abs=1e-11)
    assert total == pytest.approx(case["return"], abs=1e-11)


def test_swing_up_starts_and_ends_as_published():
    easy, hard = (built("swing-up", hard=hard) for hard in (False, True))
    starts = easy._simulator.starts([0], 4_000) - [0, 0, np.pi, 0]
    assert (starts.mean(axis=0), starts.std(axis=0)) == (
        pytest.approx([0] * 4, abs=0.015),
        pytest.approx([0.2] * 4, abs=0.01),
    )
    starts = hard._simulator.starts([0], 4_000) - [0, 0, np.pi, 0]
    for extremes in (starts.max(axis=0), -starts.min(axis=0)):
        assert extremes == pytest.approx([2.4, 10, np.pi / 2, 10], rel=0.005)
    assert [task.solution_rule().threshold for task in (easy, hard)] == [900, 600]
    assert [easy.step((x, 0.0, 0.0, 0.0), 0.0)[2] for x in (-2.41, 2.39, 2.41)] == [1, 0, 1]
    assert easy.observe((1.0, 2.0, 0.0, 3.0)) == (1, 2, 1, 0, 3)


@pytest.mark.parametrize("name", ORIGINALS)
def test_each_step_is_gymnasiums(name):
    """From states all over the range, so that the walls, the limits and the goal are met."""
    task, env = built(name), gymnasium.make(ORIGINALS[name]).unwrapped
    reach = {"cart-pole": [2.5, 3, 0.25, 3], "acrobot": [3.1, 3.1, 12, 28], "pendulum": [20, 8]}
    [action], rng, endings = task.problem().actions, np.random.default_rng(0), set()
    for _ in range(400):
        state = rng.uniform(-1, 1, len(reach.get(name, "xv"))) * reach.get(name, [0.9, 0.07])
        state[0] -= 0 if name in reach else 0.3
        env.reset(seed=0)
        env.state, episode, outputs = (
            state.copy(),
            episode_from(task, state),
            rng.random(action.outputs),
        )
        chosen = outputs.argmax() if isinstance(action, Choice) else action.span * (outputs - 0.5)
        observation, reward, terminated, _, _ = env.step(chosen)
        episode.observe()
        assert episode.step(outputs) == (pytest.approx(reward, abs=1e-12), terminated)
        in_float32 = env.state.dtype == np.float32 if hasattr(env.state, "dtype") else False
        assert episode.state == pytest.approx(list(env.state), abs=1e-7 if in_float32 else 1e-9)
        assert episode.observe() == pytest.approx(observation, rel=1e-6, abs=1e-7)
        endings.add(terminated)
    assert len(endings) == (1 if name == "pendulum" else 2)


@pytest.mark.parametrize("name", ORIGINALS)
def test_starts_limits_and_thresholds_are_gymnasiums(name):
    task, env = built(name), gymnasium.make(ORIGINALS[name])
    assert (task.problem().horizon, task.threshold) == (
        env.spec.max_episode_steps,
        env.spec.reward_threshold,
    )
    for seed in range(5):
        env.reset(seed=seed)
        assert task.start(np.random.default_rng(seed)) == pytest.approx(
            env.unwrapped.state, abs=1e-7
        )


@pytest.mark.parametrize("name", ORIGINALS)
def test_an_exported_champion_does_as_well_in_gymnasium(db, tmp_path, name):
    run = evodb.run("auto", name, seed=1, budget=600)
    evodb.export(run.run, output=tmp_path / "champion.py")
    champion, env = runpy.run_path(tmp_path / "champion.py"), gymnasium.make(ORIGINALS[name])
    task, ours, theirs = built(name), [], []
    for seed in range(3):
        observation, _ = env.reset(seed=seed)
        state = tuple(map(float, env.unwrapped.state))  # it may round its start, and chaos tells
        total, over = 0.0, False
        while not over:
            action = champion["act"](observation)
            assert env.action_space.contains(action)
            observation, reward, terminated, truncated, _ = env.step(action)
            total, over = total + reward, terminated or truncated
        theirs.append(total)
        ours.append(0.0)
        for _ in range(task.problem().horizon):
            state, reward, over = task.step(
                state, np.ravel(champion["act"](task.observe(state)))[0]
            )
            ours[-1] += reward
            if over:
                break
    assert fmean(theirs) == pytest.approx(fmean(ours), rel=0.02)
    assert champion["INPUT_NAMES"] == list(task.problem().input_names)
