"""The commands that repeat runs, and what stands between them and the same digests."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from evodb.analytics.compare.score_notes import listed
from evodb.analytics.report.folders import FolderHider, hides_folder
from evodb.analytics.toml_values import written_value
from evodb.config import registry
from evodb.config.configure import build_algorithm, build_task
from evodb.config.overrides import parse_value
from evodb.config.recorded import known_off_values, plain_values
from evodb.core.config import ROLES, Config, Role
from evodb.core.identity import plain_name
from evodb.core.text import printable
from evodb.errors import BadInput
from evodb.store.log import RunLog

_PLAIN_WORD = re.compile(r"[A-Za-z][\w-]*")


class Repetition(NamedTuple):
    """Lines for a POSIX shell, and sentences on the runs that they don't repeat exactly."""

    commands: list[str]
    caveats: list[str]


class _NoCommand(Exception):
    """No command repeats a run. The message ends the sentence "No command repeats …"."""


def repetition_of(logs: Iterable[RunLog], hider: FolderHider) -> Repetition:
    """How to repeat these runs, whose seeds differ. Those that differ in no more share a sweep."""
    seeds: dict[tuple[str, ...], list[int]] = defaultdict(list)
    caveats: dict[str, list[int]] = defaultdict(list)
    known: dict[str, tuple[str, ...]] = {}  # thousands of runs may have the same options
    for log in logs:
        try:
            key = _all_but_seed(log)
            options = known[key] = known.get(key) or _options(log, hider)
        except _NoCommand as reason:
            caveats[f"No command repeats {reason}."].append(log.run.run)
            continue
        seeds[options].append(log.started.config.seed)
        for caveat in _caveats(log, options):
            caveats[caveat].append(log.run.run)
    return Repetition(
        [_command(options, each) for options, each in seeds.items()],
        [f"{listed(sorted(runs)).capitalize()}: {caveat}" for caveat, runs in caveats.items()],
    )


def _all_but_seed(log: RunLog) -> str:
    """Whatever `_options` reads of a run."""
    run, config = log.run, replace(log.started.config, seed=0)
    facts = run.external, run.forked_from, run.limits, run.keep_going, run.config
    return repr((config, *facts))


def _command(options: tuple[str, ...], seeds: list[int]) -> str:
    if len(seeds) == 1:
        return shlex.join(["evodb", "run", "--seed", str(seeds[0]), *options])
    first, last = min(seeds), max(seeds)
    is_range = last - first + 1 == len(seeds)
    written = f"{first}..{last}" if is_range else ",".join(map(str, seeds))
    return shlex.join(["evodb", "sweep", "--seeds", written, *options])


def _options(log: RunLog, hider: FolderHider) -> tuple[str, ...]:
    """All but the seed. Every setting is given, since a later evodb may have other defaults."""
    run, config = log.run, log.started.config
    if run.external:
        raise _NoCommand("a run that was recorded from another program's loop")
    if run.forked_from:
        raise _NoCommand(
            f"a fork, which needs its parent's history up to generation {run.forked_at}"
        )
    for name in run.algo, run.task:
        if name.startswith("__main__:") or "<" in name or not name.isprintable():
            raise _NoCommand(
                f"a run of {printable(plain_name(name))}, which exists only in a script or notebook"
            )
    words = ["--algo", run.algo, "--task", run.task, *run.limits.to_options()]
    if run.preset:
        words += ["--preset", run.preset]
    if run.keep_going:
        words.append("--keep-going")
    for role in reversed(ROLES):
        for key, value in (run.config[role] | _unrecorded_settings(config, role)).items():
            words += _assignments(f"{role}.{key}", hider.in_value(value))
    return tuple(words)


def _unrecorded_settings(config: Config, role: Role) -> dict[str, Any]:
    """Some settings are recorded only when they are on, and their default may be on too."""
    name, recorded = config.name_of(role), config.tables()[role]
    if registry.is_built_in(role, name):
        values = _every_setting(config, role)
    else:
        values = known_off_values(role, name, recorded)
    return {key: value for key, value in values.items() if key not in recorded}


def _every_setting(config: Config, role: Role) -> dict[str, Any]:
    """Those of a built-in algorithm or task, with any that it has gained since the run."""
    try:
        built = build_algorithm(config) if role == "algo" else build_task(config)
    except BadInput as error:
        raise _NoCommand("a run whose settings this version of evodb doesn't take") from error
    if built.version != getattr(config, f"{role}_version"):
        raise _NoCommand(f"a run of another version of {config.name_of(role)}")
    return plain_values(built)


def _assignments(key: str, value: Any) -> list[str]:
    if key == "task.kwargs":
        pairs = [(f"{key}.{name}", each) for name, each in value.items()]
    else:
        pairs = [(key, value)]
    return [word for pair in pairs for word in ("--set", _assignment(*pair))]


def _assignment(key: str, value: Any) -> str:
    """TOML has no null, but `--set` reads the word as None where a setting may be that."""
    text = written_value(value)
    if isinstance(value, str) and _PLAIN_WORD.fullmatch(value) and parse_value(value) == value:
        text = value
    # A browser may change or drop an invisible character, so TOML's escapes stand in for those.
    text = "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)
    reads_back = value is None or parse_value(text) == value
    if not reads_back or "=" in key or not key.isprintable():
        raise _NoCommand(f"a run with this {printable(key)}, which `--set` can't express")
    return f"{key}={text}"


def _caveats(log: RunLog, options: tuple[str, ...]) -> list[str]:
    run, config = log.run, log.started.config
    caveats = []
    if run.max_seconds:
        caveats.append("A limit in CPU seconds ends a repetition elsewhere, with another digest.")
    if not run.finished:
        caveats.append("Unfinished. The command goes on to the end, so the digest may differ.")
    if run.unrepeatable:
        caveats.append("The task's trials don't repeat, so neither does the digest.")
    if not config.logs_metrics:
        caveats.append("Recorded by an earlier evodb, so this one may give another digest.")
    own = [each for each in ROLES if registry.is_outside_code(each, config.name_of(each))]
    if own:
        names = " and ".join(config.name_of(role) for role in own)
        caveats.append(f"The command needs the code of {names}, which isn't in this report.")
    noisy = log.started.problem and log.started.problem.noisy
    if noisy and not config.validates and "task.validation_share=0.0" not in options:
        caveats.append("If the task has a validation_share, add `--set task.validation_share=0`.")
    if any(map(hides_folder, options)):
        caveats.append("Put your own folder in place of each <folder N>.")
    return caveats
