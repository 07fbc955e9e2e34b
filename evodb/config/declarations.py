"""Refusing a user's class whose declarations would not mean what they say."""

from collections.abc import Iterable
from types import MemberDescriptorType

from evodb.config.fields import is_users_class, keys_of
from evodb.core.settings import Settings
from evodb.core.text import shown
from evodb.errors import BadInput, nearest_choice


def check(settings: type[Settings]) -> None:
    """Raise `BadInput` for a field that clashes with another name, or a wrong `version`."""
    ours = [base for base in settings.__mro__ if not is_users_class(base)]
    for key in settings.__struct_fields__:
        if key == "version" or any(callable(getattr(base, key, None)) for base in ours):
            advice = "Write `version = 2`, without a type" if key == "version" else "Rename it"
            raise BadInput(
                f"{settings.__name__}.{key} can't be a setting, as evodb uses that name. {advice}."
            )
    if type(settings.version) is not int:
        raise BadInput(
            f"{settings.__name__}.version must be a whole number, not {shown(settings.version)}."
        )
    _refuse_hidden_fields(settings)


def check_keys(settings: type[Settings], keys: Iterable[str]) -> None:
    """Raise `BadInput` if a preset or `defaults` has a key that is no setting."""
    known = keys_of(settings)
    for key in keys:
        if key not in known:
            raise BadInput(
                f"A preset or a default of {settings.__name__} sets {key!r}, which is no setting. "
                f"{nearest_choice(key, known)}"
            )


def _refuse_hidden_fields(settings: type[Settings]) -> None:
    """If a bare attribute hid a field, one value would run and another be recorded."""
    for cls in filter(is_users_class, settings.__mro__):
        for key in settings.__struct_fields__:
            value = getattr(settings, key)
            if vars(cls).get(key, cls) is value and not isinstance(value, MemberDescriptorType):
                raise BadInput(
                    f"{cls.__name__}.{key} hides the setting of that name. To give the setting "
                    f"another default, annotate it: {key}: {type(value).__name__} = {shown(value)}"
                )
