"""The base of the tasks that wrap a user's environment or function."""

import inspect
import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta, field
from numpy.typing import ArrayLike

from evodb.core.arrays import Floats, nan_where_masked
from evodb.core.plain import shaped_like
from evodb.core.task import VALIDATION_SHARE, Task, ValidationShare
from evodb.envs.user.timeouts import DEFAULT_TIMEOUT, Timeout

Scale = Annotated[float, Meta(gt=0, le=1e300)]


class Adapter(Task, frozen=True, kw_only=True):
    """A subclass is made for each `source`, which is the user's environment or function."""

    default_budget: ClassVar[int] = 10_000
    source: ClassVar[Any]

    input_scale: Annotated[
        tuple[Scale, ...], Meta(description="The size of a large value, for each input.")
    ] = ()
    normalise_inputs: Annotated[
        bool | None,
        Meta(
            description="Standardise real-valued inputs by their running mean and deviation. "
            "Unset: unless input_scale is given."
        ),
    ] = None
    needs_memory: Annotated[
        bool, Meta(description="The inputs hide state, so networks should be recurrent.")
    ] = False
    timeout: Timeout = DEFAULT_TIMEOUT
    validation_share: ValidationShare = VALIDATION_SHARE
    kwargs: Annotated[
        dict[str, Any], Meta(description="Keyword arguments. task.NAME=VALUE sets one too.")
    ] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.normalise_inputs and self.input_scale:
            raise ValueError("input_scale takes the place of normalise_inputs: give only one")

    @classmethod
    def keywords(cls) -> Mapping[str, Any]:
        """The keyword arguments that the source names, with their defaults."""
        raise NotImplementedError

    @cached_property
    def keyword_values(self) -> dict[str, Any]:
        """`kwargs` for a call. The log holds only lists, so the defaults say which are tuples."""
        defaults = self.keywords() if self.kwargs else {}
        return {name: shaped_like(value, defaults.get(name)) for name, value in self.kwargs.items()}

    def detect_settings(self) -> Mapping[str, Any]:
        """`normalise_inputs`, if no scale is given. Unset, as in runs of format 0001, it is off."""
        undecided = self.normalise_inputs is None and not self.input_scale
        return {"normalise_inputs": True} if undecided else {}

    def scale_or(self, usual: tuple[float, ...]) -> tuple[float, ...]:
        """The setting `input_scale` if it is given, else `usual`. Both have one value an input."""
        if len(self.input_scale) not in (0, len(usual)):
            raise ValueError(f"input_scale needs {len(usual)} numbers, not {len(self.input_scale)}")
        return self.input_scale or usual


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """`inspect.signature`, also where a hint names something that only a type checker imports."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.STRING)
    return inspect.signature(function)


def keywords_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The parameters that can be given by name. A required one has `inspect.Parameter.empty`."""
    parameters = signature_of(function).parameters.values()
    by_name = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return {each.name: each.default for each in parameters if each.kind in by_name}


def floats_of(values: ArrayLike) -> Floats:
    """A copy as float64. A masked value becomes NaN, as the number under its mask means nothing."""
    return np.array(nan_where_masked(np.asanyarray(values, np.float64)))


def mean_returns(returns: Floats) -> Floats:
    """The means (trials) of returns (trials, episodes).

    It adds from left to right, so that the batch's shape can't change a bit.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        means: Floats = returns.cumsum(axis=1)[:, -1] / returns.shape[1]
    return means
