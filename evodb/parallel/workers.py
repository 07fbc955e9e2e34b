"""A stand-in task that spreads a batch over processes or threads, and gives the same results."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, NamedTuple, cast

import msgspec

from evodb.compiled import threads
from evodb.compiled.clock import working_seconds
from evodb.config import registry, user_code
from evodb.config.configure import TaskMaker, build_task
from evodb.core.arrays import Floats
from evodb.core.conditions import Conditions
from evodb.core.config import Config
from evodb.core.identity import value_key
from evodb.core.moments import Observer
from evodb.core.networks import Networks
from evodb.core.problem import Problem
from evodb.core.spaces import UNSEEN_EPISODES
from evodb.core.task import Results, SolutionRule, Task
from evodb.envs.user.timeouts import die_at_timeouts
from evodb.errors import EvodbError
from evodb.parallel.send_code import SentCode, task_in_worker
from evodb.processes.pool import ProcessPool, WorkerDied
from evodb.store import waiting

_CHUNK_SECONDS = 0.1
_WORTH_SENDING = 0.02  # seconds; a quicker batch is done before workers could share it
_WORTH_A_THREAD = 0.0003  # seconds; less work is done before a thread has woken
_CHUNKS_AHEAD = 4  # for each worker, so that one slow trial doesn't idle the rest


class WorkerFailed(EvodbError):
    """The task raised, hung or died in a worker."""


class _Reply(NamedTuple):
    values: list[Any]
    seconds: float
    error: str | None


class _Pace:
    """What a trial has cost lately."""

    trials = 0.0
    seconds = 0.0

    def add(self, trials: int, seconds: float) -> None:
        self.trials = 0.9 * self.trials + trials
        self.seconds = 0.9 * self.seconds + seconds

    def trials_in(self, seconds: float) -> int:
        return int(seconds * self.trials / (self.seconds + 1e-9))


@contextmanager
def task_maker(workers: int) -> Iterator[TaskMaker]:
    """A function that builds tasks which use this many processes. None outlives the block."""
    if workers == 1:
        yield build_task
    else:
        with ProcessPool(workers, user_code.starting_folder()) as pool:
            yield task_maker_on(pool)


def task_maker_on(pool: ProcessPool) -> TaskMaker:
    """A function that builds tasks which use this pool, one for each name and set of settings."""
    made: dict[bytes, Task] = {}

    def make(config: Config) -> Task:
        key = value_key([config.task, config.task_settings])
        if key not in made:
            made[key] = _Spread(task=build_task(config), config=config, pool=pool)
        return made[key]

    return make


@contextmanager
def spread(config: Config, task: Task, workers: int) -> Iterator[Task]:
    """The task itself for one worker, or else a stand-in. No process outlives the block."""
    if workers == 1:
        yield task
    else:
        with ProcessPool(workers, user_code.starting_folder()) as pool:
            yield _Spread(task=task, config=config, pool=pool)


class _Spread(Task, frozen=True, kw_only=True):
    """Users' code is `isolated`: it always runs in a worker, where a crash can be recorded.

    A task that runs on the rollout engine can't crash, and is `threaded` in this process instead.
    """

    task: Task
    config: Config
    pool: ProcessPool
    pace: _Pace = msgspec.field(default_factory=_Pace)

    def __post_init__(self) -> None:
        if not self.threaded:
            self.code  # noqa: B018  (code that can't be sent is refused before a run is recorded)

    @cached_property
    def code(self) -> SentCode:
        return SentCode.of(self.config, "task")

    @cached_property
    def isolated(self) -> bool:
        return registry.is_outside_code("task", self.config.task) and not self.threaded

    @cached_property
    def threaded(self) -> bool:
        # Any other subclass by a user may have Python of its own in `evaluate`.
        built_in = registry.is_built_in("task", self.config.task)
        is_simulation = registry.is_simulation(type(self.task))
        return is_simulation or (built_in and isinstance(self.task, threads.CompiledTask))

    @cached_property
    def helpers(self) -> ThreadPoolExecutor:
        # Threads start only when they get work, and end with this object.
        return ThreadPoolExecutor(max(self.pool.size - 1, 1), "evodb-lanes")

    def verify(self) -> str | None:
        return cast(str | None, self._ask_once("verify"))

    def detect_settings(self) -> Mapping[str, Any]:
        return self._ask_once("detect_settings") or {}

    def _ask_once(self, method: str) -> Any:
        """A worker that dies gives no answer. The run then meets the fault, and records it."""
        answers = vars(self).setdefault("answers", {})
        if method in answers:
            return answers[method]
        if not self.isolated:
            answers[method] = getattr(self.task, method)()
            return answers[method]
        try:
            reply = _result(self._submit(method))
        except WorkerDied:
            reply = _Reply([None], 0.0, None)
        _raise_error(reply)
        answers[method] = reply.values[0]
        return answers[method]

    def problem(self) -> Problem:
        return self.task.problem()

    def chooses_episodes(self) -> bool:
        return self.task.chooses_episodes()

    def can_shorten(self) -> bool:
        return self.task.can_shorten()

    def sample_inputs(self) -> Floats:
        moments = self._ask_once("sample_inputs")
        return Observer(self.problem().normalised).moments() if moments is None else moments

    def evaluate(self, networks: Networks, seed: int) -> Iterator[Results]:
        return self.evaluate_under(networks, seed, Conditions())

    def evaluate_under(
        self, networks: Networks, seed: int, conditions: Conditions
    ) -> Iterator[Results]:
        if self.threaded:
            yield from self._in_threads(networks, seed, conditions)
            return
        count = networks.size
        done = 0
        if not self.isolated and not self.pace.trials:
            yield from self._in_this_process(networks.part(0, 1), seed, conditions.part(0, 1))
            done = 1
        if self.isolated or count - done > max(self.pace.trials_in(_WORTH_SENDING), 1):
            yield from self._in_workers(networks, done, seed, conditions)
        elif done < count:
            rest = networks.part(done, count) if done else networks
            yield from self._in_this_process(rest, seed, conditions.part(done, count))

    def solution_rule(self) -> SolutionRule:
        return self.task.solution_rule()

    def deserves_test(self, best: Results) -> bool:
        return self.task.deserves_test(best)

    def test(self, network: Networks, seed: int) -> Results:
        if not self.isolated:
            with self._helped(1):
                return self.task.test(network, seed)
        [results] = self._results(self._submit("test", network, seed))
        return results

    def unseen(self, network: Networks) -> Mapping[str, Floats]:
        if not self.isolated:
            with self._helped(UNSEEN_EPISODES):
                return self.task.unseen(network)
        reply = _wait(self._submit("unseen", network))
        _raise_error(reply)
        return dict(reply.values[0])

    def _in_this_process(
        self, networks: Networks, seed: int, conditions: Conditions
    ) -> Iterator[Results]:
        start = working_seconds()
        for results in self.task.evaluate_under(networks, seed, conditions):
            self.pace.add(len(results.fitness), working_seconds() - start)
            yield results
            start = working_seconds()

    def _helped(self, trials: int) -> AbstractContextManager[None]:
        """Lend the engine as many threads as so many trials are worth."""
        shares = self.pool.size
        if self.pace.trials:
            seconds = trials * self.pace.seconds / self.pace.trials
            shares = min(int(seconds / _WORTH_A_THREAD), shares)
        return threads.helped_by(self.helpers, max(shares - 1, 0))

    def _in_threads(
        self, networks: Networks, seed: int, conditions: Conditions
    ) -> Iterator[Results]:
        pending = self._in_this_process(networks, seed, conditions)
        while True:
            with self._helped(networks.size):
                results = next(pending, None)
            if results is None:
                return
            yield results

    def _in_workers(
        self, networks: Networks, start: int, seed: int, conditions: Conditions
    ) -> Iterator[Results]:
        count = networks.size
        pending: deque[Future[_Reply]] = deque()
        share = math.ceil((count - start) / self.pool.size)
        try:
            while start < count or pending:
                while start < count and len(pending) < _CHUNKS_AHEAD * self.pool.size:
                    size = min(max(self.pace.trials_in(_CHUNK_SECONDS), 1), share, count - start)
                    chunk = networks.part(start, start + size)
                    own = conditions.part(start, start + size)
                    start += size
                    pending.append(self._submit("evaluate_under", chunk, seed, own))
                yield from self._results(pending.popleft())
        finally:
            for future in pending:
                future.cancel()

    def _submit(self, method: str, *arguments: Any) -> Future[_Reply]:
        return self.pool.submit(_serve, self.config, self.code, method, arguments)

    def _results(self, future: Future[_Reply]) -> Iterator[Results]:
        reply = _wait(future)
        trials = sum(len(results.fitness) for results in reply.values)
        self.pace.add(trials, reply.seconds)
        for results in reply.values:
            seconds = results.seconds + reply.seconds * len(results.fitness) / trials
            yield results._replace(seconds=seconds)
        _raise_error(reply)


def _result(future: Future[_Reply]) -> _Reply:
    """In short waits, since a signal that came just before a wait doesn't end it."""
    while not wait([future], waiting.POLL_SECONDS).done:
        if waiting.stop_requested():
            raise KeyboardInterrupt
    return future.result()


def _wait(future: Future[_Reply]) -> _Reply:
    try:
        return _result(future)
    except WorkerDied as death:
        return _Reply([], 0.0, str(death))


def _raise_error(reply: _Reply) -> None:
    if reply.error:
        raise WorkerFailed(reply.error)


def _serve(config: Config, code: SentCode, method: str, arguments: tuple[Any, ...]) -> _Reply:
    """Runs in a worker. Trials that finished before an error are still returned."""
    values: list[Any] = []
    start = working_seconds()
    try:
        die_at_timeouts()
        task = task_in_worker(config, code)
        start = working_seconds()
        returned = getattr(task, method)(*arguments)
        for value in returned if method == "evaluate_under" else [returned]:
            values.append(value)
    except BaseException as error:
        return _Reply(values, working_seconds() - start, user_code.describe_error(error))
    return _Reply(values, working_seconds() - start, None)
