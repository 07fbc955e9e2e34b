import sys

import evodb
from evodb.tui import background, frames
from tests import subprocesses
from tests.tui.driving import SMALL, browsing

FASTEST = ["plus"] * 9
USERS_ENVIRONMENT = """
import pathlib
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.wrappers import TimeLimit

pathlib.Path("imported").touch()

def make():
    print("chatter")
    return TimeLimit(CartPoleEnv(), 30)
"""


def episodes(run, trial):
    query = "select episodes from trials where trial = ?"
    return evodb.sql(query, [trial], runs=run).fetchall()[0][0]


async def test_poles_pause_step_and_end_where_the_log_says(runs):
    run = evodb.show(2)
    async with browsing(runs, run, SMALL) as user:
        await user.press("p")
        await user.sees(f"trial {run.champion_trial}", "Episode 1 of 10", "▶ playing", "50/s")
        await user.press("left", "home", "right", "right", "right", "left")
        scene = list(evodb.play(2, run.champion_trial))[2]
        await user.sees("paused · step 2 ", f"force {scene.force:+5.1f} N", "███████")
        await user.press("minus")
        await user.sees("20/s")
        await user.press(*FASTEST, "space")
        await user.sees("ended · step 300 of 300")
        await user.press("g", "3", "enter")
        await user.sees("trial 3 ")
        await user.press("e")
        # The step on which the poles fall is shown, but earns nothing.
        steps = int(episodes(2, 3)[1]) + 1
        await user.sees("Episode 2 of 10", f"ended · step {steps} of {steps}")
        await user.press("g", *"9999", "enter")
        await user.sees("Run 2 has no trial 9999", "trial 3 ")


async def test_games_end_on_their_recorded_score(runs):
    async with browsing(runs, size=SMALL) as user:
        for run in (evodb.show(8), evodb.show(7)):
            await user.press("p")
            await user.sees(run.task, "10/s", "██")
            await user.press(*FASTEST)
            await user.sees("■ ended", f"score {episodes(run.run, run.champion_trial)[0]:,g} ")
            await user.press("escape", "down")


async def test_a_long_episode_keeps_a_window_and_still_rewinds(db, monkeypatch):
    monkeypatch.setattr(frames, "KEPT", 2 * background.BATCH_SCENES + 100)
    run = evodb.run("eusane", seed=1, settings={"task.steps": 5000})
    async with browsing(db, run, SMALL) as user:
        await user.press("p")
        await user.sees("playing")
        await user.press(*FASTEST)
        await user.sees("ended · step 5,000 of 5,000")
        assert user.app.screen.buffer.first > 0
        await user.press(*["minus"] * 12, "home")
        await user.reads(r"step \d ")


async def test_a_users_code_is_imported_only_with_consent(db, monkeypatch, capfd):
    monkeypatch.chdir(db.parent)
    (db.parent / "their_env.py").write_text(USERS_ENVIRONMENT)
    task = ("--task", "their_env:make", "--budget", 5, "--seed", 1)
    assert subprocesses.run_process("run", "--algo", "sane", *task).returncode == 0
    imported = db.parent / "imported"
    imported.unlink()
    async with browsing(db) as user:
        for page, shown in zip("2346", ("Diversity", "champion", "0/1", "Cookbook"), strict=True):
            await user.press(page)
            await user.sees(shown)
            await user.settles()
        for keys in (["1", "r", "enter"], ["5"]):
            await user.press(*keys)
            await user.sees("names code that isn't part of evodb", "their_env:make")
            await user.press("enter")
        await user.sees("needs code from outside evodb")
        await user.press("e", "g", "space")
        await user.settles()
        assert not user.app.resumed
        assert not imported.exists()
        await user.press("p", "y")
        await user.sees("observation 3", "action 0")
    assert imported.exists()
    assert "their_env" not in sys.modules
    assert "chatter" not in "".join(capfd.readouterr())
