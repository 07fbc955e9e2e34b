"""The runner's side of the `Generation` that an algorithm is given.

Whatever an algorithm hands over is checked here, so that its mistakes fail the step and never
reach the log.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from evodb.core.arrays import ID, Floats, Ints, as_int32
from evodb.core.columns import Operator
from evodb.core.conditions import Conditions, Played
from evodb.core.encoding import Encoding
from evodb.core.genomes import Genomes
from evodb.core.learning import Learned
from evodb.core.metrics import single_metrics
from evodb.core.networks import Networks
from evodb.core.normalisation import InputStatistics
from evodb.core.population import NO_SPECIES, Blueprints, Closing, Genotypes, Population
from evodb.core.problem import Problem
from evodb.core.samples import FEWEST_GENES, recipes_of, weights_of
from evodb.core.seeds import derive
from evodb.core.task import Results
from evodb.runner.journal import Journal
from evodb.runner.racing import Race

_NO_BLUEPRINTS = Blueprints.none()
_MOST_EPISODES = 10_000


class LiveGeneration:
    """Keeps its own copy of the living genomes, so an algorithm can't alter what was recorded.

    `run_trials` takes blueprints with their networks, and the conditions that `play` asks for.
    `inputs` normalise the networks. `previous` is the generation before, if this process made it.
    With a `race`, that decides which episodes `evaluate` plays. `learn` runs a learner's trial.
    """

    def __init__(
        self,
        journal: Journal,
        population: Population,
        problem: Problem,
        encoding: Encoding,
        seed: int,
        run_trials: Callable[[Blueprints, Networks, Conditions | None], list[Results]],
        *,
        inputs: InputStatistics | None = None,
        validates: bool = False,
        can_shorten: bool = False,
        chooses_episodes: bool = False,
        logs_restarts: bool = True,
        logs_metrics: bool = True,
        race: Race | None = None,
        learn: Callable[[Blueprints, Genomes, int], Learned] | None = None,
        previous: "LiveGeneration | None" = None,
    ) -> None:
        self.number = journal.generation
        self.problem = problem
        self.population = population
        self.rng = np.random.Generator(np.random.PCG64(derive(seed, self.number, "step")))
        self.logs_restarts = logs_restarts
        self.validates = validates
        self.can_shorten = can_shorten
        self.chooses_episodes = chooses_episodes
        self._logs_metrics = logs_metrics
        self._metrics: dict[str, float] = {}
        self._inputs = inputs
        self.race = race
        self._learn = learn
        self._journal = journal
        self._encoding = encoding
        self._run_trials = run_trials
        survivors, kept = population.genotypes, population.blueprints
        self._living = [survivors[survivors.ids.argsort(kind="stable")]]
        # The members of each blueprint that this generation has met, and of those met before.
        self._teams: dict[int, bytes] = {}
        self._earlier_teams: dict[int, bytes] = previous._teams if previous else {}
        self._just_formed = _NO_BLUEPRINTS
        if len(kept.ids):
            self._remember(kept.ids, kept.members)
        self._gene_fields: set[str] = previous._gene_fields if previous else set()
        if len(survivors):
            self._gene_fields = set(survivors.genomes.genes)

    def bear(
        self,
        genomes: Genomes | Floats,
        operator: Operator,
        parent_a: ArrayLike | None = None,
        parent_b: ArrayLike | None = None,
    ) -> Genotypes:
        """See `Generation.bear`."""
        given = genomes if isinstance(genomes, Genomes) else Genomes.of_matrix(genomes)
        return Genotypes(self._record(given.copy(), operator, parent_a, parent_b), given)

    def sample(
        self, centre: Floats, spread: Floats | float, pairs: int, operator: str, parent: int = 0
    ) -> Genotypes:
        """See `Generation.sample`."""
        if np.ndim(centre) != 1 or np.shape(spread) not in ((), np.shape(centre)) or pairs < 1:
            raise ValueError(
                "expected a centre of shape (genes), one spread or one for each gene, and a pair "
                f"or more; got {np.shape(centre)}, {np.shape(spread)} and {pairs}"
            )
        keys = self.rng.integers(1, 2**63, pairs)
        recipes = recipes_of(centre, spread, np.column_stack([keys, -keys]).ravel())
        given = Genomes.of_matrix(weights_of(recipes))
        recorded = given.copy()
        if given.width >= FEWEST_GENES:
            recorded.recipes = recipes
        return Genotypes(self._record(recorded, operator, [parent] * len(recipes), None), given)

    def _record(
        self,
        recorded: Genomes,
        operator: Operator,
        parent_a: ArrayLike | None,
        parent_b: ArrayLike | None,
    ) -> Ints:
        fields = set(recorded.genes)
        if len(recorded) and self._gene_fields and fields != self._gene_fields:
            raise ValueError(
                f"all of a run's genomes need the same fields: {sorted(self._gene_fields)}, "
                f"not {sorted(fields)}"
            )
        ids = self._journal.add_genotypes(
            recorded, operator, _parents(parent_a), _parents(parent_b)
        )
        if len(ids):
            self._gene_fields = fields
        self._living.append(Genotypes(ids, recorded))
        return ids.copy()

    def form(
        self,
        members: ArrayLike,
        operator: Operator,
        parent_a: ArrayLike | None = None,
        parent_b: ArrayLike | None = None,
    ) -> Blueprints:
        """See `Generation.form`."""
        teams = as_int32(members, "members")
        if teams.ndim != 2 or (len(teams) and not teams.size):
            raise ValueError(f"expected members of shape (teams, size), got {teams.shape}")
        self._require_born(teams)
        ids = self._journal.add_blueprints(teams, operator, _parents(parent_a), _parents(parent_b))
        ids.setflags(write=False)
        teams.setflags(write=False)
        if len(ids):
            self._remember(ids, teams)
            self._just_formed = Blueprints(ids, teams)
        return Blueprints(ids, teams)

    def evaluate(self, blueprints: Blueprints) -> Floats:
        """See `Generation.evaluate`."""
        tried = self.checked(blueprints)
        if not len(tried.ids):
            return np.empty(0)
        if self.race:
            return self.race.run(self.play, tried)
        return fitness_of(self._run_trials(tried, self.express(tried), None))

    def play(
        self, blueprints: Blueprints, draws: ArrayLike, horizon: int = 0, episodes: int = 1
    ) -> Played:
        """See `Generation.play`."""
        tried, numbers = self.checked(blueprints), as_int32(draws, "draws")
        horizon = as_int32(horizon, "a horizon").item()
        if numbers.shape != tried.ids.shape or horizon < 0:
            raise ValueError(
                f"expected {len(tried)} draws and a horizon from 0 up, got the shape "
                f"{numbers.shape} and {horizon}"
            )
        episodes = as_int32(episodes, "episodes").item()
        if not 1 <= episodes <= _MOST_EPISODES:
            raise ValueError(f"expected from 1 to {_MOST_EPISODES:,} episodes, got {episodes}")
        shortened = self.can_shorten and horizon < self.problem.horizon
        conditions = Conditions(
            draws=tuple(numbers.tolist()) if self.problem.noisy else (),
            episodes=episodes if self.chooses_episodes else 1,
            horizon=horizon if shortened else 0,
        )
        if not len(tried.ids):
            return Played(np.empty(0), np.empty(0), np.empty(0, np.int64))
        parts = self._run_trials(tried, self.express(tried), conditions)
        halfway = [
            np.full(len(each.fitness), np.nan) if each.halfway is None else each.halfway
            for each in parts
        ]
        steps = np.concatenate([each.steps for each in parts])
        return Played(fitness_of(parts), np.concatenate(halfway), steps)

    def learn(self, blueprint: Blueprints, horizon: int) -> Learned:
        """See `Generation.learn`."""
        tried = self.checked(blueprint)
        if not self._learn:
            raise ValueError("only an algorithm that defines learn_in_episode can learn")
        if tried.members.size != 1 or not 1 <= horizon <= self.problem.horizon:
            raise ValueError(
                f"expected one blueprint of one genotype and a horizon from 1 to "
                f"{self.problem.horizon}, got members of shape {tried.members.shape} and {horizon}"
            )
        return self._learn(tried, self._genomes_of(tried.members[0]), horizon)

    def log(self, /, **metrics: float) -> None:
        """See `Generation.log`."""
        if self._logs_metrics:
            self._metrics |= single_metrics(metrics)

    def express(self, blueprints: Blueprints) -> Networks:
        """The network of each blueprint, whose members must be alive."""
        pool = self._pool()
        networks = self._encoding.express(pool.genomes, _rows_in(pool, blueprints.members))
        return self._inputs.apply(networks, blueprints.ids) if self._inputs else networks

    def checked(self, blueprints: Blueprints) -> Blueprints:
        """An algorithm's blueprints, safe to keep. Raises ValueError unless it formed them."""
        formed = self._just_formed
        # Usually these are the read-only arrays that `form` has just returned, and need no check.
        if (
            isinstance(blueprints, Blueprints)
            and blueprints.ids is formed.ids
            and blueprints.members is formed.members
        ):
            return formed
        copy = Blueprints.checked(blueprints)
        if len(copy):
            self._require_formed(copy)
        return copy

    def survivors(self, closing: Closing) -> Population:
        """What this closing hands to the next generation. Raises if it can't be recorded."""
        ranked = np.sort(closing.genotypes)
        repeated = ranked[1:][ranked[1:] == ranked[:-1]]
        if len(repeated):
            raise ValueError(f"the Selection ranks genotype {repeated[0]} more than once")
        species = closing.species
        if np.count_nonzero(species != NO_SPECIES) and species.min() < 0:
            raise ValueError(f"species are numbered from 0, and the Selection has {species.min()}")
        if len(closing.blueprints):
            self._require_formed(closing.blueprints)
        return Population.after(closing, self._genomes_of)

    def close(self, closing: Closing, began: int) -> None:
        """Record the close. `began` counts the trials before the latest restart."""
        diversity = self._genomes_of(closing.genotypes).diversity()
        self._journal.close_generation(closing, diversity, began, self._metrics)

    def _require_born(self, members: Ints) -> None:
        born = self._journal.totals["genotypes"]
        # On a few ids, argmin and argmax take a fraction of the time of min and max.
        if members.size and (
            members.item(members.argmin()) < 1 or members.item(members.argmax()) > born
        ):
            unknown = members[(members < 1) | (members > born)][0]
            raise ValueError(f"there is no genotype {unknown}: their ids run from 1 to {born}")

    def _remember(self, ids: Ints, members: Ints) -> None:
        if len(ids) == 1:
            self._teams[ids.item()] = members.tobytes()
        else:
            self._teams.update(zip(ids.tolist(), _rows_as_bytes(members), strict=True))

    def _require_formed(self, blueprints: Blueprints) -> None:
        """Raise unless each id came from `form`, with these members."""
        ids, teams = blueprints.ids.tolist(), _rows_as_bytes(blueprints.members)
        if list(map(self._teams.get, ids)) == teams:
            return
        formed = self._journal.totals["blueprints"]
        for blueprint, team in zip(ids, teams, strict=True):
            if not 1 <= blueprint <= formed:
                raise ValueError(
                    f"there is no blueprint {blueprint}: their ids come from `form`, and run from "
                    f"1 to {formed}"
                )
            # An algorithm may hold an older blueprint in its memory, and the log isn't at hand.
            recorded = self._teams.setdefault(blueprint, self._earlier_teams.get(blueprint, team))
            if recorded != team:
                raise ValueError(
                    f"blueprint {blueprint} was formed of the genotypes "
                    f"{np.frombuffer(recorded, ID)}, not {np.frombuffer(team, ID)}. "
                    "A changed team needs a new blueprint from `form`"
                )
        self._require_born(blueprints.members)

    def _pool(self) -> Genotypes:
        """The survivors and the newborn, by rising id."""
        if len(self._living) > 1:
            self._living = [Genotypes.join(self._living)]
        return self._living[0]

    def _genomes_of(self, ids: Ints) -> Genomes:
        pool = self._pool()
        return pool.genomes[_rows_in(pool, ids)]


