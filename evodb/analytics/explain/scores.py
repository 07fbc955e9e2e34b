"""What a run's log shows of how good each individual is, with luck kept out."""

import math
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evodb.analytics.explain.pedigree import Pedigree, columns_of
from evodb.analytics.explain.results import NotApplicable
from evodb.core.arrays import Floats, Ints
from evodb.store import history
from evodb.store.log import RunLog

# The significance levels of one test, and of a whole series. Both are low, because validation gives
# more trials to those that start well. On pure noise, 3 runs in 100 still showed an improvement.
_ONE_TEST, _ALL_TESTS = 0.01, 0.03
_ROUNDING = 1e-6  # two trials that differ by less, in proportion, show no noise


class Estimate(NamedTuple):
    """An individual's mean over some trials, and the sum of their squared distances from it."""

    id: int
    mean: float
    trials: int = 1
    squares: float = 0.0


def clearly_above(new: Estimate, old: Estimate, tests: int = 1) -> bool:
    """Whether `new` has the higher mean by Student's t-test, as one of so many `tests`."""
    from scipy.special import stdtrit  # only noisy tasks need it

    freedom = new.trials + old.trials - 2
    if freedom < 1:
        return False
    variance = (new.squares + old.squares) / freedom
    error = math.sqrt(variance * (1 / new.trials + 1 / old.trials))
    level = min(_ONE_TEST, _ALL_TESTS / tests)
    return new.mean - old.mean > float(stdtrit(freedom, 1 - level)) * error


def first_generation_of_task(log: RunLog) -> int:
    """0, or the first generation after the latest fork that changed the task."""
    eras = pairwise(sorted(history.eras(log).items()))
    changes = (first for (_, old), (first, new) in eras if old.task_settings != new.task_settings)
    return max(changes, default=0)


