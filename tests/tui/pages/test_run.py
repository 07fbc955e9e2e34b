import pytest

import evodb
from tests.tui.driving import SMALL, browsing


def ranked(run, generation):
    query = "select genotype, fitness from selections where generation = ? and fitness > 0"
    return dict(evodb.sql(query, [generation], runs=run).fetchall())


async def test_the_scrubber_shows_each_generation_as_it_was(runs):
    run = evodb.show(1)
    last = run.generations - 1
    async with browsing(runs, run) as user:
        await user.sees(f"generation {last - 1} of {last}", "algo.hidden", "Diversity")
        assert "Species" not in user.screen
        for keys, generation in (
            (["left"], last - 2),
            (["g", "2", "enter"], 2),
            (["right"], 3),
            (["left"] * 5, 0),
        ):
            await user.press(*keys)
            await user.sees(f"generation {generation} of", f"genotypes in generation {generation} ")
            fitness = ranked(1, generation)
            ids = [int(name[1:]) for name in user.column("genotypes")]
            assert [fitness[id] for id in ids[:10]] == sorted(fitness.values())[::-1][:10]
            shown = float(user.column("genotypes", 1)[0].replace(",", ""))
            assert shown == pytest.approx(fitness[ids[0]], rel=1e-4)
        await user.press("down", "enter")
        await user.sees(f"Genotype {ids[1]} ")


async def test_the_mouse_moves_through_generations_and_tabs(runs):
    run = evodb.show(7)
    async with browsing(runs, run, SMALL) as user:
        await user.pilot.click("Slider", offset=(1, 0))
        await user.sees("generation 0 of", "genotypes in generation 0 ", "species")
        await user.pilot.click("#fitness", offset=(77, 3))
        await user.sees(f"generation {run.generations - 1} of")
        await user.click("Species")
        await user.sees("members by generation", "████")
        await user.click("Outcome and settings")
        await user.sees("1,200 of 1,200")
        await user.click("Lineage")
        await user.sees("★ champion")


async def test_a_noisy_run_shows_its_validated_fitness_on_every_page(runs):
    run = evodb.show("viper")
    validated = f"{run.validated_fitness:.5g}"
    assert validated != f"{run.best_fitness:.5g}"
    async with browsing(runs) as user:
        await user.reads(rf"viper .* {validated} ")
        await user.press("down", "enter")
        await user.sees(f"evaluations · validated {validated}", "luckiest trial")
        await user.press("c")
        await user.sees(f"★ champion · validated fitness {validated}")


async def test_generations_that_were_cut_short_have_a_line_of_their_own(db):
    run = evodb.run("auto", "pendulum", seed=1, budget=1500)
    query = """select max(fitness) filter (horizon is null), max(fitness) filter (horizon = 100)
               from trials where not test group by generation order by generation"""
    whole, short = map(list, zip(*evodb.sql(query).fetchall(), strict=True))
    async with browsing(db, run) as user:
        await user.sees("cut short")
        best, mean, cut = user.app.screen.fitness.lines
    assert (best.y, mean.y[0], cut.y[0]) == (whole, None, short[0])
    assert any(whole)
