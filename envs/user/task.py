"""What evodb puts around a `Task` that a user wrote."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from numbers import Real
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from evodb.core.arrays import Floats
from evodb.core.contract import ContractError
from evodb.core.metrics import checked_metrics
from evodb.core.networks import Networks, Vectors
from evodb.core.problem import Problem
from evodb.core.scenes import Scene
from evodb.core.task import Results, SolutionRule, Task
from evodb.core.text import shown
from evodb.envs.user import probes
from evodb.envs.user.adapter import floats_of
from evodb.envs.user.generators import GlobalState, borrowed_globals, gathered, seed_globals
from evodb.envs.user.timeouts import time_limit

AssumeNoisy = Annotated[
    bool,
    Meta(description="Treat it as noisy, whatever its problem says. Set if it is found random."),
]


class UserTask(Task, frozen=True, kw_only=True):
    """Seeds, times and checks each call. It comes before the user's class among the bases.

    Its private names start with two underscores, so that they hide none of the user's.
    """

    def problem(self) -> Problem:
        """The user's problem, made noisy if `assume_noisy` is set."""
        problem = super().problem()
        if not isinstance(problem, Problem):
            raise ContractError(f"problem() must return an evodb.Problem, not {shown(problem)}")
        return replace(problem, noisy=True) if getattr(self, "assume_noisy", False) else problem

    def detect_settings(self) -> Mapping[str, Any]:
        """`assume_noisy`, if the task is random and its problem doesn't say so."""
        detected = dict(super().detect_settings())
        problem = self.problem()
        in_doubt = getattr(self, "validation_share", 0.0) and not problem.noisy
        if in_doubt and probes.is_random(self.__single_trial, problem, self):
            detected["assume_noisy"] = True
        return detected

    def verify(self) -> str | None:
        """The user's own check, and then whether trials repeat, alone and in a batch."""
        with self.__seeded_and_timed(0):
            reason = super().verify()
        if reason and not isinstance(reason, str):
            raise ContractError(f"verify() must return None, or a reason, not {shown(reason)}")
        rule = self.solution_rule()
        if not isinstance(rule, SolutionRule):
            raise ContractError(
                f"solution_rule() must return an evodb.SolutionRule, not {shown(rule)}"
            )
        problem = self.problem()
        return (
            reason
            or probes.why_unrepeatable(self.__single_trial, problem)
            or self.__why_batches_differ(problem)
        )

    def evaluate(self, networks: Networks, seed: int) -> Iterator[Results]:
        """The user's results for each network, checked and copied."""
        return chain.from_iterable(gathered(self.__seeded_results(networks, seed)))

    def test(self, network: Networks, seed: int) -> Results:
        """The user's test of one network, checked and copied."""
        with self.__seeded_and_timed(seed):
            results = _checked("test", super().test(_lent(network), seed))
        if len(results.fitness) != 1:
            raise ContractError(f"test() must return one trial, not {len(results.fitness)}")
        return results

    def unseen(self, network: Networks) -> Mapping[str, Floats]:
        """The user's returns on unseen episodes, by name."""
        with self.__seeded_and_timed(0):
            returned = super().unseen(_lent(network))
        if not (
            isinstance(returned, Mapping) and all(np.ndim(each) == 1 for each in returned.values())
        ):
            raise ContractError(
                "unseen() must return a dict with a flat list of returns under each name, "
                f"not {shown(returned)}"
            )
        return returned

    def play(self, network: Networks, seed: int, episode: int) -> Iterator[Scene]:
        """The user's scenes, with the generators seeded as they were for the trial."""
        return chain.from_iterable(gathered(self.__seeded_scenes(network, seed, episode)))

    def __seeded_scenes(self, network: Networks, seed: int, episode: int) -> Iterator[Scene]:
        seed_globals(seed)
        yield from super().play(_lent(network), seed, episode)

    def __seeded_results(self, networks: Networks, seed: int) -> Iterator[Results]:
        """A task that uses a global generator gets one network at a time, so that it replays."""
        done = 0
        if networks.size > 1 and "_draws" not in vars(self):
            seed_globals(seed)
            untouched = GlobalState.now().comparable()
            for results in self.__timed_results(networks, seed):
                if GlobalState.now().comparable() != untouched:
                    vars(self)["_draws"] = True
                    break
                done += len(results.fitness)
                yield results
        for row in range(done, networks.size):
            seed_globals(seed)
            yield from self.__timed_results(networks.part(row, row + 1), seed)

    def __timed_results(self, networks: Networks, seed: int) -> Iterator[Results]:
        with time_limit(self.__timeout):
            returned: Any = super().evaluate(_lent(networks), seed)
            if returned is None or isinstance(returned, Results):
                raise ContractError("evaluate must yield its Results, not return them")
            pending = iter(returned)
        left = networks.size
        while left:
            with time_limit(self.__timeout):
                yielded = next(pending, None)
            results = None if yielded is None else _checked("evaluate", yielded)
            if results is None or len(results.fitness) > left:
                raise ContractError(
                    f"evaluate must yield one result for each of {networks.size} networks"
                )
            left -= len(results.fitness)
            if len(results.fitness):
                yield results

    def __single_trial(self, network: Networks, seed: int) -> Results:
        [results] = self.__seeded_results(network, seed)
        return results

    def __why_batches_differ(self, problem: Problem) -> str | None:
        pair = probes.trial_networks(problem, 2)
        with probes.probing():
            *_, last = self.__seeded_results(pair, probes.SEED)
            in_batch = last.part(len(last.fitness) - 1, len(last.fitness))
            alone = self.__single_trial(pair.part(1, 2), probes.SEED)
            if difference := probes.results_difference(in_batch, alone):
                return f"for one network, in a batch and then alone, {difference}"
        return None

    @contextmanager
    def __seeded_and_timed(self, seed: int) -> Iterator[None]:
        with borrowed_globals(), time_limit(self.__timeout):
            seed_globals(seed)
            yield

    @property
    def __timeout(self) -> float:
        return float(getattr(self, "timeout", 0.0) or 0.0)


