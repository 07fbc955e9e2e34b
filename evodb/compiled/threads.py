"""Threads for the rollout engine, which runs without Python's lock."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from evodb.compiled.clock import charge
from evodb.core.task import Task

Returned = TypeVar("Returned")

_helpers: ContextVar[tuple[Executor, int] | None] = ContextVar("helpers", default=None)


class CompiledTask(Task, frozen=True, kw_only=True):
    """A task whose trials run on the engine, so that threads can share them."""


@contextmanager
def helped_by(executor: Executor, count: int) -> Iterator[None]:
    """Let the rollouts of the block use `count` threads of the executor beside this one."""
    token = _helpers.set((executor, count))
    try:
        yield
    finally:
        _helpers.reset(token)


def available() -> int:
    """How many threads a rollout may use, with this one."""
    helpers = _helpers.get()
    return helpers[1] + 1 if helpers else 1


def side_by_side(calls: Sequence[Callable[[int], Returned]], argument: int) -> list[Returned]:
    """What the calls return. There may be `available()` many. Their CPU time is charged here."""
    helpers = _helpers.get()
    if helpers is None or len(calls) == 1:
        return [calls[0](argument)]
    others = [helpers[0].submit(_timed, call, argument) for call in calls[1:]]
    returned = [calls[0](argument)]
    for other in others:
        value, seconds = other.result()
        returned.append(value)
        charge(seconds)
    return returned


def _timed(call: Callable[[int], Returned], argument: int) -> tuple[Returned, float]:
    began = time.thread_time()
    return call(argument), time.thread_time() - began
