import evodb
from evodb.analytics.compare.analysis import compare_runs
from evodb.analytics.compare.tables import group_table
from evodb.tui.pages.compare_tables import columns, group_rows
from tests.analytics.compare.samples import summary
from tests.tui.driving import browsing


def cells(comparison):
    table = group_table(comparison.groups, comparison.scorings[0], by_score=comparison.by_score)
    return [cell for row in table.rows for cell in row]


async def test_shows_what_compare_gives_for_the_runs_and_configurations_picked(runs):
    poles = evodb.compare(task="double-pole")
    async with browsing(runs) as user:
        await user.press("end", "4")
        await user.sees("8 runs", "snake", "platformer", *cells(poles), poles.pairs[0].verdict[:30])
        assert any("⠀" < char <= "⣿" for char in "".join(user.panel("curves")))
        await user.press("space")
        await user.sees("□", "A verdict needs two")
        await user.press("space", "1", "end", "up", "up", "up", *["space"] * 4, "4")
        await user.sees("4 marked runs", *cells(evodb.compare([1, 2, 3, 4])))
        await user.until(lambda: "snake" not in user.screen)
        await user.press("b")
        await user.sees("by simulated steps", *cells(evodb.compare([1, 2, 3, 4], by="steps")))
        await user.press("u")
        await user.sees("8 runs", "snake")
        await user.press("c")
        await user.sees("IQM of best fitness so far")
        await user.press("a", *"1,200", "enter")
        at_cost = evodb.compare(task="double-pole", by="steps", at=1200)
        await user.sees("at 1,200 steps", *cells(at_cost))
        await user.press("m", *"luck", "enter")
        await user.sees("the metric 'luck'", "ERT")
        await user.press("m", *"diversity", "enter")
        await user.sees("IQM of diversity")


async def test_a_run_that_was_extended_meanwhile_is_compared_again(db):
    evodb.run("cne", seed=0, budget=100)
    async with browsing(db) as user:
        await user.press("4")
        await user.sees("at 100 evaluations")
        await user.press("1")
        evodb.resume(1, budget=150)
        await user.until(lambda: user.app.runs[1].evaluations == 150)
        await user.press("4")
        await user.sees("at 150 evaluations")


def test_each_column_sorts_by_its_own_figure():
    runs = [summary(algo=algo, unseen={"games": [n]}) for algo, n in [("a", 2.0), ("b", 1.0)]]
    rows = group_rows(compare_runs(runs))
    first = {each.title: min(rows, key=each.value).group.algo for each in columns(rows, set())}
    assert (first["method"], first["unseen IQM"]) == ("a", "b")