class Scores:
    """The trials on the run's present task, which start in the generation `since`.

    pedigree: of the blueprints if any is a team, and else of the genotypes, whose operators say
        more. "Individual" means one of these.
    validated: whether the run judges individuals on fresh episodes.
    """

    def __init__(self, log: RunLog) -> None:
        self.log = log
        self.since = first_generation_of_task(log)
        self.validated = not log.run.external and history.config_at(log, self.since).validates
        self.first_trial = history.totals_before(log, self.since)["trials"] + 1
        names = ["generation", "blueprint", "fitness", "test", "horizon"]
        self.trials = columns_of(log, "trials", names, self.first_trial)
        self._sole_members = _sole_members(log)
        self.pedigree = Pedigree(log, "blueprint" if self.has_teams else "genotype")

    @property
    def has_teams(self) -> bool:
        """Whether any blueprint has several members."""
        return self._sole_members is None

    def individuals(self, blueprints: Ints) -> Ints:
        """The individuals that stand for these blueprints."""
        return blueprints if self._sole_members is None else self._sole_members[blueprints]

    def individual(self, blueprint: int) -> int:
        """The individual that stands for one blueprint."""
        return int(self.individuals(np.array(blueprint)))

    @cached_property
    def tried_operators(self) -> set[int]:
        """The operators, by their positions in the pedigree's, whose individuals had any trial."""
        _, made_by = self.pedigree.operators
        return set(np.unique(made_by[self.individuals(self.trials["blueprint"])]).tolist())

    def require_comparable(self) -> None:
        """Raise `NotApplicable` unless one fitness above another shows a better individual."""
        run = self.log.run
        if not run.champion_blueprint:
            raise NotApplicable("The run has no valid trial.")
        if self.validated and run.validated_fitness is None:
            raise NotApplicable("The task is noisy, and the run has validated no champion yet.")
        if self.validated:
            return
        if self.is_noisy:
            raise NotApplicable(
                "The fitness is noisy and the run has no validation, so a better individual can't "
                "be told from a lucky trial."
            )
        if not len(self.whole):
            raise NotApplicable("Every trial so far was cut short.")

    @cached_property
    def is_noisy(self) -> bool:
        """Whether the task says that it is noisy, or some blueprint's trials differ."""
        problem = self.log.started.problem
        if self.validated or self.log.run.unrepeatable or (problem and problem.noisy):
            return True
        blueprints, fitness = (self.trials[name][self.whole] for name in ("blueprint", "fitness"))
        any_trial = np.zeros(self.log.totals["blueprints"] + 1)
        any_trial[blueprints] = fitness
        return not np.allclose(fitness, any_trial[blueprints], rtol=_ROUNDING, atol=0)

    @cached_property
    def whole(self) -> Ints:
        """The rows of `trials` that are valid, and neither tests nor cut short."""
        trials = self.trials
        ordinary = (trials["test"] == 0) & (trials["horizon"] == 0)
        return np.flatnonzero(ordinary & np.isfinite(trials["fitness"]))

    @cached_property
    def fitness(self) -> Floats:
        """By id, the best whole trial, or the mean of the validations. NaN if there is none."""
        if self.validated:
            return self._validations[0]
        best = np.full(len(self.pedigree), np.nan)
        tried = self.individuals(self.trials["blueprint"][self.whole])
        np.fmax.at(best, tried, self.trials["fitness"][self.whole])
        return best

    def estimate(self, id: int) -> Estimate:
        """An individual's `fitness`, with the trials behind it."""
        if not self.validated:
            return Estimate(id, float(self.fitness[id]))
        means, counts, squares = self._validations
        return Estimate(id, float(means[id]), int(counts[id]), float(squares[id]))

    def record_setters(self, estimates: list[Estimate]) -> list[int]:
        """The positions of the first estimate, and of each that beats the latest one chosen.

        The last estimate is the champion's. With noise, one that looks better had been lucky.
        """
        if self.validated and any(each.trials == 1 for each in estimates):
            estimates = self._over_episodes(estimates) or estimates
        chosen = [0]
        for place, new in enumerate(estimates):
            best = estimates[chosen[-1]]
            beats = new.mean > best.mean
            if beats and self.validated:
                beats = new.mean <= estimates[-1].mean and clearly_above(new, best, len(estimates))
            if beats:
                chosen.append(place)
        return chosen

    def _over_episodes(self, estimates: list[Estimate]) -> list[Estimate] | None:
        """The same means with their episodes as the samples, since one trial shows no spread.

        It is None unless each trial's fitness is the mean of its episodes' returns.
        """
        rows = self._validation_rows
        owners = self.individuals(self.trials["blueprint"][rows])
        by_episode = []
        log = self.log.with_columns(["episodes"])
        for each in estimates:
            own = rows[owners == each.id][: each.trials]
            if not len(own):
                return None
            returns = log.take("trials", own + self.first_trial).lists("episodes").values
            if not len(returns) or not np.isclose(
                returns.mean(), self.trials["fitness"][own].mean()
            ):
                return None
            squares = float(returns.var()) * len(returns)
            by_episode.append(Estimate(each.id, each.mean, len(returns), squares))
        return by_episode

    @cached_property
    def _validation_rows(self) -> Ints:
        """The rows of `trials` that are valid validations."""
        trials = self.trials
        rows = np.flatnonzero(trials["test"] & np.isfinite(trials["fitness"]))
        # The run's validated fitness is that of its last close, and these should agree with it.
        return rows[trials["generation"][rows] < self.log.totals["generations"]]

    @cached_property
    def _validations(self) -> tuple[Floats, Ints, Floats]:
        """By id: the mean, the count and the sum of squares."""
        trials, size, rows = self.trials, len(self.pedigree), self._validation_rows
        ids, fitness = self.individuals(trials["blueprint"][rows]), trials["fitness"][rows]
        counts = np.bincount(ids, minlength=size)
        means = np.full(size, np.nan)
        np.divide(np.bincount(ids, fitness, size), counts, out=means, where=counts > 0)
        squares = np.bincount(ids, np.square(fitness - means[ids]), size)
        return means, counts, squares.astype(np.float64)


def _sole_members(log: RunLog) -> Ints | None:
    """Each blueprint's one genotype, by id, or None if some blueprint has several."""
    members = [np.zeros(1, np.int32)]
    for rows in log.with_columns(["members"]).scan("blueprints"):
        teams = rows.table.lists("members")
        if np.any(teams.lengths != 1):
            return None
        members.append(teams.values)
    return np.concatenate(members)
