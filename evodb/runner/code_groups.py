"""Which runs count as runs of the same code.

Among runs with equal names and settings, those with one fingerprint are a group. New code takes
the fingerprint of a group whose runs it reproduces, and otherwise one made of its source and its
behaviour. Comparing then needs only the fingerprints, and none of the users' code.
"""

import math
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

import msgspec
from msgspec.structs import replace

from evodb.config import registry
from evodb.config.configure import build_task, usable_problem
from evodb.core.config import ROLES, CodeIdentity, Config, Role
from evodb.core.events import Started
from evodb.core.identity import code_of, plain_name, settings_key, short_hash, value_key
from evodb.core.run import Run
from evodb.core.task import Task
from evodb.errors import BadInput
from evodb.runner.continuity import PresentCode
from evodb.runner.probe import MadeUpFitness
from evodb.store import summaries
from evodb.store.database import Database
from evodb.store.log import RunLog
from evodb.store.similar_runs import SimilarRun, runs_on_task

_LATEST_RUNS = 50  # a new run nearly always belongs with one of these, which saves a long search
_TRIALS_OF_A_RUN = 16

_AnyRun = TypeVar("_AnyRun", Run, SimilarRun)
_Index: TypeAlias = dict[bytes, dict[bytes, dict[tuple[str, str], list[SimilarRun]]]]
"""Runs by their task's settings, then by their method, then by both fingerprints."""

_last_placed: dict[str, Config] = {}
"""By its uid, the latest run that this process placed. A loop of runs needn't read it back."""


class Placement(NamedTuple):
    """The identity to record for some code, and the fingerprints of the groups that it is in."""

    identity: CodeIdentity
    fingerprints: frozenset[str]


class _Verdict(NamedTuple):
    """Whether code reproduces a group, and the alias of that group's latest run."""

    same: bool
    alias: str


class GroupFinder:
    """Places new runs among those that a database held when it was first asked.

    With `every_group`, all groups that the code reproduces are found, not only the latest.
    """

    def __init__(self, database: Database, *, every_group: bool = False) -> None:
        self._every_group = every_group
        self._index = cache(partial(_read_index, database))
        self._log = lru_cache(8)(partial(RunLog, database))
        self._tasks: dict[bytes, Placement] = {}

    def place(self, started: Started, task: Task) -> tuple[Started, dict[Role, Placement]]:
        """The first event of a new run with its fingerprints settled, and how they were.

        `task` is the run's task, or one that stands in for it.
        """
        config = started.config
        key = value_key([config.task, config.task_settings])
        if key not in self._tasks:
            self._tasks[key] = self._place("task", started, task, None)
        on_task = self._tasks[key]
        placements: dict[Role, Placement] = {
            "algo": self._place("algo", started, task, on_task.fingerprints),
            "task": on_task,
        }
        origins: dict[str, CodeIdentity] = {r: each.identity for r, each in placements.items()}
        config = replace(config, origins=origins)
        _last_placed.clear()
        _last_placed[started.uid] = config
        return replace(started, config=config), placements

    def _place(
        self, role: Role, started: Started, task: Task, tasks: frozenset[str] | None
    ) -> Placement:
        config = started.config
        assert started.problem
        code = PresentCode(role, config, started.problem, task, repeats=not started.unrepeatable)
        verdicts: dict[str, _Verdict] = {}
        for index in self._searches(code):
            for fingerprint, runs in _groups(index, config, tasks).items():
                if fingerprint in verdicts:
                    continue
                newest = max(runs, key=lambda run: (run.evaluations > 0, run.run))
                recorded = _last_placed.get(newest.uid) or self._log(newest.run).started.config
                latest = recorded.code(role)
                unedited = latest.source == code.source
                logs = map(self._log, _runs_to_check(role, runs))
                same = (unedited and code.built_in) or _reproduces(code, logs)
                if same and unedited and not self._every_group:
                    # That run has made the whole search already.
                    return _placement(code, [fingerprint], latest.alias)
                verdicts[fingerprint] = _Verdict(same, latest.alias)
        return _conclude(code, verdicts)

    def _searches(self, code: PresentCode) -> Iterator[_Index]:
        """The runs to look through: first a few, and then all that can matter."""
        task = plain_name(code.config.task)
        if self._every_group:
            yield self._index(task)
            return
        yield self._index(task, latest=_LATEST_RUNS)
        algo = plain_name(code.config.algo) if code.role == "algo" else ""
        # Built-in code that finds no other group takes its source as its fingerprint anyway.
        yield self._index(task, algo=algo, without=code.source if code.built_in else "")


def _read_index(database: Database, task: str, **filters: Any) -> _Index:
    alike = defaultdict(list)
    for run in runs_on_task(database, task, **filters):
        alike[run.algo, run.algo_version, run.task_version, run.config].append(run)
    index: _Index = {}
    for (algo, algo_version, task_version, text), runs in alike.items():
        tables = msgspec.json.decode(text)
        code = tables.get("code", {})
        methods = index.setdefault(value_key([task_version, tables["task"]]), {})
        by_code = methods.setdefault(
            value_key([plain_name(algo), algo_version, tables["algo"]]), {}
        )
        by_code.setdefault((code.get("task", ""), code.get("algo", "")), []).extend(runs)
    return index


