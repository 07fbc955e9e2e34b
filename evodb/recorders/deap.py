"""Recording a DEAP run."""

import os
from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from evodb.core.text import counted
from evodb.errors import BadInput
from evodb.recorders.adapter import (
    Adapter,
    Hook,
    Save,
    StepsOfOne,
    chosen_names,
    require_kind,
    steps_function,
)
from evodb.recorders.solutions import Solutions, solutions_in

_OPERATORS = {"mate": "crossover", "mutate": "mutation"}


@dataclass(slots=True)
class _Mark:
    """What an individual is. Its deep copies share the mark.

    id: 0 from its variation until its trial.
    values: its `fitness.wvalues` at that time. DEAP makes a new tuple at each evaluation.
    later: the mark that it got at its next trial. A hall of fame copies an individual before that
        trial is recorded, and may bring the copy back generations later.
    """

    run: str
    id: int = 0
    parents: tuple[int, ...] = ()
    operator: str = "initial"
    values: tuple[float, ...] = ()
    later: Any = None

    def __deepcopy__(self, memo: object) -> "_Mark":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        fields = [self.run, self.id, self.parents, self.operator, self.values, self.later]
        return tuple, (fields,)  # so that a pool's workers needn't import evodb


@dataclass(slots=True)
class _Watched:
    """An individual that may get a fitness before the next `record`.

    turn: orders the trials. genome: a copy from its evaluation, since the loop may then move it.
    """

    individual: Any
    turn: int
    genome: Solutions | None = None


class _Trial(NamedTuple):
    turn: int
    mark: _Mark
    objectives: tuple[float, ...]
    steps: int


