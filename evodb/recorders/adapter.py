"""What the recorders for other libraries share."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from operator import getitem
from types import TracebackType
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from evodb.core.run import Run
from evodb.core.text import shown
from evodb.errors import BadInput, EvodbWarning
from evodb.recorders.plain_settings import merged_settings
from evodb.recorders.recorder import Recorder

Subject = TypeVar("Subject")
Steps = TypeVar("Steps", bound=Callable[..., Any])
Save = Callable[[Any], object]
StepsOfOne = Callable[[Any], int]
"""Given an evaluated individual, it returns the steps that its trial simulated."""
StepsOfAll = Callable[[], ArrayLike]
"""It returns the simulated steps of each solution that is being told."""


def require_kind(given: object, attribute: str, wanted: str) -> None:
    """Raise `BadInput` unless it is an object with the `attribute` by which `wanted` is known."""
    if isinstance(given, type) or not hasattr(given, attribute):
        raise BadInput(f"Expected {wanted}, not {shown(given)}.")


def steps_function(given: Steps | None, returns: str) -> Steps | Callable[..., int]:
    """The user's function `steps`, or one that gives 0. `returns` says whose steps it gives."""
    if given is None:
        return lambda *_: 0
    if not callable(given):
        raise BadInput(f"`steps` must be a function that returns the steps of {returns}.")
    return given


def chosen_names(names: Sequence[str] | None, defaults: list[str], what: str) -> list[str]:
    """The user's `names` for the objectives or the measures, if there are any, or `defaults`."""
    if names is None:
        return defaults
    chosen = list(names) if np.iterable(names) and not isinstance(names, str) else [names]
    if len(chosen) != len(defaults):
        raise BadInput(f"`names` must name the {len(defaults)} {what}, but is {shown(names)}.")
    return chosen


class Hook:
    """Stands in for a method or operator of one object or class, which pickles as if it had none.

    `around` is called with the object, the method and the method's arguments. A deep copy of the
    object has the hook only with `follows_copies`.
    """

    # DEAP's `register` copies a function's `__dict__`, which must be the method's own.
    __slots__ = ("_active", "_around", "_follows_copies", "_method", "_name", "_owner", "_replaced")

    def __init__(
        self, owner: Any, name: str, around: Callable[..., Any], *, follows_copies: bool = False
    ) -> None:
        self._owner, self._name, self._around = owner, name, around
        self._method = getattr(owner, name)
        self._replaced = vars(owner).get(name)
        self._follows_copies = follows_copies
        self._active = [True]  # shared with its copies
        setattr(owner, name, self)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if not self._active[0]:
            return self._method(*arguments, **keywords)
        return self._around(self._owner, self._method, *arguments, **keywords)

    def __get__(self, instance: Any, kind: Any = None) -> Any:
        return self if instance is None else partial(self, instance)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._method, name)

    def __reduce__(self) -> Any:
        return getitem, ([self._method], 0)  # which gives the method, and names nothing of evodb

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        method = deepcopy(self._method, memo)
        if not (self._follows_copies and self._active[0]):
            return method
        copy = object.__new__(Hook)
        for slot in self.__slots__:
            setattr(copy, slot, getattr(self, slot))
        copy._owner, copy._method = deepcopy(self._owner, memo), method
        return copy

    def remove(self) -> None:
        """Give the object its method back."""
        self._active[0] = False
        if vars(self._owner).get(self._name) is self:
            delattr(self._owner, self._name)
            if self._replaced is not None:
                setattr(self._owner, self._name, self._replaced)


class Adapter:
    """Follows a library's optimiser, whose loop stays as it is, and tells a `Recorder` of it.

    `found` holds the recorder's arguments as the optimiser gives them, and the user's `options`
    win over those. `save` is given the optimiser after each generation, and returns the state,
    or None to keep the last.
    """

    def __init__(
        self, subject: Any, save: Save | None, found: dict[str, Any], options: Mapping[str, Any]
    ) -> None:
        if save is not None and not callable(save):
            raise BadInput(f"`save` must be a function, such as pickle.dumps, not {shown(save)}.")
        merged = {**found, **options}
        if bool(merged["minimise"]) != found["minimise"]:
            aim = "minimises" if found["minimise"] else "maximises"
            raise BadInput(f"This optimiser {aim} the values that it gets. Leave out `minimise`.")
        for table in ("settings", "task_settings"):
            merged[table] = merged_settings(table, found.get(table, {}), options.get(table))
        if options.get("resume"):
            merged["continues"] = options.get("continues", False)
        self._recorder = Recorder(**merged)
        self._save = save
        self._hooks: list[Hook] = []
        self._awaits_attach = self._recorder.state is not None
        self._follow(subject, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, __: TracebackType | None = None
    ) -> None:
        is_open = bool(self._hooks)
        self._unhook()
        if error is not None or not is_open or self._awaits_attach:
            self._recorder.__exit__(kind, error)
            return
        with self._recorder:
            self._finish()
        if not self.run.evaluations:
            self._warn("has no evaluation. The loop didn't use the objects that the recorder got.")

    @property
    def run(self) -> Run:
        """The summary as of the last commit."""
        return self._recorder.run

    @property
    def state(self) -> Any:
        """What `save` returned for the last committed generation, or None."""
        both = self._recorder.state
        return None if both is None else both["loop"]

    def attach(self, restored: Subject) -> Subject:
        """Follow what the loop has restored from `state`, in place of the first. Returns it."""
        both = self._recorder.state
        if both is None:
            raise BadInput(f"Run {self.run.run} has no state, so there is nothing to attach.")
        self._unhook()
        self._awaits_attach = False
        self._follow(restored, both["adapter"])
        return restored

    def log(self, /, **metrics: float) -> None:
        """Record numbers that describe the latest generation, as `Recorder.log` does."""
        self._recorder.log(**metrics)

    def close(self) -> Run:
        """End the run, and return its summary."""
        self.__exit__(None, None)
        return self.run

    def _follow(self, subject: Any, own_state: Any) -> None:
        """Set the hooks. `own_state` is None unless the subject was restored."""
        raise NotImplementedError

    def _finish(self) -> None:
        """Deal with evaluations that no generation holds, once the loop has ended without error."""

    def _warn(self, text: str) -> None:
        warnings.warn(f"Run {self.run.run} {text}", EvodbWarning, stacklevel=1)

    def _state_of(self, subject: Any, own_state: Callable[[], object] = dict) -> object:
        """The state to commit with a generation, or None if the loop saves none."""
        saved = self._save(subject) if self._save else None
        return None if saved is None else {"loop": saved, "adapter": own_state()}

    def _require_attached(self) -> None:
        if self._awaits_attach:
            raise BadInput(
                f"Run {self.run.run} goes on from its saved state. Restore the optimiser from "
                "`recorder.state`, and give it to `recorder.attach`."
            )

    def _unhook(self) -> None:
        while self._hooks:
            self._hooks.pop().remove()