def _groups(
    index: _Index, config: Config, tasks: frozenset[str] | None
) -> dict[str, list[SimilarRun]]:
    """Runs by fingerprint, the latest group first.

    They are those of the config's task or, given fingerprints of the task, of its algorithm.
    """
    methods = index.get(value_key([config.task_version, config.task_settings]), {})
    groups: dict[str, list[SimilarRun]] = defaultdict(list)
    if tasks is None:
        for by_code in methods.values():
            for (task, _), runs in by_code.items():
                groups[task] += runs
    else:
        method = value_key([plain_name(config.algo), config.algo_version, config.algo_settings])
        for (task, algo), runs in methods.get(method, {}).items():
            if task in tasks:
                groups[algo] += runs
    return dict(
        sorted(groups.items(), key=lambda group: max(run.run for run in group[1]), reverse=True)
    )


def _runs_to_check(role: Role, runs: Sequence[_AnyRun]) -> list[int]:
    """The ids of the runs of a group that are likeliest to show a difference, the latest first."""

    def fitness(run: _AnyRun) -> float:
        return -math.inf if run.best_fitness is None else run.best_fitness

    runs = [run for run in runs if run.evaluations] or runs
    chosen = [max(runs, key=lambda run: run.run)]
    if role == "algo":
        chosen.append(max(runs, key=lambda run: run.evaluations))
    else:
        solved = [run for run in runs if run.solved_at]
        unsolved = [run for run in runs if not run.solved_at]
        chosen.append(max(runs, key=fitness))
        # These two lie closest to the threshold, on either side.
        chosen.append(min(solved or runs, key=fitness))
        chosen.append(max(unsolved or runs, key=fitness))
    return list(dict.fromkeys(run.run for run in chosen))


def _reproduces(code: PresentCode, logs: Iterable[RunLog]) -> bool:
    """Whether the code does what it did in each of these runs."""
    for count, log in enumerate(logs, 1):
        recorded = log.started.config.code(code.role)
        edited = recorded.source != code.source
        if edited and not log.run.evaluations:
            # With no results it can't mislead a comparison, unless it is about to get some.
            if summaries.find_run(log.database, log.run.run).status == "running":
                return False
        elif edited and code.role == "task" and log.started.problem != code.problem:
            return False
        if code.difference_from(log, recorded, _TRIALS_OF_A_RUN):
            return False
        if not edited and (code.built_in or count == 2):
            break  # that run was checked against the others when it started
    return True


def _conclude(code: PresentCode, verdicts: dict[str, _Verdict]) -> Placement:
    """The placement that follows from the verdicts on all groups, the latest first."""
    own = code.source if code.built_in else short_hash([code.source, code.behaviour])
    # A group that differs may have that fingerprint, if only good networks tell the two apart.
    taken = any(own in (name, each.alias) for name, each in verdicts.items() if not each.same)
    joined = [fingerprint for fingerprint, each in verdicts.items() if each.same]
    if not joined:
        return _placement(code, [secrets.token_hex(8) if taken else own], "")
    return _placement(code, joined, "" if taken or own == joined[0] else own)


def _placement(code: PresentCode, fingerprints: list[str], alias: str) -> Placement:
    folder = code.config.code(code.role).folder
    identity = CodeIdentity(folder, fingerprints[0], code.source, code.behaviour, alias)
    return Placement(identity, frozenset(fingerprints))


def join_merged_groups(database: Database, runs: Sequence[Run]) -> list[Run]:
    """The same runs, with one fingerprint for groups that are apart only by their databases.

    Runs that were merged have never been checked against each other. Users' code isn't loaded:
    its groups are joined by their aliases. Built-in code is checked against the installed one.
    """
    joined = {run.run: run for run in runs}
    for role in ROLES:
        alike: dict[bytes, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
        for run in joined.values():
            if run.evaluations and not run.external and not run.forked_from:
                on_task = code_of(run).get("task", "") if role == "algo" else ""
                key = settings_key(run) if role == "algo" else settings_key(run, "task")
                alike[key + on_task.encode()][code_of(run).get(role, "")].append(run)
        for groups in alike.values():
            if len(groups) > 1:
                for old, new in _equal_groups(database, role, groups).items():
                    for run in groups[old]:
                        tables = {**run.config, "code": {**code_of(run), role: new}}
                        joined[run.run] = replace(run, config=tables)
    return list(joined.values())


def _equal_groups(database: Database, role: Role, groups: dict[str, list[Run]]) -> dict[str, str]:
    """A fingerprint for each of these groups, the same for those of the same code."""
    logs = {
        fingerprint: [RunLog(database, run) for run in _runs_to_check(role, runs)]
        for fingerprint, runs in groups.items()
    }
    equal = [
        {fingerprint, each[0].started.config.code(role).alias or fingerprint}
        for fingerprint, each in logs.items()
    ]
    installed = _installed_code(role, next(iter(logs.values()))[0])
    if installed:
        equal.append({each for each in logs if _reproduces(installed, logs[each])})
    members = {fingerprint: {fingerprint} for names in equal for fingerprint in names}
    for names in equal:
        merged = set().union(*(members[name] for name in names))
        members.update(dict.fromkeys(merged, merged))
    return {fingerprint: max(members[fingerprint]) for fingerprint in groups}


def _installed_code(role: Role, log: RunLog) -> PresentCode | None:
    """The run's algorithm or task as evodb now has it, or None if that isn't evodb's to load."""
    config = log.started.config
    problem = log.started.problem
    if not problem or not registry.is_built_in(role, config.name_of(role)):
        return None
    try:
        if registry.is_built_in("task", config.task):
            task = build_task(config)
            return PresentCode(role, config, usable_problem(task), task)
    except BadInput:  # its settings or its optional packages are gone
        return None
    # The task is a user's, and so isn't loaded.
    return PresentCode(role, config, problem, MadeUpFitness(shape=problem, scored=[]))
