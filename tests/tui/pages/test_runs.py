import os
import signal

import pytest

import evodb
from tests import subprocesses
from tests.tui.driving import LARGE, SMALL, browsing

ENDLESS = ("--algo", "sane", "--seed", 1, "--budget", 10**9, "--keep-going")
HOSTILE = "[bold red]x[/] [/oops] [@click=app.quit]y \x1b[31m"


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_lists_the_newest_first_with_the_keys_below(runs, size):
    async with browsing(runs, size=size) as user:
        await user.sees("8 runs", "viper", "platformer", "1,502", "? Help", "q Quit", "r Resume")
        assert user.column("table") == list("87654321")


async def test_sorts_by_keys_and_by_a_click_on_a_header(runs):
    async with browsing(runs) as user:
        await user.press("s")
        await user.until(lambda: user.column("table") == list("12345678"))
        await user.press("S")
        await user.until(lambda: user.column("table") == list("87654321"))
        await user.click("algo")
        await user.until(lambda: user.column("table") == list("86427531"))
        await user.press("enter")
        await user.sees("Run 8 · bagging", "Diversity")


async def test_filters_by_words_and_exact_values(runs):
    async with browsing(runs, size=SMALL) as user:
        await user.type("/SANE")
        await user.sees("6 of 8 runs")
        await user.type(" algo=sane seed=1")
        await user.until(lambda: user.column("table") == ["3"])
        await user.press("enter", "enter")
        await user.sees("Run 3 · sane")
        await user.press("escape", "slash", "x")
        await user.sees("No run matches")
        await user.press("escape")
        await user.until(lambda: len(user.column("table")) == 8)


async def test_a_missing_database_says_what_to_run_and_is_not_created(db):
    async with browsing(db, size=SMALL) as user:
        for page in "234561":
            await user.press(page, "c", "p", "left", "enter", "g")
            await user.sees("There is no database", "evodb run --algo eusane")
        assert not list(db.parent.iterdir())
        evodb.run("sane", seed=1, budget=20)
        await user.sees("1 run", "exhausted")
        await user.press("enter")
        await user.sees("Run 1 · sane", "genotypes in generation")
        evodb.delete([1])
        await user.sees("There are no runs", "evodb run --algo eusane")


async def test_another_kind_of_file_is_named_and_left_alone(db):
    db.write_text("notes" * 100)
    async with browsing(db) as user:
        await user.sees("is not an evodb database")
    assert db.read_text() == "notes" * 100


async def test_follows_a_live_run_and_resumes_it_beyond_quitting(db):
    with subprocesses.started("run", *ENDLESS) as writer:
        subprocesses.wait_for_trials(db)
        async with browsing(db, size=SMALL) as user:
            await user.press("r")
            await user.sees("● running", "already running")
            await user.press("enter")
            first = await user.reads(r"genotypes in generation (\d+)")
            await user.reads(rf"genotypes in generation (?!{first[1]}\b)")
            await user.press("g", "0", "enter")
            await user.sees("generation 0 of", "genotypes in generation 0 ")
            writer.kill()
            await user.sees("interrupted", "generation 0 of")
            await user.press("r")
            resumed = (await user.until(lambda: user.app.resumed))[0].process
            try:
                await user.sees("● running")
                await user.pilot.press("q")
                await user.until(lambda: user.app.return_code == 0)
            except BaseException:
                resumed.kill()
                raise
    try:
        assert os.getsid(resumed.pid) != os.getsid(0)
        subprocesses.wait_for_trials(db, more_than=evodb.show(1).evaluations)
    finally:
        resumed.send_signal(signal.SIGTERM)
        resumed.wait()
    assert evodb.check().ok


async def test_extends_an_exhausted_run_as_if_unbroken(db):
    evodb.run("sane", seed=1, budget=10)
    async with browsing(db, size=SMALL) as user:
        await user.press("r", "x", "enter")
        await user.sees("'x' is not a whole number")
        await user.press("r", "5", "enter")
        await user.sees("Run 1 has already spent")
        await user.press("r", "enter")
        await user.until(lambda: user.app.runs[1].evaluations == 20 and not user.app.resumed)
    assert evodb.show(1).digest == evodb.run("sane", seed=1, budget=20).digest


async def test_extends_the_limit_that_ended_a_run(db):
    evodb.run("sane", seed=1, max_steps=300)
    async with browsing(db, size=LARGE) as user:
        await user.sees("of 300 steps")
        await user.press("r")
        await user.sees("has spent its 300 steps")
        await user.press("enter")
        await user.until(lambda: user.app.runs[1].steps >= 600 and not user.app.resumed)
    assert evodb.show(1).digest == evodb.run("sane", seed=1, max_steps=600).digest


async def test_names_stay_text_on_every_page(db):
    evodb.run("sane", seed=1, budget=60, name=HOSTILE)
    shown = HOSTILE.replace("\x1b", r"\x1b")
    async with browsing(db, size=LARGE) as user:
        for page in "1235":
            await user.press(page)
            await user.settles()
            await user.sees(shown)
            assert "\x1b" not in user.screen
        await user.press("ctrl+p", *"oops")
        await user.sees(f"Run 1 {shown}")
        await user.press("escape", "6", "e", "f7")
        await user.type("select name from runs")
        await user.press("ctrl+r")
        await user.sees(shown[:40], "1 row")


async def test_another_programs_runs_browse_but_do_not_resume_or_replay(db):
    with evodb.Recorder("mine", "sphere") as recorder:
        recorder.tell([[0.5, 1.0], [2.0, -3.0], [0.0, 0.0]], [float("nan"), 7.5, -1e308])
    evodb.Recorder("mine", "nothing").close()
    async with browsing(db) as user:
        await user.press("r", "2", "right", "c")
        await user.sees("Run 2 has no champion")
        await user.press("1", "down", "r")
        await user.sees("Run 1 was recorded from another")
        await user.press("c")
        await user.sees(
            "Genotype 2 · ★ champion · best fitness 7.5", "-3.000", "no network to draw"
        )
        await user.press("p")
        await user.sees("can't resume, replay")


async def test_tags_notes_and_renames_and_shows_them_as_text(runs):
    async with browsing(runs, size=LARGE) as user:
        await user.press("space", "space", "g", *"[b]Paper", "enter")
        await user.until(lambda: [run.run for run in evodb.runs(tag="[b]paper")] == [7, 8])
        await user.press("n", *"Stalls early", "enter")
        await user.sees("note 1", "Stalls early", "[b]Paper")
        await user.press("e", *"viper", "enter")
        await user.sees("already has the name")
        await user.press("e", *"adder", "enter")
        await user.until(lambda: evodb.show(6).name == "adder")
        await user.type("/tag=[B]paper")
        await user.sees("2 of 8 runs")
        await user.press("enter", "g", *"[b]paper", "enter")
        await user.sees("No run matches")