class DeapRecorder(Adapter):
    """Records a DEAP population, with the parents that `toolbox.mate` and `mutate` are given.

        with evodb.DeapRecorder(toolbox, population, "onemax") as recorder:
            algorithms.eaSimple(population, toolbox, 0.5, 0.2, 40, stats=recorder)

    A loop of your own calls `record(population)` once a generation. A trial is each new fitness of
    an individual that was in a population, or that the toolbox cloned, varied or evaluated. Your
    own `stats` go here.

    The signs of the fitness' weights say what is minimised. Several objectives are the metrics f1,
    f2 and so on, unless `names` gives others. A program tree is recorded as its text.

    `steps` returns the simulated steps of an evaluated individual. `save` returns the state to
    resume from, given the population. `options` are those of `Recorder`; give the loop's own
    numbers, such as its rates, as `settings`.
    """

    def __init__(
        self,
        toolbox: Any,
        population: Sequence[Any],
        task: str,
        *,
        names: Sequence[str] | None = None,
        stats: Any = None,
        steps: StepsOfOne | None = None,
        save: Save | None = None,
        **options: Any,
    ) -> None:
        require_kind(toolbox, "register", "DEAP's toolbox first")
        require_kind(population, "__getitem__", "a list of individuals after the toolbox")
        if not len(population):
            raise BadInput("Give the first population, whose fitness tells what is optimised.")
        require_kind(population[0], "fitness", "individuals that have a `fitness`")
        weights = population[0].fitness.weights
        names = chosen_names(names, [f"f{n + 1}" for n in range(len(weights))], "objectives")
        aims = {name: "min" if w < 0 else "max" for name, w in zip(names, weights, strict=True)}
        self._toolbox, self._stats = toolbox, stats
        self._steps_of = steps_function(steps, "an individual")
        self._weights, self._process, self._turns = weights, os.getpid(), count()
        self._watched: dict[int, _Watched] = {}  # by the individual's identity
        # Each new trial, by the identity of its `wvalues`, which its mark keeps alive.
        self._tried: dict[int, _Trial] = {}
        found = {
            "algo": "deap",
            "task": task,
            "minimise": weights[0] < 0,
            "objectives": aims if len(aims) > 1 else None,
            "settings": {"population": len(population), **_operators_of(toolbox)},
            "continues": any(map(_was_bred_in_a_run, population)),
        }
        super().__init__(population, save, found, options)

    @property
    def fields(self) -> list[str]:
        """What DEAP's algorithms ask of their `stats`, for the columns of the logbook."""
        return list(self._stats.fields) if self._stats else []

    def compile(self, population: Iterable[Any]) -> dict[str, Any]:
        """DEAP's algorithms call this on their `stats` after each generation."""
        self.record(population)
        return dict(self._stats.compile(population)) if self._stats else {}

    def record(self, population: Iterable[Any]) -> None:
        """Record all that were evaluated since the last call, and that `population` survives."""
        self._require_attached()
        members = list(population)
        self._identify_watched()
        marked = [(self._identify(each).id, each.fitness) for each in members]
        alive = {
            number: fitness.values[0] for number, fitness in marked if number and fitness.valid
        }
        self._watch_only(members)
        if self._tried:
            self._score(alive, self._state_of(population))

    def _score(self, alive: dict[int, float], state: object) -> None:
        """Close a generation of the new trials. `alive` has each survivor's fitness, by id."""
        in_order = sorted(self._tried.values(), key=lambda trial: trial.turn)
        tried = {trial.mark.id: trial for trial in in_order}
        self._tried = {}
        self._recorder.score(
            list(tried),
            [trial.objectives for trial in tried.values()],
            steps=[trial.steps for trial in tried.values()],
            survived=[number in alive for number in tried],
            kept={number: value for number, value in alive.items() if number not in tried},
            state=state,
        )

    def _identify_watched(self) -> None:
        for watched in list(self._watched.values()):
            self._identify(watched.individual)

    def _finish(self) -> None:
        self._identify_watched()
        late = len(self._tried)
        if late:
            self._score({}, None)
            self._warn(
                f"ends with {counted(late, 'evaluation')} that no `record` followed, as one "
                "generation without survivors. Give DEAP `stats=recorder`, or call "
                "`recorder.record(population)` after each generation."
            )

    def _follow(self, subject: Any, own_state: Any) -> None:
        self._uid = self.run.uid
        for individual in subject:
            found = vars(individual).get("_evodb")
            if found and own_state is not None:
                individual._evodb = replace(_as_mark(found), values=individual.fitness.wvalues)
            else:
                individual._evodb = _Mark(self._uid)
        self._watch_only(subject)
        for name in ("register", "clone", "evaluate", *_OPERATORS):
            self._hook(name)

    def _hook(self, name: str) -> None:
        arounds: dict[str, Callable[..., Any]] = {
            "register": self._register,
            "clone": self._clone,
            "evaluate": self._evaluate,
            **{key: partial(self._vary, operator) for key, operator in _OPERATORS.items()},
        }
        if name in arounds and hasattr(self._toolbox, name):
            self._hooks.append(Hook(self._toolbox, name, arounds[name]))

    def _register(
        self, _: Any, register: Callable[..., Any], /, alias: str, *rest: Any, **keywords: Any
    ) -> None:
        """A loop may replace or decorate an operator as it goes."""
        register(alias, *rest, **keywords)
        self._hook(alias)

    def _clone(self, _: Any, clone: Callable[..., Any], /, *given: Any, **keywords: Any) -> Any:
        """A loop may vary a clone by its own code, and drop it before the next `record`."""
        if not self._is_ours(given):
            return clone(*given, **keywords)
        mark = self._identify(given[0])
        copy = clone(*given, **keywords)
        copy._evodb = replace(mark, values=copy.fitness.wvalues)
        self._watch(copy)
        return copy

    def _evaluate(
        self, _: Any, evaluate: Callable[..., Any], /, *given: Any, **keywords: Any
    ) -> Any:
        if not self._is_ours(given):
            return evaluate(*given, **keywords)
        individual = given[0]
        individual._evodb = replace(self._identify(individual))
        result = evaluate(*given, **keywords)
        watched = self._watched[id(individual)] = _Watched(individual, next(self._turns))
        with suppress(ValueError):  # `bear` names the fault
            watched.genome = solutions_in([_genome_of(individual)])
        return result

    def _is_ours(self, given: tuple[Any, ...]) -> bool:
        """Whether these arguments start with an individual of this run, in its own process."""
        fitness = getattr(given[0], "fitness", None) if given else None
        if getattr(fitness, "weights", None) != self._weights:
            return False
        return not self._awaits_attach and os.getpid() == self._process

    def _watch(self, individual: Any) -> _Watched:
        return self._watched.setdefault(id(individual), _Watched(individual, next(self._turns)))

    def _watch_only(self, population: Iterable[Any]) -> None:
        self._watched = {}
        for individual in population:
            self._watch(individual)

    def _vary(
        self, operator: str, _: Any, vary: Callable[..., Any], *arguments: Any, **keywords: Any
    ) -> Any:
        self._require_attached()
        given = [each for each in arguments if hasattr(each, "fitness")]
        marks = list(map(self._identify, given))
        result = vary(*arguments, **keywords)
        returned = [result] if hasattr(result, "fitness") else result or given
        for place, child in enumerate(returned):
            # A child's first parent is the one in its place.
            sources = [*marks[place:], *marks[:place]]
            parents = [
                each for mark in sources for each in ([mark.id] if mark.id else mark.parents)
            ]
            earlier = "" if not sources or sources[0].id else sources[0].operator
            made_by = operator if earlier in ("", "initial") else earlier
            if operator not in made_by:
                made_by = f"{made_by}, {operator}"
            two = tuple(dict.fromkeys(parents))[:2]
            child._evodb = _Mark(self._uid, 0, two, made_by, child.fitness.wvalues)
            self._watch(child)
        return result

    def _identify(self, individual: Any) -> _Mark:
        """Its mark. One that has been evaluated since it got the last is recorded as new."""
        found = vars(individual).get("_evodb")
        mark = _as_mark(found) if found else None
        if mark is None or mark.run != self._uid:
            mark = _Mark(self._uid)
        values = individual.fitness.wvalues
        if values and values is not mark.values:
            if not mark.later or values is not _as_mark(mark.later).values:
                mark.later = self._trial_of(individual, mark).mark
            mark = replace(_as_mark(mark.later))
        individual._evodb = mark
        return mark

    def _trial_of(self, individual: Any, mark: _Mark) -> _Trial:
        """Its latest trial. The first of its copies to come here is recorded."""
        values = individual.fitness.wvalues
        if id(values) not in self._tried:
            # One that had an id was evaluated again, or changed by something else than the toolbox.
            parents, operator = ((mark.id,), "other") if mark.id else (mark.parents, mark.operator)
            watched, steps = self._watch(individual), self._steps_of(individual)
            genomes, watched.genome = watched.genome or [_genome_of(individual)], None
            [born] = self._recorder.bear(genomes, parents=[parents], operator=operator).tolist()
            new = _Mark(self._uid, born, parents, operator, values)
            self._tried[id(values)] = _Trial(watched.turn, new, individual.fitness.values, steps)
        return self._tried[id(values)]


def _as_mark(found: Any) -> _Mark:
    """A mark comes back from a pickle as a tuple."""
    return found if isinstance(found, _Mark) else _Mark(*found)


def _was_bred_in_a_run(individual: Any) -> bool:
    found = vars(individual).get("_evodb")
    return bool(found and _as_mark(found).parents)


def _genome_of(individual: Any) -> Any:
    from deap.gp import PrimitiveTree

    if isinstance(individual, PrimitiveTree):
        return str(individual)
    if isinstance(individual, Set):
        return sorted(individual)
    if isinstance(individual, list) and individual and isinstance(individual[0], PrimitiveTree):
        return list(map(str, individual))
    return individual


def _operators_of(toolbox: Any) -> dict[str, Any]:
    """Each operator's function, and those of its arguments that are plain values."""
    settings: dict[str, Any] = {}
    for name in ("select", *_OPERATORS):
        registered = getattr(toolbox, name, None)
        if isinstance(registered, partial):
            settings[name] = getattr(registered.func, "__name__", type(registered.func).__name__)
            for key, value in [*enumerate(registered.args), *registered.keywords.items()]:
                if isinstance(value, bool | int | float | str):
                    settings[f"{name}.{key}"] = value
    return settings
