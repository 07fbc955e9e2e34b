"""Metrics from the numbers in the `info` that an environment's `step` returns."""

import difflib
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from evodb.core.contract import ContractError
from evodb.core.metrics import metric_names, numbers_in, with_names
from evodb.core.text import shown
from evodb.errors import EvodbWarning


def _mean(values: list[float]) -> float:
    return _total(values) / len(values)


def _total(values: list[float]) -> float:
    """From left to right, which Python's `sum` isn't in every version."""
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.cumsum(values)[-1])


_SUMMARIES: dict[str, Callable[[list[float]], float]] = {
    "last": lambda values: values[-1],
    "sum": _total,
    "mean": _mean,
    "min": min,
    "max": max,
}


def check_names(names: Sequence[str]) -> None:
    """Raise ValueError unless each can be a metric's name."""
    with_names(frozenset(), metric_names(tuple(names)))


class InfoReader:
    """Stands in for an environment during one trial, and keeps the named numbers of each step.

    A name is a key of `info`, for its last value in an episode, or such as "sum:KEY".
    """

    def __init__(self, env: Any, names: Sequence[str]) -> None:
        self._step = env.step
        self._wanted = {name: _parsed(name) for name in metric_names(tuple(names))}
        self._steps: dict[str, list[float]] = {key: [] for _, key in self._wanted.values()}
        self._episodes: dict[str, list[float]] = {name: [] for name in self._wanted}
        self._info: Mapping[Any, Any] = {}

    def step(self, action: Any) -> Any:
        """The environment's own step. Its caller checks the form of what that returns."""
        returned = self._step(action)
        if isinstance(returned, tuple | list) and returned and isinstance(returned[-1], Mapping):
            info = self._info = returned[-1]
            for key, values in self._steps.items():
                value = info.get(key)
                if value is not None:
                    values.append(float(value) if isinstance(value, float) else _number(key, value))
        return returned

    def end_episode(self) -> None:
        """Sum up the steps since the last call."""
        for name, (summary, key) in self._wanted.items():
            if self._steps[key]:
                self._episodes[name].append(summary(self._steps[key]))
        self._steps = {key: [] for key in self._steps}

    def means(self) -> dict[str, float]:
        """Each metric's mean over the episodes that had it, or NaN if none did."""
        return {name: _mean(each) if each else math.nan for name, each in self._episodes.items()}

    def check_found(self) -> None:
        """Refuse a key that looks misspelt. Any other that is missing may come later."""
        seen = list(map(str, self._info))
        for name, (_, key) in self._wanted.items():
            if self._episodes[name]:
                continue
            close = difflib.get_close_matches(key, set(seen) - {key}, n=1, cutoff=0.85)
            if close:
                raise ContractError(f"its info has no {key!r}. Did you mean {close[0]}?")
            message = (
                f"In a first episode, info had no {key!r}, but {', '.join(seen) or 'nothing'}. "
                "A trial without it records NULL."
            )
            warnings.warn(message, EvodbWarning, stacklevel=1)


def _parsed(name: str) -> tuple[Callable[[list[float]], float], str]:
    word, colon, key = name.partition(":")
    summary = _SUMMARIES.get(word.strip().lower()) if colon else None
    return (summary, key.strip()) if summary else (_SUMMARIES["last"], name)


def _number(key: str, value: object) -> float:
    number = numbers_in(value)
    if number is None or number.size != 1:
        raise ContractError(f"info[{key!r}] must be one number to be a metric, not {shown(value)}")
    return number.item()
