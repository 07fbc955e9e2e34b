"""A side-scroller that stands in for Super Mario Bros. in Merten, Krauss and Drechsler 2023."""

from collections.abc import Iterator, Mapping

from evodb.compiled.threads import CompiledTask
from evodb.core.arrays import Floats
from evodb.core.networks import Networks
from evodb.core.problem import Problem
from evodb.core.scenes import Scene
from evodb.core.task import Results
from evodb.envs.games.platform_rules import JUMP, RUN, TIME_LIMIT, WINDOW, PlatformGame, load_game

LEARNING_LEVEL = "castle"
UNSEEN_LEVELS = ("cavern", "ramparts")


class Platformer(CompiledTask, frozen=True, kw_only=True):
    """Run and jump through a level with pits, walls and moving hazards.

    The player sees 7×7 tiles, its speed, whether it stands and whether jump is held. The buttons
    are left, right, jump and run. Fitness is the furthest x in pixels, and a solution reaches the
    goal. An episode ends at a death, after 60 steps without progress, or after 1,000 steps. The
    champion also plays two unseen levels.
    """

    def problem(self) -> Problem:
        """53 inputs and four buttons."""
        scale = (1.0,) * WINDOW + (float(RUN), float(JUMP), 1.0, 1.0)
        return Problem(input_scale=scale, actions=PlatformGame.actions, horizon=TIME_LIMIT)

    def evaluate(self, networks: Networks, seed: int) -> Iterator[Results]:
        """Each network's furthest x in the learning level. The seed is not used."""
        game = load_game(LEARNING_LEVEL)
        return game.evaluate(game.starts, networks, game.level.goal)

    def unseen(self, network: Networks) -> Mapping[str, Floats]:
        """The furthest x (1) in each unseen level, by its name."""
        games = {name: load_game(name) for name in UNSEEN_LEVELS}
        return {name: game.scores(game.starts, network) for name, game in games.items()}

    def play(self, network: Networks, seed: int, episode: int) -> Iterator[Scene]:
        """The trial's one episode."""
        game = load_game(LEARNING_LEVEL)
        return game.play(game.starts[episode], network)


TASK = Platformer
