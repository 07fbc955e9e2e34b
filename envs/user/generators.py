"""Lending the process's random generators to users' code, seeded, and giving them back.

They are the global ones of `random`, numpy and torch, and the entropy from which numpy seeds a
generator that is made without a seed. One thread has them at a time.
"""

import os
import random
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, TypeVar

import numpy as np

from evodb.compiled.clock import charging_delegated_work
from evodb.core.seeds import derive

Item = TypeVar("Item")

REPORT_SECONDS = 0.02
"""Quick trials are gathered for this long, since borrowing and reporting cost more than one."""

_numpy_seeding: Any = np.random.bit_generator
_system_entropy = _numpy_seeding.randbits


class _Entropy:
    """Stands in for the system's entropy, for the thread that has borrowed the generators."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.borrower: int | None = None
        self.seed = 0
        self.draws = 0

    def __call__(self, bits: int) -> int:
        if threading.get_ident() != self.borrower:
            return int(_system_entropy(bits))
        self.draws += 1
        return derive(self.seed, self.draws, "entropy")

    def leave_parent(self) -> None:
        """A forked child mustn't wait for its parent's threads, or draw what its siblings draw."""
        self.lock = threading.RLock()
        self.borrower = None


_entropy = _Entropy()
os.register_at_fork(after_in_child=_entropy.leave_parent)


class GlobalState(NamedTuple):
    """The state of each generator. `torch` is None unless it is loaded."""

    python: tuple[Any, ...]
    numpy: tuple[Any, ...]
    torch: Any
    entropy: tuple[int, int]

    @classmethod
    def now(cls) -> "GlobalState":
        """The present state."""
        torch = _torch_generator()
        return cls(
            random.getstate(),
            np.random.get_state(),  # type: ignore[arg-type]
            torch.get_state() if torch else None,
            (_entropy.seed, _entropy.draws),
        )

    def restore(self) -> None:
        """Put every generator back in this state."""
        random.setstate(self.python)
        np.random.set_state(_with_lists(self.numpy))
        if self.torch is not None:
            _torch_generator().set_state(self.torch)
        _entropy.seed, _entropy.draws = self.entropy

    def comparable(self) -> tuple[object, ...]:
        """A value for each generator, which changes when code seeds it or draws from it."""
        _, key, *rest = self.numpy
        torch = None if self.torch is None else self.torch.numpy().tobytes()
        return self.python, (key.tobytes(), *rest), torch, self.entropy


def seed_globals(seed: int, *, entropy: int | None = None) -> None:
    """Seed the borrowed generators. New unseeded ones follow from `entropy`, by default `seed`."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := _torch_generator():
        torch.manual_seed(seed)
    _entropy.seed = seed if entropy is None else entropy
    _entropy.draws = 0


@contextmanager
def borrowed_globals() -> Iterator[None]:
    """Have the generators for this thread alone, and leave them as they were. Don't yield in it."""
    with _entropy.lock:
        callers, outer = GlobalState.now(), _entropy.borrower
        charging: AbstractContextManager[None] = (
            nullcontext() if outer else charging_delegated_work()
        )
        try:
            _entropy.borrower = threading.get_ident()
            _numpy_seeding.randbits = _entropy
            with charging:
                yield
        finally:
            _entropy.borrower = outer
            if not outer:
                _numpy_seeding.randbits = _system_entropy
            callers.restore()


def gathered(items: Iterable[Item], *, borrow: bool = True) -> Iterator[list[Item]]:
    """Produce the items with the generators borrowed, and yield lists of them in between.

    The producer finds the generators as it left them. If it raises, its finished items come first.
    """
    pending = iter(items)
    left_as: GlobalState | None = None
    unfinished = True
    while unfinished:
        ready: list[Item] = []
        try:
            with borrowed_globals() if borrow else nullcontext():
                if left_as:
                    left_as.restore()
                unfinished = _gather(pending, ready)
                if unfinished and borrow:
                    left_as = GlobalState.now()
        except BaseException:
            if ready:
                yield ready
            raise
        if ready:
            yield ready


def _gather(pending: Iterator[Item], ready: list[Item]) -> bool:
    """Move items to `ready` until it is time to report. Returns whether there may be more."""
    due = time.monotonic() + REPORT_SECONDS
    for item in pending:
        ready.append(item)
        if time.monotonic() >= due:
            return True
    return False


def _with_lists(state: Any) -> Any:
    """numpy's state in a form that it reads three times as fast."""
    if isinstance(state, dict):  # the program has set another bit generator
        return state
    kind, key, *rest = state
    return kind, key.tolist(), *rest


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)
