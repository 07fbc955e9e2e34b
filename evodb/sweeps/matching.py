"""Matching a sweep's runs to those that a database already has."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from evodb.config import user_code
from evodb.config.configure import TaskMaker, found_for
from evodb.core.config import ROLES, Config, Role
from evodb.core.events import Started
from evodb.core.identity import code_of, precedence, settings_key
from evodb.core.run import Run
from evodb.parallel.send_code import SentCode
from evodb.runner.code_groups import GroupFinder, Placement
from evodb.store import summaries
from evodb.store.database import Database
from evodb.sweeps.plan import SweepPlan
from evodb.sweeps.within_budget import goes_beyond, last_trial


class PlannedRun(NamedTuple):
    """One run of a sweep. `recorded` is the database's run that serves for it, if there is one.

    last: the trial of that run at which this sweep would end it, if it has got there.
    """

    start: Started
    placements: dict[Role, Placement]
    algo: SentCode
    task: SentCode
    seed: int
    recorded: Run | None
    last: int | None

    @property
    def config(self) -> Config:
        """The config that the run would get if it were new."""
        return replace(self.start.config, seed=self.seed)

    @property
    def needs_work(self) -> bool:
        """Whether the sweep must start or resume it."""
        run = self.recorded
        if run is None:
            return True
        return run.status != "running" and not _far_enough(run, self.last, self.start.config)

    @property
    def goes_beyond(self) -> bool:
        """Whether the recorded run has gone further than this sweep would take it."""
        return self.recorded is not None and goes_beyond(
            self.recorded, self.last, self.start.config
        )


class RunMatcher:
    """Finds the recorded runs that serve for a plan's, also those that others add meanwhile."""

    def __init__(self, database: Database, plan: SweepPlan, make_task: TaskMaker) -> None:
        self._database, self._plan = database, plan
        self._recorded: dict[tuple[bytes, int | None], list[Run]] = defaultdict(list)
        self._latest = 0
        for run in summaries.list_runs(database):
            self.add(run)
        finder = GroupFinder(database, every_group=True)
        self._placed = [finder.place(each, make_task(each.config)) for each in plan.starts]

    def add(self, run: Run) -> None:
        """Take note of the database's newest run."""
        self._latest = run.run
        if not run.forked_from:
            self._recorded[settings_key(run), run.seed].append(run)

    def match_all(self) -> list[PlannedRun]:
        """Every run of the plan, seed by seed: a sweep cut short has as many of each config."""
        keyed = [(settings_key(start.config), start, places) for start, places in self._placed]
        return [
            self._match(start, placements, seed, self._recorded.get((key, seed), []))
            for seed in self._plan.seeds
            for key, start, placements in keyed
        ]

    def match_again(self, item: PlannedRun) -> PlannedRun:
        """The same run of the plan, matched to the database as it is now."""
        for number in summaries.run_ids(self._database, after=self._latest):
            for run in summaries.list_runs(self._database, [number]):
                self.add(run)
        alike = [run.run for run in self._recorded.get((settings_key(item.config), item.seed), [])]
        runs = summaries.list_runs(self._database, alike) if alike else []
        return self._match(item.start, item.placements, item.seed, runs)

    def _match(
        self, start: Started, placements: dict[Role, Placement], seed: int, alike: list[Run]
    ) -> PlannedRun:
        config, plan = start.config, self._plan
        same = [run for run in alike if _same_code(run, config, placements, plan)]
        found, last = _best(self._database, same, config)
        algo, task = _code_for("algo", config, found, plan), _code_for("task", config, found, plan)
        return PlannedRun(start, placements, algo, task, seed, found, last)


def may_carry_on(run: Run, wanted: Config) -> bool:
    """Whether the wanted limits take nothing from a run: it has spent its own, or none is larger.

    Any other run is another study's. It would have to be cut or run too long.
    """
    has_spent_its_own = run.finished and bool(run.limits.reached(run.spent))
    return has_spent_its_own or run.limits.within(wanted.limits)


def free_names(prefix: str | None, database: Database) -> Iterator[str | None]:
    """PREFIX-1, PREFIX-2 and so on, without those that are taken. Without a prefix, None."""
    for number in count(1):
        if prefix is None:
            yield None
        elif summaries.id_of_name(database, f"{prefix}-{number}") is None:
            yield f"{prefix}-{number}"


def _same_code(
    run: Run, config: Config, placements: dict[Role, Placement], plan: SweepPlan
) -> bool:
    for role in ROLES:
        name = getattr(run, role)
        if name != config.name_of(role) and (role, name) in plan.code:
            return False  # it is a run of another of this sweep's closures
        if code_of(run).get(role, "") not in placements[role].fingerprints:
            return False
    return True


def _best(database: Database, runs: list[Run], wanted: Config) -> tuple[Run | None, int | None]:
    """A run that has gone far enough, or else the furthest that may be carried on, if any.

    It comes with its `last_trial`.
    """
    lasts = {run.run: last_trial(database, run, wanted) for run in runs}
    usable = [
        run
        for run in runs
        if _far_enough(run, lasts[run.run], wanted)
        or may_carry_on(run, wanted)
        or run.status == "running"
    ]

    def preference(run: Run) -> tuple[object, ...]:
        last = lasts[run.run]
        far_enough = _far_enough(run, last, wanted)
        return far_enough, far_enough and not goes_beyond(run, last, wanted), precedence(run)

    best = max(usable, key=preference, default=None)
    return best, lasts[best.run] if best else None


def _far_enough(run: Run, last: int | None, wanted: Config) -> bool:
    return goes_beyond(run, last, wanted) or (run.finished and run.evaluations == last)


def _code_for(role: Role, config: Config, recorded: Run | None, plan: SweepPlan) -> SentCode:
    """A closure's tag changes with an edit, so a recorded run may know the code by another name."""
    own = config.name_of(role)
    name = getattr(recorded, role) if recorded else own
    if (role, name) not in plan.code:
        user_code.provide(name, found_for(config, role).source)
        plan.code[role, name] = SentCode.of(replace(config, **{role: name}), role)
    return plan.code[role, name]
