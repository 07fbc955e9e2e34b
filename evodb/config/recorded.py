"""Which settings a run records, and the values of those that it leaves out.

Some are recorded only when they are on, so that a run stays in one group with the older runs that
it repeats. A method's `defaults`, a task's default or its detection may turn such a setting on, so
whatever repeats a run must give its off value.
"""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import astuple

from evodb.config import fields, registry
from evodb.core.config import Role
from evodb.core.plain import as_recorded
from evodb.core.settings import Settings
from evodb.core.task import Task
from evodb.core.text import shown

_OFF_IN_TASKS = {"normalise_inputs": False, "validation_share": 0.0}


def plain_values(settings: Settings) -> dict[str, Any]:
    """Every setting, as the log would give it back."""
    values = {}
    for key, value in zip(fields.keys_of(type(settings)), astuple(settings), strict=True):
        try:
            values[key] = as_recorded(value)
        except TypeError:
            raise ValueError(
                f"its setting {key} is {shown(value)}, which a run can't record. Use numbers, "
                "text, or lists or tables of those. For a constant, leave out the type"
            ) from None
    return values


def recorded_values(settings: Settings) -> dict[str, Any]:
    """The settings of an algorithm or a task, without those that are recorded only when on."""
    values = plain_values(settings)
    # A user's subclass may have turned one on by default, and then "off" must be recorded.
    only_when_on = {key for key, value in off_values(type(settings)).items() if not value}
    if isinstance(settings, Task):
        only_when_on.add("assume_noisy")  # it has no off value, as a fork detects it anew
        if not settings.problem().noisy:
            values.pop("validation_share", None)
    return {key: value for key, value in values.items() if value or key not in only_when_on}


def off_values(settings: type[Settings]) -> dict[str, Any]:
    """The settings that a run of this class may leave out, each with the value that it then has."""
    defaults = fields.defaults_of(settings)
    off = {key: defaults[key] for key in settings.later_settings if key in defaults}
    if issubclass(settings, Task):
        off |= {key: value for key, value in _OFF_IN_TASKS.items() if key in defaults}
    return off


def known_off_values(role: Role, name: str, recorded: Mapping[str, Any]) -> dict[str, Any]:
    """`off_values`, as far as a run's name and `recorded` settings tell without users' code."""
    if registry.is_built_in(role, name):
        return off_values(registry.find(role, name).settings)
    is_environment_or_function = "input_scale" in recorded and "kwargs" in recorded
    return dict(_OFF_IN_TASKS) if role == "task" and is_environment_or_function else {}
