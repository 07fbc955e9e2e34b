"""Deciding whether the present code is, in what it does, the code that recorded a run.

A fix for a crash changes the source and none of the results, and a script's argument changes the
results and none of the source. So the probe's hash must agree, and recorded results must repeat.
"""

import gc
from functools import cached_property

from evodb.config import registry, user_code
from evodb.config.configure import build_task, found_for, problem_of
from evodb.core.config import ROLES, CodeIdentity, Config, Role
from evodb.core.problem import Problem
from evodb.core.task import Task
from evodb.errors import BadInput, Divergence, StoreError
from evodb.runner import probe, reproduce
from evodb.store.log import RunLog

_TRIALS_AFTER_EDIT = 200
_TRIALS_WITHOUT_EDIT = 2


class PresentCode:
    """The algorithm or the task of a config, as this process has it.

    `task` is the config's task, or one that stands in for it. `repeats` is false for a task whose
    trials are known not to repeat: only its source can then identify it.
    """

    def __init__(
        self, role: Role, config: Config, problem: Problem, task: Task, *, repeats: bool = True
    ) -> None:
        self.role = role
        self.config = config
        self.built_in = registry.is_built_in(role, config.name_of(role))
        self.source = _source_now(config, role)
        self.repeats = repeats or role == "algo"
        self.problem = problem
        self._task = task

    @property
    def behaviour(self) -> str:
        """The probe's hash, or an empty one if that tells nothing."""
        return self._first_probe if self.repeats else ""

    def difference_from(
        self, log: RunLog, recorded: CodeIdentity, trials: int = _TRIALS_AFTER_EDIT
    ) -> str | None:
        """How this code differs from the `recorded` code of a run, or None if it seems not to.

        At most `trials` are repeated. It may find that the code doesn't repeat, and then says so
        in `repeats`.
        """
        edited = recorded.source != self.source
        difference = None
        if self.repeats and (edited or not self.built_in):
            difference = self._probe_difference(recorded) or self._log_difference(
                log, edited, trials
            )
            if difference and not self.built_in and self._probe_varies:
                self.repeats = False
        if not self.repeats:
            return "Its source differs." if edited else None
        return difference

    def _probe(self) -> str:
        return probe.behaviour_hash(self.role, self.config, self.problem, self._task)

    @cached_property
    def _first_probe(self) -> str:
        return self._probe()

    @cached_property
    def _probe_varies(self) -> bool:
        return self._probe() != self.behaviour

    def _probe_difference(self, recorded: CodeIdentity) -> str | None:
        if not (recorded.behaviour and self.behaviour) or recorded.behaviour == self.behaviour:
            return None
        if self.role == "task":
            return "It judges a few fixed networks differently."
        return "Its first generations differ."

    def _log_difference(self, log: RunLog, edited: bool, trials: int) -> str | None:
        try:
            if isinstance(self._task, probe.MadeUpFitness):
                reproduce.repeat_steps(log, self._task)
            elif self.role == "algo":
                reproduce.repeat_generations(log, self.config, self._task, opening=edited)
            else:
                most = trials if edited else _TRIALS_WITHOUT_EDIT
                reproduce.repeat_trials(log, self.config, self._task, most)
                source = found_for(self.config, "task").source
                if edited and not self.built_in and hasattr(source, "unseen"):
                    reproduce.repeat_unseen(log, self._task)
        except StoreError:
            raise
        except reproduce.UnrepeatableTrial:
            self.repeats = False
        except Divergence as error:
            return str(error)
        except (Exception, SystemExit) as error:
            if edited:  # the same source that raises has met a passing fault
                return user_code.describe_error(error)
        return None


def require_same_behaviour(log: RunLog, config: Config) -> None:
    """Raise `BadInput` if the config's task or algorithm no longer does what the log holds.

    Code that doesn't repeat can't be checked, and passes.
    """
    edited = changed_sources(config)
    doubtful = [r for r in ROLES if r in edited or not registry.is_built_in(r, config.name_of(r))]
    if doubtful:
        _check(log, config, doubtful, edited)
    if not registry.is_built_in("task", config.task):
        gc.collect()  # closes an environment that the check kept, as the run makes its own


def _check(log: RunLog, config: Config, doubtful: list[Role], edited: list[Role]) -> None:
    problem = problem_of(config)
    task = build_task(config)
    for role in doubtful:
        code = PresentCode(role, config, problem, task, repeats=not log.run.unrepeatable)
        recorded = config.code(role)
        name = config.name_of(role)
        # For a module the probe is enough, so that no committed trial is simulated again.
        unchanged = role not in edited and code.behaviour == recorded.behaviour
        if unchanged and user_code.importable(name):
            continue
        difference = code.difference_from(log, recorded)
        if difference and code.repeats:
            raise BadInput(
                f"Run {log.run.run} can't go on: {name} no longer gives the recorded results. "
                f"{difference.rstrip('.')}. Restore the old code, or start a new run."
            )


def changed_sources(config: Config) -> list[Role]:
    """The roles whose source differs from the recorded one, or can't be compared with it."""
    return [role for role in ROLES if _source_now(config, role) != config.code(role).source]


def _source_now(config: Config, role: Role) -> str:
    return registry.identify_source(role, config.name_of(role), config.code(role).folder).source