def _rows_in(pool: Genotypes, ids: Ints) -> Ints:
    living = pool.ids
    rows = living.searchsorted(ids)
    if ids.size and (not len(living) or np.count_nonzero(living.take(rows, mode="clip") != ids)):
        raise ValueError(
            f"genotype {np.setdiff1d(ids, living)[0]} neither survived the last generation "
            "nor was born in this one"
        )
    return rows


def fitness_of(parts: list[Results]) -> Floats:
    """A new array of these trials' fitness, as (trials), with -inf for the invalid ones."""
    if len(parts) == 1:
        fitness = parts[0].fitness.astype(np.float64)
    else:
        fitness = np.concatenate([results.fitness for results in parts], dtype=np.float64)
    valid = np.isfinite(fitness)
    if np.count_nonzero(valid) < len(fitness):
        fitness[~valid] = -np.inf
    return fitness


def _rows_as_bytes(members: Ints) -> list[bytes]:
    """Each team of a (teams, size) matrix as one value, which is quick to store and compare."""
    rows = np.ascontiguousarray(members).view(f"V{members.itemsize * members.shape[1]}")
    teams: list[bytes] = rows.ravel().tolist()
    return teams


def _parents(given: ArrayLike | None) -> Ints | None:
    """The parents as ids, not always in a copy: the journal makes one, and checks their range."""
    if given is None or (isinstance(given, np.ndarray) and given.dtype.type is ID):
        return given
    return as_int32(given, "parents")
