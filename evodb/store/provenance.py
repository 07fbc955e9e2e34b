"""Reading what a run was made with, at its start and each time that it went on."""

import msgspec
from msgspec import Struct

from evodb.core.events import Provenance
from evodb.errors import Damaged
from evodb.store.database import Database
from evodb.store.records import records_of_kinds


class ProvenanceEntry(Struct):
    """`event` is started, resumed or forked, and `time` is in UTC. What isn't known is None.

    commit: of the git repository that held the script, or else the current folder.
    dirty: that repository had changes that weren't committed.
    packages: the versions of Python and of the installed packages that were loaded.
    """

    event: str
    time: str
    commit: str | None
    dirty: bool | None
    cpu: str | None
    packages: dict[str, str]


class _Note(Struct):
    """The few fields that are wanted, which spares decoding a config."""

    event: str
    time: str
    versions: dict[str, str] = {}
    provenance: Provenance | None = None


def provenance_of(database: Database, run: int) -> list[ProvenanceEntry]:
    """An entry for the run's start and for each resumption and fork, oldest first."""
    entries = []
    for record in records_of_kinds(database, run, "started", "resumed", "forked"):
        try:
            note = msgspec.json.decode(record.payload, type=_Note)
        except msgspec.DecodeError as error:
            raise Damaged(f"Run {run} is damaged: in '{record.kind}', {error}.") from error
        known = note.provenance or Provenance()
        packages = dict(sorted((known.packages | note.versions).items()))
        entries.append(
            ProvenanceEntry(note.event, note.time, known.commit, known.dirty, known.cpu, packages)
        )
    return entries
