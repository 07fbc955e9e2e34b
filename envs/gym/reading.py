"""Reading what an environment's `reset` and `step` return, or saying what is wrong with it."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from evodb.core.arrays import Array, Floats
from evodb.core.contract import ContractError
from evodb.core.spaces import Space
from evodb.core.text import shown

ObservationWriter: TypeAlias = Callable[[Any], None]
_NUMBERS = "biuf"  # numpy's kinds of dtype
# Making a union takes several times as long as testing for it.
_SEQUENCE, _INFO, _INTEGER = tuple | list, dict | Mapping | None, int | np.integer


class Misfit(Exception):
    """An observation doesn't fit its space. The caller knows which method returned it."""

    def blame(self, method: str, observation: object) -> ContractError:
        """The error for the user, given which method returned what."""
        return ContractError(
            f"{method}() returned the observation {shown(observation)}, but {self}"
        )


def observation_of_reset(returned: Any) -> Any:
    """The observation in what `reset` returned."""
    is_pair = isinstance(returned, _SEQUENCE) and len(returned) == 2
    if not (is_pair and isinstance(returned[1], _INFO)):
        raise ContractError(
            f"reset() must return (observation, info), and it returned {shown(returned)}. "
            "End it with `return observation, {}`"
        )
    return returned[0]


def parts_of_step(returned: Any) -> tuple[Any, float, bool]:
    """The observation, the reward and whether the episode is over, from what `step` returned."""
    count = len(returned) if isinstance(returned, _SEQUENCE) else None
    if count != 5:
        fix = ""
        if count == 4:
            fix = ". That is old gym's form. Use `return observation, reward, done, False, info`"
        raise ContractError(
            "step() must return (observation, reward, terminated, truncated, info), and it "
            f"returned {shown(returned)}{fix}"
        )
    observation, reward, terminated, truncated, _ = returned
    over = _flag("terminated", terminated) | _flag("truncated", truncated)
    return observation, _reward(reward), over


def observation_writer(space: Space, inputs: Floats) -> ObservationWriter:
    """A function that writes an observation into `inputs` (the space's size), or raises `Misfit`.

    The values are those of `gymnasium.spaces.flatten`.
    """
    if space.kind in ("tuple", "dict"):
        return _parts_writer(space, inputs)
    if space.kind == "discrete":
        return _discrete_writer(space, inputs)
    if space.kind == "multi_discrete":
        return _multi_discrete_writer(space, inputs)
    return _array_writer(space, inputs)


def _reward(reward: Any) -> float:
    try:
        return float(reward.item() if np.shape(reward) and hasattr(reward, "item") else reward)
    except (TypeError, ValueError, RuntimeError):
        if isinstance(reward, list | tuple) and len(reward) == 1:
            return _reward(reward[0])
        raise ContractError(
            f"step() must return one number as the reward, and it returned {shown(reward)}. "
            "Combine several objectives into one, for example as a weighted sum"
        ) from None


def _flag(name: str, flag: Any) -> bool:
    value = flag.item() if getattr(flag, "size", None) == 1 else flag
    is_fraction = isinstance(value, float) and value not in (0.0, 1.0)
    if is_fraction or isinstance(value, Mapping | list | tuple | str | np.ndarray):
        raise ContractError(
            f"step() must return true or false as `{name}`, and it returned {shown(flag)}. "
            "The order is (observation, reward, terminated, truncated, info)"
        )
    return bool(value)


def _array_writer(space: Space, inputs: Floats) -> ObservationWriter:
    dtype, shape = np.dtype(space.dtype), space.shape
    target = inputs.reshape(shape)

    def write(value: Any) -> None:
        if type(value) is np.ndarray and value.dtype is dtype and value.shape == shape:
            target[...] = value
        else:
            inputs[...] = _converted(value, dtype, len(inputs))

    return write


def _discrete_writer(space: Space, inputs: Floats) -> ObservationWriter:
    start, size, dtype = space.starts[0], space.sizes[0], np.dtype(np.int64)

    def write(value: Any) -> None:
        if not isinstance(value, _INTEGER):
            value = _converted(value, dtype, 1)[0]
        place = int(value) - start
        if not 0 <= place < size:
            raise Misfit(f"its space holds {start} to {start + size - 1}")
        inputs.fill(0.0)
        inputs[place] = 1.0

    return write


def _multi_discrete_writer(space: Space, inputs: Floats) -> ObservationWriter:
    starts, sizes, dtype = np.array(space.starts), np.array(space.sizes), np.dtype(np.int64)
    offsets = sizes.cumsum() - sizes

    def write(value: Any) -> None:
        places = _converted(value, dtype, len(sizes)) - starts
        if np.count_nonzero((places < 0) | (places >= sizes)):
            raise Misfit(f"its space holds {shown(starts)} to {shown(starts + sizes - 1)}")
        inputs.fill(0.0)
        inputs[offsets + places] = 1.0

    return write


def _parts_writer(space: Space, inputs: Floats) -> ObservationWriter:
    is_tuple = space.kind == "tuple"
    keys = range(len(space.parts)) if is_tuple else space.keys
    writers, start = [], 0
    for key, part in zip(keys, space.parts, strict=True):
        stop = start + _size_of(part)
        writers.append((key, observation_writer(part, inputs[start:stop])))
        start = stop
    expected = f"a tuple of {len(keys)}" if is_tuple else f"a dict with the keys {list(keys)}"

    def write(value: Any) -> None:
        try:
            if is_tuple and len(value) != len(writers):
                raise Misfit(f"its space holds {expected}")
            for key, write_part in writers:
                write_part(value[key])
        except (TypeError, LookupError):
            raise Misfit(f"its space holds {expected}") from None

    return write


def _size_of(space: Space) -> int:
    if space.kind in ("tuple", "dict"):
        return sum(map(_size_of, space.parts))
    return sum(space.sizes) if space.sizes else math.prod(space.shape)


def _converted(value: Any, dtype: np.dtype[Any], size: int) -> Array:
    """The value as (size) numbers of this type. Floats may be rounded, but nothing is cut."""
    try:
        given = np.asarray(value).ravel()
        if given.dtype == object:
            given = given.astype(np.float64)
    except (TypeError, ValueError):
        raise Misfit("its space holds an array of numbers") from None
    if given.dtype.kind not in _NUMBERS:
        raise Misfit("its space holds real numbers")
    if given.size != size:
        raise Misfit(f"its space holds {size} values, not {given.size}")
    if dtype.kind == "f" or given.dtype == dtype:
        return given.astype(dtype)
    with np.errstate(invalid="ignore"):
        converted = given.astype(dtype)
    if np.count_nonzero(converted != given):
        raise Misfit(f"its space holds only values of {dtype}. For others, use a Box of floats")
    return converted