def _lent(networks: Networks) -> Networks:
    """Vectors are copied, as a task may change them in place, and evodb may try them again."""
    return Vectors(networks.values.copy()) if isinstance(networks, Vectors) else networks


def _checked(method: str, results: object) -> Results:
    """Copies, since the log keeps the arrays and a task may use its own again."""
    if not isinstance(results, Results):
        raise ContractError(f"{method} must give evodb.Results, not {shown(results)}")
    try:
        fitness = floats_of(results.fitness)
        episodes = floats_of(results.episodes)
        steps = np.array(results.steps, np.int64)
        solved = np.array(results.solved, np.bool_)
    except (TypeError, ValueError) as error:
        raise ContractError(
            f"{method} gave Results that aren't arrays of numbers: {error}"
        ) from None
    shapes = {fitness.shape, episodes.shape[:1], steps.shape, solved.shape}
    if episodes.ndim != 2 or shapes != {(fitness.size,)}:
        raise ContractError(
            f"the Results of {method} needs the shapes (trials,), (trials, episodes), (trials,) "
            f"and (trials,), not {fitness.shape}, {episodes.shape}, {steps.shape} and "
            f"{solved.shape}"
        )
    if np.any(solved != results.solved):
        raise ContractError(
            f"in the Results of {method}, `solved` must be true or false for each trial, "
            f"not {shown(results.solved)}"
        )
    if not isinstance(results.seconds, Real):
        raise ContractError(
            f"in the Results of {method}, `seconds` must be one number, "
            f"not {shown(results.seconds)}"
        )
    if np.any(steps < 0):
        raise ContractError(f"in the Results of {method}, `steps` can't be {steps.min()}")
    try:
        metrics = (
            None if results.metrics is None else checked_metrics(results.metrics, len(fitness))
        )
    except ValueError as error:
        raise ContractError(f"in the Results of {method}, {error}") from None
    return Results(fitness, episodes, steps, solved, float(results.seconds), metrics=metrics)
