"""Executing recorded runs and trials again."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import Struct

from evodb.analytics.lineage.names import Names, names_of
from evodb.config.configure import check_whole
from evodb.config.user_code import describe_error
from evodb.core.budget import MAX_EVALUATIONS
from evodb.core.scenes import Readout, Scene
from evodb.core.spaces import TEST_OFFSET
from evodb.errors import BadInput, Damaged, Divergence, EvodbError, RunFailed
from evodb.runner.directory import keeping_directory
from evodb.runner.lifecycle import require_executable
from evodb.runner.recorded_trial import RecordedTrial, recorded_trial
from evodb.runner.replay import replay_run, replay_trial
from evodb.store import summaries
from evodb.store.database import Database
from evodb.store.location import Location
from evodb.store.log import RunLog


class Replay(Struct):
    """`divergence` names the first difference from the log, and is None if there is none."""

    run: int
    trial: int | None
    trials: int
    identical: bool
    divergence: str | None
    digest: str


@keeping_directory()
def replay(
    run: int | str,
    *,
    trial: int | None = None,
    db: Location = None,
    progress: Callable[[int], None] | None = None,
) -> Replay:
    """Execute a run, or one trial of it, again and compare every value with the log.

    `progress` is given the number of trials compared so far. Nothing is written.
    """
    trial = None if trial is None else _check_trial(trial)
    with Database(db) as database:
        log = RunLog(database, summaries.find_id(database, run))
        divergence = None
        try:
            if trial is None:
                replay_run(log, progress)
            else:
                replay_trial(log, trial)
        except (Damaged, Divergence) as error:
            divergence = str(error)
        except EvodbError:
            raise
        except Exception as error:
            raise RunFailed(
                f"Replaying run {log.run.run} failed: {describe_error(error)}"
            ) from error
    trials = log.run.evaluations if trial is None else 1
    return Replay(log.run.run, trial, trials, divergence is None, divergence, log.run.digest)


def play(run: int | str, trial: int, episode: int = 0, *, db: Location = None) -> Iterator[Scene]:
    """One episode of a recorded trial, counted from 0, as a scene for each step."""
    with Database(db) as database:
        log = RunLog(database, summaries.find_id(database, run))
        recorded = recorded_episode(log, trial, episode)
    return recorded.play()


class RecordedEpisode(NamedTuple):
    """One episode of a trial. `number` is as its task counts."""

    trial: RecordedTrial
    number: int
    recorded_return: float
    names: Names

    def play(self) -> Iterator[Scene]:
        """The start, and then a scene for each step."""
        task, network, seed, conditions, _ = self.trial
        return map(self._named, task.play_under(network, seed, self.number, conditions))

    def _named(self, scene: Scene) -> Scene:
        inputs, actions, _ = self.names
        if not isinstance(scene, Readout) or scene.input_names or scene.action_names:
            return scene
        if (len(scene.observation), len(scene.action)) != (len(inputs), len(actions)):
            return scene
        return scene._replace(input_names=inputs, action_names=actions)


def recorded_episode(log: RunLog, trial: int, episode: int) -> RecordedEpisode:
    """An episode, counted from 0. Raises `BadInput` if there is none, or evodb can't play it."""
    require_executable(log)
    recorded = recorded_trial(log, _check_trial(trial))
    episode = check_whole("The episode", episode, 0, MAX_EVALUATIONS)
    returns = recorded.logged.table.lists("episodes").values
    if not 0 <= episode < len(returns):
        raise BadInput(f"Trial {trial} has episodes 0 to {len(returns) - 1}, not {episode}.")
    recorded_return = float(returns[episode])
    if recorded.logged.table["test"][0] and recorded.task.problem().observation_space:
        episode += TEST_OFFSET
    return RecordedEpisode(recorded, episode, recorded_return, names_of(log.started))


def _check_trial(trial: int) -> int:
    return check_whole("The trial", trial, 1, MAX_EVALUATIONS)
