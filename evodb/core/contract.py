"""The error for a task's code that gives evodb something it can't read."""

from evodb.errors import EvodbError


class ContractError(EvodbError, ValueError):
    """A value has the wrong shape or kind. The message names the method and the value."""
