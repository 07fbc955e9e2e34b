import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodb.core.networks import LOGISTIC
from evodb.envs.games import platform_rules as rules
from evodb.envs.games.game import SCORE, STEPS
from evodb.envs.games.platform_rules import PlatformGame, X, Y, load_game
from evodb.envs.platformer import LEARNING_LEVEL, UNSEEN_LEVELS, Platformer
from tests.envs.support import assert_same, circuits_of, evaluated, random_layers

LEVELS = (LEARNING_LEVEL, *UNSEEN_LEVELS)
FLAT = "@" + " " * 30 + "*\n" + "#" * 32
INPUTS, HELD, ONE = 53, 52, 53


def buttons(pressed):
    return [button in pressed for button in "<>jr"]


def press(game, state, pressed):
    state[STEPS] += 1
    return game.act(state, buttons(pressed))


def states_of(text, moves):
    """The start, and the state after each move until the episode ends."""
    game = PlatformGame(text)
    [state] = game.starts
    states = [state.copy()]
    for pressed in moves:
        going = press(game, state, pressed)
        states.append(state.copy())
        if not going:
            break
    return np.array(states)


def search(game, start):
    """Depth first, for moves that finish the level. Each is held for two steps."""
    waiting, seen = [(start, [])], set()
    while waiting:
        state, moves = waiting.pop()
        for pressed in ("", ">j", ">", ">jr", ">r"):
            after = state.copy()
            going = press(game, after, pressed) and press(game, after, pressed)
            if after[SCORE] == game.level.goal:
                return [*moves, pressed, pressed]
            key = (*(after[[X, Y, rules.SPEED_Y]] // 4), after[rules.HELD], after[STEPS] % 48 // 12)
            if going and key not in seen:
                seen.add(key)
                waiting.append((after, [*moves, pressed, pressed]))
    return None


def pressing(*policies):
    """Each policy has, for each button, the links into it."""
    return circuits_of(INPUTS, [[(LOGISTIC, links) for links in each] for each in policies], 4)


HOPPER = pressing([{ONE: -1.0}, {ONE: 1.0}, {ONE: 1.0, HELD: -2.0}, {ONE: 1.0}])


@pytest.mark.parametrize("name", LEVELS)
def test_each_level_can_be_finished(name):
    game = load_game(name)
    state = game.starts[0].copy()
    moves = search(game, game.starts[0])
    assert list(itertools.takewhile(lambda pressed: press(game, state, pressed), moves))
    assert state[SCORE] == game.level.goal > 2_100
    assert state[STEPS] < rules.TIME_LIMIT


@pytest.mark.parametrize(
    "text", ["@" + " " * 11 + "*\n###" + " " * 8 + "##", "   #\n   #\n   #\n@  # *\n######"]
)
def test_the_search_finds_no_way_over_a_wide_pit_or_a_high_wall(text):
    game = PlatformGame(text)
    [start] = game.starts
    assert search(game, start) is None


@pytest.mark.parametrize("name", LEVELS)
def test_no_rhythm_of_jumps_finishes_a_level(name):
    game = load_game(name)
    for held, released, run in itertools.product((1, 4, 8, 14), (1, 2, 8), ("", "r")):
        state = game.starts[0].copy()
        moves = itertools.cycle([">j" + run] * held + [">" + run] * released)
        while press(game, state, next(moves)):
            pass
        assert state[SCORE] < game.level.goal


def test_walking_running_and_the_left_edge():
    assert np.diff(states_of(FLAT, [">"] * 3)[:, X]).tolist() == [2, 4, 4]
    assert np.diff(states_of(FLAT, [">r"] * 4 + ["<>"] * 3)[:, X]).tolist() == [2, 4, 6, 6, 4, 2, 0]
    assert np.diff(states_of(FLAT, ["<"] * 3)[:, X]).tolist() == [-2, 0, 0]


def test_holding_jump_goes_higher_and_jumps_only_once():
    held, tapped = (states_of(FLAT, ["j"] + [rest] * 40)[:, Y] for rest in ("j", ""))
    assert (held[0] - held.min(), tapped[0] - tapped.min()) == (56, 32)
    assert (held[16:] == held[0]).all()


def test_what_ends_an_episode():
    assert states_of(FLAT, [""] * 100)[-1, STEPS] == 60
    assert states_of(FLAT, [">r"] * 100)[-1, SCORE] == 31 * 16 + 8
    assert states_of("@        *\n##     ###", [">"] * 100)[-1, STEPS] < 20
    assert states_of("@  -     *\n##########", [">"] * 100)[-1, SCORE] < 7 * 16
    endless = "@" + " " * 400 + "*\n" + "#" * 402
    assert states_of(endless, [">"] * 2_000)[-1, STEPS] == 1_000


def test_the_observation_is_the_window_and_the_motion():
    game = PlatformGame("  #\n\n@   |   *\n## ######")
    [state] = game.starts
    press(game, state, ">")
    seen = game.observe(state)
    window = ["".join("x #"[int(tile) + 1] for tile in row) for row in seen[:49].reshape(7, 7)]
    assert window == ["#      ", "#  # x ", "#      ", "#      ", "### ###", "#      ", "#      "]
    assert seen[49:].tolist() == [2, 0, 1, 0]
    for _ in range(17):
        press(game, state, "")
    seen = game.observe(state)
    assert np.argwhere(seen[:49].reshape(7, 7) == -1).tolist() == [[2, 5]]


@given(
    st.sampled_from(LEVELS), st.lists(st.sampled_from(["<", ">", ">j", ">jr", "jr"]), max_size=40)
)
def test_the_player_never_enters_a_tile(name, moves):
    game = load_game(name)
    state, pixels = game.starts[0].copy(), game.level.solid.repeat(16, 0).repeat(16, 1)
    for pressed in np.repeat(moves, 5):
        going = press(game, state, pressed)
        assert not pixels[state[Y] - 6 : state[Y] + 6, state[X] - 6 : state[X] + 6].any()
        if not going:
            break


@pytest.mark.parametrize("networks", [HOPPER, random_layers(20, INPUTS, 4, recurrent=True)])
def test_a_trial_is_the_same_alone_in_a_batch_and_played(networks):
    together = evaluated(Platformer(), networks)
    assert together.fitness.max() > 100
    for row in range(networks.size):
        network = networks.part(row, row + 1)
        assert_same(together.part(row, row + 1), evaluated(Platformer(), network, seed=1))
        scenes = list(Platformer().play(network, 0, 0))
        assert (scenes[-1].score, len(scenes) - 1) == (together.fitness[row], together.steps[row])
        for scene in scenes:
            assert list(map(len, scene.rows)) == [32] * 10
            assert "".join(scene.rows).count("@") == 1


def test_reaching_the_goal_solves_it():
    game = PlatformGame(FLAT)
    (results,) = game.evaluate(game.starts, HOPPER, game.level.goal)
    assert (results.fitness[0], results.solved[0]) == (game.level.goal, True)
    assert not evaluated(Platformer(), HOPPER).solved[0]


def test_the_unseen_levels_are_scored_by_the_same_rules():
    unseen = Platformer().unseen(HOPPER)
    assert tuple(unseen) == UNSEEN_LEVELS
    for name, scores in unseen.items():
        game = load_game(name)
        *_, last = game.play(game.starts[0], HOPPER)
        assert scores.tolist() == [last.score]
