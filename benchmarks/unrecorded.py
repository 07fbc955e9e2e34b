"""Runs without recording, to hold the recorded ones against."""

from contextlib import AbstractContextManager
from unittest import mock

from evodb.runner.journal import Journal


def building_no_rows() -> AbstractContextManager[object]:
    """Inside it, a run drops what its journal holds, so that its sink gets nothing."""
    return mock.patch.object(Journal, "flush", lambda journal, **_: journal._entries.clear() or [])
